//! Writes or deletes one skill's folder. The lock is only read here.

use std::path::PathBuf;

use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_protocol::api::{BlockedVersion, Skill, SkillRef};

use super::format::{Entry, Reasons, folder_digest};
use super::goal::{Goal, choose_version};
use super::history::History;
use super::inspect::{Found, Inspection, inspect, is_occupied};
use super::lock::Lock;
use super::report::{Outcome, approval_warnings, upstream_warning};

/// What is to become of a folder.
pub(super) enum Work {
    Put(Box<Put>),
    Refresh {
        entry: Entry,
        goal: Goal,
    },
    Uninstall(Entry),
    /// Like uninstalling, but an edited folder stays, and that is no failure.
    Leave {
        entry: Entry,
        collection: SkillRef,
    },
}

/// A version that is to be written.
pub(super) struct Put {
    pub version: Skill,
    pub pinned: bool,
    pub reasons: Reasons,
    /// What the lock says of the folder, if that is about the same skill.
    pub previous: Option<Entry>,
    pub warnings: Vec<String>,
}

/// What became of a folder.
pub(super) struct Changed {
    pub outcome: Outcome,
    /// What it holds, or what it held if it was removed.
    pub entry: Entry,
    /// Upstream's tag for the version that was put there.
    pub tag: Option<String>,
    pub warnings: Vec<String>,
}

/// A folder, and the skill that belongs there.
pub(super) struct Change<'a> {
    pub lock: &'a Lock,
    pub key: &'a str,
    pub history: &'a mut History,
    /// Whether several skills have had its slug.
    pub is_shared: bool,
    /// The skill's versions that this folder may not hold.
    pub blocked: &'a [BlockedVersion],
    pub force: bool,
}

