//! The numbers that shape a score. The job `relevance` of the benchmarks shows what a change does.

/// What a word counts for in the name, the description and the text.
pub(crate) const WEIGHTS: [f32; 3] = [10.0, 3.0, 1.0];
/// BM25's `b`: how much less a word counts in a part that is longer than usual.
pub(crate) const LENGTH_PENALTY: f32 = 0.75;

/// What a guess counts for, against the word as it was typed.
pub(crate) const GUESS_AT_UNKNOWN: f32 = 0.8;
pub(crate) const GUESS_AT_KNOWN: f32 = 0.5;

/// So few words leave much unsaid, and their meaning counts for more.
const FEW_WORDS: usize = 5;
/// Every text is somewhat like every other, so only the nearest match by meaning alone.
pub(crate) const MOST_BY_MEANING: usize = 30;
pub(crate) const LEAST_SIMILARITY: f32 = 0.3;

/// What the words of a query are to show.
#[derive(Clone, Copy)]
pub(crate) struct Emphasis {
    /// BM25's `k1`: the weighted count at which a word has half its strength.
    pub saturation: f32,
    /// What a word in the name or the description counts for a second time. So no repetition in a
    /// text makes up for a name that lacks the word.
    pub summary: f32,
    /// The power of its share of the query that a document's score is multiplied by.
    pub coverage: f32,
    /// What the best match by words gains, beside a similarity of meaning that is at most 1.
    pub beside_meaning: f32,
}

impl Emphasis {
    pub const USUAL: Self = Self {
        saturation: 2.0,
        summary: 1.0,
        coverage: 0.25,
        beside_meaning: 1.25,
    };

    /// The model has read the name and the description, so the words speak more for the text.
    const LED_BY_MEANING: Self = Self {
        saturation: 1.2,
        summary: 0.3,
        coverage: 0.5,
        beside_meaning: 0.45,
    };

    pub fn with_a_model(words_in_the_query: usize) -> Self {
        match words_in_the_query {
            ..=FEW_WORDS => Self::LED_BY_MEANING,
            _ => Self::USUAL,
        }
    }
}
