//! The `watch` commands. None of them needs a hub or a clone.

mod run;
mod status;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use headwater_core::Clock;
use headwater_watch::{Draft, Start, Surroundings, Watch, monitor};
use itertools::Itertools;
use serde_json::json;

use crate::context::{Context, github, secret};
use crate::output::{self, Exit, Failure, Result, count, warn};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    setup: Setup,
}

#[derive(clap::Args)]
struct Setup {
    /// The rules; cursors are kept beside them
    #[arg(long, global = true, value_name = "FILE", default_value = "rules.json")]
    rules: PathBuf,
    /// How long to wait for a head check or a feed; a download gets ten times as long
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write rules for a repository
    Init {
        /// OWNER/REPO on GitHub, a repository's URL, or a local path
        repo: String,
        /// Follow this branch, not the default one
        #[arg(long)]
        branch: Option<String>,
        /// The feed of the site that is built from it
        #[arg(long, value_name = "FILE|URL")]
        feed: Option<String>,
        #[arg(long, value_name = "NAME", default_value = "main")]
        consumer: String,
        /// The files to watch; give it again for more [default: **/*.md]
        #[arg(long, value_name = "GLOB")]
        include: Vec<String>,
    },
    /// Say what is pending; never moves a cursor
    Status(status::Args),
    /// Give a consumer its first cursor, by default at the current commit
    Seed {
        #[arg(long, value_name = "NAME|all", default_value = "all")]
        consumer: String,
        /// Start with nothing, so that every page is new
        #[arg(long, conflicts_with = "from")]
        empty: bool,
        /// Start from a JSON map of path to blob id or SHA-256
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// Replace a cursor that exists
        #[arg(long)]
        force: bool,
    },
    /// Record that a consumer has dealt with these versions
    Ack {
        #[arg(long, value_name = "NAME")]
        consumer: String,
        /// With none, reads lines of `status` from stdin
        #[arg(value_name = "PATH@VERSION")]
        items: Vec<String>,
        /// Ack every advisory that there is now
        #[arg(long, conflicts_with = "items")]
        advisory: bool,
    },
    /// Run a command for each actionable item, and ack those where it succeeds
    Run(run::Args),
    /// Print a file at the version that was reported, or at the head
    Show {
        #[arg(value_name = "PATH[@VERSION]")]
        item: String,
    },
    /// Prove, in a scratch copy, that each kind of change is seen under these rules
    Verify {
        #[arg(long, value_name = "NAME|all", default_value = "all")]
        consumer: String,
    },
}

impl Setup {
    fn surroundings(&self) -> Result<Surroundings> {
        let time_limit = Duration::from_secs(self.timeout.into());
        Ok(Surroundings {
            github: github()?,
            git_token: secret("HEADWATER_GIT_TOKEN"),
            clock: Clock::system(),
            time_limit,
        })
    }

    fn open(&self) -> Result<Watch> {
        Watch::open(&self.rules, self.surroundings()?)
    }
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let setup = &self.setup;
        match self.command {
            Command::Init {
                repo,
                branch,
                feed,
                consumer,
                include,
            } => {
                let draft = Draft {
                    repo,
                    branch,
                    feed,
                    consumer,
                    include,
                };
                let (rules, pages) =
                    headwater_watch::init(&setup.rules, draft, setup.surroundings()?).await?;
                context.print(&rules, |text| {
                    text.line(format!(
                        "Wrote {}, which matches {}.",
                        setup.rules.display(),
                        count(pages, "file")
                    ));
                    text.line("Next: `headwater watch seed`, then `headwater watch status`");
                })
            }
            Command::Status(args) => args.run(context, setup.open()).await,
            Command::Seed {
                consumer,
                empty,
                from,
                force,
            } => {
                let start = from.map_or(if empty { Start::Empty } else { Start::Now }, Start::From);
                let seeded = setup.open()?.seed(&consumer, &start, force).await?;
                for one in &seeded {
                    let blind = |spot| {
                        format!(
                            "consumer `{}`: {spot} matches no file; check the rules",
                            one.consumer
                        )
                    };
                    warn(&one.blind_spots.iter().map(blind).collect_vec());
                }
                context.print(&seeded, |text| {
                    seeded.iter().for_each(|one| {
                        text.line(format!(
                            "Seeded `{}` with {} of {}.",
                            one.consumer,
                            one.entries,
                            count(one.pages, "file")
                        ))
                    });
                })
            }
            Command::Ack {
                consumer,
                items,
                advisory,
            } => {
                let acked = ack(&setup.open()?, &consumer, &items, advisory).await?;
                context.print(&json!({ "acked": acked }), |text| {
                    text.line(format!("Acked {}.", count(acked, "item")))
                })
            }
            Command::Run(args) => args.run(context, setup.open()).await,
            Command::Show { item } => {
                let (path, version) = monitor::parse_pair(&item)
                    .map_or((item, None), |(path, version)| (path, Some(version)));
                let content = setup.open()?.show(&path, version.as_ref()).await?;
                if context.json {
                    return context.print(
                        &json!({ "path": path, "content": String::from_utf8_lossy(&content) }),
                        |_| {},
                    );
                }
                output::to_stdout(|stdout| stdout.write_all(&content))
            }
            Command::Verify { consumer } => {
                let checks = setup.open()?.verify(&consumer).await?;
                let passed = checks.iter().filter(|check| check.passed).count();
                context.print(&checks, |text| {
                    checks.iter().for_each(|one| {
                        text.row(&[
                            &if one.passed { "ok" } else { "FAILED" },
                            &one.consumer,
                            &one.name,
                        ])
                    });
                    text.line(format!(
                        "{passed} of {} passed",
                        count(checks.len(), "check")
                    ));
                })?;
                Ok(if passed == checks.len() {
                    Exit::Done
                } else {
                    Exit::Failed
                })
            }
        }
    }
}

async fn ack(watch: &Watch, consumer: &str, typed: &[String], advisory: bool) -> Result<usize> {
    // It would wait for ever for the lock that its own `run` holds.
    if std::env::var(run::CONSUMER).is_ok_and(|running| running == consumer)
        && std::env::var_os(run::FILE).is_some()
    {
        return Err(Failure::usage("`ack` was called from inside `run`")
            .hint("`run` acks an item when its command exits with 0"));
    }
    if advisory {
        let (acked, warnings) = watch.ack_advisories(consumer).await?;
        warn(&warnings);
        return Ok(acked);
    }
    let items = match typed.iter().all(|item| item == "-") {
        true if io::stdin().is_terminal() => {
            return Err(Failure::usage("there is nothing to ack")
                .hint("Give PATH@VERSION, or pipe in lines from `status`"));
        }
        true => monitor::parse_lines(&headwater_core::read_text(io::stdin())?, consumer)?,
        false => typed
            .iter()
            .map(|item| monitor::parse_pair(item))
            .try_collect()?,
    };
    warn(&watch.ack(consumer, &items)?);
    Ok(items.len())
}
