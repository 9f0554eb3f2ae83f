//! `headwater journal`: the commands, and their options.

mod print;
mod versions;

use std::path::PathBuf;

use headwater_snapshot::journal::{Journal, Keep};
use serde_json::json;

use super::{Rows, now};
use crate::context::Context;
use crate::output::{Exit, Result, count};

/// The options of `journal`.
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
                let folder = self.journal.display();
                text.line(format!(
                    "The journal in {folder} has the id {}.",
                    journal.id
                ));
                text.line(
                    "Give that as --journal-id in unattended jobs, \
                     so that they stop if it is ever replaced.",
                );
            }),
            Command::Record {
                rows,
                dry_run,
                no_retain,
            } => {
                let keep = if dry_run {
                    Keep::Nothing
                } else if no_retain {
                    Keep::Manifest
                } else {
                    Keep::ManifestAndRows
                };
                let recorded = journal.record(&(*rows).into(), keep, now())?;
                print::recorded(context, recorded, keep)
            }
            Command::Pending {
                consumer,
                sample,
                source_key,
            } => {
                let pending = journal.pending(&consumer, source_key.as_deref(), sample)?;
                if context.json {
                    context.print(&pending, |_| {})
                } else {
                    print::pending(&pending)
                }
            }
            Command::Ack {
                consumer,
                versions,
                derived,
            } => {
                let versions = versions::read(&versions, &consumer)?;
                let acked = journal.ack(&consumer, &versions, derived.as_deref())?;
                context.print(&acked, |text| {
                    let items = count(acked.acked, "item");
                    text.line(format!("Acked {items}; {} had been.", acked.passed));
                })
            }
            Command::Show { source_key } => {
                let sources = journal.show(source_key.as_deref())?;
                context.print(&json!({ "id": journal.id, "sources": sources }), |text| {
                    let how_many = count(sources.len(), "source");
                    text.line(format!("Journal {}, with {how_many}", journal.id));
                    for source in &sources {
                        print::source(text, source);
                    }
                })
            }
            Command::Verify => {
                let found = journal.verify()?;
                context.print(&found, |text| print::verified(text, &found))?;
                Ok(if found.problems.is_empty() {
                    Exit::Done
                } else {
                    Exit::Failed
                })
            }
        }
    }
}
