//! Lists every path of one commit, and says which subtrees could not be read.

use std::collections::HashMap;
use std::sync::Arc;

use gix_object::tree::{EntryKind, EntryMode};
use gix_object::{CommitRefIter, Kind, TreeRefIter};
use headwater_core::git::{Leaf, Mode, ObjectId};

use super::pack::{Scratch, hash_kind};
use super::{Pack, Remote, Room};
use crate::{Error, Result};

/// A few kilobytes of trees can name billions of paths.
const MOST_PATHS: usize = 1_000_000;
const MOST_PATH_BYTES: usize = 128 << 20;
/// How many further requests may go into reading around a damaged subtree.
const MOST_SALVAGE_REQUESTS: usize = 200;

const WITHOUT_BLOBS: &str = "filter blob:none";
const WITHOUT_SUBTREES: &str = "filter tree:0";

#[derive(Default)]
pub struct Tree {
    pub leaves: Vec<Leaf>,
    /// Each folder's tree id, by path. The root's path is empty.
    pub folders: HashMap<Vec<u8>, ObjectId>,
    /// Folders whose content is unknown.
    pub unread: Vec<Vec<u8>>,
    /// Every blob, if the host could not leave them out.
    pub blobs: Option<Arc<Pack>>,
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
        Some(Self { name: name.into(), mode, id })
    }
}

impl Remote {
    pub async fn tree(&self, commit: ObjectId, room: Room<'_>) -> Result<Tree> {
        let mut tree = Tree::default();
        if !self.can_filter().await? {
            let pack = self.fetch(&[commit], &["deepen 1"], room).await?;
            tree.unread =
                tree.walk(&pack, root_of(&pack, commit)?)?.into_iter().map(|(path, _)| path).collect();
            tree.blobs = Some(Arc::new(pack));
            return Ok(tree);
        }
        let pack = match self.fetch(&[commit], &["deepen 1", WITHOUT_BLOBS], room).await {
            Err(Error::Remote(_)) => self.fetch(&[commit], &["deepen 1", WITHOUT_SUBTREES], room).await?,
            pack => pack?,
        };
        let absent = tree.walk(&pack, root_of(&pack, commit)?)?;
        self.salvage(&mut tree, absent, room).await?;
        Ok(tree)
    }

    /// Whether the host says that it no longer has `commit`, as after a force push.
    pub async fn lacks(&self, commit: ObjectId, room: Room<'_>) -> bool {
        matches!(
            self.fetch(&[commit], &["deepen 1", WITHOUT_SUBTREES], room).await,
            Err(Error::NoSuchObject(_))
        )
    }

    /// One damaged tree fails a whole fetch. Asks for the absent ones singly, so that their siblings arrive.
    async fn salvage(&self, tree: &mut Tree, mut absent: Vec<Folder>, room: Room<'_>) -> Result<()> {
        let mut requests = 0..MOST_SALVAGE_REQUESTS;
        'folders: while let Some(folder) = absent.pop() {
            for (filter, _) in [WITHOUT_BLOBS, WITHOUT_SUBTREES].into_iter().zip(&mut requests) {
                match self.fetch(&[folder.1], &[filter], room).await {
                    Ok(pack) => {
                        let beneath = tree.walk(&pack, folder.clone())?;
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
            let entries = if requests.next().is_some() { self.entries(folder.1).await? } else { None };
            match entries {
                Some(entries) => {
                    let entries = entries.iter().map(|entry| (&entry.name[..], entry.mode, entry.id));
                    tree.add(folder, entries, &mut absent)?;
                }
                None => tree.unread.push(folder.0),
            }
        }
        Ok(())
    }
}

fn root_of(pack: &Pack, commit: ObjectId) -> Result<Folder> {
    let mut scratch = Scratch::default();
    let content = pack.read(&commit, Kind::Commit, &mut scratch).ok_or(Error::NoSuchObject(commit))?;
    let id =
        CommitRefIter::from_bytes(content, hash_kind(commit.format())).tree_id().map_err(Error::garbled)?;
    Ok((Vec::new(), ObjectId::from_bytes(id.as_bytes()).ok_or_else(|| Error::garbled("a bad tree id"))?))
}

impl Tree {
    /// Adds what `pack` holds beneath `top`, and returns the folders that it lacks or that do not parse.
    fn walk(&mut self, pack: &Pack, top: Folder) -> Result<Vec<Folder>> {
        let (mut pending, mut absent) = (vec![top], Vec::new());
        let mut scratch = Scratch::default();
        while let Some((folder, id)) = pending.pop() {
            let content = pack.read(&id, Kind::Tree, &mut scratch);
            match content.and_then(|c| TreeRefIter::from_bytes(c, hash_kind(id.format())).entries().ok()) {
                Some(entries) => {
                    let entries = entries.iter().filter_map(|entry| {
                        Some((&**entry.filename, entry.mode, ObjectId::from_bytes(entry.oid.as_bytes())?))
                    });
                    self.add((folder, id), entries, &mut pending)?;
                }
                None => absent.push((folder, id)),
            }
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
            if self.leaves.len() + self.folders.len() > MOST_PATHS || self.path_bytes > MOST_PATH_BYTES {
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
