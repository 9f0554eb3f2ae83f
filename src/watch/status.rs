//! `headwater watch status`: for a scheduler, for a program or for people.

use std::io::Write;

use headwater_core::Clock;
use headwater_watch::monitor::State;
use headwater_watch::{Kind, Query, SourceName, Status, Watch};
use itertools::Itertools;

use crate::choice::one_of;
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result, Text, count};

const AFTER_HELP: &str = "\
    Prints `idle`, or a line for each item: path, kind, source, time, title, version, consumer.\n\
    WARN means that one source failed. ERROR means that there is no answer, and exits with 3.";

/// The options of `watch status`.
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[arg(long, value_name = "NAME|all", default_value = "all")]
    consumer: String,
    /// Read only this source
    #[arg(long, value_parser = one_of::<SourceName>())]
    source: Option<SourceName>,
    /// Leave out advisories
    #[arg(long)]
    act_only: bool,
    /// Only these kinds, separated by commas
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Print for people
    #[arg(long, conflicts_with_all = ["gate", "json"])]
    report: bool,
    /// End with the line that this scheduler's pre-run gate reads
    #[arg(long, value_parser = ["hermes"], conflicts_with = "json")]
    gate: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context, watch: Result<Watch>) -> Result<Exit> {
        let query = Query {
            consumer: Some(self.consumer),
            source: self.source,
            act_only: self.act_only,
            kinds: self.kinds,
        };
        let status = match async { watch?.status(&query).await }.await {
            Ok(status) => status,
            Err(failure) => return unanswered(context, failure),
        };
        if context.json || self.report {
            context.print(&status, |text| report(text, &status))?;
        } else {
            let mut lines = status.for_monitor();
            if self.gate.is_some() {
                lines += &format!("{{\"wakeAgent\": {}}}\n", status.needs_attention());
            }
            output::to_stdout(|stdout| stdout.write_all(lines.as_bytes()))?;
        }
        Ok(if status.status == State::Error {
            Exit::NoAnswer
        } else {
            Exit::Done
        })
    }
}

/// A scheduler reads stdout only, so even broken rules are an `ERROR` there.
pub fn unanswered(context: &Context, failure: Failure) -> Result<Exit> {
    if failure.is_usage {
        return Err(failure);
    }
    let status = Status::of_failure(&failure, Clock::system().now());
    context
        .print(&status, |text| text.line(status.for_monitor()))
        .map(|_| Exit::NoAnswer)
}

fn report(text: &mut Text, status: &Status) {
    for error in &status.errors {
        text.line(format!("Error: {error}"));
    }
    for warning in &status.warnings {
        text.line(format!("Warning: {warning}"));
    }
    if status.status == State::Idle {
        text.line("Every source was read, and nothing is pending.");
    }
    let by_consumer = status.items.iter().into_group_map_by(|item| &item.consumer);
    for (consumer, items) in by_consumer.into_iter().sorted_by_key(|(name, _)| *name) {
        let work = items.iter().filter(|item| item.actionable).count();
        text.line(format!(
            "{consumer}: {work} to do, {} advisory",
            items.len() - work
        ));
        for item in items {
            let day = item
                .time
                .map(|time| time.to_string().chars().take(10).collect::<String>())
                .unwrap_or_default();
            let word = if item.actionable { "  do" } else { "  note" };
            text.row(&[&word, &item.kind, &item.path, &day, &item.title]);
        }
        if let Some(more) = status.more.get(consumer) {
            text.line(format!("  and {}, past max_items", count(*more, "item")));
        }
    }
}
