//! The paths of a source that are followed, where that is not all of them.

use globset::{GlobBuilder, GlobSet};
use headwater_core::{excerpt, one_line, path};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Candidates, LONGEST_PATH, MANIFEST, Skipped};

const MOST_PATTERNS: usize = 1000;

/// Folders or globs, from the repository's root. With none, every path is followed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Selection {
    /// Sorted.
    patterns: Vec<String>,
}

/// A [`Selection`] that is ready to be asked about packages.
pub struct Selector(Option<GlobSet>);

/// A pattern that selects no package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unmatched {
    pub pattern: String,
    /// What was probably meant.
    pub advice: String,
}

/// Why some text selects no paths.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSelection(String);

impl Selection {
    /// Why a package that is not selected is skipped.
    pub const OUTSIDE: &str = "outside the paths that this source follows";

    /// Accepts paths as people write them: `./a/`, `/a`, `a\b`. `.` and `**` select everything.
    pub fn parse(typed: &[impl AsRef<str>]) -> Result<Self, InvalidSelection> {
        let patterns = typed.iter().map(|one| pattern_of(one.as_ref()));
        Self::of(patterns.try_collect()?)
    }

    fn of(mut patterns: Vec<String>) -> Result<Self, InvalidSelection> {
        if patterns.iter().any(|one| one == path::ROOT || one == "**") {
            return Ok(Self::default());
        }
        patterns.sort();
        patterns.dedup();
        if patterns.len() > MOST_PATTERNS {
            return Err(InvalidSelection(format!(
                "a source follows at most {MOST_PATTERNS} paths; cover several with one glob"
            )));
        }
        compile(&patterns).map_err(|error| {
            let shown = one_line(&excerpt(error.glob().unwrap_or_default()));
            InvalidSelection(format!("`{shown}` is not a glob: {}", error.kind()))
        })?;
        Ok(Self { patterns })
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_everything(&self) -> bool {
        self.patterns.is_empty()
    }

    /// All that either selects. Patterns of its own that are `unmatched` are dropped, so that to
    /// give the right spelling replaces a wrong one.
    pub fn widened(&self, more: &Self, unmatched: &[Unmatched]) -> Result<Self, InvalidSelection> {
        if self.is_everything() || more.is_everything() {
            return Ok(Self::default());
        }
        let mut patterns = self.patterns.clone();
        patterns.retain(|pattern| unmatched.iter().all(|one| one.pattern != *pattern));
        patterns.extend_from_slice(&more.patterns);
        Self::of(patterns)
    }

    pub fn selector(&self) -> Selector {
        // The patterns were compiled when they were given.
        let globs = || compile(&self.patterns).unwrap_or_default();
        Selector((!self.is_everything()).then(globs))
    }

    /// Skips the packages that are not selected, so that nothing of them is fetched.
    pub fn apply(&self, found: &mut Candidates) {
        let selector = self.selector();
        let outside = found
            .packages
            .extract_if(.., |package| !selector.selects(&package.path));
        found.skipped.extend(outside.map(|package| Skipped {
            path: package.path,
            reason: Self::OUTSIDE.into(),
        }));
    }

    /// The patterns that select none of the packages in `folders`.
    pub fn unmatched(&self, folders: &[&str]) -> Vec<Unmatched> {
        let Selector(Some(globs)) = self.selector() else {
            return Vec::new();
        };
        let mut has_matched = vec![false; self.patterns.len()];
        for folder in folders {
            for index in globs.matches(path::join(folder, MANIFEST)) {
                has_matched[index / GLOBS_OF_A_PATTERN] = true;
            }
        }
        let patterns = self.patterns.iter().zip(has_matched);
        let unmatched = patterns.filter(|(_, has_matched)| !has_matched);
        let explain = |(pattern, _): (&String, bool)| Unmatched {
            pattern: pattern.clone(),
            advice: advice(pattern, folders),
        };
        unmatched.map(explain).collect()
    }
}

impl Selector {
    /// Whether the package at `place` is followed.
    pub fn selects(&self, place: &str) -> bool {
        let folder = crate::place::folder(place);
        let is_selected = |globs: &GlobSet| globs.is_match(path::join(folder, MANIFEST));
        self.0.as_ref().is_none_or(is_selected)
    }
}

impl std::fmt::Display for Unmatched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` matches no skill; {}", self.pattern, self.advice)
    }
}

fn pattern_of(typed: &str) -> Result<String, InvalidSelection> {
    let typed = typed.trim();
    let refuse = |why: &str| InvalidSelection(format!("`{}` {why}", one_line(&excerpt(typed))));
    if let Some(negated) = ["!", ":!", ":^"]
        .iter()
        .find_map(|mark| typed.strip_prefix(mark))
    {
        return Err(refuse(&format!(
            "is a negation, and only paths to follow can be given here; \
             to leave a folder out, ignore it: `headwater source ignore SOURCE {}`",
            one_line(&excerpt(negated))
        )));
    }
    if typed.len() > LONGEST_PATH {
        return Err(refuse(&format!("is over {LONGEST_PATH} bytes")));
    }
    let segments = typed.split(['/', '\\']);
    let segments = segments
        .filter(|one| !matches!(*one, "" | "."))
        .collect_vec();
    if typed.is_empty() || typed.contains(char::is_control) || segments.contains(&"..") {
        return Err(refuse(
            "is not a path; give one from the repository's root, such as `skills/pdf`",
        ));
    }
    Ok(path::from_bytes(segments.join("/").as_bytes()))
}

const GLOBS_OF_A_PATTERN: usize = 3;

/// Each pattern matches a manifest itself, or a folder above it. A folder may also have a glob's
/// marks in its very name, as `[id]` has.
fn compile(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let globs = patterns.iter().flat_map(|pattern| {
        let forms: [String; GLOBS_OF_A_PATTERN] = [
            pattern.clone(),
            format!("{pattern}/**"),
            format!("{}/**", globset::escape(pattern)),
        ];
        forms.map(|form| GlobBuilder::new(&form).literal_separator(true).build())
    });
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

fn advice(pattern: &str, folders: &[&str]) -> String {
    let is_around = |folder: &&&str| **folder != path::ROOT && path::is_within(pattern, folder);
    if let Some(folder) = folders.iter().find(is_around) {
        return format!("it is inside the skill `{folder}`, which is followed whole or not at all");
    }
    if pattern.contains(',') && !pattern.contains('{') {
        return "give each path on its own, not in a list".into();
    }
    let has_its_name = |folder: &&&str| path::name(folder) == path::name(pattern);
    // Comparing spellings is slow, so only the start of a long list is searched.
    let spelt_alike = || {
        let some = folders.iter().take(MOST_PATTERNS);
        some.min_by_key(|folder| strsim::levenshtein(&excerpt(folder), &excerpt(pattern)))
    };
    match folders.iter().find(has_its_name).or_else(spelt_alike) {
        Some(folder) => format!("paths begin at the repository's root, as `{folder}` does"),
        None => format!("there is no `{MANIFEST}` at all"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOLDERS: [&str; 6] = [".", "a/pdf", "a/pdf/form", "a/pdfx", "b/[id]", "b/c/doc"];

    fn selected(typed: &[&str]) -> String {
        let selector = Selection::parse(typed).unwrap().selector();
        FOLDERS.iter().filter(|one| selector.selects(one)).join(" ")
    }

    #[test]
    fn a_folder_selects_all_beneath_it_however_it_is_spelt() {
        for typed in [
            "a/pdf", "./a/pdf/", "/a/pdf", "a\\pdf", "a/pdf/**", "**/pdf",
        ] {
            assert_eq!(selected(&[typed]), "a/pdf a/pdf/form", "{typed}");
        }
        assert_eq!(selected(&["a/pdf/SKILL.md", "SKILL.md"]), ". a/pdf");
        assert_eq!(selected(&["b/[id]"]), "b/[id]");
        assert_eq!(selected(&["*/{doc,pdfx}"]), "a/pdfx");
        assert_eq!(selected(&["b", "."]), FOLDERS.join(" "));
    }

    #[test]
    fn what_selects_nothing_is_explained() {
        let selection = Selection::parse(&["doc", "a/pdf/x.py", "a/pdf,b", "a/pdxf", "b"]).unwrap();
        let unmatched = selection.unmatched(&FOLDERS);
        let advice = unmatched.iter().map(|one| &*one.advice).collect_vec();
        assert!(advice[0].contains("on its own"), "{advice:?}");
        assert!(advice[1].contains("inside the skill `a/pdf`"));
        assert!(advice[2].contains("`a/pdf"));
        assert!(advice[3].contains("`b/c/doc`"));
        assert_eq!(advice.len(), 4);
    }

    #[test]
    fn negations_and_broken_paths_are_refused() {
        let refusal = |typed| Selection::parse(&[typed]).unwrap_err().to_string();
        assert!(refusal("!a/b").contains("source ignore SOURCE a/b"));
        assert!(refusal("a/{b").contains("not a glob"));
        assert!(refusal("../a").contains("not a path"));
        assert!(refusal(" ").contains("not a path"));
    }
}
