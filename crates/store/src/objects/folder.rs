use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use headwater_core::{Time, blocking};
use tempfile::NamedTempFile;

use super::{Found, Staged};
use crate::{Error, Result};

/// How much of an upload is gathered before it is written. Most packages are smaller.
const WRITE_SIZE: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Folder(Arc<Path>);

/// The data directory holds private skills and the credentials of sources.
pub(crate) fn create_private(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(folder)
        .map_err(Error::at(folder))
}

impl Folder {
    pub fn open(data: &Path) -> Result<Self> {
        ["staging", "objects"]
            .iter()
            .try_for_each(|name| create_private(&data.join(name)))?;
        Ok(Self(data.into()))
    }

    /// The first whole upload under a key stays, so what was verified cannot be replaced.
    pub async fn write(
        &self,
        key: &str,
        mut body: impl Stream<Item = Result<Bytes>> + Unpin,
    ) -> Result<()> {
        let (mut file, mut gathered, mut size) = (None, Vec::new(), 0);
        loop {
            let chunk = body.next().await.transpose()?;
            let name = chunk.is_none().then(|| self.0.join(key));
            size += chunk.as_ref().map_or(0, Bytes::len);
            gathered.extend(chunk);
            if name.is_some() || size >= WRITE_SIZE {
                let (staging, chunks) = (self.0.join("staging"), mem::take(&mut gathered));
                (file, size) = (
                    blocking(move || append(file, &staging, &chunks, name))
                        .await
                        .map_err(Error::at(&self.0))?,
                    0,
                );
                if file.is_none() {
                    return Ok(());
                }
            }
        }
    }

    pub fn flush(&self, keys: impl Iterator<Item = String>) -> Result<()> {
        for key in keys {
            unless_absent(
                File::options()
                    .write(true)
                    .open(self.0.join(key))
                    .and_then(|file| file.sync_all()),
            )
            .map_err(Error::at(&self.0))?;
        }
        self.flush_folder("staging")
    }

    pub fn flush_folder(&self, name: &str) -> Result<()> {
        // Windows cannot open a folder, and commits its entries with the files.
        if cfg!(unix) {
            File::open(self.0.join(name))
                .and_then(|folder| folder.sync_all())
                .map_err(Error::at(&self.0))
        } else {
            Ok(())
        }
    }

    pub fn get(&self, key: &str, most: u64) -> Result<Found> {
        let path = self.0.join(key);
        let read = File::open(&path).and_then(|file| match file.metadata()?.len() {
            size if size > most => Ok(Found::TooLarge),
            size => {
                let mut bytes = Vec::with_capacity(size as usize);
                file.take(size)
                    .read_to_end(&mut bytes)
                    .map(|_| Found::Bytes(bytes.into()))
            }
        });
        Ok(unless_absent(read)
            .map_err(Error::at(&path))?
            .unwrap_or(Found::Absent))
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        unless_absent(fs::rename(self.0.join(from), self.0.join(to)))
            .map(drop)
            .map_err(Error::at(&self.0))
    }

    pub fn delete(&self, keys: Vec<String>) {
        keys.iter()
            .for_each(|key| drop(fs::remove_file(self.0.join(key))));
    }

    pub fn list(&self, name: &str) -> Result<Vec<Staged>> {
        let entries = fs::read_dir(self.0.join(name))
            .map_err(Error::at(&self.0))?
            .flatten();
        let described = entries.filter_map(|entry| {
            let about = entry.metadata().ok()?;
            let written_at =
                Time::from_millis(0) + about.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            Some(Staged {
                name: entry.file_name().into_string().ok()?,
                size: about.len(),
                written_at,
            })
        });
        Ok(described.collect())
    }

    pub async fn stream(&self, key: &str) -> Result<(u64, BoxStream<'static, io::Result<Bytes>>)> {
        let path = self.0.join(key);
        let open = move || {
            File::open(&path)
                .and_then(|file| Ok((file.metadata()?.len(), file)))
                .map_err(Error::at(&path))
        };
        let (size, file) = blocking(open).await?;
        Ok((
            size,
            tokio_util::io::ReaderStream::with_capacity(
                tokio::fs::File::from(file),
                size.clamp(1, 256 << 10) as usize,
            )
            .boxed(),
        ))
    }
}

/// Adds `chunks` to a partial upload. Given a `name`, the upload is whole, and takes it.
fn append(
    file: Option<NamedTempFile>,
    folder: &Path,
    chunks: &[Bytes],
    name: Option<PathBuf>,
) -> io::Result<Option<NamedTempFile>> {
    let mut file = file.map_or_else(|| NamedTempFile::new_in(folder), Ok)?;
    chunks.iter().try_for_each(|chunk| file.write_all(chunk))?;
    let Some(name) = name else {
        return Ok(Some(file));
    };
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
