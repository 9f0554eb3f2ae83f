//! Queues live and pending contents to be analysed again.

use headwater_access::audit::Event;
use headwater_access::{Caller, teams};
use headwater_core::Digest;
use headwater_protocol::api::{Rescan, RescanProgress, Role, SkillRef, namespace_name};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::ANALYSER_VERSION;
use headwater_store::{Connection, Store, Tx, platform, sql};

use super::item::OPEN;
use crate::catalogue::skills;
use crate::jobs::queue::{self, Job};
use crate::operations::settings::values::Settings;

/// SQL for one item of each pending or live content that meets a condition on `i` and `c`.
/// Reviewers are waiting for the pending ones, so those come first.
fn items_sql(condition: &str) -> String {
    format!(
        "SELECT MAX(i.id)
         FROM items i
         JOIN contents c ON c.id = i.content_id
         WHERE {condition} AND i.id IN (
             SELECT id FROM items WHERE state IN {OPEN}
             UNION ALL
             SELECT live_item FROM skills
         )
         GROUP BY i.content_id
         ORDER BY MIN(CASE WHEN i.state = 'approved' THEN 1 ELSE 0 END), i.content_id"
    )
}

/// Those that other rules or another scanner judged last.
pub(crate) async fn queue_outdated(tx: &mut Tx, settings: &Settings) -> Result<()> {
    let query = items_sql("(c.analyser <> $1 OR COALESCE(c.external_scanner, '') <> $2)");
    let scanner = settings.scanner.as_ref().map(Digest::of);
    let items: Vec<i64> = tx.all(sql!(query, ANALYSER_VERSION, scanner)).await?;
    queue::replace_for_items(tx, Job::Analyse, &items).await
}

/// Those that the caller names, even if nothing is known to have changed: the program behind the
/// scanner's command may have.
pub async fn start(store: &Store, caller: &Caller, request: &Rescan) -> Result<RescanProgress> {
    caller.require_anywhere(Role::Reviewer)?;
    let mut namespace = request
        .namespace
        .as_deref()
        .map(namespace_name)
        .map(String::from);
    let mut skill = None;
    if let Some(typed) = &request.skill {
        let name: SkillRef = typed.parse().map_err(|how| ErrorKind::Invalid.error(how))?;
        let versions = skills::every_version(store, caller, &name).await?;
        skill = versions.first().map(|version| version.id);
        namespace = Some(name.namespace);
    }
    if let Some(team) = &namespace {
        teams::get(store, caller, team).await?;
        caller.require(team, Role::Reviewer)?;
    }
    let query = items_sql(&format!(
        "{is_own} AND ($1 IS NULL OR i.namespace = $1) AND ($2 IS NULL OR EXISTS (
             SELECT 1 FROM skills k
             WHERE k.id = $2
               AND (k.live_item = i.id OR (k.source_id = i.source_id AND k.path = i.path))
         ))",
        is_own = caller.has_in("i.namespace", Role::Reviewer),
    ));
    let items: Vec<i64> = store
        .db
        .read()
        .await?
        .all(sql!(query, namespace, skill))
        .await?;

    let mut tx = platform::begin(&store.db).await?;
    queue::replace_for_items(&mut tx, Job::Rescan, &items).await?;
    let count = format!("contents: {}", items.len());
    Event::new("skill.rescan", request.skill.clone().unwrap_or(count))
        .in_namespace(namespace.as_deref())
        .record(&mut tx, caller.actor()?)
        .await?;
    let progress = progress_of(&mut tx, caller).await?;
    tx.commit().await?;
    Ok(progress)
}

pub async fn progress(store: &Store, caller: &Caller) -> Result<RescanProgress> {
    caller.require_anywhere(Role::Reviewer)?;
    progress_of(&mut store.db.read().await?, caller).await
}

async fn progress_of(db: &mut Connection, caller: &Caller) -> Result<RescanProgress> {
    let query = format!(
        "SELECT COUNT(*) - COUNT(j.error) AS waiting, COUNT(j.error) AS failing,
                MAX(j.error) AS error
         FROM jobs j
         CROSS JOIN items i
         WHERE j.kind IN ($1, $2) AND i.id = j.item_id AND {is_own}",
        is_own = caller.has_in("i.namespace", Role::Reviewer),
    );
    Ok(db.one(sql!(query, Job::Analyse, Job::Rescan)).await?)
}
