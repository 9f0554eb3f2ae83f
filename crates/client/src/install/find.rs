//! Asks a hub what the words of an `install` command mean.

use std::collections::HashSet;
use std::str::FromStr;

use futures_util::{StreamExt, future, stream};
use headwater_core::{Failure, Result};
use headwater_protocol::api::{CollectionDetail, OriginFilter, Skill, SkillRef};
use headwater_protocol::{Error, ErrorKind, NextStep};
use url::Url;

use super::history::CALLS_AT_ONCE;
use super::page::Page;
use super::select::also_a_collection;
use crate::Client;

/// Something to install, as it was typed.
#[derive(Clone)]
pub enum Target {
    /// `@namespace/name`: a skill, or else a collection.
    OnHub(SkillRef),
    /// `one/two`: a skill, or else a repository.
    Either(SkillRef),
    /// A repository's address, without any credentials.
    Origin(String),
}

/// What `install` was asked for.
#[derive(Default)]
pub struct Request {
    pub targets: Vec<Target>,
    /// Which skills to take from each repository.
    pub skills: Vec<String>,
    /// Whose copy of a repository to take.
    pub namespace: Option<String>,
    /// Whether the targets are collections, even if skills have their names too.
    pub only_collections: bool,
}

/// What a hub offers for a [`Request`].
#[derive(Default)]
pub struct Offer {
    pub(super) skills: Vec<OfferedSkill>,
    pub(super) collections: Vec<OfferedCollection>,
    pub warnings: Vec<String>,
    pub failures: Vec<Failure>,
}

pub(super) struct OfferedSkill {
    /// With a version if it is to be pinned.
    pub name: SkillRef,
    pub version: Skill,
    pub was_named_by_slug: bool,
}

pub(super) struct OfferedCollection {
    pub name: SkillRef,
    pub detail: CollectionDetail,
}

impl FromStr for Target {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let is_on_hub = text.starts_with('@');
        match text.parse() {
            Ok(name) if is_on_hub => Ok(Self::OnHub(name)),
            Ok(name) => Ok(Self::Either(name)),
            Err(how) if is_on_hub || !text.contains(['/', ':']) => {
                let failure = Failure::usage(format!("`{text}` is not a skill's name; {how}"));
                Err(failure.hint(if text.matches('@').count() > 1 {
                    "A version is the hub's own; `headwater skill versions` shows each one's tag"
                } else {
                    "Or name its repository: OWNER/REPO --skill NAME"
                }))
            }
            Err(_) => Ok(Self::Origin(without_credentials(text))),
        }
    }
}

/// The hub needs none to find what it has already, and a query ends up in logs.
pub(super) fn without_credentials(address: &str) -> String {
    match Url::parse(address) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            // Both succeed wherever there is a host.
            let _ = url.set_username("");
            let _ = url.set_password(None);
            url.into()
        }
        _ => address.into(),
    }
}

impl Request {
    /// Refuses options that do not fit a target.
    pub fn check(&self) -> Result<()> {
        let is_on_hub = |target: &Target| matches!(target, Target::OnHub(_));
        if self.is_about_repositories() && self.targets.iter().all(is_on_hub) {
            let failure = Failure::usage("--skill and --namespace choose within a repository");
            return Err(failure.hint("Name one, as in `anthropics/skills --skill pdf`"));
        }
        let may_be_collection = |target: &Target| match target {
            Target::OnHub(name) | Target::Either(name) => name.version.is_none(),
            Target::Origin(_) => false,
        };
        if self.only_collections && !self.targets.iter().all(may_be_collection) {
            return Err(Failure::usage(
                "write a collection as @NAMESPACE/NAME, with no version",
            ));
        }
        Ok(())
    }

    fn is_about_repositories(&self) -> bool {
        !self.skills.is_empty() || self.namespace.is_some()
    }

    pub async fn find(&self, hub: &Client) -> Offer {
        let each = Vec::from_iter(self.targets.iter().map(|one| self.find_one(hub, one)));
        let each = stream::iter(each).buffered(CALLS_AT_ONCE);
        let (found, collections) = future::join(each.collect::<Vec<_>>(), self.rivals(hub)).await;
        let mut offer = Offer::default();
        for one in found {
            match one {
                Ok(more) => offer.add(more),
                Err(error) => offer.failures.push(error.into()),
            }
        }
        for skill in offer.skills.iter().filter(|one| one.was_named_by_slug) {
            if collections.contains(&skill.name.to_string()) {
                offer.warnings.push(also_a_collection(&skill.name));
            }
        }
        offer
    }

