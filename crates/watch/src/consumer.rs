//! One consumer's part of the rules: the pages that it wants, and the changes that are its work.

use std::path::Path;

use headwater_cursor::CursorFile;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::globs::Globs;

/// A source that a consumer can read.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceName {
    Tree,
    Rss,
}

/// A job that takes changes at its own pace, with a cursor of its own.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Consumer {
    #[serde(skip)]
    pub name: String,
    pub include: Globs,
    #[serde(default)]
    pub exclude: Globs,
    #[serde(default = "only_the_tree")]
    pub merge: Vec<SourceName>,
    #[serde(default)]
    pub cross_check: Vec<SourceName>,
    pub act: Vec<Kind>,
    pub mirror: Option<Mirror>,
    #[serde(default = "default_max_items")]
    pub max_items: usize,
}

fn only_the_tree() -> Vec<SourceName> {
    vec![SourceName::Tree]
}

fn default_max_items() -> usize {
    30
}

/// A folder that should hold a counterpart of each page, such as its translation.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mirror {
    pub name: String,
    from: Folder,
    to: Folder,
}

/// A path prefix: empty, or ending in `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Folder {
    pub prefix: String,
}

impl From<String> for Folder {
    fn from(typed: String) -> Self {
        let parts = typed
            .split(['/', '\\'])
            .filter(|part| !matches!(*part, "" | "."));
        Self {
            prefix: parts.map(|part| format!("{part}/")).collect(),
        }
    }
}

impl Consumer {
    pub fn includes(&self, path: &str) -> bool {
        self.include.matches(path)
    }

    pub fn wants(&self, path: &str) -> bool {
        self.includes(path) && !self.exclude.matches(path)
    }

    pub fn merges(&self, source: SourceName) -> bool {
        self.merge.contains(&source)
    }

    pub fn reads(&self, source: SourceName) -> bool {
        self.merges(source) || self.cross_check.contains(&source)
    }

    /// Every kind that it can be told of.
    pub fn kinds(&self) -> Vec<Kind> {
        let missing = self
            .mirror
            .as_ref()
            .map(|mirror| Kind::Missing(mirror.name.clone()));
        [Kind::New, Kind::Modified, Kind::Deleted, Kind::RssOnly]
            .into_iter()
            .chain(missing)
            .collect()
    }

    /// The mirror that `page` needs, if it needs one.
    pub fn mirror_of(&self, page: &str) -> Option<String> {
        self.mirror.as_ref()?.path_for(page)
    }

    /// Says what is wrong, if anything would keep it from seeing its work.
    pub fn check(&self) -> Result<(), String> {
        CursorFile::new(Path::new(""), &self.name)
            .map_err(|_| "a name takes letters, digits, `-`, `_` and `.`")?;
        if let Some(kind) = self.act.iter().find(|kind| !self.kinds().contains(kind)) {
            return Err(format!(
                "`act` has `{kind}`, but its kinds are {}",
                self.kinds().iter().join(", ")
            ));
        }
        let cannot_cross_check =
            |source: &SourceName| *source == SourceName::Tree || self.merges(*source);
        let problem = if self.name == "all" {
            "`all` means every consumer; choose another name"
        } else if self.include.is_empty() {
            "`include` is empty, so it would see nothing"
        } else if self.merge.is_empty() {
            "`merge` is empty, so it would see nothing"
        } else if self.max_items == 0 {
            "`max_items` must be 1 or more"
        } else if self.cross_check.iter().any(cannot_cross_check) {
            "`cross_check` takes only `rss`, and not together with `merge`"
        } else if self.act.contains(&Kind::RssOnly) && !self.merges(SourceName::Rss) {
            "to act on `rss_only`, put `rss` in `merge`"
        } else {
            return self.mirror.as_ref().map_or(Ok(()), Mirror::check);
        };
        Err(problem.into())
    }
}

impl Mirror {
    /// Where the mirror of `page` belongs. A mirror needs none of its own.
    fn path_for(&self, page: &str) -> Option<String> {
        let from = &self.from.prefix;
        let to = &self.to.prefix;
        let is_mirror = to.starts_with(from) && page.starts_with(to);
        let rest = page.strip_prefix(from).filter(|_| !is_mirror)?;
        Some(format!("{to}{rest}"))
    }

    fn check(&self) -> Result<(), String> {
        if self.from == self.to {
            return Err("its mirror's `from` and `to` are the same".into());
        }
        let is_plain = |c: char| c.is_alphanumeric() || "-_".contains(c);
        if self.name.is_empty() || !self.name.chars().all(is_plain) {
            return Err("its mirror's name takes letters, digits, `-` and `_`".into());
        }
        Ok(())
    }
}
