//! Where a package is in its source, and what kind of package that makes it.
//!
//! A skill's place is its folder. One folder can be a skill and several plugins as well, so a
//! plugin's place is its folder, `//`, and then its name if it takes that to tell it from others.

use headwater_core::path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MARK: &str = "//";

/// What sort of package something is.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PackageKind {
    #[default]
    Skill,
    Plugin,
}

impl PackageKind {
    pub fn at(place: &str) -> Self {
        match place.contains(MARK) {
            true => Self::Plugin,
            false => Self::Skill,
        }
    }

    pub fn is_skill(&self) -> bool {
        *self == Self::Skill
    }

    pub fn is_plugin(&self) -> bool {
        *self == Self::Plugin
    }

    /// SQL that is true where `column` holds a place of this kind.
    pub fn sql(self, column: &str) -> String {
        match self {
            Self::Skill => format!("{column} NOT LIKE '%{MARK}%'"),
            Self::Plugin => format!("{column} LIKE '%{MARK}%'"),
        }
    }
}

/// `name` is given for a plugin that an entry of a marketplace defines.
pub fn of_plugin(folder: &str, name: Option<&str>) -> String {
    let name = name.filter(|name| Some(*name) != path::name(folder));
    format!("{folder}{MARK}{}", name.unwrap_or_default())
}

pub fn folder(place: &str) -> &str {
    place.split_once(MARK).map_or(place, |(folder, _)| folder)
}

/// What the package there is probably called. `None` for a repository's root.
pub fn name(place: &str) -> Option<&str> {
    match place.split_once(MARK) {
        Some((folder, "")) => path::name(folder),
        Some((_, name)) => Some(name),
        None => path::name(place),
    }
}

/// As people see it, beside its kind: `FOLDER`, or `FOLDER#NAME`.
pub fn shown(place: &str) -> String {
    place
        .strip_suffix(MARK)
        .unwrap_or(place)
        .replacen(MARK, "#", 1)
}

/// Whether `skill` is a skill that lies in the folder of the plugin at `plugin`.
pub fn holds(plugin: &str, skill: &str) -> bool {
    PackageKind::at(plugin).is_plugin()
        && PackageKind::at(skill).is_skill()
        && path::is_within(skill, folder(plugin))
}
