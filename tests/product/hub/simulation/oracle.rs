//! What must hold while the hub collects, judged by the test's own record of leases and listings.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use headwater_core::{Digest, Time};
use headwater_hub::operations::check;
use headwater_protocol::api::PlatformState;
use headwater_protocol::work::Listing;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Query, sql};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Simulation;
use super::collecting::Sabotage;
use super::upstream::{PATHS, Upstream, fingerprint, is_valid};
use super::worker::{Call, Message, Reply, Worker};

pub const LEASE: Duration = Duration::from_secs(300);
pub const HIGH_MARK: u64 = 4;
pub const PLATFORM_MARK: u64 = 6;

#[derive(Default)]
pub struct Oracle {
    lease_ends: HashMap<i64, Time>,
    /// For each source, the paths that no listing has shown since a complete one lacked them.
    lacking: HashMap<i64, HashSet<String>>,
    pub items: u64,
    versions: u64,
}

/// A package or an item that counts against the watermarks.
#[derive(Debug, Deserialize)]
struct Unresolved {
    namespace: String,
    state: String,
    run: i64,
}

#[derive(Debug, Deserialize)]
struct Package {
    source_id: i64,
    path: String,
    state: String,
}

/// Content that is live or was rejected.
#[derive(PartialEq, Deserialize)]
struct Decided {
    path: String,
    fingerprint: Digest,
}

#[derive(Deserialize)]
struct Totals {
    items: u64,
    versions: u64,
    paused: bool,
}

impl Simulation {
    async fn rows<T: DeserializeOwned>(&self, query: Query) -> Vec<T> {
        let mut db = self.store.db.read().await.unwrap();
        db.all(query).await.unwrap()
    }

    async fn all_that_workers_write(&self) -> Vec<Vec<String>> {
        let mut tables = Vec::new();
        for (table, columns) in [
            ("packages", "path || state || COALESCE(fingerprint, '')"),
            ("runs", "status || pins"),
            ("tasks", "check_at || ' ' || COALESCE(due_at, 0)"),
            ("items", "state"),
            ("sources", "name"),
        ] {
            let query = format!("SELECT {columns} FROM {table} ORDER BY 1");
            tables.push(self.rows(sql!(query)).await);
        }
        tables
    }

    /// Hands a message to the hub, and notes what it means for leases and listings.
    pub async fn deliver(&mut self, message: &Message) -> Result<Reply> {
        let now = self.store.clock.now();
        if let Message::InRun(run, _) = message
            && self.oracle.lease_ends[run] <= now
        {
            return self.deliver_too_late(*run, message).await;
        }
        let reply = self.call_hub(message).await?;
        match (message, &reply) {
            (_, Reply::Leases(leases)) => {
                for lease in leases {
                    let end = self.oracle.lease_ends.entry(lease.run);
                    end.or_insert(now + LEASE);
                }
            }
            (Message::InRun(run, Call::Renew), _) => {
                self.oracle.lease_ends.insert(*run, now + LEASE);
            }
            (Message::InRun(run, Call::List(listing)), _) => self.note_listing(*run, listing).await,
            _ => {}
        }
        Ok(reply)
    }

    async fn deliver_too_late(&self, run: i64, message: &Message) -> Result<Reply> {
        if self.sabotage == Some(Sabotage::Fencing) {
            let extend = "UPDATE tasks SET due_at = $2 WHERE run_id = $1";
            let end = self.store.clock.now() + LEASE;
            self.tamper(sql!(extend, run, end)).await;
        }
        let before = self.all_that_workers_write().await;
        let reply = self.call_hub(message).await;
        let is_refused = matches!(&reply, Err(error) if error.kind == ErrorKind::LeaseLost);
        assert!(
            is_refused && before == self.all_that_workers_write().await,
            "a stale lease wrote {message:?}"
        );
        reply
    }

    async fn note_listing(&mut self, run: i64, listing: &Listing) {
        let source = sql!("SELECT source_id FROM runs WHERE id = $1", run);
        let source = self.rows(source).await[0];
        let lacking = self.oracle.lacking.entry(source).or_default();
        if listing.unread.is_empty() {
            lacking.extend(PATHS.map(String::from));
        }
        for package in &listing.packages {
            lacking.remove(&package.path);
        }
    }

