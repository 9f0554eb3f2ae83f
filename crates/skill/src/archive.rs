//! A package as a zip, in one canonical layout.
//!
//! Entries are handled still deflated. Git packs and zips use the same compression, so most files
//! go from the pack into the archive without being compressed again.

use std::borrow::Cow;
use std::io::Write;

use flate2::{Decompress, FlushDecompress, Status};
use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchive, ZipArchiveWriter};

use crate::{Limits, Problem, safe_path};

/// 1980-01-02: a date that a zip can hold in every time zone.
const MODIFIED: i64 = 315_619_200;

#[derive(Debug)]
pub struct Entry<'a> {
    pub path: &'a str,
    pub executable: bool,
    pub size: u64,
    pub crc32: u32,
    /// A raw deflate stream.
    pub deflated: Cow<'a, [u8]>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the archive is damaged: {0}")]
    Damaged(String),
    #[error(transparent)]
    Problem(#[from] Problem),
}

impl From<rawzip::Error> for Error {
    fn from(error: rawzip::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// Zips `entries`, which are sorted by path.
pub fn write(entries: &[Entry<'_>]) -> Result<Vec<u8>, Error> {
    let size = entries
        .iter()
        .map(|entry| entry.deflated.len() + 2 * entry.path.len() + 128)
        .sum::<usize>();
    Ok(write_to(Vec::with_capacity(size + 32), entries)?)
}

fn write_to<W: Write>(output: W, entries: &[Entry<'_>]) -> Result<W, rawzip::Error> {
    let mut zip = ZipArchiveWriter::new(output);
    for entry in entries {
        // The library would take all before a colon for a drive, and drop it.
        let has_colon = entry.path.contains(':');
        let (mut file, _) = zip
            .new_file(if has_colon {
                EntryPath::verbatim(entry.path.as_bytes())
            } else {
                EntryPath::conformant(entry.path)
            })
            .compression_method(CompressionMethod::DEFLATE)
            .last_modified(UtcDateTime::from_unix(MODIFIED))
            .unix_permissions(if entry.executable { 0o100755 } else { 0o100644 })
            .start()?;
        file.write_all(&entry.deflated)?;
        file.finish(DataDescriptorOutput::new(entry.crc32, entry.size))?;
    }
    zip.finish()
}

/// The entries of an archive that is within `limits`, safe to unpack and in the canonical layout.
pub fn read<'a>(zip: &'a [u8], limits: &Limits) -> Result<Vec<Entry<'a>>, Error> {
    let archive = ZipArchive::from_slice(zip)?;
    let mut entries = Vec::new();
    let mut records = archive.entries();
    while let Some(record) = records
        .next_entry()?
        .filter(|_| entries.len() <= limits.files)
    {
        let (start, end) = archive
            .get_entry(record.wayfinder())?
            .compressed_data_range();
        let name = record.file_path().as_bytes();
        let name_start = name.as_ptr().addr() - zip.as_ptr().addr();
        entries.push(Entry {
            path: str::from_utf8(&zip[name_start..][..name.len()])
                .map_err(|_| damaged("a name is not UTF-8"))?,
            executable: record.mode().permissions() & 0o100 != 0,
            size: record.uncompressed_size_hint(),
            crc32: record.crc32(),
            deflated: Cow::Borrowed(&zip[start as usize..end as usize]),
        });
    }
    limits.check(
        entries
            .iter()
            .map(|entry| (entry.path.as_bytes(), entry.size)),
    )?;
    safe_path::check_paths(entries.iter().map(|entry| entry.path.as_bytes()))?;
    // Clients read these same bytes with other zip libraries. A second directory, a link or a
    // header that disagrees with the directory could show them content that nobody reviewed.
    let canonical = write_to(Rest(zip), &entries).is_ok_and(|rest| rest.0.is_empty());
    if !canonical || !entries.is_sorted_by_key(|entry| entry.path) {
        return Err(damaged("it is not laid out as Headwater writes archives"));
    }
    Ok(entries)
}

/// Writes the files beneath `folder`, which must not hold any of them yet.
pub fn unpack(zip: &[u8], folder: &std::path::Path) -> std::io::Result<()> {
    let mut inflater = Inflater::default();
    for entry in read(zip, &Limits::HIGHEST).map_err(std::io::Error::other)? {
        let path = folder.join(entry.path);
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if entry.executable { 0o777 } else { 0o666 },
        );
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        options
            .write(true)
            .create_new(true)
            .open(&path)?
            .write_all(inflater.inflate(&entry).map_err(std::io::Error::other)?)?;
    }
    Ok(())
}

fn damaged(why: impl Into<String>) -> Error {
    Error::Damaged(why.into())
}

/// A writer that accepts only the bytes that it expects next.
struct Rest<'a>(&'a [u8]);

