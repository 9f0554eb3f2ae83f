//! Uploads fetched packages to the hub, and reports what became of each.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::blocking;
use headwater_core::git::ObjectId;
use headwater_protocol::work::{Report, Reported};
use headwater_skill::Limits;

use crate::batch::{self, Admitted};
use crate::stop::Stop;
use crate::worker::Worker;
use crate::zip::{Files, Zipped, zip_some};

const UPLOADS_AT_ONCE: usize = 8;

/// The hub's side of collecting one commit.
#[derive(Clone)]
pub(crate) struct Sender {
    pub worker: Arc<Worker>,
    pub run: i64,
    pub commit: ObjectId,
    pub limits: Limits,
    /// The licence at the repository's root.
    pub licence: Option<Arc<str>>,
}

impl Sender {
    /// Zips, uploads and reports `group`, whose files are among `files`.
    pub async fn send(&self, files: Files, group: Vec<Admitted>) -> Result<(), Stop> {
        let files = Arc::new(files);
        let is_large = |admitted: &Admitted| {
            let sizes = admitted
                .package
                .files
                .iter()
                .filter_map(|file| files.size(&file.id));
            sizes.fold(0, u64::saturating_add) > batch::MOST_BYTES
        };
        let _large_turn = if group.iter().any(is_large) {
            self.worker.large_upload.acquire().await.ok()
        } else {
            None
        };
        let mut results = Vec::new();
        let mut waiting = group.into_iter();
        while waiting.len() > 0 {
            let _turn = self.worker.zipping.acquire().await;
            let files = files.clone();
            let limits = self.limits;
            let (zipped, rest) =
                blocking(move || (zip_some(&mut waiting, &files, &limits), waiting)).await;
            waiting = rest;
            let uploaded: Vec<_> = stream::iter(zipped)
                .map(|zipped| self.upload(zipped))
                .buffer_unordered(UPLOADS_AT_ONCE)
                .try_collect()
                .await?;
            results.extend(uploaded);
        }
        self.report(results).await
    }

    async fn upload(&self, zipped: Zipped) -> Result<Reported, Stop> {
        if let Some(zip) = zipped.zip {
            let hub = &self.worker.hub;
            hub.upload(self.run, &zipped.admission, zip.into()).await?;
        }
        Ok(zipped.reported)
    }

    pub async fn report(&self, packages: Vec<Reported>) -> Result<(), Stop> {
        if packages.is_empty() {
            return Ok(());
        }
        let report = Report {
            commit: self.commit,
            packages,
            licence: self.licence.as_deref().map(Into::into),
        };
        self.worker.hub.report(self.run, &report).await?;
        Ok(())
    }
}
