//! A skill's history, and what each of its versions holds.

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Skill, SkillDetail, SkillRef};
use headwater_skill::{File, Finding};
use headwater_store::{Store, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::skills;
use crate::contents::analysis::merged;
use crate::contents::reading::Content;
use crate::review::decisions;

/// Newest first, with those that were yanked, and each with the decisions about it.
pub async fn list(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<Vec<Skill>> {
    let mut versions = skills::every_version(store, caller, wanted).await?;
    let items = versions.iter().map(|one| one.item).unique().collect_vec();
    let mut decisions = decisions::about(&mut store.db.read().await?, &items).await?;
    // A reason is written for the team, and may say where a secret was.
    if !caller.has(&wanted.namespace, Role::Member) {
        for decision in &mut decisions {
            decision.reason = None;
        }
    }
    let mut decisions = decisions
        .into_iter()
        .into_group_map_by(|one| one.version.clone());
    for version in &mut versions {
        let own = decisions.remove(&Some(version.version.clone()));
        version.decisions = own.unwrap_or_default();
    }
    Ok(versions)
}

/// A version with its files and findings.
pub async fn detail(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<SkillDetail> {
    #[derive(Deserialize)]
    struct DetailRow {
        files: Vec<File>,
        findings: Vec<Finding>,
        own_findings: Vec<Finding>,
    }
    let skill = skills::get(store, caller, wanted).await?;
    let query = "
        SELECT c.files, c.findings, i.own_findings
        FROM items i
        JOIN contents c ON c.id = i.content_id
        WHERE i.id = $1";
    let row: DetailRow = store.db.read().await?.one(sql!(query, skill.item)).await?;
    Ok(SkillDetail {
        skill,
        files: row.files,
        findings: merged(row.findings, row.own_findings),
    })
}

/// A version's files, with the version before it as their base. A yanked one is never shown, not
/// even as removed lines.
pub async fn content(store: &Store, skill: &Skill) -> Result<Content> {
    let before = "
        SELECT version, item_id FROM versions
        WHERE skill_id = $1 AND yank_decision IS NULL
          AND number < (SELECT number FROM versions WHERE skill_id = $1 AND version = $2)
        ORDER BY number DESC
        LIMIT 1";
    let mut db = store.db.read().await?;
    let base = db.optional(sql!(before, skill.id, skill.version)).await?;
    Content::of_item(&mut db, skill.item, base).await
}
