//! `skills-lock.json`, in which the `skills` client notes where each skill came from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use headwater_core::{AtPath, Result, read_text};
use headwater_skill::slug;
use serde::Deserialize;

use super::survey::Project;
use crate::Client;
use crate::install::find::without_credentials;
use crate::install::format::name_of;
use crate::install::page::Page;

const FILE: &str = "skills-lock.json";
/// Where the `skills` client puts a project's skills.
const USUAL_FOLDER: &str = ".agents/skills/";

/// A skill that the file names.
pub(super) struct Noted {
    pub name: String,
    /// `None` for a folder or a package on someone's machine, and for another site's index.
    pub origin: Option<Origin>,
}

pub(super) enum Origin {
    Repository(String),
    OnHub(Page),
}

#[derive(Deserialize)]
struct Contents {
    skills: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    source: String,
    source_url: Option<String>,
    #[serde(default)]
    source_type: String,
}

/// There are none if the project has no such file. Without a `hub`, no origin is on it.
pub(super) fn read(root: &Path, hub: Option<&Client>) -> Result<Vec<Noted>> {
    let file = root.join(FILE);
    let text = match File::open(&file).and_then(read_text) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.at(&file)?,
    };
    let contents: Contents = serde_json::from_str(&text).at(&file).map_err(|failure| {
        failure.hint("Nothing was changed. Fix the file, or restore it from version control")
    })?;
    let noted = contents.skills.into_iter().map(|(name, entry)| Noted {
        name,
        origin: entry.origin(hub),
    });
    Ok(noted.collect())
}

impl Noted {
    /// Whether the `skills` client would call its folder so, as it does as good as always.
    pub fn is_at(&self, key: &str) -> bool {
        slug::plain(name_of(key)) == slug::plain(&self.name)
    }

    /// The folder that it would be installed in, unless the project has or locks it already.
    pub fn missing_folder(&self, project: &Project) -> Option<String> {
        let locked = project.lock.contents.skills.keys();
        let is_there = locked
            .chain(&project.unlocked.skills)
            .any(|key| self.is_at(key));
        (!is_there).then(|| format!("{USUAL_FOLDER}{}", slug::plain(&self.name)))
    }
}

impl Entry {
    fn origin(self, hub: Option<&Client>) -> Option<Origin> {
        let address = self.source_url.unwrap_or(self.source);
        match self.source_type.as_str() {
            "local" | "node_modules" => None,
            "well-known" => Page::at(hub?, &address).map(Origin::OnHub),
            _ => Some(Origin::Repository(without_credentials(&address))),
        }
    }
}
