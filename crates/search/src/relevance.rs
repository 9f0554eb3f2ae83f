//! How well each document's words answer a query: BM25 over three parts, with words mended.

use crate::Result;
use crate::query::{Query, Word};
use crate::spelling::{Doubt, guesses};
use crate::tuning::{GUESS_AT_KNOWN, GUESS_AT_UNKNOWN};
use crate::view::{Holders, View};

/// A word that so few texts have, and only one in so many, may be their authors' slip too.
const RARE: usize = 10;
const RARE_AMONG: usize = 1000;
/// In a longer query, a word that is known is taken to be whole.
const SHORT_QUERY: usize = 4;
/// Each costs a walk through the index's words.
const MOST_MENDED: usize = 10;
/// Among more words than this, the unknown ones are mostly names of files and things, and no slips.
const LONG_QUERY: usize = 60;

pub(crate) struct Relevance {
    /// By place. It is zero where a document has none of the words.
    pub scores: Vec<f32>,
    /// By place, the share of the query that a document has, with rare words counting for more.
    pub coverage: Vec<f32>,
    /// The words that were found, as typed or as guessed, in the query's order.
    pub terms: Vec<Term>,
}

/// A word, and what it counts for.
pub(crate) struct Term {
    pub word: Word,
    pub weight: f32,
    /// What was typed, if this word mends a slip in it.
    pub mends: Option<String>,
}

/// One way to read a word of the query.
struct Reading {
    term: Term,
    holders: Holders,
}

impl Relevance {
    pub fn of(view: &mut View, query: &Query) -> Result<Self> {
        let places = view.snapshot.entries.len();
        let mut relevance = Self {
            scores: vec![0.0; places],
            coverage: vec![0.0; places],
            terms: Vec::new(),
        };
        let mut best = vec![0.0; places];
        let mut whole = 0.0;
        let mut mended = 0;
        for word in &query.words {
            let holders = view.holders(&word.stem)?;
            let doubt = doubt_of(view, &holders, query).filter(|_| mended < MOST_MENDED);
            mended += usize::from(doubt.is_some());
            let rarity = view.rarity(&holders);
            let readings = readings(view, word, holders, doubt)?;
            relevance.add(readings, rarity, &mut best);
            whole += rarity;
        }
        for (score, coverage) in relevance.scores.iter_mut().zip(&mut relevance.coverage) {
            if *score > 0.0 {
                *coverage /= whole;
                *score *= coverage.powf(view.emphasis.coverage);
            }
        }
        Ok(relevance)
    }

    /// A document gains by its best reading of the word. `best` is all zeros before and after.
    fn add(&mut self, readings: Vec<Reading>, rarity: f32, best: &mut [f32]) {
        for Reading { term, holders } in &readings {
            for &(place, strength) in &holders.strengths {
                best[place] = best[place].max(term.weight * strength);
            }
        }
        for Reading { term, holders } in readings {
            for &(place, _) in &holders.strengths {
                if best[place] > 0.0 {
                    self.scores[place] += std::mem::take(&mut best[place]);
                    self.coverage[place] += rarity;
                }
            }
            if !holders.strengths.is_empty() {
                self.terms.push(term);
            }
        }
    }
}

fn doubt_of(view: &View, holders: &Holders, query: &Query) -> Option<Doubt> {
    let rare = RARE.min(view.size / RARE_AMONG);
    match holders.strengths.len() {
        _ if query.words.len() > LONG_QUERY => None,
        0 => Some(Doubt::Absent),
        count if count <= rare && !holders.is_in_a_summary => Some(Doubt::Unknown),
        _ if query.words.len() <= SHORT_QUERY => Some(Doubt::Unfinished),
        _ => None,
    }
}

/// The word as it was typed, and then the guesses.
fn readings(
    view: &mut View,
    typed: &Word,
    holders: Holders,
    doubt: Option<Doubt>,
) -> Result<Vec<Reading>> {
    let rarity = view.rarity(&holders);
    let mut guessed = Vec::new();
    if let Some(doubt) = doubt {
        for word in guesses(view, typed, doubt)? {
            guessed.push((view.holders(&word.stem)?, word));
        }
    }
    // The commonest sets the weight for all, or the most far-fetched guess would count the most.
    let rarities = guessed.iter().map(|(holders, _)| view.rarity(holders));
    let lowest = rarities.fold(rarity, f32::min);
    let weight = match doubt {
        Some(Doubt::Unfinished) => GUESS_AT_KNOWN * lowest,
        _ => GUESS_AT_UNKNOWN * lowest,
    };
    let reading = |word: Word, weight, holders| {
        let is_a_slip = !word.spelling.starts_with(&typed.spelling);
        let term = Term {
            mends: is_a_slip.then(|| typed.spelling.clone()),
            word,
            weight,
        };
        Reading { term, holders }
    };
    let mut readings = vec![reading(typed.clone(), rarity, holders)];
    for (holders, word) in guessed {
        readings.push(reading(word, weight, holders));
    }
    Ok(readings)
}
