//! `discover`: the rules that look for repositories.

use headwater_client::Client;
use headwater_protocol::api::{NewRule, Preview, Rule, RuleKind, SourceChange};

use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Failure, Result, Text};

/// The commands under `discover`.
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

/// What a rule looks for.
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
    fn from(wanted: Wanted) -> Self {
        let rule = |kind, query| Self {
            kind,
            query,
            namespace: wanted.namespace,
        };
        if let Some(repo) = wanted.repo {
            rule(RuleKind::Repo, repo)
        } else if let Some(owner) = wanted.owner {
            rule(RuleKind::Owner, owner)
        } else {
            rule(RuleKind::Search, wanted.search.unwrap_or_default())
        }
    }
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Add(_) => IfAbsent::Create,
            Self::List
            | Self::Preview { .. }
            | Self::Enable { .. }
            | Self::Disable { .. }
            | Self::Remove { .. } => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let change = async |id, change| {
            let mut rule = find(&client, id).await?;
            rule.state = client.change_source(id, &change).await?.state;
            context.print(&rule, |text| {
                text.line(format!("Rule {id} is {}.", rule.state))
            })
        };
        match self {
            Self::Add(wanted) => {
                const NEXT: &str =
                    "A running hub starts on it now; otherwise run `headwater sync`.";
                let rule = client.add_rule(&wanted.into()).await?;
                crate::output::warn(&rule.notes);
                context.print(&rule, |text| {
                    text.line(format!("Rule {} is {}. {NEXT}", rule.id, rule.state));
                })
            }
            Self::List => {
                let rules = client.rules().await?;
                context.print(&rules, |text| list(text, &rules))
            }
            Self::Preview { id, wanted } => {
                let rule = match id {
                    Some(id) => as_new(find(&client, id).await?),
                    None => wanted.into(),
                };
                let preview = client.preview(&rule).await?;
                context.print(&preview, |text| hits(text, &preview))
            }
            Self::Enable { id } => change(id, SourceChange::Enable).await,
            Self::Disable { id } => change(id, SourceChange::Disable).await,
            Self::Remove { id } => change(id, SourceChange::Remove).await,
        }
    }
}

fn as_new(rule: Rule) -> NewRule {
    NewRule {
        kind: rule.kind,
        query: rule.query,
        namespace: Some(rule.namespace),
    }
}

fn hits(text: &mut Text, preview: &Preview) {
    for hit in &preview.hits {
        text.row(&[&hit.name, &if hit.known { "known" } else { "new" }]);
    }
    let more = if preview.beyond > 0 {
        ", and there are more"
    } else {
        ""
    };
    text.line(format!("{} shown{more}", preview.hits.len()));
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
        text.row(&[
            &rule.id,
            &format!("{} {}", rule.kind, rule.query),
            &format!("@{}", rule.namespace),
            &rule.taken,
            &rule.deferred,
            &succeeded,
            &next,
            &rule.reason.as_deref().unwrap_or(""),
        ]);
    }
}
