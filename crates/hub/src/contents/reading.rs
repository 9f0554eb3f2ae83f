//! Reading the files of an item or a version.

use headwater_core::Digest;
use headwater_protocol::api::FileDiff;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::plugin::README;
use headwater_skill::{File, MANIFEST};
use headwater_store::{Connection, Store, sql};
use serde::Deserialize;

use super::archives::{self, FileDownload, Start, Stored};
use super::diff::{self, Comparison};
use super::licences;

/// A content that someone may read. Only review and the catalogue make one, after checking that.
pub struct Content {
    row: FilesRow,
    base: Option<Base>,
}

/// The version that a content is shown against.
#[derive(Deserialize)]
pub(crate) struct Base {
    pub version: String,
    pub item_id: i64,
}

#[derive(Deserialize)]
struct FilesRow {
    files: Vec<File>,
    archive_digest: Digest,
    licence_text: Option<Digest>,
}

impl Content {
    pub(crate) async fn of_item(
        db: &mut Connection,
        item: i64,
        base: Option<Base>,
    ) -> Result<Self> {
        let row = FilesRow::of_item(db, item).await?;
        Ok(Self { row, base })
    }

    pub(crate) fn compare_with(&mut self, base: Option<Base>) {
        self.base = base;
    }

    /// Makes it look as one that was purged does.
    pub(crate) fn withhold(&mut self) {
        self.row.files.clear();
        self.row.licence_text = None;
    }

    pub fn files(&self) -> &[File] {
        &self.row.files
    }

    /// The version that [`diff`](Self::diff) compares it with.
    pub fn base(&self) -> Option<&str> {
        Some(&self.base.as_ref()?.version)
    }

    pub fn has_licence_text(&self) -> bool {
        self.row.licence_text.is_some()
    }

    pub async fn file(&self, store: &Store, path: &str) -> Result<FileDownload> {
        archives::stream_file(store, self.row.stored(), path).await
    }

    pub async fn start_of(&self, store: &Store, path: &str, most: u64) -> Result<Start> {
        archives::read_start(store, self.row.stored(), path, most).await
    }

    /// The text of `SKILL.md`, or else of a plugin's `README.md`. It ends with a notice if it is
    /// cut, and is empty if there is none, or if the files were purged or are withheld.
    pub async fn manifest(&self, store: &Store) -> Result<String> {
        let has = |path: &&str| self.row.files.iter().any(|file| file.path == *path);
        let Some(path) = [MANIFEST, README].into_iter().find(has) else {
            return Ok(String::new());
        };
        let manifest = archives::read_text(store, self.row.stored(), path).await?;
        Ok(manifest.with_notice())
    }

    pub async fn licence(&self, store: &Store) -> Result<FileDownload> {
        let digests = self.row.licence_text.into_iter().collect();
        let texts = licences::texts(&mut store.db.read().await?, digests).await?;
        let text = texts.into_values().next();
        text.map(FileDownload::of_text)
            .ok_or_else(|| ErrorKind::NotFound.error("it came with no licence text"))
    }

    /// Of every file that differs from the base, or of `only` one, which may then be much longer.
    pub async fn diff(&self, store: &Store, only: Option<&str>) -> Result<Vec<FileDiff>> {
        if self.row.files.is_empty() {
            return Ok(Vec::new());
        }
        let base = match &self.base {
            Some(base) => Some(FilesRow::of_item(&mut store.db.read().await?, base.item_id).await?),
            None => None,
        };
        let comparison = Comparison {
            old: base.as_ref().map(FilesRow::stored),
            new: self.row.stored(),
            only,
        };
        diff::compare(store, comparison).await
    }
}

impl FilesRow {
    async fn of_item(db: &mut Connection, item: i64) -> Result<Self> {
        let query = "
            SELECT c.files, i.archive_digest, i.licence_text
            FROM items i
            JOIN contents c ON c.id = i.content_id
            WHERE i.id = $1";
        Ok(db.one(sql!(query, item)).await?)
    }

    fn stored(&self) -> Stored<'_> {
        Stored {
            archive: self.archive_digest,
            files: &self.files,
        }
    }
}
