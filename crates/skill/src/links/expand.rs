//! Replaces the links of one package by the files that they point to.

use headwater_core::git::{Leaf, Mode};

use super::follow::{End, Follower, Halt};
use super::layout::{Entry, is_beneath};
use crate::manifest::manifest_folder;
use crate::package::Package;
use crate::problem::{LinkFault, shown_path};
use crate::surroundings::Link;
use crate::tree::is_linked_manifest;
use crate::{Limits, Problem};

/// A package's files with its links replaced, as far as their texts are known.
#[derive(Default)]
pub(super) struct Expanded<'a> {
    pub files: Vec<Leaf>,
    pub links: Vec<Link>,
    /// The manifests in linked folders, from the package's folder. They are left out.
    pub manifests: Vec<Vec<u8>>,
    /// Links whose texts are not known. Unless there are none, the rest is not all there is.
    pub needed: Vec<&'a Leaf>,
}

/// Why a package cannot be expanded.
pub(super) enum Failure<'a> {
    /// The subtree or the link that could not be read.
    Unread(&'a [u8]),
    Problem(Problem),
}

/// One walk through a package.
struct Walk<'a, 'b, 'c> {
    follower: &'c mut Follower<'a, 'b>,
    limits: Limits,
    /// The files so far. What is left out or not yet known counts as one, so every walk is short.
    count: usize,
    /// The links to the folders that it is in, outermost first.
    entered: Vec<&'a Leaf>,
    expanded: Expanded<'a>,
}

pub(super) fn expand<'a>(
    package: &Package,
    follower: &mut Follower<'a, '_>,
    limits: &Limits,
) -> Result<Expanded<'a>, Failure<'a>> {
    let mut walk = Walk {
        follower,
        limits: limits.at(&package.path),
        count: 0,
        entered: Vec::new(),
        expanded: Expanded::default(),
    };
    let is_link = |file: &&Leaf| file.mode == Mode::Symlink;
    let own_files = package.files.iter().filter(|file| !is_link(file));
    walk.count = own_files.clone().count();
    for link in package.files.iter().filter(is_link) {
        let in_tree = [&package.prefix[..], &link.path].concat();
        match walk.follower.layout.at(&in_tree) {
            Entry::Leaf(leaf) => walk.add(leaf, link.path.clone())?,
            // The precheck refuses it.
            _ => walk.expanded.files.push(link.clone()),
        }
    }
    let mut expanded = walk.expanded;
    if expanded.needed.is_empty() {
        expanded.files.extend(own_files.cloned());
        expanded.files.sort_by(|a, b| a.path.cmp(&b.path));
        expanded.links.sort_by(|a, b| a.path.cmp(&b.path));
    }
    Ok(expanded)
}

impl<'a> Walk<'a, '_, '_> {
    /// Puts a leaf of the tree at `path` in the package.
    fn add(&mut self, leaf: &'a Leaf, path: Vec<u8>) -> Result<(), Failure<'a>> {
        // A skill would otherwise hold another, whose folder is reviewed as no skill.
        let is_a_manifest = is_linked_manifest(leaf) || manifest_folder(&path).is_some();
        let is_left_out = is_a_manifest && self.limits.kind.is_skill();
        if leaf.mode == Mode::Symlink && !is_left_out {
            let hops = self.follower.passed.len();
            self.add_link(leaf, path)?;
            self.follower.passed.truncate(hops);
            return Ok(());
        }
        self.count_one(&path)?;
        if is_left_out {
            self.expanded.manifests.push(path);
        } else {
            self.expanded.files.push(Leaf { path, ..*leaf });
        }
        Ok(())
    }

    fn add_link(&mut self, link: &'a Leaf, path: Vec<u8>) -> Result<(), Failure<'a>> {
        match self.follower.follow(link) {
            Ok(End::File(file)) => {
                self.note(&path, &file.path)?;
                self.add(file, path)
            }
            Ok(End::Folder(folder)) => {
                self.note(&path, &folder)?;
                self.add_folder(link, &folder, &path)
            }
            Err(Halt::Needs(unknown)) => {
                self.expanded.needed.push(unknown);
                self.count_one(&path)
            }
            Err(Halt::Unread(unread)) => Err(Failure::Unread(unread)),
            Err(Halt::Fault(fault)) => Err(bad_link(&path, fault)),
        }
    }

    fn add_folder(
        &mut self,
        link: &'a Leaf,
        folder: &[u8],
        path: &[u8],
    ) -> Result<(), Failure<'a>> {
        if self
            .entered
            .iter()
            .any(|outer| is_beneath(&outer.path, folder))
        {
            return Err(bad_link(path, LinkFault::Loop));
        }
        let layout = self.follower.layout;
        if let Some(unread) = layout.unread_beneath(folder) {
            return Err(Failure::Unread(unread));
        }
        self.entered.push(link);
        for leaf in layout.beneath(folder) {
            self.add(leaf, [path, &leaf.path[folder.len()..]].concat())?;
        }
        self.entered.pop();
        Ok(())
    }

    fn note(&mut self, path: &[u8], target: &[u8]) -> Result<(), Failure<'a>> {
        self.spend(path, target.len())?;
        self.expanded.links.push(Link {
            path: shown_path(path),
            target: shown_path(target),
        });
        Ok(())
    }

    fn count_one(&mut self, path: &[u8]) -> Result<(), Failure<'a>> {
        self.count += 1;
        if self.count > self.limits.files {
            return Err(Failure::Problem(Problem::TooManyLinkedFiles {
                file: shown_path(path),
                limit: self.limits.files,
                kind: self.limits.kind,
            }));
        }
        self.spend(path, 0)
    }

    /// Pays for keeping `path`, and `more` bytes with it.
    fn spend(&mut self, path: &[u8], more: usize) -> Result<(), Failure<'a>> {
        let spent = self.follower.allowance.spend(path.len() + more);
        spent.map_err(|fault| bad_link(path, fault))
    }
}

fn bad_link(path: &[u8], fault: LinkFault) -> Failure<'static> {
    Failure::Problem(Problem::BadLink {
        file: shown_path(path),
        fault,
    })
}
