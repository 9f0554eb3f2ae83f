//! Compares a snapshot with those before it.

mod document;
#[cfg(test)]
mod model;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use document::Verdict;
pub use document::{Counts, Plan};
use headwater_core::{Change, Digest, Failure, Result, Versioned, reconcile};
use itertools::Itertools;

use crate::Header;
use crate::files::Rereadable;
use crate::history::{History, Sighting, Trail, trails, until_failure};
use crate::interval::Split;
use crate::item::Item;
use crate::manifest::Manifest;
use crate::sort::Items;

/// A snapshot's header, and its items in the order of their ids.
pub(crate) struct Stream<'a> {
    pub header: &'a Header,
    pub items: Items,
}

/// What a comparison says of one id.
pub(crate) struct Finding<'a> {
    pub verdict: Verdict,
    pub id: &'a str,
    /// `None` if the current snapshot lacks it.
    pub item: Option<&'a Item>,
    /// Where the priors held it, unless one of them proved it gone.
    pub sightings: &'a [Sighting],
}

impl<'a> Finding<'a> {
    fn of_absent(verdict: Verdict, trail: &'a Trail) -> Self {
        Self {
            verdict,
            id: &trail.id,
            item: None,
            sightings: &trail.sightings,
        }
    }
}

/// An id that the priors leave standing.
struct Known {
    trail: Trail,
    /// `None` if priors of the same time disagree.
    sha256: Option<Digest>,
}

/// An item of the current snapshot, in the form that `reconcile` compares.
struct Seen {
    item: Item,
    sha256: Option<Digest>,
}

/// Gives `tell` a finding for each id that has one, in order.
///
/// The priors are oldest first. If this fails, all that it told is void.
pub(crate) fn compare(
    current: Stream,
    priors: Vec<Stream>,
    mut tell: impl FnMut(Finding) -> Result<()>,
) -> Result<()> {
    let Stream { header, items } = current;
    let history = History::new(priors.iter().map(|prior| prior.header).collect());
    let streams = priors.into_iter().map(|prior| prior.items).collect();
    let failed = OnceCell::new();
    let baseline = trails(streams, &failed).filter_map(|trail| standing(&history, trail));
    let observed = until_failure(items, &failed).map(|item| Seen {
        sha256: Some(item.sha256),
        item,
    });
    let proven = header.proven();
    let coverage = |known: &Known| {
        proven.is_some_and(|proven| history.would_see(header, proven, &known.trail.sightings))
    };
    let latest = |known: &Known| known.trail.sightings[known.trail.sightings.len() - 1];

    for change in reconcile(baseline, observed, coverage).take_while(|_| failed.get().is_none()) {
        let (verdict, known, seen) = match &change {
            Change::Added(seen) if seen.item.tombstone => (Verdict::Deleted, None, seen),
            Change::Added(seen) => (Verdict::Added, None, seen),
            Change::Unchanged(known, seen) => (Verdict::Unchanged, Some(known), seen),
            Change::Changed(known, seen) => match (latest(known).tombstone, seen.item.tombstone) {
                (false, false) => (Verdict::Changed, Some(known), seen),
                (false, true) => (Verdict::Deleted, Some(known), seen),
                (true, false) => (Verdict::Added, Some(known), seen),
                (true, true) => (Verdict::Unchanged, Some(known), seen),
            },
            Change::Deleted(known) | Change::Unresolved(known) if latest(known).tombstone => {
                continue;
            }
            Change::Deleted(known) => {
                tell(Finding::of_absent(Verdict::Deleted, &known.trail))?;
                continue;
            }
            Change::Unresolved(known) => {
                let mut times = history
                    .latest(&known.trail.sightings)
                    .iter()
                    .map(|seen| seen.occurred_at);
                if times.any(|time| time.is_none_or(|time| header.coverage.interval.contains(time)))
                {
                    tell(Finding::of_absent(Verdict::Unresolved, &known.trail))?;
                }
                continue;
            }
        };
        tell(Finding {
            verdict,
            id: &seen.item.id,
            item: Some(&seen.item),
            sightings: known.map_or(&[], |known| &known.trail.sightings),
        })?;
    }
    failed.get().cloned().map_or(Ok(()), Err)
}

