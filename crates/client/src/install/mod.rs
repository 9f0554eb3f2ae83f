//! Installs, updates and removes skills. Without `force`, no local edit is ever lost.

mod folder;
mod lock;

use std::path::PathBuf;

use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{Skill, SkillRef, Upstream};
pub use lock::{Entry, LOCK_FILE, Lock, is_plain_path};
use serde::Serialize;

use crate::Client;

#[derive(Debug, Serialize)]
pub struct Installed {
    pub namespace: String,
    pub slug: String,
    pub version: String,
    pub path: PathBuf,
    pub outcome: Outcome,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Installed,
    Updated,
    Unchanged,
    Removed,
}

impl Lock {
    /// Writes the folder `key`.
    pub async fn install(
        &mut self,
        hub: &Client,
        wanted: &SkillRef,
        key: &str,
        force: bool,
    ) -> Result<Installed> {
        self.check_inside(key, force)?;
        let skill = hub.skill(wanted).await?.skill;
        let outcome = self.write(hub, &skill, wanted, key, force).await?;
        Ok(self.report(
            key,
            outcome,
            upstream_warning(&skill)
                .into_iter()
                .chain(finding_warning(&skill))
                .collect(),
        ))
    }

    /// Moves the folder `key` to the live version, unless it is pinned or `as_locked`.
    pub async fn refresh(
        &mut self,
        hub: &Client,
        key: &str,
        as_locked: bool,
        force: bool,
    ) -> Result<Installed> {
        self.check_inside(key, force)?;
        let entry = self.entry(key)?;
        let versions = hub.versions(&entry.skill).await.map_err(|error| match &entry.hub {
            _ if error.kind != ErrorKind::NotFound => error,
            Some(url) => error.hint(format!("A token goes only to a hub that you name: add --hub {url}")),
            None => {
                error.hint("It was installed from a hub's own data directory. Name that hub with --hub URL")
            }
        })?;
        let own = versions
            .iter()
            .find(|version| Some(&version.version) == entry.skill.version.as_ref());
        if own.is_some_and(|own| own.archive_digest != entry.archive)
            || (own.is_none() && (as_locked || entry.pinned))
        {
            return Err(Failure::new(format!(
                "the hub's {} is not the one in the lock file",
                entry.skill
            ))
            .hint("Is it the same hub? Install the skill by name to take this hub's"));
        }
        let is_yanked = own.is_some_and(|own| own.yanked);
        let goal = if as_locked || entry.pinned {
            own.filter(|own| !own.yanked)
        } else {
            versions.iter().find(|version| !version.yanked)
        };
        let there = folder::state_of(&self.root.join(key)).at(key.as_ref())?;
        let mut warnings = Vec::from_iter(versions.first().and_then(upstream_warning));
        let live = versions
            .iter()
            .find(|version| !version.yanked)
            .filter(|live| live.pinned() != entry.skill);
        warnings.extend(
            live.filter(|_| entry.pinned && !as_locked)
                .map(|live| format!("{} is pinned; {} is live", entry.skill, live.version)),
        );
        warnings.extend(
            goal.filter(|goal| goal.pinned() != entry.skill)
                .and_then(finding_warning),
        );
        warnings.extend(is_yanked.then(|| format!("{} was yanked", entry.skill)));
        let outcome = match goal {
            None if there.is_none() => {
                return Err(Failure::new(format!("{} was yanked", entry.skill))
                    .hint("Install another version, or run `headwater uninstall` on it"));
            }
            Some(goal)
                if goal.archive_digest != entry.archive
                    || goal.pinned() != entry.skill
                    || there.is_none()
                    || (force && there != Some(entry.folder)) =>
            {
                let wanted = SkillRef {
                    version: entry.skill.version.clone().filter(|_| entry.pinned),
                    ..entry.skill
                };
                self.write(hub, goal, &wanted, key, force)
                    .await
                    .map_err(|failure| Failure {
                        message: [failure.message]
                            .into_iter()
                            .chain(warnings.clone())
                            .collect::<Vec<_>>()
                            .join("; "),
                        ..failure
                    })?
            }
            _ => {
                warnings.extend(
                    (there != Some(entry.folder)).then(|| format!("{key} has local edits")),
                );
                Outcome::Unchanged
            }
        };
        Ok(self.report(key, outcome, warnings))
    }

