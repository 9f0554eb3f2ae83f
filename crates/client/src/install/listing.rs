//! The files of a folder or an archive, hashed so that line endings can be told from edits.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use headwater_core::{Digest, Hasher};
use headwater_skill::archive::{Archive, Content};
use headwater_skill::{File, Limits};
use walkdir::WalkDir;

use super::leftovers::holds_dependencies;
use crate::folder::slashed;

/// What a folder or an archive holds.
#[derive(Default)]
pub(super) struct Listing {
    /// By path.
    pub files: BTreeMap<String, Listed>,
    /// What no package can hold, such as a link, and the folders that were skipped.
    pub unread: Vec<String>,
    pub has_skipped_folders: bool,
}

/// One file. All its hashes are the same unless it is text.
pub(super) struct Listed {
    pub executable: bool,
    pub as_it_is: Digest,
    pub with_lf: Digest,
    pub with_crlf: Digest,
}

/// The hashes of a file that is being read.
#[derive(Default)]
struct Hashes {
    as_it_is: Hasher,
    with_lf: Hasher,
    with_crlf: Hasher,
    is_binary: bool,
    /// Whether the last byte was a carriage return, which may turn out to end a line.
    holds_back_cr: bool,
}

/// Whether to read `node_modules` and its like.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dependencies {
    Skip,
    Read,
}

impl Listing {
    pub fn of_folder(folder: &Path, dependencies: Dependencies) -> io::Result<Self> {
        Self::walk(folder, dependencies, Listed::read)
    }

    /// The files as they are, which is much quicker to learn. `None` if the folder is not there.
    ///
    /// What is not read is among them, with a hash that no file has.
    pub fn glance(folder: &Path) -> io::Result<Option<Vec<File>>> {
        if !folder.is_dir() {
            return Ok(None);
        }
        let mut listing = Self::walk(folder, Dependencies::Skip, |mut content, executable| {
            let mut hasher = Hasher::default();
            io::copy(&mut content, &mut hasher)?;
            Ok(Listed::known_only_as(hasher.finish(), executable))
        })?;
        let unread = listing.unread.drain(..);
        let unread = unread.map(|path| (path, Listed::known_only_as([0; 32].into(), false)));
        listing.files.extend(unread);
        let files = listing.files.iter();
        let files = files.map(|(path, listed)| listed.as_file(path, listed.as_it_is));
        Ok(Some(files.collect()))
    }

    /// Of a version whose files are known only by their hashes.
    pub fn of_files(files: &[File]) -> Self {
        let listed = |file: &File| Listed::known_only_as(file.sha256, file.executable);
        let files = files.iter().map(|file| (file.path.clone(), listed(file)));
        Self {
            files: files.collect(),
            ..Self::default()
        }
    }

    fn walk(
        folder: &Path,
        dependencies: Dependencies,
        read: fn(fs::File, bool) -> io::Result<Listed>,
    ) -> io::Result<Self> {
        let mut listing = Self::default();
        let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
        while let Some(entry) = entries.next().transpose()? {
            let relative = entry.path().strip_prefix(folder);
            let relative = relative.map_err(io::Error::other)?;
            let path = slashed(relative);
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                let name = entry.file_name().to_string_lossy();
                if dependencies == Dependencies::Skip && holds_dependencies(&name) {
                    entries.skip_current_dir();
                    listing.has_skipped_folders = true;
                    listing.unread.push(path);
                }
            } else if metadata.is_file() {
                let file = read(fs::File::open(entry.path())?, is_executable(&metadata))?;
                listing.files.insert(path, file);
            } else {
                listing.unread.push(path);
            }
        }
        Ok(listing)
    }

    pub fn of_archive(zip: &[u8]) -> io::Result<Self> {
        let archive = Archive::in_memory(zip)?;
        let mut listing = Self::default();
        for member in archive.members(&Limits::HIGHEST)? {
            let file = Listed::read(Content::of(&archive, &member)?, member.executable)?;
            listing.files.insert(member.path, file);
        }
        Ok(listing)
    }

    /// Of the files, and of what was not read.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(&self.unread)
    }
}

impl Listed {
    fn read(mut content: impl Read, executable: bool) -> io::Result<Self> {
        let mut hashes = Hashes::default();
        io::copy(&mut content, &mut hashes)?;
        if hashes.holds_back_cr {
            hashes.add_text(b"\r");
        }
        let as_it_is = hashes.as_it_is.finish();
        let if_text = |hasher: Hasher| {
            if hashes.is_binary {
                as_it_is
            } else {
                hasher.finish()
            }
        };
        Ok(Self {
            executable,
            as_it_is,
            with_lf: if_text(hashes.with_lf),
            with_crlf: if_text(hashes.with_crlf),
        })
    }

    fn known_only_as(hash: Digest, executable: bool) -> Self {
        Self {
            executable,
            as_it_is: hash,
            with_lf: hash,
            with_crlf: hash,
        }
    }

    /// Whether the two differ at most in line endings and execute bits. Of `original`, only the
    /// hash of the file as it is need be known.
    pub fn says_the_same_as(&self, original: &Self) -> bool {
        self.with_lf == original.with_lf
            || [self.as_it_is, self.with_crlf].contains(&original.as_it_is)
    }

    /// With its execute bit, and one of the hashes that it has had.
    pub fn as_file(&self, path: &str, sha256: Digest) -> File {
        File {
            path: path.into(),
            // A content hash does not depend on it.
            size: 0,
            executable: self.executable,
            sha256,
        }
    }
}

impl Write for Hashes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.as_it_is.update(bytes);
        // Git tells text from other files in the same way.
        self.is_binary |= bytes.contains(&0);
        if !self.is_binary {
            for line in bytes.split_inclusive(|byte| *byte == b'\n') {
                self.add_line(line);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Hashes {
    /// `line` is a whole line, or a part of one.
    fn add_line(&mut self, line: &[u8]) {
        if self.holds_back_cr && line != b"\n" {
            self.add_text(b"\r");
        }
        self.holds_back_cr = line.ends_with(b"\r");
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        self.add_text(text.strip_suffix(b"\r").unwrap_or(text));
        if line.ends_with(b"\n") {
            self.with_lf.update(b"\n");
            self.with_crlf.update(b"\r\n");
        }
    }

    fn add_text(&mut self, text: &[u8]) {
        self.with_lf.update(text);
        self.with_crlf.update(text);
    }
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}
