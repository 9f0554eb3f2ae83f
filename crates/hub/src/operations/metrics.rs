//! Prometheus gauges. They are read from the database, so every hub gives the same ones.

use std::collections::BTreeMap;
use std::fmt::Write;

use headwater_access::Caller;
use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{PlatformState, Status};
use headwater_store::{Connection, Store, sql};
use itertools::Itertools;
use serde::Deserialize;
use strum::VariantArray;

use super::health::Loop;
use super::status;
use crate::jobs::queue::Job;

/// The text so far.
struct Gauges {
    text: String,
    now: Time,
}

/// One gauge, to which samples are being added.
struct Gauge<'a> {
    text: &'a mut String,
    name: &'a str,
}

pub async fn render(store: &Store, caller: &Caller) -> Result<String> {
    let status = status::get(store, caller).await?;
    let mut gauges = Gauges {
        text: String::new(),
        now: store.clock.now(),
    };
    let mut db = store.db.read().await?;
    backlogs(&mut gauges, &status);
    collecting(&mut gauges, &status, &mut db).await?;
    waiting(&mut gauges, &status, &mut db).await?;
    quotas(&mut gauges, &status);
    background(&mut gauges, &status);
    Ok(gauges.text)
}

fn backlogs(gauges: &mut Gauges, status: &Status) {
    let name = |namespace: &Option<String>| namespace.clone().unwrap_or("*".into());
    let mut items = gauges.begin(
        "backlog_items",
        "Open items; the namespace * is the platform.",
    );
    for backlog in &status.backlog {
        items.sample(&[("namespace", &name(&backlog.namespace))], backlog.count);
    }
    let mut marks = gauges.begin("backlog_high_mark_items", "Where admission closes.");
    for backlog in &status.backlog {
        marks.sample(&[("namespace", &name(&backlog.namespace))], backlog.high);
    }
}

async fn collecting(gauges: &mut Gauges, status: &Status, db: &mut Connection) -> Result<()> {
    let live_workers = status.workers.iter().filter(|worker| worker.live).count();
    let unconfirmed = status.unconfirmed.len() as u64;
    let is_paused = status.state != PlatformState::Running;
    let lag = gauges.age_of(status.oldest_due_at);
    gauges.one("sources", "Enabled sources.", status.sources);
    gauges.one("pending_leads", "Leads not yet read.", status.pending_leads);
    gauges.one("workers", "Live workers.", live_workers as u64);
    gauges.one("runs", "Runs under way.", status.running.len() as u64);
    gauges.one(
        "unconfirmed_runs",
        "Runs not known to have stopped.",
        unconfirmed,
    );
    gauges.one("paused", "1 while pausing or paused.", is_paused.into());
    gauges.one(
        "lag_seconds",
        "How long the oldest due task has waited.",
        lag,
    );

    let last_success = "
        SELECT COALESCE(
            (SELECT finished_at FROM runs
             WHERE finished_at IS NOT NULL AND status = 'finished'
             ORDER BY finished_at DESC
             LIMIT 1),
            (SELECT started_at FROM runs ORDER BY id LIMIT 1)
        )";
    let age = gauges.age_of(db.one(sql!(last_success)).await?);
    let about = "Since a run last finished, or else since the first began.";
    gauges.one("last_success_age_seconds", about, age);

    let unverified = sql!("SELECT COUNT(*) FROM packages WHERE state = 'received'");
    let about = "Received, and not yet verified.";
    gauges.one("unverified_packages", about, db.one(unverified).await?);

    let failing = "
        SELECT COUNT(*) FROM tasks t CROSS JOIN sources s
        WHERE (t.reason IS NOT NULL OR t.failed_packages > 0) AND t.failed_packages > 0
          AND t.work IN ('github', 'git', 'local', 'upload')
          AND s.id = t.source_id AND s.state = 'enabled'";
    let about = "Sources of which some packages failed.";
    gauges.one(
        "sources_with_failed_packages",
        about,
        db.one(sql!(failing)).await?,
    );

    let about = "Uploads in staging, as of the last sweep.";
    gauges.one("staging_bytes", about, status.staging_bytes);
    let about = "The setting staging.alarm.";
    gauges.one("staging_alarm_bytes", about, status.staging_alarm);
    Ok(())
}

