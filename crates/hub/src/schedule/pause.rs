//! Stops the platform's `@github` work. Teams, the intake, review and installs go on.
//!
//! It changes no source and no rule, so resuming enables nothing that was disabled by itself.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_protocol::api::{Pause, Status, given_reason};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Topic, Tx, platform, sql};

use crate::collect::interrupt;
use crate::operations::status;

pub async fn pause(store: &Store, caller: &Caller, request: &Pause) -> Result<Status> {
    let update = "UPDATE scheduler SET paused = TRUE WHERE NOT paused RETURNING id";
    change(store, caller, request, "pause", update).await
}

pub async fn resume(store: &Store, caller: &Caller, request: &Pause) -> Result<Status> {
    let update = "UPDATE scheduler SET paused = FALSE WHERE paused RETURNING id";
    change(store, caller, request, "resume", update).await
}

async fn change(
    store: &Store,
    caller: &Caller,
    request: &Pause,
    action: &str,
    update: &str,
) -> Result<Status> {
    caller.require_admin()?;
    let reason = given_reason(&request.reason)?;
    if reason.is_none() && !request.close.is_empty() {
        return Err(ErrorKind::Invalid
            .error("closing a run needs a reason: how you know that it has stopped")
            .next_step(NextStep::GiveReason));
    }
    let mut tx = platform::begin(&store.db).await?;
    if tx.any(sql!(update)).await? {
        let event = Event::new(action, "@github").because(reason);
        event.record(&mut tx, caller.actor()?).await?;
    }
    for &run in &request.close {
        let source = close(&mut tx, run).await?;
        let event = Event::new("run.close", format!("run {run} of {source}")).because(reason);
        event.record(&mut tx, caller.actor()?).await?;
    }
    tx.wake(Topic::Progress);
    tx.commit().await?;
    status::get(store, caller).await
}

/// Takes an admin's word that a run has stopped, and returns its source's name.
async fn close(tx: &mut Tx, run: i64) -> Result<String> {
    let open = "SELECT source_id FROM runs WHERE id = $1 AND (unconfirmed OR status = 'running')";
    let Some(source) = tx.optional(sql!(open, run)).await? else {
        return Err(ErrorKind::NotFound
            .error(format!("run {run} is not unconfirmed"))
            .next_step(NextStep::ShowStatus));
    };
    let source = interrupt::confirm_stopped(tx, source, run, "an admin closed it").await?;
    Ok(source.name.clone())
}
