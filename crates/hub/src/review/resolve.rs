//! Settling a conflict: the item continues a skill that is published, or is a skill of its own.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_protocol::api::{Action, Candidate, Resolution, ReviewItem, ReviewState};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Tx, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::decisions::{self, Decider, Entry};
use super::item::{self, no_such_item};
use super::policy::trigger;
use super::{dossier, known, subject};
use crate::catalogue::names::{NAMED, holders};
use crate::catalogue::publish::Move;
use crate::collect::package;

/// A skill that no source keeps in step any more.
#[derive(Deserialize)]
struct FreeSkill {
    source_id: i64,
    path: String,
    live_version: Option<String>,
}

/// The item is pending afterwards, unless the skill that it continues has had its content already.
pub async fn resolve(
    store: &Store,
    caller: &Caller,
    id: i64,
    resolution: &Resolution,
) -> Result<ReviewItem> {
    let mut tx = platform::begin_visible_change(&store.db).await?;
    subject::lock_for(&mut tx, caller, &[id]).await?;
    let item = read(&mut tx, caller, id).await?;
    if item.state != ReviewState::Conflict {
        return Err(ErrorKind::Conflict
            .error(format!(
                "review item {id} is {}, not a conflict",
                item.state
            ))
            .next_step(NextStep::ListItems));
    }

    let mut base = None;
    let mut outcome = format!("item {id} is a skill of its own");
    if let Some(wanted) = &resolution.same_as {
        let slug = slug_now(&mut tx, caller, &item, wanted).await?;
        let chosen = choose(&item, slug.as_deref(), wanted)?;
        base = take_over(&mut tx, &item, chosen).await?;
        outcome = format!("item {id} continues {}", chosen.slug);
    }
    let update = "UPDATE items SET state = 'pending', candidates = '[]', base = $2 WHERE id = $1";
    tx.execute(sql!(update, id, base)).await?;
    withdraw_if_known(&mut tx, &item).await?;
    package::end_conflict(&mut tx, item.source_id, &item.path).await?;

    let by = Decider::new(caller, &resolution.reason)?;
    decisions::append(&mut tx, by, &[Entry::new(id, Action::Resolve, base)]).await?;
    Event::new("review.resolve", outcome)
        .in_namespace(&*item.namespace)
        .because(by.reason)
        .record(&mut tx, by.actor)
        .await?;
    trigger::for_paths(&mut tx, item.source_id, &[&item.path]).await?;
    let resolved = read(&mut tx, caller, id).await?;
    tx.commit().await?;
    Ok(resolved)
}

async fn read(tx: &mut Tx, caller: &Caller, id: i64) -> Result<ReviewItem> {
    let item = dossier::items(tx, caller, &[id]).await?.pop();
    item.ok_or_else(|| no_such_item(id))
}

/// The slug of the skill that `wanted` leads to, with or without its namespace.
async fn slug_now(
    tx: &mut Tx,
    caller: &Caller,
    item: &ReviewItem,
    wanted: &str,
) -> Result<Option<String>> {
    let namespace = format!("@{}/", item.namespace);
    let slug = wanted.strip_prefix(&namespace).unwrap_or(wanted);
    let Ok(name) = format!("{namespace}{slug}").parse() else {
        return Ok(None);
    };
    let holder = holders::in_turn(tx, caller, &name).await?.pop();
    Ok(holder.map(|holder| holder.slug))
}

/// The candidate that has `slug`, or whose old path is `wanted`.
fn choose<'a>(item: &'a ReviewItem, slug: Option<&str>, wanted: &str) -> Result<&'a Candidate> {
    let mut candidates = item.candidates.iter();
    let chosen = candidates.find(|one| Some(&*one.slug) == slug || one.path == wanted);
    chosen.ok_or_else(|| {
        let slugs = item.candidates.iter().map(|one| &one.slug).join(", ");
        ErrorKind::Invalid
            .error(format!(
                "`{wanted}` is not a skill that item {} may be",
                item.id
            ))
            .hint(format!("Give one of: {slugs}"))
    })
}

/// Moves the chosen skill to the item's path, and returns its live version.
async fn take_over(tx: &mut Tx, item: &ReviewItem, chosen: &Candidate) -> Result<Option<String>> {
    let source = format!("SELECT source_id FROM skills WHERE id = {NAMED}");
    let source: Vec<i64> = tx.all(sql!(source, item.namespace, chosen.slug)).await?;
    tx.lock("sources", &source).await?;
    let query = format!(
        "SELECT k.source_id, k.path, k.live_version
         FROM skills k
         JOIN sources s ON s.id = k.source_id
         JOIN packages p ON p.source_id = k.source_id AND p.path = k.path
         WHERE k.id = {NAMED} AND (p.state = 'missing' OR s.kind IN ('folder', 'uploads'))"
    );
    let query = sql!(query, item.namespace, chosen.slug);
    let Some(skill) = tx.optional::<FreeSkill>(query).await? else {
        let message = format!(
            "`{}` is kept in step with a source that still holds it",
            chosen.slug
        );
        return Err(ErrorKind::Conflict.error(message).hint("Keep both instead"));
    };

    check_nothing_waits(tx, &skill, &chosen.slug).await?;
    let moved = Move {
        from: &skill.path,
        to: &item.path,
    };
    item::carry_over(tx, skill.source_id, item.source_id, &[moved]).await?;
    package::delete(tx, skill.source_id, &[&skill.path]).await?;
    Ok(skill.live_version)
}

/// An upload that waits would have no skill left to update, and its sender would never learn why.
async fn check_nothing_waits(tx: &mut Tx, skill: &FreeSkill, slug: &str) -> Result<()> {
    let known = known::at(tx, skill.source_id, &[&skill.path]).await?;
    let Some(waiting) = known.at(&skill.path).iter().find(|one| one.is_open()) else {
        return Ok(());
    };
    let message = format!("an upload of `{slug}` awaits review as item {}", waiting.id);
    Err(ErrorKind::Conflict
        .error(message)
        .hint("Approve or reject that first"))
}

/// Content that is live, yanked or rejected needs no review, whichever path it comes by.
async fn withdraw_if_known(tx: &mut Tx, item: &ReviewItem) -> Result<()> {
    let known = known::at(tx, item.source_id, &[&item.path]).await?;
    let mut others = known.at(&item.path).iter().filter(|one| one.id != item.id);
    if others.any(|other| other.content_hash == item.content_hash) {
        item::close(tx, item.source_id, &[&item.path], ReviewState::Withdrawn).await?;
    }
    Ok(())
}
