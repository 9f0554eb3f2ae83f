//! `install`, `update` and `uninstall`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use headwater_client::Client;
use headwater_client::install::{Goal, Installed, LOCK_FILE, Lock, is_plain_path};
use headwater_core::AtPath;
use headwater_protocol::api::SkillRef;
use itertools::Itertools;
use url::Url;

use crate::context::Context;
use crate::output::{self, Exit, Failure, Result};

/// The options of `install`, `update` and `uninstall`.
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

/// Which of the three commands was given.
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

/// The lock that the arguments choose, and the skills folders beneath its root.
struct Place {
    lock: Lock,
    /// Each is empty or ends with `/`. There are none if the arguments name none.
    folders: Vec<String>,
}

/// One client for each hub that a lock names.
struct Hubs<'a> {
    context: &'a Context,
    by_address: HashMap<Option<Url>, Client>,
}

impl Hubs<'_> {
    async fn client(&mut self, address: Option<Url>) -> Result<Client> {
        if let Some(client) = self.by_address.get(&address) {
            return Ok(client.clone());
        }
        let client = match (&address, self.context.hub_url()?) {
            // An address from a file never gets the token.
            (Some(url), None) => Client::remote(url.clone(), None),
            _ => self.context.client().await?,
        };
        self.by_address.insert(address, client.clone());
        Ok(client)
    }
}

impl Args {
    pub async fn run(self, context: &Context, action: Action) -> Result<Exit> {
        self.check_versions(action)?;
        let mut place = self.place(action)?;
        let before = place.lock.entries.clone();
        let mut results = Vec::new();
        let ended = if action == Action::Install && !self.skills.is_empty() {
            self.install_named(context, &mut place, &mut results).await
        } else {
            self.change_locked(context, &mut place, action, &mut results)
                .await
        };
        // Even after an error, as some folders may have changed by then.
        if place.lock.entries != before {
            place.lock.save()?;
        }
        ended?;
        conclude(context, results)
    }

    fn check_versions(&self, action: Action) -> Result<()> {
        let Some(skill) = self.skills.iter().find(|skill| skill.version.is_some()) else {
            return Ok(());
        };
        let hint = match action {
            Action::Install => return Ok(()),
            Action::Update => {
                format!("Leave it out, or run `headwater install {skill}` to move to it")
            }
            Action::Uninstall => "Leave it out".into(),
        };
        Err(Failure::usage("this command takes no version").hint(hint))
    }

    async fn install_named(
        &self,
        context: &Context,
        place: &mut Place,
        results: &mut Vec<Result<Installed>>,
    ) -> Result<()> {
        let hub = context.client().await?;
        if place.folders.is_empty() {
            place.folders.push(".agents/skills/".into());
        }
        for (skill, folder) in self.skills.iter().cartesian_product(&place.folders) {
            let key = format!("{folder}{}", skill.slug);
            results.push(place.lock.install(&hub, skill, &key, self.force).await);
        }
        Ok(())
    }

    async fn change_locked(
        &self,
        context: &Context,
        place: &mut Place,
        action: Action,
        results: &mut Vec<Result<Installed>>,
    ) -> Result<()> {
        let mut hubs = Hubs {
            context,
            by_address: HashMap::new(),
        };
        for key in self.locked_keys(place)? {
            let lock = &mut place.lock;
            let address = lock.entries[&key].hub.clone();
            let goal = match action {
                Action::Install => Goal::Locked,
                Action::Update => Goal::Live,
                Action::Uninstall => {
                    let connect = async || hubs.client(address).await;
                    results.push(lock.uninstall(connect, &key, self.force).await);
                    continue;
                }
            };
            let hub = hubs.client(address).await?;
            results.push(lock.refresh(&hub, &key, goal, self.force).await);
        }
        Ok(())
    }

    fn place(&self, action: Action) -> Result<Place> {
        if let Some(dir) = &self.dir {
            return place_of_dir(dir, action);
        }
        let scope = if self.global { Scope::User } else { self.scope };
        let lock = match scope {
            Scope::Project => lock_in(std::env::current_dir()?)?,
            Scope::User => {
                let home = dirs::home_dir().ok_or_else(|| {
                    Failure::usage("there is no home directory").hint("Give --dir DIR")
                })?;
                let file = home.join(".config/headwater").join(LOCK_FILE);
                Lock::open(home, file)?
            }
        };
        let folders = self
            .agent
            .iter()
            .map(|agent| format!("{}/", agent.folder(scope)));
        Ok(Place {
            lock,
            folders: folders.unique().collect(),
        })
    }

    /// The lock's folders that the arguments choose.
    fn locked_keys(&self, place: &Place) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        let mut absent = self.skills.clone();
        for (key, entry) in &place.lock.entries {
            let name = SkillRef {
                version: None,
                ..entry.skill.clone()
            };
            let is_in = |folder: &String| *key == format!("{folder}{}", name.slug);
            let is_here = place.folders.is_empty() || place.folders.iter().any(is_in);
            if is_here && (self.skills.is_empty() || self.skills.contains(&name)) {
                keys.push(key.clone());
                absent.retain(|wanted| *wanted != name);
            }
        }
        let what = match absent.first() {
            Some(skill) => format!("{skill} is not"),
            None if keys.is_empty() => "nothing is".into(),
            None => return Ok(keys),
        };
        let failure = Failure::new(format!("{what} installed in {}", place.lock.root.display()));
        Err(failure.hint(
            "Run it in the project's root, or add -g. \
             To install a skill: `headwater install @github/pdf`",
        ))
    }
}

/// A folder outside the project has a lock of its own.
fn place_of_dir(dir: &Path, action: Action) -> Result<Place> {
    let project = std::env::current_dir()?;
    let dir = std::path::absolute(dir).at(dir)?;
    if let Ok(inside) = dir.strip_prefix(&project)
        && is_plain_path(inside)
        && project.parent().is_some()
    {
        let names = inside
            .iter()
            .map(|name| format!("{}/", name.to_string_lossy()));
        return Ok(Place {
            folders: vec![names.collect()],
            lock: lock_in(project)?,
        });
    }
    if action == Action::Install {
        std::fs::create_dir_all(&dir).at(&dir)?;
    }
    Ok(Place {
        folders: vec![String::new()],
        lock: lock_in(dir)?,
    })
}

fn lock_in(root: PathBuf) -> Result<Lock> {
    let file = root.join(LOCK_FILE);
    Lock::open(root, file)
}

fn conclude(context: &Context, results: Vec<Result<Installed>>) -> Result<Exit> {
    let (done, failures): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
    let here = std::env::current_dir()?;
    context.print(&done, |text| {
        for one in &done {
            let name = format!("@{}/{}@{}", one.namespace, one.slug, one.version);
            let path = one.path.strip_prefix(&here).unwrap_or(&one.path);
            text.line(format!("{} {name} in {}", one.outcome, path.display()));
        }
    })?;
    for one in &done {
        output::warn(&one.warnings);
    }
    let exit = if failures.is_empty() {
        Exit::Done
    } else if done.is_empty() {
        Exit::Failed
    } else {
        Exit::InPart
    };
    for failure in failures {
        output::explain(failure);
    }
    Ok(exit)
}
