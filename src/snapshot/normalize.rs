//! `headwater normalize`: an export as rows, with the evidence for them.

use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use headwater_readers::{Export, Window, discord, discrawl, feed, issues, mail, slack};
use headwater_snapshot::{Completeness, Evidence, Instant, Interval, files};

use super::{now, warn};
use crate::choice::one_of;
use crate::context::{Context, github};
use crate::output::{Exit, Failure, Result, count, remark};
use crate::runtime::on_one_thread;

/// The commands under `normalize`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// One channel of a Discrawl archive
    #[command(mut_arg("since", |arg| arg.required(true)))]
    #[command(mut_arg("before", |arg| arg.required(true)))]
    Discrawl {
        /// Discrawl's config, which names the archive [default: its usual places]
        #[arg(long, value_name = "FILE", env = "DISCRAWL_CONFIG")]
        config: Option<PathBuf>,
        /// The archive itself, in place of --config
        #[arg(long, value_name = "FILE")]
        input: Option<PathBuf>,
        /// An id or a name
        #[arg(long)]
        channel: String,
        /// The guild's id, if several have a channel of that name
        #[arg(long, value_name = "ID")]
        guild: Option<String>,
        /// Read the channel's threads too
        #[arg(long, value_parser = ["include"])]
        threads: Option<String>,
        #[command(flatten)]
        common: Common,
    },
    /// A DiscordChatExporter JSON file
    Discord {
        #[arg(long, value_name = "FILE")]
        input: PathBuf,
        /// The exporter ran without --filter, so the file proves deletions between its first and
        /// last message
        #[arg(long)]
        unfiltered: bool,
        #[command(flatten)]
        common: Common,
    },
    /// A Slack workspace export
    Slack {
        /// The zip, or its folder
        #[arg(long, value_name = "PATH")]
        input: PathBuf,
        /// An id or a name [default: every channel]
        #[arg(long)]
        channel: Option<String>,
        #[command(flatten)]
        common: Common,
    },
    /// An mbox, a Maildir or .eml files
    Mail {
        #[arg(long, value_name = "PATH")]
        input: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    /// An RSS, Atom or JSON feed
    Feed {
        #[arg(long, value_name = "FILE|URL")]
        input: String,
        /// What identifies an item
        #[arg(long, default_value = "link", value_parser = one_of::<feed::Key>())]
        key: feed::Key,
        #[command(flatten)]
        common: Common,
    },
    /// A GitHub repository's issues and their comments
    Issues {
        #[arg(long, value_name = "OWNER/REPO", visible_alias = "repo")]
        input: String,
        #[command(flatten)]
        common: Common,
    },
}

/// The options that every reader takes.
#[derive(clap::Args)]
pub struct Common {
    /// The start of the interval, with an offset
    #[arg(long, value_name = "TIME")]
    since: Option<Instant>,
    /// Its end, which is not included
    #[arg(long, value_name = "TIME")]
    before: Option<Instant>,
    /// The rows; `-` is stdout, and a name ending in .gz is compressed
    #[arg(long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Where the evidence goes [default: OUTPUT.evidence.json]
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// The source's stable key, in place of the one that the export gives
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    source_key: Option<String>,
    /// When the source was captured, if its files have been copied since
    #[arg(long, value_name = "TIME")]
    captured_at: Option<Instant>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (export, common) = match self {
            Self::Discrawl {
                config,
                input,
                channel,
                guild,
                threads,
                common,
            } => {
                let database =
                    input.map_or_else(|| discrawl::database_path(config.as_deref()), Ok)?;
                let selection = discrawl::Selection {
                    channel: &channel,
                    guild: guild.as_deref(),
                    threads: match threads {
                        Some(_) => discrawl::Threads::Included,
                        None => discrawl::Threads::LeftOut,
                    },
                };
                let window = common.window(context, &database)?;
                let (export, summary) = discrawl::read(&database, &selection, &window)?;
                let evidence = common.write(context, export)?;
                remark(summary);
                if evidence.completeness == Completeness::Partial {
                    tell(&evidence);
                }
                return Ok(Exit::Done);
            }
            Self::Discord {
                input,
                unfiltered,
                common,
            } => {
                let window = common.window(context, &input)?;
                let filter = if unfiltered {
                    discord::Filter::NotUsed
                } else {
                    discord::Filter::Unknown
                };
                (discord::read(&input, filter, &window)?, common)
            }
            Self::Slack {
                input,
                channel,
                common,
            } => {
                let window = common.window(context, &input)?;
                let source_key = common.source_key.clone();
                let export = slack::read(&input, channel.as_deref(), source_key, &window)?;
                (export, common)
            }
            Self::Mail { input, common } => {
                let window = common.window(context, &input)?;
                let export = mail::read(&input, common.source_key.clone(), &window)?;
                (export, common)
            }
            Self::Feed { input, key, common } => {
                let window = common.window(context, input.as_ref())?;
                let export =
                    on_one_thread(feed::read(&input, key, common.source_key.clone(), &window))?;
                (export, common)
            }
            Self::Issues { input, common } => {
                let window = common.window(context, "".as_ref())?;
                let export = on_one_thread(issues::read(&github()?, &input, &window))?;
                let evidence = common.write(context, export)?;
                tell(&evidence);
                return Ok(match evidence.completeness {
                    Completeness::Complete => Exit::Done,
                    Completeness::Partial | Completeness::Unknown => Exit::InPart,
                });
            }
        };
        tell(&common.write(context, export)?);
        Ok(Exit::Done)
    }
}

impl Common {
    /// Checks the options, before anything is read.
    fn window(&self, context: &Context, input: &Path) -> Result<Window> {
        if context.json && files::is_standard(&self.output) {
            return Err(
                Failure::usage("--json prints the evidence, so the rows need a file")
                    .hint("Give --output FILE"),
            );
        }
        for output in self.evidence.iter().chain([&self.output]) {
            files::keep_apart(output, [input])?;
        }
        if let (Some(since), Some(before)) = (self.since, self.before) {
            Interval::new(since, before)?;
        }
        Ok(Window {
            since: self.since,
            before: self.before,
            captured_at: self.captured_at,
            now: now(),
        })
    }

    fn write(self, context: &Context, mut export: Export) -> Result<Evidence> {
        export.source.key = self.source_key.unwrap_or(export.source.key);
        warn(&export.warnings);
        let is_file = !files::is_standard(&self.output)
            && self.output.metadata().map_or(true, |found| found.is_file());
        let beside = is_file.then(|| Evidence::path_beside(&self.output));
        let evidence = export.write(&self.output, self.evidence.or(beside).as_deref())?;
        context.print(&evidence, |_| {}).map(|_| evidence)
    }
}

/// Says on stderr what was read, and how complete it is.
fn tell(evidence: &Evidence) {
    let Evidence {
        source_key,
        completeness,
        reason,
        ..
    } = evidence;
    let rows = count(evidence.item_count, "row");
    remark(headwater_core::one_line(&format!(
        "{rows} from {source_key}; {completeness}: {reason}"
    )));
}
