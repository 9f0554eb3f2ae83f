//! Lists every path of one commit, and says which subtrees could not be read.

use std::collections::HashMap;
use std::sync::Arc;

use gix_object::tree::{EntryKind, EntryMode};
use gix_object::{CommitRefIter, Kind, TreeRefIter};
use headwater_core::Time;
use headwater_core::git::{Leaf, Mode, ObjectId};

use super::pack::{Scratch, hash_kind};
use super::{Outline, Pack, Remote, Room};
use crate::{Error, Result};

/// A few kilobytes of trees can name billions of paths.
const MOST_PATHS: usize = 1_000_000;
const MOST_PATH_BYTES: usize = 128 << 20;
/// How many further requests may go into reading around a damaged subtree.
const MOST_SALVAGE_REQUESTS: usize = 200;

/// Past this, listing a commit afresh is cheaper than catching up with it.
const LARGEST_UPDATE: u64 = 4 << 20;

const WITHOUT_BLOBS: &str = "filter blob:none";
const WITH_SMALL_BLOBS: &str = "filter blob:limit=64k";
const WITHOUT_SUBTREES: &str = "filter tree:0";

#[derive(Default)]
pub struct Tree {
    pub leaves: Vec<Leaf>,
    /// Each folder's tree id, by path. The root's path is empty.
    pub folders: HashMap<Vec<u8>, ObjectId>,
    /// Folders whose content is unknown.
    pub unread: Vec<Vec<u8>>,
    /// Blobs that came along: all of them from [`Remote::tree`], if the host could not leave them out.
    pub blobs: Option<Arc<Pack>>,
    pub committed_at: Option<Time>,
    pub outline: Outline,
    path_bytes: usize,
}

type Folder = (Vec<u8>, ObjectId);

/// One entry of a folder, listed by other means than a fetch.
pub(crate) struct Entry {
    name: Vec<u8>,
    mode: EntryMode,
    id: ObjectId,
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
}

impl Remote {
    pub async fn tree(&self, commit: ObjectId, room: Room<'_>) -> Result<Tree> {
        let mut tree = Tree::default();
        if !self.can_filter().await? {
            let pack = self.fetch(&[commit], &["deepen 1"], room).await?;
            tree.unread = tree
                .start(Objects::fetched(&pack), commit)?
                .into_iter()
                .map(|(path, _)| path)
                .collect();
            tree.blobs = Some(Arc::new(pack));
            return Ok(tree);
        }
        let pack = match self
            .fetch(&[commit], &["deepen 1", WITHOUT_BLOBS], room)
            .await
        {
            Err(Error::Remote(_)) => {
                self.fetch(&[commit], &["deepen 1", WITHOUT_SUBTREES], room)
                    .await?
            }
            pack => pack?,
        };
        let absent = tree.start(Objects::fetched(&pack), commit)?;
        self.salvage(&mut tree, absent, room).await?;
        Ok(tree)
    }

    /// The same, fetching only what came after the `older` commit, with its small blobs.
    pub async fn tree_since(
        &self,
        commit: ObjectId,
        older: (ObjectId, &Outline),
        room: Room<'_>,
    ) -> Result<Tree> {
        let small = Room {
            pack_size: room.pack_size.min(LARGEST_UPDATE),
            ..room
        };
        // Without `done` a host sends a pack only if the commit descends from the one that we have.
        match self
            .negotiate(
                &[commit],
                &[&format!("have {}", older.0), WITH_SMALL_BLOBS],
                small,
            )
            .await
        {
            Err(limit @ Error::RateLimited { .. }) => return Err(limit),
            Err(_) => {}
            Ok(pack) => {
                let mut tree = Tree::default();
                let absent = tree.start(
                    Objects {
                        pack: Some(&pack),
                        outline: Some(older.1),
                    },
                    commit,
                );
                if absent.is_ok_and(|absent| absent.is_empty()) {
                    return Ok(Tree {
                        blobs: Some(Arc::new(pack)),
                        ..tree
                    });
                }
            }
        }
        self.tree(commit, room).await
    }

