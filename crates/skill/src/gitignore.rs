//! What the `.gitignore` files of a folder or a zip leave out of an upload.

use ::ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::archive::Error;

pub const GITIGNORE: &str = ".gitignore";

/// Of the files that apply to any one path, together. Rules grow when they are compiled.
pub const MOST_GITIGNORE_BYTES: usize = 64 << 10;
const MOST_NESTED: usize = 32;

/// Judges paths as git does. It holds only the rules above the last path, so give paths in order.
pub struct Gitignores<Reader> {
    read: Reader,
    /// From the root down.
    folders: Vec<Folder>,
}

/// A folder above the path that was judged last.
struct Folder {
    /// With a final slash, or empty for the root.
    prefix: String,
    is_excluded: bool,
    rules: Option<Gitignore>,
    rule_bytes: usize,
}

impl<Reader: FnMut(&str) -> Result<Option<Vec<u8>>, Error>> Gitignores<Reader> {
    /// `read` gives the file at a path, if there is one. It may stop once it has more than
    /// [`MOST_GITIGNORE_BYTES`].
    pub fn new(read: Reader) -> Self {
        Self {
            read,
            folders: Vec::new(),
        }
    }

    /// `path` is relative to the root, with slashes. A folder's path ends with one.
    pub fn excludes(&mut self, path: &str) -> Result<bool, Error> {
        let name = path.trim_end_matches('/');
        self.folders
            .retain(|folder| name.starts_with(&folder.prefix));
        let slashes = name.match_indices('/').map(|(place, _)| place + 1);
        for end in [0].into_iter().chain(slashes).skip(self.folders.len()) {
            self.enter(&name[..end])?;
        }
        Ok(self.judge(path))
    }

    fn enter(&mut self, prefix: &str) -> Result<(), Error> {
        let mut folder = Folder {
            prefix: prefix.into(),
            is_excluded: self.judge(prefix),
            rules: None,
            rule_bytes: 0,
        };
        let file = format!("{prefix}{GITIGNORE}");
        if !folder.is_excluded
            && let Some(text) = (self.read)(&file)?
        {
            folder.rules = Some(self.compile(&file, &text)?);
            folder.rule_bytes = text.len();
        }
        self.folders.push(folder);
        Ok(())
    }

    fn compile(&self, file: &str, text: &[u8]) -> Result<Gitignore, Error> {
        let above = || self.folders.iter().filter(|folder| folder.rules.is_some());
        let bytes_above: usize = above().map(|folder| folder.rule_bytes).sum();
        // To pass over rules could publish a secret that they exclude.
        if bytes_above + text.len() > MOST_GITIGNORE_BYTES || above().count() >= MOST_NESTED {
            return Err(Error::TooLarge(format!(
                "`{file}` and those above it are over 64 KiB or {MOST_NESTED} files"
            )));
        }
        let mut rules = GitignoreBuilder::new(".");
        let text = String::from_utf8_lossy(text);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // In git too, a line that is no pattern matches nothing.
            let _ = rules.add_line(None, line);
        }
        rules
            .build()
            .map_err(|cause| Error::TooLarge(format!("`{file}` cannot be used: {cause}")))
    }

    /// The innermost file with a matching rule decides. Nothing in an excluded folder comes back.
    fn judge(&self, path: &str) -> bool {
        if self.folders.last().is_some_and(|parent| parent.is_excluded) {
            return true;
        }
        let is_folder = path.ends_with('/');
        let verdict = self.folders.iter().rev().find_map(|folder| {
            let relative = path[folder.prefix.len()..].trim_end_matches('/');
            let found = folder.rules.as_ref()?.matched(relative, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        verdict.unwrap_or(false)
    }
}
