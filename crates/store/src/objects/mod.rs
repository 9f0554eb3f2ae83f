//! Archives: `staging/<upload id>` until they are verified, then `objects/<digest>` for good.

mod bucket;
mod folder;

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use headwater_core::{Digest, Time, blocking, random_id};
use serde::Deserialize;

use self::bucket::Bucket;
use self::folder::Folder;
pub(crate) use self::folder::create_private;
use crate::{Error, Result};

/// Names a staged object. Only hex digits, so it cannot name any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct UploadId(String);

impl UploadId {
    pub fn generate() -> Self {
        Self(random_id())
    }
}

impl TryFrom<String> for UploadId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_id = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id {
            Ok(Self(text))
        } else {
            Err("not an upload id")
        }
    }
}

impl fmt::Display for UploadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Something in staging, perhaps a partial upload.
pub struct Staged {
    pub name: String,
    pub size: u64,
    pub written_at: Time,
}

/// What reading an object gave.
pub enum Found {
    Bytes(Bytes),
    Absent,
    /// It was not read.
    TooLarge,
}

#[derive(Clone)]
pub struct Objects(Arc<Place>);

enum Place {
    Folder(Folder),
    Bucket(Bucket),
}

fn staged(name: &impl fmt::Display) -> String {
    format!("staging/{name}")
}

fn kept(digest: Digest) -> String {
    format!("objects/{digest}")
}

impl Objects {
    pub fn in_folder(data: &Path) -> Result<Self> {
        Ok(Self(Arc::new(Place::Folder(Folder::open(data)?))))
    }

    /// `url` is `s3://bucket/prefix`. The rest comes from the usual `AWS_*` variables.
    pub fn in_bucket(url: &str) -> Result<Self> {
        Ok(Self(Arc::new(Place::Bucket(Bucket::open(url)?))))
    }

    /// How many threads are worth giving to reading objects and working on them.
    pub fn useful_threads(&self) -> usize {
        let cores = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(4);
        if matches!(*self.0, Place::Folder(_)) {
            cores
        } else {
            4 * cores
        }
    }

    pub async fn is_ready(&self) -> Result<()> {
        let objects = self.clone();
        blocking(move || objects.get(&kept(Digest::of("")), 0).map(drop)).await
    }

    /// Where a worker can put an upload with no credentials, if that is not the hub.
    pub async fn upload_url(&self, id: &UploadId) -> Result<Option<String>> {
        match &*self.0 {
            Place::Folder(_) => Ok(None),
            Place::Bucket(bucket) => bucket.presign(&staged(id)).await.map(Some),
        }
    }

    /// Writes an upload of at most `cap` bytes.
    pub async fn stage<E: fmt::Display>(
        &self,
        id: &UploadId,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
        cap: u64,
    ) -> Result<()> {
        let mut size = 0;
        let capped = body.map(|chunk| {
            let chunk = chunk.map_err(|cause| Error::UploadCut(cause.to_string()))?;
            size += chunk.len() as u64;
            if size > cap {
                Err(Error::UploadTooLarge(cap))
            } else {
                Ok(chunk)
            }
        });
        match &*self.0 {
            Place::Folder(folder) => folder.write(&staged(id), capped).await,
            Place::Bucket(bucket) => {
                bucket
                    .put(
                        &staged(id),
                        futures_util::TryStreamExt::try_collect(capped).await?,
                    )
                    .await
            }
        }
    }

    /// Makes these uploads survive a power cut. One that is absent is left for the intake to notice.
    pub async fn make_durable(&self, ids: Vec<UploadId>) -> Result<()> {
        let Place::Folder(folder) = &*self.0 else {
            return Ok(());
        };
        let folder = folder.clone();
        blocking(move || folder.flush(ids.iter().map(staged))).await
    }

    /// Its real size is checked before any of it is read. Blocks.
    pub fn read_staged(&self, id: &UploadId, digest: Digest, most: u64) -> Result<Found> {
        match self.get(&staged(id), most)? {
            // An intake that stopped before it could commit has moved it already.
            Found::Absent => self.get(&kept(digest), most),
            found => Ok(found),
        }
    }

    /// Keeps the `verified` bytes of an upload. In a bucket, what is staged may have been replaced since. Blocks.
    pub fn keep(&self, id: &UploadId, digest: Digest, verified: Bytes) -> Result<()> {
        match &*self.0 {
            Place::Folder(folder) => folder.rename(&staged(id), &kept(digest)),
            Place::Bucket(bucket) => wait(bucket.put(&kept(digest), vec![verified])),
        }
    }

    /// Makes all that was kept survive a power cut. Blocks.
    pub fn flush_kept(&self) -> Result<()> {
        if let Place::Folder(folder) = &*self.0 {
            folder.flush_folder("objects")
        } else {
            Ok(())
        }
    }

    /// Whether an upload stays in staging after it is kept.
    pub fn keeps_by_copying(&self) -> bool {
        matches!(*self.0, Place::Bucket(_))
    }

    /// If this fails, the uploads are orphans, and expire as such.
    pub async fn discard(&self, names: Vec<String>) {
        let keys = names.iter().map(staged).collect();
        match &*self.0 {
            Place::Folder(folder) => folder.delete(keys),
            Place::Bucket(bucket) => bucket.delete(keys).await,
        }
    }

    pub async fn list_staged(&self) -> Result<Vec<Staged>> {
        match &*self.0 {
            Place::Folder(folder) => {
                let folder = folder.clone();
                blocking(move || folder.list("staging")).await
            }
            Place::Bucket(bucket) => bucket.list("staging").await,
        }
    }

    pub async fn read(&self, digest: Digest) -> Result<Bytes> {
        let objects = self.clone();
        blocking(move || objects.read_blocking(digest)).await
    }

    pub fn read_blocking(&self, digest: Digest) -> Result<Bytes> {
        match self.get(&kept(digest), u64::MAX)? {
            Found::Bytes(bytes) => Ok(bytes),
            _ => Err(Error::ObjectLost(digest)),
        }
    }

    /// An archive's size and its bytes, a piece at a time.
    pub async fn stream(
        &self,
        digest: Digest,
    ) -> Result<(u64, BoxStream<'static, io::Result<Bytes>>)> {
        match &*self.0 {
            Place::Folder(folder) => folder.stream(&kept(digest)).await,
            Place::Bucket(bucket) => bucket.stream(&kept(digest)).await,
        }
    }

    fn get(&self, key: &str, most: u64) -> Result<Found> {
        match &*self.0 {
            Place::Folder(folder) => folder.get(key, most),
            Place::Bucket(bucket) => wait(bucket.get(key, most)),
        }
    }
}

/// For a thread that may block.
fn wait<T>(call: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(call)
}
