//! Why a document matches.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::Result;
use crate::relevance::Term;
use crate::schema::Part;
use crate::snapshot::Snapshot;

const MOST_WORDS: usize = 6;
/// Of a long query, only so many of the weightiest words are looked for.
const MOST_TRIED: usize = 30;

/// The weightiest words that a document was found by, each under the first part that has it.
#[derive(Default)]
pub struct Why {
    /// Whether the whole query is one of its names.
    pub is_named: bool,
    pub is_near_in_meaning: bool,
    pub name: Vec<String>,
    pub description: Vec<String>,
    pub text: Vec<String>,
    /// What was typed, for each of those words that mends a slip.
    pub typed_as: BTreeMap<String, String>,
}

pub(crate) fn explain(snapshot: &Snapshot, terms: &[Term], place: usize) -> Result<Why> {
    let (segment, document) = snapshot.locate(place);
    let weightiest = terms
        .iter()
        .sorted_by(|a, b| b.weight.total_cmp(&a.weight))
        .unique_by(|term| &term.word.stem);
    let mut left = weightiest.take(MOST_TRIED).collect_vec();
    let mut found: [Vec<String>; 3] = Default::default();
    let mut typed_as = BTreeMap::new();
    let mut room = MOST_WORDS;
    for part in Part::ALL {
        for term in std::mem::take(&mut left) {
            if room > 0 && segment.has(part.field(), &term.word.stem, document)? {
                let word = &term.word.spelling;
                found[part as usize].push(word.clone());
                typed_as.extend(term.mends.clone().map(|typed| (word.clone(), typed)));
                room -= 1;
            } else {
                left.push(term);
            }
        }
    }
    let [name, description, text] = found;
    Ok(Why {
        name,
        description,
        text,
        typed_as,
        ..Why::default()
    })
}
