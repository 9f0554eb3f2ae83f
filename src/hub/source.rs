use headwater_client::Client;
use headwater_protocol::api::{AddSources, Source, SourceChange, SourceDetail};
use headwater_upstream::{Address, Place};
use itertools::Itertools;

use crate::context::{Context, github};
use crate::output::{Exit, Failure, Result, Text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Follow repositories, without waiting for them to be read
    #[command(mut_arg("sources", |sources| sources.required(true)))]
    Add(Sources),
    /// List the sources
    List,
    /// Show a source, the result for each of its paths, and its latest runs
    Show(Named),
    /// Compare every path again, and try failed packages again
    Rescan {
        #[command(flatten)]
        source: Named,
        /// Follow whichever repository and branch a local path holds now
        #[arg(long)]
        adopt: bool,
        /// Try only this failed package again; give it again for more
        #[arg(long = "path", value_name = "PATH", conflicts_with = "adopt")]
        paths: Vec<String>,
    },
    /// Skip the packages under some folders
    Ignore {
        #[command(flatten)]
        source: Named,
        /// Folders, from the repository's root
        #[arg(required = true)]
        paths: Vec<String>,
        /// Stop ignoring them
        #[arg(long)]
        remove: bool,
    },
    /// Check a disabled source again
    Enable(Named),
    /// Stop checking a source; its pending items and published skills stay
    Disable(Named),
    /// Stop following a source and withdraw its pending items; its published skills stay
    Remove(Named),
}

#[derive(clap::Args)]
pub struct Sources {
    /// OWNER/REPO on GitHub, a repository's URL, or a local path
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// Where their skills go [default: github for public GitHub repositories, else local]
    #[arg(long)]
    namespace: Option<String>,
}

#[derive(clap::Args)]
pub struct Named {
    /// Its address, or its id in `source list`
    source: String,
}

impl Sources {
    pub fn request(&self) -> Result<AddSources> {
        let sources = self.sources.iter().map(|typed| absolute(typed).map(Into::into)).try_collect()?;
        Ok(AddSources { sources, namespace: self.namespace.clone() })
    }
}

/// The hub has another working directory, so paths are resolved here.
fn absolute(typed: &str) -> Result<String> {
    if !Address::is_path(typed) {
        return Ok(typed.into());
    }
    let path = std::fs::canonicalize(typed).or_else(|_| std::path::absolute(typed))?;
    let path = if path.ends_with(".git") { path.parent().unwrap_or(&path).into() } else { path };
    path.into_os_string()
        .into_string()
        .map_err(|_| Failure::usage(format!("the path of `{typed}` is not UTF-8")))
}

impl Named {
    async fn id(&self, client: &Client) -> Result<i64> {
        if let Ok(id) = self.source.parse() {
            return Ok(id);
        }
        let name = match Address::parse(&absolute(&self.source)?, &github()?.server)
            .map_err(Failure::usage)?
            .place
        {
            Place::Github(name) => name,
            Place::Git(url) => url.as_str().trim_end_matches(".git").into(),
            Place::Local(path) => path.display().to_string(),
        };
        let sources = client.sources().await?;
        match sources.iter().filter(|source| source.source.eq_ignore_ascii_case(&name)).collect_vec()[..] {
            [source] => Ok(source.id),
            [] => Err(Failure::new(format!("{name} is not a source")).hint("Run `headwater source list`")),
            ref several => {
                let ids = several
                    .iter()
                    .map(|source| format!("{} (in @{})", source.id, source.namespace))
                    .join(" or ");
                Err(Failure::usage(format!("several sources are named {name}"))
                    .hint(format!("Give its id: {ids}")))
            }
        }
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        const NEXT: &str = "A running hub reads it now; otherwise run `headwater sync`.";
        const STAY: &str = "Its published skills stay published.";
        let client = context.client().await?;
        let (source, change, remark) = match self {
            Self::Add(sources) => {
                let added = client.add_sources(&sources.request()?).await?;
                return context.print(&added, |text| {
                    list(text, &added);
                    text.line(NEXT);
                });
            }
            Self::List => {
                let sources = client.sources().await?;
                return context.print(&sources, |text| list(text, &sources));
            }
            Self::Show(source) => {
                let detail = client.source(source.id(&client).await?).await?;
                return context.print(&detail, |text| show(text, &detail));
            }
            Self::Rescan { source, paths, .. } if !paths.is_empty() => {
                (source, SourceChange::Retry { paths }, NEXT)
            }
            Self::Rescan { source, adopt, .. } => (source, SourceChange::Rescan { adopt }, NEXT),
            Self::Ignore { source, paths, remove: false } => (source, SourceChange::Ignore { paths }, NEXT),
            Self::Ignore { source, paths, remove: true } => (source, SourceChange::Unignore { paths }, NEXT),
            Self::Enable(source) => (source, SourceChange::Enable, NEXT),
            Self::Disable(source) => (source, SourceChange::Disable, STAY),
            Self::Remove(source) => (source, SourceChange::Remove, STAY),
        };
        let changed = client.change_source(source.id(&client).await?, &change).await?;
        context.print(&changed, |text| {
            let ignoring = changed.ignore.iter().map(|path| format!(", ignoring `{path}`")).join("");
            text.line(format!("{} is {}{ignoring}. {remark}", changed.source, changed.state));
        })
    }
}

fn list(text: &mut Text, sources: &[Source]) {
    if sources.is_empty() {
        return text
            .line("There are no sources yet. Add one with `headwater sync OWNER/REPO`, a URL or a path.");
    }
    text.row(&[&"ID", &"SOURCE", &"NAMESPACE", &"COMMIT", &"STATE"]);
    for Source { id, source, namespace, commit, state, reason, .. } in sources {
        let commit = commit.map_or("-".into(), |commit| format!("{commit:.8}"));
        let state = reason.as_ref().map_or(state.to_string(), |reason| format!("{state}: {reason}"));
        text.row(&[id, source, &format!("@{namespace}"), &commit, &state]);
    }
}

fn show(text: &mut Text, SourceDetail { source, packages, runs }: &SourceDetail) {
    text.line(format!(
        "{} (source {}, in @{}), {}",
        source.source, source.id, source.namespace, source.state
    ));
    text.field("url", Some(&source.url));
    text.field("branch", source.branch.as_ref());
    text.field("commit", source.commit);
    text.field("ignores", Some(source.ignore.join(", ")).filter(|paths| !paths.is_empty()));
    text.field("next due", source.due_at);
    text.field("trouble", source.reason.as_ref());
    text.line("");
    text.row(&[&"PATH", &"LATEST", &"REASON"]);
    for package in packages {
        let retry = package.retry_at.map(|time| format!("; next try {time}")).unwrap_or_default();
        text.row(&[
            &package.path,
            &package.outcome,
            &format!("{}{retry}", package.reason.as_deref().unwrap_or("")),
        ]);
    }
    text.line("");
    text.row(&[&"RUN", &"STARTED", &"COMMIT", &"STATUS", &"REASON"]);
    for run in runs {
        let commit = run.commit.map_or("-".into(), |commit| format!("{commit:.8}"));
        text.row(&[&run.id, &run.started_at, &commit, &run.status, &run.reason.as_deref().unwrap_or("")]);
    }
}
