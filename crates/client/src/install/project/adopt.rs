//! Puts in the lock the skills that a project has from elsewhere. No skill's file is written.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_protocol::api::{Inquiry, NewRequest, OriginFilter, Skill, SkillRef, Standings};
use headwater_protocol::{Error, ErrorKind, NextStep};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::compare::likely_hashes;
use super::skills_lock::{self, Noted, Origin};
use super::survey::Project;
use crate::Client;
use crate::install::format::{Entry, Reasons, folder_digest, is_fit_name, is_plain_path, name_of};
use crate::install::history::CALLS_AT_ONCE;
use crate::install::lock::Lock;
use crate::install::page::Page;
use crate::install::signatures::{self, Signer};

/// What became of one skill.
#[derive(Debug, Serialize)]
pub struct Adoption {
    pub folder: String,
    pub fate: Fate,
    /// `@namespace/slug@version`: the one that it is, or that the hub has in its place.
    pub skill: Option<String>,
    pub detail: Option<String>,
    /// How to ask for it, without the reason.
    pub request: Option<NewRequest>,
}

/// The first two are in the lock now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Fate {
    Adopted,
    /// Only `skills-lock.json` had it, and its folder is still to be installed.
    Locked,
    Own,
    /// The hub has approved other files from where it came from.
    Differs,
    Blocked,
    Unapproved,
}

/// A folder, or a skill that is noted and has none.
struct Stray<'a> {
    key: String,
    /// `None` if the folder is not there.
    hashes: Option<Vec<Digest>>,
    noted: Option<&'a Noted>,
}

/// `own` are folders to list as the project's own, as the lock names folders.
pub async fn adopt(mut project: Project, hub: &Client, own: Vec<String>) -> Result<Vec<Adoption>> {
    project.lock.contents.own.extend(own);
    let noted = skills_lock::read(&project.lock.root, Some(hub))?;
    let strays = strays_of(&project, &noted)?;
    let inquiry = Inquiry {
        contents: strays
            .iter()
            .flat_map(|one| one.hashes.clone())
            .flatten()
            .collect(),
        ..Inquiry::default()
    };
    let standings = hub.standings(&inquiry).await?;
    let each = strays
        .iter()
        .map(|one| decide(&project, hub, one, &standings));
    let each = stream::iter(each.collect_vec()).buffered(CALLS_AT_ONCE);
    let decided: Vec<(Adoption, Option<Skill>)> = each.try_collect().await?;

    let mut lock = project.lock;
    let mut adoptions = Vec::new();
    for (adoption, version) in decided {
        if let Some(version) = version {
            let entry = entry_for(&lock, hub, &adoption.folder, &version)?;
            lock.contents.skills.insert(adoption.folder.clone(), entry);
        }
        adoptions.push(adoption);
    }
    lock.save()?;
    let signer = Signer::new(hub, &standings, &inquiry);
    signatures::keep(&lock, &HashMap::from([(hub.address(), signer)]), false).await?;
    Ok(adoptions)
}

fn strays_of<'a>(project: &Project, noted: &'a [Noted]) -> Result<Vec<Stray<'a>>> {
    let lock = &project.lock;
    let present = project.unlocked.skills.par_iter().map(|key| {
        let folder = lock.root.join(key);
        Ok(Stray {
            key: key.clone(),
            hashes: Some(likely_hashes(&folder).at(&folder)?),
            noted: noted.iter().find(|one| one.is_at(key)),
        })
    });
    let mut strays: Vec<Stray> = present.collect::<Result<_>>()?;
    for one in noted {
        if let Some(key) = one.missing_folder(project) {
            strays.push(Stray {
                key,
                hashes: None,
                noted: Some(one),
            });
        }
    }
    Ok(strays)
}

/// Also gives the version to put in the lock, if there is one.
async fn decide(
    project: &Project,
    hub: &Client,
    stray: &Stray<'_>,
    standings: &Standings,
) -> Result<(Adoption, Option<Skill>)> {
    let hashes = || stray.hashes.iter().flatten().map(Digest::to_string);
    let holders = || hashes().filter_map(|hash| standings.holders.get(&hash));
    let equals = holders().flat_map(|holders| &holders.versions);
    let equal = equals.min_by_key(|version| stray.distance_to(version));
    let told = |fate, detail: Option<&str>| stray.adoption(fate, None, detail);

    if let Some(reason) = hashes().find_map(|hash| standings.blocked.get(&hash)) {
        return Ok((told(Fate::Blocked, Some(reason)), None));
    }
    if project.is_listed_as_own(&stray.key) {
        return Ok((told(Fate::Own, None), None));
    }
    if let Some(version) = equal {
        if !can_be_locked(&project.lock, &stray.key) {
            let detail = "a lock cannot name a link, or a folder with such a name";
            return Ok((stray.adoption(Fate::Differs, equal, Some(detail)), None));
        }
        return Ok((
            stray.adoption(Fate::Adopted, equal, None),
            Some(version.clone()),
        ));
    }
    let waiting = holders().find_map(|holders| holders.item);
    match (approved_from_origin(hub, stray.noted).await?, waiting) {
        (Some(Ok(version)), _) if stray.hashes.is_none() => Ok((
            stray.adoption(Fate::Locked, Some(&version), None),
            Some(version),
        )),
        (_, Some(item)) => {
            let mut adoption = told(Fate::Unapproved, Some("it awaits review"));
            adoption.request = Some(NewRequest {
                item: Some(item),
                ..NewRequest::default()
            });
            Ok((adoption, None))
        }
        (Some(Ok(version)), None) => {
            Ok((stray.adoption(Fate::Differs, Some(&version), None), None))
        }
        (Some(Err(refusal)), None) => {
            let mut adoption = told(Fate::Unapproved, Some(&refusal.message));
            adoption.request = stray.request().filter(|_| may_be_asked_for(&refusal));
            Ok((adoption, None))
        }
        (None, None) => {
            let detail = "the hub has no such files, and nothing says where they are from";
            Ok((told(Fate::Unapproved, Some(detail)), None))
        }
    }
}

