//! What else a word may have been meant as: one that it begins, or one that is a slip away.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use tantivy::Term;
use tantivy::postings::TermInfo;
use tantivy::query::FuzzyTermQuery;
use tantivy::schema::{Field, IndexRecordOption};

use crate::Result;
use crate::query::Word;
use crate::schema::{FIELDS, Part};
use crate::snapshot::Segment;
use crate::view::View;
use crate::words::Stems;

const MOST_GUESSES: usize = 5;
const SHORTEST_START: usize = 3;
const SHORTEST_WITH_A_SLIP: usize = 4;
const SHORTEST_WITH_TWO_SLIPS: usize = 8;

/// How far to go from what was typed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// It is a word that the documents use, but it may be the start of another.
    Unfinished,
    /// No name or description has it.
    Unknown,
    /// No document has it at all, so even a word of a text will do.
    Absent,
}

/// Words with the number of documents in the view that have each.
type Candidates = BTreeMap<String, usize>;

/// The likeliest first. None has the stem that the word has.
pub(crate) fn guesses(view: &View, word: &Word, doubt: Doubt) -> Result<Vec<Word>> {
    let is_spelled = |c: char| c.is_ascii_alphabetic();
    // A number that is one digit away is no slip.
    if !word.spelling.is_ascii() || !word.spelling.contains(is_spelled) {
        return Ok(Vec::new());
    }
    let mut found = beginning_with(view, FIELDS.spellings, &word.spelling)?;
    if doubt != Doubt::Unfinished {
        found.extend(nearest(view, FIELDS.spellings, &word.spelling)?);
    }
    let stems = Stems::new();
    let mut guesses = likeliest(found, word, |spelling| stems.of(spelling));
    if guesses.is_empty() && doubt == Doubt::Absent {
        // Of the texts, the index has only stems.
        let field = Part::Text.field();
        let mut found = beginning_with(view, field, &word.spelling)?;
        found.extend(within(
            view,
            field,
            &word.stem,
            slips_in(&word.stem).min(1),
        )?);
        guesses = likeliest(found, word, str::to_owned);
    }
    Ok(guesses)
}

fn likeliest(found: Candidates, typed: &Word, stem_of: impl Fn(&str) -> String) -> Vec<Word> {
    let commonest_first = found
        .into_iter()
        .sorted_by_key(|(_, count)| Reverse(*count));
    let words = commonest_first.map(|(spelling, _)| Word {
        stem: stem_of(&spelling),
        spelling,
    });
    let others = words.filter(|word| word.stem != typed.stem);
    let distinct = others.unique_by(|word| word.stem.clone());
    distinct.take(MOST_GUESSES).collect()
}

fn slips_in(word: &str) -> u8 {
    u8::from(word.len() >= SHORTEST_WITH_A_SLIP) + u8::from(word.len() >= SHORTEST_WITH_TWO_SLIPS)
}

fn nearest(view: &View, field: Field, word: &str) -> Result<Candidates> {
    for slips in 1..=slips_in(word) {
        let found = within(view, field, word, slips)?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Candidates::new())
}

/// A slip is a letter too many, too few or wrong, or two that have changed places.
fn within(view: &View, field: Field, word: &str, slips: u8) -> Result<Candidates> {
    let query = FuzzyTermQuery::new(Term::from_field_text(field, word), slips, true);
    let automaton = query.automaton()?;
    let mut found = Candidates::new();
    for segment in &view.snapshot.segments {
        let words = segment.words(field)?;
        let mut near = words.terms().search(&automaton).into_stream()?;
        while let Some((spelling, term)) = near.next() {
            note(&mut found, spelling, count(view, segment, field, term)?);
        }
    }
    Ok(found)
}

fn beginning_with(view: &View, field: Field, start: &str) -> Result<Candidates> {
    let mut found = Candidates::new();
    if start.len() < SHORTEST_START {
        return Ok(found);
    }
    let end = format!("{start}\u{7f}");
    for segment in &view.snapshot.segments {
        let words = segment.words(field)?;
        let mut longer = words.terms().range().gt(start).lt(&end).into_stream()?;
        while let Some((spelling, term)) = longer.next() {
            note(&mut found, spelling, count(view, segment, field, term)?);
        }
    }
    Ok(found)
}

fn count(view: &View, segment: &Segment, field: Field, term: &TermInfo) -> Result<usize> {
    let words = segment.words(field)?;
    let holders = words.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
    let mut count = 0;
    segment.each(holders, |place, _| {
        count += usize::from(view.includes(place))
    });
    Ok(count)
}

fn note(found: &mut Candidates, spelling: &[u8], count: usize) {
    if count > 0 {
        let spelling = String::from_utf8_lossy(spelling).into_owned();
        *found.entry(spelling).or_default() += count;
    }
}
