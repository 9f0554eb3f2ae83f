use std::fs;

use itertools::Itertools;

use super::{lists, saved_forms};
use crate::program::Shell;

const SNAPSHOT: &str = "manifest snapshot --provider p --source-key k \
    --coverage-start 2026-09-01T00:00:00Z --coverage-end 2026-09-08T00:00:00Z \
    --observed-at 2026-09-09T00:00:00Z";

/// Enough of them to fill several blocks.
fn rows(count: usize) -> String {
    (0..count)
        .map(|n| {
            format!(
                "{{\"id\":\"{}\",\"occurred_at\":\"2026-09-02T00:00:00Z\",\
                 \"payload\":\"é{n:060}\"}}\n",
                n * 7919 % 20_011
            )
        })
        .collect()
}

#[test]
fn complete_is_never_assumed() {
    let shell = Shell::new();
    shell
        .pipe(&rows(1), &format!("{SNAPSHOT} --input - --output old"))
        .exits(0);
    let ran = shell
        .pipe("", &format!("{SNAPSHOT} --input - --output -"))
        .exits(0)
        .says("the snapshot is unknown");
    assert_eq!(
        lists(
            &shell
                .pipe(&ran.stdout, "manifest plan --current - --previous old")
                .json()
        ),
        "unresolved_missing: 0"
    );
    shell
        .run(&format!(
            "{SNAPSHOT} --input - --output - --completness partial"
        ))
        .exits(2);
}

#[test]
fn rows_as_people_save_them_give_the_same_manifest() {
    let shell = Shell::new();
    let manifest = |content: &[u8]| {
        shell.write("rows", content);
        shell.ok(&format!("{SNAPSHOT} --input rows --output -"))
    };
    let clean = manifest(rows(3).as_bytes());
    assert_eq!(
        saved_forms(&rows(3)).map(|form| manifest(&form)),
        [&clean[..]; 3]
    );
    shell.write(
        "rows",
        [rows(2).as_bytes(), b"{\"id\":\"caf\xe9\"}"].concat(),
    );
    shell
        .run(&format!("{SNAPSHOT} --input rows --output -"))
        .exits(1)
        .says("rows:3: the line is not UTF-8");
    shell
        .run(&format!("{SNAPSHOT} --input rows --output ./rows"))
        .exits(2)
        .says("both an input and an output");
}

#[test]
fn a_large_manifest_is_read_in_any_order_but_never_in_part() {
    let shell = Shell::new();
    shell.write("rows", rows(20_000));
    for name in ["plain", "whole.gz"] {
        shell.ok(&format!(
            "{SNAPSHOT} --input rows --output {name} --completeness complete"
        ));
    }
    let plain = shell.read("plain");
    shell.write(
        "reversed",
        plain
            .lines()
            .take(1)
            .chain(plain.lines().skip(1).collect_vec().into_iter().rev())
            .join("\n"),
    );
    assert_eq!(
        shell.json("manifest plan --current reversed --previous whole.gz")["summary"]["unchanged"],
        20_000
    );

    let gzip = fs::read(shell.path("whole.gz")).unwrap();
    shell.write("cut.gz", &gzip[..gzip.len() - 3]);
    shell.write("short", plain.lines().take(19_000).join("\n"));
    shell.write("plan", "as it was");
    for (current, why) in [("cut.gz", "cut off"), ("short", "`item_count` is 20000")] {
        shell
            .run(&format!(
                "manifest plan --current {current} --previous plain --output plan"
            ))
            .exits(1)
            .says(why);
    }
    assert_eq!(shell.read("plan"), "as it was");

    shell.write("rows", rows(20_000) + "{oops\n");
    shell
        .run(&format!("{SNAPSHOT} --input rows --output plain"))
        .exits(1)
        .says("rows:20001: ");
    assert_eq!(shell.read("plain"), plain);
}
