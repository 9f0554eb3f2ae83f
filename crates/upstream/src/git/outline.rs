//! The part of a commit that is worth caching.

use std::collections::HashMap;
use std::ops::Range;

use headwater_core::git::{ObjectFormat, ObjectId};

/// One commit and its trees, raw, so that they can be kept and built on. The commit comes first.
#[derive(Default)]
pub struct Outline {
    /// Each object, after its length in four bytes.
    bytes: Vec<u8>,
    places: HashMap<ObjectId, Range<usize>>,
}

impl Outline {
    /// Ids are computed afresh, so a damaged object is simply absent.
    pub fn from_bytes(bytes: Vec<u8>, format: ObjectFormat) -> Self {
        let mut places = HashMap::new();
        let mut start = 0;
        while let Some((length, rest)) = bytes[start..].split_first_chunk()
            && let Some(content) = rest.get(..u32::from_le_bytes(*length) as usize)
        {
            let id = format.id_of(if start == 0 { b"commit" } else { b"tree" }, content);
            start += 4 + content.len();
            places.insert(id, start - content.len()..start);
        }
        Self { bytes, places }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn get(&self, id: &ObjectId) -> Option<&[u8]> {
        Some(&self.bytes[self.places.get(id)?.clone()])
    }

    pub(super) fn keep(&mut self, id: ObjectId, content: &[u8]) {
        self.places.entry(id).or_insert_with(|| {
            self.bytes.extend((content.len() as u32).to_le_bytes());
            self.bytes.extend_from_slice(content);
            self.bytes.len() - content.len()..self.bytes.len()
        });
    }
}
