//! Reads a repository's own marketplace files, unless the hub has them already.

use headwater_core::git::Leaf;
use headwater_core::path;
use headwater_skill::plugin::{LARGEST_MARKETPLACE, MarketplaceFile, marketplace_files};
use headwater_skill::{Candidates, Skipped, place};
use headwater_upstream::Error;
use headwater_upstream::git::{Pack, Room, Tree};
use itertools::Itertools;

use crate::connect::Repository;
use crate::disk::Holder;
use crate::stop::Stop;
use crate::worker::Worker;

/// Reads them at one commit.
pub(crate) struct MarketplaceReader<'a> {
    pub worker: &'a Worker,
    pub repository: &'a Repository,
    pub holder: &'a Holder,
}

/// Why a file gives no entries.
enum Fault {
    /// It goes on from the file's name.
    Invalid(String),
    Unavailable,
}

impl MarketplaceReader<'_> {
    /// A slip in such a file is no deletion of its plugins, so the last good one stands in for it.
    pub async fn read(
        &self,
        tree: &Tree,
        found: &mut Candidates,
    ) -> Result<Vec<MarketplaceFile>, Stop> {
        let leaves = marketplace_files(&tree.leaves).collect_vec();
        if leaves.is_empty() {
            return Ok(Vec::new());
        }
        let known = self.worker.hub.marketplaces(self.holder.run).await?;
        let mut files = Vec::new();
        for leaf in leaves {
            let path = path::from_bytes(&leaf.path);
            let last = known.iter().find(|file| file.path == path).cloned();
            if last.as_ref().is_some_and(|last| last.blob == leaf.id) {
                files.extend(last);
                continue;
            }
            match self.fetch(tree, leaf).await? {
                Ok(file) => {
                    files.push(file);
                    continue;
                }
                Err(Fault::Unavailable) => found.unread_for_links.push(path),
                Err(Fault::Invalid(why)) => found.skipped.push(Skipped {
                    path: place::of_plugin(&path, None),
                    reason: format!("it {why}; the entries that it last had still count"),
                }),
            }
            files.extend(last);
        }
        Ok(files)
    }

    async fn fetch(
        &self,
        tree: &Tree,
        leaf: &Leaf,
    ) -> Result<Result<MarketplaceFile, Fault>, Stop> {
        if let Some(whole) = &tree.blobs {
            return Ok(parse(whole, leaf));
        }
        let most = 2 * LARGEST_MARKETPLACE;
        let Some(reservation) = self.worker.disk.reserve(self.holder, 1, most).await else {
            return Ok(Err(Fault::Unavailable));
        };
        let room = Room {
            folder: self.worker.workspace.folder(),
            pack_size: reservation.bytes(),
            object_size: LARGEST_MARKETPLACE,
        };
        match self.repository.remote.blobs(&[leaf.id], room).await {
            Ok(pack) => Ok(parse(&pack, leaf)),
            Err(Error::TooLarge(_)) if reservation.bytes() == most => Ok(Err(too_large())),
            Err(error) if error.may_be_one_objects_fault() => Ok(Err(Fault::Unavailable)),
            Err(error) => Err(error.into()),
        }
    }
}

fn parse(pack: &Pack, leaf: &Leaf) -> Result<MarketplaceFile, Fault> {
    if pack.size(&leaf.id) > Some(LARGEST_MARKETPLACE) {
        return Err(too_large());
    }
    let content = pack.content(&leaf.id).ok_or(Fault::Unavailable)?;
    MarketplaceFile::new(&path::from_bytes(&leaf.path), leaf.id, &content).map_err(Fault::Invalid)
}

fn too_large() -> Fault {
    Fault::Invalid(format!(
        "is over the limit of {}",
        bytesize::ByteSize(LARGEST_MARKETPLACE)
    ))
}
