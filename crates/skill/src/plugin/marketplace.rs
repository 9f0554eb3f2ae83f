//! A repository's own list of plugins.

use headwater_core::git::ObjectId;
use headwater_core::path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::manifest::{Object, parse_object};

/// From a repository's root. An entry of an earlier one stands for a plugin that both list.
pub(super) const PATHS: [&str; 2] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
];

pub const LARGEST_MARKETPLACE: u64 = 4 << 20;

/// The keys by which an entry gives a plugin something that its folder need not declare.
pub(super) const COMPONENTS: [&str; 7] = [
    "agents",
    "commands",
    "hooks",
    "lspServers",
    "mcpServers",
    "outputStyles",
    "skills",
];
/// What an entry says of its place in the list, and not of the plugin.
const OF_THE_LIST: [&str; 6] = ["category", "policy", "source", "strict", "tags", "version"];

/// A marketplace file that is valid. The hub keeps it, so that it is fetched only if it changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarketplaceFile {
    pub path: String,
    pub blob: ObjectId,
    pub text: String,
}

/// One plugin of the list.
pub(super) struct Entry {
    pub name: String,
    pub origin: Origin,
    /// Without what is of the list.
    pub fields: Object,
}

/// Where an entry's files are.
pub(super) enum Origin {
    Folder(String),
    /// The command that follows it.
    Repository(String),
    /// Why it cannot be mirrored.
    Unusable(String),
}

impl MarketplaceFile {
    /// An error goes on from the file's name.
    pub fn new(path: &str, blob: ObjectId, content: &[u8]) -> Result<Self, String> {
        let object = parse_object(content)?;
        if !object.get("plugins").is_some_and(Value::is_array) {
            return Err("has no list of `plugins`".into());
        }
        let is_named = |entry: &Value| {
            entry["name"]
                .as_str()
                .is_some_and(|name| !name.trim().is_empty())
        };
        let mut entries = object["plugins"].as_array().into_iter().flatten();
        if let Some(index) = entries.position(|entry| !is_named(entry)) {
            return Err(format!("has no `name` in its entry number {}", index + 1));
        }
        Ok(Self {
            path: path.into(),
            blob,
            text: Value::Object(object).to_string(),
        })
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        let list: Value = serde_json::from_str(&self.text).unwrap_or_default();
        let root = list["metadata"]["pluginRoot"].as_str().unwrap_or_default();
        let entries = list["plugins"].as_array().into_iter().flatten();
        let entries = entries.filter_map(|entry| {
            let mut fields = entry.as_object()?.clone();
            fields.retain(|key, _| !OF_THE_LIST.contains(&key.as_str()));
            Some(Entry {
                name: crate::slug::plain(entry["name"].as_str()?),
                origin: Origin::of(&entry["source"], root),
                fields,
            })
        });
        entries.collect()
    }
}

impl Entry {
    pub fn has_components(&self) -> bool {
        COMPONENTS.iter().any(|key| self.fields.contains_key(*key))
    }

    /// The folders of its skills, if it names them.
    pub fn skills(&self) -> Option<Vec<String>> {
        let named = match self.fields.get("skills")? {
            Value::Array(all) => all.iter().collect(),
            one => vec![one],
        };
        Some(
            named
                .into_iter()
                .filter_map(|one| within_root(one.as_str()?))
                .collect(),
        )
    }
}

impl Origin {
    /// A bare name is beneath `root`.
    fn of(source: &Value, root: &str) -> Self {
        let text = |key: &str| source[key].as_str();
        let folder = match (source.as_str(), text("source")) {
            (Some(relative), _) if relative.starts_with('.') => relative.to_owned(),
            (Some(bare), _) if !bare.contains(':') => format!("{root}/{bare}"),
            (_, Some("local")) => text("path").unwrap_or("..").to_owned(),
            (_, Some("github" | "url" | "git" | "git-subdir")) => return Self::elsewhere(source),
            _ => return Self::Unusable("its `source` is no folder and no git repository".into()),
        };
        match within_root(&folder) {
            Some(folder) => Self::Folder(folder),
            None => Self::Unusable("its `source` leaves the repository".into()),
        }
    }

    /// The words come from a stranger and go to a shell, so only plain ones are passed on.
    fn elsewhere(source: &Value) -> Self {
        let text = |key: &str| source[key].as_str().filter(|text| !text.is_empty());
        let Some(address) = text("repo").or(text("url")) else {
            return Self::Unusable("its `source` names no repository".into());
        };
        let folder = text("path")
            .and_then(within_root)
            .filter(|one| one != path::ROOT);
        let reference = text("ref").or(text("sha"));
        let is_plain = |word: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:@+".contains(c);
            word.len() <= 300 && !word.starts_with(['-', '/']) && word.chars().all(is_allowed)
        };
        let words = [Some(address), folder.as_deref(), reference];
        if address.starts_with('.')
            || address.starts_with("file:")
            || !words.into_iter().flatten().all(is_plain)
        {
            return Self::Unusable(
                "it is in another repository, whose address is not plain".into(),
            );
        }
        let mut command = format!("headwater sync {address} --plugins");
        command.extend(folder.map(|folder| format!(" --only {folder}")));
        command.extend(reference.map(|reference| format!(" --ref {reference}")));
        Self::Repository(command)
    }
}

/// A path as a manifest writes it, from the root that it is relative to. `None` if it leaves that.
pub(super) fn within_root(written: &str) -> Option<String> {
    let segments = written
        .split(['/', '\\'])
        .filter(|one| !matches!(*one, "" | "."));
    let segments = segments.collect_vec();
    (!segments.contains(&"..")).then(|| path::from_bytes(segments.join("/").as_bytes()))
}
