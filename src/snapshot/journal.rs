use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use headwater_core::{one_line, quote_field, unquote_field};
use headwater_snapshot::journal::{Journal, Keep, Pending, Recorded, SourceStatus};
use headwater_snapshot::{Counts, Interval};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::{Rows, now, warn};
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result, Text, count, remark};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The journal's folder
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "HEADWATER_JOURNAL",
        default_value = "journal"
    )]
    journal: PathBuf,
    /// Stop unless the journal has this id, which `init` printed
    #[arg(long, global = true, value_name = "ID", env = "HEADWATER_JOURNAL_ID")]
    journal_id: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a journal
    Init,
    /// Plan rows against the earlier snapshots of their source, and keep them as a new one
    Record {
        #[command(flatten)]
        rows: Box<Rows>,
        /// Only plan
        #[arg(long)]
        dry_run: bool,
        /// Keep no raw rows
        #[arg(long)]
        no_retain: bool,
    },
    /// List what a consumer has not acked: ID@VERSION, kind, source and row
    Pending {
        #[arg(long, value_name = "NAME")]
        consumer: String,
        /// Only so many, spread over the whole list
        #[arg(long, value_name = "N")]
        sample: Option<usize>,
        /// Only this source
        #[arg(long, value_name = "KEY")]
        source_key: Option<String>,
    },
    /// Record that a consumer has dealt with these versions
    Ack {
        #[arg(long, value_name = "NAME")]
        consumer: String,
        /// With none, reads what `pending` printed from stdin
        #[arg(value_name = "ID@VERSION")]
        versions: Vec<String>,
        /// Link the record that was made of them to their snapshots
        #[arg(long, value_name = "RECORD", visible_alias = "link")]
        derived: Option<String>,
    },
    /// Show each source's coverage, and each consumer's progress
    Show {
        /// Only this source
        #[arg(long, value_name = "KEY")]
        source_key: Option<String>,
    },
    /// Read back every page, attachment, row and link
    Verify,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let expected = self.journal_id.as_deref().filter(|id| !id.is_empty());
        let journal = match self.command {
            Command::Init if expected.is_none() => Journal::init(&self.journal)?,
            _ => Journal::open(&self.journal, expected)?,
        };
        match self.command {
            Command::Init => context.print(&journal, |text| {
                text.line(format!("The journal in {} has the id {}.", self.journal.display(), journal.id));
                text.line(
                    "Give that as --journal-id in unattended jobs, so that they stop if it is ever replaced.",
                );
            }),
            Command::Record { rows, dry_run, no_retain } => {
                let keep = if dry_run {
                    Keep::Nothing
                } else if no_retain {
                    Keep::Manifest
                } else {
                    Keep::ManifestAndRows
                };
                print_recorded(context, journal.record(&(*rows).into(), keep, now())?, dry_run)
            }
            Command::Pending { consumer, sample, source_key } => {
                let pending = journal.pending(&consumer, source_key.as_deref(), sample)?;
                if context.json { context.print(&pending, |_| {}) } else { print_pending(&pending) }
            }
            Command::Ack { consumer, versions, derived } => {
                let versions = match &versions[..] {
                    [] => versions_on_stdin(&consumer)?,
                    [dash] if dash == "-" => versions_on_stdin(&consumer)?,
                    typed => typed.iter().map(|text| parse_version(text)).try_collect()?,
                };
                let acked = journal.ack(&consumer, &versions, derived.as_deref())?;
                context.print(&acked, |text| {
                    text.line(format!("Acked {}; {} had been.", count(acked.acked, "item"), acked.passed))
                })
            }
            Command::Show { source_key } => {
                let sources = journal.show(source_key.as_deref())?;
                context.print(&json!({ "id": journal.id, "sources": sources }), |text| {
                    text.line(format!("Journal {}, with {}", journal.id, count(sources.len(), "source")));
                    sources.iter().for_each(|source| show(text, source));
                })
            }
            Command::Verify => {
                let found = journal.verify()?;
                context.print(&found, |text| {
                    found.problems.iter().for_each(|problem| text.line(problem));
                    let read = [
                        (found.sources, "source"),
                        (found.snapshots, "snapshot"),
                        (found.cursors, "cursor"),
                        (found.links, "link"),
                    ];
                    text.line(format!(
                        "Read {}: {}.",
                        read.map(|(n, noun)| count(n, noun)).join(", "),
                        count(found.problems.len(), "problem")
                    ));
                })?;
                Ok(if found.problems.is_empty() { Exit::Done } else { Exit::Failed })
            }
        }
    }
}

