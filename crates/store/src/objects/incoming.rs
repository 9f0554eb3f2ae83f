//! Bytes on their way in, which go to disk as they arrive.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, mem};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use headwater_core::{Busy, blocking};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::object::{Object, PIECE};
use crate::{Error, Result};

/// The disk that all uploads in flight may take together.
const MOST_IN_FLIGHT: usize = 1 << 30;

/// Ends `body` with an error if it is cut short, or passes `cap` bytes.
pub(super) fn capped<E: fmt::Display>(
    body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    cap: u64,
) -> impl Stream<Item = Result<Bytes>> + Unpin {
    let mut size = 0;
    body.map(move |chunk| {
        let chunk = chunk.map_err(|cause| Error::UploadCut(cause.to_string()))?;
        size += chunk.len() as u64;
        if size > cap {
            return Err(Error::UploadTooLarge(cap));
        }
        Ok(chunk)
    })
}

/// Writes `body` to a file that `create` makes, and hands that to `finish`.
///
/// A small body makes one trip to a blocking thread for all of that.
pub(super) async fn write_body<W: Write + Send + 'static, T: Send + 'static>(
    folder: &Arc<Path>,
    mut body: impl Stream<Item = Result<Bytes>> + Unpin,
    create: fn(&Path) -> io::Result<W>,
    finish: impl FnOnce(W) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let append = |file: Option<W>, bytes: Vec<u8>| {
        let folder = folder.clone();
        move || {
            let mut file = file.map_or_else(|| create(&folder), Ok)?;
            file.write_all(&bytes).map(|()| file)
        }
    };
    let mut file = None;
    let mut gathered = Vec::new();
    while let Some(chunk) = body.try_next().await? {
        gathered.extend_from_slice(&chunk);
        if gathered.len() as u64 >= PIECE / 2 {
            let written = blocking(append(file, mem::take(&mut gathered))).await;
            file = Some(written.map_err(Error::at(folder))?);
        }
    }
    let last = append(file, gathered);
    let finished = blocking(move || finish(last()?)).await;
    finished.map_err(Error::at(folder))
}

/// Where uploads wait in files without a name, which vanish even if the process is killed.
pub(super) struct Spool {
    pub folder: Arc<Path>,
    free_bytes: Arc<Semaphore>,
}

/// A whole upload on this machine's disk. It counts as in flight until it is dropped.
pub struct Spooled {
    object: Object,
    _disk: Option<OwnedSemaphorePermit>,
}

impl Spooled {
    pub fn object(&self) -> &Object {
        &self.object
    }
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            free_bytes: Arc::new(Semaphore::new(MOST_IN_FLIGHT)),
        }
    }

    /// Disk is taken as the bytes arrive, so a sender cannot claim what it never sends.
    pub async fn receive(
        &self,
        body: impl Stream<Item = Result<Bytes>> + Unpin,
    ) -> Result<Spooled> {
        let mut disk: Option<OwnedSemaphorePermit> = None;
        let counted = body.map(|chunk| {
            let chunk = chunk?;
            let length = u32::try_from(chunk.len()).map_err(|_| Busy)?;
            let more = self.free_bytes.clone().try_acquire_many_owned(length);
            let more = more.map_err(|_| Busy)?;
            match &mut disk {
                Some(disk) => disk.merge(more),
                None => disk = Some(more),
            }
            Ok(chunk)
        });
        let object = self.copy(counted).await?;
        Ok(Spooled {
            object,
            _disk: disk,
        })
    }

    /// For the hub's own reading, which its threads bound.
    pub async fn copy(&self, body: impl Stream<Item = Result<Bytes>> + Unpin) -> Result<Object> {
        let create = |folder: &Path| tempfile::tempfile_in(folder);
        write_body(&self.folder, body, create, Object::of_file).await
    }
}
