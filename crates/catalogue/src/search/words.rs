//! Text as words: English by stem, and Chinese, Japanese and Korean by character and by pair.

use std::collections::HashMap;

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};

const LONGEST_WORD: usize = 40;

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Remembers stems, as a batch of skills uses the same words over and over.
pub(super) struct Words {
    stemmer: Stemmer,
    stems: HashMap<String, String>,
}

impl Words {
    pub fn new() -> Self {
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            stems: HashMap::new(),
        }
    }

    /// A query needs only the pairs; the index also has single characters, for a query of one.
    pub fn each(&mut self, text: &str, is_query: bool, mut take: impl FnMut(&str)) {
        for run in text
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|run| !run.is_empty())
        {
            if run.is_ascii() {
                self.stem(run, &mut take);
                continue;
            }
            for (is_cjk, part) in &run.chars().chunk_by(|c| is_cjk(*c)) {
                let part = part.collect_vec();
                if !is_cjk {
                    let plain = deunicode::deunicode(&String::from_iter(part)).to_lowercase();
                    plain
                        .split(|c: char| !c.is_ascii_alphanumeric())
                        .filter(|word| !word.is_empty())
                        .for_each(|word| self.stem(word, &mut take));
                    continue;
                }
                let singles = part.chunks(1).filter(|_| !is_query || part.len() == 1);
                singles
                    .chain(part.windows(2))
                    .for_each(|word| take(&String::from_iter(word)));
            }
        }
    }

    fn stem(&mut self, word: &str, take: &mut impl FnMut(&str)) {
        match self.stems.get(word) {
            Some(stem) => take(stem),
            None if word.len() > LONGEST_WORD => {}
            None => take(
                self.stems
                    .entry(word.into())
                    .or_insert(self.stemmer.stem(word).into_owned()),
            ),
        }
    }

    pub fn list(&mut self, text: &str, is_query: bool) -> Vec<String> {
        let mut words = Vec::new();
        self.each(text, is_query, |word| words.push(word.to_owned()));
        words
    }
}
