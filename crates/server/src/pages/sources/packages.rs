//! The latest result for each path of a source or an upload.

use std::cmp::Reverse;

use headwater_protocol::api::{Outcome, PackageResult};
use itertools::Itertools;
use maud::{Markup, html};

use super::action::Action;
use crate::http::Call;
use crate::pages::forms::hidden_field;
use crate::pages::parts::{badge, prose, table, text};

const MOST_PATHS: usize = 1000;

/// The ones that need a look come first. With the path of a source's page, each failure can be
/// retried or ignored.
pub(in crate::pages) fn results(
    call: &Call,
    packages: &[PackageResult],
    source_page: Option<&str>,
) -> Markup {
    let rows = packages
        .iter()
        .sorted_by_key(|package| (package.outcome < Outcome::Moved, Reverse(package.outcome)))
        .take(MOST_PATHS)
        .map(|package| row(call, package, source_page));
    html! {
        (table(&["Path", "Latest result", "Reason", ""], rows))
        @if packages.len() > MOST_PATHS {
            p.quiet {
                code { "headwater source show" }
                " lists all " (packages.len()) "."
            }
        }
    }
}

fn row(call: &Call, package: &PackageResult, source_page: Option<&str>) -> Markup {
    let has_failed = package.outcome == Outcome::Failed;
    html! {
        tr {
            td { (text(&package.label())) }
            td.tight { (badge(package.outcome)) }
            td {
                (prose(package.reason.as_deref().unwrap_or_default()))
                @if package.retry_at.is_some() {
                    " Next try: " (call.when_due(package.retry_at))
                }
            }
            td.tight {
                @if let Some(action) = source_page.filter(|_| has_failed) {
                    form.inline method="post" action=(action) {
                        (hidden_field("path", &package.path))
                        (Action::Retry.button("Retry"))
                        @if package.kind.is_skill() {
                            (Action::Ignore.button("Ignore"))
                        }
                    }
                }
            }
        }
    }
}
