//! A sync's report, for people.

use headwater_protocol::api::{
    Outcome, PackageKind, PackageResult, SourceResult, SyncReport, SyncStatus, source_label,
};
use itertools::Itertools;

use super::phrases::NO_SOURCES;
use crate::output::{Text, count};

const MOST_PATHS: usize = 10;
const MOST_SKIPPED_PLUGINS: usize = 3;

pub fn describe(text: &mut Text, report: &SyncReport, pending: usize) {
    if report.sources.is_empty() && report.discovery.is_empty() && report.waiting_leads == 0 {
        text.line(NO_SOURCES);
    }
    for rule in &report.discovery {
        text.line(format!(
            "{} {}: {}",
            rule.kind,
            rule.query,
            count(rule.taken as usize, "new lead")
        ));
        text.field("  reason", rule.reason.as_ref());
        text.field("  next try", rule.due_at.filter(|_| rule.reason.is_some()));
    }
    let (quiet, notable): (Vec<_>, Vec<_>) = report
        .sources
        .iter()
        .partition(|source| report.sources.len() > MOST_PATHS && is_quiet(source));
    for source in notable {
        describe_source(text, source);
    }
    if !quiet.is_empty() {
        text.line(format!("{} unchanged", count(quiet.len(), "source")));
    }
    if report.waiting_leads > 0 {
        text.line(format!(
            "{} not read yet; `headwater status` says why",
            count(report.waiting_leads as usize, "lead")
        ));
    }
    if pending > 0 {
        text.line("");
        text.line(format!(
            "Awaiting review: {}. Next: `headwater review list`",
            count(pending, "item")
        ));
    }
}

fn is_quiet(source: &SourceResult) -> bool {
    let no_news = source
        .packages
        .iter()
        .all(|package| matches!(package.outcome, Outcome::Unchanged | Outcome::Skipped));
    source.status == SyncStatus::Complete && source.note.is_none() && no_news
}

fn describe_source(text: &mut Text, source: &SourceResult) {
    let SourceResult {
        namespace, status, ..
    } = source;
    let name = source_label(&source.source, &source.reference);
    let counts = counts_of(source, PackageKind::Skill);
    match (status, source.commit) {
        (SyncStatus::Complete | SyncStatus::Partial, Some(commit)) => {
            let counts = match &*counts {
                "" if source.reason.is_some() => "no skill",
                "" => "no `SKILL.md` in this commit",
                counts => counts,
            };
            let place = match &source.tag {
                Some(tag) if !name.ends_with(tag) => format!("{tag} ({commit:.8})"),
                _ => format!("{commit:.8}"),
            };
            text.line(format!("{name} at {place}, in @{namespace}: {counts}"));
        }
        _ if counts.is_empty() => text.line(format!("{name}: {status}")),
        _ => text.line(format!("{name}: {status}; {counts}")),
    }
    let plugins = Some(counts_of(source, PackageKind::Plugin)).filter(|counts| !counts.is_empty());
    let unfollowed = source
        .unfollowed_plugins
        .map(|seen| format!("it has {seen}; --plugins mirrors them whole"));
    text.field(
        "  plugins",
        plugins
            .into_iter()
            .chain(unfollowed)
            .reduce(|a, b| format!("{a}; {b}")),
    );
    text.field("  reason", source.reason.as_ref());
    text.field("  next try", source.retry_at);
    text.field("  note", source.note.as_ref());
    describe_packages(text, source);
}

/// As in `2 new, 1 failed`.
fn counts_of(source: &SourceResult, kind: PackageKind) -> String {
    let packages = source
        .packages
        .iter()
        .filter(|package| package.kind == kind);
    let counts = packages
        .counts_by(|package| package.outcome)
        .into_iter()
        .sorted();
    counts
        .map(|(outcome, number)| format!("{number} {outcome}"))
        .join(", ")
}

fn describe_packages(text: &mut Text, source: &SourceResult) {
    let notable = source.packages.iter().filter(|package| {
        let is_quiet = matches!(package.outcome, Outcome::Skipped | Outcome::Deferred);
        package.reason.is_some() && !is_quiet
    });
    let is_a_skipped_plugin =
        |one: &&PackageResult| one.kind.is_plugin() && one.outcome == Outcome::Skipped;
    let notable = notable.chain(
        source
            .packages
            .iter()
            .filter(is_a_skipped_plugin)
            .take(MOST_SKIPPED_PLUGINS),
    );
    for package in notable.clone().take(MOST_PATHS) {
        let reason = package.reason.as_deref().unwrap_or_default();
        text.row(&[
            &format!("  {}", package.outcome),
            &format!("{}: {reason}", package.label()),
        ]);
    }
    if notable.count() > MOST_PATHS
        || source
            .packages
            .iter()
            .any(|package| package.outcome == Outcome::Skipped)
    {
        text.line(format!(
            "  `headwater source show {}` gives every path and reason",
            source.id
        ));
    }
}
