//! The files of one review item or version.

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::api::FileDiff;
use headwater_skill::{File, MANIFEST};
use headwater_store::sql;
use serde::Deserialize;

use crate::Catalogue;
use crate::archives::{self, FileDownload, Stored};
use crate::diff::{self, Comparison};

/// Only the catalogue makes one, after it has checked that the caller may see it.
#[derive(Deserialize)]
pub struct Content {
    pub files: Vec<File>,
    pub(crate) archive_digest: Digest,
    licence_text: Option<Digest>,
    /// The item that it is compared with.
    #[serde(skip)]
    pub(crate) base: Option<i64>,
}

impl Content {
    fn stored(&self) -> Stored<'_> {
        Stored {
            archive: self.archive_digest,
            files: &self.files,
        }
    }

    pub fn has_licence_text(&self) -> bool {
        self.licence_text.is_some()
    }
}

impl Catalogue {
    pub(crate) async fn content(&self, item: i64, base: Option<i64>) -> Result<Content> {
        let query = sql!(
            "SELECT files, archive_digest, licence_text FROM review_items WHERE id = $1",
            item
        );
        Ok(Content {
            base,
            ..self.store.db.read().await?.one(query).await?
        })
    }

    pub async fn file(&self, content: &Content, path: &str) -> Result<FileDownload> {
        archives::stream_file(&self.store, content.stored(), path).await
    }

    /// The text of `SKILL.md`, which ends with a notice if it is cut.
    pub async fn manifest(&self, content: &Content) -> Result<String> {
        let manifest = archives::read_text(&self.store, content.stored(), MANIFEST).await?;
        Ok(manifest.with_notice())
    }

    pub async fn licence_text(&self, content: &Content) -> Result<Option<String>> {
        Ok(self
            .store
            .db
            .read()
            .await?
            .optional(sql!(
                "SELECT text FROM licences WHERE digest = $1",
                content.licence_text
            ))
            .await?)
    }

    /// Of every file that differs, or of `only` one, which may then be much longer.
    pub async fn diff(&self, content: &Content, only: Option<String>) -> Result<Vec<FileDiff>> {
        let base = match content.base {
            Some(item) => Some(self.content(item, None).await?),
            None => None,
        };
        let comparison = Comparison {
            old: base.as_ref().map(Content::stored),
            new: content.stored(),
            only: only.as_deref(),
        };
        diff::compare(&self.store, comparison).await
    }
}
