//! The skills in a published plugin, and the plugins around a published skill.

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{OuterPlugin, PackageKind, ReviewState, Role, Skill, SkillDetail};
use headwater_skill::place;
use headwater_store::{Connection, sql};
use serde::Deserialize;

use crate::contents::parts;

#[derive(Deserialize)]
struct PluginRow {
    slug: String,
    plain_name: Option<String>,
    path: String,
}

/// Fills in what a version's record says of plugins.
pub(super) async fn describe(
    db: &mut Connection,
    caller: &Caller,
    detail: &mut SkillDetail,
) -> Result<()> {
    let skill = &detail.skill;
    if skill.kind.is_skill() {
        detail.plugins = around(db, skill).await?;
        let is_in_one = !detail.plugins.is_empty();
        detail.needs_plugin = detail
            .findings
            .iter()
            .any(|one| one.names_a_file_of_a_plugin(is_in_one));
        return Ok(());
    }
    let name = sql!("SELECT plain_name FROM skills WHERE id = $1", skill.id);
    detail.plain_name = db.one(name).await?;
    detail.skills = parts::skills_in(db, skill.item).await?;
    if !caller.has(&skill.namespace, Role::Member) {
        for inner in detail
            .skills
            .iter_mut()
            .filter(|one| one.state != Some(ReviewState::Approved))
        {
            (inner.item, inner.state, inner.skill) = (None, None, None);
        }
    }
    Ok(())
}

/// They are of the same namespace, so whoever may see `skill` may see them too.
async fn around(db: &mut Connection, skill: &Skill) -> Result<Vec<OuterPlugin>> {
    let query = format!(
        "SELECT k.slug, k.plain_name, k.path
         FROM skills k
         CROSS JOIN items i
         WHERE k.namespace = $2 AND {is_a_plugin} AND i.id = k.live_item
           AND +k.source_id = (SELECT source_id FROM skills WHERE id = $1)
           AND EXISTS (
               SELECT 1 FROM parts p
               WHERE p.content_id = i.content_id AND (p.hash = $3 OR p.folder = $4
                   OR substr($4, length($4) - length(p.folder)) = '/' || p.folder)
           )
         ORDER BY length(k.path) DESC, k.slug",
        is_a_plugin = PackageKind::Plugin.sql("k.path"),
    );
    let query = sql!(
        query,
        skill.id,
        skill.namespace,
        skill.content_hash,
        skill.path
    );
    let mut rows: Vec<PluginRow> = db.all(query).await?;
    rows.retain(|row| place::holds(&row.path, &skill.path));
    let plugins = rows.into_iter().map(|row| OuterPlugin {
        plugin: format!("@{}/{}", skill.namespace, row.slug),
        name: row.plain_name.unwrap_or(row.slug),
    });
    Ok(plugins.collect())
}
