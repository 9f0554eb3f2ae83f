//! One way to reach archives, in a folder or in a bucket.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::Stream;
use headwater_core::{Budget, Digest, blocking};
use tempfile::NamedTempFile;

use super::bucket::{Bucket, PART, wait};
use super::folder::Folder;
use super::incoming::{Spool, Spooled, capped, write_body};
use super::object::{Download, Found, Object, Staged};
use super::upload_id::UploadId;
use crate::{Error, Result};

/// A hub's archives. A method that is not `async` and reads or writes them blocks.
#[derive(Clone)]
pub struct Objects {
    place: Arc<Place>,
    spool: Arc<Spool>,
}

enum Place {
    Folder(Folder),
    Bucket { bucket: Bucket, budget: Budget },
}

fn staged(name: &impl fmt::Display) -> String {
    format!("staging/{name}")
}

fn kept(digest: Digest) -> String {
    format!("objects/{digest}")
}

impl Objects {
    pub fn in_folder(data: &Path) -> Result<Self> {
        Ok(Self::new(Place::Folder(Folder::open(data)?), data))
    }

    /// `url` is `s3://bucket/prefix`. The rest comes from the usual `AWS_*` variables.
    pub fn in_bucket(url: &str, data: &Path, budget: Budget) -> Result<Self> {
        let bucket = Bucket::open(url)?;
        Ok(Self::new(Place::Bucket { bucket, budget }, data))
    }

    fn new(place: Place, data: &Path) -> Self {
        Self {
            place: Arc::new(place),
            spool: Arc::new(Spool::new(data)),
        }
    }

