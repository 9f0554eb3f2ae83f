//! Leasing due tasks to a worker.

use std::collections::HashMap;
use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Claim, Lease, Location, Terms};
use headwater_store::{Store, Tx, platform, sql};
use headwater_upstream::github::Github;

use super::interrupt::{self, LEASE_RAN_OUT};
use super::leased::LeasedRun;
use super::run::{self, NewRun, Run};
use crate::operations::settings::values::Settings;
use crate::schedule::backlog::Backlogs;
use crate::schedule::gate::Gate;
use crate::schedule::next::{self, Turn};
use crate::schedule::{task, workers};
use crate::sources::locked::LockedSource;
use crate::sources::source::Kind;
use crate::sources::{credentials, rules};
use crate::waiting::long_poll;

const POLL: Duration = Duration::from_millis(500);

/// Leases the next due source to a worker that has sent a heartbeat, or many sources if they need
/// only a head check.
pub async fn claim(store: &Store, github: &Github, claim: &Claim) -> Result<Vec<Lease>> {
    let made = "SELECT id FROM runs WHERE claim_key = $1 AND status = 'running' ORDER BY id";
    let made: Vec<i64> = store.db.read().await?.all(sql!(made, claim.key)).await?;
    if !made.is_empty() {
        return replay(store, github, &made).await;
    }
    let look = || claim_due(store, github, claim);
    let leases = if claim.wait {
        long_poll(store, POLL, look).await?
    } else {
        look().await?
    };
    Ok(leases.unwrap_or_default())
}

/// A claim that is sent again gets the same leases, and no more.
async fn replay(store: &Store, github: &Github, runs: &[i64]) -> Result<Vec<Lease>> {
    let mut tx = platform::begin(&store.db).await?;
    let settings = Settings::load(&mut tx).await?;
    let mut leases = Vec::new();
    for &run in runs {
        if let Some(leased) = LeasedRun::try_lock(&mut tx, run).await? {
            leases.push(describe(leased.tx, github, &leased.source, &leased.run, &settings).await?);
        }
    }
    Ok(leases)
}

async fn claim_due(store: &Store, github: &Github, claim: &Claim) -> Result<Option<Vec<Lease>>> {
    // An idle worker asks all day, and should take no write lock for it.
    while may_have_work(store, claim).await? {
        let mut tx = platform::begin(&store.db).await?;
        if !workers::note_claim(&mut tx, &claim.worker.id).await? {
            break;
        }
        let leases = lease_next(&mut tx, github, claim).await?;
        tx.commit().await?;
        if !leases.is_empty() {
            return Ok(Some(leases));
        }
    }
    Ok(None)
}

async fn may_have_work(store: &Store, claim: &Claim) -> Result<bool> {
    let mut db = store.db.read().await?;
    let gate = Gate::load(&mut db).await?;
    let due = next::due(&mut db, claim, &gate, Turn::ByPriority).await?;
    if !due.is_empty() {
        return Ok(true);
    }
    let backlogs = Backlogs::if_any_is_closed(&mut db).await?;
    let unblocked = next::unblocked(&mut db, backlogs.as_ref(), claim.worker.room).await?;
    Ok(!unblocked.is_empty())
}

/// The pause is read under the lock that changing it takes, so nothing is leased after it.
async fn lease_next(tx: &mut Tx, github: &Github, claim: &Claim) -> Result<Vec<Lease>> {
    let turn = next::take_turn(tx).await?;
    let gate = Gate::load(tx).await?;
    let backlogs = Backlogs::if_any_is_closed(tx).await?;
    if let Some(backlogs) = &backlogs {
        backlogs.save(tx).await?;
    }
    let unblocked = next::unblocked(tx, backlogs.as_ref(), claim.worker.room).await?;
    next::resume(tx, &unblocked).await?;

    let ids = next::due(tx, claim, &gate, turn).await?;
    let mut due = lock_due(tx, &ids, backlogs.as_ref()).await?;
    let now = tx.now();
    let is_batch = gate.can_batch(&claim.worker)
        && due
            .first()
            .is_some_and(|first| only_needs_a_check(first, now));
    if is_batch {
        due.retain(|source| only_needs_a_check(source, now));
    } else {
        due.truncate(1);
    }

    let settings = Settings::load(tx).await?;
    let runs = start_runs(tx, claim, &due, &settings).await?;
    let mut leases = Vec::new();
    for source in &due {
        let Some(run) = runs.get(&source.id) else {
            continue;
        };
        let mut lease = describe(tx, github, source, run, &settings).await?;
        if is_batch && let Location::Github { node_id, .. } = &mut lease.location {
            *node_id = source
                .repository
                .as_ref()
                .and_then(|one| one.node_id.clone());
        }
        leases.push(lease);
    }
    Ok(leases)
}

