//! `normalize` and `transcript`, beside Python scripts that write the same bytes.

use crate::timing::{compare_over, headwater, python, scratch, script, time};

const DISCRAWL: &str =
    "--channel general --since 2025-01-01T00:00:00Z --before 2025-04-01T00:00:00Z";

pub fn run() {
    let folder = scratch();
    time(
        python()
            .arg(script("exports.py"))
            .arg(folder.path())
            .arg("100000"),
    );
    for (kind, input, what) in [
        ("discrawl", "discrawl.db", "100,000 messages"),
        ("discord", "discord.json", "100,000 messages"),
        ("slack", "slack.zip", "100,000 messages"),
        ("mail", "mail.mbox", "10,000 mails"),
        ("feed", "feed.xml", "5,000 items"),
        ("transcript", "discrawl.ours", "100,000 rows"),
    ] {
        let line = match kind {
            "transcript" => format!("transcript --input {input} --output-dir {kind}.ours"),
            _ => format!(
                "normalize {kind} --input {input} --output {kind}.ours {}",
                if kind == "discrawl" { DISCRAWL } else { "" }
            ),
        };
        let ours = || {
            time(
                headwater()
                    .current_dir(&folder)
                    .args(line.split_whitespace())
                    .stderr(std::process::Stdio::null()),
            )
        };
        let theirs = || {
            time(
                python()
                    .current_dir(&folder)
                    .arg(script("readers.py"))
                    .args([kind, input, &format!("{kind}.theirs")]),
            )
        };
        compare_over(3, &format!("`{kind}`, {what}"), ours, theirs);
        time(
            std::process::Command::new("diff")
                .current_dir(&folder)
                .args(["-rq", &format!("{kind}.ours"), &format!("{kind}.theirs")]),
        );
    }
}
