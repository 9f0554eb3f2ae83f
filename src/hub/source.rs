use std::path::Path;

use headwater_client::{Client, zip_folder};
use headwater_core::AtPath;
use headwater_protocol::api::{
    AddSources, Run, RunFilter, Source, SourceChange, SourceDetail, SyncStarted, UploadTo,
};
use headwater_upstream::git::LocalRepository;
use headwater_upstream::{Address, Place};
use itertools::Itertools;

use crate::context::{Context, github};
use crate::output::{self, Exit, Failure, Result, Text};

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
    /// Approve its updates unseen, if they add no finding and no executable
    AutoApprove {
        #[command(flatten)]
        source: Named,
        /// Review each again
        #[arg(long)]
        off: bool,
    },
    /// List the latest runs of all sources
    Runs,
    /// Check a disabled source again
    Enable(Named),
    /// Stop checking a source; its pending items and published skills stay
    Disable(Named),
    /// Stop following a source and withdraw its pending items; its published skills stay
    Remove(Named),
}

#[derive(clap::Args)]
pub struct Sources {
    /// OWNER/REPO on GitHub, a repository's URL, or a local repository or folder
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
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.is_empty() && self.namespace.is_none()
    }

    /// The sync that needs a worker comes first.
    pub async fn start(&self, client: &Client) -> Result<Vec<SyncStarted>> {
        let (request, mut started) = self.send_folders(client).await?;
        if self.is_empty() || !request.sources.is_empty() {
            started.insert(0, client.start_sync(&request).await?);
        }
        Ok(started)
    }

    /// A plain folder has no commits for a worker to read, so it is sent. Returns the other sources.
    async fn send_folders(&self, client: &Client) -> Result<(AddSources, Vec<SyncStarted>)> {
        let (mut request, mut started) = (
            AddSources {
                sources: Vec::new(),
                namespace: self.namespace.clone(),
            },
            Vec::new(),
        );
        for source in self
            .sources
            .iter()
            .map(|typed| absolute(typed))
            .collect::<Result<Vec<_>>>()?
        {
            let path = Path::new(&source);
            if path.is_absolute() && path.is_dir() && !LocalRepository::is_at(path) {
                let zip = zip_folder(path).at(path)?;
                started.push(
                    client
                        .publish(
                            &UploadTo {
                                namespace: self.namespace.clone(),
                                folder: Some(source),
                            },
                            zip,
                        )
                        .await?,
                );
            } else {
                request.sources.push(source.into());
            }
        }
        Ok((request, started))
    }
}

/// The hub has another working directory, so paths are resolved here.
fn absolute(typed: &str) -> Result<String> {
    if !Address::is_path(typed) {
        return Ok(typed.into());
    }
    let path = std::fs::canonicalize(typed).or_else(|_| std::path::absolute(typed))?;
    let path = if path.ends_with(".git") {
        path.parent().unwrap_or(&path).into()
    } else {
        path
    };
    path.into_os_string()
        .into_string()
        .map_err(|_| Failure::usage(format!("the path of `{typed}` is not UTF-8")))
}

impl Named {
    async fn id(&self, client: &Client) -> Result<i64> {
        if let Ok(id) = self.source.parse() {
            return Ok(id);
        }
        match &matching(client, &self.source).await?[..] {
            [source] => Ok(source.id),
            several => {
                let ids = several
                    .iter()
                    .map(|source| format!("{} (in @{})", source.id, source.namespace))
                    .join(" or ");
                Err(
                    Failure::usage(format!("several sources are named {}", self.source))
                        .hint(format!("Give its id: {ids}")),
                )
            }
        }
    }
}

