//! Objects in the data directory. Everything here blocks.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use headwater_core::Time;
use tempfile::NamedTempFile;

use super::object::{Found, Object, Staged};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Folder {
    root: Arc<Path>,
    /// Also holds partial uploads, which expire as orphans if the process is killed.
    pub staging: Arc<Path>,
}

/// The data directory holds private skills and the credentials of sources.
pub(crate) fn create_private(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(folder)
        .map_err(Error::at(folder))
}

impl Folder {
    pub fn open(data: &Path) -> Result<Self> {
        let staging = data.join("staging");
        create_private(&staging)?;
        create_private(&data.join("objects"))?;
        Ok(Self {
            root: data.into(),
            staging: staging.into(),
        })
    }

    /// Names a whole upload. The first under a key stays, so what was verified cannot be replaced.
    pub fn persist(&self, file: NamedTempFile, key: &str) -> io::Result<()> {
        // Starts the write to disk, so that flushing a batch later waits for all its files at once.
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed);
        match file.persist_noclobber(self.root.join(key)) {
            Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error),
            _ => Ok(()),
        }
    }

    pub fn flush(&self, keys: impl Iterator<Item = String>) -> Result<()> {
        for key in keys {
            let file = File::options().write(true).open(self.root.join(key));
            unless_absent(file.and_then(|file| file.sync_all())).map_err(Error::at(&self.root))?;
        }
        self.flush_folder("staging")
    }

    pub fn flush_folder(&self, name: &str) -> Result<()> {
        // Windows cannot open a folder, and commits its entries with the files.
        if !cfg!(unix) {
            return Ok(());
        }
        File::open(self.root.join(name))
            .and_then(|folder| folder.sync_all())
            .map_err(Error::at(&self.root))
    }

    pub fn get(&self, key: &str, most: u64) -> Result<Found> {
        let path = self.root.join(key);
        let opened = File::open(&path).and_then(Object::of_file);
        Ok(match unless_absent(opened).map_err(Error::at(&path))? {
            Some(object) if object.size() > most => Found::TooLarge,
            Some(object) => Found::Object(object),
            None => Found::Absent,
        })
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        let renamed = fs::rename(self.root.join(from), self.root.join(to));
        unless_absent(renamed).map_err(Error::at(&self.root))?;
        Ok(())
    }

    pub fn delete(&self, keys: Vec<String>) {
        for key in keys {
            let _ = fs::remove_file(self.root.join(key));
        }
    }

    /// Unlike [`Self::delete`], it says if it fails.
    pub fn erase(&self, key: &str) -> Result<()> {
        let path = self.root.join(key);
        unless_absent(fs::remove_file(&path)).map_err(Error::at(&path))?;
        self.flush_folder("objects")
    }

    pub fn list(&self, name: &str) -> Result<Vec<Staged>> {
        let entries = fs::read_dir(self.root.join(name)).map_err(Error::at(&self.root))?;
        let described = entries.flatten().filter_map(|entry| {
            let about = entry.metadata().ok()?;
            let since_epoch = about.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            Some(Staged {
                name: entry.file_name().into_string().ok()?,
                size: about.len(),
                written_at: Time::from_millis(0) + since_epoch,
            })
        });
        Ok(described.collect())
    }
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
