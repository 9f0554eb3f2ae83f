//! The ways in which ClawHub's clients name a skill.

use headwater_hub::catalogue::names::holders;
use headwater_hub::catalogue::skills;
use headwater_protocol::Result;
use headwater_protocol::api::{Skill, SkillRef};
use serde::Deserialize;

use crate::http::{Call, Params, in_query};

/// A skill, named wholly in a query or in a body.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wanted {
    pub slug: String,
    pub owner_handle: Option<String>,
    pub version: Option<String>,
}

in_query!(Wanted);

impl Wanted {
    /// `team--slug` is for clients that cannot name an owner.
    ///
    /// It has the slug that it was asked for by, as clients remember the one in the reply.
    pub async fn find(&self, call: &Call) -> Result<Skill> {
        let (namespace, slug) = match self.slug.split_once("--") {
            Some((team, slug)) => (Some(team), slug),
            None => (self.owner_handle.as_deref(), &self.slug[..]),
        };
        let namespace = match namespace {
            Some(namespace) => namespace.into(),
            None => skills::namespace_of(&call.store, &call.who, slug).await?,
        };
        let wanted = SkillRef {
            namespace,
            slug: slug.into(),
            version: self.version.clone().filter(|version| version != "latest"),
        };
        let skill = skills::get(&call.store, &call.who, &wanted).await?;
        Ok(Skill {
            slug: wanted.slug,
            ..skill.require_a_skill()?
        })
    }

    /// The owner to name in a reply. OpenClaw insists on the one that it asked for, which the team
    /// may have left since.
    pub fn owner_of<'a>(&'a self, found: &'a Skill) -> &'a str {
        let asked = self
            .owner_handle
            .as_deref()
            .filter(|_| !self.slug.contains("--"));
        asked.unwrap_or(&found.namespace)
    }

    /// Like [`Self::find`], for a request that may be the start of an update.
    pub async fn find_to_update(&self, call: &Call) -> Result<Skill> {
        let skill = self.find(call).await?;
        holders::check_is_lasting(&call.store, &call.who, &skill.name()).await?;
        Ok(skill)
    }
}

/// `/skills/{slug}`, where the protocol puts the rest in the query.
pub(super) struct BySlug {
    pub wanted: Wanted,
    /// One of the skill's files.
    pub path: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Slug {
    slug: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AfterSlug {
    owner_handle: Option<String>,
    version: Option<String>,
    path: Option<String>,
}

impl Params for BySlug {
    type Path = Slug;
    type Query = AfterSlug;

    fn join(Slug { slug }: Slug, query: AfterSlug) -> Self {
        let wanted = Wanted {
            slug,
            owner_handle: query.owner_handle,
            version: query.version,
        };
        Self {
            wanted,
            path: query.path,
        }
    }
}

/// `/skills/{slug}/versions/{version}`, where only the owner is in the query.
pub(super) struct ByVersion {
    pub wanted: Wanted,
}

#[derive(Deserialize)]
pub(super) struct SlugAndVersion {
    slug: String,
    version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Owner {
    owner_handle: Option<String>,
}

impl Params for ByVersion {
    type Path = SlugAndVersion;
    type Query = Owner;

    fn join(path: SlugAndVersion, Owner { owner_handle }: Owner) -> Self {
        let wanted = Wanted {
            slug: path.slug,
            owner_handle,
            version: Some(path.version),
        };
        Self { wanted }
    }
}
