//! `skill`: searches, publishes, renames, yanks and blocks skills.

mod block;
pub(super) mod describe;
mod publish;
mod rename;
mod rescan;
mod search;

use std::path::PathBuf;

use headwater_client::Client;
use headwater_protocol::api::{
    Rollback, Skill, SkillFilter, SkillRef, TakeBack, describe_yank, rollback_from,
};

use self::rename::Rename;
use super::changes;
use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Result, remark};

/// The commands under `skill`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the published skills
    List(Filter),
    /// Find skills by a few words, a name, or a description of a task
    Search(search::Args),
    /// Show where a version came from, and its files
    Show(Named),
    /// List a skill's versions, and who decided what about each
    Versions(Named),
    /// Show what changed in a version
    Diff {
        #[command(flatten)]
        named: Named,
        /// Only this file, however long
        #[arg(long, value_name = "PATH")]
        file: Option<String>,
    },
    /// Submit a folder or a zip for review, and print what `lint` would
    Publish {
        path: PathBuf,
        /// [default: local]
        #[arg(long)]
        namespace: Option<String>,
    },
    /// Give a skill another slug; the old one keeps working
    Rename(Rename),
    /// Stop offering a version, and any other with the same bytes
    Yank(Version),
    /// Offer an old version's content as the newest version
    Rollback(Version),
    /// Stop serving some bytes under every name, and have laptops drop them
    Block(block::BlockArgs),
    /// Lift a block
    Unblock(block::UnblockArgs),
    /// List the blocks that stand
    Blocks,
    /// Erase the files of a version or an item for good, as for a leaked secret
    Purge(block::PurgeArgs),
    /// Show who fetched which version, when, and with which client
    Installs(Named),
    /// Scan what is live or pending again, and show the alerts
    Rescan(rescan::Args),
}

/// The options that narrow a list.
#[derive(clap::Args)]
pub struct Filter {
    #[arg(long)]
    namespace: Option<String>,
    /// A source's name, as `source list` gives it
    #[arg(long)]
    source: Option<String>,
}

/// A skill, as it was typed.
#[derive(clap::Args)]
pub struct Named {
    #[arg(value_name = "@NS/SLUG[@VERSION]")]
    skill: SkillRef,
}

/// One version of a skill, and why it is changed.
#[derive(clap::Args)]
pub struct Version {
    #[arg(value_name = "@NS/SLUG@VERSION", value_parser = pinned)]
    skill: SkillRef,
    /// Kept in the audit log. All who have a yanked version will see why
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

fn pinned(text: &str) -> Result<SkillRef, String> {
    let skill: SkillRef = text.parse()?;
    if skill.version.is_some() {
        Ok(skill)
    } else {
        Err(format!(
            "name a version, as {skill}@1.0.0; `headwater skill versions` lists them"
        ))
    }
}

impl From<Filter> for SkillFilter {
    fn from(Filter { namespace, source }: Filter) -> Self {
        Self {
            namespace,
            source,
            ..Self::default()
        }
    }
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Publish { .. } => IfAbsent::Create,
            Self::List(_)
            | Self::Search(_)
            | Self::Show(_)
            | Self::Versions(_)
            | Self::Diff { .. }
            | Self::Rename(_)
            | Self::Yank(_)
            | Self::Block(_)
            | Self::Unblock(_)
            | Self::Blocks
            | Self::Purge(_)
            | Self::Installs(_)
            | Self::Rescan(_)
            | Self::Rollback(_) => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let print_versions = |versions: &[Skill]| {
            context.print(&versions, |text| describe::versions(text, versions))
        };
        match self {
            Self::List(filter) => list(context, filter.into()).await,
            Self::Search(args) => args.run(context).await,
            Self::Show(Named { skill }) => {
                let detail = context.client().await?.skill(&skill).await?;
                context.print(&detail, |text| describe::detail(text, &detail))
            }
            Self::Diff { named, file } => {
                let client = context.client().await?;
                let version = client.skill(&named.skill).await?.skill.pinned();
                let diffs = client.version_diff(&version, file.as_deref()).await?;
                context.print(&diffs, |text| changes::diffs(text, &diffs))
            }
            Self::Publish { path, namespace } => publish::run(context, &path, namespace).await,
            Self::Rename(rename) => rename.run(context).await,
            Self::Block(args) => args.run(context).await,
            Self::Unblock(args) => args.run(context).await,
            Self::Purge(args) => args.run(context).await,
            Self::Rescan(args) => args.run(context).await,
            Self::Blocks => {
                let blocks = context.client().await?.blocks().await?;
                context.print(&blocks, |text| block::list(text, &blocks))
            }
            Self::Installs(Named { skill }) => {
                let installs = context.client().await?.installs(&skill).await?;
                context.print(&installs, |text| describe::installs(text, &installs))
            }
            Self::Versions(Named { skill }) => {
                print_versions(&context.client().await?.versions(&skill).await?)
            }
            Self::Yank(Version { skill, reason }) => {
                let client = context.client().await?;
                let versions = client.yank(&skill, reason).await?;
                let exit = context.print(&versions, |text| {
                    text.line(describe_yank(&skill, &versions));
                    text.line("");
                    describe::versions(text, &versions);
                })?;
                suggest_a_rollback(&versions);
                suggest_a_block(&client, &skill).await;
                Ok(exit)
            }
            Self::Rollback(Version { skill, reason }) => {
                let request = Rollback {
                    reason,
                    unless_yanked: false,
                };
                let versions = context.client().await?.roll_back(&skill, &request).await?;
                context.print(&versions, |text| {
                    if let Some(live) = versions.iter().find(|one| one.live) {
                        text.line(format!(
                            "{} is live now, with the content of {skill}.",
                            live.pinned()
                        ));
                        text.line("");
                    }
                    describe::versions(text, &versions);
                })
            }
        }
    }
}

pub(super) async fn list(context: &Context, filter: SkillFilter) -> Result<Exit> {
    let skills = context.client().await?.skills(&filter).await?;
    context.print(&skills, |text| describe::list(text, &skills, &filter))
}

/// A yank is about one skill, and its reviewer may not know of the others.
async fn suggest_a_block(client: &Client, yanked: &SkillRef) {
    let request = TakeBack {
        target: yanked.to_string(),
        ..TakeBack::default()
    };
    let reach = client.preview_block(&request).await.into_iter();
    let mut equal = reach
        .flat_map(|reach| reach.versions)
        .filter(|one| one.live);
    if let Some(first) = equal.next() {
        let others = match equal.count() {
            0 => String::new(),
            more => format!(", and {more} more"),
        };
        remark(format!(
            "The same bytes are still live as {}{others}. \
             `headwater skill block {yanked}` takes them all, also from laptops.",
            first.skill
        ));
    }
}

/// `versions` has the newest first.
fn suggest_a_rollback(versions: &[Skill]) {
    if versions.first().is_some_and(|newest| newest.yanked)
        && let Some(live) = versions.iter().find(|one| one.live)
        && rollback_from(live, versions).is_none()
    {
        remark(format!(
            "Some clients ignore a lower version. `headwater skill rollback {}` moves them too.",
            live.pinned()
        ));
    }
}
