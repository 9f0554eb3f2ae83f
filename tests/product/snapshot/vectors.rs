//! What the reference script wrote for these inputs. We match its bytes, except where it is wrong.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use headwater_core::Digest;
use itertools::Itertools;
use serde_json::{Value, json};

use super::lists;
use crate::program::{Ran, Shell, files_in};

fn vector(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/vectors")
        .join(name)
}

/// Runs the vector's commands in a folder that holds only its inputs.
fn run(name: &str, prepare: impl FnOnce(&Shell)) -> (Shell, Vec<Ran>) {
    let shell = Shell::new();
    let commands = fs::read_to_string(vector(name).join("cmd.txt")).unwrap();
    for (file, (_, content)) in files_in(&vector(name)) {
        if ![format!("--output {file}"), format!("--summary {file}")]
            .iter()
            .any(|made| commands.contains(made))
        {
            shell.write(&file, content);
        }
    }
    prepare(&shell);
    let ours = |line: &str| {
        format!("manifest {line}")
            .replace("manifest discrawl-normalize", "normalize discrawl")
            .replace('\'', "")
    };
    let ran = commands
        .lines()
        .map(|line| shell.run(&ours(line)))
        .collect();
    (shell, ran)
}

/// The files of the vector whose bytes we do not give.
fn differences(name: &str, shell: &Shell) -> String {
    let content = |folder: &Path, file: &str| {
        let mut bytes = fs::read(folder.join(file)).ok()?;
        if file.ends_with(".gz") {
            flate2::read::GzDecoder::new(&std::mem::take(&mut bytes)[..])
                .read_to_end(&mut bytes)
                .unwrap();
        }
        Some(bytes)
    };
    files_in(&vector(name))
        .keys()
        .filter(|file| content(&vector(name), file) != content(&shell.path(""), file))
        .join(" ")
}

fn plan(shell: &Shell, file: &str) -> Value {
    shell.read(file).parse().unwrap()
}

#[test]
fn where_the_reference_is_right_the_bytes_are_the_same() {
    for name in [
        "04-key-order-ascii",
        "05-key-order-unicode",
        "06-strings-and-payload-choice",
        "07-time-offsets-boundaries",
    ] {
        let (shell, ran) = run(name, |_| {});
        assert_eq!(differences(name, &shell), "", "{ran:?}");
        assert!(
            ran.iter()
                .any(|ran| ran.stdout == shell.read("current.stdout.txt"))
        );
    }
}

#[test]
fn gzip_differs_only_in_its_compressed_bytes_and_theirs_is_read() {
    let (shell, _) = run("01-basic-gzip", |_| {});
    assert_eq!(
        differences("01-basic-gzip", &shell),
        "current.summary.json prior.summary.json"
    );
    let mut theirs: Value = fs::read_to_string(vector("01-basic-gzip/current.summary.json"))
        .unwrap()
        .parse()
        .unwrap();
    theirs["manifest_sha256"] = json!(Digest::of(
        fs::read(shell.path("current.manifest.jsonl.gz")).unwrap()
    ));
    assert_eq!(shell.read("current.summary.json"), format!("{theirs:#}\n"));

    shell.write(
        "theirs.gz",
        fs::read(vector("01-basic-gzip/prior.manifest.jsonl.gz")).unwrap(),
    );
    assert_eq!(
        shell.ok("manifest plan --current current.manifest.jsonl.gz --previous theirs.gz"),
        shell.read("plan.json")
    );
}

#[test]
fn large_integers_keep_their_digits_and_overflow_is_an_error() {
    let (_, mut ran) = run("03-numbers", |_| {});
    ran.remove(0)
        .exits(1)
        .says("current.input.jsonl:8: ")
        .says("too large");

    let (shell, _) = run("03-numbers", |shell| {
        shell.write(
            "current.input.jsonl",
            shell.read("current.input.jsonl").replace("1e999", "1"),
        )
    });
    let ours = shell.read("current.manifest.jsonl");
    let theirs = fs::read_to_string(vector("03-numbers/current.manifest.jsonl")).unwrap();
    let changed = ours
        .lines()
        .filter(|line| !theirs.contains(line))
        .map(|line| line.parse().unwrap())
        .collect_vec();
    assert_eq!(super::ids(&changed), "big-a big-b ints64 large overflow");
    assert_eq!(
        changed[0]["sha256"],
        json!(Digest::of("1456350064065904867"))
    );
}

