//! The patterns of `include` and `exclude`.

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Globs {
    typed: Vec<String>,
    set: GlobSet,
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(typed: Vec<String>) -> Result<Self, Self::Error> {
        // With no wildcard at its end, a pattern may name a folder.
        let patterns = typed.iter().flat_map(|typed| {
            let pattern = typed.trim_start_matches("./").trim_matches('/');
            let may_be_folder = typed.ends_with('/')
                || !pattern
                    .rsplit('/')
                    .next()
                    .is_some_and(|name| name.contains(['*', '?']));
            [pattern.to_owned()]
                .into_iter()
                .chain(may_be_folder.then(|| format!("{pattern}/**")))
        });
        let globs =
            patterns.map(|pattern| GlobBuilder::new(&pattern).literal_separator(true).build());
        let set = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?;
        Ok(Self { typed, set })
    }
}

impl Globs {
    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }

    pub fn is_empty(&self) -> bool {
        self.typed.is_empty()
    }

    /// The patterns that match none of `paths`.
    /// Each choice in a pattern's first braces counts on its own.
    pub fn that_miss(&self, paths: &[&String]) -> Vec<String> {
        let misses = |pattern: &String| {
            Self::try_from(vec![pattern.clone()])
                .is_ok_and(|one| !paths.iter().any(|path| one.matches(path)))
        };
        self.typed
            .iter()
            .flat_map(|pattern| choices(pattern).unwrap_or(vec![pattern.clone()]))
            .filter(misses)
            .collect()
    }
}

/// Not of suffixes, as in `*.{md,markdown}`, where some are listed just in case.
fn choices(pattern: &str) -> Option<Vec<String>> {
    let (before, rest) = pattern
        .split_once('{')
        .filter(|(before, _)| !before.ends_with('.'))?;
    let (listed, after) = rest
        .split_once('}')
        .filter(|(listed, _)| !listed.contains('{'))?;
    Some(
        listed
            .split(',')
            .map(|choice| format!("{before}{choice}{after}"))
            .collect(),
    )
}
