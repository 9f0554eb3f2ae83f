//! Whole commands as their users see them.

use insta::assert_snapshot;

use crate::program::{Shell, case};

/// The exit code and both streams of each command in turn.
pub fn seen(shell: &Shell, lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        let ran = shell.run(line);
        text += &format!("$ headwater {line}\n{}", ran.stdout);
        for remark in ran.stderr.lines() {
            text += &format!("stderr: {remark}\n");
        }
        text += &format!("exit {}\n\n", ran.exit);
    }
    text
}

#[test]
fn a_feed_from_export_to_pending() {
    let shell = Shell::new();
    shell.write(
        "feed.xml",
        std::fs::read(case("24-feed-shared-link/poll1.xml")).unwrap(),
    );
    let journal = shell.json("journal init");
    let text = seen(
        &shell,
        &[
            "normalize feed --input feed.xml --captured-at 2026-10-01T00:00:00Z --output rows",
            "journal record --input rows",
            "journal pending --consumer ingest",
            "journal ack --consumer ingest nothing@0",
            "journal show",
            "journal verify",
            "journal show --journal elsewhere",
        ],
    );
    assert_snapshot!(text.replace(super::text(&journal["id"]), "[ID]"));
}
