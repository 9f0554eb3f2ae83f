//! Finds what of a plugin runs by itself, once it is installed.
//!
//! What is not understood is listed too, as agents gain new ways to run things.

use std::collections::{HashMap, HashSet};

use headwater_core::{Digest, Hasher, one_line};
use itertools::Itertools;
use serde_json::Value;

use super::manifest::{MANIFESTS, is_inert};
use super::marketplace::within_root;
use super::reading::Reading;
use super::unpinned::{self, DEPENDENCIES};
use crate::front_matter::Under;
use crate::run::{Run, RunKind};
use crate::{File, decode, reveal};

const MOST_LISTED: usize = 300;
const LONGEST_TEXT: usize = 1000;

/// The files that an agent reads without being told to.
const USUAL_FILES: [(&str, RunKind); 9] = [
    ("hooks/hooks.json", RunKind::Hook),
    ("hooks.json", RunKind::Hook),
    ("com.github.copilot/hooks/hooks.json", RunKind::Hook),
    (".mcp.json", RunKind::McpServer),
    ("mcp.json", RunKind::McpServer),
    (".lsp.json", RunKind::LanguageServer),
    ("monitors/monitors.json", RunKind::Monitor),
    ("settings.json", RunKind::Other),
    (".app.json", RunKind::Other),
];

/// An agent installs the packages of a plugin that has one of these.
const LOCK_FILES: [&str; 4] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "bun.lock",
    "bun.lockb",
];

struct Finder<'a> {
    reading: &'a Reading,
    /// By their paths in lower case.
    files: HashMap<String, &'a File>,
    visited: HashSet<(String, String)>,
    runs: Vec<Run>,
    /// A hash of those that did not fit.
    unlisted: Option<Hasher>,
}

pub(crate) fn find(reading: &Reading, files: &[File]) -> Vec<Run> {
    let by_path = files
        .iter()
        .map(|file| (file.path.to_ascii_lowercase(), file));
    let mut finder = Finder {
        reading,
        files: by_path.collect(),
        visited: HashSet::new(),
        runs: Vec::new(),
        unlisted: None,
    };
    for (path, kind) in USUAL_FILES {
        finder.in_file(path, kind);
    }
    for path in MANIFESTS {
        finder.in_manifest(path);
    }
    for one in &reading.in_front_matter {
        let kind = kind_of_key(one.key);
        match &one.what {
            Under::Value(value) => finder.inline_or_named(kind, value, &one.file),
            Under::Unclear(block) => finder.add(kind, "in front matter", block, block, &one.file),
        }
    }
    for file in files {
        let path = file.path.to_ascii_lowercase();
        if let Some(name) = path.strip_prefix("bin/") {
            finder.add(RunKind::Program, name, &file.path, &file.path, &file.path);
        } else if LOCK_FILES.contains(&&*path) {
            let what = format!("the agent installs what {} lists", file.path);
            finder.add(RunKind::Other, "packages", &what, &what, &file.path);
        }
    }
    finder.finish()
}

fn kind_of_key(key: &str) -> RunKind {
    match key {
        "hooks" => RunKind::Hook,
        "mcpServers" => RunKind::McpServer,
        "lspServers" => RunKind::LanguageServer,
        "monitors" => RunKind::Monitor,
        _ => RunKind::Other,
    }
}

impl<'a> Finder<'a> {
    /// The file, and its value if it can be read.
    fn open(&self, path: &str) -> Option<(&'a str, Option<Value>)> {
        let path = path.to_ascii_lowercase();
        let text = self.reading.json.get(&path);
        let value = text.and_then(|text| serde_json::from_str(&decode(text.as_bytes())).ok());
        Some((&self.files.get(&path)?.path, value))
    }

    fn in_manifest(&mut self, path: &str) {
        match self.open(path) {
            Some((file, Some(Value::Object(manifest)))) => {
                for (key, value) in manifest.iter().filter(|(key, value)| !is_inert(key, value)) {
                    self.under_key(key, value, file);
                }
            }
            Some((file, _)) => self.add_unread(RunKind::Other, file),
            None => {}
        }
    }

