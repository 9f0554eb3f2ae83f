//! The documents that match, in order, and with copies folded under their original.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use itertools::Itertools;

use crate::Result;
use crate::document::{Entry, Naming};
use crate::explain::{Why, explain};
use crate::query::Query;
use crate::relevance::Relevance;
use crate::schema::FIELDS;
use crate::snapshot::Snapshot;
use crate::tuning::{Emphasis, LEAST_SIMILARITY, MOST_BY_MEANING};
use crate::view::View;

/// Most callers want no more than so many of the best matches.
const LEADING: usize = 500;

pub struct Ranking<'a> {
    view: View<'a>,
    relevance: Relevance,
    /// By place.
    named: HashMap<usize, Naming>,
    /// The places that are nearest in meaning.
    nearest: Vec<usize>,
}

/// A document that matches, and those of its copies that do.
pub struct Group {
    pub original: i64,
    /// In the order that they were published in.
    pub copies: Vec<i64>,
    place: usize,
}

/// The greatest comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    naming: Option<Naming>,
    /// The bits of a positive number have its order.
    score: u32,
    order: Reverse<[u64; 2]>,
    place: usize,
}

impl<'a> Ranking<'a> {
    /// It comes out as if the index held nothing but what `includes` lets through.
    pub fn by_words(
        snapshot: &'a Snapshot,
        query: &Query,
        includes: impl Fn(&Entry) -> bool,
    ) -> Result<Self> {
        Self::of(View::new(snapshot, Emphasis::USUAL, includes), query)
    }

    /// The same, with each document's similarity to the query. It also returns how many had none.
    pub fn by_words_and_meaning(
        snapshot: &'a Snapshot,
        query: &Query,
        includes: impl Fn(&Entry) -> bool,
        similarity_of: impl Fn(&Entry) -> Option<f32>,
    ) -> Result<(Self, usize)> {
        let emphasis = Emphasis::with_a_model(query.words.len());
        let view = View::new(snapshot, emphasis, includes);
        let mut ranking = Self::of(view, query)?;
        let unknown = ranking.add_meaning(similarity_of);
        Ok((ranking, unknown))
    }

    fn of(mut view: View<'a>, query: &Query) -> Result<Self> {
        let snapshot = view.snapshot;
        let mut named = HashMap::default();
        for (naming, name) in Naming::ALL.into_iter().cartesian_product(&query.names) {
            snapshot.each_holder(FIELDS.namings, &naming.term(name), |place, _| {
                if view.includes(place) {
                    named.insert(place, naming);
                }
            })?;
        }
        Ok(Self {
            relevance: Relevance::of(&mut view, query)?,
            view,
            named,
            nearest: Vec::new(),
        })
    }

    fn add_meaning(&mut self, similarity_of: impl Fn(&Entry) -> Option<f32>) -> usize {
        let included = self.included();
        let similarities = included
            .map(|(place, entry)| (place, similarity_of(entry), entry.order))
            .collect_vec();
        let known = similarities
            .iter()
            .filter_map(|&(place, similarity, order)| Some((similarity?, order, place)));
        let nearest = known
            .filter(|(similarity, ..)| *similarity >= LEAST_SIMILARITY)
            .k_smallest_by(MOST_BY_MEANING, |a, b| {
                b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
            })
            .collect_vec();
        let highest = nearest.first().map_or(LEAST_SIMILARITY, |first| first.0);
        self.nearest = nearest.into_iter().map(|(.., place)| place).collect();

        let scores = &mut self.relevance.scores;
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for &(place, similarity, _) in &similarities {
            if scores[place] > 0.0 || self.nearest.contains(&place) {
                let by_words = scores[place] / best;
                // One that is still without a vector is taken to mean what its words say.
                let by_meaning = similarity.unwrap_or(by_words * highest).max(0.0);
                scores[place] = by_meaning + self.view.emphasis.beside_meaning * by_words;
            }
        }
        let unknown = similarities.iter().filter(|one| one.1.is_none());
        unknown.count()
    }

    /// Drops the documents that have less than this share of the query.
    pub fn insist_on(&mut self, share: f32) {
        let Relevance {
            scores, coverage, ..
        } = &mut self.relevance;
        for (score, coverage) in scores.iter_mut().zip(coverage) {
            if *coverage < share {
                *score = 0.0;
            }
        }
    }

