//! Sources and their runs, for a terminal.

use headwater_core::git::ObjectId;
use headwater_protocol::api::{PackageResult, Run, Source, SourceChange, SourceDetail};
use itertools::Itertools;

use crate::hub::phrases::NO_SOURCES;
use crate::output::Text;

const READ_NEXT: &str = "A running hub reads it now; otherwise run `headwater sync`.";

pub fn added(text: &mut Text, sources: &[Source]) {
    list(text, sources);
    text.line(READ_NEXT);
}

pub fn changed(text: &mut Text, source: &Source, change: &SourceChange) {
    let consequence = match change {
        SourceChange::AutoApprove { on: true } => "Plain updates are approved from now on.",
        SourceChange::AutoApprove { on: false } => "Each update is reviewed.",
        SourceChange::Disable | SourceChange::Remove => "Its published skills stay published.",
        _ => READ_NEXT,
    };
    let ignoring = source
        .ignore
        .iter()
        .map(|path| format!(", ignoring `{path}`"))
        .join("");
    let following = match &source.only[..] {
        [] if matches!(change, SourceChange::Set { .. }) => ", following every path".into(),
        [] => String::new(),
        only => format!(", following `{}`", only.join("`, `")),
    };
    let plugins = if source.plugins { ", with plugins" } else { "" };
    text.line(format!(
        "{} is {}{following}{plugins}{ignoring}. {consequence}",
        source.label(),
        source.state
    ));
}

pub fn list(text: &mut Text, sources: &[Source]) {
    if sources.is_empty() {
        return text.line(NO_SOURCES);
    }
    text.headings(&["ID", "SOURCE", "NAMESPACE", "COMMIT", "STATE"]);
    for source in sources {
        let state = match &source.reason {
            Some(reason) => format!("{}: {reason}", source.state),
            None => source.state.to_string(),
        };
        let place = match &source.tag {
            Some(tag) => format!("{} ({tag})", short(source.commit)),
            None => short(source.commit),
        };
        text.row(&[
            &source.id,
            &source.label(),
            &format!("@{}", source.namespace),
            &place,
            &state,
        ]);
    }
}

pub fn detail(text: &mut Text, detail: &SourceDetail) {
    let source = &detail.source;
    text.line(format!(
        "{} (source {}, in @{}), {}",
        source.label(),
        source.id,
        source.namespace,
        source.state
    ));
    text.row(&[&"url", &source.url]);
    text.field(
        "ref",
        Some(&source.reference).filter(|one| !one.is_default()),
    );
    text.field("branch", source.branch.as_ref());
    text.field("tag", source.tag.as_ref());
    text.field("commit", source.commit);
    if !source.only.is_empty() {
        text.row(&[&"only", &source.only.join(", ")]);
    }
    let unfollowed = source
        .unfollowed_plugins
        .map(|seen| format!("not followed; it has {seen}"));
    text.field(
        "plugins",
        source.plugins.then(|| "followed".into()).or(unfollowed),
    );
    if !source.ignore.is_empty() {
        text.row(&[&"ignores", &source.ignore.join(", ")]);
    }
    text.row(&[&"health", &source.health]);
    text.field("next due", source.due_at);
    text.field("waiting", detail.waits_for.as_ref());
    if source.auto_approve {
        let how =
            "approved automatically, if they add no finding, capability, script or risky passage";
        text.row(&[&"updates", &how]);
    }
    text.field("trouble", source.reason.as_ref());
    text.line("");
    packages(text, &detail.packages);
    text.line("");
    runs(text, &detail.runs);
}

fn packages(text: &mut Text, packages: &[PackageResult]) {
    text.headings(&["PATH", "LATEST", "REASON"]);
    for package in packages {
        let mut reason = package.reason.clone().unwrap_or_default();
        if let Some(time) = package.retry_at {
            reason += &format!("; next try {time}");
        }
        text.row(&[&package.label(), &package.outcome, &reason]);
    }
}

pub fn runs(text: &mut Text, runs: &[Run]) {
    text.headings(&[
        "RUN",
        "SOURCE",
        "STARTED",
        "COMMIT",
        "STATUS",
        "COLLECTED",
        "FAILED",
        "PENDING",
        "REASON",
    ]);
    for run in runs {
        text.row(&[
            &run.id,
            &run.source,
            &run.started_at,
            &short(run.commit),
            &run.outcome(),
            &run.uploaded,
            &run.failed,
            &run.pending,
            &run.reason.as_deref().unwrap_or_default(),
        ]);
    }
}

fn short(commit: Option<ObjectId>) -> String {
    commit.map_or("-".into(), |commit| format!("{commit:.8}"))
}
