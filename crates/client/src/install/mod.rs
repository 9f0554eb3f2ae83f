//! Installs, updates and removes skills. Without `force`, no local edit is ever lost.

mod inspect;
mod lock;
mod report;
mod staging;

use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{Skill, SkillRef};
pub use lock::{Entry, LOCK_FILE, Lock, is_plain_path};
pub use report::{Installed, Outcome};

use crate::Client;
use inspect::{Found, inspect, is_occupied};
use report::{finding_warning, upstream_warning};

/// Which version a folder that is in the lock should hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The one that the lock names.
    Locked,
    /// The live one, unless the lock pins another.
    Live,
}

/// One version that is to be written to one folder.
struct Write<'a> {
    key: &'a str,
    /// The caller's name for it, already checked: a hub's reply never chooses where files go.
    name: &'a SkillRef,
    version: &'a Skill,
    pinned: bool,
    /// The versions that may be replaced without `force`.
    published: &'a [Skill],
    force: bool,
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
        let folder = self.prepare(key, force)?;
        if cfg!(windows) && !headwater_skill::is_portable(&wanted.slug) {
            let failure = Failure::new(format!("Windows cannot hold the folder {key}"));
            return Err(failure.hint("Ask the skill's authors to give it another name"));
        }
        let version = hub.skill(wanted).await?.skill;
        let published = if is_occupied(&folder)? {
            hub.versions(wanted).await?
        } else {
            Vec::new()
        };
        let write = Write {
            key,
            name: wanted,
            version: &version,
            pinned: wanted.version.is_some(),
            published: &published,
            force,
        };
        let outcome = self.write(hub, write).await?;
        let mut warnings = Vec::from_iter(upstream_warning(&version));
        warnings.extend(finding_warning(&version));
        Ok(self.report(key, outcome, warnings))
    }

    /// Brings the folder `key`, which is in the lock, to `goal`.
    pub async fn refresh(
        &mut self,
        hub: &Client,
        key: &str,
        goal: Goal,
        force: bool,
    ) -> Result<Installed> {
        let folder = self.prepare(key, force)?;
        let entry = self.entry(key)?;
        let published = versions_of(hub, &entry).await?;
        let mut warnings = Vec::new();
        let version = choose_version(&entry, &published, goal, &mut warnings)?;
        let found = inspect(hub, &folder, &published, Some(&entry.skill)).await?;

        let can_stay = match (found, version) {
            (Found::Nothing, _) => false,
            (_, Some(version)) if version.pinned() != entry.skill => false,
            (Found::Other, _) => !force,
            (Found::Exactly(_), Some(version)) => found.is_version(version),
            (Found::Nearly(_), Some(version)) => found.is_version(version) && !force,
            // Its version was yanked, and a yank uninstalls nothing.
            (Found::Exactly(_) | Found::Nearly(_), None) => true,
        };
        if can_stay {
            if found == Found::Other {
                warnings.push(format!("{key} has local edits"));
            }
            return Ok(self.report(key, Outcome::Unchanged, warnings));
        }
        let Some(version) = version else {
            return Err(Failure::new(format!("{} was yanked", entry.skill))
                .hint("Install another version, or run `headwater uninstall` on it"));
        };
        let write = Write {
            key,
            name: &entry.skill,
            version,
            pinned: entry.pinned,
            published: &published,
            force,
        };
        match self.write(hub, write).await {
            Ok(outcome) => Ok(self.report(key, outcome, warnings)),
            Err(mut failure) => {
                warnings.insert(0, failure.message);
                failure.message = warnings.join("; ");
                Err(failure)
            }
        }
    }

    /// Deletes the folder `key`. `connect` is called only if the hub must say whether it is edited.
    pub async fn uninstall(
        &mut self,
        connect: impl AsyncFnOnce() -> Result<Client>,
        key: &str,
        force: bool,
    ) -> Result<Installed> {
        let folder = self.prepare(key, force)?;
        let entry = self.entry(key)?;
        if is_occupied(&folder)? {
            if !force {
                let ask_hub = async {
                    let hub = connect().await?;
                    let published = versions_of(&hub, &entry).await?;
                    inspect(&hub, &folder, &published, Some(&entry.skill)).await
                };
                let found = ask_hub.await.map_err(|cause| {
                    Failure::new(format!(
                        "cannot tell whether {key} has been edited: {cause}"
                    ))
                    .hint("Name its hub with --hub URL, or add --force to delete it unchecked")
                })?;
                if found == Found::Other {
                    return Err(Failure::new(format!("{key} has been edited"))
                        .hint("Move it away, or add --force to delete it"));
                }
            }
            self.start_staging(key)?.discard(&folder).at(&folder)?;
        }
        let removed = self.report(key, Outcome::Removed, Vec::new());
        self.entries.remove(key);
        Ok(removed)
    }

    async fn write(&mut self, hub: &Client, write: Write<'_>) -> Result<Outcome> {
        let Write { key, version, .. } = write;
        let name = with_version(write.name, &version.version)?;
        let zip = hub.archive(&name).await?;
        if Digest::of(&zip) != version.archive_digest {
            let failure = Failure::new(format!("the download of {name} does not match its digest"));
            return Err(failure.hint(
                "Nothing was written. Try again; if it persists, the hub's copy is damaged",
            ));
        }
        let staging = self.start_staging(key)?;
        let unpacked = staging.unpack(&zip)?;
        let entry = Entry {
            skill: name,
            pinned: write.pinned,
            hub: hub.address(),
            archive: version.archive_digest,
            folder: lock::folder_digest(&unpacked).at(&unpacked)?,
        };

        // Last of all, so that an edit made during the download is seen.
        let folder = self.root.join(key);
        let locked = self.entries.get(key).map(|old| &old.skill);
        let locked = locked.filter(|old| old.namespace == entry.skill.namespace);
        let found = inspect(hub, &folder, write.published, locked).await?;
        if found == Found::Other && !write.force {
            let why = match locked {
                Some(_) => "has been edited",
                None => "holds something else",
            };
            return Err(Failure::new(format!("{key} {why}"))
                .hint("Move it away, or add --force to replace it"));
        }
        let outcome = if locked.is_none() || found == Found::Nothing {
            Outcome::Installed
        } else if locked == Some(&entry.skill) && found.is_version(version) {
            Outcome::Unchanged
        } else {
            Outcome::Updated
        };
        staging.swap_in(&folder).at(&folder)?;
        self.entries.insert(key.into(), entry);
        Ok(outcome)
    }

    fn report(&self, key: &str, outcome: Outcome, warnings: Vec<String>) -> Installed {
        let skill = self.entries[key].skill.clone();
        Installed {
            namespace: skill.namespace,
            slug: skill.slug,
            version: skill.version.unwrap_or_default(),
            path: self.root.join(key),
            outcome,
            warnings,
        }
    }
}

