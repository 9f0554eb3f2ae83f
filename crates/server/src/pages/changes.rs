//! Diffs, with findings on their lines.

use bytesize::ByteSize;
use headwater_protocol::api::{FileChange, FileDiff, Omission};
use headwater_skill::{File, Finding};
use itertools::Itertools;
use maud::{Markup, html};

use super::parts::{badge, encoded, prose, text};

/// Where a diff's files can be had: `page` shows one alone, and `files` downloads them.
pub(super) struct Links<'a> {
    pub page: &'a str,
    pub files: &'a str,
}

fn anchor(file: &str, line: usize) -> String {
    format!("{}:{line}", encoded(file))
}

/// `mark_new` is for an update, where most findings have been seen before.
pub(super) fn findings(findings: &[Finding], mark_new: bool) -> Markup {
    html! {
        ul.findings {
            @for finding in findings {
                li {
                    (badge(finding.severity)) " " @if mark_new && finding.new { (badge("new")) " " }
                    a href={ "#" (anchor(&finding.file, finding.line)) } { (text(&finding.file)) ":" (finding.line) }
                    " " (prose(&finding.message)) " " span.quiet { (text(&finding.rule)) }
                    @if !finding.excerpt.is_empty() { pre { (text(&finding.excerpt)) } }
                }
            }
        }
    }
}

pub(super) fn diffs(diffs: &[FileDiff], findings: &[Finding], links: &Links) -> Markup {
    let by_place = findings
        .iter()
        .into_group_map_by(|finding| (&finding.file[..], finding.line));
    html! {
        @for diff in diffs {
            details.file open {
                summary {
                    b { (text(&diff.path)) } " " (badge(diff.change)) " "
                    @if diff.executable && (diff.mode_changed || diff.change == FileChange::Added) { (badge("executable")) }
                    @else if diff.mode_changed { (badge("not executable")) }
                    span.quiet {
                        (ByteSize(diff.size))
                        @if diff.change != FileChange::Removed { " · " a href={ (links.files) "/" (encoded(&diff.path)) } { "download" } }
                    }
                }
                @if let Some(omitted) = diff.omitted {
                    p.quiet id=(anchor(&diff.path, 1)) {
                        "This file is " (omitted) ". "
                        @if omitted == Omission::TooLong { a href={ (links.page) "?file=" (encoded(&diff.path)) } { "Show it alone" } }
                    }
                }
                .diff {
                    @for (place, line) in diff.lines.iter().enumerate() {
                        @if place > 0 && line.follows_a_gap(&diff.lines[place - 1]) { .gap { "⋯" } }
                        @let found = line.new.and_then(|number| by_place.get(&(&diff.path[..], number)));
                        div class=(match line.sign() { '+' => "plus", '-' => "minus", _ => "same" }) id=[found.and(line.new).map(|number| anchor(&diff.path, number))] {
                            i { (line.new.or(line.old).unwrap_or_default()) } span { (text(&line.text)) }
                        }
                        @for finding in found.into_iter().flatten() { p.found { (badge(finding.severity)) " " (prose(&finding.message)) } }
                    }
                }
            }
        }
    }
}

pub(super) fn files(files: &[File], base: &str) -> Markup {
    html! {
        ul.files {
            @for file in files {
                li {
                    a href={ (base) "/" (encoded(&file.path)) } { (text(&file.path)) }
                    span.quiet { @if file.executable { "executable · " } (ByteSize(file.size)) }
                }
            }
        }
    }
}
