//! The skills inside plugins. A part names a skill by its content's hash, which the hub need not have.

use headwater_core::{Digest, path};
use headwater_protocol::Result;
use headwater_protocol::api::InnerSkill;
use headwater_skill::plugin::Part;
use headwater_skill::{PackageKind, place};
use headwater_store::{Connection, Tx, row, sql};
use itertools::Itertools;

/// Each is given with the id of its plugin's content.
pub(super) async fn keep(tx: &mut Tx, parts: Vec<(i64, &Part)>) -> Result<()> {
    let insert = "
        INSERT INTO parts (content_id, folder, hash, is_exact) VALUES {rows} ON CONFLICT DO NOTHING";
    let rows = parts.into_iter().flat_map(|(content, part)| {
        let hashes = [part.hash, part.hash_without_bits].into_iter().dedup();
        hashes.map(move |hash| row![content, part.folder, hash, hash == part.hash])
    });
    Ok(tx.execute(sql!(insert).rows(rows)).await?)
}

/// These contents, and then those of the plugins that hold any of them.
pub(crate) async fn with_holders(db: &mut Connection, contents: &[Digest]) -> Result<Vec<Digest>> {
    let query = "
        SELECT c.hash FROM parts p
        CROSS JOIN contents c
        WHERE p.hash IN ({rows}) AND c.id = p.content_id";
    let holders: Vec<Digest> = db.all(sql!(query).list(contents)).await?;
    Ok(contents
        .iter()
        .copied()
        .chain(holders.into_iter().sorted())
        .unique()
        .collect())
}

/// These contents, and then those of the skills that they hold.
pub(crate) async fn with_parts(db: &mut Connection, contents: &[Digest]) -> Result<Vec<Digest>> {
    let query = "
        SELECT p.hash FROM contents c
        CROSS JOIN parts p
        WHERE c.hash IN ({rows}) AND p.content_id = c.id";
    let parts: Vec<Digest> = db.all(sql!(query).list(contents)).await?;
    Ok(contents.iter().copied().chain(parts).unique().collect())
}

/// The places in their source of the skills in an item's plugin, which is at `plugin`.
pub(crate) async fn places_in(db: &mut Connection, item: i64, plugin: &str) -> Result<Vec<String>> {
    let query = "
        SELECT folder FROM parts
        WHERE is_exact AND content_id = (SELECT content_id FROM items WHERE id = $1)";
    let folders: Vec<String> = db.all(sql!(query, item)).await?;
    let root = place::folder(plugin);
    let place_of = |folder: String| match &*folder {
        path::ROOT => root.into(),
        _ => path::join(root, &folder),
    };
    Ok(folders.into_iter().map(place_of).collect())
}

/// The skills in the plugin that an item offers. The caller has checked that it may be seen.
pub(crate) async fn skills_in(db: &mut Connection, item: i64) -> Result<Vec<InnerSkill>> {
    // Of equal skills in several plugins, the one beneath this plugin's own path comes first.
    let query = format!(
        "SELECT p.folder, alone.id AS item, alone.state,
                (SELECT '@' || k.namespace || '/' || k.slug FROM versions v CROSS JOIN skills k
                 WHERE v.item_id = alone.id AND k.id = v.skill_id LIMIT 1) AS skill
         FROM items i
         JOIN parts p ON p.content_id = i.content_id
         LEFT JOIN items alone ON alone.id = (
             SELECT other.id FROM contents c CROSS JOIN items other
             WHERE c.hash = p.hash AND other.content_id = c.id AND +other.source_id = i.source_id
               AND {is_a_skill}
             ORDER BY substr(other.path, 1, length(i.path) - 1) = substr(i.path, 1, length(i.path) - 1) DESC,
                      other.id DESC
             LIMIT 1
         )
         WHERE i.id = $1 AND p.is_exact AND {is_a_plugin}
         ORDER BY p.folder",
        is_a_skill = PackageKind::Skill.sql("other.path"),
        is_a_plugin = PackageKind::Plugin.sql("i.path"),
    );
    Ok(db.all(sql!(query, item)).await?)
}