    /// Whether the host says that it no longer has `commit`, as after a force push.
    pub async fn lacks(&self, commit: ObjectId, room: Room<'_>) -> bool {
        matches!(
            self.fetch(&[commit], &["deepen 1", WITHOUT_SUBTREES], room)
                .await,
            Err(Error::NoSuchObject(_))
        )
    }

    /// One damaged tree fails a whole fetch. Asks for the absent ones singly, so that their siblings arrive.
    async fn salvage(
        &self,
        tree: &mut Tree,
        mut absent: Vec<Folder>,
        room: Room<'_>,
    ) -> Result<()> {
        let mut requests = 0..MOST_SALVAGE_REQUESTS;
        'folders: while let Some(folder) = absent.pop() {
            for (filter, _) in [WITHOUT_BLOBS, WITHOUT_SUBTREES]
                .into_iter()
                .zip(&mut requests)
            {
                match self.fetch(&[folder.1], &[filter], room).await {
                    Ok(pack) => {
                        let beneath = tree.walk(Objects::fetched(&pack), folder.clone())?;
                        if !beneath.contains(&folder) {
                            absent.extend(beneath);
                            continue 'folders;
                        }
                    }
                    Err(Error::Remote(_) | Error::NoSuchObject(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            // Git cannot even send the parent of a damaged tree. Some hosts have another way to list it.
            let entries = if requests.next().is_some() {
                self.entries(folder.1).await?
            } else {
                None
            };
            match entries {
                Some(entries) => {
                    let entries = entries
                        .iter()
                        .map(|entry| (&entry.name[..], entry.mode, entry.id));
                    tree.add(folder, entries, &mut absent)?;
                }
                None => tree.unread.push(folder.0),
            }
        }
        Ok(())
    }
}

/// Where a commit and its trees are read from.
#[derive(Clone, Copy)]
struct Objects<'a> {
    pack: Option<&'a Pack>,
    outline: Option<&'a Outline>,
}

impl<'a> Objects<'a> {
    fn fetched(pack: &'a Pack) -> Self {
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
        tree.start(
            Objects {
                pack: None,
                outline: Some(outline),
            },
            commit,
        )
        .ok()?
        .is_empty()
        .then_some(tree)
    }

    fn start(&mut self, objects: Objects, commit: ObjectId) -> Result<Vec<Folder>> {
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
        self.walk(
            objects,
            (
                Vec::new(),
                root.ok_or_else(|| Error::garbled("a bad tree id"))?,
            ),
        )
    }

    /// Adds what `objects` hold beneath `top`, and returns the folders that they lack or that do not parse.
    fn walk(&mut self, objects: Objects, top: Folder) -> Result<Vec<Folder>> {
        let (mut pending, mut absent) = (vec![top], Vec::new());
        let mut scratch = Scratch::default();
        while let Some((folder, id)) = pending.pop() {
            let content = objects.read(&id, Kind::Tree, &mut scratch);
            let entries = content.and_then(|c| {
                TreeRefIter::from_bytes(c, hash_kind(id.format()))
                    .entries()
                    .ok()
            });
            let (Some(content), Some(entries)) = (content, entries) else {
                absent.push((folder, id));
                continue;
            };
            self.outline.keep(id, content);
            let entries = entries.iter().filter_map(|entry| {
                Some((
                    &**entry.filename,
                    entry.mode,
                    ObjectId::from_bytes(entry.oid.as_bytes())?,
                ))
            });
            self.add((folder, id), entries, &mut pending)?;
        }
        Ok(absent)
    }

    fn add<'a>(
        &mut self,
        (folder, id): Folder,
        entries: impl Iterator<Item = (&'a [u8], EntryMode, ObjectId)>,
        subfolders: &mut Vec<Folder>,
    ) -> Result<()> {
        for (name, mode, id) in entries {
            let separator: &[u8] = if folder.is_empty() { b"" } else { b"/" };
            let path = [&folder[..], separator, name].concat();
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
                    subfolders.push((path, id));
                    continue;
                }
                EntryKind::Blob => Mode::File,
                EntryKind::BlobExecutable => Mode::Executable,
                EntryKind::Link => Mode::Symlink,
                EntryKind::Commit => Mode::Submodule,
            };
            self.leaves.push(Leaf { path, mode, id });
        }
        self.folders.insert(folder, id);
        Ok(())
    }
}
