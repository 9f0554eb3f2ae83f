//! Gathers what a plugin's files say of it, as they go by.

use std::collections::{BTreeMap, HashMap};

use headwater_core::path::has_extension;

use super::manifest::{
    LARGEST_MANIFEST, MANIFESTS, Object, has_plugin_shape, is_manifest, parse_object,
};
use super::unpinned;
use crate::front_matter::{Under, under_key};
use crate::heading::Heading;
use crate::text::{Form, Text};
use crate::{File, LONGEST_DESCRIPTION, Problem, decode, is_prose, opens_as_manifest};

/// Of all the JSON and of all the skills' text that is kept until the last file has been read.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Reading {
    /// By its path in lower case, as macOS and Windows open it in any.
    pub(super) json: BTreeMap<String, String>,
    json_bytes: usize,
    /// The unpinned code that each script fetches, if it fetches any.
    pub(super) fetches: HashMap<String, String>,
    /// The `hooks` and `mcpServers` in the front matter of its Markdown files, by file and key.
    pub(super) in_front_matter: Vec<Declared>,
    /// The texts of its skills, one after another.
    pub skills: String,
}

/// Something that runs, and that a skill, a command or an agent declares.
pub(super) struct Declared {
    pub file: String,
    pub key: &'static str,
    pub what: Under,
}

impl Reading {
    /// `None` unless these are a plugin's files.
    pub fn of<'a>(paths: impl Iterator<Item = &'a str>) -> Option<Self> {
        has_plugin_shape(paths).then(Self::default)
    }

    pub fn read(&mut self, file: &File, content: &[u8]) {
        let path = &file.path;
        if content.len() > LARGEST_MANIFEST {
            if is_prose(path) {
                self.read_prose(path, &decode(&content[..LARGEST_MANIFEST]));
            }
        } else if has_extension(path, &["json"]) {
            if is_manifest(path) || self.json_bytes < MOST_BYTES {
                self.json_bytes += content.len();
                self.json
                    .insert(path.to_ascii_lowercase(), decode(content).into());
            }
        } else if file.is_script() && !is_prose(path) {
            let text = decode(content);
            let fetched = match Text::new(path, &text).form {
                Form::Shell => unpinned::fetched_by(&text),
                _ => unpinned::fetched_by_program(&text),
            };
            self.fetches
                .extend(fetched.map(|what| (path.clone(), what)));
        } else if is_prose(path) {
            self.read_prose(path, &decode(content));
        }
    }

    fn read_prose(&mut self, path: &str, text: &str) {
        if opens_as_manifest(path.as_bytes()) && self.skills.len() < MOST_BYTES {
            self.skills += text;
        }
        for key in ["hooks", "mcpServers"] {
            // Parsing is slow, and only an escape can spell a key without its letters.
            if !text.contains(key) && !text.contains('\\') {
                continue;
            }
            let declared = under_key(text, key).map(|what| Declared {
                file: path.into(),
                key,
                what,
            });
            self.in_front_matter.extend(declared);
        }
    }

    /// It fails if a manifest that an agent would read cannot be.
    pub fn heading(&self, files: &[File]) -> Result<Heading, Problem> {
        let mut manifests: Vec<Object> = Vec::new();
        for name in MANIFESTS {
            let Some(file) = files
                .iter()
                .find(|file| file.path.eq_ignore_ascii_case(name))
            else {
                continue;
            };
            let text = self
                .json
                .get(name)
                .ok_or_else(|| "is over the limit of 1 MiB".into());
            let manifest = text.and_then(|text| parse_object(text.as_bytes()));
            let manifest = manifest.map_err(|why| Problem::BadPluginManifest {
                file: file.path.clone(),
                why,
            })?;
            manifests.push(manifest);
        }
        let text_of = |key: &str| {
            let texts = manifests.iter().filter_map(|one| one.get(key)?.as_str());
            let text = texts.map(str::trim).find(|text| !text.is_empty())?;
            Some(text[..text.floor_char_boundary(LONGEST_DESCRIPTION)].to_owned())
        };
        Ok(Heading {
            name: text_of("name"),
            description: text_of("description").unwrap_or_default(),
            licence: text_of("license"),
        })
    }
}
