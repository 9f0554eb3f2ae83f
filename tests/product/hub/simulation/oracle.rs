//! What must hold, judged from the test's own records and not from the hub's.

use std::collections::{HashMap, HashSet};

use headwater_catalogue::Caller;
use headwater_core::{Digest, Time};
use headwater_protocol::api::PlatformState;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;
use serde::de::DeserializeOwned;

use super::upstream::fingerprint;
use super::worker::{Call, Message, Reply};
use super::{HIGH_MARK, LEASE, PLATFORM_MARK, Sabotage, Simulation};

#[derive(Default)]
pub struct Oracle {
    lease_ends: HashMap<i64, Time>,
    /// For each source, the paths that no listing has shown since a complete one lacked them.
    lacking: HashMap<i64, HashSet<String>>,
    pub items: u64,
    versions: u64,
}

impl Simulation {
    async fn rows<T: DeserializeOwned>(&self, query: &str) -> Vec<T> {
        self.store
            .db
            .read()
            .await
            .unwrap()
            .all(sql!(query))
            .await
            .unwrap()
    }

    async fn all_that_workers_write(&self) -> Vec<Vec<String>> {
        let mut tables = Vec::new();
        for (table, columns) in [
            ("packages", "path || state || COALESCE(fingerprint, '')"),
            ("runs", "status || pins"),
            ("tasks", "check_at || ' ' || COALESCE(due_at, 0)"),
            ("review_items", "state"),
            ("sources", "name"),
        ] {
            tables.push(
                self.rows(&format!("SELECT {columns} FROM {table} ORDER BY 1"))
                    .await,
            );
        }
        tables
    }

    pub async fn deliver(&mut self, message: &Message) -> Result<Reply> {
        let now = self.store.clock.now();
        if let Message::InRun(run, _) = message
            && self.oracle.lease_ends[run] <= now
        {
            if self.sabotage == Sabotage::Fencing {
                let mut tx = self.store.db.begin().await.unwrap();
                tx.execute(sql!(
                    "UPDATE tasks SET due_at = $2 WHERE run_id = $1",
                    *run,
                    now + LEASE
                ))
                .await
                .unwrap();
                tx.commit().await.unwrap();
            }
            let (before, reply) = (
                self.all_that_workers_write().await,
                self.call_hub(message).await,
            );
            let is_refused = reply
                .as_ref()
                .is_err_and(|error| error.kind == ErrorKind::LeaseLost);
            assert!(
                is_refused && before == self.all_that_workers_write().await,
                "a stale lease wrote {message:?}"
            );
            return reply;
        }
        let reply = self.call_hub(message).await?;
        match (message, &reply) {
            (_, Reply::Leases(leases)) => leases.iter().for_each(|lease| {
                _ = self
                    .oracle
                    .lease_ends
                    .entry(lease.run)
                    .or_insert(now + LEASE)
            }),
            (Message::InRun(run, Call::Renew), _) => {
                _ = self.oracle.lease_ends.insert(*run, now + LEASE)
            }
            (Message::InRun(run, Call::List(listing)), _) => {
                let source = self
                    .rows(&format!("SELECT source_id FROM runs WHERE id = {run}"))
                    .await[0];
                let lacking = self.oracle.lacking.entry(source).or_default();
                lacking.extend(
                    ('a'..='g')
                        .map(String::from)
                        .filter(|_| listing.unread.is_empty()),
                );
                listing
                    .packages
                    .iter()
                    .for_each(|package| _ = lacking.remove(&package.path));
            }
            _ => {}
        }
        Ok(reply)
    }

    pub async fn check_invariants(&mut self) {
        let now = self.store.clock.now();
        let unresolved = "SELECT s.namespace, p.state, COALESCE(t.run_id, 0) FROM packages p JOIN sources s ON s.id = p.source_id JOIN tasks t ON t.source_id = s.id
                          WHERE p.state IN ('admitted', 'received') UNION ALL SELECT namespace, state, 0 FROM review_items WHERE state IN ('pending', 'conflict')";
        let mut unresolved: Vec<(String, String, i64)> = self.rows(unresolved).await;
        unresolved
            .retain(|(_, state, run)| state != "admitted" || self.oracle.lease_ends[run] > now);
        let of_team = unresolved
            .iter()
            .filter(|(namespace, ..)| namespace == "team")
            .count() as u64;
        let total = unresolved.len() as u64;
        assert!(
            of_team.max(total - of_team) <= HIGH_MARK && total <= PLATFORM_MARK,
            "a watermark was passed: {unresolved:?}"
        );

        let twins = "SELECT i.id FROM review_items i JOIN skills k ON k.source_id = i.source_id AND k.path = i.path JOIN review_items live ON live.id = k.live_item
                     WHERE i.state IN ('pending', 'conflict') AND i.content_hash = live.content_hash
                     UNION ALL SELECT a.id FROM review_items a JOIN review_items b ON b.id < a.id AND b.run_id = a.run_id AND b.path = a.path AND b.commit_id = a.commit_id AND b.content_hash = a.content_hash
                     UNION ALL SELECT v.item_id FROM versions v JOIN versions u ON u.skill_id = v.skill_id AND u.number = v.number - 1
                     JOIN review_items a ON a.id = v.item_id JOIN review_items b ON b.id = u.item_id WHERE a.content_hash = b.content_hash";
        assert_eq!(
            self.rows::<i64>(twins).await,
            [0; 0],
            "a duplicate item or version"
        );

        for (source, path) in self
            .rows::<(i64, String)>("SELECT source_id, path FROM packages WHERE state = 'missing'")
            .await
        {
            assert!(
                self.oracle.lacking[&source].contains(&path),
                "a false deletion of {path} in source {source}"
            );
        }
        let (items, versions, paused) = self.rows("SELECT (SELECT COUNT(*) FROM review_items), (SELECT COUNT(*) FROM versions), paused FROM platform").await[0];
        assert!(versions >= self.oracle.versions, "a version was lost");
        (self.oracle.items, self.oracle.versions) = (items, versions);

        if paused
            && self.workers.iter().any(|worker| {
                worker
                    .is_fetching_from()
                    .is_some_and(|upstream| upstream < 2)
            })
        {
            assert_ne!(
                self.hub.status(&Caller::operator()).await.unwrap().state,
                PlatformState::Paused,
                "a false `paused`"
            );
        }
    }

    pub async fn check_it_equals_upstream(&self) {
        for upstream in &self.upstreams {
            let known = format!(
                "SELECT k.path, i.fingerprint FROM skills k JOIN review_items i ON i.id = k.live_item WHERE k.source_id = {0}
                 UNION SELECT path, fingerprint FROM review_items WHERE source_id = {0} AND state = 'rejected'",
                upstream.id
            );
            let known: Vec<(String, Digest)> = self.rows(&known).await;
            let present: Vec<(String, String)> = self.rows(&format!("SELECT path, state FROM packages WHERE source_id = {} AND state <> 'missing' ORDER BY path", upstream.id)).await;
            let packages = &upstream.head().1;
            assert!(
                present.iter().map(|(path, _)| path).eq(packages.keys()),
                "{}: {present:?} against {packages:?}",
                upstream.name
            );
            for ((path, manifest), (_, state)) in packages.iter().zip(&present) {
                let has_arrived = if manifest.starts_with("---") {
                    known.contains(&(path.clone(), fingerprint(manifest)))
                } else {
                    state == "failed"
                };
                assert!(
                    has_arrived,
                    "{}: a change to {path} was lost, and it is {state}",
                    upstream.name
                );
            }
        }
        assert_eq!(self.hub.check().await.unwrap().damage, [""; 0]);
    }
}
