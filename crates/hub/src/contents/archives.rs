//! Reads stored archives: only the bytes that are wanted, and under the budget.
//!
//! The caller has checked that whoever asks may see them. Each `async` function takes a share, so
//! the caller must hold none.

use futures_util::StreamExt;
use headwater_core::{Digest, Share, blocking};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::File;
use headwater_skill::archive::{self, Content};
use headwater_store::{Download, Object, Store};

/// How much of one file a page shows.
pub const MOST_SHOWN: u64 = 1 << 20;

/// A text is held as it was read, and as UTF-8, where three bytes replace one that is not.
const MEMORY_PER_SHOWN_BYTE: u64 = 4;

/// A stored archive, with the files that were found in it when it was verified.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub archive: Digest,
    pub files: &'a [File],
}

/// One file on its way out.
pub struct FileDownload {
    /// Serves as its ETag.
    pub sha256: Digest,
    pub download: Download,
}

/// The start of a file. Bytes that are not UTF-8 are replaced.
pub struct Text {
    pub text: String,
    /// Whether the file goes on. Whoever shows the text must say so.
    pub is_cut: bool,
}

/// The start of a file. The share pays for it, and for a reply that is made of it.
pub struct Start {
    pub bytes: Vec<u8>,
    pub share: Share,
}

impl<'a> Stored<'a> {
    pub fn file(&self, path: &str) -> Result<&'a File> {
        let file = self.files.iter().find(|file| file.path == path);
        file.ok_or_else(|| ErrorKind::NotFound.error(format!("the package has no file `{path}`")))
    }
}

impl Text {
    /// For a reader who is given nothing but the text.
    pub fn with_notice(mut self) -> String {
        if self.is_cut {
            self.text +=
                "\n\n[Only the first 1 MiB is shown. Download the file to read the rest.]\n";
        }
        self.text
    }
}

impl FileDownload {
    /// For a small file that is kept in a row, such as a licence.
    pub fn of_text(text: String) -> Self {
        Self {
            sha256: Digest::of(&text),
            download: Download::of_bytes(text.into()),
        }
    }
}

/// The whole zip.
pub async fn stream_zip(store: &Store, archive: Digest) -> Result<Download> {
    let share = store.budget.request(Object::MEMORY).await?;
    Ok(holding(share, store.objects.download(archive).await?))
}

/// One file. If it turns out to be damaged, the stream fails before its last byte.
pub async fn stream_file(store: &Store, stored: Stored<'_>, path: &str) -> Result<FileDownload> {
    let file = stored.file(path)?.clone();
    let archive = stored.archive;
    let share = store.budget.request(Object::MEMORY).await?;
    let objects = store.objects.clone();
    blocking(move || {
        let zip = objects.open(archive)?.as_archive().map_err(unreadable)?;
        let member = zip.member(&file.path).map_err(unreadable)?;
        let content = Content::of(&zip, &member).map_err(unreadable)?;
        let download = Download::from_reader(content, member.size)
            .map_err(|cause| unreadable(cause.into()))?;
        Ok(FileDownload {
            sha256: file.sha256,
            download: holding(share, download),
        })
    })
    .await
}

/// The first [`MOST_SHOWN`] bytes of a file.
pub async fn read_text(store: &Store, stored: Stored<'_>, path: &str) -> Result<Text> {
    let start = read_start(store, stored, path, MOST_SHOWN).await?;
    Ok(Text {
        text: lossy(start.bytes),
        is_cut: stored.file(path)?.size > MOST_SHOWN,
    })
}

/// The first `most` bytes of a file.
pub async fn read_start(store: &Store, stored: Stored<'_>, path: &str, most: u64) -> Result<Start> {
    let file = stored.file(path)?.clone();
    let archive = stored.archive;
    let memory = Object::MEMORY + file.size.min(most) * MEMORY_PER_SHOWN_BYTE;
    let share = store.budget.request(memory).await?;
    let store = store.clone();
    blocking(move || {
        let bytes = start_blocking(&store, archive, &file.path, most)?;
        Ok(Start { bytes, share })
    })
    .await
}

/// The first `most` bytes of a file. It takes no share: a thread that calls it in a loop needs
/// one of [`Object::MEMORY`] and `most` bytes.
pub fn read_text_blocking(store: &Store, archive: Digest, path: &str, most: u64) -> Result<String> {
    start_blocking(store, archive, path, most).map(lossy)
}

fn start_blocking(store: &Store, archive: Digest, path: &str, most: u64) -> Result<Vec<u8>> {
    let object = store.objects.open(archive)?;
    let zip = object.as_archive().map_err(unreadable)?;
    let member = zip.member(path).map_err(unreadable)?;
    zip.start_of(&member, most).map_err(unreadable)
}

/// Copies the bytes only if they are not UTF-8.
fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub(crate) fn unreadable(error: archive::Error) -> Error {
    ErrorKind::Unavailable
        .error(error)
        .next_step(NextStep::CheckStorage)
}

/// Keeps `share` until the download ends or is dropped.
fn holding(share: Share, download: Download) -> Download {
    Download {
        size: download.size,
        bytes: download.bytes.inspect(move |_| _ = &share).boxed(),
    }
}
