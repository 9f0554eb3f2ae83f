//! Compares what was known with what was seen.

use itertools::{EitherOrBoth, Itertools};

use crate::Coverage;

/// Something with a stable identity and a version that changes with its content.
pub trait Versioned {
    type Key: Ord + ?Sized;
    type Version: PartialEq + ?Sized;

    fn key(&self) -> &Self::Key;
    fn version(&self) -> &Self::Version;
}

impl<K: Ord, V: PartialEq> Versioned for (K, V) {
    type Key = K;
    type Version = V;

    fn key(&self) -> &K {
        let (key, _) = self;
        key
    }

    fn version(&self) -> &V {
        let (_, version) = self;
        version
    }
}

/// What one observation says about one identity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change<Known, Seen> {
    Added(Seen),
    Changed(Known, Seen),
    Unchanged(Known, Seen),
    /// Absent where the observation was complete.
    Deleted(Known),
    /// Absent where it was not: nothing is proved.
    Unresolved(Known),
}

/// Compares what was known with what was seen, lazily and in key order.
///
/// Both sides must be sorted by key, without repeats.
pub fn reconcile<Known, Seen>(
    baseline: impl IntoIterator<Item = Known>,
    observed: impl IntoIterator<Item = Seen>,
    coverage: impl Coverage<Known>,
) -> impl Iterator<Item = Change<Known, Seen>>
where
    Known: Versioned,
    Seen: Versioned<Key = Known::Key, Version = Known::Version>,
{
    let pairs = baseline
        .into_iter()
        .merge_join_by(observed, |known, seen| known.key().cmp(seen.key()));
    pairs.map(move |pair| match pair {
        EitherOrBoth::Right(seen) => Change::Added(seen),
        EitherOrBoth::Both(known, seen) if known.version() == seen.version() => {
            Change::Unchanged(known, seen)
        }
        EitherOrBoth::Both(known, seen) => Change::Changed(known, seen),
        EitherOrBoth::Left(known) if coverage.covers(&known) => Change::Deleted(known),
        EitherOrBoth::Left(known) => Change::Unresolved(known),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::collection::{btree_map, btree_set};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn state() -> impl Strategy<Value = BTreeMap<u8, u8>> {
        btree_map(0..24u8, 0..3u8, 0..20)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_looking_up_each_key(
            before in state(), after in state(), covered in btree_set(0..24u8, 0..24),
        ) {
            let keys: BTreeSet<u8> = before.keys().chain(after.keys()).copied().collect();
            let expected = keys.into_iter().map(|key| match (before.get(&key), after.get(&key)) {
                (Some(&old), Some(&new)) if old == new => Change::Unchanged((key, old), (key, new)),
                (Some(&old), Some(&new)) => Change::Changed((key, old), (key, new)),
                (Some(&old), None) if covered.contains(&key) => Change::Deleted((key, old)),
                (Some(&old), None) => Change::Unresolved((key, old)),
                (None, _) => Change::Added((key, after[&key])),
            });
            let coverage = |(key, _): &(u8, u8)| covered.contains(key);
            let changes = reconcile(before.clone(), after.clone(), coverage);
            prop_assert_eq!(changes.collect_vec(), expected.collect_vec());
        }

        #[test]
        fn a_partial_view_never_deletes_what_still_exists(
            before in state(), truth in state(), covered in btree_set(0..24u8, 0..24),
        ) {
            let seen = truth.clone().into_iter().filter(|(key, _)| covered.contains(key));
            for change in reconcile(before, seen, |(key, _): &(u8, u8)| covered.contains(key)) {
                if let Change::Deleted((key, _)) = change {
                    prop_assert!(!truth.contains_key(&key));
                }
            }
        }

        #[test]
        fn applying_a_complete_observation_reaches_it(before in state(), after in state()) {
            let mut mirror = before.clone();
            for change in reconcile(before, after.clone(), |_: &(u8, u8)| true) {
                match change {
                    Change::Added((key, version)) | Change::Changed(_, (key, version)) => {
                        mirror.insert(key, version)
                    }
                    Change::Deleted((key, _)) => mirror.remove(&key),
                    Change::Unchanged(..) | Change::Unresolved(_) => None,
                };
            }
            prop_assert_eq!(mirror, after);
        }
    }

    #[test]
    fn reads_no_further_than_it_must() {
        let endless = |step: u64| (0..).map(move |n: u64| (n * step, ()));
        let third = reconcile(endless(2), endless(3), |_: &(u64, ())| true).nth(2);
        assert_eq!(third, Some(Change::Added((3, ()))));
    }
}