#[test]
fn an_id_dated_outside_the_interval_is_not_unresolved() {
    let (shell, _) = run("08-partial-and-unknown", |_| {});
    assert_eq!(
        differences("08-partial-and-unknown", &shell),
        "plan-partial.json plan-unknown.json"
    );
    for file in ["plan-partial.json", "plan-unknown.json"] {
        assert_eq!(
            lists(&plan(&shell, file)),
            "added: new; unchanged: kept; unresolved_missing: missing undated"
        );
    }
}

#[test]
fn tied_priors_that_disagree_give_changed_in_any_order() {
    let (shell, _) = run("10-priors-disagree", |_| {});
    assert_eq!(differences("10-priors-disagree", &shell), "plan-b.json");
    assert_eq!(
        lists(&plan(&shell, "plan-b.json")),
        "changed: tie y; unchanged: x"
    );
}

#[test]
fn a_proved_deletion_is_not_repeated_and_a_return_is_added() {
    let (shell, _) = run("11-fault-stale-absence", |_| {});
    assert_eq!(differences("11-fault-stale-absence", &shell), "plan.json");
    assert_eq!(
        lists(&plan(&shell, "plan.json")),
        "added: back; unchanged: stay"
    );
}

#[test]
fn nothing_is_known_of_the_time_after_an_observation() {
    let (shell, mut ran) = run("12-fault-time-order", |_| {});
    assert_eq!(
        differences("12-fault-time-order", &shell),
        "plan-dates.json plan-future.json plan-newer-prior.json"
    );
    ran.remove(5).exits(0).says("outside the interval are kept");
    ran.remove(2).exits(1).says("after the current snapshot");
    assert_eq!(
        plan(&shell, "plan-future.json")["coverage"]["covered"][0]["end"],
        "2026-09-03T00:00:00.000Z"
    );
    assert_eq!(
        lists(&plan(&shell, "plan-dates.json")),
        "added: stray; unchanged: a"
    );
}

#[test]
fn each_error_names_its_file_and_line_and_writes_nothing() {
    let (shell, ran) = run("13-errors", |_| {});
    assert_eq!(
        ran.iter().map(|ran| ran.exit).join(""),
        "1111111222211111112"
    );
    for (index, place) in [
        (0, "dup.input.jsonl:2: "),
        (6, "bad-json.input.jsonl:1: "),
        (14, "bad-kind.manifest.jsonl:2: "),
        (16, "bad-dup.manifest.jsonl:3: "),
    ] {
        assert!(ran[index].stderr.contains(place), "{:?}", ran[index]);
    }
    assert!(ran.iter().all(|ran| ran.stdout.is_empty()));
    assert_eq!(
        files_in(&shell.path("")).len(),
        files_in(&vector("13-errors")).len()
    );
}

pub fn discrawl_archive(shell: &Shell) -> rusqlite::Connection {
    let db = rusqlite::Connection::open(shell.path("archive.db")).unwrap();
    db.execute_batch(&format!(
        "PRAGMA synchronous = OFF; {}",
        fs::read_to_string(vector("14-discrawl/archive.sql")).unwrap()
    ))
    .unwrap();
    db
}

#[test]
fn discrawl_rows_are_the_same_and_leaving_threads_out_deletes_nothing() {
    let (shell, ran) = run("14-discrawl", |shell| drop(discrawl_archive(shell)));
    assert_eq!(
        differences("14-discrawl", &shell),
        "plain.manifest.jsonl plain.summary.json plan.json \
         threads.manifest.jsonl threads.summary.json"
    );
    assert_eq!(
        [&ran[0].stderr, &ran[2].stderr],
        [
            &shell.read("threads.stderr.json"),
            &shell.read("plain.stderr.json")
        ]
    );
    let theirs = fs::read_to_string(vector("14-discrawl/plain.manifest.jsonl")).unwrap();
    assert_eq!(
        shell
            .read("plain.manifest.jsonl")
            .replace(r#","watermark":"107","scope":"without-threads""#, ""),
        theirs
    );
    assert_eq!(
        lists(&plan(&shell, "plan.json")),
        "unchanged: 101 102 103 107; unresolved_missing: 104"
    );
}
