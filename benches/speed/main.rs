//! Times Headwater beside the baseline for each job, in one run.
//!
//! `cargo bench -- [JOB…] [--repositories DIR]`

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

mod hub;
mod timing;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Args {
    /// The jobs to time [default: all]
    #[arg(value_parser = ["hub"])]
    jobs: Vec<String>,
    /// A folder of git repositories, to use in place of generated ones
    #[arg(long)]
    repositories: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    let chosen = |job: &str| args.jobs.is_empty() || args.jobs.iter().any(|chosen| chosen == job);
    println!("| Work | Headwater | Baseline | Ratio |\n|---|--:|--:|--:|");
    if chosen("hub") {
        hub::run(args.repositories.as_deref());
    }
}