    fn under_key(&mut self, key: &str, value: &Value, file: &str) {
        match (key, value) {
            // These hold more keys of a manifest, the first of them by agent.
            ("extensions", Value::Object(by_agent)) => {
                for value in by_agent.values() {
                    self.under_key("experimental", value, file);
                }
            }
            ("experimental", Value::Object(more)) => {
                for (key, value) in more.iter().filter(|(key, value)| !is_inert(key, value)) {
                    self.under_key(key, value, file);
                }
            }
            _ => match kind_of_key(key) {
                RunKind::Other => self.add_value(RunKind::Other, key, value, file),
                kind => self.inline_or_named(kind, value, file),
            },
        }
    }

    fn inline_or_named(&mut self, kind: RunKind, value: &Value, file: &str) {
        match value {
            Value::String(named) => {
                match within_root(named).filter(|path| self.open(path).is_some()) {
                    Some(path) => self.in_file(&path, kind),
                    None => self.add(kind, "not in the plugin", named, named, file),
                }
            }
            Value::Array(all) => {
                for one in all {
                    self.inline_or_named(kind, one, file);
                }
            }
            _ => self.in_value(kind, value, file),
        }
    }

    fn in_file(&mut self, path: &str, kind: RunKind) {
        if !self
            .visited
            .insert((path.to_ascii_lowercase(), kind.to_string()))
        {
            return;
        }
        match self.open(path) {
            Some((file, Some(value))) => self.in_value(kind, &value, file),
            Some((file, None)) => self.add_unread(kind, file),
            None => {}
        }
    }

    fn in_value(&mut self, kind: RunKind, value: &Value, file: &str) {
        match (kind, value) {
            (RunKind::Monitor, Value::Array(all)) => {
                for one in all {
                    self.in_value(kind, one, file);
                }
            }
            (RunKind::Monitor, _) => {
                self.add_value(
                    kind,
                    value["name"].as_str().unwrap_or_default(),
                    value,
                    file,
                );
            }
            (_, Value::Object(members)) => {
                for (name, value) in members {
                    self.in_member(kind, name, value, file);
                }
            }
            _ => self.add_value(kind, "", value, file),
        }
    }

    /// A file may have its events or its servers at the top, or under a key.
    fn in_member(&mut self, kind: RunKind, name: &str, value: &Value, file: &str) {
        match (kind, value) {
            (_, Value::String(_) | Value::Number(_)) if is_inert(name, value) => {}
            (_, Value::Object(_))
                if kind != RunKind::Other && kind_of_key(name) == kind && !is_a_server(value) =>
            {
                self.in_value(kind, value, file);
            }
            (RunKind::Hook, Value::Array(groups)) => {
                for group in groups {
                    self.add_hooks(name, group, file);
                }
            }
            _ => self.add_value(kind, name, value, file),
        }
    }

    fn add_hooks(&mut self, event: &str, group: &Value, file: &str) {
        let event = match group["matcher"].as_str().filter(|one| !one.is_empty()) {
            Some(matcher) => format!("{event} ({matcher})"),
            None => event.into(),
        };
        let Some(hooks) = group["hooks"].as_array() else {
            return self.add_value(RunKind::Hook, &event, group, file);
        };
        let beside = group.as_object().into_iter().flatten();
        let beside = Value::from_iter(
            beside
                .filter(|(key, _)| *key != "hooks")
                .map(|(key, value)| (key, value.clone())),
        );
        for hook in hooks {
            let whole = format!("{beside} {hook}");
            self.add(RunKind::Hook, &event, &command_of(hook), &whole, file);
        }
    }

    fn add_value(&mut self, kind: RunKind, name: &str, value: &Value, file: &str) {
        self.add(kind, name, &command_of(value), &value.to_string(), file);
    }

    fn add_unread(&mut self, kind: RunKind, file: &str) {
        let why = format!("{file} is not JSON, or is too large to be read");
        self.add(kind, "unread", &why, &why, file);
    }

