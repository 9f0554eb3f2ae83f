//! Judges every skill of a project, by one call to its hub or by the signatures beside its lock.

use std::path::Path;

use headwater_core::{AtPath, Digest, Result};
use headwater_protocol::api::{Inquiry, Standings, VersionStanding, with_reason};
use headwater_skill::signature::{PublicKey, Signature};
use headwater_skill::{File, content_hash, hash_without_bits};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use url::Url;

use super::compare::{Strictness, edits, likely_hashes};
use super::skills_lock;
use super::survey::{Project, is_among};
use crate::install::format::Entry;
use crate::install::history::{Hubs, hub_at};
use crate::install::inspect::first_few;
use crate::install::listing::Listing;
use crate::install::signatures;

/// What the caller vouches for, from outside the repository.
#[derive(Default)]
pub struct Trust {
    /// With these, only what one of them has signed passes, and the lock's `own` is ignored.
    pub keys: Option<Vec<PublicKey>>,
    /// The folders of the project's own skills.
    pub own: Vec<String>,
    /// The teams whose blocks count for every skill, whatever the lock says of collections.
    pub teams: Vec<String>,
}

/// What was found of one skill.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub folder: String,
    /// `@namespace/slug@version`, if the lock names one.
    pub skill: Option<String>,
    pub status: Status,
    /// What is wrong, or that it is the project's own.
    pub detail: Option<String>,
}

/// Whether a skill passes, or the gravest reason why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Ok,
    Edited,
    Missing,
    Yanked,
    Blocked,
    /// Nothing shows that it is from the hub.
    Unknown,
}

/// A folder that the lock names.
struct Locked<'a> {
    key: &'a str,
    entry: &'a Entry,
    /// As they are. `None` if the folder is not there.
    files: Option<Vec<File>>,
}

/// A skill that the lock does not name.
struct Unlocked<'a> {
    key: &'a str,
    hashes: Vec<Digest>,
    /// One within another skill is judged only if it is blocked.
    is_nested: bool,
}

struct Judge<'a> {
    project: &'a Project,
    trust: &'a Trust,
    keys: Vec<PublicKey>,
}

type Verdict = (Status, Option<String>);

/// Without `hubs`, no hub is asked. Those skills that the lock does not name go to the first hub.
pub async fn verify(project: &Project, trust: &Trust, hubs: Option<&Hubs>) -> Result<Vec<Finding>> {
    let lock = &project.lock;
    let judge = Judge {
        project,
        trust,
        keys: trust
            .keys
            .clone()
            .unwrap_or_else(|| signatures::kept_keys(lock)),
    };
    let locked = lock.contents.skills.par_iter().map(|(key, entry)| {
        let folder = lock.root.join(key);
        let files = Listing::glance(&folder).at(&folder)?;
        Ok(Locked { key, entry, files })
    });
    let locked: Vec<Locked> = locked.collect::<Result<_>>()?;
    let nested = &project.unlocked.nested;
    let unlocked = project.unlocked.skills.par_iter().chain(nested).map(|key| {
        let folder = lock.root.join(key);
        let hashes = likely_hashes(&folder).at(&folder)?;
        Ok(Unlocked {
            key,
            hashes,
            is_nested: nested.contains(key) && !project.unlocked.skills.contains(key),
        })
    });
    let unlocked: Vec<Unlocked> = unlocked.collect::<Result<_>>()?;

    let mut findings = match hubs {
        Some(hubs) => judge.online(hubs, &locked, &unlocked).await?,
        None => judge.offline(&locked, &unlocked)?,
    };
    findings.extend(judge.of_what_is_not_there()?);
    findings.sort_by(|a, b| a.folder.cmp(&b.folder));
    Ok(findings)
}

