//! An item as the database has it, with its content, its source and the skill that it updates.

use headwater_access::ActorId;
use headwater_core::git::ObjectId;
use headwater_core::{Digest, Reference, Time};
use headwater_protocol::Result;
use headwater_protocol::api::{Candidate, PackageKind, ReviewState};
use headwater_skill::{Additions, LicenceOrigin, LicenceTerms, Profile};
use headwater_store::{Connection, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::blocks::standing::REASON_AGAINST_ITEM;
use super::copies::{Copies, Original};
use super::policy::judge::Facts;
use super::refusals::WAS_YANKED;

#[derive(Clone, Deserialize)]
pub(super) struct ItemRow {
    pub id: i64,
    pub state: ReviewState,
    pub namespace: String,
    pub source: String,
    pub source_id: i64,
    pub path: String,
    pub git_ref: Reference,
    pub commit_id: ObjectId,
    pub tag: Option<String>,
    pub name: String,
    pub slug: Option<String>,
    pub description: String,
    pub content_id: i64,
    pub hash: Digest,
    pub purged: bool,
    pub block_reason: Option<String>,
    pub analyser: u32,
    pub external_scanner: Option<Digest>,
    pub candidates: Vec<Candidate>,
    pub licence_from: Option<LicenceOrigin>,
    pub licence: Option<String>,
    pub terms: LicenceTerms,
    pub submitted_by: Option<ActorId>,
    pub submitter: Option<String>,
    pub created_at: Time,
    pub first_base: Option<String>,
    pub base_changed: bool,
    pub was_yanked: bool,
    pub was_reopened: bool,
    /// Whether it is a plugin with a skill in it that stands rejected or yanked in its team.
    pub holds_refused: bool,
    pub auto_approve: bool,
    /// Whether its source is sent to the hub, so that there is no upstream to ask.
    pub is_sent: bool,
    pub confirmed_at: Option<Time>,
    pub requests: u64,
    /// These are of the skill at its path, while it is pending.
    pub skill_id: Option<i64>,
    pub live_version: Option<String>,
    pub live_item: Option<i64>,
    pub live_name: Option<String>,
    pub live_content: Option<i64>,
    pub base_decision: Option<i64>,
}

impl ItemRow {
    pub fn kind(&self) -> PackageKind {
        PackageKind::at(&self.path)
    }

    pub fn as_original(&self) -> Original {
        Original {
            content: self.content_id,
            namespace: self.namespace.clone(),
            source_id: self.source_id,
            path: self.path.clone(),
            skill: self.skill_id,
            base_decision: self.base_decision,
        }
    }

    pub fn facts(&self, profile: &Profile, additions: &Additions, copies: &Copies) -> Facts {
        Facts {
            kind: self.kind(),
            source: self.source.clone(),
            licence: self.licence.clone(),
            terms: self.terms,
            is_update: self.live_item.is_some(),
            adds_nothing: additions.is_nothing(),
            gravest_finding: profile.findings.iter().map(|one| one.severity).max(),
            copies_approved: copies.equal_approved(),
            copies_rejected: copies.equal_refused(),
        }
    }
}

/// Those that exist, by id.
pub(super) async fn rows_of(db: &mut Connection, ids: &[i64]) -> Result<Vec<ItemRow>> {
    // Only a pending item updates something: the live version of the skill at its path.
    let query = format!(
        "SELECT i.id, i.state, i.namespace, i.source_id, i.path, i.commit_id, i.tag, i.name,
                i.content_id, i.candidates, i.licence, i.terms, i.licence_from, i.created_at,
                i.submitted_by, i.base AS first_base, i.base_changed, {WAS_YANKED} AS was_yanked,
                c.description, c.hash, c.purged, c.analyser, c.external_scanner,
                {REASON_AGAINST_ITEM} AS block_reason,
                s.name AS source, s.git_ref, s.kind IN ('folder', 'uploads') AS is_sent,
                s.auto_approve AND i.auto_approve AS auto_approve,
                k.id AS skill_id, k.live_version, k.live_item,
                (SELECT name FROM items WHERE id = k.live_item) AS live_name,
                (SELECT content_id FROM items WHERE id = k.live_item) AS live_content,
                (SELECT publish_decision FROM versions
                 WHERE skill_id = k.id AND version = k.live_version) AS base_decision,
                COALESCE(k.slug, (SELECT slug FROM skills WHERE id = (
                    SELECT skill_id FROM versions WHERE item_id = i.id LIMIT 1
                ))) AS slug,
                (SELECT name FROM actors WHERE id = i.submitted_by) AS submitter,
                (SELECT confirmed_at FROM tasks WHERE source_id = i.source_id) AS confirmed_at,
                (SELECT COUNT(DISTINCT r.actor_id) FROM requested q CROSS JOIN requests r
                 WHERE q.item_id = i.id AND r.id = q.request_id) AS requests,
                (SELECT COUNT(*) FROM items earlier
                 WHERE earlier.source_id = i.source_id AND earlier.path = i.path
                   AND +earlier.content_id = i.content_id AND {earlier_state} = 'reopened'
                ) > 0 AS was_reopened,
                CASE WHEN {is_a_plugin} THEN (
                    SELECT COUNT(*) FROM parts p CROSS JOIN contents part CROSS JOIN items alone
                    WHERE p.content_id = c.id AND part.hash = p.hash AND alone.content_id = part.id
                      AND {alone_state} IN ('rejected', 'yanked') AND {alone_team} = i.namespace
                ) ELSE 0 END > 0 AS holds_refused
         FROM items i
         CROSS JOIN contents c
         CROSS JOIN sources s
         LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path AND i.state = 'pending'
         WHERE i.id IN ({{rows}}) AND c.id = i.content_id AND s.id = i.source_id
         ORDER BY i.id",
        earlier_state = unindexed("earlier.state"),
        is_a_plugin = PackageKind::Plugin.sql("i.path"),
        alone_state = unindexed("alone.state"),
        alone_team = unindexed("alone.namespace"),
    );
    let ids = ids.iter().copied().sorted().dedup().collect();
    Ok(db.all(sql!(query).page(ids)).await?)
}
