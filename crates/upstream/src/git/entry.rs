//! One name in a git tree.

use gix_object::tree::EntryMode;
use headwater_core::git::ObjectId;

/// One entry of a folder, listed by other means than a fetch.
pub(crate) struct Entry {
    name: Vec<u8>,
    mode: EntryMode,
    id: ObjectId,
}

/// An entry whose name is borrowed.
pub(super) struct EntryRef<'a> {
    pub name: &'a [u8],
    pub mode: EntryMode,
    pub id: ObjectId,
}

impl Entry {
    pub fn new(name: &[u8], octal_mode: &str, id: ObjectId) -> Option<Self> {
        let mode = u32::from_str_radix(octal_mode, 8).ok()?.try_into().ok()?;
        Some(Self {
            name: name.into(),
            mode,
            id,
        })
    }

    pub(super) fn borrowed(&self) -> EntryRef<'_> {
        EntryRef {
            name: &self.name,
            mode: self.mode,
            id: self.id,
        }
    }
}
