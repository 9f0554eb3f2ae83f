//! The command line: parse, call, print.

mod context;
mod hub;
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::context::Context;
use crate::output::{Exit, Result};

/// Mirror, review and serve agent Skills, in step with where they come from.
#[derive(Parser)]
#[command(name = "headwater", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Run the hub: its pages, its API and a worker
    Serve(hub::serve::Args),
    /// Bring sources up to date, and wait until their packages are ready for review
    Sync(hub::sync::Args),
    /// Collect packages for a hub on another machine
    Worker(hub::worker::Args),
    /// Manage the repositories that the hub follows
    #[command(subcommand)]
    Source(hub::source::Command),
    /// Decide what gets published
    #[command(subcommand)]
    Review(hub::review::Command),
    /// Look at published skills
    #[command(subcommand)]
    Skill(hub::skill::Command),
    /// Write published skills into a folder
    Install(hub::install::Args),
    /// Read and change the hub's settings
    #[command(subcommand)]
    Config(hub::config::Command),
}

fn main() -> ExitCode {
    let Cli { command, context } = Cli::parse();
    run(command, &context).unwrap_or_else(output::explain).into()
}

fn run(command: Command, context: &Context) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        match command {
            Command::Serve(args) => args.run(context).await,
            Command::Sync(args) => args.run(context).await,
            Command::Worker(args) => args.run(context).await,
            Command::Source(command) => command.run(context).await,
            Command::Review(command) => command.run(context).await,
            Command::Skill(command) => command.run(context).await,
            Command::Install(args) => args.run(context).await,
            Command::Config(command) => command.run(context).await,
        }
    });
    // All that matters is durable by now. A download that was given up on need not finish.
    runtime.shutdown_background();
    exit
}
