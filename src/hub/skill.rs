use std::path::PathBuf;

use bytesize::ByteSize;
use headwater_core::AtPath;
use headwater_protocol::api::{Skill, SkillDetail, SkillFilter, SkillRef, UploadTo};
use headwater_skill::bundle::LARGEST_BUNDLE;

use super::NAMES;
use super::{changes, sync};
use crate::context::Context;
use crate::output::{Exit, Failure, Result, Text, excerpt};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the published skills
    List(Filter),
    /// Search their names, descriptions and instructions
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        filter: Filter,
        /// At most 200
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// Show where a version came from, and its files
    Show(Named),
    /// List a skill's versions
    Versions(Named),
    /// Show what changed in a version
    Diff {
        #[command(flatten)]
        named: Named,
        /// Only this file, however long
        #[arg(long, value_name = "PATH")]
        file: Option<String>,
    },
    /// Submit a folder or a zip for review
    Publish {
        path: PathBuf,
        /// [default: local]
        #[arg(long)]
        namespace: Option<String>,
    },
    /// Stop offering a version
    Yank(Version),
    /// Offer an old version's content as the newest version
    Rollback(Version),
}

#[derive(clap::Args)]
pub struct Filter {
    #[arg(long)]
    namespace: Option<String>,
    /// A source's name, as `source list` gives it
    #[arg(long)]
    source: Option<String>,
}

#[derive(clap::Args)]
pub struct Named {
    #[arg(value_name = "@NS/SLUG[@VERSION]")]
    skill: SkillRef,
}

#[derive(clap::Args)]
pub struct Version {
    #[arg(value_name = "@NS/SLUG@VERSION", value_parser = pinned)]
    skill: SkillRef,
    /// Kept in the audit log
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

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = match self {
            Self::Publish { .. } => sync::client_with_intake(context).await?.0,
            _ => context.client().await?,
        };
        let listed = async |Filter { namespace, source }, q: Option<String>, limit| {
            let is_all = q.is_none() && namespace.is_none() && source.is_none();
            let skills = client
                .skills(&SkillFilter {
                    q,
                    namespace,
                    source,
                    limit,
                    ..SkillFilter::default()
                })
                .await?;
            context.print(&skills, |text| list(text, &skills, is_all))
        };
        let versions = match self {
            Self::List(filter) => return listed(filter, None, None).await,
            Self::Search {
                words,
                filter,
                limit,
            } => {
                return listed(filter, Some(words.join(" ")), Some(limit)).await;
            }
            Self::Show(Named { skill }) => {
                let detail = client.skill(&skill).await?;
                return context.print(&detail, |text| show(text, &detail));
            }
            Self::Diff { named, file } => {
                let diffs = client
                    .version_diff(
                        &client.skill(&named.skill).await?.skill.pinned(),
                        file.as_deref(),
                    )
                    .await?;
                return context.print(&diffs, |text| changes::diffs(text, &diffs));
            }
            Self::Publish { path, namespace } => {
                let started = client
                    .publish(
                        &UploadTo {
                            namespace,
                            folder: None,
                        },
                        bundle(path)?,
                    )
                    .await?;
                return sync::conclude(context, &client, sync::follow(&client, &[started]).await?)
                    .await;
            }
            Self::Versions(Named { skill }) => client.versions(&skill).await?,
            Self::Yank(Version { skill, reason }) => {
                let versions = client.yank(&skill, reason).await?;
                if let Some(live) = versions
                    .iter()
                    .find(|one| !one.yanked)
                    .filter(|_| versions[0].yanked)
                {
                    crate::output::remark(format!(
                        "Some clients ignore a lower version. `headwater skill rollback {}` moves them too.",
                        live.pinned()
                    ));
                }
                versions
            }
            Self::Rollback(Version { skill, reason }) => client.roll_back(&skill, reason).await?,
        };
        context.print(&versions, |text| {
            let live = versions.iter().find(|one| !one.yanked).map(|one| one.item);
            text.row(&[&"VERSION", &"APPROVED", &"BY", &"COMMIT", &"STATE"]);
            for one in &versions {
                let state = if one.yanked {
                    "yanked"
                } else if Some(one.item) == live {
                    "live"
                } else {
                    ""
                };
                text.row(&[
                    &one.version,
                    &one.published_at,
                    &one.approved_by,
                    &format!("{:.8}", one.commit),
                    &state,
                ]);
            }
        })
    }
}

fn bundle(path: PathBuf) -> Result<Vec<u8>> {
    let about = std::fs::metadata(&path).at(&path)?;
    if about.is_dir() {
        return headwater_client::zip_folder(&path).at(&path);
    } else if path.ends_with(headwater_skill::MANIFEST) {
        return Err(
            Failure::usage("a skill is the folder around its `SKILL.md`").hint("Give that folder"),
        );
    } else if about.len() > LARGEST_BUNDLE {
        return Err(Failure::new(format!("{} is over 200 MiB", path.display()))
            .hint("Send fewer skills at once"));
    }
    std::fs::read(&path).at(&path)
}

fn list(text: &mut Text, skills: &[Skill], is_all: bool) {
    match skills {
        [] if is_all => {
            return text.line(
                "Nothing is published yet. `headwater review list` shows what awaits approval.",
            );
        }
        [] => return text.line(format!("No skill matches. Try fewer words. {NAMES}")),
        _ => text.row(&[&"SKILL", &"VERSION", &"UPSTREAM", &"DESCRIPTION"]),
    }
    skills.iter().for_each(|skill| {
        text.row(&[
            &skill.name(),
            &skill.version,
            &skill.upstream,
            &excerpt(&skill.description),
        ])
    });
}

fn show(
    text: &mut Text,
    SkillDetail {
        skill,
        files,
        findings,
    }: &SkillDetail,
) {
    text.line(skill.pinned());
    text.row(&[&"name", &skill.name]);
    text.row(&[&"description", &skill.description]);
    text.row(&[
        &"from",
        &format!("{}, {}, at {}", skill.source, skill.path, skill.commit),
    ]);
    text.row(&[&"upstream", &skill.upstream]);
    text.row(&[&"licence", &skill.licence.as_deref().unwrap_or("unknown")]);
    text.row(&[&"content", &skill.content_hash]);
    text.row(&[
        &"approved",
        &format!("{}, by {}", skill.published_at, skill.approved_by),
    ]);
    changes::findings(text, findings, false);
    text.line("");
    files.iter().for_each(|file| {
        text.row(&[
            &file.path,
            &ByteSize(file.size),
            &if file.executable { "executable" } else { "" },
        ])
    });
}
