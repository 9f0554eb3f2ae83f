//! Each source has one task, for ever. Requests merge into it, so work cannot pile up.

use headwater_catalogue::PUBLIC_NAMESPACE;
use headwater_core::{Digest, Time};
use headwater_protocol::Result;
use headwater_protocol::api::SourceState;
use headwater_protocol::work::FaultKind;
use headwater_store::{Connection, Tx, record, sql};

use crate::lane::Work;
use crate::source::Source;

record! {
    pub(crate) struct Task in tasks(source_id) {
        source_id: i64,
        work: Work,
        is_platform: bool,
        /// When a worker may take it; while one holds it, when that lease ends. `None` if it is set aside.
        due_at: Option<Time>,
        /// When to look at the head again.
        check_at: Time,
        /// Each request to sync takes the next ticket.
        requested: i64,
        /// The highest ticket taken before a head check that has since ended.
        answered: i64,
        /// The highest ticket of a request that named the repository.
        requested_by_name: i64,
        /// The run that holds the lease, or was interrupted and is to be resumed.
        run_id: Option<i64>,
        /// Faults and incomplete listings in a row.
        attempts: u32,
        /// The namespace whose admission it waits for.
        waiting_in: Option<String>,
        /// The disk that a worker must have to get further.
        needs_room: Option<u64>,
        /// A hash of the commit and the rules that need that room.
        blocked_on: Option<Digest>,
        fault: Option<FaultKind>,
        /// Whether the webhook has been told of its trouble.
        announced: bool,
        reason: Option<String>,
    }
}

impl Task {
    pub fn new(source: &Source, now: Time) -> Self {
        Self {
            source_id: source.id,
            work: source.work(),
            is_platform: source.namespace == PUBLIC_NAMESPACE,
            due_at: Some(now),
            check_at: now,
            requested: 0,
            answered: 0,
            requested_by_name: 0,
            run_id: None,
            attempts: 0,
            waiting_in: None,
            needs_room: None,
            blocked_on: None,
            fault: None,
            announced: false,
            reason: None,
        }
    }

    pub async fn of(db: &mut Connection, source: i64) -> Result<Self> {
        Ok(db
            .one(sql!("SELECT * FROM tasks WHERE source_id = $1", source))
            .await?)
    }

    /// Asks for a head check, and returns the request's ticket. Asking does not shorten a rate limit.
    pub fn request(&mut self, now: Time) -> i64 {
        self.requested += 1;
        if self.fault != Some(FaultKind::RateLimited) {
            self.check_at = self.check_at.min(now);
        }
        self.requested
    }

    /// Works out when the task is next due, and stores it with its source.
    pub async fn save(&mut self, tx: &mut Tx, source: &Source, now: Time) -> Result<()> {
        (self.work, self.is_platform) = (source.work(), source.namespace == PUBLIC_NAMESPACE);
        self.announced &= self.fault.is_some();
        // Behind a backlog a source still has its head checked. A lead is not read at all.
        if source.state != SourceState::Enabled
            || self.work == Work::Upload
            || (source.lead.is_some() && self.waiting_in.is_some() && self.run_id.is_none())
        {
            self.due_at = None;
        } else if self.run_id.is_none() {
            let retry = sql!(
                "SELECT MIN(COALESCE(retry_at, $2)) FROM packages WHERE source_id = $1 AND state IN ('wanted', 'retry')",
                source.id,
                now,
            );
            // Packages wait with their source.
            let retry_at: Option<Time> = if self.fault.is_some() || self.waiting_in.is_some() {
                None
            } else {
                tx.one(retry).await?
            };
            self.due_at =
                Some(retry_at.map_or(self.check_at, |retry_at| retry_at.min(self.check_at)));
        }
        tx.save(std::slice::from_ref(source)).await?;
        Ok(tx.save(std::slice::from_ref(self)).await?)
    }
}

/// Brings the next head check of these kinds of work forward to `time`, unless it waits out a fault.
///
/// The caller holds the platform's lock.
pub(crate) async fn check_all_by(tx: &mut Tx, works: &[Work], time: Time) -> Result<()> {
    tx.lock_all("sources").await?;
    // A run under way has the old settings. The ticket makes another one follow it.
    let update = "UPDATE tasks SET
            check_at = CASE WHEN check_at > $1 THEN $1 ELSE check_at END,
            due_at = CASE WHEN run_id IS NULL AND due_at > $1 THEN $1 ELSE due_at END,
            requested = requested + CASE WHEN run_id IS NULL THEN 0 ELSE 1 END
        WHERE (fault IS NULL OR fault = 'capacity') AND work IN ({rows})";
    Ok(tx.execute(sql!(update, time).list(works)).await?)
}
