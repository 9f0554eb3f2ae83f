//! Small pieces that many pages use.

use std::fmt::Display;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Team};
use headwater_skill::{Finding, Severity, is_hidden, reveal};
use itertools::Itertools;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::http::Call;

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
    format!(
        "{path}?{}",
        serde_html_form::to_string(query).unwrap_or_default()
    )
}

/// A stranger's text, with its hidden characters shown.
pub(super) fn text(text: &str) -> Markup {
    if !text.contains(is_hidden) {
        return html! { (text) };
    }
    html! {
        @for (hidden, run) in &text.chars().chunk_by(|c| is_hidden(*c)) {
            @let run = String::from_iter(run);
            @if hidden { mark { (reveal(&run)) } } @else { (run) }
        }
    }
}

/// One of the hub's own messages, in which backticks mark code.
pub(super) fn prose(message: &str) -> Markup {
    html! { @for (place, part) in message.split('`').enumerate() { @if place % 2 == 1 { code { (text(part)) } } @else { (text(part)) } } }
}

/// Coloured by what the word means.
pub(super) fn badge(word: impl Display) -> Markup {
    let word = word.to_string();
    let tone = match &word[..] {
        "high" | "failed" | "rejected" | "yanked" | "unreachable" | "removed" | "closed"
        | "no known licence" | "will not load" => "bad",
        "medium" | "conflict" | "deferred" | "missing" | "pausing" | "paused" | "interrupted"
        | "disabled" | "executable" | "not executable" => "warn",
        "approved" | "finished" | "running" | "live" | "added" | "present" | "enabled" => "good",
        "new" | "changed" | "moved" | "pending" | "update" => "info",
        _ => "",
    };
    html! { span class={ "badge " (tone) } { (word) } }
}

pub(super) fn licence(spdx: Option<&str>) -> Markup {
    spdx.map_or_else(
        || badge("no known licence"),
        |spdx| html! { span.badge { (spdx) } },
    )
}

pub(super) fn tally(findings: &[Finding]) -> Markup {
    html! {
        @for (severity, tone) in [(Severity::High, "bad"), (Severity::Medium, "warn")] {
            @let count = findings.iter().filter(|finding| finding.severity == severity).count();
            @if count > 0 { span class={ "badge " (tone) } { (count) " " (severity) } " " }
        }
    }
}

pub(super) fn copyable(label: &str, line: &str) -> Markup {
    html! { .copy { pre tabindex="0" aria-label=(label) { (line) } button type="button" data-copy aria-label={ "Copy: " (label) } { "Copy" } } }
}

pub(super) fn empty(heading: &str, next_step: Markup) -> Markup {
    html! { .empty { h2 { (heading) } p { (next_step) } } }
}

pub(super) fn table(headings: &[&str], rows: Markup) -> Markup {
    html! { .scroll { table { thead { tr { @for heading in headings { th { (heading) } } } } tbody { (rows) } } } }
}

/// Each option is a value and its label.
pub(super) fn select(
    name: &str,
    label: &str,
    chosen: Option<&str>,
    options: impl IntoIterator<Item = (String, String)>,
) -> Markup {
    html! { select name=(name) aria-label=(label) { @for (value, shown) in options { option value=(value) selected[chosen == Some(&value)] { (shown) } } } }
}

pub(super) fn options<T: Display>(
    values: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = (String, String)> {
    values
        .into_iter()
        .map(|value| (value.to_string(), value.to_string()))
}

pub(super) fn team_select(teams: &[Team], none: Option<&str>, chosen: Option<&str>) -> Markup {
    let teams = teams
        .iter()
        .map(|team| (team.name.clone(), format!("@{}", team.name)));
    select(
        "namespace",
        "Namespace",
        chosen,
        none.map(|label| (String::new(), label.into()))
            .into_iter()
            .chain(teams),
    )
}

pub(super) fn reason_field(is_required: bool) -> Markup {
    html! { input name="reason" aria-label="Reason" placeholder=(if is_required { "Reason (required)" } else { "Reason" }) required[is_required] autocomplete="off"; }
}

/// `link` leads past the last of a full page.
pub(super) fn more<T>(items: &[T], full: u32, link: impl FnOnce(&T) -> String) -> Markup {
    html! { @if let Some(last) = items.last().filter(|_| items.len() >= full as usize) { p.more { a.button href=(link(last)) rel="next" { "Next page" } } } }
}

impl Call {
    pub(super) async fn teams_as(&self, role: Role) -> Result<Vec<Team>> {
        Ok(self
            .catalogue
            .teams(&self.who)
            .await?
            .into_iter()
            .filter(|team| self.who.has(&team.name, role))
            .collect())
    }

    pub(super) fn when(&self, time: Time) -> Markup {
        let now = self.clock.now();
        let span = match now.since(time).max(time.since(now)).as_secs() {
            0..10 => None,
            seconds @ ..90 => Some(format!("{seconds} s")),
            seconds @ ..5400 => Some(format!("{} min", (seconds + 30) / 60)),
            seconds @ ..172_800 => Some(format!("{} h", (seconds + 1800) / 3600)),
            seconds => Some(format!("{} days", (seconds + 43_200) / 86_400)),
        };
        let shown = span.map_or("just now".into(), |span| {
            if time > now {
                format!("in {span}")
            } else {
                format!("{span} ago")
            }
        });
        html! { time datetime=(time) title=(time) { (shown) } }
    }

    /// For when something is next due.
    pub(super) fn next(&self, time: Option<Time>) -> Markup {
        html! { @match time { Some(time) if time > self.clock.now() => (self.when(time)), Some(_) => "now", None => "–" } }
    }
}
