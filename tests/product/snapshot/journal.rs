use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{lists, text};
use crate::program::{Shell, files_in};

fn journal() -> Shell {
    let shell = Shell::new();
    shell.ok("journal init");
    shell
}

/// The command that records `rows`, such as `a=1 b=2`, as observed on a day of October.
fn recording(shell: &Shell, day: u8, rows: &str) -> String {
    let row = |(id, content)| {
        let payload = format!("text-{content}");
        json!({"id": id, "occurred_at": "2026-09-02T00:00:00Z", "payload": payload}).to_string()
    };
    shell.write(
        &format!("rows{day}"),
        rows.split(' ')
            .filter_map(|pair| pair.split_once('='))
            .map(row)
            .join("\n"),
    );
    format!(
        "journal record --input rows{day} --provider p --source-key k --completeness complete \
         --coverage-start 2026-09-01T00:00:00Z --coverage-end 2026-09-08T00:00:00Z \
         --observed-at 2026-10-{day:02}T00:00:00Z"
    )
}

fn record(shell: &Shell, day: u8, rows: &str) -> String {
    lists(&shell.json(&recording(shell, day, rows)))
}

/// `a added text-1, b deleted`.
fn pending(shell: &Shell, consumer: &str) -> String {
    let describe = |item: &Value| {
        format!(
            "{} {} {}",
            text(&item["id"]),
            text(&item["kind"]),
            item["row"]["payload"].as_str().unwrap_or("")
        )
    };
    let pending = shell.json(&format!("journal pending --consumer {consumer}"));
    pending["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| describe(item).trim().to_owned())
        .join(", ")
}

fn ack_all(shell: &Shell, consumer: &str) {
    shell
        .pipe(
            &shell.ok(&format!("journal pending --consumer {consumer}")),
            &format!("journal ack --consumer {consumer}"),
        )
        .exits(0);
}

fn file_named(shell: &Shell, start: &str, end: &str) -> String {
    let names = files_in(&shell.path("")).into_keys();
    names
        .into_iter()
        .find(|name| name.rsplit('/').next().unwrap().starts_with(start) && name.ends_with(end))
        .unwrap()
}

#[test]
fn each_consumer_gets_each_version_once() {
    let shell = journal();
    assert_eq!(record(&shell, 1, "a=1 b=1 c=1"), "added: a b c");
    ack_all(&shell, "ingest");
    assert_eq!(
        record(&shell, 2, "a=1 b=2 d=1"),
        "added: d; changed: b; deleted: c; unchanged: a"
    );
    assert_eq!(record(&shell, 3, "a=1 b=2 d=1"), "unchanged: a b d");
    assert_eq!(
        pending(&shell, "ingest"),
        "b changed text-2, c deleted, d added text-1"
    );
    ack_all(&shell, "ingest");
    assert_eq!(pending(&shell, "ingest"), "");
    assert_eq!(
        pending(&shell, "enrich"),
        "a added text-1, b added text-2, c deleted, d added text-1"
    );
    let sample = shell.json("journal pending --consumer enrich --sample 2");
    assert_eq!(
        (
            super::ids(sample["items"].as_array().unwrap()),
            &sample["total"]
        ),
        ("a c".into(), &json!(4))
    );

    record(&shell, 4, "a=1 b=2 c=1 d=1");
    assert_eq!(pending(&shell, "ingest"), "c added text-1");
}

#[test]
fn a_late_ack_or_an_old_export_moves_nothing_back() {
    let shell = journal();
    record(&shell, 2, "a=1");
    let slow = shell.ok("journal pending --consumer c --json");
    record(&shell, 3, "a=2");
    shell
        .pipe(&slow, "journal ack --consumer other")
        .exits(1)
        .says("pending for `c`");
    ack_all(&shell, "c");
    shell.pipe(&slow, "journal ack --consumer c").exits(0);
    record(&shell, 1, "a=0");
    assert_eq!(pending(&shell, "c"), "");

    record(&shell, 4, "a=1");
    shell.pipe(&slow, "journal ack --consumer c").exits(0);
    assert_eq!(pending(&shell, "c"), "a changed text-1");
    shell
        .run("journal ack --consumer c a@000000000000")
        .exits(1)
        .says("nothing was acked");
    shell
        .run("journal ack --consumer ../c a@000000000000")
        .exits(2);
}

#[test]
fn any_id_survives_the_way_from_pending_to_ack() {
    let shell = journal();
    record(&shell, 1, "a@b=1 tab\t\n=1 \"q=1 {=1");
    assert_eq!(shell.ok("journal pending --consumer c").lines().count(), 4);
    ack_all(&shell, "c");
    assert_eq!(pending(&shell, "c"), "");
}

#[test]
fn a_repeat_or_a_dry_run_writes_nothing_and_rows_are_kept_once() {
    let shell = journal();
    record(&shell, 1, "a=first");
    record(&shell, 2, "a=first b=second");
    let before = files_in(&shell.path("journal"));
    record(&shell, 1, "a=first");
    assert_eq!(
        lists(&shell.json(&(recording(&shell, 3, "") + " --dry-run"))),
        "deleted: a b"
    );
    assert_eq!(files_in(&shell.path("journal")), before);

    let holding = |part: &str| {
        before
            .iter()
            .filter(|(_, (_, content))| String::from_utf8_lossy(content).contains(part))
            .map(|(name, _)| name)
            .collect_vec()
    };
    let [rows] = holding("text-first")[..] else {
        panic!("{before:?}")
    };
    assert!(rows.starts_with("private/") && holding(shell.path("").to_str().unwrap()).is_empty());
    assert_eq!(
        (
            holding("source_role: canonical").len(),
            holding("source_role: snapshot").len()
        ),
        (1, 2)
    );
    headwater_testkit::git(&shell.path("journal"), &["init", "-q"], b"");
    headwater_testkit::git(&shell.path("journal"), &["check-ignore", rows], b"");
    shell
        .run(&(recording(&shell, 3, "") + " --source-key https://me:secret@host/x"))
        .exits(2);
}

#[test]
fn a_row_that_was_not_kept_is_asked_for_again() {
    let shell = journal();
    shell.ok(&(recording(&shell, 1, "a=1") + " --no-retain"));
    assert!(!shell.path("journal/private").exists());
    assert_eq!(
        shell.json("journal pending --consumer c")["items"][0]["export_again"]["start"],
        "2026-09-01T00:00:00.000Z"
    );
    record(&shell, 1, "a=1");
    let first = shell.json("journal show")["sources"][0]["snapshots"][0]["id"].clone();
    record(&shell, 2, "a=1");
    fs::remove_file(shell.path(&format!("journal/private/{}.jsonl", text(&first)))).unwrap();
    assert_eq!(pending(&shell, "c"), "a added");
    record(&shell, 3, "a=1");
    assert_eq!(pending(&shell, "c"), "a added text-1");
}

#[test]
fn a_missing_or_different_journal_stops_everything() {
    let shell = Shell::new();
    for line in [
        &recording(&shell, 1, "a=1")[..],
        "journal pending --consumer c",
        "journal ack --consumer c a@1",
        "journal show",
        "journal verify",
    ] {
        shell.run(line).exits(1).says("there is no journal");
    }
    assert!(!shell.path("journal").exists());

    let id = shell.json("journal init")["id"].clone();
    record(&shell, 1, "a=1");
    shell.ok("journal init --journal other");
    shell
        .run(&format!(
            "{} --journal other --journal-id {}",
            recording(&shell, 2, ""),
            text(&id)
        ))
        .exits(1)
        .says("holds the journal");
    shell.write("journal/journal.json", shell.read("other/journal.json"));
    shell
        .run(&recording(&shell, 2, ""))
        .exits(1)
        .says("belongs to another journal");
    shell.write("journal/journal.json", r#"{"format": 2, "id": ""}"#);
    shell.run("journal show").exits(1).says("newer format");
}

#[test]
fn damage_is_found_and_never_planned_on() {
    type Harm = fn(&Shell);
    let harms: [(Harm, &str); 6] = [
        (
            |shell| shell.write(&file_named(shell, "20261001", ".gz"), "x"),
            "does not have the hash",
        ),
        (
            |shell| fs::remove_file(shell.path(&file_named(shell, "20261001", ".md"))).unwrap(),
            "recording 1 is missing",
        ),
        (
            |shell| {
                _ = [".md", ".gz"]
                    .map(|end| fs::remove_file(shell.path(&file_named(shell, "20261002", end))))
            },
            "names the snapshot",
        ),
        (
            |shell| fs::remove_file(shell.path(&file_named(shell, "source", ".md"))).unwrap(),
            "source.md",
        ),
        (
            |shell| shell.write("journal/cursors/c.json", "{"),
            "is damaged",
        ),
        (
            |shell| {
                let page = file_named(shell, "20261001", ".md");
                shell.write(
                    &page,
                    shell
                        .read(&page)
                        .replace("completeness: complete", "completeness: partial"),
                );
            },
            "disagrees with its manifest",
        ),
    ];
    for (harm, why) in harms {
        let shell = journal();
        record(&shell, 1, "a=1");
        record(&shell, 2, "a=2");
        ack_all(&shell, "c");
        shell.ok("journal verify");
        harm(&shell);
        for line in [
            "journal verify",
            "journal pending --consumer c",
            &recording(&shell, 3, ""),
        ] {
            shell.run(line).exits(1).says(why);
        }
    }
}

#[test]
fn a_lost_last_page_stops_everything_until_it_is_recorded_again() {
    let shell = journal();
    record(&shell, 1, "a=1");
    fs::remove_file(shell.path(&file_named(&shell, "20261001", ".md"))).unwrap();
    for line in [
        "journal verify",
        "journal pending --consumer c",
        &recording(&shell, 2, ""),
    ] {
        shell
            .run(line)
            .exits(1)
            .says("though its manifest is there");
    }
    record(&shell, 1, "a=1");
    shell.ok("journal verify");
    shell
        .run(&(recording(&shell, 2, "") + " --observed-at 2999-01-01T00:00:00Z"))
        .exits(1)
        .says("in the future");
}

#[test]
fn show_keeps_coverage_apart_from_progress() {
    let shell = journal();
    record(&shell, 1, "a=1 b=1");
    shell.ok(&(recording(&shell, 2, "a=1")
        + " --completeness partial --coverage-end 2026-09-10T00:00:00Z"));
    let lines = shell.ok("journal pending --consumer c --sample 1");
    shell
        .pipe(&lines, "journal ack --consumer c --derived notes/a.md")
        .exits(0);
    let page = file_named(&shell, "20261001", ".md");
    shell.write(&page, &super::saved_forms(&shell.read(&page))[1]);

    let source = &shell.json("journal show")["sources"][0];
    assert_eq!(
        source["uncovered"],
        json!([{"start": "2026-09-08T00:00:00.000Z", "end": "2026-09-10T00:00:00.000Z"}])
    );
    let links = json!({"notes/a.md": [source["snapshots"][0]["id"]]});
    assert_eq!(
        source["consumers"],
        json!([{"consumer": "c", "acked": 1, "pending": 1, "links": links}])
    );
    shell
        .run("journal verify")
        .exits(0)
        .says("1 link: 0 problems");
}

#[test]
fn runs_at_once_and_kills_leave_it_whole() {
    let shell = journal();
    let rows = |day: u8| (0..300).map(|n| format!("{n}={day}")).join(" ");
    let lines = (1..=12)
        .map(|day| recording(&shell, day, &rows(day)))
        .collect_vec();
    let runs = lines.iter().map(|line| shell.start(line)).collect_vec();
    // The others are killed wherever they are when the second page appears.
    while files_in_sources(&shell) < 2 {
        std::thread::yield_now();
    }
    drop(runs);
    shell.ok("journal verify");

    let runs = lines
        .iter()
        .chain(&lines)
        .map(|line| shell.start(line))
        .collect_vec();
    assert!(
        runs.into_iter()
            .all(|mut run| run.0.wait().unwrap().success())
    );
    assert_eq!(shell.json("journal verify")["snapshots"], 12);
    assert_eq!(pending(&shell, "c").matches("added text-12").count(), 300);
    assert!(
        files_in(&shell.path("journal"))
            .keys()
            .all(|name| !name.contains("unfinished"))
    );
}

fn files_in_sources(shell: &Shell) -> usize {
    let sources = fs::read_dir(shell.path("journal/sources"))
        .into_iter()
        .flatten()
        .flatten();
    sources
        .flat_map(|source| fs::read_dir(source.path()).unwrap().flatten())
        .filter(|file| file.file_name().to_string_lossy().starts_with("2026"))
        .count()
        / 2
}
