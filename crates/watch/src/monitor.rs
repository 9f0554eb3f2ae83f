//! The monitor contract: what `status` prints for a scheduler, and `ack` reads back.

use std::fmt::Write;

use headwater_core::{Failure, Result, one_line, quote_field, unquote_field};

pub use crate::status::State;
use crate::{Item, PageVersion, Status, Version};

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
        let mut text = String::new();
        let now = self.checked_at;
        for error in &self.errors {
            let _ = writeln!(text, "ERROR {}", one_line(error));
        }
        for warning in &self.warnings {
            let _ = writeln!(text, "WARN {} ({now:.3})", one_line(warning));
        }
        for item in &self.items {
            let Item {
                kind,
                source,
                version,
                consumer,
                ..
            } = item;
            let path = quote_field(&item.path, &KEYWORDS);
            let title = one_line(&item.title);
            let time = item.time.map_or("-".into(), |time| time.to_string());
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
pub fn parse_lines(text: &str, consumer: &str) -> Result<Vec<PageVersion>> {
    let mut items = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let is_keyword = KEYWORDS.iter().any(|word| line.starts_with(word));
        if is_keyword || line.starts_with(r#"{"wakeAgent""#) || line.trim().is_empty() {
            continue;
        }
        let item = parse_line(line.trim_end(), consumer).map_err(|failure| Failure {
            message: format!("stdin:{number}: {failure}"),
            ..failure
        })?;
        items.push(item);
    }
    Ok(items)
}

fn parse_line(line: &str, consumer: &str) -> Result<PageVersion> {
    let fields: Vec<_> = line.split('\t').collect();
    let [path, _kind, _source, _time, _title, version, owner] = fields[..] else {
        return parse_pair(line);
    };
    if owner != consumer {
        let failure = Failure::new(format!(
            "the line is for `{owner}`, not `{consumer}`; nothing was acked"
        ));
        return Err(failure.hint(format!(
            "Pipe in `headwater watch status --consumer {consumer}`"
        )));
    }
    let not_a_version = |()| Failure::new(format!("`{version}` is not a version"));
    Ok(PageVersion {
        path: unquote_field(path),
        version: version.parse().map_err(not_a_version)?,
    })
}

/// `PATH@VERSION`, or a post's URL alone. Either half may hold an `@`.
pub fn parse_pair(text: &str) -> Result<PageVersion> {
    for (at, _) in text.rmatch_indices('@') {
        if let Ok(version) = text[at + 1..].parse() {
            let path = unquote_field(&text[..at]);
            return Ok(PageVersion { path, version });
        }
    }
    if let Ok(version @ Version::Post(_)) = text.parse() {
        return Ok(PageVersion {
            path: String::new(),
            version,
        });
    }
    Err(Failure::usage(format!("`{text}` is not PATH@VERSION"))
        .hint("Take both from `headwater watch status`: its first and sixth fields, in full"))
}