    pub fn uninstall(&mut self, key: &str, force: bool) -> Result<Installed> {
        self.check_inside(key, force)?;
        let (entry, target) = (self.entry(key)?, self.root.join(key));
        match folder::state_of(&target).at(&target)? {
            Some(there) if there != entry.folder && !force => {
                return Err(Failure::new(format!("{key} has been edited"))
                    .hint("Move it away, or add --force to delete it"));
            }
            Some(_) => folder::remove(&target).at(&target)?,
            None => {}
        }
        let removed = self.report(key, Outcome::Removed, Vec::new());
        self.entries.remove(key);
        Ok(removed)
    }

    fn entry(&self, key: &str) -> Result<Entry> {
        self.entries
            .get(key)
            .cloned()
            .ok_or_else(|| Failure::new(format!("{key} is not in the lock file")))
    }

    /// The name is the caller's, already checked: a hub's reply never chooses where files go.
    async fn write(
        &mut self,
        hub: &Client,
        skill: &Skill,
        wanted: &SkillRef,
        key: &str,
        force: bool,
    ) -> Result<Outcome> {
        let name: SkillRef = format!("@{}/{}@{}", wanted.namespace, wanted.slug, skill.version)
            .parse()
            .map_err(|_| Failure::new("the hub gave a malformed version"))?;
        let zip = hub.archive(&name).await?;
        if Digest::of(&zip) != skill.archive_digest {
            let failure = Failure::new(format!("the download of {name} does not match its digest"));
            return Err(failure.hint(
                "Nothing was written. Try again; if it persists, the hub's copy is damaged",
            ));
        }
        let target = self.root.join(key);
        let staged = folder::Staged::unpack(&zip, &target).at(&target)?;
        let (there, old) = (
            folder::state_of(&target).at(&target)?,
            self.entries
                .get(key)
                .filter(|old| old.skill.namespace == name.namespace),
        );
        if !force
            && there.is_some_and(|there| {
                there != staged.hash && old.is_none_or(|old| old.folder != there)
            })
        {
            let why = if old.is_some() {
                "has been edited"
            } else {
                "holds something else"
            };
            return Err(Failure::new(format!("{key} {why}"))
                .hint("Move it away, or add --force to replace it"));
        }
        let outcome = match old.filter(|_| there.is_some()) {
            Some(old) if old.skill == name && there == Some(staged.hash) => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
            None => Outcome::Installed,
        };
        let entry = Entry {
            skill: name,
            pinned: wanted.version.is_some(),
            hub: hub.address(),
            archive: skill.archive_digest,
            folder: staged.hash,
        };
        staged.swap_in(&target).at(&target)?;
        self.entries.insert(key.into(), entry);
        Ok(outcome)
    }

    fn report(&self, key: &str, outcome: Outcome, warnings: Vec<String>) -> Installed {
        let SkillRef {
            namespace,
            slug,
            version,
        } = self.entries[key].skill.clone();
        Installed {
            namespace,
            slug,
            version: version.unwrap_or_default(),
            path: self.root.join(key),
            outcome,
            warnings,
        }
    }
}

fn finding_warning(skill: &Skill) -> Option<String> {
    skill.flagged.then(|| {
        format!(
            "{} was approved with a high finding; `headwater skill show` has it",
            skill.pinned()
        )
    })
}

fn upstream_warning(skill: &Skill) -> Option<String> {
    (skill.upstream != Upstream::Present).then(|| {
        format!(
            "{} is {} upstream, and gets no updates",
            skill.name(),
            skill.upstream
        )
    })
}
