//! The hub's background loops, and what keeps them alive.

use std::time::Duration;

use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Topic};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::health::{Downfall, Loop, LoopHealth};
use crate::catalogue::marketplace;
use crate::collect::intake;
use crate::jobs::runner::{self, Pace};
use crate::waiting::SECOND;

/// How often to look for work that another process has left, and how soon a loop is restarted.
const POLL: Duration = SECOND;
/// After this many failures in a row, a loop counts as down.
const LASTING_FAILURES: u32 = 3;

/// The running loops. They end when this is dropped.
#[must_use]
pub struct Loops {
    intake: Running,
    jobs: Running,
}

/// One loop's task, and the way to ask it to end when it runs out of work.
struct Running {
    task: JoinSet<Result<()>>,
    closing: watch::Sender<bool>,
}

/// What a loop should do after one step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Then {
    /// There may be more work.
    GoOn,
    Wait,
}

/// Starts the intake and the job runner.
pub fn start(store: &Store, health: &LoopHealth) -> Loops {
    Loops {
        intake: Running::start(store, health, Loop::Intake, take_in),
        jobs: Running::start(store, health, Loop::Jobs, run_jobs),
    }
}

impl Loops {
    /// Ends them, and waits until they have ended.
    pub async fn stop(mut self) {
        self.intake.task.shutdown().await;
        self.jobs.task.shutdown().await;
    }

    /// Lets each go on until it has nothing to do, or fails. No step is cut short.
    pub async fn finish(self) -> Result<()> {
        // The intake goes first, as it queues jobs.
        self.intake.finish().await?;
        self.jobs.finish().await
    }
}

impl Running {
    fn start<F>(store: &Store, health: &LoopHealth, which: Loop, step: fn(Store) -> F) -> Self
    where
        F: Future<Output = Result<Then>> + Send + 'static,
    {
        let (closing, asked) = watch::channel(false);
        let mut task = JoinSet::new();
        task.spawn(supervise_until(
            store.clone(),
            health.clone(),
            which,
            step,
            asked,
        ));
        Self { task, closing }
    }

    async fn finish(self) -> Result<()> {
        self.closing.send_replace(true);
        self.task.join_all().await.into_iter().collect()
    }
}

async fn take_in(store: Store) -> Result<Then> {
    Ok(match intake::take_in(&store).await? {
        0 => Then::Wait,
        _ => Then::GoOn,
    })
}

/// A job's own failure is recorded with it, and is no fault of the loop.
async fn run_jobs(store: Store) -> Result<Then> {
    let pass = runner::run_due(&store, Pace::Steady).await?;
    // Each hub has marketplaces of its own, so the one that did a purge's job cannot erase them all.
    marketplace::forget_purged(&store).await?;
    for failure in &pass.failures {
        tracing::warn!("{failure}");
    }
    Ok(if pass.may_have_left_some {
        Then::GoOn
    } else {
        Then::Wait
    })
}

/// Repeats `step` for ever. If it panics, the loop is noted as down and is started again.
pub async fn supervise<F>(
    store: Store,
    health: LoopHealth,
    which: Loop,
    step: impl Fn(Store) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Result<Then>> + Send + 'static,
{
    let (_never_sent, closing) = watch::channel(false);
    // Only a loop that is closing returns an error.
    let _ = supervise_until(store, health, which, step, closing).await;
}

async fn supervise_until<F>(
    store: Store,
    health: LoopHealth,
    which: Loop,
    step: impl Fn(Store) -> F + Clone + Send + 'static,
    closing: watch::Receiver<bool>,
) -> Result<()>
where
    F: Future<Output = Result<Then>> + Send + 'static,
{
    loop {
        let mut task = JoinSet::new();
        task.spawn(repeat(
            store.clone(),
            health.clone(),
            which,
            step.clone(),
            closing.clone(),
        ));
        let death = match task.join_next().await {
            Some(Ok(outcome)) => return outcome,
            Some(Err(death)) if death.is_panic() => death,
            // The runtime is shutting down.
            _ => return Ok(()),
        };
        tracing::error!("the {which} loop died, and will be started again: {death}");
        let error = ErrorKind::Unavailable.error(format!("the {which} loop died: {death}"));
        health
            .note_down(&store, which, Downfall::Died, error.clone())
            .await;
        if *closing.borrow() {
            return Err(error);
        }
        sleep(POLL).await;
    }
}

async fn repeat<F>(
    store: Store,
    health: LoopHealth,
    which: Loop,
    step: impl Fn(Store) -> F,
    mut closing: watch::Receiver<bool>,
) -> Result<()>
where
    F: Future<Output = Result<Then>>,
{
    let mut news = store.db.subscribe(match which {
        Loop::Intake => Topic::Uploads,
        Loop::Jobs => Topic::Jobs,
    });
    let mut failures = 0;
    let mut is_known_to_work = false;
    loop {
        // Read before the step, so that the last one sees all that came before the request to end.
        let is_closing = *closing.borrow_and_update();
        match step(store.clone()).await {
            Ok(then) => {
                failures = 0;
                is_known_to_work = is_known_to_work || health.note_up(&store, which).await.is_ok();
                match then {
                    Then::GoOn => {}
                    Then::Wait if is_closing => return Ok(()),
                    Then::Wait => tokio::select! {
                        _ = timeout(POLL, news.changed()) => {}
                        Ok(()) = closing.changed() => {}
                    },
                }
            }
            Err(error) if is_closing => return Err(error),
            Err(error) => {
                failures += 1;
                if failures == 1 {
                    tracing::error!("the {which} loop failed, and will try again: {error}");
                }
                if failures >= LASTING_FAILURES {
                    is_known_to_work = false;
                    health
                        .note_down(&store, which, Downfall::KeepsFailing, error)
                        .await;
                }
                sleep(POLL).await;
            }
        }
    }
}