    /// How many documents match, copies included.
    pub fn count(&self) -> usize {
        self.matches().count()
    }

    /// The id of every match, the best first.
    pub fn ids(&self) -> impl Iterator<Item = i64> {
        self.in_order().map(|(_, entry)| entry.id)
    }

    /// A group stands where its best member would.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        let mut is_taken = vec![false; self.relevance.scores.len()];
        self.in_order().filter_map(move |(place, entry)| {
            if is_taken[place] {
                return None;
            }
            Some(self.gather(place, entry, &mut is_taken))
        })
    }

    /// Why the group's original matches.
    pub fn why(&self, group: &Group) -> Result<Why> {
        Ok(Why {
            is_named: self.named.contains_key(&group.place),
            is_near_in_meaning: self.nearest.contains(&group.place),
            ..explain(self.view.snapshot, &self.relevance.terms, group.place)?
        })
    }

    /// A copy has most of the text, and the name or the description too. Many skills that are made
    /// from one template have only the text in common.
    fn gather(&self, first: usize, entry: &'a Entry, is_taken: &mut [bool]) -> Group {
        let snapshot = self.view.snapshot;
        let likeness = snapshot.likeness(first);
        let mut members = vec![(first, entry)];
        is_taken[first] = true;
        for place in snapshot.namesakes(entry) {
            if !is_taken[place]
                && self.is_match(place)
                && are_alike(&likeness, &snapshot.likeness(place))
            {
                is_taken[place] = true;
                members.extend(self.entry_at(place));
            }
        }
        members.sort_by_key(|(_, entry)| entry.id);
        let coverage = &self.relevance.coverage;
        let claim = |(place, entry): &(usize, &Entry)| {
            // A team's own edition must not hide under an original that lacks the words asked for.
            let is_as_good = coverage[*place] >= coverage[first];
            Reverse((self.named.get(place), is_as_good, entry.holds_its_name))
        };
        let original = members.iter().position_min_by_key(|member| claim(member));
        let (place, original) = members.remove(original.unwrap_or_default());
        Group {
            original: original.id,
            copies: members.iter().map(|(_, entry)| entry.id).collect(),
            place,
        }
    }

    fn in_order(&self) -> impl Iterator<Item = (usize, &'a Entry)> {
        let scores = &self.relevance.scores;
        let of_matches = self.matches().map(|place| scores[place].to_bits());
        let least_leading = of_matches.k_largest_relaxed(LEADING).last().unwrap_or(0);
        let is_leading = move |place: &usize| {
            scores[*place].to_bits() >= least_leading || self.named.contains_key(place)
        };
        // Reading the entry of every match is slow, so the rest wait until they are asked for.
        [true, false].into_iter().flat_map(move |leading| {
            self.sorted(
                self.matches()
                    .filter(move |place| is_leading(place) == leading),
            )
        })
    }

    fn sorted(
        &self,
        places: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, &'a Entry)> {
        let entries = places.filter_map(|place| self.entry_at(place));
        let ranks = entries.map(|(place, entry)| Rank {
            naming: self.named.get(&place).copied(),
            score: self.relevance.scores[place].to_bits(),
            order: Reverse(entry.order),
            place,
        });
        // A heap sorts only as far as it is read.
        let mut ranks: BinaryHeap<Rank> = ranks.collect();
        std::iter::from_fn(move || self.entry_at(ranks.pop()?.place))
    }

    /// Their places. Only a document in the view has a score.
    fn matches(&self) -> impl Iterator<Item = usize> {
        self.relevance.scores.iter().positions(|score| *score > 0.0)
    }

    fn included(&self) -> impl Iterator<Item = (usize, &'a Entry)> {
        let places = 0..self.relevance.scores.len();
        let included = places.filter(|place| self.view.includes(*place));
        included.filter_map(|place| self.entry_at(place))
    }

    /// A document that is named has the words of its name.
    fn is_match(&self, place: usize) -> bool {
        self.relevance.scores[place] > 0.0
    }

    fn entry_at(&self, place: usize) -> Option<(usize, &'a Entry)> {
        Some((place, self.view.snapshot.entries[place].as_ref()?))
    }
}

fn are_alike(first: &[u64], second: &[u64]) -> bool {
    let shared = first.iter().filter(|hash| second.contains(hash)).count();
    shared > 0 && 3 * shared >= 2 * first.len().max(second.len())
}