/// Those that are still due, longest first. A lead behind a closed backlog is set aside instead.
async fn lock_due(
    tx: &mut Tx,
    ids: &[i64],
    backlogs: Option<&Backlogs>,
) -> Result<Vec<LockedSource>> {
    let mut due = Vec::new();
    for mut source in LockedSource::lock_all(tx, ids).await? {
        if !source.task.is_due(tx.now()) {
            continue;
        }
        let closure = backlogs.and_then(|all| all.closure(&source.namespace));
        if closure.is_some() && source.is_lead() {
            interrupt::stop(tx, &source.task, RunStatus::Interrupted, LEASE_RAN_OUT).await?;
            source.task.run_id = None;
            source.task.waiting_in = Some(source.namespace.clone());
            source.task.reason = closure;
            source.save(tx).await?;
        } else {
            due.push(source);
        }
    }
    due.sort_by_key(|source| source.task.due_at);
    Ok(due)
}

fn only_needs_a_check(source: &LockedSource, now: Time) -> bool {
    let task = &source.task;
    let repository = source.repository.as_ref();
    let is_known_by_id = task.requested_by_name <= task.answered
        && repository.is_some_and(|one| one.node_id.is_some() && !one.has_credentials);
    // A new lead's head is no news, and a hundred of them would be one worker's to read.
    let was_listed = source.listed_commit.is_some();
    is_known_by_id && was_listed && task.run_id.is_none() && task.check_at <= now
}

/// Returns each source's run, by the source's id.
async fn start_runs(
    tx: &mut Tx,
    claim: &Claim,
    due: &[LockedSource],
    settings: &Settings,
) -> Result<HashMap<i64, Run>> {
    let mut new_runs = Vec::new();
    for source in due {
        interrupt::stop(tx, &source.task, RunStatus::Interrupted, LEASE_RAN_OUT).await?;
        new_runs.push(next_run(tx, source, settings).await?);
    }
    let runs = run::start(tx, Some(claim), &new_runs).await?;
    task::lease(tx, &claim.key, tx.now() + settings.lease).await?;
    Ok(runs.into_iter().map(|run| (run.source_id, run)).collect())
}

/// A run goes on from one that was interrupted, retries packages, or checks the head.
async fn next_run(tx: &mut Tx, source: &LockedSource, settings: &Settings) -> Result<NewRun> {
    let mut new = NewRun {
        source_id: source.id,
        terms: Terms {
            limits: settings.limits,
            ignore: source.ignored.clone(),
            only: source.selection.clone(),
            plugins: source.plugins,
        },
        answers: None,
        pinned: None,
    };
    let interrupted = match source.task.run_id {
        Some(id) => run::get(tx, id).await?,
        None => None,
    };
    if let Some(earlier) = interrupted.filter(|run| run.pinned.is_some()) {
        new.answers = earlier.answers;
        new.pinned = earlier.pinned;
    } else if source.task.check_at > tx.now() && source.listed_commit.is_some() {
        new.pinned = source.listed_commit;
    } else {
        new.answers = Some(source.task.requested);
    }
    Ok(new)
}

async fn describe(
    tx: &mut Tx,
    github: &Github,
    source: &LockedSource,
    run: &Run,
    settings: &Settings,
) -> Result<Lease> {
    let mut given_credentials = None;
    let location = match &source.repository {
        None => rules::location(tx, source, settings).await?,
        Some(repository) => {
            given_credentials = credentials::of(tx, repository).await?;
            let url = repository.url.clone();
            let landmarks = source
                .listed_commit
                .into_iter()
                .chain(repository.root_commit);
            match source.kind {
                Kind::Github => location_on_github(github, source, run),
                Kind::Git => match repository.ssh_address() {
                    Some(address) => Location::Ssh {
                        address: url,
                        host: address.host().into(),
                    },
                    None => Location::Git { url },
                },
                _ => Location::Local {
                    path: url,
                    landmarks: landmarks.collect(),
                },
            }
        }
    };
    Ok(Lease {
        run: run.id,
        duration_ms: settings.lease.as_millis() as u64,
        location,
        reference: source.git_ref.clone(),
        credentials: given_credentials,
        resume: run.pinned.filter(|_| run.pins == 0),
        terms: run.terms.clone(),
    })
}

fn location_on_github(github: &Github, source: &LockedSource, run: &Run) -> Location {
    // Someone who types a name means the repository that has it now.
    let named = source.task.requested_by_name;
    let is_by_name = named > source.task.answered && run.answers >= Some(named);
    let known = source.github_id();
    Location::Github {
        host: known
            .map_or(github.server.authority(), |known| known.host)
            .into(),
        name: source.name.clone(),
        id: known.map(|known| known.id).filter(|_| !is_by_name),
        node_id: None,
    }
}
