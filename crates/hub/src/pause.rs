//! Stops the platform's `@github` work. Teams, the intake, review and installs go on.

use headwater_catalogue::Caller;
use headwater_catalogue::audit::{self, Event};
use headwater_protocol::api::{Pause, RunStatus, Status};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use crate::source::Source;
use crate::task::Task;
use crate::{Hub, run};

impl Hub {
    /// Changes no source and no rule, so resuming enables nothing that was disabled by itself.
    pub async fn set_paused(
        &self,
        caller: &Caller,
        paused: bool,
        request: &Pause,
    ) -> Result<Status> {
        caller.require_admin()?;
        let reason = request
            .reason
            .as_deref()
            .filter(|reason| !reason.trim().is_empty());
        if reason.is_none() && !request.close.is_empty() {
            return Err(ErrorKind::Invalid
                .error("closing a run needs a reason")
                .hint("Say how you know that it stopped, with --reason"));
        }
        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        let mut events = Vec::new();
        tx.lock_platform().await?;
        if tx
            .optional::<i64>(sql!(
                "UPDATE platform SET paused = $1 WHERE paused <> $1 RETURNING id",
                paused
            ))
            .await?
            .is_some()
        {
            events.push(Event {
                action: if paused { "pause" } else { "resume" },
                namespace: None,
                subject: "@github".into(),
                reason,
            });
        }
        for &id in &request.close {
            let open = sql!(
                "SELECT source_id FROM runs WHERE id = $1 AND (unconfirmed OR status = 'running')",
                id
            );
            let unknown = || {
                ErrorKind::NotFound
                    .error(format!("run {id} is not unconfirmed"))
                    .hint("`headwater status` names those that are")
            };
            let source = tx.optional(open).await?.ok_or_else(unknown)?;
            let source = Source::lock(&mut tx, source).await?;
            let mut task = Task::of(&mut tx, source.id).await?;
            if task.run_id == Some(id) {
                run::stop(
                    &mut tx,
                    &task,
                    RunStatus::Interrupted,
                    "an admin closed it",
                    now,
                )
                .await?;
                task.due_at = Some(now);
                task.save(&mut tx, &source, now).await?;
            }
            tx.execute(sql!(
                "UPDATE runs SET unconfirmed = FALSE WHERE id = $1",
                id
            ))
            .await?;
            events.push(Event {
                action: "run.close",
                namespace: None,
                subject: format!("run {id} of {}", source.name),
                reason,
            });
        }
        audit::record(&mut tx, caller, now, &events).await?;
        self.commit(tx).await?;
        self.status(caller).await
    }
}
