//! Takes a blocked skill out of its agent's reach. Whatever differs from it is kept aside.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_protocol::api::VersionStanding;
use headwater_skill::MANIFEST;
use walkdir::WalkDir;

use super::change::Changed;
use super::format::name_of;
use super::inspect::is_occupied;
use super::installer::Installer;
use super::report::Outcome;

const ASIDE: &str = "blocked";

/// Why a folder must go.
struct Cause {
    reason: String,
    /// Whether it holds the blocked bytes and nothing else, so that nothing of it is anyone's work.
    is_untouched: bool,
}

impl Installer {
    /// `found` is the content hash of the folder. `blocked_anywhere` has reasons, by such hashes.
    pub(super) fn retire_if_blocked(
        &mut self,
        key: String,
        found: Option<Digest>,
        standing: Option<VersionStanding>,
        blocked_anywhere: &BTreeMap<String, String>,
    ) {
        let entry = self.lock.contents.skills[&key].clone();
        let versions = standing.map(|one| one.blocked).unwrap_or_default();
        let held = versions.iter().find(|one| Some(one.content_hash) == found);
        let held = held.map(|one| &one.reason);
        let held = held.or_else(|| blocked_anywhere.get(&found?.to_string()));
        let mut all = versions.iter();
        let locked = all.find(|one| Some(&one.version) == entry.skill.version.as_ref());
        let cause = held.or(locked.map(|one| &one.reason)).map(|reason| Cause {
            reason: reason.clone(),
            is_untouched: held.is_some(),
        });
        let what = match locked {
            Some(_) => entry.skill.to_string(),
            None => format!("what {key} holds"),
        };
        if !versions.is_empty() {
            self.blocked.insert(key.clone(), versions);
        }
        let folder = self.lock.root.join(&key);
        let Some(cause) = cause.filter(|_| is_occupied(&folder).unwrap_or(true)) else {
            return;
        };

        self.report.met_a_block = true;
        let mut warnings = vec![format!("{what} is blocked: {}", cause.reason)];
        match self.take_away(&key, &cause) {
            Ok(kept) => warnings.extend(kept.map(|place| {
                let place = place.strip_prefix(&self.lock.root).unwrap_or(&place);
                format!(
                    "{key} had been changed, so it is kept in {}; save your edits, and delete that",
                    place.display()
                )
            })),
            Err(failure) => {
                let message = format!("{}; it could not be taken away: {failure}", warnings[0]);
                let failure = Failure::new(message).hint(format!("Delete {key} yourself"));
                return self.report.failures.push(failure);
            }
        }
        let changed = Changed {
            outcome: Outcome::Blocked,
            entry,
            tag: None,
            warnings,
        };
        self.record(key, changed);
    }

    /// Returns where it is kept, if it is.
    fn take_away(&mut self, key: &str, cause: &Cause) -> Result<Option<PathBuf>> {
        self.lock.prepare(key, self.force)?;
        let folder = self.lock.root.join(key);
        if cause.is_untouched || folder.is_symlink() {
            self.lock.start_staging(key)?.discard(&folder, &[])?;
            return Ok(None);
        }
        // First, so that no agent loads it even if it cannot be moved, nor where it is moved to.
        disarm(&folder)?;
        let aside = self.lock.make_beside(ASIDE)?;
        let ignore = aside.join(".gitignore");
        if !is_occupied(&ignore)? {
            fs::write(&ignore, "*\n").at(&ignore)?;
        }
        let place = free_place(&aside.join(name_of(key)))?;
        fs::rename(&folder, &place).at(&folder)?;
        Ok(Some(place))
    }
}

/// Renames each `SKILL.md` to `SKILL.md.blocked`.
fn disarm(folder: &Path) -> Result<()> {
    let entries: Result<Vec<_>, _> = WalkDir::new(folder)
        .contents_first(true)
        .into_iter()
        .collect();
    for entry in entries.at(folder)? {
        if entry.file_name().eq_ignore_ascii_case(MANIFEST) {
            let place = free_place(&entry.path().with_added_extension("blocked"))?;
            fs::rename(entry.path(), place).at(entry.path())?;
        }
    }
    Ok(())
}

/// `wanted`, or else that with the first number that is not taken.
fn free_place(wanted: &Path) -> Result<PathBuf> {
    let mut place = wanted.to_owned();
    let mut number = 1_u64;
    while is_occupied(&place)? {
        number += 1;
        place = wanted.with_added_extension(number.to_string());
    }
    Ok(place)
}
