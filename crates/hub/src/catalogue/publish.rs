//! Changes to skills and versions. Each carries out a decision, in that decision's transaction.

use std::collections::HashMap;

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::api::SkillRef;
use headwater_skill::ANALYSER_VERSION;
use headwater_store::{Tx, row, sql};
use serde::Deserialize;

use super::names::NAMED;
use super::search::changes;
use super::visible::IS_OFFERED;
use crate::jobs::queue::{self, Job};
use crate::operations::settings::values::Settings;

/// A version that is to be published, and to go live.
pub(crate) struct NewVersion<'a> {
    pub of: Of<'a>,
    /// How many versions the skill has had before.
    pub number: u64,
    pub item: i64,
    pub decision: i64,
}

/// Which skill a new version is of.
pub(crate) enum Of<'a> {
    Existing(i64),
    New(NewSkill<'a>),
}

/// A skill that gets its first version, and with that its slug.
pub(crate) struct NewSkill<'a> {
    pub namespace: &'a str,
    pub source_id: i64,
    pub path: &'a str,
    pub slug: &'a str,
    /// For a plugin whose own skill has its name.
    pub plain_name: Option<&'a str>,
}

/// A skill's path, and the one that it has moved to.
pub(crate) struct Move<'a> {
    pub from: &'a str,
    pub to: &'a str,
}

/// A skill whose source is locked, so that its path and its versions stay as they are.
#[derive(Deserialize)]
pub(crate) struct LockedSkill {
    pub id: i64,
    pub slug: String,
    pub source_id: i64,
    pub path: String,
    pub live_version: Option<String>,
    /// Oldest first.
    #[serde(skip)]
    pub versions: Vec<Version>,
}

/// One version of a [`LockedSkill`].
#[derive(Deserialize)]
pub(crate) struct Version {
    pub name: String,
    pub item_id: i64,
    pub content_id: i64,
    pub is_yanked: bool,
    pub block_reason: Option<String>,
}

/// A version, and the latest block that holds it now.
pub(crate) struct Blocking<'a> {
    pub skill: i64,
    pub version: &'a str,
    pub block: Option<i64>,
}

/// Versions count up from `1.0.0`.
pub(crate) fn version_name(number: u64) -> String {
    format!("1.0.{number}")
}

impl LockedSkill {
    /// The caller holds the platform's lock, without which a skill cannot change its source.
    pub async fn lock(tx: &mut Tx, name: &SkillRef) -> Result<Self> {
        let query = format!(
            "SELECT id, slug, source_id, path, live_version FROM skills WHERE id = {NAMED}"
        );
        let unlocked: Self = tx.one(sql!(&query, name.namespace, name.slug)).await?;
        tx.lock("sources", &[unlocked.source_id]).await?;
        let mut skill: Self = tx.one(sql!(query, name.namespace, name.slug)).await?;
        let versions = "
            SELECT v.version AS name, v.item_id, i.content_id,
                   v.yank_decision IS NOT NULL AS is_yanked,
                   (SELECT reason FROM blocks WHERE id = v.block_id) AS block_reason
            FROM versions v
            JOIN items i ON i.id = v.item_id
            WHERE v.skill_id = $1
            ORDER BY v.number";
        skill.versions = tx.all(sql!(versions, skill.id)).await?;
        Ok(skill)
    }
}

