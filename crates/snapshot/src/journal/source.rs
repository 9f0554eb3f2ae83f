//! One source's folder: its canonical page and its snapshots.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Digest, Failure, Hasher, Result};

use itertools::Itertools;
use rayon::prelude::*;

use super::Journal;
use super::folder::{RESTORE, check_no_page_is_lost, damaged, entries};
use super::page::{self, CANONICAL, CanonicalPage, Role, SnapshotPage};
use crate::manifest::Manifest;
use crate::sort::Items;
use crate::{Header, Source};

/// All that the journal holds of one source.
pub(super) struct SourceHistory {
    pub source: Source,
    pub folder: PathBuf,
    /// Oldest first.
    pub snapshots: Vec<Snapshot>,
}

/// One recording: its page, where that is, and the header that it gives.
pub(super) struct Snapshot {
    pub path: PathBuf,
    pub page: SnapshotPage,
    pub header: Header,
}

impl Journal {
    /// The hash keeps apart keys that differ only in case or punctuation.
    pub(super) fn folder_of(&self, source: &Source) -> PathBuf {
        let words = source
            .key
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let hash = Digest::of(format!("{}\0{}", source.provider, source.key));
        let name = format!(
            "{:.40}-{hash:.8}",
            words.chain(["source"]).take(4).join("-").to_lowercase()
        );
        self.folder.join("sources").join(name)
    }

    pub(super) fn source_folders(&self) -> Result<Vec<PathBuf>> {
        Ok(entries(&self.folder.join("sources"))?
            .into_iter()
            .filter(|path| path.is_dir())
            .collect())
    }

    /// Every source, or the one with this key.
    pub(super) fn source_histories(&self, key: Option<&str>) -> Result<Vec<SourceHistory>> {
        let folders = self.source_folders()?;
        let all: Vec<_> = folders
            .iter()
            .map(|folder| self.source_history(folder))
            .flatten_ok()
            .try_collect()?;
        for folder in &folders {
            check_no_page_is_lost(folder, None)?;
        }
        let Some(key) = key else { return Ok(all) };
        let (found, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|one| one.source.key == key);
        if found.is_empty() {
            let keys = others.iter().map(|other| &other.source.key).join(", ");
            return Err(Failure::new(format!("the journal has no source `{key}`"))
                .hint(format!("Its sources are: {keys}")));
        }
        Ok(found)
    }

    /// `None` if nothing has been recorded in the folder.
    pub(super) fn source_history(&self, folder: &Path) -> Result<Option<SourceHistory>> {
        let mut pages = entries(folder)?;
        pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        if pages.is_empty() {
            return Ok(None);
        }
        let path = folder.join(CANONICAL);
        let canonical: CanonicalPage = page::read(&path)?;
        self.check_own(&path, &canonical.journal)?;
        let source = Source {
            provider: canonical.provider,
            key: canonical.source_key,
        };
        if canonical.source_role != Role::Canonical || self.folder_of(&source) != folder {
            let place = self.folder_of(&source).join(CANONICAL);
            return Err(damaged(format!(
                "{} is not the canonical page {}",
                path.display(),
                place.display()
            )));
        }
        let snapshots = pages
            .into_par_iter()
            .filter(|page| *page != path)
            .map(|path| self.snapshot(path, &source));
        let mut snapshots = snapshots.collect::<Result<Vec<_>>>()?;
        let numbers = snapshots
            .iter()
            .map(|snapshot| snapshot.page.sequence)
            .sorted()
            .dedup();
        if let Some((lost, _)) = (1..)
            .zip(numbers)
            .find(|(expected, found)| expected != found)
        {
            return Err(damaged(format!(
                "the page of recording {lost} is missing from {}",
                folder.display()
            )));
        }
        snapshots.sort_by_key(|snapshot| (snapshot.page.observed_at, snapshot.page.sequence));
        Ok(Some(SourceHistory {
            source,
            folder: folder.into(),
            snapshots,
        }))
    }

    fn snapshot(&self, path: PathBuf, source: &Source) -> Result<Snapshot> {
        let page: SnapshotPage = page::read(&path)?;
        self.check_own(&path, &page.journal)?;
        let header = page.header();
        let is_plain_name = |name: &str| {
            name.chars()
                .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let links_here =
            page.canonical == CANONICAL && is_plain_name(&page.manifest) && is_plain_name(&page.id);
        if page.source_role != Role::Snapshot || header.source != *source || !links_here {
            return Err(damaged(format!(
                "{} is not a snapshot of the source in its folder",
                path.display()
            )));
        }
        Ok(Snapshot { path, page, header })
    }
}

impl Snapshot {
    /// Opens its attachment, if that has the hash and the header that the page gives.
    pub fn items(&self) -> Result<Items> {
        let path = self.path.with_file_name(&self.page.manifest);
        let mut hasher = Hasher::default();
        File::open(&path)
            .and_then(|file| io::copy(&mut BufReader::with_capacity(256 << 10, file), &mut hasher))
            .at(&path)
            .map_err(|failure| failure.hint(RESTORE))?;
        if hasher.finish() != self.page.manifest_sha256 {
            return Err(damaged(format!(
                "{} does not have the hash that its page gives",
                path.display()
            )));
        }
        let manifest = Manifest::open(&path, &path)?;
        // A page does not repeat the revision.
        let written = Header {
            source_revision: None,
            ..manifest.header.clone()
        };
        if written != self.header {
            return Err(damaged(format!(
                "{} disagrees with its manifest's header",
                self.path.display()
            )));
        }
        Ok(manifest.in_file_order(Default::default()))
    }
}