    /// The names of the collections that a target might have meant. They serve only for a warning.
    async fn rivals(&self, hub: &Client) -> HashSet<String> {
        let is_open = |one: &Target| matches!(one, Target::OnHub(name) if name.version.is_none());
        if self.only_collections || !self.targets.iter().any(is_open) {
            return HashSet::new();
        }
        let all = hub.collections().await.unwrap_or_default();
        let names = all.iter().map(|one| one.name().to_string());
        names.collect()
    }

    async fn find_one(&self, hub: &Client, target: &Target) -> Result<Offer, Error> {
        match target {
            Target::OnHub(name) | Target::Either(name) if self.only_collections => {
                find_collection(hub, name).await
            }
            Target::Origin(address) => match Page::at(hub, address) {
                Some(Page::Skill(name)) => find_skill(hub, &name).await,
                Some(Page::Collection(name)) => find_collection(hub, &name).await,
                None => self.find_origin(hub, address).await,
            },
            Target::Either(name) if self.is_about_repositories() => {
                self.find_origin(hub, &as_address(name)).await
            }
            Target::OnHub(name) => match find_skill(hub, name).await {
                Err(error) if is_no_skill(name, &error) && name.version.is_none() => {
                    match find_collection(hub, name).await {
                        Err(other) if other.kind == ErrorKind::NotFound => Err(error),
                        collection => collection,
                    }
                }
                skill => skill,
            },
            Target::Either(name) => match find_skill(hub, name).await {
                Err(error) if is_no_skill(name, &error) => {
                    let from_origin = self.find_origin(hub, &as_address(name)).await;
                    from_origin.map_err(|mut other| {
                        if other.kind == ErrorKind::NotFound {
                            other.message = format!("{other}, and {error}");
                        }
                        other
                    })
                }
                skill => skill,
            },
        }
    }

    async fn find_origin(&self, hub: &Client, address: &str) -> Result<Offer, Error> {
        let filter = OriginFilter {
            address: address.into(),
            skill: self.skills.clone(),
            namespace: self.namespace.clone(),
        };
        let found = hub.by_origin(&filter).await?;
        let skills = found.skills.into_iter().map(|version| OfferedSkill {
            name: version.name(),
            version,
            was_named_by_slug: false,
        });
        Ok(Offer {
            skills: skills.collect(),
            collections: Vec::new(),
            warnings: found.warnings,
            failures: found.refusals.into_iter().map(Into::into).collect(),
        })
    }
}

impl Offer {
    /// All that would be installed.
    pub fn versions(&self) -> impl Iterator<Item = &Skill> {
        let members = self.collections.iter().flat_map(|one| &one.detail.skills);
        self.skills.iter().map(|one| &one.version).chain(members)
    }

    fn add(&mut self, more: Self) {
        self.skills.extend(more.skills);
        self.collections.extend(more.collections);
        self.warnings.extend(more.warnings);
        self.failures.extend(more.failures);
    }
}

async fn find_skill(hub: &Client, name: &SkillRef) -> Result<Offer, Error> {
    let skill = OfferedSkill {
        name: name.clone(),
        version: hub.skill(name).await?.skill.require_a_skill()?,
        was_named_by_slug: true,
    };
    Ok(Offer {
        skills: vec![skill],
        ..Offer::default()
    })
}

async fn find_collection(hub: &Client, name: &SkillRef) -> Result<Offer, Error> {
    let detail = hub.collection(name).await?;
    let mut offer = Offer::default();
    if !detail.plugins.is_empty() {
        let warning =
            format!("{name} holds plugins too, which only its marketplace gives; see its page");
        offer.warnings.push(warning);
    }
    if detail.skills.is_empty() {
        let warning = format!("{name} holds no skill yet; `headwater update` brings any that come");
        offer.warnings.push(warning);
    }
    let name = name.clone();
    offer.collections.push(OfferedCollection { name, detail });
    Ok(offer)
}

/// A skill whose every version was yanked still has its name, and nothing else passes for it.
fn is_no_skill(name: &SkillRef, error: &Error) -> bool {
    let has_versions = matches!(error.next_step, Some(NextStep::ListVersions { .. }));
    error.kind == ErrorKind::NotFound && !(has_versions && name.version.is_none())
}

fn as_address(name: &SkillRef) -> String {
    name.to_string().trim_start_matches('@').into()
}
