//! Replaces a file atomically: write aside, flush, rename, flush the folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Result};
use tempfile::TempPath;

/// New content for a file. Until it is committed, the old content stays.
pub struct Replacement {
    path: PathBuf,
    file: BufWriter<File>,
    /// `None` for a pipe or a device, which can only be written to.
    aside: Option<TempPath>,
}

/// Makes `content` the whole of the file, or leaves the file as it was.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut replacement = Replacement::of(path)?;
    replacement.write_all(content.as_ref()).at(path)?;
    replacement.commit()
}

impl Replacement {
    /// Names of files that are still being written begin with this.
    pub const UNFINISHED: &str = ".unfinished-";

    /// Creates the folders above `path`.
    pub fn of(path: &Path) -> Result<Self> {
        Self::begin(path).at(path)
    }

    fn begin(path: &Path) -> io::Result<Self> {
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self {
                path: path.into(),
                file: BufWriter::new(File::create(path)?),
                aside: None,
            });
        }
        // Through a symlink, not over it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let aside = tempfile::Builder::new()
            .prefix(Self::UNFINISHED)
            .make_in(folder, |name| File::create_new(name))?;
        let (file, aside) = aside.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self {
            path,
            file: BufWriter::with_capacity(256 << 10, file),
            aside: Some(aside),
        })
    }

    pub fn commit(self) -> Result<()> {
        let path = self.path.clone();
        self.commit_as(&path)
    }

    /// For content whose name depends on it. `path` is in the same folder.
    pub fn commit_as(mut self, path: &Path) -> Result<()> {
        self.file.flush().at(path)?;
        let Some(aside) = self.aside else {
            return Ok(());
        };
        self.file.get_ref().sync_all().at(path)?;
        aside.persist(path).at(path)?;
        // Windows cannot open a folder, and commits its entries with the files.
        if cfg!(unix)
            && let Some(folder) = path.parent()
        {
            File::open(folder)
                .and_then(|folder| folder.sync_all())
                .at(path)?;
        }
        Ok(())
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
