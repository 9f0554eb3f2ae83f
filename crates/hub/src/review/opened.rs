//! One item, as a reviewer reads it: its files, its diff and its history.

use headwater_access::Caller;
use headwater_core::Time;
use headwater_protocol::api::{DiffOptions, FileDiff, ReviewDetail, Role};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, sql};
use serde::Deserialize;

use super::item::no_such_item;
use super::requests::coverage;
use super::{decisions, dossier, equal};
use crate::catalogue::slugs;
use crate::catalogue::visible::IS_OFFERED;
use crate::contents::parts;
use crate::contents::reading::{Base, Content};

#[derive(Deserialize)]
struct Access {
    namespace: String,
    is_blocked: bool,
}

/// An item's files. While it is pending, the live version is their base. After that, it is the
/// version that the item was decided against, or else the one that it arrived with.
///
/// Only the team's reviewers can read those that are blocked.
pub async fn content(store: &Store, caller: &Caller, id: i64) -> Result<Content> {
    caller.require_sign_in()?;
    let mut db = store.db.read().await?;
    let access = "
        SELECT i.namespace, EXISTS (
                   SELECT 1 FROM contents c CROSS JOIN blocked
                   WHERE c.id = i.content_id AND key IN (c.hash, c.hash_without_bits)
                     AND namespace IN ('', i.namespace)
               ) OR EXISTS (
                   SELECT 1 FROM parts p CROSS JOIN blocked
                   WHERE p.content_id = i.content_id AND key = p.hash
                     AND namespace IN ('', i.namespace)
               ) AS is_blocked
        FROM items i
        WHERE i.id = $1";
    let access: Option<Access> = db.optional(sql!(access, id)).await?;
    let access = access.ok_or_else(|| no_such_item(id))?;
    caller.require_on(&access.namespace, Role::Member, || no_such_item(id))?;

    // A published item is found by its version, as its skill may have moved since.
    let base = "
        SELECT v.version, v.item_id
        FROM items i
        LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
        LEFT JOIN decisions d ON d.id = (
            SELECT MIN(id) FROM decisions
            WHERE item_id = i.id AND action IN ('approve', 'reject', 'dismiss')
        )
        CROSS JOIN versions v
        WHERE i.id = $1 AND v.block_id IS NULL
          AND v.skill_id = COALESCE((SELECT MIN(skill_id) FROM versions WHERE item_id = i.id), k.id)
          AND v.version = CASE
              WHEN i.state = 'pending' THEN k.live_version
              WHEN d.id IS NULL THEN i.base
              ELSE d.base
          END";
    let base: Option<Base> = db.optional(sql!(base, id)).await?;
    let mut content = Content::of_item(&mut db, id, base).await?;
    if access.is_blocked && !caller.has(&access.namespace, Role::Reviewer) {
        content.withhold();
    }
    Ok(content)
}

/// An item, with its files and its history.
pub async fn get(store: &Store, caller: &Caller, id: i64) -> Result<ReviewDetail> {
    Ok(open(store, caller, id).await?.detail)
}

/// An item, and the content that it was described from.
pub struct Opened {
    pub detail: ReviewDetail,
    pub content: Content,
}

/// Like [`get`], for a caller that goes on to read the diff.
pub async fn open(store: &Store, caller: &Caller, id: i64) -> Result<Opened> {
    let content = content(store, caller, id).await?;
    let manifest = content.manifest(store).await?;
    let mut db = store.db.read().await?;
    let mut dossiers = dossier::load(&mut db, &[id]).await?;
    let mut equal = Vec::new();
    if dossiers.iter().all(|one| one.row.state.is_open()) {
        equal = equal::to_approve(&mut db, caller, &dossiers).await?;
    }
    let mut dossier = dossiers.pop().ok_or_else(|| no_such_item(id))?;
    let earlier_refusals = std::mem::take(&mut dossier.refusals);
    let item = dossier.into_item(caller);

    let closed_at = sql!("SELECT closed_at FROM items WHERE id = $1", id);
    let closed_at: Option<Time> = db.one(closed_at).await?;
    let same_offers = "
        SELECT other.id
        FROM items i
        JOIN items other ON other.source_id = i.source_id AND other.path = i.path
        WHERE i.id = $1 AND +other.content_id = i.content_id";
    let same_offers: Vec<i64> = db.all(sql!(same_offers, id)).await?;
    let decisions = decisions::about(&mut db, &same_offers).await?;
    let is_decided = item.state.is_decided();
    let own = decisions.iter().filter(|one| one.item == id && is_decided);
    let last = own.rev().find(|one| !one.action.is_about_a_block());
    let mut refusals = Vec::new();
    for refusal in earlier_refusals {
        let is_told = decisions.iter().any(|told| told.id == refusal.decision);
        if !is_told && caller.has(&refusal.namespace, Role::Member) {
            refusals.push(refusal.decision);
        }
    }
    let (mut skills, mut with_skills) = (Vec::new(), Vec::new());
    if item.kind.is_plugin() {
        skills = parts::skills_in(&mut db, id).await?;
        with_skills = equal::inside(&mut db, caller, &[id]).await?;
    }
    // A plugin that is served under its plain name has lost that to nobody.
    let name_holder = slugs::holder_of_name(&mut db, id)
        .await?
        .filter(|_| item.plain_name.is_none());
    let detail = ReviewDetail {
        item,
        skills,
        with_skills: with_skills.iter().map(|skill| skill.row.id).collect(),
        wishes: coverage::wishes(&mut db, id).await?,
        equal: equal.iter().map(|twin| twin.row.id).collect(),
        name_holder,
        base: content.base().map(Into::into),
        refusals: decisions::with_ids(&mut db, &refusals).await?,
        files: content.files().to_vec(),
        manifest,
        decided_at: last.map(|decision| decision.at).or(closed_at),
        decided_by: last.map(|decision| decision.by.clone()),
        reason: last.and_then(|decision| decision.reason.clone()),
        decisions,
    };
    Ok(Opened { detail, content })
}

/// How an item's [`content`] differs from its base, or from what `options` name in its place.
pub async fn diff(
    store: &Store,
    caller: &Caller,
    content: &mut Content,
    options: &DiffOptions,
) -> Result<Vec<FileDiff>> {
    if options.whole {
        content.compare_with(None);
    } else if let Some(copy) = options.against {
        content.compare_with(Some(approved_version(store, caller, copy).await?));
    }
    content.diff(store, options.file.as_deref()).await
}

/// Its lines will show as removed ones, so it must be one that the caller could install.
async fn approved_version(store: &Store, caller: &Caller, item: i64) -> Result<Base> {
    let query = format!(
        "SELECT v.version, v.item_id
         FROM versions v
         CROSS JOIN skills k
         CROSS JOIN namespaces n
         WHERE v.item_id = $1 AND {IS_OFFERED} AND k.id = v.skill_id
           AND n.name = k.namespace AND (n.public OR {is_member})",
        is_member = caller.has_in("n.name", Role::Member),
    );
    let found = store.db.read().await?.optional(sql!(query, item)).await?;
    found.ok_or_else(|| {
        ErrorKind::NotFound
            .error(format!("there is no approved item {item} to compare with"))
            .hint("Choose one of the item's approved copies")
    })
}
