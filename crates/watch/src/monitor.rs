//! The monitor contract: what `status` prints for a scheduler, and `ack` reads back.

use std::fmt::Write;

use headwater_core::{Failure, Result, one_line, quote_field, unquote_field};

pub use crate::status::State;
use crate::{Item, Status, Version};

/// How the lines that are not items begin.
const KEYWORDS: [&str; 5] = ["idle", "WARN ", "ERROR ", "MORE ", "PENDING "];
/// Schedulers cut long output.
const LONGEST_TITLE: usize = 120;

impl Status {
    /// Byte-stable when idle. While anything needs doing it carries the time, so that a scheduler
    /// that wakes only on changed output still retries.
    pub fn for_monitor(&self) -> String {
        if self.status == State::Idle {
            return "idle\n".into();
        }
        let (mut text, now) = (String::new(), self.checked_at);
        for error in &self.errors {
            let _ = writeln!(text, "ERROR {}", one_line(error));
        }
        for warning in &self.warnings {
            let _ = writeln!(text, "WARN {} ({now:.3})", one_line(warning));
        }
        for Item {
            path,
            kind,
            source,
            time,
            title,
            version,
            consumer,
            ..
        } in &self.items
        {
            let (path, title) = (quote_field(path, &KEYWORDS), one_line(title));
            let time = time.map_or("-".into(), |time| time.to_string());
            let _ = writeln!(
                text,
                "{path}\t{kind}\t{source}\t{time}\t{title:.LONGEST_TITLE$}\t{version}\t{consumer}"
            );
        }
        for (consumer, count) in &self.more {
            let _ = writeln!(text, "MORE {count} {consumer}");
        }
        if self.pending > 0 {
            let _ = writeln!(text, "PENDING {} {now:.3}", self.pending);
        }
        text
    }

    /// Advisories can wait; work, or a source that could not be read, cannot.
    pub fn needs_attention(&self) -> bool {
        self.pending > 0 || matches!(self.status, State::Degraded | State::Error)
    }
}

/// The items in `status` lines. All must be `consumer`'s.
pub fn parse_lines(text: &str, consumer: &str) -> Result<Vec<(String, Version)>> {
    let is_item = |line: &str| {
        !line.trim().is_empty()
            && !KEYWORDS
                .iter()
                .chain(&["{\"wakeAgent\""])
                .any(|word| line.starts_with(word))
    };
    let parse =
        |(line, number): (&str, usize)| match line.trim_end().split('\t').collect::<Vec<_>>()[..] {
            [path, _, _, _, _, version, owner] if owner == consumer => Ok((
                unquote_field(path),
                version.parse().map_err(|()| {
                    Failure::new(format!("stdin:{number}: `{version}` is not a version"))
                })?,
            )),
            [_, _, _, _, _, _, owner] => Err(Failure::new(format!(
                "stdin:{number}: the line is for `{owner}`, not `{consumer}`; nothing was acked"
            ))
            .hint(format!(
                "Pipe in `headwater watch status --consumer {consumer}`"
            ))),
            _ => parse_pair(line.trim_end()).map_err(|failure| Failure {
                message: format!("stdin:{number}: {failure}"),
                ..failure
            }),
        };
    text.lines()
        .zip(1..)
        .filter(|(line, _)| is_item(line))
        .map(parse)
        .collect()
}

/// `PATH@VERSION`, or a post's URL alone. Either half may hold an `@`.
pub fn parse_pair(text: &str) -> Result<(String, Version)> {
    let split = text
        .rmatch_indices('@')
        .find_map(|(at, _)| Some((unquote_field(&text[..at]), text[at + 1..].parse().ok()?)));
    let url = || {
        text.parse()
            .ok()
            .filter(|version| matches!(version, Version::Post(_)))
            .map(|version| (String::new(), version))
    };
    split.or_else(url).ok_or_else(|| {
        Failure::usage(format!("`{text}` is not PATH@VERSION"))
            .hint("Take both from `headwater watch status`: its first and sixth fields, in full")
    })
}
