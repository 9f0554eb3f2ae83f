//! Files that need not be fetched, ready to go into an archive.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use headwater_core::git::{ObjectFormat, ObjectId};
use rawzip::CompressionMethod;

use super::{Archive, Entry, Error, Inflater};
use crate::Limits;

/// By their ids in git, which are worked out from their bytes.
#[derive(Default)]
pub struct AtHand(HashMap<ObjectId, Deflated>);

struct Deflated {
    size: u64,
    crc32: u32,
    bytes: Vec<u8>,
}

impl AtHand {
    pub fn add(&mut self, format: ObjectFormat, content: &[u8]) -> Result<(), Error> {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(content)?;
        let file = Deflated {
            size: content.len() as u64,
            crc32: crc32fast::hash(content),
            bytes: encoder.finish()?,
        };
        self.0.insert(format.id_of(b"blob", content), file);
        Ok(())
    }

    /// Takes those of an archive's files that are `wanted`, and within the limit of a file.
    pub fn add_from(
        &mut self,
        zip: &[u8],
        format: ObjectFormat,
        wanted: &HashSet<ObjectId>,
        limits: &Limits,
    ) -> Result<(), Error> {
        let zip = Archive::in_memory(zip)?;
        let mut inflater = Inflater::default();
        for member in zip.members(&Limits::HIGHEST)? {
            if member.size > limits.file_size || member.method != CompressionMethod::DEFLATE {
                continue;
            }
            let id = format.id_of(b"blob", inflater.inflate(&zip, &member)?);
            if wanted.contains(&id) {
                let mut bytes = Vec::new();
                zip.packed(&member)?.read_to_end(&mut bytes)?;
                let (size, crc32) = (member.size, member.crc32);
                self.0.insert(id, Deflated { size, crc32, bytes });
            }
        }
        Ok(())
    }

    pub fn size(&self, id: &ObjectId) -> Option<u64> {
        Some(self.0.get(id)?.size)
    }

    pub fn entry<'a>(
        &'a self,
        id: &ObjectId,
        path: &'a str,
        executable: bool,
    ) -> Option<Entry<'a>> {
        let file = self.0.get(id)?;
        Some(Entry {
            path,
            executable,
            size: file.size,
            crc32: file.crc32,
            deflated: file.bytes.as_slice().into(),
        })
    }
}