impl Change<'_> {
    pub async fn make(mut self, work: Work) -> Result<Changed> {
        match work {
            Work::Put(mut put) => {
                put.warnings.extend(upstream_warning(&put.version));
                put.warnings.extend(approval_warnings(&put.version));
                let inspection = self.inspect(put.previous.as_ref()).await?;
                self.put(*put, inspection.found).await
            }
            Work::Refresh { entry, goal } => self.refresh(entry, goal).await,
            Work::Uninstall(entry) => self.remove(entry, None).await,
            Work::Leave { entry, collection } => self.remove(entry, Some(collection)).await,
        }
    }

    async fn refresh(&mut self, entry: Entry, goal: Goal) -> Result<Changed> {
        let is_locked = |version: &Skill| Some(&version.version) == entry.skill.version.as_ref();
        // If the live version is known and is the locked one, the others do not matter.
        if !self.history.known_versions().iter().any(is_locked) {
            self.history.all_versions().await?;
        }
        let mut warnings = Vec::new();
        let published = self.history.known_versions().iter();
        let published = Vec::from_iter(published.map(|one| self.with_own_blocks(one)));
        let version = choose_version(&entry, &published, goal, &mut warnings)?.cloned();
        let mut blocks = self.blocked.iter();
        let block = blocks.find(|one| Some(&one.version) == entry.skill.version.as_ref());
        if let Some(block) = block.filter(|_| version.is_none()) {
            return stay_blocked(entry, &block.reason, goal, warnings);
        }
        let found = self.inspect(Some(&entry)).await?.found;

        let can_stay = match (&found, &version) {
            (Found::Nothing, _) => false,
            (_, Some(version)) if !is_locked(version) => false,
            (Found::Other { .. }, _) => !self.force,
            (Found::Exactly(_), Some(version)) => found.is_version(version),
            (Found::Nearly(_), Some(version)) => found.is_version(version) && !self.force,
            // Its version was yanked, and a yank uninstalls nothing.
            (Found::Exactly(_) | Found::Nearly(_), None) => true,
        };
        if can_stay {
            if let Found::Other { difference } = found {
                warnings.push(format!("{} has local edits: {difference}", self.key));
            }
            return Ok(Changed {
                outcome: Outcome::Unchanged,
                entry,
                tag: version.and_then(|version| version.tag),
                warnings,
            });
        }
        let Some(version) = version else {
            let locked = published.iter().find(|one| is_locked(one));
            let why = locked.and_then(Skill::why_not_offered);
            let why = why.unwrap_or_else(|| "is not on offer".into());
            return Err(Failure::new(format!("{} {why}", entry.skill))
                .hint("Install another version, or run `headwater uninstall` on it"));
        };
        let put = Put {
            version,
            pinned: entry.pinned,
            reasons: entry.reasons.clone(),
            previous: Some(entry),
            warnings: warnings.clone(),
        };
        self.put(put, found).await.map_err(|mut failure| {
            warnings.insert(0, failure.message);
            failure.message = warnings.join("; ");
            failure
        })
    }

    /// A public version can be blocked only in the team through whose collection it came.
    fn with_own_blocks(&self, version: &Skill) -> Skill {
        let mut version = version.clone();
        if let Some(block) = self
            .blocked
            .iter()
            .find(|one| one.version == version.version)
        {
            version.blocked = true;
            version.reason = Some(block.reason.clone());
        }
        version
    }

    /// `found` is what the folder held a moment ago.
    async fn put(&mut self, put: Put, found: Found) -> Result<Changed> {
        if put.previous.is_some()
            && let Some(why) = self.with_own_blocks(&put.version).why_not_offered()
        {
            return Err(Failure::new(format!("{} {why}", put.version.pinned())));
        }
        self.spare_edits(&found, &put)?;
        let skill = self.history.name_of(&put.version)?;
        let outcome = match &put.previous {
            None => Outcome::Installed,
            Some(_) if found == Found::Nothing => Outcome::Installed,
            Some(old) if old.skill == skill && found.is_version(&put.version) => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
        };
        let folder = if found == Found::Exactly(put.version.content_hash) {
            folder_digest(&self.folder()).at(&self.folder())?
        } else {
            self.write(&put).await?
        };
        let entry = Entry {
            id: self.is_shared.then_some(put.version.id),
            skill,
            pinned: put.pinned,
            hub: self.history.address(),
            archive: put.version.archive_digest,
            folder,
            reasons: put.reasons,
        };
        Ok(Changed {
            outcome,
            entry,
            tag: put.version.tag,
            warnings: put.warnings,
        })
    }

    /// Returns the value of [`Entry::folder`].
    async fn write(&mut self, put: &Put) -> Result<Digest> {
        let zip = self.history.archive(&put.version).await?;
        let staging = self.lock.start_staging(self.key)?;
        let unpacked = staging.unpack(&zip)?;
        let digest = folder_digest(&unpacked).at(&unpacked)?;
        let mut kept = Vec::new();
        if !self.force {
            // Again, so that an edit made during the download is seen.
            let inspection = self.inspect(put.previous.as_ref()).await?;
            self.spare_edits(&inspection.found, put)?;
            kept = inspection.kept;
        }
        staging.swap_in(&self.folder(), &kept)?;
        Ok(digest)
    }

    fn spare_edits(&self, found: &Found, put: &Put) -> Result<()> {
        let Found::Other { difference } = found else {
            return Ok(());
        };
        if self.force {
            return Ok(());
        }
        let why = match put.previous {
            Some(_) => "has been edited",
            None => "holds something else",
        };
        Err(Failure::new(format!("{} {why}: {difference}", self.key))
            .hint("Move it away, or add --force to replace it"))
    }

    /// `left` is the collection that has dropped the skill, if that is the cause.
    async fn remove(&mut self, entry: Entry, left: Option<SkillRef>) -> Result<Changed> {
        let key = self.key;
        let folder = self.folder();
        let mut kept = Vec::new();
        if !self.force {
            let inspection = self.inspect_before_deleting(&entry).await?;
            if let Found::Other { difference } = inspection.found {
                let edited = format!("{key} has been edited: {difference}");
                let Some(collection) = left else {
                    let hint = "Move it away, or add --force to delete it";
                    return Err(Failure::new(edited).hint(hint));
                };
                let name = entry.name();
                let warning = format!(
                    "{name} has left {collection}, but {edited}; \
                     `headwater uninstall {name} --force` deletes it"
                );
                return Ok(Changed {
                    outcome: Outcome::Unchanged,
                    entry,
                    tag: None,
                    warnings: vec![warning],
                });
            }
            kept = inspection.kept;
        }
        if is_occupied(&folder)? {
            self.lock.start_staging(key)?.discard(&folder, &kept)?;
        }
        let mut warnings = Vec::new();
        if !kept.is_empty() {
            let kept = kept.join(", ");
            warnings.push(format!("{key} still holds {kept}, which may be yours"));
        }
        Ok(Changed {
            outcome: Outcome::Removed,
            entry,
            tag: None,
            warnings,
        })
    }

    async fn inspect_before_deleting(&mut self, entry: &Entry) -> Result<Inspection> {
        let twice = async {
            self.inspect(Some(entry)).await?;
            // The first look may have waited for the hub, and an edit been made meanwhile.
            self.inspect(Some(entry)).await
        };
        twice.await.map_err(|cause| {
            let key = self.key;
            let message = format!("cannot tell whether {key} has been edited: {cause}");
            Failure::new(message)
                .hint("Name its hub with --hub URL, or add --force to delete it unchecked")
        })
    }

    async fn inspect(&mut self, entry: Option<&Entry>) -> Result<Inspection> {
        let locked = entry.and_then(|entry| entry.skill.version.as_deref());
        let folder = self.folder();
        match inspect(self.history, &folder, locked).await {
            // It is replaced whatever it holds.
            Err(cause) if self.force => Ok(Inspection::other(cause.message)),
            inspection => inspection,
        }
    }

    fn folder(&self) -> PathBuf {
        self.lock.root.join(self.key)
    }
}

/// Its folder is gone by now. It stays in the lock, so that it comes back if it is unblocked.
fn stay_blocked(entry: Entry, reason: &str, goal: Goal, warnings: Vec<String>) -> Result<Changed> {
    if goal == Goal::Locked {
        let name = entry.name();
        let message = format!(
            "{} is not restored, as it is blocked: {reason}",
            entry.skill
        );
        return Err(Failure::new(message).hint(format!(
            "`headwater install {name}` takes a version that is on offer, if there is one, \
             and `headwater uninstall {name}` takes it out of the lock"
        )));
    }
    Ok(Changed {
        outcome: Outcome::Blocked,
        entry,
        tag: None,
        warnings,
    })
}