impl Write for Rest<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 = self
            .0
            .strip_prefix(bytes)
            .ok_or(std::io::ErrorKind::InvalidData)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Inflates entries one at a time, into one buffer.
pub struct Inflater {
    state: Decompress,
    content: Vec<u8>,
}

impl Default for Inflater {
    fn default() -> Self {
        Self {
            state: Decompress::new(false),
            content: Vec::new(),
        }
    }
}

impl Inflater {
    /// Never yields more than the size that the entry declares, which [`read`] has checked.
    pub fn inflate(&mut self, entry: &Entry<'_>) -> Result<&[u8], Error> {
        self.state.reset(false);
        self.content.resize(entry.size as usize + 1, 0);
        let status =
            self.state
                .decompress(&entry.deflated, &mut self.content, FlushDecompress::Finish);
        let content = &self.content[..entry.size as usize];
        let whole = matches!(status, Ok(Status::StreamEnd))
            && self.state.total_in() == entry.deflated.len() as u64
            && self.state.total_out() == entry.size
            && crc32fast::hash(content) == entry.crc32;
        if whole {
            Ok(content)
        } else {
            Err(damaged(format!(
                "`{}` is not what its header says",
                entry.path
            )))
        }
    }
}

#[cfg(test)]
mod tests {
    use flate2::write::DeflateEncoder;

    use super::*;

    fn entry<'a>(path: &'a str, content: &[u8]) -> Entry<'a> {
        let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(content).unwrap();
        let deflated = encoder.finish().unwrap().into();
        Entry {
            path,
            executable: false,
            size: content.len() as u64,
            crc32: crc32fast::hash(content),
            deflated,
        }
    }

    #[test]
    fn keeps_names_bytes_and_execute_bits() {
        let zip = write(&[
            Entry {
                executable: true,
                ..entry("10:30", b"#!")
            },
            entry("茶/空", b""),
        ])
        .unwrap();
        let entries = read(&zip, &Limits::default()).unwrap();
        let unpack = |e: &Entry| {
            (
                e.path.to_owned(),
                e.executable,
                Inflater::default().inflate(e).unwrap().to_vec(),
            )
        };
        let files: Vec<_> = entries.iter().map(unpack).collect();
        assert_eq!(
            files,
            [
                ("10:30".into(), true, b"#!".to_vec()),
                ("茶/空".into(), false, vec![])
            ]
        );
    }

    #[test]
    fn an_entry_cannot_inflate_past_its_declared_size() {
        let bomb = Entry {
            size: 10,
            crc32: crc32fast::hash(&[0; 10]),
            ..entry("a", &[0; 100_000])
        };
        assert!(Inflater::default().inflate(&bomb).is_err());
    }

    #[test]
    fn bytes_outside_the_entries_are_refused() {
        let zip = write(&[entry("a", b"1")]).unwrap();
        assert!(read(&[&zip[..], b"more"].concat(), &Limits::default()).is_err());
        assert!(read(&[&zip[..], &zip[..]].concat(), &Limits::default()).is_err());
    }

    #[test]
    fn no_changed_byte_alters_the_content_unnoticed() {
        let zip = write(&[entry("SKILL.md", b"steep for three minutes")]).unwrap();
        for place in 0..zip.len() {
            let mut changed = zip.clone();
            changed[place] ^= 0x41;
            for entry in read(&changed, &Limits::default()).unwrap_or_default() {
                let mut inflater = Inflater::default();
                let content = inflater
                    .inflate(&entry)
                    .unwrap_or(b"steep for three minutes");
                assert_eq!(
                    (entry.path, content),
                    ("SKILL.md", &b"steep for three minutes"[..]),
                    "byte {place}"
                );
            }
        }
    }
}
