//! The files that a version names and does not hold, and the skills that do hold them.

use headwater_core::path;
use headwater_protocol::Result;
use headwater_protocol::api::{Reference, Sibling, Skill};
use headwater_skill::{File, Finding, sibling_of};
use headwater_store::{Connection, sql};
use itertools::Itertools;
use serde::Deserialize;

/// A live skill that a reference may mean.
#[derive(Deserialize)]
struct SiblingRow {
    slug: String,
    path: String,
    name: String,
    files: Vec<File>,
}

/// The references among a version's findings.
///
/// A sibling is of the same source and namespace, so whoever may see `skill` may see it too.
pub(super) async fn among(
    db: &mut Connection,
    skill: &Skill,
    findings: &[Finding],
) -> Result<Vec<Reference>> {
    let targets = findings.iter().filter_map(|one| one.target.as_deref());
    let folders = targets.filter_map(sibling_of).map(|named| named.folder);
    let siblings = siblings_in(db, skill, &folders.unique().collect_vec()).await?;
    let reference_of = |finding: &Finding| {
        let target = finding.target.clone()?;
        Some(Reference {
            file: finding.file.clone(),
            line: finding.line,
            message: finding.message.clone(),
            sibling: holder_of(&target, skill, &siblings),
            target,
        })
    };
    Ok(findings.iter().filter_map(reference_of).collect())
}

/// The skills that lie in these folders upstream, or that would be installed in them.
async fn siblings_in(
    db: &mut Connection,
    skill: &Skill,
    folders: &[&str],
) -> Result<Vec<SiblingRow>> {
    if folders.is_empty() {
        return Ok(Vec::new());
    }
    let query = "
        WITH wanted (folder) AS (VALUES {rows})
        SELECT k.slug, k.path, i.name, c.files
        FROM skills k
        CROSS JOIN items i
        CROSS JOIN contents c
        WHERE k.source_id = (SELECT source_id FROM skills WHERE id = $1) AND k.id <> $1
          AND k.path NOT LIKE '%//%'
          AND k.namespace || '' = $2 AND i.id = k.live_item AND c.id = i.content_id
          AND (i.name IN (SELECT folder FROM wanted)
               OR k.path IN (SELECT $3 || folder FROM wanted))
        ORDER BY k.path";
    let query = sql!(query, skill.id, skill.namespace, beside(skill));
    Ok(db.all(query.list(folders)).await?)
}

/// What the paths of the folders beside a skill begin with.
fn beside(skill: &Skill) -> &str {
    &skill.path[..skill.path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The one that lies there upstream is preferred to one that only has the name.
fn holder_of(target: &str, skill: &Skill, siblings: &[SiblingRow]) -> Option<Sibling> {
    let named = sibling_of(target)?;
    let upstream = format!("{}{}", beside(skill), named.folder);
    let by_path = siblings.iter().filter(|one| one.path == upstream);
    let by_name = siblings.iter().filter(|one| one.name == named.folder);
    let holds_it = |one: &&SiblingRow| {
        let mut files = one.files.iter();
        files.any(|file| path::is_within(&file.path, named.file))
    };
    by_path.chain(by_name).find(holds_it).map(|one| Sibling {
        skill: format!("@{}/{}", skill.namespace, one.slug),
        name: one.name.clone(),
    })
}
