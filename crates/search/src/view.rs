//! The documents that one search may look at.
//!
//! Every count is taken over these alone. So neither an order nor a mended word can tell of others.

use crate::Result;
use crate::document::Entry;
use crate::schema::Part;
use crate::snapshot::Snapshot;
use crate::tuning::{Emphasis, LENGTH_PENALTY, WEIGHTS};

pub(crate) struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub emphasis: Emphasis,
    pub size: usize,
    /// By place, what one word counts for in each part. It is zero outside the view.
    weights: Vec<[f32; 3]>,
    /// By place. It is all zeros between two calls of [`Self::holders`].
    counts: Vec<Count>,
}

/// How often a document has a word, weighted.
#[derive(Clone, Copy, Default)]
struct Count {
    everywhere: f32,
    /// In its name and description.
    in_summary: f32,
}

/// The documents that have a stem.
pub(crate) struct Holders {
    /// Each one's place, and how much it is about the word.
    pub strengths: Vec<(usize, f32)>,
    /// Whether any has it in its name or description.
    pub is_in_a_summary: bool,
}

impl<'a> View<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        emphasis: Emphasis,
        includes: impl Fn(&Entry) -> bool,
    ) -> Self {
        let entries = snapshot.entries.iter();
        let included: Vec<bool> = entries
            .map(|entry| entry.as_ref().is_some_and(&includes))
            .collect();
        let documents = || snapshot.lengths.iter().zip(&included);
        let mut size = 0;
        // Whole numbers add up to the same in any order.
        let mut totals = [0u64; 3];
        for (lengths, _) in documents().filter(|(_, is_included)| **is_included) {
            size += 1;
            for (total, length) in totals.iter_mut().zip(lengths) {
                *total += *length as u64;
            }
        }
        let usual = totals.map(|total| total.max(1) as f32 / size.max(1) as f32);
        let weight = |part: usize, length: f32| {
            WEIGHTS[part] / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length / usual[part])
        };
        let weights = documents().map(|(lengths, is_included)| match is_included {
            true => std::array::from_fn(|part| weight(part, lengths[part])),
            false => [0.0; 3],
        });
        Self {
            snapshot,
            emphasis,
            size,
            weights: weights.collect(),
            counts: vec![Count::default(); included.len()],
        }
    }

    pub fn includes(&self, place: usize) -> bool {
        self.weights[place][0] > 0.0
    }

    /// BM25's inverse document frequency.
    pub fn rarity(&self, holders: &Holders) -> f32 {
        let holders = holders.strengths.len() as f32;
        (1.0 + (self.size as f32 - holders + 0.5) / (holders + 0.5)).ln()
    }

    pub fn holders(&mut self, stem: &str) -> Result<Holders> {
        let mut places = Vec::new();
        let mut is_in_a_summary = false;
        for part in Part::ALL {
            let count_one = |place: usize, times: u32| {
                let weighted = self.weights[place][part as usize] * times as f32;
                let count = &mut self.counts[place];
                if weighted > 0.0 && count.everywhere == 0.0 {
                    places.push(place);
                }
                count.everywhere += weighted;
                if part != Part::Text {
                    count.in_summary += weighted;
                }
            };
            self.snapshot.each_holder(part.field(), stem, count_one)?;
            is_in_a_summary |= part != Part::Text && !places.is_empty();
        }
        let strengths = places.into_iter().map(|place| {
            let count = std::mem::take(&mut self.counts[place]);
            (place, count.strength(self.emphasis))
        });
        Ok(Holders {
            strengths: strengths.collect(),
            is_in_a_summary,
        })
    }
}

impl Count {
    fn strength(self, emphasis: Emphasis) -> f32 {
        let saturated = |count: f32| count / (count + emphasis.saturation);
        saturated(self.everywhere) + emphasis.summary * saturated(self.in_summary)
    }
}
