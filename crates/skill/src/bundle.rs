//! Packages from a zip that a person made: any layout, any compression level, with the clutter of a desktop.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;

use flate2::Compression;
use flate2::bufread::DeflateEncoder;
use headwater_core::git::{Leaf, Mode, ObjectFormat, ObjectId};
use rawzip::{CompressionMethod, ZipArchive};

use crate::archive::{self, Entry, Error, Inflater};
use crate::{Limits, MANIFEST, Package};

pub const LARGEST_BUNDLE: u64 = 200 << 20;
const MOST_UNPACKED: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;

pub struct Bundle<'a> {
    pub leaves: Vec<Leaf>,
    contents: HashMap<ObjectId, Entry<'a>>,
}

/// What no package is meant to hold.
pub fn is_clutter(name: &str) -> bool {
    matches!(
        name,
        ".git" | ".DS_Store" | "__MACOSX" | "__pycache__" | "Thumbs.db"
    )
}

pub fn deflate(content: &[u8]) -> Vec<u8> {
    let mut deflated = Vec::new();
    // Reading from memory cannot fail.
    let _ = DeflateEncoder::new(content, Compression::default()).read_to_end(&mut deflated);
    deflated
}

impl<'a> Bundle<'a> {
    /// A file over the limit is listed and never inflated, so that its package can be refused by name.
    pub fn read(zip: &'a [u8], limits: &Limits) -> Result<Self, Error> {
        let archive = ZipArchive::from_slice(zip)
            .map_err(|_| Error::Damaged("it is not a zip, or is cut short".into()))?;
        let mut bundle = Self {
            leaves: Vec::new(),
            contents: HashMap::new(),
        };
        let (mut records, mut inflater, mut unpacked) = (archive.entries(), Inflater::default(), 0);
        while let Some(record) = records.next_entry()? {
            // Windows PowerShell writes backslashes.
            let path: Vec<_> = record
                .file_path()
                .as_bytes()
                .iter()
                .map(|&byte| if byte == b'\\' { b'/' } else { byte })
                .collect();
            let (path, size) = (
                path.strip_prefix(b"./").unwrap_or(&path),
                record.uncompressed_size_hint(),
            );
            let name = String::from_utf8_lossy(path);
            if path.is_empty() || path.ends_with(b"/") || name.split('/').any(is_clutter) {
                continue;
            }
            let (start, end) = archive
                .get_entry(record.wayfinder())?
                .compressed_data_range();
            let (data, fits) = (&zip[start as usize..end as usize], size <= limits.file_size);
            unpacked += if fits { size.max(end - start) } else { 0 };
            if unpacked > MOST_UNPACKED || bundle.leaves.len() >= MOST_FILES {
                return Err(Error::Damaged(
                    "it holds over 1 GiB or 100,000 files".into(),
                ));
            }
            let deflated = match record.compression_method() {
                _ if !fits => Cow::Borrowed(&[][..]),
                CompressionMethod::DEFLATE => data.into(),
                CompressionMethod::STORE => deflate(data).into(),
                _ => {
                    return Err(Error::Damaged(format!(
                        "`{name}` is neither stored nor deflated; zip it again with default settings"
                    )));
                }
            };
            let entry = Entry {
                path: "",
                executable: false,
                size,
                crc32: record.crc32(),
                deflated,
            };
            let unreadable = |_| Error::Damaged(format!("`{name}` is encrypted or corrupt"));
            let id = match fits {
                true => {
                    ObjectFormat::Sha1.id_of(b"blob", inflater.inflate(&entry).map_err(unreadable)?)
                }
                false => ObjectFormat::Sha1.id_of(b"oversize", &size.to_le_bytes()),
            };
            let mode = match record.mode() {
                mode if mode.is_symlink() => Mode::Symlink,
                mode if mode.permissions() & 0o100 != 0 => Mode::Executable,
                _ => Mode::File,
            };
            bundle.leaves.push(Leaf {
                path: path.into(),
                mode,
                id,
            });
            bundle.contents.insert(id, entry);
        }
        Ok(bundle)
    }

    pub fn size_of(&self, file: &Leaf) -> Option<u64> {
        Some(self.contents.get(&file.id)?.size)
    }

    pub fn bytes_of(&self, file: &Leaf) -> Option<Vec<u8>> {
        Inflater::default()
            .inflate(self.contents.get(&file.id)?)
            .ok()
            .map(<[u8]>::to_vec)
    }

    pub fn text_of(&self, file: &Leaf) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes_of(file)?).into_owned())
    }

    pub fn name_of(&self, package: &Package) -> Option<String> {
        let manifest = self.text_of(
            package
                .files
                .iter()
                .find(|file| file.path == MANIFEST.as_bytes())?,
        )?;
        let ([name], _) =
            crate::read_front_matter(manifest.trim_start_matches('\u{feff}'), ["name"]);
        name
    }

    /// The canonical archive of a package that has passed its precheck.
    pub fn archive(&self, package: &Package) -> Result<Vec<u8>, Error> {
        let entries = package.files.iter().filter_map(|file| {
            let Entry {
                size,
                crc32,
                deflated,
                ..
            } = self.contents.get(&file.id)?;
            let (path, executable) = (
                str::from_utf8(&file.path).ok()?,
                file.mode == Mode::Executable,
            );
            Some(Entry {
                path,
                executable,
                size: *size,
                crc32: *crc32,
                deflated: Cow::Borrowed(deflated),
            })
        });
        archive::write(&entries.collect::<Vec<_>>())
    }
}
