//! Near copies: what they cost as a hub grows, and on real skills how well they are found.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use headwater_protocol::api::ReviewItem;
use headwater_testkit::{Repo, git};
use itertools::Itertools;
use tempfile::TempDir;

use crate::timing::{folders_in, headwater, scratch, time};

const NEAR: f64 = 0.85;
/// A claim is unrelated if neither text has so much of the other.
const RELATED: f64 = 0.5;
const SKILLS_IN_A_REPOSITORY: usize = 2500;

pub fn run(repositories: Option<&Path>) {
    match repositories {
        Some(folder) => accuracy(&folders_in(folder)),
        None => cost(),
    }
}

/// A hub whose queue has room for everything.
struct Hub(TempDir);

impl Hub {
    fn new() -> Self {
        let hub = Self(scratch());
        for key in ["backlog.platform.high", "backlog.namespace.high"] {
            time(hub.command().args(["config", "set", key, "1000000"]));
        }
        hub
    }

    fn command(&self) -> Command {
        let mut command = headwater();
        command.env("HEADWATER_DATA", self.0.path());
        command
    }

    fn queue(&self) -> Vec<ReviewItem> {
        let mut list = self.command();
        list.args(["review", "list", "--json"])
            .stdout(std::process::Stdio::piped());
        serde_json::from_slice(&list.output().unwrap().stdout).unwrap()
    }
}

fn cost() {
    println!(
        "\n| Contents | First sync | `review list` | Of one source | With a copy |\n|--:|--:|--:|--:|--:|"
    );
    for contents in [10_000, 100_000] {
        let repos = generated(contents);
        let hub = Hub::new();
        let sync = time(hub.command().arg("sync").args(repos.iter().map(Repo::path)));
        let list = time(hub.command().args(["review", "list"]));
        let part = time(hub.command().args(["review", "list", "--source", "1"]));
        let with_copies = hub
            .queue()
            .iter()
            .filter(|item| !item.copies.is_empty())
            .count();
        println!(
            "| {contents} | {:.1} s | {:.2} s | {:.2} s | {with_copies} |",
            sync.seconds, list.seconds, part.seconds,
        );
    }
}

/// A tenth are made from one template, and a quarter are an earlier one with some words changed.
pub fn generated(contents: usize) -> Vec<Repo> {
    let mut rng = Rng::with_seed(7);
    let mut texts: Vec<Vec<u16>> = Vec::new();
    for _ in 0..contents {
        let mut words = match rng.u8(..100) {
            _ if texts.is_empty() => None,
            0..10 => Some(texts[0].clone()),
            10..35 => Some(texts[rng.usize(..texts.len())].clone()),
            _ => None,
        }
        .unwrap_or_else(|| (0..300).map(|_| rng.u16(..)).collect());
        for _ in 0..3 {
            words[rng.usize(..300)] = rng.u16(..);
        }
        texts.push(words);
    }
    let repo_of = |(part, texts): (usize, &[Vec<u16>])| {
        let repo = Repo::default();
        for (number, words) in texts.iter().enumerate() {
            let body = words.iter().map(|word| format!("w{word}")).join(" ");
            repo.skill(&format!("skills/s{part}-{number}"), &body);
        }
        repo.commit();
        repo
    };
    texts
        .chunks(SKILLS_IN_A_REPOSITORY)
        .enumerate()
        .map(repo_of)
        .collect()
}

/// Compares what the queue claims with the true shares, worked out from every run of every text.
fn accuracy(folders: &[PathBuf]) {
    let hub = Hub::new();
    // A package that fails makes the exit code 4.
    hub.command().arg("sync").args(folders).output().unwrap();
    let items = hub.queue();
    let runs: HashMap<i64, HashSet<String>> =
        items.iter().map(|item| (item.id, runs_of(item))).collect();
    let mut holders = HashMap::<&str, Vec<i64>>::new();
    for (&item, own) in &runs {
        for run in own {
            holders.entry(run).or_default().push(item);
        }
    }
    let (mut near, mut found, mut claims, mut unrelated) = (0, 0, 0, 0);
    for item in &items {
        let own = &runs[&item.id];
        let mut shared = own.iter().flat_map(|run| &holders[&**run]).counts();
        shared.remove(&item.id);
        let share = |other: i64, of: &HashSet<String>| {
            shared
                .get(&other)
                .map_or(0.0, |count| *count as f64 / of.len() as f64)
        };
        if shared.keys().any(|other| share(**other, own) >= NEAR) {
            near += 1;
            found += u32::from(item.copies.iter().any(|copy| share(copy.item, own) >= NEAR));
        }
        for copy in item.copies.iter().filter(|copy| !copy.is_equal()) {
            claims += 1;
            unrelated +=
                u32::from(share(copy.item, own).max(share(copy.item, &runs[&copy.item])) < RELATED);
        }
    }
    println!(
        "\n| Skills | With a near copy | Found | Claims of a near copy | Unrelated |\n|--:|--:|--:|--:|--:|"
    );
    println!(
        "| {} | {near} | {found} | {claims} | {unrelated} |",
        items.len()
    );
}

/// Words are split at spaces here, which is not how the hub splits them.
fn runs_of(item: &ReviewItem) -> HashSet<String> {
    let file = format!(
        "HEAD:{}",
        headwater_core::path::join(&item.path, "SKILL.md")
    );
    let bytes = git(item.source.as_ref(), &["show", &file], b"");
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    let words = text.split_whitespace().collect_vec();
    words.windows(5).map(|run| run.join(" ")).collect()
}
