//! What the journal's commands print.

use std::io::Write;

use headwater_core::{one_line, quote_field};
use headwater_snapshot::Counts;
use headwater_snapshot::journal::{Keep, Pending, Recorded, SourceStatus, Verified};
use serde_json::json;

use crate::context::Context;
use crate::output::{self, Exit, Result, Text, count, remark, warn};

pub fn recorded(context: &Context, recorded: Recorded, keep: Keep) -> Result<Exit> {
    let Recorded {
        header,
        mut plan,
        page,
        is_new,
        warnings,
    } = recorded;
    let was_stored = is_new && keep != Keep::Nothing;
    warn(&warnings);
    if context.json {
        plan.annotate("recorded", json!(was_stored));
        plan.annotate("page", json!(page));
        return output::to_stdout(|stdout| plan.write(stdout));
    }
    context.print(&(), |text| {
        let Counts {
            added,
            changed,
            deleted,
            unchanged,
            unresolved_missing,
        } = plan.counts;
        let items = count(header.item_count, "item");
        let completeness = header.coverage.completeness;
        text.line(format!("{}: {items}, {completeness}", header.source));
        text.line(format!(
            "{added} added, {changed} changed, {deleted} deleted, \
             {unchanged} unchanged, {unresolved_missing} unresolved"
        ));
        if was_stored {
            text.line(format!(
                "Recorded as {page}. Next: `headwater journal pending --consumer NAME`"
            ));
        } else if is_new {
            text.line("Nothing was recorded.");
        } else {
            text.line(format!("Recorded already, as {page}"));
        }
    })
}

pub fn pending(pending: &Pending) -> Result<Exit> {
    let total = count(pending.total, "item");
    remark(format!("{total} pending for {}", pending.consumer));
    output::to_stdout(|stdout| {
        for item in &pending.items {
            let name = quote_field(&format!("{}@{}", item.id, item.version), &[]);
            let row = match (&item.row, item.export_again) {
                (Some(row), _) => row.get().replace(['\t', '\r'], " "),
                (None, Some(interval)) => format!("export again: {interval}"),
                (None, None) => String::new(),
            };
            let source = one_line(&item.source_key);
            writeln!(stdout, "{name}\t{}\t{source}\t{row}", item.kind)?;
        }
        Ok(())
    })
}

pub fn source(text: &mut Text, source: &SourceStatus) {
    text.line("");
    text.line(format!(
        "{} ({}): {}, {} deleted",
        source.source_key,
        source.provider,
        count(source.items, "item"),
        source.deleted
    ));
    for interval in &source.covered {
        text.row(&[&"  covered", interval]);
    }
    for interval in &source.uncovered {
        text.row(&[&"  uncovered", interval]);
    }
    for page in &source.snapshots {
        let facts = format!(
            "{}, {}, observed {}, {}",
            page.interval(),
            page.completeness,
            page.observed_at,
            count(page.item_count, "item")
        );
        text.row(&[&"  snapshot", &facts]);
    }
    for status in &source.consumers {
        let facts = format!(
            "{}: {} acked, {} pending, {}",
            status.consumer,
            status.acked,
            status.pending,
            count(status.links.len(), "link")
        );
        text.row(&[&"  consumer", &facts]);
    }
}

pub fn verified(text: &mut Text, found: &Verified) {
    for problem in &found.problems {
        text.line(problem);
    }
    let read = [
        count(found.sources, "source"),
        count(found.snapshots, "snapshot"),
        count(found.cursors, "cursor"),
        count(found.links, "link"),
    ];
    let problems = count(found.problems.len(), "problem");
    text.line(format!("Read {}: {problems}.", read.join(", ")));
}
