//! Runs the jobs that are due.

use std::time::Duration;

use headwater_access::oidc::recheck;
use headwater_core::{Secret, Time};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Store, sql};
use serde::Deserialize;

use super::attempt::{DUE_AT, attempt, latest_credible};
use super::queue::Job;
use super::{announce, sweep};
use crate::catalogue::search::embedding;
use crate::catalogue::signing;
use crate::operations::sign_in;
use crate::review::automatic;
use crate::review::blocks::{erase, near};
use crate::review::reanalyse::{Which, reanalyse};
use crate::sources::credentials;

const LONGEST_PURGE: Duration = Duration::from_secs(5 * 60);
/// How long a hub that goes on running lets some jobs gather.
const GATHERING: Duration = Duration::from_secs(15);

/// How soon jobs are to be done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// The process goes on running, and will look again.
    Steady,
    /// The process is about to exit.
    Now,
}

/// What one look at the job table came to.
#[derive(Default)]
pub struct Pass {
    /// How many kinds of job were due.
    pub due: usize,
    /// Jobs about items are done some hundreds at a time.
    pub may_have_left_some: bool,
    has_applied_policy: bool,
    /// Each is recorded with its job, which will be tried again.
    pub failures: Vec<Error>,
}

#[derive(Deserialize)]
struct FirstDue {
    kind: Job,
    due_at: Time,
    queued_at: Time,
}

async fn due(store: &Store, pace: Pace) -> Result<Vec<FirstDue>> {
    let now = store.clock.now();
    let query = format!(
        "SELECT kind, MIN({DUE_AT}) AS due_at, MIN(queued_at) AS queued_at FROM jobs GROUP BY kind"
    );
    let query = sql!(query, latest_credible(now));
    let mut kinds: Vec<FirstDue> = store.db.read().await?.all(query).await?;
    kinds.retain(|first| first.due_at + delay(first.kind, pace) <= now);
    kinds.sort_by_key(|first| first.kind);
    Ok(kinds)
}

/// Makes one attempt at each kind of job that is due, but for those that are run apart.
pub async fn run_due(store: &Store, pace: Pace) -> Result<Pass> {
    let mut kinds = due(store, pace).await?;
    kinds.retain(|first| !matches!(first.kind, Job::Embed | Job::Recheck));
    let mut pass = Pass::default();
    for FirstDue { kind, .. } in kinds {
        let outcome = attempt(store, kind, |items| run(store, kind, items)).await;
        pass.due += 1;
        pass.may_have_left_some |= matches!(kind, Job::Analyse | Job::Rescan | Job::ApplyPolicy);
        pass.has_applied_policy |= kind == Job::ApplyPolicy;
        pass.failures.extend(outcome.err());
    }
    Ok(pass)
}

/// For a process that is about to exit. It goes on for as long as rules have something to decide,
/// as that may take many attempts, and one decision may call for another.
pub async fn finish_due(store: &Store) -> Result<Pass> {
    let mut pass = run_due(store, Pace::Now).await?;
    while pass.has_applied_policy && pass.failures.is_empty() {
        pass = run_due(store, Pace::Now).await?;
    }
    Ok(pass)
}

/// Makes the vectors that are due, unless some were asked for before `since`.
///
/// So a short command does what it caused itself, and does not join a hub in an hour's work.
pub async fn embed_due(store: &Store, since: Option<Time>) -> Result<()> {
    let is_ours = |first: &FirstDue| first.kind == Job::Embed && Some(first.queued_at) >= since;
    if !due(store, Pace::Now).await?.iter().any(is_ours) {
        return Ok(());
    }
    attempt(store, Job::Embed, |items| run(store, Job::Embed, items)).await
}

/// Asks the identity provider about those who are due.
pub async fn recheck_due(store: &Store, client_secret: Option<&Secret>) -> Result<()> {
    let kinds = due(store, Pace::Now).await?;
    if kinds.iter().all(|first| first.kind != Job::Recheck) {
        return Ok(());
    }
    let work = |_| async {
        match sign_in::ways(store, client_secret).await?.provider {
            Some(config) => recheck::run(store, &config).await,
            None => Ok(()),
        }
    };
    attempt(store, Job::Recheck, work).await
}

fn delay(job: Job, pace: Pace) -> Duration {
    match (job, pace) {
        // One message should cover a whole sync.
        (Job::Announce, Pace::Steady) => GATHERING,
        // Whoever queues these does them at once. The runner takes only what a crash left.
        (Job::FlagNear, Pace::Steady) => GATHERING,
        // The same, but it takes long on a large hub, and a second run would hold up everyone.
        (Job::Purge, Pace::Steady) => LONGEST_PURGE,
        _ => Duration::ZERO,
    }
}

async fn run(store: &Store, job: Job, items: Vec<i64>) -> Result<()> {
    match job {
        Job::Analyse => reanalyse(store, &items, Which::Outdated).await,
        Job::Rescan => reanalyse(store, &items, Which::All).await,
        Job::FlagNear => near::flag(store).await,
        Job::ApplyPolicy => automatic::apply_policy(store, &items).await,
        Job::Embed => embedding::make_vectors(store).await,
        Job::Erase => {
            credentials::erase(store).await?;
            signing::erase(store).await
        }
        Job::EraseArchives => erase::erase_archives(store).await,
        Job::Purge => erase::erase(store).await,
        Job::Sweep => sweep::sweep(store).await,
        Job::Announce => announce::announce(store).await,
        Job::Recheck => Err(ErrorKind::Unavailable.error("it needs the client secret")),
    }
}
