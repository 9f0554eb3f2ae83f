//! A downloaded pack. Each object is inflated once, to learn its id, and the file is deleted on
//! drop.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use gix_object::Kind;
use gix_pack::cache::lru::MemoryCappedHashmap;
use gix_pack::data::decode::entry::{Outcome, ResolvedBase};
use gix_pack::data::{self, Entry};
use headwater_core::git::{ObjectFormat, ObjectId};
use tempfile::TempPath;

use crate::{Error, Result};

/// The most that one pack may inflate to, which bounds the time that a hostile one can take.
const MOST_INFLATED: u64 = 8 << 30;
const DELTA_CACHE: usize = 8 << 20;
const ZLIB_HEADER: u64 = 2;
const ZLIB_TRAILER: u64 = 4;

/// The objects of one fetch, by id.
pub struct Pack {
    file: data::File,
    objects: HashMap<ObjectId, Object>,
    /// Whether it holds objects that were too large to read.
    passed_over: bool,
    _path: TempPath,
}

struct Object {
    entry: Entry,
    size: u64,
    crc32: u32,
    /// Where its raw deflate stream lies in the pack; `None` for a delta.
    deflated: Option<Range<u64>>,
}

/// A file's content, in the form that a zip holds it.
pub struct Blob<'a> {
    pub size: u64,
    pub crc32: u32,
    /// A raw deflate stream.
    pub deflated: Cow<'a, [u8]>,
}

/// Buffers that decoding reuses.
pub struct Scratch {
    content: Vec<u8>,
    inflate: gix_zlib::Inflate,
    cache: MemoryCappedHashmap,
}

impl Default for Scratch {
    fn default() -> Self {
        Self {
            content: Vec::new(),
            inflate: Default::default(),
            cache: MemoryCappedHashmap::new(DELTA_CACHE),
        }
    }
}

pub(super) fn hash_kind(format: ObjectFormat) -> gix_hash::Kind {
    match format {
        ObjectFormat::Sha1 => gix_hash::Kind::Sha1,
        ObjectFormat::Sha256 => gix_hash::Kind::Sha256,
    }
}

impl Pack {
    /// Ids are computed from content, so a host cannot pass off one object as another.
    pub(super) fn index(path: TempPath, format: ObjectFormat, largest_object: u64) -> Result<Self> {
        let file = data::File::at(&path, hash_kind(format)).map_err(Error::garbled)?;
        let file = file.with_alloc_limit_bytes(usize::try_from(largest_object).ok());
        let mut pack = Self {
            file,
            objects: HashMap::new(),
            passed_over: false,
            _path: path,
        };
        let mut scratch = Scratch::default();
        let mut offset = data::header::SIZE as u64;
        let mut inflated = 0u64;
        for _ in 0..pack.file.num_objects() {
            let entry = pack.file.entry(offset).map_err(Error::garbled)?;
            inflated = inflated.saturating_add(entry.decompressed_size);
            if inflated > MOST_INFLATED {
                return Err(Error::TooLarge(MOST_INFLATED));
            }
            let Ok(outcome) = pack.decode(entry.clone(), &mut scratch) else {
                // Too large, or a delta of something too large. If it is damaged instead, this
                // fails too.
                offset = pack.end_of(&entry)?;
                inflated = inflated.saturating_add(largest_object);
                pack.passed_over = true;
                continue;
            };
            offset = entry.data_offset + outcome.compressed_size as u64;
            let content = &scratch.content;
            let is_whole = !entry.header.is_delta();
            inflated += if is_whole { 0 } else { content.len() as u64 };
            let deflated = is_whole.then(|| entry.data_offset + ZLIB_HEADER..offset - ZLIB_TRAILER);
            let object = Object {
                entry,
                size: content.len() as u64,
                crc32: crc32fast::hash(content),
                deflated,
            };
            pack.objects
                .insert(format.id_of(outcome.kind.as_bytes(), content), object);
        }
        Ok(pack)
    }

    fn decode(&self, entry: Entry, scratch: &mut Scratch) -> Result<Outcome> {
        let base = |id: &gix_hash::oid, _: &mut Vec<u8>| {
            let object = ObjectId::from_bytes(id.as_bytes()).and_then(|id| self.objects.get(&id));
            Ok(object.map(|object| ResolvedBase::InPack(object.entry.clone())))
        };
        let Scratch {
            content,
            inflate,
            cache,
        } = scratch;
        self.file
            .decode_entry(entry, content, inflate, &base, cache)
            .map_err(Error::garbled)
    }

    /// Finds where an entry ends by inflating it into nothing.
    fn end_of(&self, entry: &Entry) -> Result<u64> {
        let rest = self
            .file
            .entry_slice(entry.data_offset..self.file.pack_end() as u64)
            .unwrap_or_default();
        let mut decoder = flate2::bufread::ZlibDecoder::new(rest);
        let mut declared = io::Read::take(&mut decoder, entry.decompressed_size + 1);
        if io::copy(&mut declared, &mut io::sink()).map_err(Error::garbled)?
            != entry.decompressed_size
        {
            return Err(Error::garbled("an object is not of its declared size"));
        }
        Ok(entry.data_offset + decoder.total_in())
    }

    /// An object's size. One that is absent from a pack with oversize objects is taken to be one of
    /// them.
    pub fn size(&self, id: &ObjectId) -> Option<u64> {
        self.objects
            .get(id)
            .map(|object| object.size)
            .or(self.passed_over.then_some(u64::MAX))
    }

    pub(super) fn read<'a>(
        &self,
        id: &ObjectId,
        kind: Kind,
        scratch: &'a mut Scratch,
    ) -> Option<&'a [u8]> {
        let outcome = self
            .decode(self.objects.get(id)?.entry.clone(), scratch)
            .ok()?;
        (outcome.kind == kind).then_some(&scratch.content)
    }

    pub fn content(&self, id: &ObjectId) -> Option<Vec<u8>> {
        self.read(id, Kind::Blob, &mut Scratch::default())
            .map(Vec::from)
    }

    /// A blob, deflated: as the host sent it, unless it came as a delta.
    pub fn blob(&self, id: &ObjectId, scratch: &mut Scratch) -> Option<Blob<'_>> {
        let object = self.objects.get(id)?;
        let deflated = match &object.deflated {
            Some(range) => Cow::Borrowed(self.file.entry_slice(range.clone())?),
            None => {
                let mut encoder =
                    flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::new(2));
                encoder
                    .write_all(self.read(id, Kind::Blob, scratch)?)
                    .ok()?;
                Cow::Owned(encoder.finish().ok()?)
            }
        };
        Some(Blob {
            size: object.size,
            crc32: object.crc32,
            deflated,
        })
    }
}
