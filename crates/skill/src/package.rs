//! One package of a tree, and the checks that a tree alone allows.

use headwater_core::git::{Leaf, Mode};
use headwater_core::{Digest, path};

use crate::problem::shown_path;
use crate::surroundings::{Link, Surroundings};
use crate::{LONGEST_PATH, Limits, Problem, identity, place, safe_path};

/// A skill or a plugin, as a git tree lists it.
#[derive(Clone, Debug)]
pub struct Package {
    /// Its [place](crate::place) in the repository. The root is `.`.
    pub path: String,
    /// Sorted, with paths relative to the folder.
    pub files: Vec<Leaf>,
    /// The content of its [`ENTRY`](crate::plugin::ENTRY), which no tree has.
    pub entry: Option<Vec<u8>>,
    /// What the paths of its files begin with in the tree.
    pub(crate) prefix: Vec<u8>,
    /// The links that have been replaced among its files, sorted by path.
    pub(crate) links: Vec<Link>,
    /// Why its links could not be replaced.
    pub(crate) link_problem: Option<Problem>,
    /// The packages that were split off it, and the manifests that were left out of its linked
    /// folders, relative to its own folder.
    pub(crate) nested: Vec<String>,
}

/// Checks the length of the path at which a package was found.
pub(crate) fn check_folder_path(path: &str) -> Result<(), Problem> {
    if path.len() > LONGEST_PATH {
        return Err(Problem::FolderPathTooLong);
    }
    Ok(())
}

impl Package {
    pub fn fingerprint(&self) -> Digest {
        let of_files = identity::fingerprint(&self.files);
        match &self.link_problem {
            // The cause may lie outside its folder, and another cause needs another verdict.
            Some(problem) => Digest::of(format!("{of_files} {problem}")),
            None => of_files,
        }
    }

    pub fn surroundings(&self) -> Surroundings {
        Surroundings::new(&self.links, &self.nested)
    }

    /// Where one of its files lies in the repository, which for a linked one is elsewhere.
    pub fn origin_of(&self, file: &Leaf) -> String {
        let file = path::from_bytes(&file.path);
        let slashes = file.rmatch_indices('/').map(|(place, _)| place);
        for end in [file.len()].into_iter().chain(slashes) {
            let (start, rest) = file.split_at(end);
            if let Ok(place) = self.links.binary_search_by_key(&start, |link| &link.path) {
                return format!("{}{rest}", self.links[place].target);
            }
        }
        path::join(place::folder(&self.path), &file)
    }

    /// Checks everything but sizes, which a git tree does not have.
    pub fn precheck(&self, limits: &Limits) -> Result<(), Problem> {
        self.check_outline(limits)?;
        if let Some(problem) = &self.link_problem {
            return Err(problem.clone());
        }
        for file in &self.files {
            match file.mode {
                Mode::Symlink => return Err(Problem::Symlink(shown_path(&file.path))),
                Mode::Submodule => return Err(Problem::Submodule(shown_path(&file.path))),
                Mode::File | Mode::Executable => {}
            }
        }
        safe_path::check_paths(self.files.iter().map(|file| &file.path[..]))
    }

    /// Checks what no link can mend: its folder's path, and the number of its entries.
    pub(crate) fn check_outline(&self, limits: &Limits) -> Result<(), Problem> {
        check_folder_path(&self.path)?;
        self.check_sizes(limits, |_| None)
    }

    /// Checks the limits against whichever sizes are known.
    pub fn check_sizes(
        &self,
        limits: &Limits,
        size: impl Fn(&Leaf) -> Option<u64>,
    ) -> Result<(), Problem> {
        limits.at(&self.path).check(
            self.files
                .iter()
                .map(|file| (&file.path[..], size(file).unwrap_or(0))),
        )
    }
}
