//! Finding a published plugin by its name.

use headwater_access::{Caller, teams};
use headwater_protocol::api::{SkillDetail, SkillRef};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::Store;

use super::{plain_names, versions};

/// A plugin, by its slug or by the name that it has in marketplaces.
pub async fn detail(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<SkillDetail> {
    let team = teams::meant(store, caller, &wanted.namespace).await?;
    let slug = plain_names::slug_for(&mut store.db.read().await?, &team, &wanted.slug).await?;
    // An error names only what was asked for, unless the caller can see the team.
    let is_in_sight = slug.is_some() && teams::follow(store, caller, &team).await.is_ok();
    let slug = slug.filter(|_| is_in_sight);
    let name = wanted.with_slug(slug.as_ref().unwrap_or(&wanted.slug));
    let detail = versions::detail(store, caller, &name).await?;
    if detail.skill.kind.is_plugin() {
        return Ok(detail);
    }
    let error = ErrorKind::NotFound.error(format!("{wanted} is a skill, and not a plugin"));
    Err(match detail.plugins.first() {
        Some(outer) => error.hint(format!("It lies in the plugin {}", outer.plugin)),
        None => error,
    })
}
