//! A plain folder as a zip for the hub.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use headwater_skill::bundle::{LARGEST_BUNDLE, is_clutter};
use headwater_skill::{IgnoreRules, MANIFEST, is_licence_file};
use ignore::WalkBuilder;
use rawzip::ZipArchiveWriter;
use rawzip::path::EntryPath;

const MOST_ENTRIES: usize = 1_000_000;

/// Holds its packages and its licence, without what its `.gitignore` files leave out, such as `.env`.
pub fn zip_folder(root: &Path) -> io::Result<Vec<u8>> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .filter_entry(|entry| !is_clutter(&entry.file_name().to_string_lossy()));
    let mut paths = Vec::new();
    for (count, entry) in walk.build().enumerate() {
        let entry = entry.map_err(io::Error::other)?;
        if count > MOST_ENTRIES {
            return Err(io::Error::other(
                "it has over a million files; give the folder that holds the skills",
            ));
        } else if entry
            .file_type()
            .is_some_and(|kind| kind.is_file() || kind.is_symlink())
        {
            paths.extend(entry.path().strip_prefix(root).map(Path::to_owned));
        }
    }
    let is_ignored = |folder: &Path| {
        IgnoreRules::default()
            .reason_to_skip(&slashed(folder))
            .is_some()
    };
    let packages: HashSet<_> = paths
        .iter()
        .filter(|path| path.ends_with(MANIFEST))
        .filter_map(|path| path.parent())
        .filter(|folder| !is_ignored(folder))
        .collect();
    let is_wanted = |path: &Path| {
        path.ends_with(MANIFEST)
            || is_licence_file(slashed(path).as_bytes())
            || path.ancestors().any(|above| packages.contains(above))
    };

    let (mut zip, mut size) = (ZipArchiveWriter::new(Vec::new()), 0);
    for path in paths.iter().filter(|path| is_wanted(path)) {
        let (whole, name) = (root.join(path), slashed(path));
        let about = whole.symlink_metadata()?;
        size += about.len();
        if size > LARGEST_BUNDLE {
            return Err(io::Error::other(format!(
                "`{name}` takes its skills over 200 MiB; send fewer at once"
            )));
        }
        // A link is never followed. The hub refuses its package, and says why.
        let content = if about.is_symlink() {
            Vec::new()
        } else {
            fs::read(&whole).map_err(|cause| io::Error::other(format!("`{name}`: {cause}")))?
        };
        let (mut entry, config) = zip
            .new_file(EntryPath::verbatim(name.as_bytes()))
            .unix_permissions(mode(&about))
            .start()
            .map_err(io::Error::other)?;
        let mut writer = config.wrap(&mut entry);
        writer.write_all(&content)?;
        writer
            .finish()
            .map(|(_, sums)| sums)
            .and_then(|sums| entry.finish(sums))
            .map_err(io::Error::other)?;
    }
    zip.finish().map_err(io::Error::other)
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

fn mode(about: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(about);
    #[cfg(not(unix))]
    if about.is_symlink() {
        0o120777
    } else {
        0o100644
    }
}
