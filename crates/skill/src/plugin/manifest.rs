//! The files in which a plugin describes itself.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::decode;

pub const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
pub(super) const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";
/// That of the Agent Plugins specification. Many other programs have a file of this name.
pub(super) const ROOT_MANIFEST: &str = "plugin.json";
/// The one file of a plugin that is not upstream's: its entry in its repository's marketplace,
/// where that says what its folder does not.
pub const ENTRY: &str = ".claude-plugin/marketplace-entry.json";

/// Every file that some agent takes for a plugin's manifest, the one that speaks for it first.
pub const MANIFESTS: [&str; 7] = [
    ENTRY,
    CLAUDE_MANIFEST,
    CODEX_MANIFEST,
    ROOT_MANIFEST,
    ".cursor-plugin/plugin.json",
    ".github/plugin/plugin.json",
    ".plugin/plugin.json",
];

pub const LARGEST_MANIFEST: usize = 1 << 20;

/// The keys that name files which an agent reads only when it is asked to.
const KEYS_OF_FILES: [&str; 4] = ["agents", "commands", "rules", "skills"];
/// The keys that only describe.
const INERT_KEYS: [&str; 20] = [
    "$schema",
    "author",
    "category",
    "description",
    "displayName",
    "documentationUrl",
    "homepage",
    "icon",
    "interface",
    "keywords",
    "license",
    "logo",
    "metadata",
    "name",
    "privacyPolicyUrl",
    "repository",
    "supportUrl",
    "tags",
    "termsOfServiceUrl",
    "version",
];

pub(super) type Object = Map<String, Value>;

/// In any case, as macOS and Windows would open it.
pub fn is_manifest(path: &str) -> bool {
    MANIFESTS.iter().any(|one| one.eq_ignore_ascii_case(path))
}

/// A component that is written out in the manifest may have hooks of its own.
pub(super) fn is_inert(key: &str, value: &Value) -> bool {
    let only_names_files = match value {
        Value::Array(all) => all.iter().all(Value::is_string),
        one => one.is_string(),
    };
    INERT_KEYS.contains(&key) || (KEYS_OF_FILES.contains(&key) && only_names_files)
}

/// Whether a folder with these files is a plugin. A bare `plugin.json` counts only beside what the
/// specification lets such a plugin hold.
pub(super) fn has_plugin_shape<'a>(paths: impl Iterator<Item = &'a str>) -> bool {
    let (mut has_root_manifest, mut has_components) = (false, false);
    for path in paths {
        let is = |name: &&str| name.eq_ignore_ascii_case(path);
        if [ENTRY, CLAUDE_MANIFEST, CODEX_MANIFEST].iter().any(is) {
            return true;
        }
        has_root_manifest |= path == ROOT_MANIFEST;
        has_components |= path == "mcp.json" || path.starts_with("skills/");
    }
    has_root_manifest && has_components
}

/// An error says what is wrong with it.
pub(super) fn parse_object(content: &[u8]) -> Result<Object, String> {
    match serde_json::from_str(&decode(content)) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err("is not a JSON object".into()),
        Err(error) => Err(format!("is not valid JSON: {error}")),
    }
}

/// The manifests that a marketplace serves in place of the plugin's own `stored` ones, by path.
///
/// Claude Code updates by the version in the manifest, and Codex refuses one with another name.
/// So each is given the hub's. A manifest for Claude Code is made if there is none, and what an
/// entry said is put into that.
pub fn served_manifests(
    stored: &BTreeMap<String, Vec<u8>>,
    name: &str,
    version: &str,
    description: &str,
) -> BTreeMap<String, String> {
    let mut manifests = BTreeMap::new();
    for (path, content) in stored {
        if let Ok(object) = parse_object(content) {
            manifests.insert(path.to_ascii_lowercase(), object);
        }
    }
    let entry = manifests.remove(ENTRY).unwrap_or_default();
    let for_claude = manifests.entry(CLAUDE_MANIFEST.into()).or_default();
    for (key, value) in entry {
        supplement(for_claude, key, value);
    }
    for_claude
        .entry("description")
        .or_insert(description.into());
    let renamed = manifests.into_iter().map(|(path, mut manifest)| {
        manifest.insert("name".into(), name.into());
        manifest.insert("version".into(), version.into());
        (path, format!("{:#}\n", Value::Object(manifest)))
    });
    renamed.collect()
}

/// Components that both name are added up. In all else the manifest has the last word.
fn supplement(manifest: &mut Object, key: String, value: Value) {
    let adds_up = super::marketplace::COMPONENTS.contains(&&*key);
    let as_list = |value| match value {
        Value::Array(all) => all,
        one => vec![one],
    };
    let merged = match manifest.get(&key).cloned() {
        None => value,
        Some(own) if adds_up && own != value => [as_list(own), as_list(value)].concat().into(),
        Some(own) => own,
    };
    manifest.insert(key, merged);
}
