//! An index on disk, which several processes share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tantivy::Index;

use crate::Result;
use crate::schema::FIELDS;
use crate::snapshot::Snapshot;
use crate::writer::Writer;

/// The turn to open or change an index. A [`Snapshot`] that is open needs none.
pub struct Folder {
    path: PathBuf,
    _turn: File,
}

impl Folder {
    /// Waits for any other process that has it.
    pub fn lock(path: &Path) -> Result<Self> {
        fs::create_dir_all(path)?;
        let turn = File::create(path.with_extension("lock"))?;
        turn.lock()?;
        Ok(Self {
            path: path.into(),
            _turn: turn,
        })
    }

    /// Reads every byte of it. Tantivy trusts its files, and may panic on a damaged one.
    pub fn is_sound(&self) -> bool {
        let damaged = Index::open_in_dir(&self.path).and_then(|index| index.validate_checksum());
        damaged.is_ok_and(|files| files.is_empty())
    }

    pub fn read(&self) -> Result<Snapshot> {
        Snapshot::of(&Index::open_in_dir(&self.path)?)
    }

    pub fn change(&self) -> Result<Writer> {
        Writer::of(Index::open_in_dir(&self.path)?)
    }

    /// Throws away whatever is there.
    pub fn start_afresh(&self) -> Result<Writer> {
        fs::remove_dir_all(&self.path)?;
        fs::create_dir(&self.path)?;
        Writer::of(Index::create_in_dir(&self.path, FIELDS.schema.clone())?)
    }
}
