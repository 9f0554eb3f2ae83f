//! `status`: what is running, what waits, why, and until when.

use bytesize::ByteSize;
use headwater_protocol::api::{
    ActiveRun, Backlog, JobBacklog, LoopFault, PlatformState, Status, Wait, WorkerStatus,
};
use headwater_protocol::work::Quota;
use itertools::Itertools;

use crate::context::Context;
use crate::output::{Exit, Result, Text, count};

/// So that it fits on one screen.
const MOST_LINES: usize = 6;

pub async fn show(context: &Context) -> Result<Exit> {
    print(context, &context.client().await?.status().await?)
}

pub fn print(context: &Context, status: &Status) -> Result<Exit> {
    context.print(status, |text| describe(text, status))
}

fn describe(text: &mut Text, status: &Status) {
    let sources = count(status.sources as usize, "source");
    let leads = count(status.pending_leads as usize, "unread lead");
    text.row(&[&"State", &format!("{}; {sources}, {leads}", status.state)]);
    text.row(&[&"Workers", &workers(&status.workers)]);
    section(text, "Running", status.running.iter().map(run));
    section(text, "Unconfirmed", status.unconfirmed.iter().map(run));
    section(text, "Waiting", status.waiting.iter().map(wait));
    let closed_first = status.backlog.iter().sorted_by_key(|one| !one.closed);
    section(text, "Backlog", closed_first.map(backlog));
    section(text, "Quotas", status.quotas.iter().map(quota));
    section(text, "Jobs", status.jobs.iter().map(jobs));
    section(text, "Loops", status.loops.iter().map(loop_fault));
    if status.staging_bytes > status.staging_alarm {
        let size = ByteSize(status.staging_bytes);
        text.row(&[&"Staging", &format!("{size}, over `staging.alarm`")]);
    }
    text.field("Next due", status.next_due_at);
    if !status.unconfirmed.is_empty() {
        let command = match status.state {
            PlatformState::Running => "resume",
            PlatformState::Pausing | PlatformState::Paused => "pause",
        };
        text.line(format!(
            "If you know that a run has stopped: `headwater {command} --close RUN --reason TEXT`"
        ));
    }
}

/// The name is beside the first line only.
fn section(text: &mut Text, name: &str, lines: impl ExactSizeIterator<Item = String>) {
    let rest = lines.len().saturating_sub(MOST_LINES);
    for (place, line) in lines.take(MOST_LINES).enumerate() {
        text.row(&[&if place == 0 { name } else { "" }, &line]);
    }
    if rest > 0 {
        text.row(&[&"", &format!("and {rest} more; --json has all")]);
    }
}

fn workers(workers: &[WorkerStatus]) -> String {
    match workers.first() {
        None => "none has ever run".into(),
        Some(last) if !last.live => format!("none; one was last seen at {}", last.seen_at),
        Some(_) => format!("{} live", workers.len()),
    }
}

fn run(run: &ActiveRun) -> String {
    format!(
        "run {}: {} in @{}, since {}",
        run.id, run.source, run.namespace, run.started_at
    )
}

fn wait(wait: &Wait) -> String {
    let who = match (&wait.example, wait.count) {
        (Some(name), 1) => name.clone(),
        (Some(name), tasks) => format!("{name} and {} more", tasks - 1),
        (None, tasks) => count(tasks as usize, "task"),
    };
    match wait.until {
        Some(time) => format!("{who}: {}; until {time}", wait.reason),
        None => format!("{who}: {}", wait.reason),
    }
}

fn backlog(backlog: &Backlog) -> String {
    let whose = match &backlog.namespace {
        Some(name) => format!("@{name}"),
        None => "platform".into(),
    };
    let level = format!("{whose}: {} of {}", backlog.count, backlog.high);
    if backlog.closed {
        format!("{level}; closed until it is {}", backlog.low)
    } else {
        level
    }
}

fn jobs(jobs: &JobBacklog) -> String {
    let JobBacklog {
        kind,
        waiting,
        failing,
        due_at,
        ..
    } = jobs;
    match &jobs.error {
        Some(error) => {
            format!("{kind}: {waiting} waiting, {failing} failing: {error}; next try {due_at}")
        }
        None => format!("{kind}: {waiting} waiting"),
    }
}

fn loop_fault(fault: &LoopFault) -> String {
    let LoopFault {
        name,
        error,
        failed_at,
        ..
    } = fault;
    let restarts = count(fault.restarts as usize, "restart");
    match fault.recovered_at {
        None => format!("{name}: not working since {failed_at}, {restarts}: {error}"),
        Some(time) => format!("{name}: working again since {time}, {restarts}: {error}"),
    }
}

fn quota(quota: &Quota) -> String {
    let name = format!("{} ({})", quota.bucket, quota.pool);
    let held_until = quota
        .held_until
        .filter(|until| Some(*until) >= quota.resets_at);
    match (held_until, quota.remaining) {
        (Some(until), _) => format!("{name}: held until {until}"),
        (None, Some(remaining)) => format!("{name}: {remaining} left"),
        (None, None) => format!("{name}: held"),
    }
}
