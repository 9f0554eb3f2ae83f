//! What a source's choice of paths does to a listing. Nothing here touches the database.

use std::collections::{HashMap, HashSet};

use headwater_skill::{PackageKind, Selection, place};
use itertools::Itertools;

use super::compare::Seen;
use super::package::{Package, State};
use crate::sources::source::Source;

/// Why a plugin that a source has had is skipped.
pub(crate) const NO_PLUGINS: &str = "this source no longer follows plugins";

/// The paths that are not followed, by the names of their folders.
#[derive(Default)]
pub(super) struct Outside(HashMap<String, String>);

impl Outside {
    /// Where a package that has gone missing may have moved to.
    pub fn namesake_of(&self, missing: &str) -> Option<&String> {
        self.0.get(place::name(missing)?)
    }
}

/// Drops the paths that are not followed, whatever the worker made of them.
///
/// One that was a skill of this source stays, as skipped, to say why it gets no updates.
pub(super) fn narrow(seen: &mut Vec<Seen>, known: &[Package], selection: &Selection) -> Outside {
    let mut outside = Outside::default();
    if selection.is_everything() {
        return outside;
    }
    let selector = selection.selector();
    let skills = known.iter().filter(|one| one.ever_verified);
    let skills: HashSet<&String> = skills.map(|one| &one.path).collect();
    seen.retain_mut(|one| {
        if selector.selects(&one.path) {
            return true;
        }
        if let Some(name) = place::name(&one.path) {
            outside.0.insert(name.into(), place::shown(&one.path));
        }
        one.fingerprint = None;
        one.reason = Some(Selection::OUTSIDE.into());
        skills.contains(&one.path)
    });
    outside
}

/// For a source that follows no plugins. Those that it has had are skipped, and not missing.
pub(super) fn leave_out_plugins(seen: &mut Vec<Seen>, known: &[Package]) {
    seen.retain(|one| PackageKind::at(&one.path).is_skill());
    let plugins = known
        .iter()
        .filter(|one| PackageKind::at(&one.path).is_plugin());
    let plugins = plugins.filter(|one| one.ever_verified || one.state != State::Skipped);
    seen.extend(plugins.map(|one| Seen {
        path: one.path.clone(),
        fingerprint: None,
        reason: Some(NO_PLUGINS.into()),
    }));
    seen.sort_by(|a, b| a.path.cmp(&b.path));
}

/// For a complete listing. A pattern that has ever matched was not mistyped, so it is not reported
/// when its skill is deleted or moved.
pub(super) fn note_matches(source: &mut Source, seen: &[Seen], selection: &Selection) {
    let paths = seen
        .iter()
        .map(|one| place::folder(&one.path))
        .collect_vec();
    let mut unmatched = selection.unmatched(&paths);
    unmatched.retain(|one| !source.matched.contains(&one.pattern));
    let has_matched = |pattern: &&String| unmatched.iter().all(|one| one.pattern != **pattern);
    let matched = selection.patterns().iter().filter(has_matched);
    source.matched = matched.cloned().collect();
    source.unmatched = unmatched;
}
