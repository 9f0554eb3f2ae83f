//! What a series of snapshots says about each id. Plans and the journal both ask here.

use std::cell::OnceCell;

use compact_str::CompactString;
use headwater_core::{Digest, Failure, Result};
use itertools::Itertools;

use crate::sort::Items;
use crate::{Header, Instant, Interval};

/// Snapshots of one source, oldest first.
pub(crate) struct History<'a> {
    headers: Vec<&'a Header>,
    provers: Vec<Prover>,
}

/// A snapshot that can prove an absence, and where it can.
struct Prover {
    place: usize,
    proven: Interval,
}

/// An id, and each snapshot that holds it, oldest first. Never empty.
pub(crate) struct Trail {
    pub id: CompactString,
    pub sightings: smallvec::SmallVec<[Sighting; 2]>,
}

/// An item as one snapshot showed it.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    pub snapshot: usize,
    pub sha256: Digest,
    pub occurred_at: Option<Instant>,
    pub tombstone: bool,
}

impl<'a> History<'a> {
    pub fn new(headers: Vec<&'a Header>) -> Self {
        let provers = headers
            .iter()
            .enumerate()
            .filter_map(|(place, header)| {
                let proven = header.proven()?;
                Some(Prover { place, proven })
            })
            .collect();
        Self { headers, provers }
    }

    /// The sightings that share the latest observation time.
    pub fn latest<'t>(&self, sightings: &'t [Sighting]) -> &'t [Sighting] {
        let time = |sighting: &Sighting| self.headers[sighting.snapshot].observed_at;
        sightings
            .chunk_by(|a, b| time(a) == time(b))
            .next_back()
            .unwrap_or_default()
    }

    /// Whether `observer`, complete over `proven`, would have held the item had it still existed.
    pub fn would_see(&self, observer: &Header, proven: Interval, sightings: &[Sighting]) -> bool {
        self.latest(sightings)
            .iter()
            .all(|seen| seen.occurred_at.is_some_and(|time| proven.contains(time)))
            && sightings
                .iter()
                .any(|seen| observer.sees_as_much_as(self.headers[seen.snapshot]))
    }

    /// The snapshots from `first` on that prove the item absent, given these sightings of it.
    pub fn absences(&self, sightings: &[Sighting], first: usize) -> impl Iterator<Item = usize> {
        let start = self.provers.partition_point(|prover| prover.place < first);
        let proofs = self.provers[start..].iter().filter(move |prover| {
            self.would_see(self.headers[prover.place], prover.proven, sightings)
                && sightings.iter().all(|seen| seen.snapshot != prover.place)
        });
        proofs.map(|prover| prover.place)
    }

    /// The places of the snapshots that were observed at the same time as the one at `place`.
    pub fn tied_with(&self, place: usize) -> std::ops::Range<usize> {
        let time = self.headers[place].observed_at;
        let start = self
            .headers
            .partition_point(|header| header.observed_at < time);
        let end = self
            .headers
            .partition_point(|header| header.observed_at <= time);
        start..end
    }
}

/// Merges each snapshot's sorted items into trails. The first failure is put in `failed`.
pub(crate) fn trails(
    snapshots: Vec<Items>,
    failed: &OnceCell<Failure>,
) -> impl Iterator<Item = Trail> {
    let streams = snapshots.into_iter().enumerate().map(|(snapshot, items)| {
        until_failure(items, failed).map(move |item| {
            (
                item.id,
                Sighting {
                    snapshot,
                    sha256: item.sha256,
                    occurred_at: item.occurred_at,
                    tombstone: item.tombstone,
                },
            )
        })
    });
    let mut merged = streams
        .kmerge_by(|(id, seen), (other_id, other)| (id, seen.snapshot) < (other_id, other.snapshot))
        .peekable();
    std::iter::from_fn(move || {
        let (id, first) = merged.next()?;
        let mut sightings = smallvec::smallvec![first];
        while let Some((_, sighting)) = merged.next_if(|(next, _)| *next == id) {
            smallvec::SmallVec::push(&mut sightings, sighting);
        }
        Some(Trail { id, sightings })
    })
}

/// A stream that ends early looks like deletions, so whoever reads this must check `failed`
/// afterwards.
pub(crate) fn until_failure<T>(
    items: impl Iterator<Item = Result<T>>,
    failed: &OnceCell<Failure>,
) -> impl Iterator<Item = T> {
    items
        .map_while(|item| item.map_err(|failure| failed.set(failure)).ok())
        .fuse()
}
