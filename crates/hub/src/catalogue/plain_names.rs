//! The name of a plugin whose own skill has that name as its slug.
//!
//! The plugin gets another slug, and marketplaces serve it under its plain name. That name never
//! passes to a skill outside the plugin, as its users would take that for an update.

use std::collections::HashMap;

use headwater_protocol::api::SkillRef;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, sql};
use serde::Deserialize;

use super::applicant::Name;
use super::publish::LockedSkill;
use crate::contents::parts;

/// The plugin that a name is kept for.
#[derive(Deserialize)]
pub(super) struct Keeper {
    namespace: String,
    plain_name: String,
    slug: String,
    source_id: i64,
    path: String,
    latest_item: i64,
    /// The places of its skills.
    #[serde(skip)]
    skills: Vec<String>,
}

impl Keeper {
    /// Whether the package at this place may have the name as its slug.
    pub fn admits(&self, source: i64, path: &str) -> bool {
        source == self.source_id && (path == self.path || self.skills.iter().any(|own| own == path))
    }
}

/// Of these names, in every namespace.
pub(super) async fn keepers(
    db: &mut Connection,
    names: Vec<&str>,
) -> Result<HashMap<Name, Keeper>> {
    let query = "
        SELECT namespace, plain_name, slug, source_id, path,
               (SELECT MAX(item_id) FROM versions WHERE skill_id = skills.id) AS latest_item
        FROM skills
        WHERE plain_name IS NOT NULL AND plain_name IN ({rows})";
    let mut keepers: Vec<Keeper> = db.all(sql!(query).page(names)).await?;
    for keeper in &mut keepers {
        keeper.skills = parts::places_in(db, keeper.latest_item, &keeper.path).await?;
    }
    let name_of = |keeper: &Keeper| Name {
        namespace: keeper.namespace.clone(),
        slug: keeper.plain_name.clone(),
    };
    Ok(keepers
        .into_iter()
        .map(|one| (name_of(&one), one))
        .collect())
}

/// The slug of the plugin that has this plain name.
pub(super) async fn slug_for(
    db: &mut Connection,
    namespace: &str,
    name: &str,
) -> Result<Option<String>> {
    let mut keepers = keepers(db, vec![name]).await?.into_values();
    Ok(keepers
        .find(|one| one.namespace == namespace)
        .map(|one| one.slug))
}

/// For a rename.
pub(crate) async fn require_open_to(
    db: &mut Connection,
    name: &SkillRef,
    skill: &LockedSkill,
) -> Result<()> {
    let mut keepers = keepers(db, vec![&name.slug]).await?.into_values();
    match keepers.find(|one| one.namespace == name.namespace) {
        Some(keeper) if !keeper.admits(skill.source_id, &skill.path) => Err(ErrorKind::Conflict
            .error(format!(
                "marketplaces serve the plugin {} as `{}`",
                name.with_slug(&keeper.slug),
                name.slug
            ))
            .hint("Choose another slug")),
        _ => Ok(()),
    }
}