/// No two of them may be of the same skill.
pub(crate) async fn add_versions(tx: &mut Tx, versions: &[NewVersion<'_>]) -> Result<()> {
    if versions.is_empty() {
        return Ok(());
    }
    let created = create_skills(tx, versions).await?;
    let mut rows = Vec::new();
    let mut updated = Vec::new();
    let mut changed = Vec::new();
    for new in versions {
        let name = version_name(new.number);
        let skill = match new.of {
            Of::Existing(skill) => {
                updated.push(row![skill, name, new.item]);
                Some(skill)
            }
            Of::New(_) => created.get(&new.item).copied(),
        };
        changed.extend(skill);
        rows.push(row![skill, name, new.number, new.item, new.decision]);
    }
    let insert = "
        INSERT INTO versions (skill_id, version, number, item_id, publish_decision) VALUES {rows}";
    tx.execute(sql!(insert).rows(rows)).await?;
    let go_live = "
        WITH new (skill, version, item) AS (VALUES {rows})
        UPDATE skills SET live_version = new.version, live_item = new.item
        FROM new
        WHERE skills.id = new.skill";
    tx.execute(sql!(go_live).rows(updated)).await?;
    changes::note(tx, &changed).await
}

/// Returns each new skill's id, by its first item's.
async fn create_skills(tx: &mut Tx, versions: &[NewVersion<'_>]) -> Result<HashMap<i64, i64>> {
    #[derive(Deserialize)]
    struct Created {
        id: i64,
        live_item: i64,
    }
    let rows = versions.iter().filter_map(|version| match &version.of {
        Of::New(skill) => Some(row![
            skill.namespace,
            skill.slug,
            skill.source_id,
            skill.path,
            version_name(0),
            version.item,
            skill.plain_name,
        ]),
        Of::Existing(_) => None,
    });
    let insert = "
        INSERT INTO skills (namespace, slug, source_id, path, live_version, live_item, plain_name)
        VALUES {rows}
        RETURNING id, live_item";
    let created: Vec<Created> = tx.all(sql!(insert).rows(rows)).await?;
    Ok(created.iter().map(|one| (one.live_item, one.id)).collect())
}

/// All who have the version will see `reason`. Follow it with [`offer_newest`].
pub(crate) async fn mark_yanked(
    tx: &mut Tx,
    skill: i64,
    version: &str,
    decision: i64,
    reason: Option<&str>,
) -> Result<()> {
    let update = "
        UPDATE versions SET yank_decision = COALESCE(yank_decision, $3), yank_reason = $4
        WHERE skill_id = $1 AND version = $2";
    let update = sql!(update, skill, version, decision, reason);
    Ok(tx.execute(update).await?)
}

/// Follow it with [`offer_newest`].
pub(crate) async fn mark_blocked(tx: &mut Tx, versions: &[Blocking<'_>]) -> Result<()> {
    let update = "
        WITH new (skill, name, block) AS (VALUES {rows})
        UPDATE versions SET block_id = new.block
        FROM new
        WHERE skill_id = new.skill AND version = new.name";
    let rows = versions
        .iter()
        .map(|one| row![one.skill, one.version, one.block]);
    Ok(tx.execute(sql!(update).rows(rows)).await?)
}

/// Makes each skill's newest version that is on offer the live one. If there is none, none is live.
pub(crate) async fn offer_newest(tx: &mut Tx, skills: &[i64]) -> Result<()> {
    let update = format!(
        "UPDATE skills SET (live_version, live_item) = (
             SELECT version, item_id FROM versions v
             WHERE skill_id = skills.id AND {IS_OFFERED}
             ORDER BY number DESC
             LIMIT 1
         )
         WHERE id IN ({{rows}})"
    );
    tx.execute(sql!(update).list(skills)).await?;
    analyse_outdated(tx, skills).await?;
    changes::note(tx, skills).await
}

/// An earlier version that goes live again has missed the rescans since it last was.
pub(crate) async fn analyse_outdated(tx: &mut Tx, skills: &[i64]) -> Result<()> {
    let scanner = Settings::load(tx).await?.scanner.map(Digest::of);
    let query = "
        SELECT i.id FROM skills k
        CROSS JOIN items i
        CROSS JOIN contents c
        WHERE k.id IN ({rows}) AND i.id = k.live_item AND c.id = i.content_id
          AND (c.analyser <> $1 OR COALESCE(c.external_scanner, '') <> $2)";
    let query = sql!(query, ANALYSER_VERSION, scanner).list(skills);
    let items: Vec<i64> = tx.all(query).await?;
    queue::add_for_items(tx, Job::Analyse, &items).await
}

/// Gives each new path, of the source `to`, the skill at an old path of the source `from`.
pub(crate) async fn relocate(tx: &mut Tx, from: i64, to: i64, moves: &[Move<'_>]) -> Result<()> {
    let update = "
        WITH moves (old_path, new_path) AS (VALUES {rows})
        UPDATE skills
        SET source_id = $2, path = new_path
        FROM moves
        WHERE source_id = $1 AND path = old_path
        RETURNING id";
    let rows = moves.iter().map(|one| row![one.from, one.to]);
    let moved: Vec<i64> = tx.all(sql!(update, from, to).rows(rows)).await?;
    // A skill is indexed under its source, but not under its path.
    if from != to {
        changes::note(tx, &moved).await?;
    }
    Ok(())
}
