use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;

use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_cursor::Replacement;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Journal;
use super::page::{CANONICAL, CanonicalPage, Role, SnapshotPage};
use super::retained::NewRows;
use super::source::{Snapshot, check_no_page_is_lost, entries, page_of, unfinished_mark};
use crate::files::{self, Rereadable, Written};
use crate::{Counts, Declared, Header, Instant, Observation, Plan, plan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    Manifest,
    ManifestAndRows,
}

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
        let mut observation = Observation::read(declared, rows.path(), file_time, true)?;
        check_fit_for_a_page(&mut observation.header, now)?;
        let header = &observation.header;

        let _turn = self.lock()?;
        let folder = self.folder_of(&header.source);
        let snapshots = self
            .chronicle(&folder)?
            .map(|chronicle| chronicle.snapshots)
            .unwrap_or_default();
        self.check_cursors(&header.source, &snapshots)?;
        // A repeat is its own prior, and so plans no work.
        let overlapping = snapshots.iter().filter(|other| {
            other
                .page
                .interval()
                .overlap(&header.coverage.interval)
                .is_some()
        });
        let (priors, newer): (Vec<_>, Vec<_>) =
            overlapping.partition(|other| other.header.observed_at <= header.observed_at);
        let held = self.snapshots_with_rows(&snapshots);
        let (plan, new_rows) = plan_against(&observation, &priors, &held)?;

        let (attachment, written) = attach(&observation, &folder, keep)?;
        let id = format!("{:.12}", written.content);
        let existing = snapshots.iter().find(|snapshot| snapshot.page.id == id);
        let time: String = header.observed_at.to_string()[..19]
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect();
        let path = existing.map_or_else(
            || folder.join(format!("{time}Z-{id}.md")),
            |snapshot| snapshot.path.clone(),
        );
        check_no_page_is_lost(&folder, Some(&path))?;

        if keep == Keep::ManifestAndRows && !held.contains(&id) {
            self.retain(&id, new_rows, &rows)?;
        }
        if let Some(attachment) = attachment.filter(|_| existing.is_none()) {
            let sequence = snapshots
                .iter()
                .map(|snapshot| snapshot.page.sequence)
                .max()
                .unwrap_or(0)
                + 1;
            let manifest = path.with_extension("manifest.jsonl.gz");
            let mark = unfinished_mark(&manifest);
            fs::write(&mark, "").at(&mark)?;
            attachment.commit_as(&std::path::absolute(&manifest)?)?;
            self.ensure_canonical_page(&folder, header)?;
            // Last: until the page exists, nothing else counts.
            self.page_for(header, id, sequence, plan.counts, (&manifest, written.file))
                .write(&path)?;
            fs::remove_file(&mark).at(&mark)?;
        }
        let Observation {
            header,
            mut warnings,
            ..
        } = observation;
        warnings.extend(newer.last().map(|newer| {
            format!(
                "a snapshot observed later, at {}, overlaps this one; where they differ, that one counts",
                newer.page.observed_at
            )
        }));
        Ok(Recorded {
            header,
            plan,
            page: self.relative(&path),
            is_new: existing.is_none(),
            warnings,
        })
    }

    fn ensure_canonical_page(&self, folder: &Path, Header { source, .. }: &Header) -> Result<()> {
        let (provider, source_key, path) = (
            source.provider.clone(),
            source.key.clone(),
            folder.join(CANONICAL),
        );
        if path.exists() {
            return Ok(());
        }
        CanonicalPage {
            source_role: Role::Canonical,
            provider,
            source_key,
            journal: self.id.clone(),
        }
        .write(&path)
    }

    fn page_for(
        &self,
        header: &Header,
        id: String,
        sequence: usize,
        counts: Counts,
        manifest: (&Path, Digest),
    ) -> SnapshotPage {
        let Header {
            source,
            coverage,
            observed_at,
            item_count,
            watermark,
            scope,
            ..
        } = header.clone();
        SnapshotPage {
            source_role: Role::Snapshot,
            provider: source.provider,
            source_key: source.key,
            id,
            sequence,
            coverage_start: coverage.interval.start,
            coverage_end: coverage.interval.end,
            observed_at,
            completeness: coverage.completeness,
            scope,
            watermark,
            item_count,
            counts,
            manifest: manifest
                .0
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
            manifest_sha256: manifest.1,
            canonical: CANONICAL.into(),
            journal: self.id.clone(),
        }
    }

    /// A cursor that knows more than the pages do shows that history has been lost.
    fn check_cursors(&self, source: &crate::Source, snapshots: &[Snapshot]) -> Result<()> {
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
    let (mut is_leant_on, mut lines) = (vec![false; priors.len()], Vec::new());
    let streams = priors
        .iter()
        .map(|prior| prior.items().map(|items| (&prior.header, items)))
        .try_collect()?;
    plan::compare(
        (header, observation.sorted.items()?),
        streams,
        |verdict, id, seen| {
            if let Some((item, trail)) = seen {
                let mut sightings = trail.into_iter().flat_map(|trail| &trail.sightings);
                match sightings
                    .find(|earlier| earlier.sha256 == item.sha256 && has_rows[earlier.snapshot])
                {
                    Some(earlier) => is_leant_on[earlier.snapshot] = true,
                    None => lines.push(item.line),
                }
            }
            plan.add(verdict, id)
        },
    )?;
    let leans_on = priors
        .iter()
        .zip(is_leant_on)
        .filter(|(_, leant_on)| *leant_on)
        .map(|(prior, _)| prior.page.id.clone());
    Ok((
        plan,
        NewRows {
            lines,
            leans_on: leans_on.collect(),
        },
    ))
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

pub(super) fn is_unfinished(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.as_encoded_bytes()
            .starts_with(Replacement::UNFINISHED.as_bytes())
    })
}

/// Removes what a killed recording left. Only the holder of the lock writes here.
pub(super) fn clear_unfinished(folder: &Path) -> Result<()> {
    for path in entries(folder)?.iter().filter(|path| is_unfinished(path)) {
        if let Some(page) = page_of(path).filter(|page| !page.exists()) {
            let _ = fs::remove_file(page.with_extension("manifest.jsonl.gz"));
        }
        fs::remove_file(path).at(path)?;
    }
    Ok(())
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
    let is_private = |text: &str| {
        let (before, after) = text.split_once("://").unwrap_or((text, ""));
        let has_credentials = after
            .split('/')
            .next()
            .is_some_and(|host| host.contains('@'))
            || after.contains('?');
        let is_path = |part: &str| part.starts_with(['/', '\\']) || part.starts_with("~/");
        has_credentials
            || before.ends_with("file") && !after.is_empty()
            || before.split(':').any(is_path)
    };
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
