//! What the archive says of its own completeness.

use std::collections::HashMap;

use headwater_snapshot::{Instant, Interval};
use itertools::Itertools;
use rusqlite::{Connection, params};

use super::Threads;
use crate::export::Proof;

pub(super) struct SyncState {
    cursors: HashMap<String, String>,
    /// The channel, and its threads if they are wanted.
    channels: Vec<String>,
    /// When a message last changed. The live tail goes on writing between syncs.
    written_at: Option<Instant>,
    /// When Discrawl last listed the channel. A sync of other channels leaves this as it was.
    visited_at: Option<Instant>,
}

pub(super) fn read(
    db: &Connection,
    channel: &str,
    threads: Threads,
) -> rusqlite::Result<SyncState> {
    let mut cursors = HashMap::new();
    if db.table_exists(None, "sync_state")? {
        cursors = db
            .prepare("SELECT scope, CAST(COALESCE(cursor, '') AS TEXT) FROM sync_state")?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .try_collect()?;
    }
    // A forum holds only threads, and has no history of its own.
    let channels = db
        .prepare(
            "SELECT id FROM channels
             WHERE (id = ?1 AND NOT (?2 AND kind = 'forum')) OR (?2 AND thread_parent_id = ?1)",
        )?
        .query_map(params![channel, threads == Threads::Included], |row| {
            row.get(0)
        })?
        .try_collect()?;
    let last_update = |table: &str, condition: &str| -> rusqlite::Result<Option<Instant>> {
        if !db.column_exists(None, table, "updated_at")? {
            return Ok(None);
        }
        let query = format!("SELECT CAST(MAX(updated_at) AS TEXT) FROM {table} WHERE {condition}");
        let time: Option<String> = db.query_one(&query, [channel], |row| row.get(0))?;
        Ok(time.and_then(|time| time.parse().ok()))
    };
    Ok(SyncState {
        cursors,
        channels,
        written_at: last_update(
            "messages",
            "channel_id IN (SELECT id FROM channels WHERE id = ?1 OR thread_parent_id = ?1)",
        )?,
        visited_at: last_update("channels", "id = ?1")?,
    })
}

impl SyncState {
    pub fn captured_at(&self) -> Option<Instant> {
        Some(self.synced_at()?).max(self.written_at)
    }

    fn synced_at(&self) -> Option<Instant> {
        self.cursors.get("sync:last_success")?.parse().ok()
    }

    fn has_mark(&self, channel: &str, mark: &str) -> bool {
        self.cursors
            .get(&format!("channel:{channel}:{mark}"))
            .is_some_and(|value| !matches!(&value[..], "" | "0"))
    }

    pub fn judge(&self, interval: Interval) -> Proof {
        let Some(synced) = self.synced_at() else {
            return Proof::unknown("the archive records no successful sync");
        };
        for channel in &self.channels {
            if self.has_mark(channel, "unavailable") {
                return Proof::partial(format!("Discrawl could not read channel {channel}"));
            }
            if !self.has_mark(channel, "history_complete")
                && !self.has_mark(channel, "verified_empty")
            {
                return Proof::partial(format!(
                    "Discrawl has not fetched the whole history of channel {channel}"
                ));
            }
        }
        if synced < interval.end {
            return Proof::partial(format!(
                "the archive was last synced at {synced}, before the interval ended"
            ));
        }
        if let Some(visited) = self.visited_at.filter(|visited| *visited < interval.end) {
            return Proof::partial(format!(
                "this channel was last synced at {visited}, before the interval ended"
            ));
        }
        Proof::complete("the archive has the whole history, and was synced after the interval")
    }
}