fn with_version(name: &SkillRef, version: &str) -> Result<SkillRef> {
    format!("@{}/{}@{version}", name.namespace, name.slug)
        .parse()
        .map_err(|_| Failure::new("the hub gave a malformed version"))
}

/// Newest first, with those that were yanked.
async fn versions_of(hub: &Client, entry: &Entry) -> Result<Vec<Skill>> {
    let error = match hub.versions(&entry.skill).await {
        Err(error) if error.kind == ErrorKind::NotFound => error,
        versions => return Ok(versions?),
    };
    let hint = match &entry.hub {
        Some(url) => format!("A token goes only to a hub that you name: add --hub {url}"),
        None => "It was installed from a hub's own data directory. \
                 Name that hub with --hub URL"
            .into(),
    };
    Err(Failure::new(error.message).hint(hint))
}

/// The version that `goal` means for `entry`; `None` if it was yanked and has no successor.
fn choose_version<'a>(
    entry: &Entry,
    published: &'a [Skill],
    goal: Goal,
    warnings: &mut Vec<String>,
) -> Result<Option<&'a Skill>> {
    let name = &entry.skill;
    let keeps_version = goal == Goal::Locked || entry.pinned;
    let locked = published
        .iter()
        .find(|one| Some(&one.version) == name.version.as_ref());
    let agrees_with_lock = match locked {
        Some(locked) => locked.archive_digest == entry.archive,
        None => !keeps_version,
    };
    if !agrees_with_lock {
        return Err(
            Failure::new(format!("the hub's {name} is not the one in the lock file"))
                .hint("Is it the same hub? Install the skill by name to take this hub's"),
        );
    }

    let live = published.iter().find(|version| !version.yanked);
    warnings.extend(published.first().and_then(upstream_warning));
    if let Some(live) = live.filter(|live| goal == Goal::Live && live.pinned() != *name) {
        if entry.pinned {
            warnings.push(format!("{name} is pinned; {} is live", live.version));
        } else {
            warnings.extend(finding_warning(live));
        }
    }
    if locked.is_some_and(|locked| locked.yanked) {
        warnings.push(format!("{name} was yanked"));
    }
    if keeps_version {
        Ok(locked.filter(|locked| !locked.yanked))
    } else {
        Ok(live)
    }
}
