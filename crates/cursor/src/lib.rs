//! What one consumer has dealt with, in a file that is locked while it changes and replaced whole.
//!
//! The ways in which commands open and replace any other file are here too.

pub mod input;
mod replacement;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
pub use replacement::{Replacement, replace};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// The place of one consumer's cursor, which need not exist yet.
#[derive(Clone, Debug)]
pub struct CursorFile {
    consumer: String,
    path: PathBuf,
}

/// The right to replace a cursor. It ends when this is dropped, or the process dies.
pub struct Lock {
    file: CursorFile,
    _held: File,
}

/// The fields that every cursor has, whatever else it holds.
#[derive(Deserialize)]
struct Label {
    format: u32,
    consumer: String,
}

#[derive(Serialize)]
struct Labelled<'a, T> {
    format: u32,
    consumer: &'a str,
    #[serde(flatten)]
    cursor: &'a T,
}

impl CursorFile {
    pub fn new(folder: &Path, consumer: &str) -> Result<Self> {
        let is_plain = consumer
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !is_plain || !consumer.starts_with(char::is_alphanumeric) || consumer.len() > 100 {
            let failure = Failure::usage(format!("`{consumer}` cannot name a consumer"));
            return Err(
                failure.hint("Use letters, digits, `-`, `_` and `.`, such as `wiki-ingest`")
            );
        }
        Ok(Self {
            consumer: consumer.into(),
            path: folder.join(format!("{consumer}.json")),
        })
    }

    /// The cursors in `folder`, by name.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let names = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let mut files: Vec<_> = names
            .filter_map(|name| Self::new(folder, name.strip_suffix(".json")?).ok())
            .collect();
        files.sort_by(|a, b| a.consumer.cmp(&b.consumer));
        files
    }

    pub fn consumer(&self) -> &str {
        &self.consumer
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` only if there is no file. A damaged cursor is an error, never an empty one.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let text = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.and_then(headwater_core::read_text).at(&self.path)?,
        };
        let shown = self.path.display();
        let damaged = |cause| {
            Failure::new(format!("the cursor {shown} is damaged: {cause}"))
                .hint("Restore it from a backup or from git")
        };
        let Label { format, consumer } = serde_json::from_str(&text).map_err(damaged)?;
        if format > FORMAT {
            return Err(
                Failure::new(format!("the cursor {shown} has a newer format, {format}"))
                    .hint("Upgrade Headwater"),
            );
        }
        if consumer != self.consumer {
            let failure = Failure::new(format!("the cursor {shown} belongs to `{consumer}`"));
            return Err(failure.hint(
                "If you renamed or copied it on purpose, change `consumer` in the file too",
            ));
        }
        serde_json::from_str(&text).map(Some).map_err(damaged)
    }

    /// Waits for any other holder.
    pub fn lock(&self) -> Result<Lock> {
        let held = self.lock_file()?;
        held.lock().at(&self.path)?;
        Ok(Lock {
            file: self.clone(),
            _held: held,
        })
    }

    /// `None` if another process holds the lock.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        let held = self.lock_file()?;
        match held.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            locked => {
                locked.at(&self.path)?;
                Ok(Some(Lock {
                    file: self.clone(),
                    _held: held,
                }))
            }
        }
    }

    /// Not the cursor itself, which each write replaces with another file.
    fn lock_file(&self) -> Result<File> {
        let path = self.path.with_extension("lock");
        fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| File::create(&path))
            .at(&path)
    }
}

impl Lock {
    pub fn write(&self, cursor: &impl Serialize) -> Result<()> {
        let labelled = Labelled {
            format: FORMAT,
            consumer: &self.file.consumer,
            cursor,
        };
        let mut output = Replacement::of(&self.file.path)?;
        let written = serde_json::to_writer_pretty(&mut output, &labelled).map_err(io::Error::from);
        written
            .and_then(|()| writeln!(output))
            .at(&self.file.path)?;
        output.commit()
    }
}
