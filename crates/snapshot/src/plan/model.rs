//! Checks the planner against a naive model, which replays the history one moment at a time.

use std::collections::{BTreeMap, BTreeSet};

use headwater_core::Digest;
use itertools::Itertools;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Stream, Verdict, compare};
use crate::header::Coverage;
use crate::item::Item;
use crate::sort::Items;
use crate::{Completeness, Header, Instant, Interval, Scope, Source};

#[derive(Clone, Debug)]
struct Snapshot {
    days: std::ops::Range<i64>,
    observed: i64,
    complete: bool,
    threads: bool,
    /// Each id's content and day.
    items: BTreeMap<u8, (u8, Option<i64>)>,
}

fn snapshot() -> impl Strategy<Value = Snapshot> {
    let items = btree_map(0..6u8, (0..2u8, prop::option::weighted(0.9, 0..6i64)), 0..6);
    (
        0..3i64,
        1..7i64,
        3..8i64,
        prop::bool::weighted(0.7),
        any::<bool>(),
        items,
    )
        .prop_map(
            |(start, length, observed, complete, threads, items)| Snapshot {
                days: start..start + length,
                observed,
                complete,
                threads,
                items,
            },
        )
}

#[derive(Default)]
struct Belief {
    /// `None` stands for a snapshot that proves it absent.
    contents: BTreeSet<Option<u8>>,
    days: BTreeSet<Option<i64>>,
    seen_without_threads: bool,
}

impl Snapshot {
    fn disproves(&self, id: u8, belief: &Belief) -> bool {
        let covers = |day: &Option<i64>| {
            day.is_some_and(|day| self.days.contains(&day) && day < self.observed)
        };
        self.complete
            && !self.items.contains_key(&id)
            && belief.days.iter().all(covers)
            && (self.threads || belief.seen_without_threads)
    }

    fn header(&self) -> Header {
        Header {
            format: String::new(),
            source: Source {
                provider: String::new(),
                key: String::new(),
            },
            coverage: Coverage {
                interval: Interval {
                    start: day(self.days.start),
                    end: day(self.days.end),
                },
                completeness: if self.complete {
                    Completeness::Complete
                } else {
                    Completeness::Partial
                },
            },
            observed_at: day(self.observed),
            item_count: self.items.len(),
            source_revision: None,
            watermark: None,
            scope: Some(if self.threads {
                Scope::WithThreads
            } else {
                Scope::WithoutThreads
            }),
        }
    }

    fn items(&self) -> Items {
        let items = self
            .items
            .clone()
            .into_iter()
            .map(move |(id, (content, at))| {
                Ok(Item {
                    id: id.to_string().into(),
                    sha256: Digest::of([content]),
                    occurred_at: at.map(day),
                    tombstone: false,
                    line: 0,
                })
            });
        Box::new(items)
    }
}

fn day(number: i64) -> Instant {
    Instant::from_unix(number * 86_400, 0).unwrap()
}

fn expected(id: u8, priors: &[Snapshot], current: &Snapshot) -> Option<Verdict> {
    let mut belief = Belief::default();
    for moment in 0..8 {
        let now = priors
            .iter()
            .filter(|prior| prior.observed == moment)
            .collect_vec();
        let holders = now
            .iter()
            .filter_map(|prior| Some((prior.threads, *prior.items.get(&id)?)))
            .collect_vec();
        if !holders.is_empty() {
            belief.contents = holders
                .iter()
                .map(|(_, (content, _))| Some(*content))
                .collect();
            belief.days = holders.iter().map(|(_, (_, day))| *day).collect();
            belief.seen_without_threads |= holders.iter().any(|(threads, _)| !threads);
        }
        if now.iter().any(|prior| prior.disproves(id, &belief)) {
            if holders.is_empty() {
                belief.contents.clear()
            } else {
                belief.contents.extend([None])
            }
        }
    }
    match current.items.get(&id) {
        Some(_) if belief.contents.is_empty() => Some(Verdict::Added),
        Some((content, _)) if belief.contents == [Some(*content)].into() => {
            Some(Verdict::Unchanged)
        }
        Some(_) => Some(Verdict::Changed),
        None if belief.contents.is_empty() => None,
        None if current.disproves(id, &belief) => Some(Verdict::Deleted),
        None => belief
            .days
            .iter()
            .any(|day| day.is_none_or(|day| current.days.contains(&day)))
            .then_some(Verdict::Unresolved),
    }
}

fn planned(priors: &[Snapshot], current: &Snapshot) -> Vec<(u8, Verdict)> {
    let headers = priors.iter().map(Snapshot::header).collect_vec();
    let priors = headers.iter().zip(priors).map(|(header, prior)| Stream {
        header,
        items: prior.items(),
    });
    let current = Stream {
        header: &current.header(),
        items: current.items(),
    };
    let mut told = Vec::new();
    compare(current, priors.collect(), |finding| {
        told.push((finding.id.parse().unwrap(), finding.verdict));
        Ok(())
    })
    .unwrap();
    told
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn the_planner_agrees_with_replaying_history(mut priors in vec(snapshot(), 1..7)) {
        priors.sort_by_key(|prior| prior.observed);
        let current = priors.pop().unwrap();
        let replayed = (0..6).filter_map(|id| Some((id, expected(id, &priors, &current)?)));
        prop_assert_eq!(planned(&priors, &current), replayed.collect_vec());
    }
}
