//! A skill's history, and what each of its versions holds.

use std::collections::HashMap;

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Action, Decision, Role, Skill, SkillDetail, SkillRef};
use headwater_store::{Store, sql, unindexed};
use itertools::Itertools;

use super::names::NAMED;
use super::names::history::History;
use super::publish::version_name;
use super::visible::IS_OFFERED;
use super::{containment, references, skills};
use crate::contents::profile;
use crate::contents::reading::Content;
use crate::review::decisions;

/// Newest first, with those that are no longer on offer, and each with the decisions about it.
///
/// The team's members also see what was rejected, with the version that it was shown against.
pub async fn list(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<Vec<Skill>> {
    let mut versions = skills::every_version(store, caller, wanted).await?;
    let team = versions
        .first()
        .map_or(&wanted.namespace, |one| &one.namespace)
        .clone();
    let is_member = caller.has(&team, Role::Member);
    let mut db = store.db.read().await?;
    let mut items = versions.iter().map(|one| one.item).collect_vec();
    if is_member {
        let rejected = format!(
            "SELECT i.id
             FROM skills k
             JOIN items i ON i.source_id = k.source_id AND i.path = k.path
             WHERE k.id = {NAMED} AND {state} IN ('rejected', 'reopened')",
            state = unindexed("i.state"),
        );
        let rejected = sql!(rejected, team, wanted.slug);
        items.extend(db.all::<i64>(rejected).await?);
    }
    let mut by_version = HashMap::<String, Vec<Decision>>::new();
    for mut decision in decisions::about(&mut db, &items).await? {
        // A reason is written for the team, and may say where a secret was.
        if !is_member {
            decision.reason = None;
        }
        if decision.action != Action::Resolve {
            let version = decision.version.clone().or(decision.base.clone());
            let version = version.unwrap_or_else(|| version_name(0));
            by_version.entry(version).or_default().push(decision);
        }
    }
    for version in &mut versions {
        version.decisions = by_version.remove(&version.version).unwrap_or_default();
    }
    Ok(versions)
}

/// A version with its files, findings and capabilities.
pub async fn detail(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<SkillDetail> {
    let skill = skills::get(store, caller, wanted).await?;
    let mut db = store.db.read().await?;
    let mut profiles = profile::of_items(&mut db, vec![skill.item]).await?;
    let profile = profiles.remove(&skill.item).unwrap_or_default();
    let was_renamed = sql!(
        "SELECT 1 FROM former_slugs WHERE skill_id = $1 LIMIT 1",
        skill.id
    );
    let mut history = History::default();
    if db.any(was_renamed).await? {
        history = History::of_skill(&mut db, skill.id).await?;
    }
    let aliases = history.aliases(skill.id, &skill.slug);
    let mut detail = SkillDetail {
        aliases: aliases.into_iter().map(Into::into).collect(),
        lasting_slug: history.lasting_slug(skill.id, &skill.slug).into(),
        references: references::among(&mut db, &skill, &profile.findings).await?,
        skill,
        files: profile.files,
        findings: profile.findings,
        capabilities: profile.capabilities,
        plain_name: None,
        skills: Vec::new(),
        plugins: Vec::new(),
        needs_plugin: false,
    };
    containment::describe(&mut db, caller, &mut detail).await?;
    Ok(detail)
}

/// A version's files, with the version before it as their base. One that is not on offer is never
/// shown, not even as removed lines.
pub async fn content(store: &Store, skill: &Skill) -> Result<Content> {
    let before = format!(
        "SELECT version, item_id FROM versions v
         WHERE skill_id = $1 AND {IS_OFFERED}
           AND number < (SELECT number FROM versions WHERE skill_id = $1 AND version = $2)
         ORDER BY number DESC
         LIMIT 1"
    );
    let mut db = store.db.read().await?;
    let base = db.optional(sql!(before, skill.id, skill.version)).await?;
    Content::of_item(&mut db, skill.item, base).await
}
