//! `status`, `pause`, `resume` and `audit`.

use headwater_protocol::api::{ActiveRun, Pause, PlatformState, Status};
use itertools::Itertools;

use crate::context::Context;
use crate::output::{Exit, Result, Text, count};

/// So that it fits on one screen.
const MOST_LINES: usize = 6;

#[derive(clap::Args)]
pub struct PauseArgs {
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Count an unconfirmed run as stopped; give it again for more
    #[arg(long, value_name = "RUN", requires = "reason")]
    close: Vec<i64>,
}

#[derive(clap::Args)]
pub struct AuditArgs {
    /// Start below this entry
    #[arg(long, value_name = "ID")]
    before: Option<i64>,
}

pub async fn show(context: &Context) -> Result<Exit> {
    print(context, context.client().await?.status().await?)
}

impl PauseArgs {
    pub async fn run(self, context: &Context, paused: bool) -> Result<Exit> {
        let request = Pause {
            reason: self.reason,
            close: self.close,
        };
        print(
            context,
            context.client().await?.set_paused(paused, &request).await?,
        )
    }
}

impl AuditArgs {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let entries = context.client().await?.audit(self.before).await?;
        context.print(&entries, |text| {
            text.row(&[
                &"ID", &"WHEN", &"WHO", &"WHAT", &"WHERE", &"SUBJECT", &"WHY",
            ]);
            for one in &entries {
                let [namespace, reason] =
                    [&one.namespace, &one.reason].map(|text| text.as_deref().unwrap_or(""));
                text.row(&[
                    &one.id,
                    &one.at,
                    &one.actor,
                    &one.action,
                    &namespace,
                    &one.subject,
                    &reason,
                ]);
            }
        })
    }
}

fn print(context: &Context, status: Status) -> Result<Exit> {
    context.print(&status, |text| {
        let leads = count(status.pending_leads as usize, "unread lead");
        text.row(&[
            &"State",
            &format!("{}; {}, {leads}", status.state, count(status.sources as usize, "source")),
        ]);
        let workers = match status.workers.first() {
            None => "none has ever run".into(),
            Some(last) if !last.live => format!("none; one was last seen at {}", last.seen_at),
            Some(_) => format!("{} live", status.workers.len()),
        };
        text.row(&[&"Workers", &workers]);
        let run = |run: &ActiveRun| {
            format!("run {}: {} in @{}, since {}", run.id, run.source, run.namespace, run.started_at)
        };
        section(text, "Running", status.running.iter().map(run).collect());
        section(text, "Unconfirmed", status.unconfirmed.iter().map(run).collect());
        let waits = status.waiting.iter().map(|wait| {
            let who = match (&wait.example, wait.count) {
                (Some(name), 1) => name.clone(),
                (Some(name), more) => format!("{name} and {} more", more - 1),
                (None, tasks) => count(tasks as usize, "task"),
            };
            format!(
                "{who}: {}{}",
                wait.reason,
                wait.until.map(|time| format!("; until {time}")).unwrap_or_default()
            )
        });
        section(text, "Waiting", waits.collect());
        let backlogs = status.backlog.iter().sorted_by_key(|one| !one.closed).map(|one| {
            let closed = if one.closed { format!("; closed until it is {}", one.low) } else { String::new() };
            format!(
                "{}: {} of {}{closed}",
                one.namespace.as_ref().map_or("platform".into(), |name| format!("@{name}")),
                one.count,
                one.high
            )
        });
        section(text, "Backlog", backlogs.collect());
        let quotas = status.quotas.iter().map(|quota| {
            match (quota.held_until.filter(|until| Some(*until) >= quota.resets_at), quota.remaining) {
                (None, Some(remaining)) => format!("{} ({}): {remaining} left", quota.bucket, quota.pool),
                (until, _) => {
                    format!("{} ({}): held until {}", quota.bucket, quota.pool, until.iter().join(""))
                }
            }
        });
        section(text, "Quotas", quotas.collect());
        let staging = format!("{}, over `staging.alarm`", bytesize::ByteSize(status.staging_bytes));
        text.field("Staging", Some(staging).filter(|_| status.staging_bytes > status.staging_alarm));
        text.field("Next due", status.next_due_at);
        if !status.unconfirmed.is_empty() {
            let command = if status.state == PlatformState::Running { "resume" } else { "pause" };
            text.line(format!(
                "If you know that a run has stopped: `headwater {command} --close RUN --reason TEXT`"
            ));
        }
    })
}

fn section(text: &mut Text, name: &str, mut lines: Vec<String>) {
    let rest = lines.split_off(lines.len().min(MOST_LINES)).len();
    lines.extend((rest > 0).then(|| format!("and {rest} more; --json has all")));
    lines
        .iter()
        .zip([name].into_iter().chain(std::iter::repeat("")))
        .for_each(|(line, name)| text.row(&[&name, line]));
}
