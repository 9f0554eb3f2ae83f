//! The durable memory: every snapshot of every source, and how far each consumer has got.
//!
//! ```text
//! journal.json                                 its format and its id
//! sources/SOURCE/source.md                     the canonical page
//! sources/SOURCE/TIME-ID.md                    a snapshot's page, written last
//! sources/SOURCE/TIME-ID.manifest.jsonl.gz     its attachment
//! cursors/CONSUMER.json
//! private/ID.jsonl                             raw rows; not for git
//! ```

mod ack;
mod folder;
mod page;
mod pending;
mod record;
mod retained;
mod show;
mod source;
mod state;
mod verify;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub use ack::{Acked, ItemVersion};
use headwater_core::{AtPath, Failure, Result, random_id};
use headwater_cursor::{Replacement, replace};
pub use pending::{Kind, Pending, PendingItem};
pub use record::{Keep, Recorded};
use serde::{Deserialize, Serialize};
pub use show::SourceStatus;
pub use verify::Verified;

const FORMAT: u32 = 1;
const MARKER: &str = "journal.json";

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
    id: String,
}

/// A folder of snapshots and cursors, known by the id that it was given when it was made.
#[derive(Serialize)]
pub struct Journal {
    pub id: String,
    #[serde(skip)]
    folder: PathBuf,
}

impl Journal {
    /// Creates a journal, or opens the one that is there.
    pub fn init(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).at(folder)?;
        // Two at once must agree on one id. Not every system can lock a folder.
        let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        if !folder.join(MARKER).exists() {
            if folder.join("sources").exists() || folder.join("cursors").exists() {
                let failure = Failure::new(format!(
                    "{} has `sources` or `cursors`, but no {MARKER}",
                    folder.display()
                ));
                return Err(failure.hint(format!(
                    "Restore {MARKER} if this was a journal, or choose another folder"
                )));
            }
            add_lines(
                &folder.join(".gitignore"),
                &[
                    "/private/",
                    "/cursors/*.lock",
                    &format!("{}*", Replacement::UNFINISHED),
                ],
            )?;
            let marker = serde_json::to_string_pretty(&Marker {
                format: FORMAT,
                id: random_id(),
            })
            .at(folder)?;
            replace(&folder.join(MARKER), marker + "\n")?;
        }
        Self::open(folder, None)
    }

    /// A folder that is no journal, or not the `expected` one, is never taken for an empty history.
    pub fn open(folder: &Path, expected: Option<&str>) -> Result<Self> {
        let path = folder.join(MARKER);
        let text = File::open(&path)
            .and_then(headwater_core::read_text)
            .map_err(|cause| {
                Failure::new(format!(
                    "there is no journal in {}: {cause}",
                    folder.display()
                ))
                .hint(
                    "Check --journal, or restore the folder. \
                 Only `headwater journal init` starts a new history",
                )
            })?;
        let Marker { format, id } = serde_json::from_str(&text).at(&path)?;
        if format > FORMAT {
            return Err(
                Failure::new(format!("{} has a newer format, {format}", path.display()))
                    .hint("Upgrade Headwater"),
            );
        }
        let journal = Self {
            id,
            folder: folder.into(),
        };
        if let Some(expected) = expected.filter(|expected| *expected != journal.id) {
            let failure = Failure::new(format!(
                "{} holds the journal {}, not {expected}",
                folder.display(),
                journal.id
            ));
            return Err(failure.hint("Check --journal, or restore the journal that you meant"));
        }
        Ok(journal)
    }

    /// Refuses a page or a cursor that another journal wrote.
    fn check_own(&self, file: &Path, journal: &str) -> Result<()> {
        if journal != self.id {
            let failure = Failure::new(format!(
                "{} belongs to another journal, {journal}",
                file.display()
            ));
            return Err(failure.hint(format!(
                "Restore that journal's {MARKER}, or move the file out"
            )));
        }
        Ok(())
    }

    /// Recordings take turns. Readers need no lock, as a page appears only when all else is there.
    fn lock(&self) -> Result<File> {
        let path = self.folder.join(MARKER);
        File::open(&path)
            .and_then(|file| file.lock().map(|()| file))
            .at(&path)
    }

    /// As the journal's own files would name it.
    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.folder)
            .unwrap_or(path)
            .display()
            .to_string()
    }
}

fn add_lines(file: &Path, lines: &[&str]) -> Result<()> {
    let mut content = fs::read(file).unwrap_or_default();
    content.extend(content.last().filter(|last| **last != b'\n').map(|_| b'\n'));
    content.extend(lines.iter().flat_map(|line| line.bytes().chain([b'\n'])));
    replace(file, content)
}
