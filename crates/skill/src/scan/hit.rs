//! What the scanner's passes report, and the lines that they report it on.

use std::ops::Range;

use crate::Severity;

/// What is wrong, apart from where.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: &'static str,
}

/// One match in a file.
pub(super) struct Hit {
    pub kind: Kind,
    /// Its byte offset.
    pub at: usize,
    /// How many bytes on each side of its line are part of what was found.
    pub context: usize,
}

impl Hit {
    /// The context of a hit that stands for its whole file.
    pub const WHOLE_FILE: usize = usize::MAX;

    /// A hit that stands for its line alone.
    pub fn on_line(kind: Kind, at: usize) -> Self {
        Self {
            kind,
            at,
            context: 0,
        }
    }
}

/// The line around `at`, reaching at most `reach` bytes each way.
pub(super) fn line_around(text: &[u8], at: usize, reach: usize) -> Range<usize> {
    let from = at.saturating_sub(reach);
    let to = text.len().min(at.saturating_add(reach));
    let start = memchr::memrchr(b'\n', &text[from..at]).map_or(from, |end| from + end + 1);
    let end = memchr::memchr(b'\n', &text[at..to]).map_or(to, |end| at + end);
    start..end
}

/// The whole line around `at`, with the lines that backslashes join to it.
pub(super) fn joined_line_around(text: &[u8], at: usize) -> Range<usize> {
    let own = line_around(text, at, usize::MAX);
    let mut start = own.start;
    while start > 0 {
        let before = line_around(text, start - 1, usize::MAX);
        if !is_continued(&text[before.clone()]) {
            break;
        }
        start = before.start;
    }
    let mut last = own;
    while last.end < text.len() && is_continued(&text[last.clone()]) {
        last = line_around(text, last.end + 1, usize::MAX);
    }
    start..last.end
}

pub(super) fn is_continued(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"\\")
}

/// `range`, and up to `reach` bytes on each side of it.
pub(super) fn widened(text: &[u8], range: Range<usize>, reach: usize) -> &[u8] {
    let start = range.start.saturating_sub(reach);
    let end = text.len().min(range.end.saturating_add(reach));
    &text[start..end]
}
