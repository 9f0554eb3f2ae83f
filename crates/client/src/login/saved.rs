//! The file of logins.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Result, Secret, read_text};
use serde::{Deserialize, Serialize};
use url::Url;

/// From the home directory, and by no variable: Codex starts programs with hardly any.
const FILE: &str = ".config/headwater/logins.json";

/// The hubs that this user is logged in to. The latest is the default.
#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    #[serde(skip)]
    file: PathBuf,
    logins: Vec<SavedLogin>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedLogin {
    pub hub: Url,
    pub user: String,
    pub token: Secret,
}

impl SavedLogin {
    /// The scheme, the host and the port, with no final slash.
    pub fn origin(&self) -> String {
        self.hub.origin().ascii_serialization()
    }
}

impl Saved {
    pub fn read(home: &Path) -> Result<Self> {
        let file = home.join(FILE);
        let saved = match File::open(&file).and_then(read_text) {
            Err(error) if is_absent(&error) => Self::default(),
            // The parser's own words could quote a token.
            text => serde_json::from_str(&text.at(&file)?)
                .map_err(|error| format!("it is damaged at line {}", error.line()))
                .at(&file)
                .map_err(|failure| {
                    failure.hint("Delete it, and run `headwater login URL` again")
                })?,
        };
        Ok(Self { file, ..saved })
    }

    pub fn default_hub(&self) -> Option<&SavedLogin> {
        self.logins.last()
    }

    pub fn all(&self) -> &[SavedLogin] {
        &self.logins
    }

    /// Only the same scheme, host and port get a login's token.
    pub fn at(&self, url: &Url) -> Option<&SavedLogin> {
        self.logins
            .iter()
            .find(|login| login.hub.origin() == url.origin())
    }

    /// Makes it the default, and returns the one that it replaces.
    pub fn add(&mut self, login: SavedLogin) -> Result<Option<SavedLogin>> {
        let replaced = self.take(&login.hub);
        self.logins.push(login);
        self.write().at(&self.file)?;
        Ok(replaced)
    }

    pub fn remove(&mut self, hub: &Url) -> Result<()> {
        self.take(hub);
        self.write().at(&self.file)
    }

    fn take(&mut self, hub: &Url) -> Option<SavedLogin> {
        let is_there = |login: &SavedLogin| login.hub.origin() == hub.origin();
        let place = self.logins.iter().position(is_there)?;
        Some(self.logins.remove(place))
    }

    fn write(&self) -> io::Result<()> {
        if self.logins.is_empty() {
            return fs::remove_file(&self.file);
        }
        let folder = self.file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // A temporary file is only its user's from the start.
        let mut unfinished = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(unfinished, "{}", serde_json::to_string_pretty(self)?)?;
        unfinished.as_file().sync_all()?;
        unfinished.persist(&self.file)?;
        Ok(())
    }
}

/// A service may have a home that is no folder.
fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
