//! Times Headwater beside the baseline for each job, in one run.
//!
//! `cargo bench -- [JOB…] [--repositories DIR]`

#![allow(
    clippy::unwrap_used,
    reason = "a benchmark that cannot run should stop"
)]

mod company;
mod copies;
mod estate;
mod following;
mod growth;
mod hub;
mod incident;
mod load;
mod migration;
mod pages;
mod plugins;
mod readers;
mod replay;
mod scale;
mod scan;
mod search;
mod serving;
mod snapshot;
mod soak;
mod timing;
mod verify;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

const JOBS: [&str; 22] = [
    "company",
    "copies",
    "following",
    "growth",
    "hub",
    "incident",
    "load",
    "migration",
    "pages",
    "plugins",
    "readers",
    "relevance",
    "replay",
    "starts",
    "scale",
    "scan",
    "search",
    "serving",
    "snapshot",
    "soak",
    "verify",
    "watch",
];

#[derive(Parser)]
struct Args {
    /// The jobs to time [default: all]
    #[arg(value_parser = JOBS)]
    jobs: Vec<String>,
    /// A folder of git repositories, to use in place of generated ones
    #[arg(long)]
    repositories: Option<PathBuf>,
    /// A PostgreSQL server, for the jobs on a large hub [default: SQLite]
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
    /// How many rows a snapshot has
    #[arg(long, default_value_t = 1_000_000)]
    rows: usize,
    /// How many times smaller the large skill and the uploads of `load` are
    #[arg(long, default_value = "1")]
    shrink: std::num::NonZeroUsize,
    /// How many skills the hubs of `incident`, `migration` and `search` have
    #[arg(long, default_value_t = 100_000)]
    skills: u32,
    /// The embedding model of `relevance` and `search`
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,
    /// Has `relevance` ask the half of each query set that is for tuning
    #[arg(long)]
    tuning: bool,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let chosen = |job: &str| args.jobs.is_empty() || args.jobs.iter().any(|chosen| chosen == job);
    println!("| Work | Headwater | Baseline | Ratio |\n|---|--:|--:|--:|");
    // First, while this process is small enough for its children's memory to show.
    if chosen("snapshot") {
        snapshot::run(args.rows);
    }
    if chosen("starts") {
        growth::starts();
    }
    if chosen("readers") {
        readers::run();
    }
    if chosen("watch") {
        watch::run();
    }
    if chosen("hub") {
        hub::run(args.repositories.as_deref());
    }
    if chosen("plugins") {
        plugins::run(args.repositories.as_deref());
    }
    if chosen("following") {
        following::run();
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    if chosen("growth") {
        growth::run();
    }
    if chosen("serving") {
        serving::run();
    }
    if chosen("verify") {
        verify::run(args.repositories.as_deref());
    }
    if chosen("incident") {
        runtime.block_on(incident::run(args.postgres.as_deref(), args.skills));
    }
    if chosen("company") {
        runtime.block_on(company::run(args.postgres.as_deref()));
    }
    if chosen("scan") {
        scan::run(args.repositories.as_deref());
    }
    if chosen("copies") {
        copies::run(args.repositories.as_deref());
    }
    if let Some(folder) = args.repositories.as_deref().filter(|_| chosen("replay")) {
        runtime.block_on(replay::run(folder));
    }
    if let Some(folder) = args.repositories.as_deref().filter(|_| chosen("relevance")) {
        runtime.block_on(search::relevance::run(folder, &args));
    }
    if let Some(folder) = args.repositories.as_deref().filter(|_| chosen("search")) {
        runtime.block_on(search::latency::run(folder, &args));
    }
    if chosen("migration") {
        runtime.block_on(migration::run(args.postgres.as_deref(), args.skills));
    }
    if chosen("pages") {
        runtime.block_on(pages::run(args.postgres.as_deref()));
    }
    if chosen("soak") {
        runtime.block_on(soak::run(args.postgres.as_deref()));
    }
    if chosen("scale") {
        runtime.block_on(scale::run(args.postgres.as_deref()));
    }
    if chosen("load") && !load::run(args.postgres.as_deref(), args.shrink.get()) {
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