    /// How many threads are worth giving to reading objects and working on them.
    pub fn useful_threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        match &*self.place {
            Place::Folder(_) => cores.min(4),
            Place::Bucket { .. } => 4 * cores.min(4),
        }
    }

    /// The memory that it takes to stage or keep an object of `size` bytes.
    pub fn memory_to_write(&self, size: u64) -> u64 {
        match &*self.place {
            Place::Folder(_) => Object::MEMORY,
            Place::Bucket { .. } => Object::MEMORY + size.min(PART),
        }
    }

    pub async fn is_ready(&self) -> Result<()> {
        let objects = self.clone();
        let nothing = Digest::of("");
        blocking(move || {
            // Either part can fail by itself, as each may have its own disk or permissions.
            objects.fetch_key(&kept(nothing), 0)?;
            objects.fetch_key(&staged(&nothing), 0).map(drop)
        })
        .await
    }

    /// Where a worker can put an upload with no credentials, if that is not the hub.
    pub async fn upload_url(&self, id: &UploadId) -> Result<Option<String>> {
        match &*self.place {
            Place::Folder(_) => Ok(None),
            Place::Bucket { bucket, .. } => bucket.presign(&staged(id)).await.map(Some),
        }
    }

    /// Takes in at most `cap` bytes, to be read and then forgotten.
    pub async fn spool<E: fmt::Display>(
        &self,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
        cap: u64,
    ) -> Result<Spooled> {
        self.spool.receive(capped(body, cap)).await
    }

    /// Writes an upload of at most `cap` bytes. It may take a share, so the caller must hold none.
    pub async fn stage<E: fmt::Display>(
        &self,
        id: &UploadId,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
        cap: u64,
    ) -> Result<()> {
        let key = staged(id);
        match &*self.place {
            Place::Folder(folder) => {
                let owner = folder.clone();
                let create = |staging: &Path| NamedTempFile::new_in(staging);
                let persist = move |file| owner.persist(file, &key);
                write_body(&folder.staging, capped(body, cap), create, persist).await
            }
            Place::Bucket { bucket, budget } => {
                let spooled = self.spool(body, cap).await?;
                let memory = self.memory_to_write(spooled.object().size());
                let share = budget.wait_for(memory).await;
                let bucket = bucket.clone();
                blocking(move || {
                    let _share = share;
                    bucket.put(&key, spooled.object())
                })
                .await
            }
        }
    }

    /// Stages what `write` produces, and returns it. The caller's share covers the memory.
    pub fn stage_with(
        &self,
        id: &UploadId,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Object> {
        let fill = |file: &std::fs::File| {
            let mut buffered = BufWriter::with_capacity(64 << 10, file);
            write(&mut buffered)?;
            buffered.flush()?;
            Object::of_file(file.try_clone()?)
        };
        match &*self.place {
            Place::Folder(folder) => {
                let written = NamedTempFile::new_in(&folder.staging).and_then(|file| {
                    let object = fill(file.as_file())?;
                    folder.persist(file, &staged(id)).map(|()| object)
                });
                written.map_err(Error::at(&folder.staging))
            }
            Place::Bucket { bucket, .. } => {
                let object = tempfile::tempfile_in(&self.spool.folder)
                    .and_then(|file| fill(&file))
                    .map_err(Error::at(&self.spool.folder))?;
                bucket.put(&staged(id), &object).map(|()| object)
            }
        }
    }

    /// Makes these uploads survive a power cut. An absent one is left for the intake to notice.
    pub async fn make_durable(&self, ids: Vec<UploadId>) -> Result<()> {
        let Place::Folder(folder) = &*self.place else {
            return Ok(());
        };
        let folder = folder.clone();
        blocking(move || folder.flush(ids.iter().map(staged))).await
    }

    /// An upload of at most `most` bytes, which cannot change while it is open.
    pub fn fetch_staged(&self, id: &UploadId, digest: Digest, most: u64) -> Result<Found> {
        match self.fetch_key(&staged(id), most)? {
            // An intake that stopped before it could commit has moved it already.
            Found::Absent => self.fetch_key(&kept(digest), most),
            found => Ok(found),
        }
    }

    /// Keeps an upload as it was `verified`. In a bucket, what is staged may differ by now.
    pub fn keep(&self, id: &UploadId, digest: Digest, verified: &Object) -> Result<()> {
        match &*self.place {
            Place::Folder(_) => self.move_to_kept(id, digest),
            Place::Bucket { bucket, .. } => bucket.put(&kept(digest), verified),
        }
    }

    /// The half of [`Self::keep`] that needs no bytes. A bucket moves nothing.
    pub(super) fn move_to_kept(&self, id: &UploadId, digest: Digest) -> Result<()> {
        match &*self.place {
            Place::Folder(folder) => folder.rename(&staged(id), &kept(digest)),
            Place::Bucket { .. } => Ok(()),
        }
    }

    /// Makes all that was kept survive a power cut.
    pub fn flush_kept(&self) -> Result<()> {
        match &*self.place {
            Place::Folder(folder) => folder.flush_folder("objects"),
            Place::Bucket { .. } => Ok(()),
        }
    }

    /// Whether an upload stays in staging after it is kept.
    pub fn keeps_by_copying(&self) -> bool {
        matches!(*self.place, Place::Bucket { .. })
    }

    /// If this fails, the uploads are orphans, and expire as such.
    pub async fn discard(&self, names: Vec<String>) {
        let keys = names.iter().map(staged).collect();
        match &*self.place {
            Place::Folder(folder) => folder.delete(keys),
            Place::Bucket { bucket, .. } => bucket.delete(keys).await,
        }
    }

    /// Deletes an archive that was kept, if it is there.
    pub fn erase(&self, digest: Digest) -> Result<()> {
        match &*self.place {
            Place::Folder(folder) => folder.erase(&kept(digest)),
            Place::Bucket { bucket, .. } => wait(bucket.erase(&kept(digest))),
        }
    }

    pub async fn list_staged(&self) -> Result<Vec<Staged>> {
        self.list("staging").await
    }

    /// Every archive, whether or not a row names it.
    pub async fn list_kept(&self) -> Result<Vec<Digest>> {
        let kept = self.list("objects").await?;
        Ok(kept.iter().flat_map(|one| one.name.parse()).collect())
    }

    async fn list(&self, part: &'static str) -> Result<Vec<Staged>> {
        match &*self.place {
            Place::Folder(folder) => {
                let folder = folder.clone();
                blocking(move || folder.list(part)).await
            }
            Place::Bucket { bucket, .. } => bucket.list(part).await,
        }
    }

    /// An archive of which only some parts will be read.
    pub fn open(&self, digest: Digest) -> Result<Object> {
        let found = match &*self.place {
            Place::Folder(folder) => folder.get(&kept(digest), u64::MAX),
            Place::Bucket { bucket, .. } => wait(bucket.open_in_place(&kept(digest))),
        };
        unless_lost(found?, digest)
    }

    /// An archive that will be read throughout. From a bucket, it is copied to disk first.
    pub fn fetch(&self, digest: Digest) -> Result<Object> {
        unless_lost(self.fetch_key(&kept(digest), u64::MAX)?, digest)
    }

    /// A whole archive, a piece at a time.
    pub async fn download(&self, digest: Digest) -> Result<Download> {
        if let Place::Bucket { bucket, .. } = &*self.place {
            let download = bucket.download(&kept(digest)).await?;
            return download.ok_or(Error::ObjectLost(digest));
        }
        let objects = self.clone();
        blocking(move || {
            let object = objects.open(digest)?;
            Download::from_reader(object.reader(), object.size()).map_err(Error::Unreadable)
        })
        .await
    }

    fn fetch_key(&self, key: &str, most: u64) -> Result<Found> {
        match &*self.place {
            Place::Folder(folder) => folder.get(key, most),
            Place::Bucket { bucket, .. } => wait(bucket.fetch(key, most, &self.spool)),
        }
    }
}

fn unless_lost(found: Found, digest: Digest) -> Result<Object> {
    match found {
        Found::Object(object) => Ok(object),
        Found::Absent | Found::TooLarge => Err(Error::ObjectLost(digest)),
    }
}