/// `None` if a later prior has proved the id gone already.
fn standing(history: &History, trail: Trail) -> Option<Known> {
    let latest = history.latest(&trail.sightings);
    let tied = history.tied_with(latest.first()?.snapshot);
    let sha256 = match history.absences(&trail.sightings, tied.start).last() {
        Some(absence) if absence >= tied.end => return None,
        Some(_) => None,
        None => latest.iter().map(|seen| seen.sha256).all_equal_value().ok(),
    };
    Some(Known { trail, sha256 })
}

/// The parts of the current interval that complete priors cover.
pub(crate) fn covered<'a>(current: &Header, priors: impl Iterator<Item = &'a Header>) -> Split {
    let proven = priors
        .filter(|prior| prior.sees_as_much_as(current))
        .filter_map(Header::proven);
    current.coverage.interval.split_by(proven)
}

impl Plan {
    /// Plans the manifest in `current` against those in `previous`.
    pub fn between(current: &Path, previous: &[PathBuf]) -> Result<Self> {
        let paths = [current]
            .into_iter()
            .chain(previous.iter().map(PathBuf::as_path));
        let inputs: Vec<_> = paths.map(Rereadable::new).try_collect()?;
        let disorder = Arc::new(AtomicBool::new(false));
        match Self::read(&inputs, |manifest| {
            Ok(manifest.in_file_order(disorder.clone()))
        }) {
            // Writers sort their items, but the format does not make readers rely on it.
            Err(_) if disorder.load(Ordering::Relaxed) => Self::read(&inputs, Manifest::sorted),
            plan => plan,
        }
    }

    fn read(inputs: &[Rereadable], items_of: impl Fn(Manifest) -> Result<Items>) -> Result<Self> {
        let mut priors: Vec<_> = inputs
            .iter()
            .map(|input| Manifest::open(input.path(), &input.name))
            .try_collect()?;
        let current = priors.remove(0);
        for prior in &priors {
            check_prior(&current, prior)?;
        }
        let coverage = covered(&current.header, priors.iter().map(|prior| &prior.header));
        let mut plan = Self::new(
            &current.as_read,
            priors.iter().map(|prior| &prior.as_read),
            coverage,
        );

        priors.sort_by_key(|prior| prior.header.observed_at);
        let header = current.header.clone();
        let current = Stream {
            header: &header,
            items: items_of(current)?,
        };
        let prior_headers = priors
            .iter()
            .map(|prior| prior.header.clone())
            .collect_vec();
        let mut streams = Vec::new();
        for (header, prior) in prior_headers.iter().zip(priors) {
            streams.push(Stream {
                header,
                items: items_of(prior)?,
            });
        }
        compare(current, streams, |finding| {
            plan.add(finding.verdict, finding.id)
        })?;
        Ok(plan)
    }
}

fn check_prior(current: &Manifest, prior: &Manifest) -> Result<()> {
    let ours = &current.header;
    let theirs = &prior.header;
    let name = prior.name.display();
    if theirs.source != ours.source {
        let failure = Failure::new(format!(
            "{name}:1: it is a manifest of {}, not of {}",
            theirs.source, ours.source
        ));
        return Err(failure.hint("Give only manifests with the same provider and source key"));
    }
    if theirs.observed_at > ours.observed_at {
        let later = theirs.observed_at;
        let earlier = ours.observed_at;
        let failure = Failure::new(format!(
            "{name}:1: it was observed at {later}, after the current snapshot ({earlier})"
        ));
        return Err(failure.hint("Give the newest manifest as --current"));
    }
    Ok(())
}

impl Versioned for Known {
    type Key = str;
    type Version = Option<Digest>;

    fn key(&self) -> &str {
        &self.trail.id
    }

    fn version(&self) -> &Option<Digest> {
        &self.sha256
    }
}

impl Versioned for Seen {
    type Key = str;
    type Version = Option<Digest>;

    fn key(&self) -> &str {
        &self.item.id
    }

    fn version(&self) -> &Option<Digest> {
        &self.sha256
    }
}
