use headwater_client::Client;
use headwater_protocol::api::{NewRule, Rule, RuleKind, SourceChange};

use crate::context::Context;
use crate::output::{Exit, Failure, Result, Text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Keep looking for repositories; those with a valid skill become sources
    #[command(mut_group("what", |group| group.required(true)))]
    Add(Wanted),
    /// List the rules, and how their latest rounds went
    List,
    /// Show the first hits of a rule, or of one that you have not added; changes nothing
    Preview {
        #[arg(conflicts_with = "what", required_unless_present = "what")]
        id: Option<i64>,
        #[command(flatten)]
        wanted: Wanted,
    },
    /// Run a disabled rule again
    Enable { id: i64 },
    /// Stop a rule; what it has found stays
    Disable { id: i64 },
    /// Forget a rule; what it has found stays
    Remove { id: i64 },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what"))]
pub struct Wanted {
    /// One featured repository
    #[arg(long, value_name = "OWNER/NAME", group = "what")]
    repo: Option<String>,
    /// Every public repository of a user or an organisation
    #[arg(long, value_name = "NAME", group = "what")]
    owner: Option<String>,
    /// Keywords, `topic:agent-skills`, or `filename:SKILL.md` to search code
    #[arg(long, value_name = "QUERY", group = "what")]
    search: Option<String>,
    /// Where their skills go [default: github]
    #[arg(long)]
    namespace: Option<String>,
}

impl From<Wanted> for NewRule {
    fn from(
        Wanted {
            repo,
            owner,
            search,
            namespace,
        }: Wanted,
    ) -> Self {
        let (kind, query) = match (repo, owner) {
            (Some(repo), _) => (RuleKind::Repo, repo),
            (_, Some(owner)) => (RuleKind::Owner, owner),
            _ => (RuleKind::Search, search.unwrap_or_default()),
        };
        Self {
            kind,
            query,
            namespace,
        }
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let (id, change) = match self {
            Self::Add(wanted) => {
                let rule = client.add_rule(&wanted.into()).await?;
                return context.print(&rule, |text| {
                    text.line(format!(
                        "Rule {} is {}. A running hub starts on it now; otherwise run `headwater sync`.",
                        rule.id, rule.state
                    ));
                });
            }
            Self::List => {
                let rules = client.rules().await?;
                return context.print(&rules, |text| list(text, &rules));
            }
            Self::Preview { id, wanted } => {
                let rule = match id {
                    Some(id) => find(&client, id).await.map(|r| NewRule {
                        kind: r.kind,
                        query: r.query,
                        namespace: Some(r.namespace),
                    })?,
                    None => wanted.into(),
                };
                let preview = client.preview(&rule).await?;
                return context.print(&preview, |text| {
                    preview.hits.iter().for_each(|hit| {
                        text.row(&[&hit.name, &if hit.known { "known" } else { "new" }])
                    });
                    text.line(format!(
                        "{} shown{}",
                        preview.hits.len(),
                        if preview.beyond > 0 {
                            ", and there are more"
                        } else {
                            ""
                        }
                    ));
                });
            }
            Self::Enable { id } => (id, SourceChange::Enable),
            Self::Disable { id } => (id, SourceChange::Disable),
            Self::Remove { id } => (id, SourceChange::Remove),
        };
        let rule = find(&client, id).await?;
        let rule = Rule {
            state: client.change_source(id, &change).await?.state,
            ..rule
        };
        context.print(&rule, |text| {
            text.line(format!("Rule {id} is {}.", rule.state))
        })
    }
}

async fn find(client: &Client, id: i64) -> Result<Rule> {
    let found = client.rules().await?.into_iter().find(|rule| rule.id == id);
    found.ok_or_else(|| {
        Failure::new(format!("there is no rule {id}")).hint("Run `headwater discover list`")
    })
}

fn list(text: &mut Text, rules: &[Rule]) {
    if rules.is_empty() {
        return text
            .line("There are no rules yet. Add one with `headwater discover add --owner NAME`.");
    }
    text.row(&[
        &"ID",
        &"RULE",
        &"NAMESPACE",
        &"TAKEN",
        &"DEFERRED",
        &"LAST SUCCESS",
        &"NEXT",
        &"REASON",
    ]);
    for rule in rules {
        let succeeded = rule
            .succeeded_at
            .map_or("never".into(), |time| time.to_string());
        let next = rule
            .due_at
            .map_or(rule.state.to_string(), |time| time.to_string());
        let (what, namespace) = (
            format!("{} {}", rule.kind, rule.query),
            format!("@{}", rule.namespace),
        );
        text.row(&[
            &rule.id,
            &what,
            &namespace,
            &rule.taken,
            &rule.deferred,
            &succeeded,
            &next,
            &rule.reason.as_deref().unwrap_or(""),
        ]);
    }
}
