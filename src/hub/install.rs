//! `install`, `update` and `uninstall`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use headwater_client::Client;
use headwater_client::install::{Installed, LOCK_FILE, Lock, is_plain_path};
use headwater_core::AtPath;
use headwater_protocol::api::SkillRef;
use itertools::Itertools;

use crate::context::Context;
use crate::output::{self, Exit, Failure, Result};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "@NS/SLUG[@VERSION]")]
    skills: Vec<SkillRef>,
    /// Whose folder to use; give it again for more [default: .agents/skills]
    #[arg(long, short)]
    agent: Vec<Agent>,
    /// For this project, or for all of yours
    #[arg(long, default_value = "project", conflicts_with = "dir")]
    scope: Scope,
    /// Short for --scope user
    #[arg(long, short, conflicts_with_all = ["scope", "dir"])]
    global: bool,
    /// Any other folder; each skill is DIR/SLUG
    #[arg(long, conflicts_with = "agent")]
    dir: Option<PathBuf>,
    /// Replace or delete a folder even if it has been edited
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Agent {
    ClaudeCode,
    Codex,
    Cursor,
    Openclaw,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scope {
    Project,
    User,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Install,
    Update,
    Uninstall,
}

impl Agent {
    fn folder(self, scope: Scope) -> &'static str {
        match (self, scope) {
            (Self::ClaudeCode, _) => ".claude/skills",
            (Self::Codex, _) | (Self::Cursor, Scope::Project) => ".agents/skills",
            (Self::Cursor, Scope::User) => ".cursor/skills",
            (Self::Openclaw, Scope::Project) => "skills",
            (Self::Openclaw, Scope::User) => ".openclaw/skills",
        }
    }
}

impl Args {
    pub async fn run(self, context: &Context, action: Action) -> Result<Exit> {
        if let Some(skill) = self
            .skills
            .iter()
            .find(|skill| skill.version.is_some() && action != Action::Install)
        {
            let to_move = (action == Action::Update)
                .then(|| format!(", or run `headwater install {skill}` to move to it"));
            return Err(Failure::usage("this command takes no version")
                .hint(format!("Leave it out{}", to_move.unwrap_or_default())));
        }
        let (mut lock, folders) = self.place(action)?;
        let (before, mut results) = (lock.entries.clone(), Vec::new());
        if action == Action::Install && !self.skills.is_empty() {
            let hub = context.client().await?;
            let folders = if folders.is_empty() {
                vec![".agents/skills/".into()]
            } else {
                folders
            };
            for (skill, folder) in self.skills.iter().cartesian_product(&folders) {
                results.push(
                    lock.install(&hub, skill, &format!("{folder}{}", skill.slug), self.force)
                        .await,
                );
            }
        } else {
            let mut hubs = HashMap::new();
            for key in self.locked(&lock, &folders)? {
                if action == Action::Uninstall {
                    results.push(lock.uninstall(&key, self.force));
                    continue;
                }
                let address = lock.entries[&key].hub.clone();
                if !hubs.contains_key(&address) {
                    // An address from a file never gets the token.
                    let from_lock = address
                        .clone()
                        .filter(|_| matches!(context.hub_url(), Ok(None)));
                    hubs.insert(
                        address.clone(),
                        if let Some(url) = from_lock {
                            Client::remote(url, None)
                        } else {
                            context.client().await?
                        },
                    );
                }
                results.push(
                    lock.refresh(&hubs[&address], &key, action == Action::Install, self.force)
                        .await,
                );
            }
        }
        if lock.entries != before {
            lock.save()?;
        }
        conclude(context, results)
    }

    /// The lock, and the chosen folders beneath its root. A folder outside the project has a lock of its own.
    fn place(&self, action: Action) -> Result<(Lock, Vec<String>)> {
        let scope = if self.global { Scope::User } else { self.scope };
        let mut folders = self
            .agent
            .iter()
            .map(|agent| format!("{}/", agent.folder(scope)))
            .unique()
            .collect_vec();
        if scope == Scope::User {
            let home = dirs::home_dir().ok_or_else(|| {
                Failure::usage("there is no home directory").hint("Give --dir DIR")
            })?;
            let file = home.join(".config/headwater").join(LOCK_FILE);
            return Ok((Lock::open(home, file)?, folders));
        }
        let mut root = std::env::current_dir()?;
        if let Some(dir) = &self.dir {
            let dir = std::path::absolute(dir).at(dir)?;
            let inside = dir
                .strip_prefix(&root)
                .ok()
                .filter(|inside| is_plain_path(inside) && root.parent().is_some());
            folders = vec![
                inside
                    .iter()
                    .flat_map(|inside| inside.iter())
                    .map(|name| format!("{}/", name.to_string_lossy()))
                    .collect(),
            ];
            if inside.is_none() {
                if action == Action::Install {
                    std::fs::create_dir_all(&dir).at(&dir)?;
                }
                root = dir;
            }
        }
        Ok((Lock::open(root.clone(), root.join(LOCK_FILE))?, folders))
    }

    /// The lock's folders that the arguments choose.
    fn locked(&self, lock: &Lock, folders: &[String]) -> Result<Vec<String>> {
        let is = |wanted: &SkillRef, skill: &SkillRef| {
            (&wanted.namespace, &wanted.slug) == (&skill.namespace, &skill.slug)
        };
        let here = lock.entries.iter().filter(|(key, entry)| {
            folders.is_empty()
                || folders
                    .iter()
                    .any(|folder| **key == format!("{folder}{}", entry.skill.slug))
        });
        let absent = self
            .skills
            .iter()
            .find(|wanted| !here.clone().any(|(_, entry)| is(wanted, &entry.skill)));
        let chosen = here
            .filter(|(_, entry)| {
                self.skills.is_empty() || self.skills.iter().any(|wanted| is(wanted, &entry.skill))
            })
            .map(|(key, _)| key.clone())
            .collect_vec();
        if absent.is_some() || chosen.is_empty() {
            let what = absent.map_or("nothing is".into(), |skill| format!("{skill} is not"));
            return Err(Failure::new(format!("{what} installed in {}", lock.root.display())).hint("Run it in the project's root, or add -g. To install a skill: `headwater install @github/pdf`"));
        }
        Ok(chosen)
    }
}

fn conclude(context: &Context, results: Vec<Result<Installed>>) -> Result<Exit> {
    let (done, failures): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
    let here = std::env::current_dir()?;
    context.print(&done, |text| {
        for Installed {
            namespace,
            slug,
            version,
            path,
            outcome,
            ..
        } in &done
        {
            text.line(format!(
                "{outcome} @{namespace}/{slug}@{version} in {}",
                Path::strip_prefix(path, &here).unwrap_or(path).display()
            ));
        }
    })?;
    done.iter().for_each(|one| output::warn(&one.warnings));
    Ok(match failures.into_iter().map(output::explain).count() {
        0 => Exit::Done,
        _ if done.is_empty() => Exit::Failed,
        _ => Exit::InPart,
    })
}
