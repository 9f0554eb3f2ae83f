//! Findings and diffs, for a terminal.

use bytesize::ByteSize;
use headwater_protocol::api::{FileChange, FileDiff, Omission};
use headwater_skill::{Finding, reveal};

use crate::output::Text;

pub fn findings(text: &mut Text, findings: &[Finding], mark_new: bool) {
    for Finding {
        rule,
        severity,
        file,
        line,
        message,
        excerpt,
        new,
        ..
    } in findings
    {
        let new = if mark_new && *new { ", new" } else { "" };
        text.row(&[
            &format!("{severity}{new}"),
            &reveal(&format!("{file}:{line}: {message} [{rule}]")),
        ]);
        text.field(
            "",
            Some(format!("│ {excerpt}")).filter(|_| !excerpt.is_empty()),
        );
    }
}

pub fn diffs(text: &mut Text, diffs: &[FileDiff]) {
    for diff in diffs {
        let mode = match (diff.executable, diff.mode_changed) {
            (true, changed) if changed || diff.change == FileChange::Added => ", executable",
            (false, true) => ", no longer executable",
            _ => "",
        };
        text.line("");
        text.line(format!(
            "{} {} ({}{mode})",
            diff.change,
            reveal(&diff.path),
            ByteSize(diff.size)
        ));
        if let Some(omitted) = diff.omitted {
            text.line(format!(
                "  {omitted}{}",
                if omitted == Omission::TooLong {
                    "; --file PATH shows it alone"
                } else {
                    ""
                }
            ));
        }
        for (place, line) in diff.lines.iter().enumerate() {
            if place > 0 && line.follows_a_gap(&diff.lines[place - 1]) {
                text.line("        ⋯");
            }
            // The bar keeps the skill's own text from passing for ours.
            text.line(format!(
                "{:5} {} │ {}",
                line.new.or(line.old).unwrap_or_default(),
                line.sign(),
                reveal(&line.text)
            ));
        }
    }
}
