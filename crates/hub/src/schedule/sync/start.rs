//! Asking for a sync.

use headwater_access::Caller;
use headwater_core::random_id;
use headwater_protocol::api::{AddSources, Role, SyncStarted, namespace_name};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Topic, Tx, platform, sql};
use headwater_upstream::github::Github;

use super::tickets::{self, Ticket};
use crate::sources::add::{self, Purpose};
use crate::sources::wanted;

/// With no sources named, it is of every source that the caller runs, and of all else that is due.
pub async fn start(
    store: &Store,
    github: &Github,
    caller: &Caller,
    request: &AddSources,
) -> Result<SyncStarted> {
    caller.require_sign_in()?;
    let mut started = SyncStarted {
        id: random_id(),
        ..SyncStarted::default()
    };
    let namespace = request.namespace.as_deref();
    if request.sources.is_empty() {
        if request.reference.is_some() || !request.only.is_empty() || request.plugins {
            let error =
                ErrorKind::Invalid.error("a ref, a path or `plugins` is given, but no source");
            return Err(error.hint("Name the repository that it is in"));
        }
        let mut tx = platform::begin(&store.db).await?;
        request_all(&mut tx, caller, namespace.map(namespace_name), &started.id).await?;
        tx.commit().await?;
        return Ok(started);
    }

    let wanted = wanted::read(store, github, caller, request).await?;
    let mut tx = platform::begin(&store.db).await?;
    let mut tickets = Vec::new();
    for added in add::register(&mut tx, caller, &wanted, namespace, Purpose::Sync).await? {
        started.created.extend(added.is_new.then_some(added.id));
        started.notes.extend(added.notes);
        tickets.push(Ticket {
            source_id: added.id,
            number: added.ticket,
            by_name: true,
            paths: None,
        });
    }
    tickets::issue(&mut tx, &started.id, &tickets).await?;
    tx.commit().await?;
    Ok(started)
}

/// Does in one statement what `Task::request` does for one source, as there may be 100,000.
///
/// Leads and rules keep their own times, and the sync waits only for those that have work to do.
async fn request_all(
    tx: &mut Tx,
    caller: &Caller,
    namespace: Option<&str>,
    sync: &str,
) -> Result<()> {
    tx.lock_all("sources").await?;
    let now = tx.now();
    let is_chosen = format!(
        "s.id = tasks.source_id AND s.state = 'enabled' AND (s.namespace = $2 OR $2 IS NULL)
         AND {is_own}",
        is_own = caller.has_in("s.namespace", Role::Owner),
    );
    let is_followed = "work IN ('github', 'git', 'local')";
    let may_hurry = "COALESCE(fault, '') <> 'rate_limited'";
    let request = format!(
        "UPDATE tasks
         SET requested = requested + 1,
             check_at = CASE WHEN check_at > $1 AND {may_hurry} THEN $1 ELSE check_at END,
             due_at = CASE
                 WHEN due_at > $1 AND {may_hurry} AND run_id IS NULL THEN $1
                 ELSE due_at
             END
         FROM sources s
         WHERE {is_chosen} AND {is_followed}"
    );
    tx.execute(sql!(request, now, namespace)).await?;

    let issue_tickets = format!(
        "INSERT INTO syncs (id, source_id, ticket, by_name, started_at)
         SELECT $3, s.id, requested, FALSE, $1
         FROM tasks
         CROSS JOIN sources s
         LEFT JOIN repositories r ON r.source_id = s.id
         WHERE {is_chosen} AND (
             {is_followed} OR due_at <= $1 OR run_id IS NOT NULL OR waiting_in IS NOT NULL
             OR r.lead = 'pending' OR (r.lead IS NULL AND reason IS NOT NULL)
         )"
    );
    tx.wake(Topic::Progress);
    Ok(tx
        .execute(sql!(issue_tickets, now, namespace, sync))
        .await?)
}
