//! `headwater.lock` on disk, and the folders beneath its root.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result, read_text};

use super::format::Contents;
use super::staging::{SkillsFolder, Staging, UNFINISHED, is_unfinished};

/// The lock of the skills that are for all of a user's projects, from their home.
pub const USERS_LOCK: &str = ".config/headwater/headwater.lock";
pub const LOCK_FILE: &str = "headwater.lock";
/// Beside the lock file. It holds the signatures, and what was moved out of the agents' reach.
pub(super) const BESIDE_LOCK: &str = ".headwater";

/// An open lock file. Other installers in the same place wait until this is dropped.
pub struct Lock {
    /// Every folder is beneath this.
    pub root: PathBuf,
    file: PathBuf,
    pub contents: Contents,
    /// What the file says.
    saved: Contents,
    /// The skills folders that have been cleared of leftovers.
    cleared: HashSet<PathBuf>,
    _turn: Option<File>,
}

impl Lock {
    pub fn open(root: PathBuf, file: PathBuf) -> Result<Self> {
        // Not every system can lock a folder.
        let turn = File::open(&root)
            .and_then(|folder| folder.lock().map(|()| folder))
            .ok();
        let contents = match File::open(&file).and_then(read_text) {
            Err(error) if error.kind() == ErrorKind::NotFound => Contents::default(),
            text => Contents::parse(&text.at(&file)?)
                .at(&file)
                .map_err(|failure| {
                    failure.hint(
                        "Nothing was changed. Fix the file, or restore it from version control",
                    )
                })?,
        };
        Ok(Self {
            root,
            file,
            saved: contents.clone(),
            contents,
            cleared: HashSet::new(),
            _turn: turn,
        })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Replaces a symlink, and never writes through one: the lock may have come with a stranger's
    /// repository.
    pub fn save(&mut self) -> Result<()> {
        if self.contents != self.saved {
            self.replace_file().at(&self.file)?;
            self.saved = self.contents.clone();
        }
        Ok(())
    }

    fn replace_file(&self) -> io::Result<()> {
        let text = self.contents.to_text()?;
        fs::create_dir_all(self.folder())?;
        let mut unfinished = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .make_in(self.folder(), |path| File::create_new(path))?;
        writeln!(unfinished, "{text}")?;
        unfinished.as_file().sync_all()?;
        unfinished.persist(&self.file)?;
        Ok(())
    }

    /// The folder that holds the lock file.
    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.root)
    }

    /// A path in [`BESIDE_LOCK`], to be read.
    pub(super) fn beside(&self, name: &str) -> PathBuf {
        self.folder().join(BESIDE_LOCK).join(name)
    }

    /// A folder there, made ready to be written in. A link is refused, as it may be a stranger's.
    pub(super) fn make_beside(&self, name: &str) -> Result<PathBuf> {
        let folder = self.beside(name);
        for part in [&self.folder().join(BESIDE_LOCK), &folder] {
            if part.is_symlink() {
                let message = format!("{} is a link, where a folder is needed", part.display());
                return Err(Failure::new(message).hint("Delete the link"));
            }
        }
        fs::create_dir_all(&folder).at(&folder)?;
        Ok(folder)
    }

    /// Checks that the folder `key` is safe to change, and clears what was left around it.
    pub(super) fn prepare(&mut self, key: &str, force: bool) -> Result<()> {
        let folder = self.root.join(key);
        if let Some(file) = folder.ancestors().skip(1).find(|above| above.is_file()) {
            let message = format!("{} is a file, where a folder is needed", file.display());
            return Err(Failure::new(message).hint(
                "Move it away. Git leaves such a file in place of a link, where it makes no links",
            ));
        }
        if !force && self.leads_out_of_project(&folder) {
            let failure = Failure::new(format!("{key} leads out of the project through a link"));
            return Err(failure.hint("If you mean that, add --force"));
        }
        if self.cleared.insert(folder.with_file_name("")) {
            self.skills_folder(key).clear_leftovers();
            self.clear_unfinished_files();
        }
        Ok(())
    }

    pub(super) fn start_staging(&self, key: &str) -> Result<Staging> {
        let folder = self.root.join(key);
        self.skills_folder(key).start_staging().at(&folder)
    }

    fn skills_folder(&self, key: &str) -> SkillsFolder {
        SkillsFolder::new(&self.root.join(key).with_file_name(""), self.folder())
    }

    /// Deletes the copies of the lock file that an interrupted save left.
    fn clear_unfinished_files(&self) {
        for entry in fs::read_dir(self.folder()).into_iter().flatten().flatten() {
            if is_unfinished(&entry) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// A project's lock and links come with its repository, so they must not lead out of it.
    fn leads_out_of_project(&self, folder: &Path) -> bool {
        if self.folder() != self.root {
            return false;
        }
        let mut above = folder.ancestors().skip(1);
        let real = above.find_map(|above| above.canonicalize().ok());
        match (real, self.root.canonicalize()) {
            (Some(real), Ok(root)) => !real.starts_with(root),
            _ => true,
        }
    }
}
