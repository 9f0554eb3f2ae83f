//! `skill publish`: submits a folder or a zip for review.

use std::path::Path;

use headwater_protocol::api::{Outcome, UploadTo};
use headwater_skill::{Limits, MANIFEST};

use crate::context::Context;
use crate::hub::lint::{self, Report};
use crate::hub::sync::{self, Receiver};
use crate::output::{Exit, Failure, Result, warn};

pub async fn run(context: &Context, path: &Path, namespace: Option<String>) -> Result<Exit> {
    if path.ends_with(MANIFEST) && path.is_file() {
        return Err(
            Failure::usage("a skill is the folder around its `SKILL.md`").hint("Give that folder"),
        );
    }
    let zip = lint::zip_of(path)?;
    // The hub has its own limits, and its own words for a zip that it refuses.
    let verdicts = Report::of_zip(&zip, path, &Limits::HIGHEST).unwrap_or_default();
    let receiver = Receiver::open(context).await?;
    let client = &receiver.client;
    let to = UploadTo {
        namespace,
        folder: None,
        only: None,
    };
    let started = client.publish(&to, zip).await?;
    warn(&started.notes);
    let report = sync::follow(client, &[started]).await?;
    // Its sender meant every skill in it to arrive, so each that is skipped is named.
    for package in report.sources.iter().flat_map(|source| &source.packages) {
        if package.outcome == Outcome::Skipped {
            let reason = package.reason.as_deref().unwrap_or_default();
            warn(&[format!("`{}` was not submitted: {reason}", package.path)]);
        }
    }
    if context.json {
        let mut document = serde_json::json!(report);
        document["lint"] = serde_json::json!(verdicts);
        context.print(&document, |_| {})?;
        return Ok(sync::exit_of(&report));
    }
    context.print(&verdicts, |text| {
        lint::describe(text, &verdicts);
        text.line("");
    })?;
    sync::conclude(context, client, report).await
}
