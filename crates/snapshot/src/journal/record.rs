use std::fs;
use std::io;
use std::path::Path;

use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_cursor::Replacement;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Journal;
use super::page::{CANONICAL, CanonicalPage, Role, SnapshotPage};
use super::source::{Snapshot, entries};
use crate::files::{self, Rereadable};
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

impl Journal {
    /// Plans the rows against every earlier snapshot that they overlap, and keeps what `keep` says.
    pub fn record(&self, declared: &Declared, keep: Keep, now: Instant) -> Result<Recorded> {
        let rows = Rereadable::new(&declared.input)?;
        // The same file is the same observation, however often it is recorded.
        let mut observation =
            Observation::read(declared, rows.path(), files::modified(&declared.input).unwrap_or(now), true)?;
        check_fit_for_a_page(&mut observation.header)?;
        let header = &observation.header;

        let _turn = self.lock()?;
        let folder = self.folder_of(&header.source);
        let snapshots = self.chronicle(&folder)?.map(|chronicle| chronicle.snapshots).unwrap_or_default();
        self.check_cursors(&header.source, &snapshots)?;
        // A repeat is its own prior, and so plans no work.
        let priors = snapshots.iter().filter(|prior| {
            prior.header.observed_at <= header.observed_at
                && prior.page.interval().overlap(&header.coverage.interval).is_some()
        });
        let priors: Vec<_> = priors.map(|prior| prior.items().map(|items| (prior, items))).try_collect()?;

        let (attachment, written) = if keep == Keep::Nothing {
            (None, observation.write(&mut io::sink(), Path::new("-"))?)
        } else {
            clear_unfinished(&folder)?;
            let name = folder.join("manifest.jsonl.gz");
            let mut attachment = Replacement::of(&name)?;
            let written = observation.write(&mut attachment, &name)?;
            (Some(attachment), written)
        };
        let id = format!("{:.12}", written.content);
        let existing = snapshots.iter().find(|snapshot| snapshot.page.id == id);
        let time: String =
            header.observed_at.to_string()[..19].chars().filter(char::is_ascii_alphanumeric).collect();
        let path = existing
            .map_or_else(|| folder.join(format!("{time}Z-{id}.md")), |snapshot| snapshot.path.clone());

        let held = self.snapshots_with_rows(&snapshots);
        let retains = keep == Keep::ManifestAndRows && !held.contains(&id);

        let has_rows = priors.iter().map(|(prior, _)| held.contains(&prior.page.id)).collect_vec();
        let mut leans_on = vec![false; priors.len()];
        let mut new_lines = Vec::new();
        let prior_ids = priors.iter().map(|(prior, _)| prior.page.id.clone()).collect_vec();
        let echoes: Vec<Value> = priors.iter().map(|(prior, _)| json!(prior.header)).collect();
        let coverage = plan::covered(header, priors.iter().map(|(prior, _)| &prior.header));
        let mut plan = Plan::new(&json!(header), echoes.iter(), coverage);
        let priors = priors.into_iter().map(|(prior, items)| (&prior.header, items)).collect();
        plan::compare((header, observation.sorted.items()?), priors, |verdict, id, seen| {
            if let Some((item, trail)) = seen.filter(|_| retains) {
                let mut sightings = trail.into_iter().flat_map(|trail| &trail.sightings);
                match sightings.find(|earlier| earlier.sha256 == item.sha256 && has_rows[earlier.snapshot]) {
                    Some(earlier) => leans_on[earlier.snapshot] = true,
                    None => new_lines.push(item.line),
                }
            }
            plan.add(verdict, id)
        })?;

        if retains {
            let leans_on =
                prior_ids.into_iter().zip(leans_on).filter_map(|(id, leans)| leans.then_some(id)).collect();
            self.retain(&id, leans_on, &rows, new_lines)?;
        }
        if let Some(attachment) = attachment.filter(|_| existing.is_none()) {
            let sequence = snapshots.iter().map(|snapshot| snapshot.page.sequence).max().unwrap_or(0) + 1;
            let manifest = path.with_extension("manifest.jsonl.gz");
            attachment.commit_as(&std::path::absolute(&manifest)?)?;
            self.ensure_canonical_page(&folder, header)?;
            // Last: until the page exists, nothing else counts.
            self.page_for(header, id, sequence, plan.counts, (&manifest, written.file)).write(&path)?;
        }
        let Observation { header, warnings, .. } = observation;
        Ok(Recorded { header, plan, page: self.relative(&path), is_new: existing.is_none(), warnings })
    }

    fn ensure_canonical_page(&self, folder: &Path, Header { source, .. }: &Header) -> Result<()> {
        let (provider, source_key, path) =
            (source.provider.clone(), source.key.clone(), folder.join(CANONICAL));
        if path.exists() {
            return Ok(());
        }
        CanonicalPage { source_role: Role::Canonical, provider, source_key, journal: self.id.clone() }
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
        let Header { source, coverage, observed_at, item_count, watermark, scope, .. } = header.clone();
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
            manifest: manifest.0.file_name().unwrap_or_default().display().to_string(),
            manifest_sha256: manifest.1,
            canonical: CANONICAL.into(),
            journal: self.id.clone(),
        }
    }

    /// A cursor that knows more than the pages do shows that history has been lost.
    fn check_cursors(&self, source: &crate::Source, snapshots: &[Snapshot]) -> Result<()> {
        for file in self.cursor_files() {
            self.read_cursor(&file)?.check_against(&file, &self.folder_of(source), snapshots)?;
        }
        Ok(())
    }
}

/// What a killed recording left. Only the holder of the lock writes here.
pub(super) fn clear_unfinished(folder: &Path) -> Result<()> {
    let is_unfinished = |path: &&std::path::PathBuf| {
        path.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(Replacement::UNFINISHED.as_bytes()))
    };
    entries(folder)?.iter().filter(is_unfinished).try_for_each(|path| fs::remove_file(path).at(path))
}

/// Pages are shared and committed, so they hold no credentials and no local paths.
fn check_fit_for_a_page(header: &mut Header) -> Result<()> {
    let is_private = |text: &str| {
        let (before, after) = text.split_once("://").unwrap_or((text, ""));
        let has_credentials =
            after.split('/').next().is_some_and(|host| host.contains('@')) || after.contains('?');
        let is_path = |part: &str| part.starts_with(['/', '\\']) || part.starts_with("~/");
        has_credentials || before.ends_with("file") && !after.is_empty() || before.split(':').any(is_path)
    };
    header.watermark.take_if(|watermark| is_private(watermark));
    if is_private(&header.source.provider) || is_private(&header.source.key) {
        let failure =
            Failure::usage("the source key holds a local path, or a URL with credentials or a query");
        return Err(
            failure.hint("Pages are meant to be shared. Give a --source-key such as `mail:support-inbox`")
        );
    }
    Ok(())
}
