//! Records rows as a snapshot: first the rows, then the manifest, and the page last.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;

use headwater_core::{AtPath, Failure, Result};
use headwater_cursor::Replacement;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Journal;
use super::folder::{check_no_page_is_lost, clear_unfinished, file_name, unfinished_mark};
use super::page::{CANONICAL, CanonicalPage, Role, SnapshotPage};
use super::retained::NewRows;
use super::source::Snapshot;
use crate::files::{self, Rereadable, Written};
use crate::plan::{self, Stream};
use crate::rows::Tombstones;
use crate::{Declared, Header, Instant, Observation, Plan, Source};

/// How much of a recording is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    Manifest,
    ManifestAndRows,
}

/// What recording did, or would have done.
pub struct Recorded {
    pub header: Header,
    pub plan: Plan,
    /// Within the journal.
    pub page: String,
    pub is_new: bool,
    pub warnings: Vec<String>,
}

/// Clocks differ a little between machines.
const CLOCK_SLACK_SECONDS: i64 = 600;

impl Journal {
    /// Plans the rows against every earlier snapshot that they overlap, and keeps what `keep` says.
    pub fn record(&self, declared: &Declared, keep: Keep, now: Instant) -> Result<Recorded> {
        let rows = Rereadable::new(&declared.input)?;
        // The same file is the same observation, however often it is recorded.
        let file_time = files::modified(&declared.input).unwrap_or(now);
        let mut observation =
            Observation::read(declared, rows.path(), file_time, Tombstones::Marked)?;
        check_fit_for_a_page(&mut observation.header, now)?;
        let header = &observation.header;

        let _turn = self.lock()?;
        let folder = self.folder_of(&header.source);
        let snapshots = self
            .source_history(&folder)?
            .map(|history| history.snapshots)
            .unwrap_or_default();
        self.check_cursors(&header.source, &snapshots)?;
        // A repeat is its own prior, and so plans no work.
        let interval = header.coverage.interval;
        let overlapping = snapshots
            .iter()
            .filter(|other| other.page.interval().overlap(&interval).is_some());
        let (priors, newer): (Vec<_>, Vec<_>) =
            overlapping.partition(|other| other.header.observed_at <= header.observed_at);
        let held = self.snapshots_with_rows(&snapshots);
        let (plan, new_rows) = plan_against(&observation, &priors, &held)?;

        let (attachment, written) = attach(&observation, &folder, keep)?;
        let id = format!("{:.12}", written.content);
        let existing = snapshots.iter().find(|snapshot| snapshot.page.id == id);
        let time = header.observed_at.to_the_second().replace(['-', ':'], "");
        let path = existing.map_or_else(
            || folder.join(format!("{time}Z-{id}.md")),
            |snapshot| snapshot.path.clone(),
        );
        check_no_page_is_lost(&folder, Some(&path))?;

        if keep == Keep::ManifestAndRows && !held.contains(&id) {
            self.retain(&id, new_rows, &rows)?;
        }
        if let Some(attachment) = attachment.filter(|_| existing.is_none()) {
            let sequences = snapshots.iter().map(|snapshot| snapshot.page.sequence);
            let sequence = sequences.max().unwrap_or(0) + 1;
            let manifest = path.with_extension("manifest.jsonl.gz");
            let mark = unfinished_mark(&manifest);
            fs::write(&mark, "").at(&mark)?;
            attachment.commit_as(&std::path::absolute(&manifest)?)?;
            self.ensure_canonical_page(&folder, &header.source)?;
            // Last: until the page exists, nothing else counts.
            let page = SnapshotPage {
                source_role: Role::Snapshot,
                provider: header.source.provider.clone(),
                source_key: header.source.key.clone(),
                id,
                sequence,
                coverage_start: interval.start,
                coverage_end: interval.end,
                observed_at: header.observed_at,
                completeness: header.coverage.completeness,
                scope: header.scope.clone(),
                watermark: header.watermark.clone(),
                item_count: header.item_count,
                counts: plan.counts,
                manifest: file_name(&manifest),
                manifest_sha256: written.file,
                canonical: CANONICAL.into(),
                journal: self.id.clone(),
            };
            page.write(&path)?;
            fs::remove_file(&mark).at(&mark)?;
        }
        let Observation {
            header,
            mut warnings,
            ..
        } = observation;
        if let Some(newer) = newer.last() {
            warnings.push(format!(
                "a snapshot observed later, at {}, overlaps this one; \
                 where they differ, that one counts",
                newer.page.observed_at
            ));
        }
        Ok(Recorded {
            header,
            plan,
            page: self.relative(&path),
            is_new: existing.is_none(),
            warnings,
        })
    }

