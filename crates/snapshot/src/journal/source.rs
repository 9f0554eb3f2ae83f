//! One source's folder: its canonical page and its snapshots.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Digest, Failure, Hasher, Result};
use headwater_cursor::Replacement;
use itertools::Itertools;
use rayon::prelude::*;

use super::Journal;
use super::page::{self, CANONICAL, CanonicalPage, Role, SnapshotPage};
use crate::manifest::Manifest;
use crate::sort::Items;
use crate::{Header, Source};

const RESTORE: &str = "Restore it from git or a backup. A history with a hole could invent changes";

pub(super) struct Chronicle {
    pub source: Source,
    pub folder: PathBuf,
    /// Oldest first.
    pub snapshots: Vec<Snapshot>,
}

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
    pub(super) fn chronicles(&self, key: Option<&str>) -> Result<Vec<Chronicle>> {
        let folders = self.source_folders()?;
        let all: Vec<_> = folders
            .iter()
            .map(|folder| self.chronicle(folder))
            .flatten_ok()
            .try_collect()?;
        folders
            .iter()
            .try_for_each(|folder| check_no_page_is_lost(folder, None))?;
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
    pub(super) fn chronicle(&self, folder: &Path) -> Result<Option<Chronicle>> {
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
            return Err(Failure::new(format!(
                "{} is not the canonical page {}",
                path.display(),
                place.display()
            ))
            .hint(RESTORE));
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
            return Err(Failure::new(format!(
                "the page of recording {lost} is missing from {}",
                folder.display()
            ))
            .hint(RESTORE));
        }
        snapshots.sort_by_key(|snapshot| (snapshot.page.observed_at, snapshot.page.sequence));
        Ok(Some(Chronicle {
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
            return Err(Failure::new(format!(
                "{} is not a snapshot of the source in its folder",
                path.display()
            ))
            .hint(RESTORE));
        }
        Ok(Snapshot { path, page, header })
    }
}

impl Snapshot {
    /// Opens its attachment, if that has the hash and the header that the page gives.
    pub fn items(&self) -> Result<Items> {
        let (path, mut hasher) = (
            self.path.with_file_name(&self.page.manifest),
            Hasher::default(),
        );
        let file = File::open(&path).map(|file| std::io::BufReader::with_capacity(256 << 10, file));
        file.and_then(|mut file| std::io::copy(&mut file, &mut hasher))
            .at(&path)
            .map_err(|failure| failure.hint(RESTORE))?;
        if hasher.finish() != self.page.manifest_sha256 {
            return Err(Failure::new(format!(
                "{} does not have the hash that its page gives",
                path.display()
            ))
            .hint(RESTORE));
        }
        let manifest = Manifest::open(&path, &path)?;
        if (Header {
            source_revision: None,
            ..manifest.header.clone()
        }) != self.header
        {
            return Err(Failure::new(format!(
                "{} disagrees with its manifest's header",
                self.path.display()
            ))
            .hint(RESTORE));
        }
        Ok(manifest.in_file_order(Default::default()))
    }
}

/// While this exists, the manifest may lack its page: the recording is under way, or was killed.
pub(super) fn unfinished_mark(manifest: &Path) -> PathBuf {
    manifest.with_file_name(format!(
        "{}{}",
        Replacement::UNFINISHED,
        manifest.file_name().unwrap_or_default().display()
    ))
}

/// `None` unless `path` is a manifest.
pub(super) fn page_of(path: &Path) -> Option<PathBuf> {
    let name = path
        .file_name()?
        .to_str()?
        .strip_suffix(".manifest.jsonl.gz")?;
    Some(path.with_file_name(format!(
        "{}.md",
        name.trim_start_matches(Replacement::UNFINISHED)
    )))
}

/// `about_to_write` is a page that is excused, as recording its rows again restores it.
pub(super) fn check_no_page_is_lost(folder: &Path, about_to_write: Option<&Path>) -> Result<()> {
    for manifest in entries(folder)?
        .iter()
        .filter(|path| !super::record::is_unfinished(path))
    {
        // The mark is looked for first: it goes only when the page is there, or the manifest is not.
        let is_lost = |page: &PathBuf| {
            !unfinished_mark(manifest).exists() && !page.exists() && manifest.exists()
        };
        if let Some(page) =
            page_of(manifest).filter(|page| Some(page.as_path()) != about_to_write && is_lost(page))
        {
            return Err(Failure::new(format!(
                "{} is missing, though its manifest is there",
                page.display()
            ))
            .hint(RESTORE));
        }
    }
    Ok(())
}

/// Sorted; none if the folder is absent.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        entries => entries
            .and_then(|entries| entries.map_ok(|entry| entry.path()).try_collect())
            .at(folder)?,
    };
    Ok(paths.into_iter().sorted().collect())
}
