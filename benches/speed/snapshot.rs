//! `manifest snapshot` and `manifest plan`, beside `jq` canonicalising the same rows.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;

use headwater_testkit::corpus;

use crate::timing::{Run, headwater, median, row, scratch, time};

pub fn run(count: usize) {
    let folder = scratch();
    let folder = folder.path();
    let observe = |words: &str, day: usize| {
        let mut command = headwater();
        command.current_dir(folder).args(words.split(' ')).args([
            "--provider",
            "bench",
            "--source-key",
            "bench",
        ]);
        command.args([
            "--coverage-start",
            "2026-09-01T00:00:00Z",
            "--coverage-end",
            "2026-10-01T00:00:00Z",
        ]);
        command.args([
            "--completeness",
            "complete",
            "--observed-at",
            &format!("2026-10-0{day}T00:00:00Z"),
        ]);
        time(command.args(["--input", "rows.jsonl"]))
    };
    let snapshot = |day| observe(&format!("manifest snapshot --output {day}.gz"), day);
    let mut records = Vec::new();
    for journal in ["kept", "bare"] {
        time(
            headwater()
                .current_dir(folder)
                .args(["journal", "init", "--journal", journal]),
        );
    }
    for day in 1..=3 {
        corpus::chat_rows(
            count,
            day,
            BufWriter::new(File::create(folder.join("rows.jsonl")).unwrap()),
        );
        snapshot(day);
        records = ["--journal kept", "--journal bare --no-retain"]
            .map(|flags| observe(&format!("journal record {flags}"), day))
            .into();
    }
    let plan = || {
        let arguments =
            "manifest plan --current 3.gz --previous 1.gz --previous 2.gz --output plan.json";
        time(headwater().current_dir(folder).args(arguments.split(' ')))
    };
    let jq = || {
        time(
            Command::new("jq")
                .args(["-cS", ".payload"])
                .arg(folder.join("rows.jsonl")),
        )
    };
    let rounds: Vec<[Run; 3]> = (0..if count > 1_000_000 { 1 } else { 3 })
        .map(|_| [snapshot(3), plan(), jq()])
        .collect();
    let [snapshot, plan, jq] =
        [0, 1, 2].map(|side| median(rounds.iter().map(|round| round[side]).collect()));

    let megabytes = folder.join("rows.jsonl").metadata().unwrap().len() / 1_000_000;
    let size = 100.0 * (size_ratio(&folder.join("3.gz")) - 1.0);
    row(
        &format!(
            "`snapshot` of {count} rows, {megabytes} MB, in {} MiB; gzip {size:+.0}% on level 9",
            snapshot.peak_bytes >> 20
        ),
        snapshot,
        jq,
    );
    row(
        &format!(
            "`plan` of {count} items against two priors, in {} MiB",
            plan.peak_bytes >> 20
        ),
        plan,
        jq,
    );
    let both = Run {
        seconds: snapshot.seconds + plan.seconds,
        ..plan
    };
    row(
        "`journal record`, against `snapshot` plus `plan`",
        records[0],
        both,
    );
    row("The same with `--no-retain`", records[1], both);
}

fn size_ratio(gzip: &Path) -> f64 {
    let best = Command::new("sh")
        .args(["-c", "gzip -d <\"$0\" | gzip -9 | wc -c"])
        .arg(gzip)
        .output()
        .unwrap();
    gzip.metadata().unwrap().len() as f64
        / String::from_utf8(best.stdout)
            .unwrap()
            .trim()
            .parse::<f64>()
            .unwrap()
}
