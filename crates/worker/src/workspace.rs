//! Each worker has a folder named after it, and holds a lock in it for as long as it lives.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const LOCK: &str = "worker.lock";

/// A worker's folder for downloads. It is deleted when dropped.
pub(crate) struct Workspace {
    folder: PathBuf,
    _lock: File,
}

impl Workspace {
    pub fn create(root: &Path, worker: &str) -> io::Result<Self> {
        let folder = root.join(worker);
        fs::create_dir_all(&folder)?;
        // Locked before it has its name, or a worker starting now could take it for abandoned.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        Ok(Self {
            _lock: lock.persist(folder.join(LOCK))?,
            folder,
        })
    }

    /// Takes over the folders beside this one whose workers have died.
    pub fn abandoned_neighbours(&self) -> Vec<Self> {
        let neighbours = self
            .folder
            .parent()
            .and_then(|root| fs::read_dir(root).ok())
            .into_iter()
            .flatten();
        let abandoned = neighbours.flatten().filter_map(|entry| {
            let lock = File::open(entry.path().join(LOCK)).ok()?;
            lock.try_lock().ok().map(|()| Self {
                folder: entry.path(),
                _lock: lock,
            })
        });
        abandoned.collect()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn worker(&self) -> &str {
        self.folder
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // What stays is cleared at the next start.
        let _ = fs::remove_dir_all(&self.folder);
    }
}
