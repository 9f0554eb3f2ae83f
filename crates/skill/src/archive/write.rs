//! Writes the canonical layout.
//!
//! Files are handled still deflated. Git packs and zips use the same compression, so most files
//! go from the pack into the archive without being compressed again.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};

use super::error::Error;

/// 1980-01-02: a date that a zip can hold in every time zone.
const MODIFIED: i64 = 315_619_200;

/// A file to be zipped, which is in memory.
#[derive(Debug)]
pub struct Entry<'a> {
    pub path: &'a str,
    pub executable: bool,
    pub size: u64,
    pub crc32: u32,
    /// A raw deflate stream.
    pub deflated: Cow<'a, [u8]>,
}

/// Zips `entries`, which are sorted by path.
pub fn write(entries: &[Entry<'_>]) -> Result<Vec<u8>, Error> {
    let size: usize = entries
        .iter()
        .map(|entry| entry.deflated.len() + 2 * entry.path.len() + 128)
        .sum();
    let mut zip = Writer::new(Vec::with_capacity(size + 32));
    for entry in entries {
        let header = Header {
            path: entry.path,
            executable: entry.executable,
            size: entry.size,
            crc32: entry.crc32,
        };
        zip.add(&header, &entry.deflated[..])?;
    }
    zip.finish()
}

/// All that the canonical layout says about a file.
pub(crate) struct Header<'a> {
    pub path: &'a str,
    pub executable: bool,
    pub size: u64,
    pub crc32: u32,
}

/// Writes an archive a file at a time, in the order of their paths.
pub(crate) struct Writer<W>(ZipArchiveWriter<W>);

impl<W: Write> Writer<W> {
    pub fn new(output: W) -> Self {
        Self(ZipArchiveWriter::new(output))
    }

    pub fn add(&mut self, header: &Header<'_>, mut deflated: impl Read) -> Result<(), Error> {
        // The library would take all before a colon for a drive, and drop it.
        let path = if header.path.contains(':') {
            EntryPath::verbatim(header.path.as_bytes())
        } else {
            EntryPath::conformant(header.path)
        };
        let mode = if header.executable {
            0o100755
        } else {
            0o100644
        };
        let (mut file, _) = self
            .0
            .new_file(path)
            .compression_method(CompressionMethod::DEFLATE)
            .last_modified(UtcDateTime::from_unix(MODIFIED))
            .unix_permissions(mode)
            .start()?;
        io::copy(&mut deflated, &mut file)?;
        file.finish(DataDescriptorOutput::new(header.crc32, header.size))?;
        Ok(())
    }

    pub fn finish(self) -> Result<W, Error> {
        Ok(self.0.finish()?)
    }
}
