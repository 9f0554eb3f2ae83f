//! What the archive says of its own completeness.

use std::collections::HashMap;

use headwater_snapshot::{Completeness, Instant, Interval};
use itertools::Itertools;
use rusqlite::{Connection, params};

pub(super) struct SyncState {
    cursors: HashMap<String, String>,
    /// The channel, and its threads if they are wanted.
    channels: Vec<String>,
    /// When a message last changed. The live tail goes on writing between syncs.
    written_at: Option<Instant>,
}

pub(super) fn read(db: &Connection, channel: &str, threads: bool) -> rusqlite::Result<SyncState> {
    let mut cursors = HashMap::new();
    if db.table_exists(None, "sync_state")? {
        let mut query =
            db.prepare("SELECT scope, CAST(COALESCE(cursor, '') AS TEXT) FROM sync_state")?;
        cursors = query
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .try_collect()?;
    }
    // A forum holds only threads, and has no history of its own.
    let mut query = db.prepare("SELECT id FROM channels WHERE (id = ?1 AND NOT (?2 AND kind = 'forum')) OR (?2 AND thread_parent_id = ?1)")?;
    let channels = query
        .query_map(params![channel, threads], |row| row.get(0))?
        .try_collect()?;
    let mut written_at = None;
    if db.column_exists(None, "messages", "updated_at")? {
        let latest = "SELECT CAST(MAX(updated_at) AS TEXT) FROM messages
                      WHERE channel_id IN (SELECT id FROM channels WHERE id = ?1 OR thread_parent_id = ?1)";
        written_at = db
            .query_one(latest, [channel], |row| row.get::<_, Option<String>>(0))?
            .and_then(|time| time.parse().ok());
    }
    Ok(SyncState {
        cursors,
        channels,
        written_at,
    })
}

impl SyncState {
    pub fn captured_at(&self) -> Option<Instant> {
        Some(self.synced_at()?).max(self.written_at)
    }

    fn synced_at(&self) -> Option<Instant> {
        self.cursors.get("sync:last_success")?.parse().ok()
    }

    pub fn judge(&self, interval: Interval) -> (Completeness, String) {
        let Some(synced) = self.synced_at() else {
            return (
                Completeness::Unknown,
                "the archive records no successful sync".into(),
            );
        };
        let has = |channel: &str, mark: &str| {
            self.cursors
                .get(&format!("channel:{channel}:{mark}"))
                .is_some_and(|value| !matches!(&value[..], "" | "0"))
        };
        for channel in &self.channels {
            if has(channel, "unavailable") {
                return (
                    Completeness::Partial,
                    format!("Discrawl could not read channel {channel}"),
                );
            } else if !has(channel, "history_complete") && !has(channel, "verified_empty") {
                return (
                    Completeness::Partial,
                    format!("Discrawl has not fetched the whole history of channel {channel}"),
                );
            }
        }
        if synced < interval.end {
            return (
                Completeness::Partial,
                format!("the archive was last synced at {synced}, before the interval ended"),
            );
        }
        (
            Completeness::Complete,
            "the archive has the whole history, and was synced after the interval".into(),
        )
    }
}
