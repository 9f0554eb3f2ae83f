//! The hub's background loops, and what keeps them alive.

use std::time::Duration;

use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Topic};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::health::{Downfall, Loop, LoopHealth};
use crate::collect::intake;
use crate::jobs::runner::{self, Pace};
use crate::waiting::SECOND;

/// How often to look for work that another process has left, and how soon a loop is restarted.
const POLL: Duration = SECOND;
/// After this many failures in a row, a loop counts as down.
const LASTING_FAILURES: u32 = 3;

/// The running loops. They end when this is dropped.
#[must_use]
pub struct Loops(JoinSet<()>);

/// What a loop should do after one step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Then {
    /// There may be more work.
    GoOn,
    Wait,
}

/// Starts the intake and the job runner.
pub fn start(store: &Store, health: &LoopHealth) -> Loops {
    let mut loops = JoinSet::new();
    loops.spawn(supervise(
        store.clone(),
        health.clone(),
        Loop::Intake,
        take_in,
    ));
    loops.spawn(supervise(
        store.clone(),
        health.clone(),
        Loop::Jobs,
        run_jobs,
    ));
    Loops(loops)
}

impl Loops {
    /// Ends them, and waits until they have ended.
    pub async fn stop(mut self) {
        self.0.shutdown().await;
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
    for failure in runner::run_due(&store, Pace::Steady).await?.failures {
        tracing::warn!("{failure}");
    }
    Ok(Then::Wait)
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
    loop {
        let mut task = JoinSet::new();
        task.spawn(repeat(store.clone(), health.clone(), which, step.clone()));
        let Some(Err(death)) = task.join_next().await else {
            return;
        };
        if !death.is_panic() {
            // The runtime is shutting down.
            return;
        }
        tracing::error!("the {which} loop died, and will be started again: {death}");
        let error = ErrorKind::Unavailable.error(format!("the {which} loop died: {death}"));
        health.note_down(&store, which, Downfall::Died, error).await;
        sleep(POLL).await;
    }
}

async fn repeat<F>(store: Store, health: LoopHealth, which: Loop, step: impl Fn(Store) -> F)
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
        match step(store.clone()).await {
            Ok(then) => {
                failures = 0;
                is_known_to_work = is_known_to_work || health.note_up(&store, which).await.is_ok();
                if then == Then::Wait {
                    let _ = timeout(POLL, news.changed()).await;
                }
            }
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
