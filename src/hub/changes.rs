//! Findings, capabilities and diffs, for a terminal.

use bytesize::ByteSize;
use headwater_protocol::api::Decision;
use headwater_protocol::api::{FileChange, FileDiff, InnerSkill, Omission};
use headwater_skill::{Capabilities, Finding, PackageKind, Reach, Run, reveal};

use crate::output::Text;

/// `updates` is the version before, if there is one. New findings are then marked.
pub fn findings(text: &mut Text, findings: &[Finding], updates: Option<&str>) {
    for finding in findings {
        let Finding {
            rule,
            file,
            line,
            message,
            ..
        } = finding;
        let new = if updates.is_some() && finding.new {
            ", new"
        } else {
            ""
        };
        text.row(&[
            &format!("{}{new}", finding.severity),
            &reveal(&format!("{file}:{line}: {message} [{rule}]")),
        ]);
        if !finding.excerpt.is_empty() {
            text.row(&[&"", &format!("│ {}", finding.excerpt)]);
        }
    }
}

/// `updates` is the version before, if there is one. Only what that lacks is then listed.
pub fn capabilities(text: &mut Text, capabilities: &Capabilities, updates: Option<&str>) {
    for (reach, list) in capabilities.lists() {
        let (shown, old): (Vec<_>, Vec<_>) =
            list.iter().partition(|one| one.new || updates.is_none());
        text.line("");
        match updates {
            Some(base) => text.line(format!(
                "{}: {} new, {} as in {base}",
                reach.heading(),
                shown.len(),
                old.len()
            )),
            None => text.line(format!("{}:", reach.heading())),
        }
        for one in shown {
            let place = match reach {
                Reach::Unread => format!("  {}", one.file),
                _ => format!("  {}:{}", one.file, one.line),
            };
            text.row(&[&reveal(&place), &format!("│ {}", reveal(&one.value))]);
        }
    }
}

/// A skill has this section only if it has something that runs.
pub fn runs(text: &mut Text, kind: PackageKind, runs: &[Run], is_update: bool) {
    if runs.is_empty() && kind.is_skill() {
        return;
    }
    text.line("");
    text.line(match runs {
        [] => "Nothing in it runs by itself.",
        _ => "What runs by itself:",
    });
    for run in runs {
        let new = if is_update && run.new {
            ", new or changed"
        } else {
            ""
        };
        let file = reveal(&run.file);
        text.line(format!(
            "  {} {} ({file}:{}{new})",
            run.kind, run.name, run.line
        ));
        text.line(format!("    │ {}", run.command));
        if let Some(what) = &run.unpinned {
            text.line(format!("    It fetches unpinned code: {what}"));
        }
    }
}

pub fn inner_skills(text: &mut Text, skills: &[InnerSkill]) {
    if !skills.is_empty() {
        text.line("");
        text.line("Its skills:");
    }
    for one in skills {
        let item = one
            .item
            .zip(one.state)
            .map(|(item, state)| format!("item {item}, {state}"));
        let name = one.skill.as_deref().unwrap_or_default();
        text.row(&[
            &format!("  {}", reveal(&one.folder)),
            &item.unwrap_or_default(),
            &name,
        ]);
    }
}

pub fn diffs(text: &mut Text, diffs: &[FileDiff]) {
    for diff in diffs {
        text.line("");
        text.line(heading(diff));
        match diff.omitted {
            Some(why @ Omission::TooLong) => {
                text.line(format!("  {why}; --file PATH shows it alone"));
            }
            Some(why) => text.line(format!("  {why}")),
            None => {}
        }
        for (place, line) in diff.lines.iter().enumerate() {
            if place > 0 && line.follows_a_gap(&diff.lines[place - 1]) {
                text.line("        ⋯");
            }
            let number = line.new.or(line.old).unwrap_or_default();
            // The bar keeps the skill's own text from passing for ours.
            text.line(format!(
                "{number:5} {} │ {}",
                line.sign(),
                reveal(&line.text)
            ));
        }
    }
}

fn heading(diff: &FileDiff) -> String {
    let mode = if diff.executable && (diff.mode_changed || diff.change == FileChange::Added) {
        ", executable"
    } else if diff.mode_changed {
        ", no longer executable"
    } else {
        ""
    };
    let size = ByteSize(diff.size);
    format!("{} {} ({size}{mode})", diff.change, reveal(&diff.path))
}

/// Who decided what, when and why, oldest first.
pub fn history<'a>(text: &mut Text, decisions: impl ExactSizeIterator<Item = &'a Decision>) {
    if decisions.len() > 0 {
        text.line("");
    }
    for decision in decisions {
        let mut deed = format!("{} {decision}", decision.by);
        if let Some(reason) = &decision.reason {
            deed += &format!(": {reason}");
        }
        text.row(&[&decision.at, &deed]);
    }
}