impl Judge<'_> {
    fn offline(&self, locked: &[Locked], unlocked: &[Unlocked]) -> Result<Vec<Finding>> {
        let of_locked = locked.par_iter().map(|one| {
            let signature = signatures::read(&self.project.lock, one.entry);
            let verdict = self.by_signature(one, signature.as_deref())?;
            Ok(self.finding(one.key, Some(one.entry), verdict))
        });
        let mut findings: Vec<Finding> = of_locked.collect::<Result<_>>()?;
        let nothing = Standings::default();
        findings.extend(
            unlocked
                .iter()
                .filter_map(|one| self.of_unlocked(one, &nothing)),
        );
        Ok(findings)
    }

    async fn online(
        &self,
        hubs: &Hubs,
        locked: &[Locked<'_>],
        mut unlocked: &[Unlocked<'_>],
    ) -> Result<Vec<Finding>> {
        let mut addresses: Vec<&Option<Url>> = self.project.hubs().unique().collect();
        if addresses.is_empty() {
            addresses.extend(hubs.keys().min());
        }
        let mut findings = Vec::new();
        for address in addresses {
            let own = locked
                .iter()
                .filter(|one| one.entry.hub == *address)
                .collect_vec();
            let inquiry = Inquiry {
                versions: own
                    .iter()
                    .map(|one| one.entry.as_held(one.hash()))
                    .collect(),
                contents: unlocked.iter().flat_map(|one| one.hashes.clone()).collect(),
                signatures: self.trust.keys.is_some(),
                teams: self.trust.teams.clone(),
            };
            let standings = hub_at(hubs, address)?.standings(&inquiry).await?;
            let judged = own
                .par_iter()
                .zip(&standings.versions)
                .map(|(one, standing)| {
                    let verdict = self.by_standing(one, standing.as_ref(), &standings)?;
                    Ok(self.finding(one.key, Some(one.entry), verdict))
                });
            findings.extend(judged.collect::<Result<Vec<_>>>()?);
            let unlocked = std::mem::take(&mut unlocked).iter();
            findings.extend(unlocked.filter_map(|one| self.of_unlocked(one, &standings)));
        }
        findings.extend(self.offline(&[], unlocked)?);
        Ok(findings)
    }

    fn by_standing(
        &self,
        one: &Locked,
        standing: Option<&VersionStanding>,
        all: &Standings,
    ) -> Result<Verdict> {
        let found = one.hash();
        let blocked = standing.into_iter().flat_map(|standing| &standing.blocked);
        let mut held = blocked.filter(|version| Some(version.content_hash) == found);
        let reason = standing
            .and_then(VersionStanding::block_reason)
            .or(held.next().map(|version| version.reason.as_str()))
            .or_else(|| all.blocked.get(&found?.to_string()).map(String::as_str));
        if let Some(reason) = reason {
            return Ok((Status::Blocked, Some(reason.into())));
        }
        let Some(standing) = standing else {
            let detail = "the hub has no such version, or shows it only to a team's members";
            return Ok((Status::Unknown, Some(detail.into())));
        };
        if standing.yanked {
            return Ok((Status::Yanked, standing.yank_reason.clone()));
        }
        if self.trust.keys.is_some() {
            return self.by_signature(one, standing.signature.as_deref());
        }
        if found == Some(standing.content_hash) {
            return Ok((Status::Ok, None));
        }
        self.by_files(one, standing.files.as_deref().unwrap_or_default())
    }

    fn by_signature(&self, one: &Locked, signature: Option<&str>) -> Result<Verdict> {
        let unknown = |detail: String| Ok((Status::Unknown, Some(detail)));
        let Some(text) = signature else {
            return unknown("no signature of it is kept with the lock".into());
        };
        match Signature::parse(text).and_then(|signature| signature.verify(&self.keys)) {
            Err(unproven) => unknown(unproven.to_string()),
            Ok(signed) if signed.name != one.entry.skill.to_string() => {
                unknown(format!("its signature is that of {}", signed.name))
            }
            Ok(signed) => self.by_files(one, &signed.files),
        }
    }

    fn by_files(&self, one: &Locked, approved: &[File]) -> Result<Verdict> {
        let Some(files) = one.files.as_ref().filter(|files| !files.is_empty()) else {
            return Ok((Status::Missing, None));
        };
        if hash_without_bits(files) == hash_without_bits(approved) {
            return Ok((Status::Ok, None));
        }
        let strictness = match self.trust.keys {
            Some(_) => Strictness::Pinned,
            None => Strictness::Usual,
        };
        let folder = self.root().join(one.key);
        let edits = edits(&folder, approved, &self.project.tracked, strictness);
        Ok(match &edits.at(&folder)?[..] {
            [] => (Status::Ok, None),
            edits => (Status::Edited, Some(first_few(edits))),
        })
    }

    fn of_unlocked(&self, one: &Unlocked, all: &Standings) -> Option<Finding> {
        let hashes = || one.hashes.iter().map(Digest::to_string);
        let reason = hashes().find_map(|hash| all.blocked.get(&hash));
        let equal = hashes().find_map(|hash| all.holders.get(&hash)?.versions.first());
        let is_listed = self.project.is_listed_as_own(one.key);

        let (status, detail) = match (reason, equal) {
            (Some(reason), _) => (Status::Blocked, reason.clone()),
            _ if one.is_nested => return None,
            _ if self.is_own(one.key) => (Status::Ok, "the project's own".into()),
            _ if is_listed => {
                let detail = "only the lock says that it is the project's own";
                (Status::Unknown, detail.into())
            }
            (None, equal) => {
                let equal = equal.map(|version| format!("it equals {}", version.pinned()));
                let detail = with_reason("it is not in the lock", equal.as_deref());
                (Status::Unknown, detail)
            }
        };
        Some(self.finding(one.key, None, (status, Some(detail))))
    }

    /// What a laptop will have after a checkout, a build or another client's install.
    fn of_what_is_not_there(&self) -> Result<Vec<Finding>> {
        let mut unseen = self.project.unlocked.unseen.clone();
        let noted = skills_lock::read(self.root(), None)?.into_iter();
        let missing = noted.filter_map(|one| one.missing_folder(self.project));
        unseen.extend(missing.map(|key| (key, "only skills-lock.json names it")));
        unseen.retain(|key, _| !self.is_own(key));
        let findings = unseen.iter().map(|(key, why)| {
            let verdict = (Status::Unknown, Some((*why).into()));
            self.finding(key, None, verdict)
        });
        Ok(findings.collect())
    }

    fn is_own(&self, key: &str) -> bool {
        let from_root = format!("{}{key}", self.project.prefix);
        let is_listed = self.trust.keys.is_none() && self.project.is_listed_as_own(key);
        is_listed || is_among(&from_root, &self.trust.own)
    }

    fn finding(&self, key: &str, entry: Option<&Entry>, (status, detail): Verdict) -> Finding {
        Finding {
            folder: format!("{}{key}", self.project.prefix),
            skill: entry.map(|entry| entry.skill.to_string()),
            status,
            detail,
        }
    }

    fn root(&self) -> &Path {
        &self.project.lock.root
    }
}

impl Locked<'_> {
    fn hash(&self) -> Option<Digest> {
        self.files.as_deref().map(content_hash)
    }
}
