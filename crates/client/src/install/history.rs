//! What a hub has of one skill. Nothing is asked for twice, or before it is needed.

use std::collections::HashMap;

use bytes::Bytes;
use headwater_core::{Digest, Failure, Result};
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{Reference, Skill, SkillRef};
use url::Url;

use crate::Client;

/// How many calls are under way at once. Each may hold an archive in memory.
pub(super) const CALLS_AT_ONCE: usize = 8;

/// The hub to ask for each address in a lock, or why there is none.
pub type Hubs = HashMap<Option<Url>, Result<Client>>;

/// One skill's versions and archives.
#[derive(Clone)]
pub(super) struct History {
    /// A hub that cannot be opened fails only those who need it.
    hub: Result<Client>,
    /// Without a version.
    pub name: SkillRef,
    /// What to do if the hub does not know the skill.
    advice: Option<String>,
    /// Newest first.
    versions: Vec<Skill>,
    has_all_versions: bool,
    archives: HashMap<Digest, Bytes>,
    /// By version.
    references: HashMap<Option<String>, Needs>,
}

/// What a version names and does not hold.
#[derive(Clone, Default)]
pub(super) struct Needs {
    pub files: Vec<Reference>,
    /// Goes on from the version's name, if some of them are its plugin's.
    pub plugin: Option<String>,
}

/// The same for two histories of one skill on one hub.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Subject {
    hub: Option<Url>,
    name: String,
}

impl History {
    /// Of a skill that the hub has just offered as `version`.
    pub fn offered(hub: &Client, name: SkillRef, version: &Skill) -> Self {
        Self {
            versions: vec![version.clone()],
            ..Self::new(Ok(hub.clone()), name)
        }
    }

    /// Of a skill that a lock names, with the `address` of its hub.
    pub fn locked(hubs: &Hubs, address: &Option<Url>, name: SkillRef) -> Self {
        Self {
            advice: Some(advice_if_unknown(address)),
            ..Self::new(hub_at(hubs, address), name)
        }
    }

    pub fn new(hub: Result<Client>, name: SkillRef) -> Self {
        Self {
            hub,
            name,
            advice: None,
            versions: Vec::new(),
            has_all_versions: false,
            archives: HashMap::new(),
            references: HashMap::new(),
        }
    }

    pub fn subject(&self) -> Subject {
        Subject {
            hub: self.address(),
            name: self.name.to_string(),
        }
    }

    /// The hub's address, as a lock has it.
    pub fn address(&self) -> Option<Url> {
        self.hub.as_ref().ok().and_then(Client::address)
    }

    /// The versions that are known without a call.
    pub fn known_versions(&self) -> &[Skill] {
        &self.versions
    }

    /// Newest first, with those that were yanked.
    pub async fn all_versions(&mut self) -> Result<&[Skill]> {
        if !self.has_all_versions {
            let versions = self.hub.clone()?.versions(&self.name).await;
            self.versions = versions.map_err(|error| match &self.advice {
                Some(advice) if error.kind == ErrorKind::NotFound => {
                    Failure::new(error.message).hint(advice)
                }
                _ => error.into(),
            })?;
            self.has_all_versions = true;
        }
        Ok(&self.versions)
    }

    /// The zip, which has been checked against the version's digest.
    pub async fn archive(&mut self, version: &Skill) -> Result<Bytes> {
        if let Some(zip) = self.archives.get(&version.archive_digest) {
            return Ok(zip.clone());
        }
        let name = self.name_of(version)?;
        let zip = self.hub.clone()?.archive(&name).await?;
        if Digest::of(&zip) != version.archive_digest {
            let failure = Failure::new(format!("the download of {name} does not match its digest"));
            return Err(failure.hint(
                "Nothing was written. Try again; if it persists, the hub's copy is damaged",
            ));
        }
        self.archives.insert(version.archive_digest, zip.clone());
        Ok(zip)
    }

    /// The files that a version names and does not hold.
    pub async fn references(&mut self, wanted: &SkillRef) -> Result<Needs> {
        let is_wanted = |one: &&Skill| wanted.version.as_ref() == Some(&one.version);
        let version = self.versions.iter().find(is_wanted);
        if version.is_some_and(|version| !version.has_references) {
            return Ok(Needs::default());
        }
        if let Some(known) = self.references.get(&wanted.version) {
            return Ok(known.clone());
        }
        let detail = self.hub.clone()?.skill(wanted).await?;
        let needs = Needs {
            plugin: detail.lack_of_plugin(),
            files: detail.references,
        };
        self.references
            .insert(wanted.version.clone(), needs.clone());
        Ok(needs)
    }

    /// Checked, as it goes into an address and into the lock.
    pub fn name_of(&self, version: &Skill) -> Result<SkillRef> {
        format!("{}@{}", self.name, version.version)
            .parse()
            .map_err(|_| Failure::new("the hub gave a malformed name or version"))
    }
}

pub(super) fn hub_at(hubs: &Hubs, address: &Option<Url>) -> Result<Client> {
    let hub = hubs.get(address).cloned();
    hub.unwrap_or_else(|| Err(Failure::new("its hub was not opened")))
}

/// For something that a lock names, and the hub does not show.
pub(super) fn advice_if_unknown(address: &Option<Url>) -> String {
    match address {
        Some(url) => format!(
            "A members-only skill needs a role in its team, and `headwater login {url}`. \
             HEADWATER_TOKEN goes only to a hub that you name: --hub {url}"
        ),
        None => {
            "It was installed from a hub's own data directory. Name that hub with --hub URL".into()
        }
    }
}
