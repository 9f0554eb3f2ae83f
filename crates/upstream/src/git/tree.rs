//! Every path of one commit, read from git's objects.

use std::collections::HashMap;
use std::sync::Arc;

use gix_object::tree::EntryKind;
use gix_object::{CommitRefIter, Kind, TreeRefIter};
use headwater_core::Time;
use headwater_core::git::{Leaf, Mode, ObjectId};

use super::entry::EntryRef;
use super::outline::Outline;
use super::pack::{Pack, Scratch, hash_kind};
use crate::{Error, Result};

/// A few kilobytes of trees can name billions of paths.
const MOST_PATHS: usize = 1_000_000;
const MOST_PATH_BYTES: usize = 128 << 20;

/// The paths of one commit, as far as they could be read.
#[derive(Default)]
pub struct Tree {
    pub leaves: Vec<Leaf>,
    /// Each folder's tree id, by path. The root's path is empty.
    pub folders: HashMap<Vec<u8>, ObjectId>,
    /// Folders whose content is unknown.
    pub unread: Vec<Vec<u8>>,
    /// Blobs that came along: all of them from [`Remote::tree`], if the host could not leave them
    /// out.
    pub blobs: Option<Arc<Pack>>,
    pub committed_at: Option<Time>,
    pub outline: Outline,
    path_bytes: usize,
}

/// A folder's path and its tree.
#[derive(Clone, PartialEq)]
pub(super) struct Folder {
    pub path: Vec<u8>,
    pub id: ObjectId,
}

/// Where a commit and its trees are read from.
#[derive(Clone, Copy)]
pub(super) struct Objects<'a> {
    pub pack: Option<&'a Pack>,
    pub outline: Option<&'a Outline>,
}

impl<'a> Objects<'a> {
    pub fn fetched(pack: &'a Pack) -> Self {
        Self {
            pack: Some(pack),
            outline: None,
        }
    }

    fn read(self, id: &ObjectId, kind: Kind, scratch: &'a mut Scratch) -> Option<&'a [u8]> {
        self.outline
            .and_then(|outline| outline.get(id))
            .or_else(|| self.pack?.read(id, kind, scratch))
    }
}

impl Tree {
    /// `None` unless the outline holds all of `commit`.
    pub fn from_outline(outline: &Outline, commit: ObjectId) -> Option<Self> {
        let mut tree = Self::default();
        let objects = Objects {
            pack: None,
            outline: Some(outline),
        };
        let absent = tree.start(objects, commit).ok()?;
        absent.is_empty().then_some(tree)
    }

    /// Adds what `objects` hold of `commit`, and returns the folders that they lack.
    pub(super) fn start(&mut self, objects: Objects, commit: ObjectId) -> Result<Vec<Folder>> {
        let mut scratch = Scratch::default();
        let content = objects
            .read(&commit, Kind::Commit, &mut scratch)
            .ok_or(Error::NoSuchObject(commit))?;
        self.outline.keep(commit, content);
        let mut fields = CommitRefIter::from_bytes(content, hash_kind(commit.format()));
        self.committed_at = fields
            .committer()
            .ok()
            .map(|who| Time::from_millis(who.seconds().saturating_mul(1000)));
        let root = ObjectId::from_bytes(fields.tree_id().map_err(Error::garbled)?.as_bytes());
        let root = Folder {
            path: Vec::new(),
            id: root.ok_or_else(|| Error::garbled("a bad tree id"))?,
        };
        self.walk(objects, root)
    }

    /// Adds what `objects` hold beneath `top`, and returns the folders that they lack or that do
    /// not parse.
    pub(super) fn walk(&mut self, objects: Objects, top: Folder) -> Result<Vec<Folder>> {
        let mut pending = vec![top];
        let mut absent = Vec::new();
        let mut scratch = Scratch::default();
        while let Some(folder) = pending.pop() {
            let hash = hash_kind(folder.id.format());
            let Some(content) = objects.read(&folder.id, Kind::Tree, &mut scratch) else {
                absent.push(folder);
                continue;
            };
            let Ok(entries) = TreeRefIter::from_bytes(content, hash).entries() else {
                absent.push(folder);
                continue;
            };
            self.outline.keep(folder.id, content);
            let entries = entries.iter().filter_map(|entry| {
                Some(EntryRef {
                    name: entry.filename,
                    mode: entry.mode,
                    id: ObjectId::from_bytes(entry.oid.as_bytes())?,
                })
            });
            self.add(folder, entries, &mut pending)?;
        }
        Ok(absent)
    }

    /// Adds the files of `folder` to the tree, and its folders to `subfolders`.
    pub(super) fn add<'a>(
        &mut self,
        folder: Folder,
        entries: impl Iterator<Item = EntryRef<'a>>,
        subfolders: &mut Vec<Folder>,
    ) -> Result<()> {
        let separator: &[u8] = if folder.path.is_empty() { b"" } else { b"/" };
        for EntryRef { name, mode, id } in entries {
            let path = [&folder.path[..], separator, name].concat();
            self.path_bytes += path.len() + 1;
            if self.leaves.len() + self.folders.len() > MOST_PATHS
                || self.path_bytes > MOST_PATH_BYTES
            {
                return Err(Error::Unusable(format!(
                    "the commit is too large to list (limit: {MOST_PATHS} paths)"
                )));
            }
            let mode = match mode.kind() {
                EntryKind::Tree => {
                    subfolders.push(Folder { path, id });
                    continue;
                }
                EntryKind::Blob => Mode::File,
                EntryKind::BlobExecutable => Mode::Executable,
                EntryKind::Link => Mode::Symlink,
                EntryKind::Commit => Mode::Submodule,
            };
            self.leaves.push(Leaf { path, mode, id });
        }
        self.folders.insert(folder.path, folder.id);
        Ok(())
    }
}
