//! What a listing means for the packages that are known. Nothing here touches the database.

use std::collections::BTreeMap;

use headwater_core::{Change, Digest, Time, Versioned, reconcile};
use headwater_protocol::work::{Listing, Terms};

use headwater_store::{LONGEST_PATH, fit_path};

use super::package::{Package, State, criteria};
use crate::waiting::DAY;

/// The place of a skill or a plugin.
pub(super) struct Seen {
    pub path: String,
    /// `None` if it is skipped.
    pub fingerprint: Option<Digest>,
    /// Why it is skipped, or fails.
    pub reason: Option<String>,
}

/// What a comparison depends on, besides the packages.
pub(super) struct Circumstances<'a> {
    pub source_id: i64,
    pub terms: &'a Terms,
    /// Whether every subtree was listed.
    pub is_complete: bool,
    /// Whether someone asked for this run, so that no retry should wait for its time.
    pub was_asked_for: bool,
    pub now: Time,
}

/// A package whose content, or the limits on it, are new.
pub(super) struct Unjudged {
    pub package: Package,
    /// Why it fails the checks that a tree allows.
    pub problem: Option<String>,
}

/// What a listing does to the stored packages.
#[derive(Default)]
pub(super) struct Effects {
    pub unjudged: Vec<Unjudged>,
    /// Absent from a complete listing, now or since earlier. They may have moved.
    pub gone: Vec<Package>,
    /// Whether an incomplete listing lacks a skill, which any newcomer could then be.
    pub has_unseen: bool,
    pub skipped: Vec<Package>,
    /// They met a fault, and are wanted again.
    pub retried: Vec<Package>,
    /// Paths that were only ever skipped, and are no longer listed.
    pub forgotten: Vec<String>,
}

/// Sorted by path, and under the hub's own ignore rules, whatever the worker made of them.
pub(super) fn seen_in(
    listing: &Listing,
    reason_to_skip: impl Fn(&str) -> Option<String>,
) -> Vec<Seen> {
    let skipped = listing.skipped.iter().map(|one| Seen {
        path: fit_path(&one.path),
        fingerprint: None,
        reason: Some(one.reason.clone()),
    });
    let listed = listing.packages.iter().map(|one| {
        let reason_to_skip = reason_to_skip(&one.path);
        let too_long = (one.path.len() > LONGEST_PATH)
            .then(|| format!("its folder's path is over {LONGEST_PATH} bytes"));
        Seen {
            path: fit_path(&one.path),
            fingerprint: reason_to_skip.is_none().then_some(one.fingerprint),
            reason: reason_to_skip.or(one.problem.clone()).or(too_long),
        }
    });
    let by_path = skipped.chain(listed).map(|seen| (seen.path.clone(), seen));
    by_path.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// Both sides are sorted by path.
pub(super) fn compare(known: Vec<Package>, seen: Vec<Seen>, given: &Circumstances) -> Effects {
    // A package that is gone from a listed folder may have moved into one that was not listed.
    let coverage = |known: &Package| {
        given.is_complete && given.terms.ignore.reason_to_skip(&known.path).is_none()
    };
    let mut effects = Effects::default();
    for change in reconcile(known, seen, coverage) {
        match change {
            Change::Added(seen) => {
                effects.changed(Package::new(given.source_id, seen.path.clone()), seen);
            }
            Change::Changed(mut package, seen) => {
                package.attempts = 0;
                effects.changed(package, seen);
            }
            Change::Unchanged(package, seen) => effects.unchanged(package, seen, given),
            Change::Deleted(package) | Change::Unresolved(package)
                if package.state == State::Skipped && !package.ever_verified =>
            {
                effects.forgotten.push(package.path);
            }
            Change::Deleted(package) => effects.gone.push(package),
            Change::Unresolved(package) => {
                let is_a_skill = package.ever_verified && package.state != State::Skipped;
                effects.has_unseen |= is_a_skill && !given.is_complete;
            }
        }
    }
    effects
}

impl Effects {
    fn changed(&mut self, mut package: Package, seen: Seen) {
        package.fingerprint = seen.fingerprint;
        if seen.fingerprint.is_none() {
            package.skip(seen.reason.unwrap_or_default());
            self.skipped.push(package);
        } else {
            let problem = seen.reason;
            self.unjudged.push(Unjudged { package, problem });
        }
    }

    fn unchanged(&mut self, mut package: Package, seen: Seen, given: &Circumstances) {
        let is_sound = seen.fingerprint.is_some() && seen.reason.is_none();
        let was_judged =
            package.judged_under == Some(criteria(&given.terms.limits.at(&package.path)));
        match package.state {
            State::Skipped if package.reason == seen.reason => {}
            State::Settled | State::Failed if was_judged => {}
            State::Admitted | State::Received if is_sound => {}
            State::Retry if is_sound => {
                // No back-off lasts a day, so a later time was set by a clock that was ahead.
                let is_waiting = |at| given.now < at && at < given.now + DAY;
                if given.was_asked_for || !package.retry_at.is_some_and(is_waiting) {
                    package.want();
                    self.retried.push(package);
                }
            }
            _ => self.changed(package, seen),
        }
    }
}

impl Versioned for Seen {
    type Key = String;
    type Version = Option<Digest>;

    fn key(&self) -> &String {
        &self.path
    }

    fn version(&self) -> &Option<Digest> {
        &self.fingerprint
    }
}
