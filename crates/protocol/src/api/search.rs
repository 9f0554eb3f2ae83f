use std::collections::BTreeMap;
use std::fmt;

use headwater_skill::PackageKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skill::Skill;
use crate::{ErrorKind, Result};

/// In bytes. The rest of a query is not read.
pub const LONGEST_QUERY: usize = 8 << 10;
/// The most hits that one call gives.
pub const LARGEST_PAGE: u32 = 200;
const USUAL_PAGE: u32 = 20;
const COPIES_ON_A_LINE: usize = 3;

/// What to search for, and where.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SearchFilter {
    /// Skills, by default.
    #[serde(skip_serializing_if = "PackageKind::is_skill")]
    pub kind: PackageKind,
    /// A few words, a skill's name, or a whole description of a task.
    pub q: String,
    pub namespace: Option<String>,
    /// A source's name.
    pub source: Option<String>,
    /// `@namespace/name`.
    pub collection: Option<String>,
    /// From 1.
    pub page: Option<u32>,
    /// How many hits a page has: 20 by default, and at most 200.
    pub limit: Option<u32>,
}

/// One page of a search.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    /// The best first.
    pub hits: Vec<SearchHit>,
    /// How many skills match on all pages, copies included.
    pub matches: u64,
    pub next_page: Option<u32>,
    /// Whether the search model took part.
    pub by_meaning: bool,
    /// Sentences about what the search had to leave out.
    pub notices: Vec<String>,
}

/// A live version that matches.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SearchHit {
    #[serde(flatten)]
    pub skill: Skill,
    pub matched: Matched,
    /// How many other skills that match are copies of it.
    pub copy_count: u64,
    /// The first 20 of those.
    pub copies: Vec<FoldedCopy>,
}

/// Why a skill matches. A word that was mended is given as the skill has it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Matched {
    /// Whether the whole query is its name, or a slug that it has or had.
    pub exact: bool,
    pub name: Vec<String>,
    pub description: Vec<String>,
    /// Words that only its `SKILL.md` has.
    pub text: Vec<String>,
    /// What was typed, for each of those words that mends a typo.
    pub typed_as: BTreeMap<String, String>,
    /// Whether the search model finds it among the nearest.
    pub meaning: bool,
}

/// A live skill that is shown under its original.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FoldedCopy {
    pub id: i64,
    pub namespace: String,
    pub slug: String,
    pub source: String,
}

impl SearchFilter {
    pub fn page(&self) -> Result<u32> {
        match self.page.unwrap_or(1) {
            0 => Err(ErrorKind::Invalid.error("pages are counted from 1")),
            page => Ok(page),
        }
    }

    pub fn page_size(&self) -> Result<u32> {
        match self.limit.unwrap_or(USUAL_PAGE) {
            0 => Err(ErrorKind::Invalid.error("a page has at least 1 hit")),
            limit => Ok(limit.min(LARGEST_PAGE)),
        }
    }
}

/// The part of a query that is read.
pub fn cut_query(typed: &str) -> &str {
    &typed[..typed.floor_char_boundary(LONGEST_QUERY)]
}

impl SearchHit {
    /// As in `and 7 copies`. `None` if it has none.
    pub fn and_copies(&self) -> Option<String> {
        match self.copy_count {
            0 => None,
            1 => Some("and 1 copy".into()),
            count => Some(format!("and {count} copies")),
        }
    }

    /// The same with the first few names, as in `and 2 copies: @a/pdf, @b/pdf`.
    pub fn and_named_copies(&self) -> Option<String> {
        let first = self.copies.iter().take(COPIES_ON_A_LINE);
        let mut names: Vec<String> = first
            .map(|copy| format!("@{}/{}", copy.namespace, copy.slug))
            .collect();
        names.extend((self.copy_count > names.len() as u64).then(|| "…".into()));
        Some(format!("{}: {}", self.and_copies()?, names.join(", ")))
    }
}

/// As in `name: stripe (for stirpe); text: accept, payments`.
impl fmt::Display for Matched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.exact {
            return f.write_str("exact name");
        }
        let parts = [
            ("name", &self.name),
            ("description", &self.description),
            ("text", &self.text),
        ];
        let parts = parts.into_iter().filter(|(_, words)| !words.is_empty());
        let explained = |word: &String| match self.typed_as.get(word) {
            Some(typed) => format!("{word} (for {typed})"),
            None => word.clone(),
        };
        let mut reasons = Vec::new();
        for (part, words) in parts {
            let words: Vec<String> = words.iter().map(explained).collect();
            reasons.push(format!("{part}: {}", words.join(", ")));
        }
        reasons.extend(self.meaning.then(|| "meaning".into()));
        f.write_str(&reasons.join("; "))
    }
}