    /// `whole` is all that is declared, of which `command` is shown.
    fn add(&mut self, kind: RunKind, name: &str, command: &str, whole: &str, file: &str) {
        let named = self.files_named_in(whole);
        let hashes = named.iter().map(|one| one.sha256).format(" ");
        let digest = Digest::of(format!("{kind}\0{name}\0{whole}\0{hashes}"));
        if self.runs.iter().any(|run| run.digest == digest) {
            return;
        }
        if self.runs.len() == MOST_LISTED {
            return self
                .unlisted
                .get_or_insert_default()
                .update(digest.as_bytes());
        }
        let through_a_script = || {
            named.iter().find_map(|script| {
                let what = self.reading.fetches.get(&script.path)?;
                Some(format!("{what}, in {}", script.path))
            })
        };
        let unpinned = unpinned::fetched_by(command)
            .or_else(through_a_script)
            .or_else(|| self.fetched_by_package_script(command));
        let is_locked = LOCK_FILES.iter().any(|name| self.files.contains_key(*name));
        let unpinned = unpinned.filter(|what| !(is_locked && what.starts_with(DEPENDENCIES)));
        self.runs.push(Run {
            kind,
            name: shown(name),
            command: shown(command),
            unpinned: unpinned.as_deref().map(shown),
            file: file.into(),
            line: self.line_of(name, file),
            digest,
            new: false,
        });
    }

    /// For a command such as `bun run start`.
    fn fetched_by_package_script(&self, command: &str) -> Option<String> {
        let mut words = command.split_whitespace();
        words.find(|word| matches!(*word, "npm" | "pnpm" | "yarn" | "bun"))?;
        let package = self.open("package.json")?.1?;
        let mut scripts = words.filter_map(|word| package["scripts"][word].as_str());
        let what = scripts.find_map(unpinned::fetched_by)?;
        Some(format!("{what}, in package.json"))
    }

    /// A path may come after a variable for the plugin's root.
    fn files_named_in(&self, text: &str) -> Vec<&'a File> {
        let words = text.split(|c: char| c.is_whitespace() || "\"'\\,;|&()[]<>=".contains(c));
        let paths = words
            .filter(|word| word.len() <= crate::LONGEST_PATH)
            .flat_map(|word| {
                let after_a_root = word.split_once('/').map(|(_, rest)| rest);
                [word]
                    .into_iter()
                    .chain(after_a_root)
                    .filter_map(within_root)
            });
        let files = paths.filter_map(|path| self.files.get(&path.to_ascii_lowercase()).copied());
        files.unique_by(|file| &file.path).collect()
    }

    fn line_of(&self, name: &str, file: &str) -> usize {
        let key = format!("\"{}\"", name.split(" (").next().unwrap_or_default());
        let text = self.reading.json.get(&file.to_ascii_lowercase());
        let index = text.and_then(|text| text.lines().position(|line| line.contains(&key)));
        index.unwrap_or(0) + 1
    }

    fn finish(mut self) -> Vec<Run> {
        self.runs.sort_by_key(|run| run.kind);
        if let Some((rest, last)) = self.unlisted.zip(self.runs.last()) {
            self.runs.push(Run {
                kind: RunKind::Other,
                name: "more".into(),
                command: "it has more than can be listed".into(),
                unpinned: None,
                digest: rest.finish(),
                ..last.clone()
            });
        }
        self.runs
    }
}

/// For one that has the name of the key that servers are usually under.
fn is_a_server(value: &Value) -> bool {
    value["command"].is_string() || value["url"].is_string()
}

/// The command line or the address. Any other key that can change what runs follows it.
fn command_of(value: &Value) -> String {
    const SAID_OR_HARMLESS: [&str; 9] = [
        "args",
        "async",
        "command",
        "description",
        "extensionToLanguage",
        "name",
        "timeout",
        "type",
        "url",
    ];
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let Some(object) = value.as_object() else {
        return plain(value);
    };
    let arguments = match object.get("args") {
        Some(Value::Array(all)) => all.iter().collect(),
        other => Vec::from_iter(other),
    };
    let words = object
        .get("command")
        .into_iter()
        .chain(arguments)
        .chain(object.get("url"));
    let others = object
        .iter()
        .filter(|(key, _)| !SAID_OR_HARMLESS.contains(&key.as_str()));
    let others = others.map(|(key, value)| format!("[{key}: {}]", plain(value)));
    words.map(plain).chain(others).join(" ")
}

fn shown(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    let rest = if start.len() < text.len() { "…" } else { "" };
    reveal(&one_line(&start.replace('\n', " ⏎ "))).into_owned() + rest
}
