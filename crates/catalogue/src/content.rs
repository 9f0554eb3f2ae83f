//! The files of one review item or version.

use headwater_core::{Digest, blocking};
use headwater_protocol::api::FileDiff;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::archive::{self, Inflater};
use headwater_skill::{File, Limits, MANIFEST};
use headwater_store::sql;
use serde::Deserialize;

use crate::{Catalogue, diff};

/// Only the catalogue makes one, after it has checked that the caller may see it.
#[derive(Deserialize)]
pub struct Content {
    pub files: Vec<File>,
    pub(crate) archive_digest: Digest,
    licence_text: Option<Digest>,
    /// The archive that it is compared with.
    #[serde(skip)]
    pub(crate) base: Option<Digest>,
}

impl Content {
    pub fn has_licence_text(&self) -> bool {
        self.licence_text.is_some()
    }
}

impl Catalogue {
    pub(crate) async fn content(&self, item: i64, base: Option<Digest>) -> Result<Content> {
        let query = sql!(
            "SELECT files, archive_digest, licence_text FROM review_items WHERE id = $1",
            item
        );
        Ok(Content {
            base,
            ..self.store.db.read().await?.one(query).await?
        })
    }

    pub async fn file(&self, content: &Content, path: &str) -> Result<Vec<u8>> {
        let (zip, path) = (
            self.store.objects.read(content.archive_digest).await?,
            path.to_owned(),
        );
        blocking(move || file_in(&zip, &path)).await
    }

    /// The text of `SKILL.md`.
    pub async fn manifest(&self, content: &Content) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.file(content, MANIFEST).await?).into_owned())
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
        let new = self.store.objects.read(content.archive_digest).await?;
        let old = match content.base {
            Some(digest) => Some(self.store.objects.read(digest).await?),
            None => None,
        };
        blocking(move || diff::between(old.as_deref(), &new, only.as_deref()))
            .await
            .map_err(damaged)
    }
}

pub(crate) fn file_in(zip: &[u8], path: &str) -> Result<Vec<u8>> {
    let entries = archive::read(zip, &Limits::HIGHEST).map_err(damaged)?;
    let entry = entries.iter().find(|entry| entry.path == path);
    let entry = entry
        .ok_or_else(|| ErrorKind::NotFound.error(format!("the package has no file `{path}`")))?;
    Ok(Inflater::default()
        .inflate(entry)
        .map_err(damaged)?
        .to_vec())
}

fn damaged(error: archive::Error) -> headwater_protocol::Error {
    ErrorKind::Unavailable
        .error(error)
        .hint("Run `headwater check`")
}