async fn waiting(gauges: &mut Gauges, status: &Status, db: &mut Connection) -> Result<()> {
    #[derive(Deserialize)]
    struct PutOff {
        why: String,
        count: u64,
    }
    let query = "
        SELECT CASE WHEN waiting_in IS NOT NULL THEN 'backlog'
                    ELSE COALESCE(fault, 'incomplete') END AS why,
               COUNT(*) AS count
        FROM tasks
        WHERE (reason IS NOT NULL OR failed_packages > 0) AND reason IS NOT NULL
          AND run_id IS NULL AND (due_at > $1 OR waiting_in IS NOT NULL)
        GROUP BY 1";
    let put_off: Vec<PutOff> = db.all(sql!(query, gauges.now)).await?;
    let mut counts: BTreeMap<&str, u64> =
        put_off.iter().map(|one| (&*one.why, one.count)).collect();
    for wait in &status.waiting {
        if let Some(obstacle) = &wait.obstacle {
            *counts.entry(obstacle).or_default() += wait.count;
        }
    }
    let mut gauge = gauges.begin("waiting_tasks", "Tasks that wait, by reason.");
    for (reason, count) in counts {
        gauge.sample(&[("reason", reason)], count);
    }
    Ok(())
}

fn quotas(gauges: &mut Gauges, status: &Status) {
    let now = gauges.now;
    let mut remaining = gauges.begin("quota_remaining", "What GitHub last said was left.");
    for quota in &status.quotas {
        if let Some(left) = quota.remaining {
            remaining.sample(&[("pool", &quota.pool), ("bucket", &quota.bucket)], left);
        }
    }
    let mut held = gauges.begin("quota_held_seconds", "Until it may be used again.");
    for quota in &status.quotas {
        let seconds = quota.held_until.unwrap_or(now).since(now).as_secs();
        held.sample(&[("pool", &quota.pool), ("bucket", &quota.bucket)], seconds);
    }
}

/// Every kind and every loop has a sample, so that an alert can tell none from no data.
fn background(gauges: &mut Gauges, status: &Status) {
    let kinds = Job::VARIANTS.iter().map(Job::to_string).collect_vec();
    let backlog = |kind: &str| status.jobs.iter().find(|jobs| jobs.kind == kind);
    let mut waiting = gauges.begin(
        "waiting_jobs",
        "Follow-up jobs that are due or have failed.",
    );
    for kind in &kinds {
        waiting.sample(
            &[("kind", kind)],
            backlog(kind).map_or(0, |jobs| jobs.waiting),
        );
    }
    let mut failing = gauges.begin("failing_jobs", "Those whose last attempt failed.");
    for kind in &kinds {
        failing.sample(
            &[("kind", kind)],
            backlog(kind).map_or(0, |jobs| jobs.failing),
        );
    }

    let names = [Loop::Intake, Loop::Jobs].map(|which| which.to_string());
    let fault = |name: &str| status.loops.iter().find(|fault| fault.name == name);
    let mut down = gauges.begin("loop_down", "1 while a background loop is not working.");
    for name in &names {
        let is_down = fault(name).is_some_and(|fault| fault.recovered_at.is_none());
        down.sample(&[("loop", name)], is_down.into());
    }
    let mut restarts = gauges.begin("loop_restarts", "How often it has died lately.");
    for name in &names {
        restarts.sample(
            &[("loop", name)],
            fault(name).map_or(0, |fault| fault.restarts),
        );
    }
}

impl Gauges {
    fn begin<'a>(&'a mut self, name: &'a str, about: &str) -> Gauge<'a> {
        let _ = writeln!(self.text, "# HELP headwater_{name} {about}");
        let _ = writeln!(self.text, "# TYPE headwater_{name} gauge");
        Gauge {
            text: &mut self.text,
            name,
        }
    }

    fn one(&mut self, name: &str, about: &str, value: u64) {
        self.begin(name, about).sample(&[], value);
    }

    /// In seconds.
    fn age_of(&self, time: Option<Time>) -> u64 {
        time.map_or(0, |time| self.now.since(time).as_secs())
    }
}

impl Gauge<'_> {
    /// Each label is a name and a value.
    fn sample(&mut self, labels: &[(&str, &str)], value: u64) {
        let written = labels.iter().map(|(name, value)| {
            let value = value.replace(['\\', '"', '\n'], "_");
            format!("{name}=\"{value}\"")
        });
        let labels = match labels {
            [] => String::new(),
            _ => format!("{{{}}}", written.format(",")),
        };
        let _ = writeln!(self.text, "headwater_{}{labels} {value}", self.name);
    }
}
