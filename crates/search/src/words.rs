//! Text as words: English by stem, and Chinese, Japanese and Korean by character and by pair.

use foldhash::HashMap;
use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, is_nfkc};

/// As long as a slug can be.
const LONGEST_WORD: usize = 64;
/// Without its signs, each of these would be a mere letter.
const SPELLED_OUT: [(&str, &str); 3] = [("c++", "cpp "), ("c#", "csharp "), ("f#", "fsharp ")];

/// What the words are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A query needs only the pairs of characters.
    Query,
    /// The index has single characters too, for a query of one.
    Index,
}

/// Remembers stems, as a batch of documents uses the same words over and over.
pub(crate) struct Stems {
    stemmer: Stemmer,
    known: HashMap<String, String>,
}

impl Stems {
    pub fn new() -> Self {
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            known: HashMap::default(),
        }
    }

    pub fn of(&self, word: &str) -> String {
        self.stemmer.stem(word).into_owned()
    }

    /// The stems of a text, with a space after each.
    pub fn of_text(&mut self, text: &str) -> String {
        let mut stems = String::with_capacity(text.len());
        each_word(text, Purpose::Index, |word| {
            if let Some(stem) = self.known.get(word) {
                stems.push_str(stem);
            } else {
                let stem = self.of(word);
                stems.push_str(&stem);
                self.known.insert(word.into(), stem);
            }
            stems.push(' ');
        });
        stems
    }
}

/// The words of a query or a name, in order and in lower case.
pub(crate) fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    each_word(text, Purpose::Query, |word| words.push(word.to_owned()));
    words
}

fn each_word(text: &str, purpose: Purpose, mut take: impl FnMut(&str)) {
    let mut take = |word: &str| {
        if (1..=LONGEST_WORD).contains(&word.len()) {
            take(word);
        }
    };
    for run in normalised(text).split(|c: char| !c.is_alphanumeric()) {
        if run.is_ascii() {
            take(run);
            continue;
        }
        for (is_cjk, part) in &run.chars().chunk_by(|c| is_cjk(*c)) {
            if is_cjk {
                characters_and_pairs(&part.collect_vec(), purpose, &mut take);
            } else {
                let plain = deunicode::deunicode(&part.collect::<String>()).to_lowercase();
                plain
                    .split(|c: char| !c.is_ascii_alphanumeric())
                    .for_each(&mut take);
            }
        }
    }
}

fn normalised(text: &str) -> String {
    let mut text = text.to_lowercase();
    if !text.is_ascii() && !is_nfkc(&text) {
        text = text.nfkc().collect::<String>().to_lowercase();
    }
    for (name, spelled) in SPELLED_OUT {
        if text.contains(name) {
            text = text.replace(name, spelled);
        }
    }
    text
}

fn characters_and_pairs(run: &[char], purpose: Purpose, take: &mut impl FnMut(&str)) {
    let wants_singles = purpose == Purpose::Index || run.len() == 1;
    let singles = run.chunks(1).filter(|_| wants_singles);
    for word in singles.chain(run.windows(2)) {
        take(&String::from_iter(word));
    }
}

fn is_cjk(c: char) -> bool {
    matches!(
        c,
        '\u{1100}'..='\u{11ff}'
            | '\u{3040}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}'
    )
}
