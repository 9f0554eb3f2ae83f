//! What was typed, as words.

use itertools::Itertools;

use crate::document::reference;
use crate::words::{Stems, words_of};

const MOST_WORDS: usize = 200;
const FILLERS: &str = "\
    a about after all also am an and any are as at be been before being but by can could d did do \
    does for from had has have he her him his how i if in into is it its just ll m me my of on or \
    our please re s she should so some t than that the their them then there these they this those \
    to us ve was we were what when where which while who why will with would you your";

/// A few words, a name, or a whole description of a task.
pub struct Query {
    /// Each stem comes once.
    pub(crate) words: Vec<Word>,
    /// The whole of it, in the form that a document's names have.
    pub(crate) names: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Word {
    pub spelling: String,
    pub stem: String,
}

impl Query {
    pub fn parse(typed: &str) -> Self {
        let typed = typed.trim().to_lowercase();
        let named = as_reference(&typed);
        let all = match named {
            // The namespace says where to look, and not what for.
            Some((_, slug)) if typed.starts_with('@') => words_of(slug),
            _ => words_of(&typed),
        };
        let mut names = vec![all.join("-")];
        if let Some((namespace, slug)) = named {
            if typed.starts_with('@') {
                names.clear();
            }
            names.push(reference(namespace, slug));
        }
        let stems = Stems::new();
        let words = telling(all).into_iter().map(|spelling| Word {
            stem: stems.of(&spelling),
            spelling,
        });
        let words = words.unique_by(|word| word.stem.clone());
        Self {
            words: words.take(MOST_WORDS).collect(),
            names,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }
}

/// The namespace and the slug of `@NS/SLUG@VERSION`, which may lack its first `@` and its version.
fn as_reference(typed: &str) -> Option<(&str, &str)> {
    let (namespace, rest) = typed.trim_start_matches('@').split_once('/')?;
    let slug = rest.split('@').next()?;
    (!typed.contains(char::is_whitespace)).then_some((namespace, slug))
}

/// The words without fillers, unless there is nothing else.
fn telling(all: Vec<String>) -> Vec<String> {
    let is_filler = |word: &String| FILLERS.split(' ').any(|filler| filler == word);
    let (fillers, telling): (Vec<_>, Vec<_>) = all.into_iter().partition(is_filler);
    if telling.is_empty() { fillers } else { telling }
}
