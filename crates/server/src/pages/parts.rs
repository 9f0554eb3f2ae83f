//! Small pieces that many pages use.

use std::fmt::Display;

use headwater_skill::{Finding, LicenceTerms, Severity, is_hidden, reveal};
use itertools::Itertools;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

/// How many rows a list shows at once.
pub(super) const PAGE: u32 = 50;

pub(super) fn encoded(text: &str) -> String {
    const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    utf8_percent_encode(text, IN_A_URL).to_string()
}

pub(super) fn with_query(path: &str, query: &impl Serialize) -> String {
    let query = serde_html_form::to_string(query).unwrap_or_default();
    format!("{path}?{query}")
}

/// A stranger's text, with its hidden characters shown.
pub(super) fn text(text: &str) -> Markup {
    if !text.contains(is_hidden) {
        return html! { (text) };
    }
    html! {
        @for (hidden, run) in &text.chars().chunk_by(|c| is_hidden(*c)) {
            @let run = String::from_iter(run);
            @if hidden {
                mark { (reveal(&run)) }
            } @else {
                (run)
            }
        }
    }
}

/// The first characters of a stranger's text.
pub(super) fn beginning(whole: &str, characters: usize) -> Markup {
    text(&format!("{whole:.characters$}"))
}

/// One of the hub's own messages, in which backticks mark code.
pub(super) fn prose(message: &str) -> Markup {
    html! {
        @for (place, part) in message.split('`').enumerate() {
            @if place % 2 == 1 {
                code { (text(part)) }
            } @else {
                (text(part))
            }
        }
    }
}

/// Coloured by what the word means.
pub(super) fn badge(word: impl Display) -> Markup {
    let word = word.to_string();
    let tone = match &word[..] {
        "high" | "failed" | "rejected" | "yanked" | "unreachable" | "removed" | "closed"
        | "declined" | "will not load" | "blocked" | "purged" => "bad",
        "medium" | "conflict" | "deferred" | "partial" | "missing" | "pausing" | "paused"
        | "interrupted" | "disabled" | "lapsed" | "executable" | "not executable"
        | "not approved" => "warn",
        "approved" | "finished" | "running" | "live" | "added" | "present" | "enabled" => "good",
        "new" | "changed" | "moved" | "pending" | "update" | "requested" | "proposed"
        | "fetching" => "info",
        _ => "",
    };
    html! {
        span class={ "badge " (tone) } { (word) }
    }
}

pub(super) fn licence(spdx: Option<&str>, terms: LicenceTerms) -> Markup {
    html! {
        span.badge.bad[spdx.is_none()] { (terms.label(spdx)) }
    }
}

/// The start of a commit id or a digest, with the whole of it as a tooltip.
pub(super) fn short_hash(hash: impl Display) -> Markup {
    html! {
        code title=(hash) { (format!("{hash:.12}")) }
    }
}

/// How many findings are high, and how many medium.
pub(super) fn tally(findings: &[Finding]) -> Markup {
    html! {
        @for (severity, tone) in [(Severity::High, "bad"), (Severity::Medium, "warn")] {
            @let count = findings.iter().filter(|one| one.severity == severity).count();
            @if count > 0 {
                span class={ "badge " (tone) } { (count) " " (severity) }
                " "
            }
        }
    }
}

pub(super) fn link(path: &str, label: &str) -> Markup {
    html! {
        a href=(path) { (label) }
    }
}

/// One entry of a `dl`.
pub(super) fn fact(name: &str, value: Markup) -> Markup {
    html! {
        dt { (name) }
        dd { (value) }
    }
}

pub(super) fn copyable(label: &str, line: &str) -> Markup {
    html! {
        .copy {
            pre tabindex="0" aria-label=(label) { (line) }
            button type="button" data-copy aria-label={ "Copy: " (label) } { "Copy" }
        }
    }
}

/// Stands in for a list that has nothing in it.
pub(super) fn empty(heading: &str, next_step: Markup) -> Markup {
    html! {
        .empty {
            h2 { (heading) }
            p { (next_step) }
        }
    }
}

pub(super) fn table(headings: &[&str], rows: impl IntoIterator<Item = Markup>) -> Markup {
    html! {
        .scroll {
            table {
                thead {
                    tr {
                        @for heading in headings {
                            th { (heading) }
                        }
                    }
                }
                tbody {
                    @for row in rows {
                        (row)
                    }
                }
            }
        }
    }
}

/// A link to the next page, if this one is full. `path_after` is given the last item.
pub(super) fn more<T>(items: &[T], full: u32, path_after: impl FnOnce(&T) -> String) -> Markup {
    let is_full = items.len() >= full as usize;
    html! {
        @if let Some(last) = items.last().filter(|_| is_full) {
            p.more {
                a.button href=(path_after(last)) rel="next" { "Next page" }
            }
        }
    }
}