    pub async fn check_invariants(&mut self) {
        self.check_watermarks().await;
        self.check_nothing_is_doubled().await;
        self.check_deletions().await;

        let totals = "
            SELECT (SELECT COUNT(*) FROM items) AS items,
                   (SELECT COUNT(*) FROM versions) AS versions,
                   paused
            FROM scheduler";
        let totals: Totals = self.rows(sql!(totals)).await.remove(0);
        assert!(
            totals.versions >= self.oracle.versions,
            "a version was lost"
        );
        self.oracle.items = totals.items;
        self.oracle.versions = totals.versions;

        // A pause holds only the platform's sources, which are the first two.
        let mut fetched = self.workers.iter().filter_map(Worker::is_fetching_from);
        if totals.paused && fetched.any(|upstream| upstream < 2) {
            let state = self.operator.status().await.unwrap().state;
            assert_ne!(state, PlatformState::Paused, "a false `paused`");
        }
    }

    async fn check_watermarks(&self) {
        let query = "
            SELECT s.namespace, p.state, COALESCE(t.run_id, 0) AS run
            FROM packages p
            JOIN sources s ON s.id = p.source_id
            JOIN tasks t ON t.source_id = s.id
            WHERE p.state IN ('admitted', 'received')
            UNION ALL
            SELECT namespace, state, 0 FROM items WHERE state IN ('pending', 'conflict')";
        let now = self.store.clock.now();
        let mut unresolved: Vec<Unresolved> = self.rows(sql!(query)).await;
        unresolved.retain(|one| one.state != "admitted" || self.oracle.lease_ends[&one.run] > now);
        let of_team = unresolved.iter().filter(|one| one.namespace == "team");
        let of_team = of_team.count() as u64;
        let total = unresolved.len() as u64;
        assert!(
            of_team.max(total - of_team) <= HIGH_MARK && total <= PLATFORM_MARK,
            "a watermark was passed: {unresolved:?}"
        );
    }

    async fn check_nothing_is_doubled(&self) {
        let query = "
            SELECT i.id
            FROM items i
            JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
            JOIN items live ON live.id = k.live_item
            WHERE i.state IN ('pending', 'conflict') AND i.content_id = live.content_id
            UNION ALL
            SELECT a.id
            FROM items a
            JOIN items b ON b.id < a.id AND b.run_id = a.run_id AND b.path = a.path
            WHERE b.commit_id = a.commit_id AND b.content_id = a.content_id
            UNION ALL
            SELECT v.item_id
            FROM versions v
            JOIN versions u ON u.skill_id = v.skill_id AND u.number = v.number - 1
            JOIN items a ON a.id = v.item_id
            JOIN items b ON b.id = u.item_id
            WHERE a.content_id = b.content_id";
        let doubles: Vec<i64> = self.rows(sql!(query)).await;
        assert_eq!(doubles, [0; 0], "a duplicate item or version");
    }

    async fn check_deletions(&self) {
        let query = "SELECT source_id, path, state FROM packages WHERE state = 'missing'";
        for package in self.rows::<Package>(sql!(query)).await {
            let lacking = &self.oracle.lacking[&package.source_id];
            assert!(
                lacking.contains(&package.path),
                "a false deletion: {package:?}"
            );
        }
    }

    pub async fn check_it_equals_upstream(&self) {
        for upstream in &self.upstreams {
            self.check_it_equals(upstream).await;
        }
        assert_eq!(check::check(&self.store).await.unwrap().damage, [""; 0]);
    }

    async fn check_it_equals(&self, upstream: &Upstream) {
        let source = upstream.id as i64;
        let decided = "
            SELECT k.path, i.fingerprint
            FROM skills k
            JOIN items i ON i.id = k.live_item
            WHERE k.source_id = $1
            UNION
            SELECT path, fingerprint FROM items WHERE source_id = $1 AND state = 'rejected'";
        let decided: Vec<Decided> = self.rows(sql!(decided, source)).await;
        let present = "
            SELECT source_id, path, state FROM packages
            WHERE source_id = $1 AND state <> 'missing'";
        let mut present: Vec<Package> = self.rows(sql!(present, source)).await;
        present.sort_by(|a, b| a.path.cmp(&b.path));
        let packages = &upstream.head().packages;
        assert!(
            present.iter().map(|one| &one.path).eq(packages.keys()),
            "{present:?} against {packages:?}"
        );
        for package in present {
            let manifest = &packages[&package.path];
            let has_arrived = if is_valid(&package.path, manifest) {
                decided.contains(&Decided {
                    path: package.path.clone(),
                    fingerprint: fingerprint(manifest),
                })
            } else {
                package.state == "failed"
            };
            assert!(has_arrived, "a change was lost: {package:?}");
        }
    }
}
