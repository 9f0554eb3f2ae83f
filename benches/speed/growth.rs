//! Each command on a small input, a large one, and ten times that. None should grow faster than its job.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::{Command, Stdio};

use headwater_testkit::corpus;
use itertools::Itertools;

use crate::timing::{compare, headwater, scratch, time};

/// In order, as each works on what the ones before it left.
const LINES: [&str; 40] = [
    "config set backlog.namespace.high 100000",
    "config set backlog.platform.high 100000",
    "sync SKILLS --namespace github",
    "sync",
    "source rescan 1",
    "sync SKILLS",
    "source list",
    "source show 1",
    "source runs",
    "status",
    "review list",
    "review show 1",
    "review reject 1",
    "review approve --all --reason bench",
    "skill list",
    "skill search skill 7",
    "skill show @github/skill-7",
    "skill diff @github/skill-7",
    "collection add @github/kit @github/skill-7",
    "install @github/skill-7",
    "update",
    "skill yank @github/skill-7@1.0.0",
    "audit",
    "check",
    "backup copy",
    "restore copy --data restored",
    "source ignore 1 skills/group-1",
    "source remove 1",
    "watch init BLOG",
    "watch seed",
    "watch status",
    "manifest snapshot --input rows.jsonl --output manifest.gz WEEK",
    "manifest plan --current manifest.gz --output plan.json",
    "transcript --input rows.jsonl --output-dir days",
    "journal init",
    "journal record --input rows.jsonl WEEK",
    "journal pending --consumer ingest",
    "journal show",
    "journal verify",
    "pause",
];
const WEEK: &str = "--provider bench --source-key bench --coverage-start 2026-09-01T00:00:00Z --coverage-end 2026-10-01T00:00:00Z --observed-at 2026-10-01T00:00:00Z";

pub fn run() {
    let mut results = BTreeMap::<usize, Vec<String>>::new();
    for size in [20, 2000, 20_000] {
        let (skills, blog, folder) = (corpus::skills(7, size, 0), corpus::blog(size), scratch());
        corpus::chat_rows(
            25 * size,
            1,
            std::io::BufWriter::new(File::create(folder.path().join("rows.jsonl")).unwrap()),
        );
        for (place, line) in LINES.iter().enumerate() {
            let line = line
                .replace("WEEK", WEEK)
                .replace("SKILLS", skills.path().to_str().unwrap())
                .replace("BLOG", blog.path().to_str().unwrap());
            let run = time(
                headwater()
                    .current_dir(&folder)
                    .env("HEADWATER_DATA", "data")
                    .args(line.split(' '))
                    .stdin(Stdio::null())
                    .stderr(Stdio::null()),
            );
            results
                .entry(place)
                .or_default()
                .push(format!("{:.0} ms", run.seconds * 1000.0));
        }
    }
    println!(
        "\n| Skills and pages; 25 times as many rows | 20 | 2,000 | 20,000 |\n|---|--:|--:|--:|"
    );
    results.iter().for_each(|(place, cells)| {
        println!("| `{}` | {} |", LINES[*place], cells.iter().join(" | "))
    });
}

pub fn starts() {
    let data = scratch();
    for line in ["journal init", "team create tea --data hub"] {
        time(headwater().current_dir(data.path()).args(line.split(' ')));
    }
    for line in [
        "--version",
        "journal show",
        "watch --help",
        "skill list",
        "status",
    ] {
        let ours = || {
            time(
                headwater()
                    .current_dir(data.path())
                    .env("HEADWATER_DATA", "hub")
                    .args(line.split(' ')),
            )
        };
        compare(&format!("`{line}`, against `git --version`"), ours, || {
            time(Command::new("git").arg("--version"))
        });
    }
}