fn print_recorded(
    context: &Context,
    Recorded {
        header,
        mut plan,
        page,
        is_new,
        warnings,
    }: Recorded,
    dry_run: bool,
) -> Result<Exit> {
    warn(&warnings);
    if context.json {
        plan.annotate("recorded", json!(is_new && !dry_run));
        plan.annotate("page", json!(page));
        return output::to_stdout(|stdout| plan.write(stdout));
    }
    context.print(&(), |text| {
        let Counts { added, changed, deleted, unchanged, unresolved_missing } = plan.counts;
        text.line(format!("{}: {}, {}", header.source, count(header.item_count, "item"), header.coverage.completeness));
        text.line(format!("{added} added, {changed} changed, {deleted} deleted, {unchanged} unchanged, {unresolved_missing} unresolved"));
        text.line(match (is_new, dry_run) {
            (false, _) => format!("Recorded already, as {page}"),
            (true, true) => "Nothing was recorded.".into(),
            (true, false) => format!("Recorded as {page}. Next: `headwater journal pending --consumer NAME`"),
        });
    })
}

fn print_pending(pending: &Pending) -> Result<Exit> {
    remark(format!(
        "{} pending for {}",
        count(pending.total, "item"),
        pending.consumer
    ));
    output::to_stdout(|stdout| {
        pending.items.iter().try_for_each(|item| {
            let name = quote_field(&format!("{}@{}", item.id, item.version), &[]);
            let row = match (&item.row, item.export_again) {
                (Some(row), _) => row.get().replace(['\t', '\r'], " "),
                (None, Some(interval)) => format!("export again: {interval}"),
                (None, None) => String::new(),
            };
            writeln!(
                stdout,
                "{name}\t{}\t{}\t{row}",
                item.kind,
                one_line(&item.source_key)
            )
        })
    })
}

fn parse_version(text: &str) -> Result<(String, String)> {
    let text = unquote_field(text);
    let (id, version) = text.rsplit_once('@').ok_or_else(|| {
        Failure::usage(format!("`{text}` names no version"))
            .hint("Give ID@VERSION as `headwater journal pending` printed it")
    })?;
    Ok((id.into(), version.trim().into()))
}

/// Takes either form of `pending`'s output.
fn versions_on_stdin(consumer: &str) -> Result<Vec<(String, String)>> {
    #[derive(Deserialize)]
    struct Document {
        consumer: Option<String>,
        items: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Item {
        id: String,
        version: String,
    }
    if io::stdin().is_terminal() {
        return Err(Failure::usage("there is nothing to ack")
            .hint("Give ID@VERSION, or pipe in lines from `pending`"));
    }
    let text = headwater_core::read_text(io::stdin())?;
    if !text.trim_start().starts_with('{') {
        return text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .filter_map(|line| line.split('\t').next())
            .map(parse_version)
            .collect();
    }
    let document: Document = serde_json::from_str(&text).map_err(|error| {
        Failure::new(format!(
            "stdin is not what `pending --json` prints: {error}"
        ))
    })?;
    if let Some(other) = document.consumer.filter(|other| other != consumer) {
        return Err(Failure::new(format!(
            "these items were pending for `{other}`, not `{consumer}`"
        ))
        .hint("Check --consumer"));
    }
    Ok(document
        .items
        .into_iter()
        .map(|item| (item.id, item.version))
        .collect())
}

fn show(text: &mut Text, source: &SourceStatus) {
    text.line("");
    text.line(format!(
        "{} ({}): {}, {} deleted",
        source.source_key,
        source.provider,
        count(source.items, "item"),
        source.deleted
    ));
    let mut list = |name, intervals: &[Interval]| {
        intervals
            .iter()
            .for_each(|interval| text.row(&[&name, interval]))
    };
    list("  covered", &source.covered);
    list("  uncovered", &source.uncovered);
    for page in &source.snapshots {
        let facts = format!(
            "{}, {}, observed {}, {}",
            page.interval(),
            page.completeness,
            page.observed_at,
            count(page.item_count, "item")
        );
        text.row(&[&"  snapshot", &facts]);
    }
    for one in &source.consumers {
        text.row(&[
            &"  consumer",
            &format!(
                "{}: {} acked, {} pending, {}",
                one.consumer,
                one.acked,
                one.pending,
                count(one.links.len(), "link")
            ),
        ]);
    }
}
