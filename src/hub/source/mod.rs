//! `source`: the repositories that the hub follows.

mod add;
mod describe;
mod name;

use std::path::Path;

use headwater_protocol::api::{RunFilter, SourceChange, SourceDetail};

pub use self::add::Sources;
use self::name::Named;
pub use self::name::{absolute, matching};
use crate::context::{Context, IfAbsent};
use crate::output::{self, Exit, Result};

/// The commands under `source`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Follow repositories, without waiting for them to be read
    #[command(mut_arg("sources", |sources| sources.required(true)))]
    Add(Sources),
    /// List the sources
    List,
    /// Show a source, the result for each of its paths, and its latest runs
    Show(Named),
    /// Follow another ref, other paths, or its plugins; its skills keep their names and versions
    #[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
    Set {
        #[command(flatten)]
        source: Named,
        /// A branch, a tag, a commit, tags such as 'v*', or HEAD for the default branch
        #[arg(long = "ref", value_name = "REF", group = "what")]
        reference: Option<String>,
        /// The folder or glob to follow from now on; give it again for more, or . for everything
        #[arg(long, value_name = "PATH", group = "what")]
        only: Vec<String>,
        /// Whether to mirror its plugins too
        #[arg(long, value_name = "BOOL", group = "what", num_args = 0..=1, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
        plugins: Option<bool>,
    },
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
    /// Approve its updates unseen, if they add no finding, capability, script or risky passage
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

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Add(_) => IfAbsent::Create,
            Self::List
            | Self::Show(_)
            | Self::Set { .. }
            | Self::Rescan { .. }
            | Self::Ignore { .. }
            | Self::AutoApprove { .. }
            | Self::Runs
            | Self::Enable(_)
            | Self::Disable(_)
            | Self::Remove(_) => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let change = async |named: Named, change: SourceChange| {
            let id = named.id(&client).await?;
            let source = client.change_source(id, &change).await?;
            if matches!(change, SourceChange::Ignore { .. }) {
                warn_of_idle_rules(&client.source(source.id).await?);
            }
            context.print(&source, |text| describe::changed(text, &source, &change))
        };
        match self {
            Self::Add(sources) => {
                let added = sources.add(&client).await?;
                context.print(&added, |text| describe::added(text, &added))
            }
            Self::List => {
                let sources = client.sources().await?;
                context.print(&sources, |text| describe::list(text, &sources))
            }
            Self::Show(source) => {
                let detail = client.source(source.id(&client).await?).await?;
                context.print(&detail, |text| describe::detail(text, &detail))
            }
            Self::Runs => {
                let runs = client.runs(&RunFilter::default()).await?;
                context.print(&runs, |text| describe::runs(text, &runs))
            }
            Self::Set {
                source,
                reference,
                only,
                plugins,
            } => {
                let only = (!only.is_empty()).then_some(only);
                change(
                    source,
                    SourceChange::Set {
                        reference,
                        only,
                        plugins,
                    },
                )
                .await
            }
            Self::Rescan { source, paths, .. } if !paths.is_empty() => {
                change(source, SourceChange::Retry { paths }).await
            }
            Self::Rescan { source, adopt, .. } => {
                change(source, SourceChange::Rescan { adopt }).await
            }
            Self::Ignore {
                source,
                paths,
                remove,
            } => {
                if remove {
                    change(source, SourceChange::Unignore { paths }).await
                } else {
                    change(source, SourceChange::Ignore { paths }).await
                }
            }
            Self::AutoApprove { source, off } => {
                change(source, SourceChange::AutoApprove { on: !off }).await
            }
            Self::Enable(source) => change(source, SourceChange::Enable).await,
            Self::Disable(source) => change(source, SourceChange::Disable).await,
            Self::Remove(source) => change(source, SourceChange::Remove).await,
        }
    }
}

/// A folder may be ignored before it exists, so one that holds nothing is no error.
fn warn_of_idle_rules(detail: &SourceDetail) {
    for folder in &detail.source.ignore {
        let mut paths = detail.packages.iter().map(|one| Path::new(&one.path));
        if !paths.any(|path| path.starts_with(folder)) {
            output::warn(&[format!(
                "no known package is in `{folder}`; `headwater source show` lists their paths"
            )]);
        }
    }
}
