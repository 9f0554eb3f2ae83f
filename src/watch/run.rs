//! `headwater watch run`: a command for each item of work.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use headwater_core::{Clock, one_line};
use headwater_watch::{Item, JobFailure, Watch};

use crate::context::Context;
use crate::output::{Exit, Failure, Result};

pub const CONSUMER: &str = "HEADWATER_CONSUMER";
pub const FILE: &str = "HEADWATER_FILE";

const AFTER_HELP: &str = "\
    The command gets HEADWATER_PATH, HEADWATER_KIND and HEADWATER_FILE, a file of the content,\n\
    and also HEADWATER_VERSION, HEADWATER_TITLE and HEADWATER_CONSUMER.\n\
    Exits with 0 if every item was acked, 1 if none was, \
    and 4 if some were or the tree was not read.";

/// The options of `watch run`.
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[arg(long, value_name = "NAME")]
    consumer: String,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    pub async fn run(self, context: &Context, watch: Result<Watch>) -> Result<Exit> {
        let job = |item: &Item, file: &Path| self.execute(item, file, context);
        let ran = match async { watch?.run(&self.consumer, job).await }.await {
            Ok(ran) => ran,
            Err(failure) => return super::status::unanswered(context, failure),
        };
        context.print(&ran, |text| {
            for warning in &ran.warnings {
                text.line(format!("WARN {warning} ({:.3})", Clock::system().now()));
            }
            for outcome in &ran.items {
                let (word, why) = outcome
                    .failure
                    .as_ref()
                    .map_or(("acked", ""), |why| ("failed", why));
                text.row(&[&word, &outcome.item.kind, &outcome.item.path, &why]);
            }
        })?;
        let failed = ran.items.iter().filter(|outcome| outcome.failure.is_some());
        Ok(match failed.count() {
            0 if ran.saw_all => Exit::Done,
            0 => Exit::InPart,
            all if all == ran.items.len() => Exit::Failed,
            _ => Exit::InPart,
        })
    }

    /// Upstream's text goes only in the environment, never through a shell.
    fn execute(&self, item: &Item, file: &Path, context: &Context) -> Result<(), JobFailure> {
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .stdin(Stdio::null())
            .env(FILE, file)
            .env(CONSUMER, &item.consumer)
            .env("HEADWATER_PATH", &item.path)
            .env("HEADWATER_KIND", item.kind.to_string())
            .env("HEADWATER_VERSION", item.version.to_string())
            .env(
                "HEADWATER_TITLE",
                format!("{:.1000}", one_line(&item.title)),
            );
        // With --json, stdout holds the document and nothing else.
        if context.json {
            command.stdout(io::stderr());
        }
        match command.status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(JobFailure::Failed(format!(
                "the command ended with {status}"
            ))),
            Err(cause) if cause.kind() == io::ErrorKind::ArgumentListTooLong => {
                Err(JobFailure::Failed("its path is too long to pass on".into()))
            }
            Err(cause) => Err(JobFailure::CannotStart(
                Failure::new(format!(
                    "job-not-started `{}`: {cause}",
                    self.command[0].display()
                ))
                .hint("Check its path, its execute bit and its `#!` line"),
            )),
        }
    }
}
