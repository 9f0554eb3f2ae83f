//! Prometheus gauges. They are read from the database, so every hub gives the same ones.

use std::fmt::Write;

use headwater_catalogue::Caller;
use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::PlatformState;
use headwater_store::sql;
use itertools::Itertools;

use crate::Hub;

#[derive(Default)]
struct Gauges(String);

impl Gauges {
    /// Each sample is its labels and its value.
    fn add(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, u64)>) {
        let _ = writeln!(
            self.0,
            "# HELP headwater_{name} {help}\n# TYPE headwater_{name} gauge"
        );
        samples
            .into_iter()
            .for_each(|(labels, value)| _ = writeln!(self.0, "headwater_{name}{labels} {value}"));
    }

    fn one(&mut self, name: &str, help: &str, value: u64) {
        self.add(name, help, [(String::new(), value)]);
    }
}

fn labels(pairs: &[(&str, &str)]) -> String {
    format!(
        "{{{}}}",
        pairs
            .iter()
            .map(|(name, value)| format!("{name}=\"{}\"", value.replace(['\\', '"', '\n'], "_")))
            .join(",")
    )
}

impl Hub {
    pub async fn metrics(&self, caller: &Caller) -> Result<String> {
        caller.require_overview()?;
        let (status, now, mut gauges) = (
            self.status(caller).await?,
            self.store.clock.now(),
            Gauges::default(),
        );
        let mut db = self.store.db.read().await?;
        let age = |time: Option<Time>| time.map_or(0, |time| now.since(time).as_secs());

        let scope = |namespace: &Option<String>| {
            labels(&[("namespace", namespace.as_deref().unwrap_or("*"))])
        };
        gauges.add(
            "backlog_items",
            "Unresolved items; the namespace * is the platform.",
            status
                .backlog
                .iter()
                .map(|one| (scope(&one.namespace), one.count)),
        );
        gauges.add(
            "backlog_high_mark_items",
            "Where admission closes.",
            status
                .backlog
                .iter()
                .map(|one| (scope(&one.namespace), one.high)),
        );
        gauges.one("sources", "Enabled sources.", status.sources);
        gauges.one(
            "pending_leads",
            "Leads that have not been read.",
            status.pending_leads,
        );
        gauges.one(
            "workers",
            "Live workers.",
            status.workers.iter().filter(|worker| worker.live).count() as u64,
        );
        gauges.one("runs", "Runs under way.", status.running.len() as u64);
        gauges.one(
            "unconfirmed_runs",
            "Runs that are not known to have stopped.",
            status.unconfirmed.len() as u64,
        );
        gauges.one(
            "paused",
            "1 while the platform is pausing or paused.",
            (status.state != PlatformState::Running).into(),
        );
        gauges.one(
            "lag_seconds",
            "How long the oldest due task has waited.",
            age(status.oldest_due_at),
        );
        let finished = db.optional(sql!("SELECT finished_at FROM runs WHERE finished_at IS NOT NULL AND status = 'finished' ORDER BY finished_at DESC LIMIT 1")).await?;
        let finished = match finished {
            None => {
                db.optional(sql!("SELECT started_at FROM runs ORDER BY id LIMIT 1"))
                    .await?
            }
            some => some,
        };
        gauges.one(
            "last_success_age_seconds",
            "Since a run last finished, or else since the first began.",
            age(finished),
        );
        gauges.one(
            "unverified_packages",
            "Received, and not yet verified.",
            db.one(sql!(
                "SELECT COUNT(*) FROM packages WHERE state = 'received'"
            ))
            .await?,
        );

        let put_off = "SELECT CASE WHEN waiting_in IS NOT NULL THEN 'backlog' ELSE COALESCE(fault, 'incomplete') END, COUNT(*) FROM tasks
                       WHERE reason IS NOT NULL AND run_id IS NULL AND (due_at > $1 OR waiting_in IS NOT NULL) GROUP BY 1";
        let put_off: Vec<(String, u64)> = db.all(sql!(put_off, now)).await?;
        let waits = status
            .waiting
            .iter()
            .filter_map(|wait| Some((wait.obstacle.clone()?, wait.count)))
            .chain(put_off)
            .into_grouping_map()
            .sum();
        gauges.add(
            "waiting_tasks",
            "Tasks that wait, by reason.",
            waits
                .into_iter()
                .sorted()
                .map(|(reason, count)| (labels(&[("reason", &reason)]), count)),
        );

        let quotas = status.quotas.iter().map(|quota| {
            (
                labels(&[("pool", &quota.pool), ("bucket", &quota.bucket)]),
                quota,
            )
        });
        gauges.add(
            "quota_remaining",
            "What GitHub last said was left.",
            quotas
                .clone()
                .filter_map(|(labels, quota)| Some((labels, quota.remaining?))),
        );
        gauges.add(
            "quota_held_seconds",
            "Until it may be used again.",
            quotas.map(|(labels, quota)| {
                (
                    labels,
                    quota
                        .held_until
                        .map_or(0, |until| until.since(now).as_secs()),
                )
            }),
        );
        gauges.one(
            "staging_bytes",
            "Uploads in staging, as of the last sweep.",
            status.staging_bytes,
        );
        gauges.one(
            "staging_alarm_bytes",
            "The setting staging.alarm.",
            status.staging_alarm,
        );
        Ok(gauges.0)
    }
}