/// The sources that have this id, address or name; at least one.
pub async fn matching(client: &Client, typed: &str) -> Result<Vec<Source>> {
    let name =
        match Address::parse(&absolute(typed)?, &github()?.server).map(|address| address.place) {
            Ok(Place::Github(name)) => name,
            Ok(Place::Git(url)) => url.as_str().trim_end_matches(".git").into(),
            Ok(Place::Local(path)) => path.display().to_string(),
            Err(_) => String::new(),
        };
    let mut sources = client.sources().await?;
    sources.retain(|one| {
        one.source.eq_ignore_ascii_case(&name) || one.source == typed || one.id.to_string() == typed
    });
    if sources.is_empty() {
        // What was typed is not echoed: there may be a password in it.
        let failure = Failure::new(format!(
            "{} is not a source",
            if name.is_empty() { "that" } else { &name }
        ));
        return Err(failure.hint("Give a name or an id from `headwater source list`"));
    }
    Ok(sources)
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        const NEXT: &str = "A running hub reads it now; otherwise run `headwater sync`.";
        const STAY: &str = "Its published skills stay published.";
        let client = context.client().await?;
        let (source, change, remark) = match self {
            Self::Add(sources) => {
                let (request, folders) = sources.send_folders(&client).await?;
                let mut added = if request.sources.is_empty() {
                    Vec::new()
                } else {
                    client.add_sources(&request).await?
                };
                for folder in folders {
                    for sent in client.sync_report(&folder.id).await?.sources {
                        added.push(client.source(sent.id).await?.source);
                    }
                }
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
            Self::Ignore {
                source,
                paths,
                remove: false,
            } => (source, SourceChange::Ignore { paths }, NEXT),
            Self::Ignore {
                source,
                paths,
                remove: true,
            } => (source, SourceChange::Unignore { paths }, NEXT),
            Self::Runs => {
                let runs = client.runs(&RunFilter::default()).await?;
                return context.print(&runs, |text| list_runs(text, &runs));
            }
            Self::AutoApprove { source, off } => (
                source,
                SourceChange::AutoApprove { on: !off },
                if off {
                    "Each update is reviewed."
                } else {
                    "Plain updates are approved from now on."
                },
            ),
            Self::Enable(source) => (source, SourceChange::Enable, NEXT),
            Self::Disable(source) => (source, SourceChange::Disable, STAY),
            Self::Remove(source) => (source, SourceChange::Remove, STAY),
        };
        let changed = client
            .change_source(source.id(&client).await?, &change)
            .await?;
        if matches!(change, SourceChange::Ignore { .. }) {
            warn_of_idle_rules(&client.source(changed.id).await?);
        }
        context.print(&changed, |text| {
            let ignoring = changed
                .ignore
                .iter()
                .map(|path| format!(", ignoring `{path}`"))
                .join("");
            text.line(format!(
                "{} is {}{ignoring}. {remark}",
                changed.source, changed.state
            ));
        })
    }
}

/// A folder may be ignored before it exists, so one that holds nothing is no error.
fn warn_of_idle_rules(
    SourceDetail {
        source, packages, ..
    }: &SourceDetail,
) {
    let holds_nothing = |folder: &&String| {
        !packages
            .iter()
            .any(|one| Path::new(&one.path).starts_with(folder))
    };
    for folder in source.ignore.iter().filter(holds_nothing) {
        output::warn(&[format!(
            "no known package is in `{folder}`; `headwater source show` lists their paths"
        )]);
    }
}

fn list(text: &mut Text, sources: &[Source]) {
    if sources.is_empty() {
        return text.line(
            "There are no sources yet. Add one with `headwater sync OWNER/REPO`, a URL or a path.",
        );
    }
    text.row(&[&"ID", &"SOURCE", &"NAMESPACE", &"COMMIT", &"STATE"]);
    for Source {
        id,
        source,
        namespace,
        commit,
        state,
        reason,
        ..
    } in sources
    {
        let commit = commit.map_or("-".into(), |commit| format!("{commit:.8}"));
        let state = reason
            .as_ref()
            .map_or(state.to_string(), |reason| format!("{state}: {reason}"));
        text.row(&[id, source, &format!("@{namespace}"), &commit, &state]);
    }
}

fn show(
    text: &mut Text,
    SourceDetail {
        source,
        waits_for,
        packages,
        runs,
    }: &SourceDetail,
) {
    text.line(format!(
        "{} (source {}, in @{}), {}",
        source.source, source.id, source.namespace, source.state
    ));
    text.field("url", Some(&source.url));
    text.field("branch", source.branch.as_ref());
    text.field("commit", source.commit);
    text.field(
        "ignores",
        Some(source.ignore.join(", ")).filter(|paths| !paths.is_empty()),
    );
    text.field("next due", source.due_at);
    text.field("waiting", waits_for.as_ref());
    text.field(
        "updates",
        source
            .auto_approve
            .then_some("approved automatically, if plain"),
    );
    text.field("trouble", source.reason.as_ref());
    text.line("");
    text.row(&[&"PATH", &"LATEST", &"REASON"]);
    for package in packages {
        let retry = package
            .retry_at
            .map(|time| format!("; next try {time}"))
            .unwrap_or_default();
        text.row(&[
            &package.path,
            &package.outcome,
            &format!("{}{retry}", package.reason.as_deref().unwrap_or("")),
        ]);
    }
    text.line("");
    list_runs(text, runs);
}

fn list_runs(text: &mut Text, runs: &[Run]) {
    text.row(&[
        &"RUN",
        &"SOURCE",
        &"STARTED",
        &"COMMIT",
        &"STATUS",
        &"COLLECTED",
        &"PENDING",
        &"REASON",
    ]);
    for run in runs {
        let commit = run
            .commit
            .map_or("-".into(), |commit| format!("{commit:.8}"));
        text.row(&[
            &run.id,
            &run.source,
            &run.started_at,
            &commit,
            &run.status,
            &run.uploaded,
            &run.pending,
            &run.reason.as_deref().unwrap_or(""),
        ]);
    }
}