/// The live version, or the hub's word on why there is none. `None` if the origin is unknown.
async fn approved_from_origin(
    hub: &Client,
    noted: Option<&Noted>,
) -> Result<Option<Result<Skill, Error>>> {
    let Some((noted, origin)) = noted.and_then(|one| Some((one, one.origin.as_ref()?))) else {
        return Ok(None);
    };
    let found = match origin {
        Origin::OnHub(Page::Skill(name)) => {
            hub.skill(name).await.map(|found| vec![Ok(found.skill)])
        }
        Origin::OnHub(Page::Collection(name)) => hub.collection(name).await.map(|found| {
            let members = found.as_added().into_iter();
            members
                .filter(|one| one.slug == noted.name)
                .map(Ok)
                .collect()
        }),
        Origin::Repository(address) => {
            let filter = OriginFilter {
                address: address.clone(),
                skill: vec![noted.name.clone()],
                namespace: None,
            };
            hub.by_origin(&filter).await.map(|found| {
                let refusals = found.refusals.into_iter().map(Err);
                found.skills.into_iter().map(Ok).chain(refusals).collect()
            })
        }
    };
    match found {
        Ok(answers) => Ok(answers.into_iter().next()),
        Err(error)
            if matches!(
                error.kind,
                ErrorKind::NotFound | ErrorKind::Conflict | ErrorKind::Invalid
            ) =>
        {
            Ok(Some(Err(error)))
        }
        Err(error) => Err(error.into()),
    }
}

/// What was yanked, blocked or rejected has had its answer.
fn may_be_asked_for(refusal: &Error) -> bool {
    let is_decided = matches!(
        refusal.next_step,
        Some(NextStep::ListVersions { .. } | NextStep::ReopenItem { .. })
    );
    refusal.kind == ErrorKind::NotFound && !is_decided
}

fn can_be_locked(lock: &Lock, key: &str) -> bool {
    is_fit_name(name_of(key)) && is_plain_path(key.as_ref()) && !lock.root.join(key).is_symlink()
}

fn entry_for(lock: &Lock, hub: &Client, key: &str, version: &Skill) -> Result<Entry> {
    let skill = version.pinned().to_string().parse::<SkillRef>();
    let folder = lock.root.join(key);
    let digest = folder.exists().then(|| folder_digest(&folder));
    Ok(Entry {
        skill: skill.map_err(|_| Failure::new("the hub gave a malformed name or version"))?,
        id: None,
        pinned: false,
        hub: hub.address(),
        archive: version.archive_digest,
        folder: digest.transpose().at(&folder)?.unwrap_or(Digest::of("")),
        reasons: Reasons::default(),
    })
}

impl Stray<'_> {
    fn repository(&self) -> Option<&str> {
        match self.noted?.origin.as_ref()? {
            Origin::Repository(address) => Some(address),
            Origin::OnHub(_) => None,
        }
    }

    /// Of several equal versions, it follows the one from its own origin, then of its own name.
    fn distance_to(&self, version: &Skill) -> impl Ord + use<> {
        let origin = self
            .repository()
            .map(|one| one.trim_end_matches(".git").to_lowercase());
        let is_from_origin =
            origin.is_some_and(|one| one.ends_with(&version.source.to_lowercase()));
        (
            !is_from_origin,
            version.slug != name_of(&self.key),
            !version.live,
        )
    }

    fn request(&self) -> Option<NewRequest> {
        Some(NewRequest {
            address: Some(self.repository()?.into()),
            skill: Some(self.noted?.name.clone()),
            ..NewRequest::default()
        })
    }

    fn adoption(&self, fate: Fate, version: Option<&Skill>, detail: Option<&str>) -> Adoption {
        Adoption {
            folder: self.key.clone(),
            fate,
            skill: version.map(|version| version.pinned().to_string()),
            detail: detail.map(Into::into),
            request: None,
        }
    }
}
