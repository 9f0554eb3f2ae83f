//! The files in a journal's folders, and what a killed recording leaves among them.

use std::fs;
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_cursor::Replacement;
use itertools::Itertools;

pub(super) const RESTORE: &str =
    "Restore it from git or a backup. A history with a hole could invent changes";

pub(super) fn damaged(problem: String) -> Failure {
    Failure::new(problem).hint(RESTORE)
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// While this exists, the manifest may lack its page: the recording is under way, or was killed.
pub(super) fn unfinished_mark(manifest: &Path) -> PathBuf {
    let name = format!("{}{}", Replacement::UNFINISHED, file_name(manifest));
    manifest.with_file_name(name)
}

/// `None` unless `path` is a manifest.
fn page_of(path: &Path) -> Option<PathBuf> {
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
    for manifest in entries(folder)?.iter().filter(|path| !is_unfinished(path)) {
        let Some(page) = page_of(manifest) else {
            continue;
        };
        // The mark is looked for first: it goes only when the page is there, or the manifest is
        // not.
        let is_lost = !unfinished_mark(manifest).exists() && !page.exists() && manifest.exists();
        if is_lost && about_to_write != Some(&page) {
            return Err(damaged(format!(
                "{} is missing, though its manifest is there",
                page.display()
            )));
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

fn is_unfinished(path: &Path) -> bool {
    file_name(path).starts_with(Replacement::UNFINISHED)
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
