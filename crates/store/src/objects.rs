//! Archives on disk: `staging/<upload id>` until they are verified, then `objects/<digest>` for good.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, mem};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use headwater_core::{Digest, blocking, random_id};
use serde::Deserialize;

use crate::{Error, Result};

/// How much of an upload is gathered before it is written. Most packages are smaller.
const WRITE_SIZE: usize = 1 << 20;

/// Names a staged object. Only hex digits, so it cannot name any other file.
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
        if is_id { Ok(Self(text)) } else { Err("not an upload id") }
    }
}

impl fmt::Display for UploadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone)]
pub struct Objects {
    staging: Arc<Path>,
    kept: Arc<Path>,
}

impl Objects {
    pub(crate) fn open(data: &Path) -> Result<Self> {
        let objects = Self { staging: data.join("staging").into(), kept: data.join("objects").into() };
        for folder in [&objects.staging, &objects.kept].into_iter().filter(|folder| !folder.is_dir()) {
            let mut builder = fs::DirBuilder::new();
            // The data directory holds private skills and the credentials of sources.
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder).map_err(Error::at(data))?;
        }
        Ok(objects)
    }

    /// Writes an upload of at most `cap` bytes. The first whole upload under an id stays.
    pub async fn stage<E: fmt::Display>(
        &self,
        id: &UploadId,
        mut body: impl Stream<Item = Result<Bytes, E>> + Unpin,
        cap: u64,
    ) -> Result<()> {
        let (mut file, mut gathered, mut size) = (None, Vec::new(), 0);
        loop {
            let chunk = body.next().await.transpose().map_err(|cause| Error::UploadCut(cause.to_string()))?;
            let length = chunk.as_ref().map_or(0, Bytes::len);
            size += length as u64;
            if size > cap {
                return Err(Error::UploadTooLarge(cap));
            }
            let name = chunk.is_none().then(|| self.staged(id));
            gathered.extend(chunk);
            if name.is_some() || gathered.iter().map(Bytes::len).sum::<usize>() >= WRITE_SIZE {
                let (folder, chunks) = (self.staging.clone(), mem::take(&mut gathered));
                let written = blocking(move || append(file, &folder, &chunks, name)).await;
                file = written.map_err(Error::at(&self.staging))?;
                if file.is_none() {
                    return Ok(());
                }
            }
        }
    }

    /// Makes these uploads survive a power cut. One that is absent is left for the intake to notice.
    pub async fn make_durable(&self, ids: Vec<UploadId>) -> Result<()> {
        let objects = self.clone();
        let flush = move || {
            for id in &ids {
                unless_absent(
                    File::options().write(true).open(objects.staged(id)).and_then(|f| f.sync_all()),
                )?;
            }
            sync_folder(&objects.staging)
        };
        blocking(flush).await.map_err(Error::at(&self.staging))
    }

    /// An upload's bytes; `None` if it is lost. Blocks.
    pub fn read_staged(&self, id: &UploadId, digest: Digest) -> Result<Option<Vec<u8>>> {
        // An intake that stopped before it could commit has moved it already.
        let read = fs::read(self.staged(id)).or_else(|error| match error.kind() {
            ErrorKind::NotFound => fs::read(self.path(digest)),
            _ => Err(error),
        });
        unless_absent(read).map_err(Error::at(&self.staging))
    }

    /// Moves verified uploads to where they stay, durably. Blocks.
    pub fn keep<'a>(&self, uploads: impl Iterator<Item = (&'a UploadId, Digest)>) -> Result<()> {
        for (id, digest) in uploads {
            unless_absent(fs::rename(self.staged(id), self.path(digest))).map_err(Error::at(&self.kept))?;
        }
        sync_folder(&self.kept).map_err(Error::at(&self.kept))
    }

    /// If this fails, the uploads are orphans, and expire as such.
    pub async fn discard(&self, names: Vec<String>) {
        names.iter().for_each(|name| drop(fs::remove_file(self.staging.join(name))));
    }

    pub fn read_blocking(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.path(digest);
        fs::read(&path).map_err(Error::at(&path))
    }

    /// The names of the files in staging, partial uploads included, with the time each was written.
    pub fn list_staged(&self) -> Result<Vec<(String, std::time::SystemTime)>> {
        let entries = fs::read_dir(&self.staging).map_err(Error::at(&self.staging))?.flatten();
        Ok(entries
            .filter_map(|e| Some((e.file_name().into_string().ok()?, e.metadata().ok()?.modified().ok()?)))
            .collect())
    }

    pub async fn read(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.path(digest);
        tokio::fs::read(&path).await.map_err(Error::at(&path))
    }

    /// An archive's size and its bytes, a piece at a time.
    pub async fn stream(
        &self,
        digest: Digest,
    ) -> Result<(u64, impl Stream<Item = io::Result<Bytes>> + use<>)> {
        let path = self.path(digest);
        let open =
            move || File::open(&path).and_then(|f| Ok((f.metadata()?.len(), f))).map_err(Error::at(&path));
        let (size, file) = blocking(open).await?;
        Ok((size, tokio_util::io::ReaderStream::with_capacity(tokio::fs::File::from(file), 256 << 10)))
    }

    fn staged(&self, id: &UploadId) -> PathBuf {
        self.staging.join(&id.0)
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.kept.join(digest.to_string())
    }
}

/// Adds `chunks` to a partial upload. Given a `name`, the upload is whole, and takes it.
fn append(
    file: Option<tempfile::NamedTempFile>,
    folder: &Path,
    chunks: &[Bytes],
    name: Option<PathBuf>,
) -> io::Result<Option<tempfile::NamedTempFile>> {
    let mut file = file.map_or_else(|| tempfile::NamedTempFile::new_in(folder), Ok)?;
    chunks.iter().try_for_each(|chunk| file.write_all(chunk))?;
    let Some(name) = name else { return Ok(Some(file)) };
    // Starts the write to disk, so that flushing a batch later waits for all its files at once.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed);
    match file.persist_noclobber(name) {
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error),
        _ => Ok(None),
    }
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder, and commits its entries with the files.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
