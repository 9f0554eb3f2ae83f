use std::process::Command;

use serde_json::{Value, json};

use super::vectors::discrawl_archive;
use super::{Normalized, WEEK, ids, lists, normalize, plan, saved_forms};
use crate::program::{Shell, case};

const SYNCED: &str =
    "CREATE TABLE sync_state (scope TEXT, cursor TEXT); INSERT INTO sync_state VALUES
    ('sync:last_success', '2026-09-29T00:00:00Z'), ('channel:20:history_complete', '1')";

#[test]
fn a_discrawl_archive_is_as_complete_as_its_sync_state_says() {
    let shell = Shell::new();
    let db = discrawl_archive(&shell);
    shell.write("discrawl.yaml", "db_path = \"~/archive.db\"");
    let completeness = |options| {
        normalize(
            &shell,
            "rows",
            &format!("discrawl --config discrawl.yaml --channel 20 {WEEK} {options}"),
        )
        .evidence["completeness"]
            .clone()
    };
    assert_eq!(completeness(""), "unknown");
    db.execute_batch(SYNCED).unwrap();
    assert_eq!(
        [
            completeness("--threads include"),
            completeness("--before 2026-09-30T00:00:00Z")
        ],
        ["partial"; 2]
    );
    db.execute_batch(
        "ALTER TABLE message_attachments DROP content_sha256;
         ALTER TABLE message_attachments DROP fetch_status",
    )
    .unwrap();
    assert_eq!(completeness(""), "complete");
    assert!(
        shell
            .read("rows.jsonl")
            .contains(r#""attachments":"10::|9::""#)
    );
}

#[test]
fn evidence_counts_only_for_its_own_rows_key_and_interval() {
    let shell = Shell::new();
    discrawl_archive(&shell).execute_batch(SYNCED).unwrap();
    normalize(
        &shell,
        "rows",
        &format!("discrawl --input archive.db --channel general {WEEK}"),
    );
    let snapshot = "manifest snapshot --provider discord --source-key discord:10:20 \
        --coverage-start 2026-09-22T00:00:00Z --coverage-end 2026-09-28T00:00:00Z \
        --input rows.jsonl --output manifest.jsonl.gz --summary snapshot.json";
    let summary = shell.run(snapshot).exits(0).json();
    assert_eq!(
        [
            &summary["coverage"]["completeness"],
            &summary["observed_at"]
        ],
        ["complete", "2026-09-29T00:00:00.000Z"]
    );

    let unknown = |options, why| {
        let summary = shell.run(&format!("{snapshot} {options}")).says(why).json();
        assert_eq!(summary["coverage"]["completeness"], "unknown");
    };
    unknown("--source-key other", "another source key");
    unknown("--coverage-end 2026-09-28T00:00:01Z", "whole interval");
    let rows = shell.read("rows.jsonl");
    let (_first, others) = rows.split_once('\n').unwrap();
    shell.write("rows.jsonl", others);
    unknown("", "rows have changed");
}

#[test]
fn a_late_slack_reply_is_found_and_its_parent_is_unchanged() {
    let shell = Shell::new();
    let export = |name: &str| {
        format!(
            "slack --source-key slack:T1 --input {}",
            case("13-slack-late-reply").join(name).display()
        )
    };
    let Normalized { rows, evidence } =
        normalize(&shell, "week", &format!("{} {WEEK}", export("export2")));
    assert_eq!(
        (ids(&rows), &rows[0]["payload"]["thread_id"]),
        (
            "C01/1790064000.000200".into(),
            &json!("C01/1788249600.000100")
        )
    );
    assert_eq!(evidence["completeness"], "unknown");
    for name in ["export1", "export2"] {
        normalize(
            &shell,
            name,
            &format!(
                "{} --since 2026-09-01T00:00:00Z --captured-at 2026-10-01T00:00:00Z",
                export(name)
            ),
        );
    }
    assert_eq!(
        plan(&shell, "export1", "export2"),
        "added: C01/1790064000.000200; unchanged: C01/1788249600.000100"
    );
    shell
        .run(&format!(
            "normalize {}",
            export("export1").replace("--source-key slack:T1", "")
        ))
        .exits(2)
        .says("--source-key");

    shell.ok("transcript --input week.jsonl --output-dir text --channel garden");
    assert_eq!(
        shell.read("text/2026-09-22.txt"),
        "# garden, 2026-09-22 (UTC)\n\n\
         08:00 [C01/1790064000.000200] U02 \
         (in thread [C01/1788249600.000100] \"Who waters the beans?\"): I will.\n"
    );
}

#[test]
fn a_zipped_slack_export_gives_the_same_rows_and_a_new_name_is_no_edit() {
    let shell = Shell::new();
    shell.write(
        "export/channels.json",
        r#"[{"id": "C1", "name": "茶"}, {"id": "C2", "name": "other"}]"#,
    );
    let rows = |name: &str, input: &str| {
        shell.write(
            "export/users.json",
            json!([{"id": "U1", "team_id": "T1", "name": name}]).to_string(),
        );
        let message = json!([{
            "ts": "1790064000.000200",
            "user": "U1",
            "text": format!("<@U1|{name}> 1 &lt; 2"),
            "reactions": [name],
        }]);
        shell.write(
            "export/茶/2026-09-22.json",
            &saved_forms(&message.to_string())[1],
        );
        let zip = "git init -q && git add export && git archive -o export.zip $(git write-tree)";
        assert!(
            Command::new("sh")
                .args(["-c", zip])
                .current_dir(shell.path(""))
                .status()
                .unwrap()
                .success()
        );
        normalize(
            &shell,
            "rows",
            &format!("slack --input {input} --channel #茶 {WEEK}"),
        )
    };
    let folder = rows("ana", "export");
    let zipped = rows("ana", "export.zip");
    let renamed = rows("anna", "export");
    assert_eq!(folder.rows, zipped.rows);
    assert_eq!(folder.evidence["source_key"], "slack:T1/C1");
    assert_eq!(renamed.rows[0]["sha256"], folder.rows[0]["sha256"]);
    assert_eq!(renamed.rows[0]["payload"]["author_name"], "anna");
    shell.ok("transcript --input rows.jsonl --output-dir text");
    assert!(
        shell
            .read("text/2026-09-22.txt")
            .ends_with("anna: @anna 1 < 2\n")
    );
}

#[test]
fn signed_discord_urls_are_no_change() {
    let shell = Shell::new();
    for name in ["export1", "export2"] {
        let file = case("14-discord-signed-urls").join(format!("{name}.json"));
        let Normalized { evidence, .. } = normalize(
            &shell,
            name,
            &format!(
                "discord --input {} {WEEK} --captured-at 2026-10-01T00:00:00Z",
                file.display()
            ),
        );
        assert_eq!(evidence["completeness"], "unknown");
    }
    assert_eq!(
        plan(&shell, "export1", "export2"),
        "unchanged: 1551000000000000001"
    );
}

/// An export that was asked for everything after 20 September. Message N was sent on N September.
fn discord_export(october_day: u8, nickname: &str, ids: &[u8]) -> Value {
    let person = json!({"id": "3", "name": "ana", "nickname": nickname});
    let message = |id: &u8| {
        json!({
            "id": id.to_string(),
            "timestamp": format!("2026-09-{id}T10:00:00+02:00"),
            "content": format!("hi @{nickname}"),
            "author": person,
            "mentions": [person],
        })
    };
    json!({
        "guild": {"id": "1"},
        "channel": {"id": "2"},
        "dateRange": {"after": "2026-09-20T00:00:00+00:00", "before": null},
        "exportedAt": format!("2026-10-0{october_day}T00:00:00+00:00"),
        "messages": Value::from_iter(ids.iter().map(message)),
        "messageCount": ids.len(),
    })
}

/// The plan of a later export, in these parts, against one that held messages 22, 23 and 24.
fn plan_of_discord_parts(parts: &[(&str, &[u8])], options: &str) -> String {
    let shell = Shell::new();
    let old = discord_export(1, "Ana", &[22, 23, 24]);
    let [utf16, ..] = saved_forms(&format!("{old:#}"));
    shell.write("old.json", utf16);
    for (name, ids) in parts {
        shell.write(name, discord_export(2, "Anna", ids).to_string());
    }
    normalize(&shell, "old", &format!("discord --input old.json {WEEK}"));
    normalize(
        &shell,
        "new",
        &format!("discord --input new.json {WEEK} {options}"),
    );
    plan(&shell, "old", "new")
}

#[test]
fn a_discord_export_proves_deletions_only_if_unfiltered_and_with_all_its_parts() {
    let unproved = "unchanged: 22 24; unresolved_missing: 23";
    let mut parts = [
        ("new.json", &[20, 22][..]),
        ("new [part 2].json", &[24, 29]),
    ];
    assert_eq!(
        plan_of_discord_parts(&parts, "--unfiltered"),
        "deleted: 23; unchanged: 22 24"
    );
    assert_eq!(plan_of_discord_parts(&parts, ""), unproved);
    let wider = "--unfiltered --since 2026-09-19T00:00:00Z";
    assert_eq!(
        plan_of_discord_parts(&parts, wider),
        "added: 20; ".to_owned() + unproved
    );
    parts[1] = ("new [part 3].json", &[24, 29]);
    assert_eq!(plan_of_discord_parts(&parts, "--unfiltered"), unproved);
}

#[test]
fn an_aborted_discord_export_deletes_nothing() {
    for (ids, expected) in [
        (&[20, 22][..], "unchanged: 22; unresolved_missing: 23 24"),
        (&[29, 24], "unchanged: 24; unresolved_missing: 22 23"),
        (&[], "unresolved_missing: 22 23 24"),
    ] {
        for options in ["", "--unfiltered"] {
            assert_eq!(
                plan_of_discord_parts(&[("new.json", ids)], options),
                expected
            );
        }
    }
}

#[test]
fn a_discord_exports_own_range_hides_none_of_its_messages() {
    let shell = Shell::new();
    shell.write("chat.json", discord_export(1, "Ana", &[19]).to_string());
    assert_eq!(
        ids(&normalize(&shell, "rows", "discord --input chat.json").rows),
        "19"
    );
}

#[test]
fn a_sync_of_other_channels_proves_nothing_of_this_one() {
    let shell = Shell::new();
    let db = discrawl_archive(&shell);
    db.execute_batch(SYNCED).unwrap();
    db.execute_batch("ALTER TABLE channels ADD updated_at TEXT")
        .unwrap();
    let read = format!("discrawl --input archive.db --channel 20 {WEEK}");
    for (visited, expected) in [
        ("2026-09-25T00:00:00Z", "partial"),
        ("2026-09-29T00:00:00Z", "complete"),
    ] {
        db.execute("UPDATE channels SET updated_at = ?", [visited])
            .unwrap();
        assert_eq!(
            normalize(&shell, "rows", &read).evidence["completeness"],
            expected
        );
    }
}

#[test]
fn a_forum_without_its_threads_is_not_taken_for_empty() {
    let shell = Shell::new();
    discrawl_archive(&shell)
        .execute_batch("UPDATE channels SET kind = 'forum' WHERE id = '20'")
        .unwrap();
    let read = format!("normalize discrawl --input archive.db --channel 20 {WEEK}");
    shell.run(&read).exits(1).says("--threads include");
    shell
        .run(&format!("{read} --threads include"))
        .exits(0)
        .says("in thread");
}

#[test]
fn a_slack_export_whose_messages_are_all_out_of_place_is_an_error() {
    for file in ["Garden/2026-09-22.json", "garden/2026-09-22 (1).json"] {
        let shell = Shell::new();
        shell.write(
            "export/channels.json",
            r#"[{"id": "C1", "name": "garden"}]"#,
        );
        shell.write(
            &format!("export/{file}"),
            r#"[{"ts": "1790064000.000200"}]"#,
        );
        shell
            .run("normalize slack --input export --source-key slack:T1")
            .exits(1)
            .says("were not read");
    }
}

#[test]
fn a_transcript_has_one_line_a_message_with_replies_in_context() {
    let shell = Shell::new();
    discrawl_archive(&shell).execute_batch(SYNCED).unwrap();
    normalize(
        &shell,
        "rows",
        &format!("discrawl --input archive.db --channel 20 --threads include {WEEK}"),
    );
    shell.ok("transcript --input rows.jsonl --output-dir text");
    let lines = |day| {
        let text = shell.read(&format!("text/2026-09-{day}.txt"));
        let (_heading, lines) = text.split_once("\n\n").unwrap();
        lines.to_owned()
    };
    assert_eq!(
        lines(22),
        "01:02 [102] helper (bot) \
         (reply to [101] 민아: \"안녕 😀 [attachment]\") (edited): two ⏎ lines\n"
    );
    assert_eq!(lines(23), "00:00 [103] 99: [deleted]\n");
    assert_eq!(
        lines(24),
        "00:00 [104] 민아 (in thread [21] \"배포 계획\"): in thread\n"
    );

    shell.ok("journal init");
    assert_eq!(
        lists(&shell.json("journal record --input rows.jsonl")),
        "added: 100 101 102 104 107; deleted: 103"
    );
}
