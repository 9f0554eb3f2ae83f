//! `rules.json`. A rule that could make a consumer blind is refused, not ignored.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use headwater_core::{AtPath, Failure, Result};
use headwater_cursor::CursorFile;
use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, de};
use url::Url;

use crate::Kind;
use crate::globs::Globs;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    pub sources: Sources,
    #[serde(deserialize_with = "without_repeats")]
    pub consumers: BTreeMap<String, Consumer>,
}

/// A block that was copied and not renamed would otherwise replace its original.
fn without_repeats<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, Consumer>, D::Error> {
    struct Consumers;

    impl<'de> de::Visitor<'de> for Consumers {
        type Value = BTreeMap<String, Consumer>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("consumers by name")
        }

        fn visit_map<M: de::MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut consumers = BTreeMap::new();
            while let Some((name, consumer)) = map.next_entry::<String, _>()? {
                if consumers.insert(name.clone(), consumer).is_some() {
                    return Err(de::Error::custom(format!(
                        "there are two consumers named `{name}`"
                    )));
                }
            }
            Ok(consumers)
        }
    }
    deserializer.deserialize_map(Consumers)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sources {
    pub tree: TreeSource,
    pub rss: Option<FeedSource>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TreeSource {
    pub repo: String,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FeedSource {
    pub feed: Option<String>,
    pub blogwatcher: Option<String>,
    #[serde(deserialize_with = "whole_url")]
    pub site: Url,
    /// The folder that the site is built from.
    #[serde(default)]
    pub root: Folder,
}

fn whole_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    Url::deserialize(deserializer)
        .map_err(|_| de::Error::custom("`site` must be a URL that begins with http(s)://"))
}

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
    #[serde(default = "thirty")]
    pub max_items: usize,
}

fn only_the_tree() -> Vec<SourceName> {
    vec![SourceName::Tree]
}

fn thirty() -> usize {
    30
}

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
pub(crate) struct Folder(pub String);

impl From<String> for Folder {
    fn from(typed: String) -> Self {
        Self(
            typed
                .split(['/', '\\'])
                .filter(|part| !matches!(*part, "" | "."))
                .map(|part| format!("{part}/"))
                .collect(),
        )
    }
}

impl Rules {
    pub fn read(path: &Path) -> Result<Self> {
        let text = File::open(path)
            .and_then(headwater_core::read_text)
            .at(path);
        let text = text.map_err(|failure| {
            failure.hint("Give --rules FILE, or write one with `headwater watch init REPO`")
        })?;
        Self::parse(&text).at(path)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rules: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if rules
            .sources
            .rss
            .as_ref()
            .is_some_and(|rss| rss.feed.is_some() == rss.blogwatcher.is_some())
        {
            return Err("`sources.rss` takes either `feed` or `blogwatcher`".into());
        }
        if rules.consumers.is_empty() {
            return Err("`consumers` is empty".into());
        }
        for (name, consumer) in &mut rules.consumers {
            consumer.name = name.clone();
            consumer
                .check(&rules.sources)
                .map_err(|problem| format!("consumer `{name}`: {problem}"))?;
        }
        Ok(rules)
    }

    pub fn consumer(&self, name: &str) -> Result<&Consumer> {
        self.consumers.get(name).ok_or_else(|| {
            Failure::usage(format!("the rules have no consumer `{name}`"))
                .hint(format!("Give one of: {}", self.consumers.keys().join(", ")))
        })
    }

    /// One consumer, or `all`.
    pub fn chosen(&self, name: &str) -> Result<Vec<&Consumer>> {
        if name == "all" {
            Ok(self.consumers.values().collect())
        } else {
            Ok(vec![self.consumer(name)?])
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

    fn check(&self, sources: &Sources) -> Result<(), String> {
        CursorFile::new(Path::new(""), &self.name)
            .map_err(|_| "a name takes letters, digits, `-`, `_` and `.`")?;
        if let Some(kind) = self.act.iter().find(|kind| !self.kinds().contains(kind)) {
            return Err(format!(
                "`act` has `{kind}`, but its kinds are {}",
                self.kinds().iter().join(", ")
            ));
        }
        let is_plain = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        let problems = [
            (
                self.name == "all",
                "`all` means every consumer; choose another name",
            ),
            (
                self.include.is_empty(),
                "`include` is empty, so it would see nothing",
            ),
            (
                self.merge.is_empty(),
                "`merge` is empty, so it would see nothing",
            ),
            (self.max_items == 0, "`max_items` must be 1 or more"),
            (
                self.reads(SourceName::Rss) && sources.rss.is_none(),
                "it reads `rss`, which is not in `sources`",
            ),
            (
                self.cross_check
                    .iter()
                    .any(|source| *source == SourceName::Tree || self.merges(*source)),
                "`cross_check` takes only `rss`, and not together with `merge`",
            ),
            (
                self.act.contains(&Kind::RssOnly) && !self.merges(SourceName::Rss),
                "to act on `rss_only`, put `rss` in `merge`",
            ),
            (
                self.mirror
                    .as_ref()
                    .is_some_and(|mirror| mirror.from == mirror.to),
                "its mirror's `from` and `to` are the same",
            ),
            (
                self.mirror
                    .as_ref()
                    .is_some_and(|mirror| !is_plain(&mirror.name)),
                "its mirror's name takes letters, digits, `-` and `_`",
            ),
        ];
        problems
            .into_iter()
            .find(|(found, _)| *found)
            .map_or(Ok(()), |(_, problem)| Err(problem.into()))
    }
}

impl Mirror {
    /// Where the mirror of `page` belongs. A mirror needs none of its own.
    pub fn path_for(&self, page: &str) -> Option<String> {
        let is_mirror = self.to.0.starts_with(&self.from.0) && page.starts_with(&self.to.0);
        page.strip_prefix(&self.from.0)
            .filter(|_| !is_mirror)
            .map(|rest| format!("{}{rest}", self.to.0))
    }
}