    fn ensure_canonical_page(&self, folder: &Path, source: &Source) -> Result<()> {
        let path = folder.join(CANONICAL);
        if path.exists() {
            return Ok(());
        }
        let page = CanonicalPage {
            source_role: Role::Canonical,
            provider: source.provider.clone(),
            source_key: source.key.clone(),
            journal: self.id.clone(),
        };
        page.write(&path)
    }

    /// A cursor that knows more than the pages do shows that history has been lost.
    fn check_cursors(&self, source: &Source, snapshots: &[Snapshot]) -> Result<()> {
        for file in self.cursor_files() {
            self.read_cursor(&file)?
                .check_against(&file, &self.folder_of(source), snapshots)?;
        }
        Ok(())
    }
}

/// Also finds which rows none of the priors in `held` has retained.
fn plan_against(
    observation: &Observation,
    priors: &[&Snapshot],
    held: &HashSet<String>,
) -> Result<(Plan, NewRows)> {
    let header = &observation.header;
    let echoes: Vec<Value> = priors.iter().map(|prior| json!(prior.header)).collect();
    let mut plan = Plan::new(
        &json!(header),
        echoes.iter(),
        plan::covered(header, priors.iter().map(|prior| &prior.header)),
    );
    let has_rows = priors
        .iter()
        .map(|prior| held.contains(&prior.page.id))
        .collect_vec();
    let mut streams = Vec::new();
    for prior in priors {
        streams.push(Stream {
            header: &prior.header,
            items: prior.items()?,
        });
    }
    let current = Stream {
        header,
        items: observation.sorted.items()?,
    };

    let mut supplies_a_row = vec![false; priors.len()];
    let mut lines = Vec::new();
    plan::compare(current, streams, |finding| {
        if let Some(item) = finding.item {
            let retained = finding
                .sightings
                .iter()
                .find(|earlier| earlier.sha256 == item.sha256 && has_rows[earlier.snapshot]);
            match retained {
                Some(earlier) => supplies_a_row[earlier.snapshot] = true,
                None => lines.push(item.line),
            }
        }
        plan.add(finding.verdict, finding.id)
    })?;
    let leans_on = supplies_a_row
        .iter()
        .positions(|supplies| *supplies)
        .map(|place| priors[place].page.id.clone())
        .collect();
    Ok((plan, NewRows { lines, leans_on }))
}

/// Writes the manifest aside, or only hashes it.
fn attach(
    observation: &Observation,
    folder: &Path,
    keep: Keep,
) -> Result<(Option<Replacement>, Written)> {
    if keep == Keep::Nothing {
        return Ok((None, observation.write(&mut io::sink(), Path::new("-"))?));
    }
    clear_unfinished(folder)?;
    let name = folder.join("manifest.jsonl.gz");
    let mut attachment = Replacement::of(&name)?;
    let written = observation.write(&mut attachment, &name)?;
    Ok((Some(attachment), written))
}

/// Pages are shared and committed, so they hold no credentials and no local paths.
fn check_fit_for_a_page(header: &mut Header, now: Instant) -> Result<()> {
    if header.observed_at.unix_seconds() > now.unix_seconds() + CLOCK_SLACK_SECONDS {
        let failure = Failure::new(format!(
            "the observation's time, {}, is in the future",
            header.observed_at
        ));
        return Err(
            failure.hint("It would outrank every later one. Give the real time as --observed-at")
        );
    }
    header.watermark.take_if(|watermark| is_private(watermark));
    if is_private(&header.source.provider) || is_private(&header.source.key) {
        let failure = Failure::usage(
            "the source key holds a local path, or a URL with credentials or a query",
        );
        return Err(failure.hint(
            "Pages are meant to be shared. Give a --source-key such as `mail:support-inbox`",
        ));
    }
    Ok(())
}

/// Whether the text holds a local path, or a URL with credentials or a query.
fn is_private(text: &str) -> bool {
    let (scheme, address) = text.split_once("://").unwrap_or((text, ""));
    let host = address.split('/').next().unwrap_or_default();
    let has_secret = host.contains('@') || address.contains('?');
    let is_file_url = scheme.ends_with("file") && !address.is_empty();
    let is_path = |part: &str| part.starts_with(['/', '\\']) || part.starts_with("~/");
    has_secret || is_file_url || scheme.split(':').any(is_path)
}
