//! What the index holds. Each term starts with a digit that says what kind of term it is.

use headwater_core::Digest;

/// Where a word was found. Each field includes the ones before it, so that a query is a plain
/// conjunction within one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Name,
    /// The name and the description.
    Summary,
    /// Those, and `SKILL.md`.
    Text,
}

impl Field {
    pub const ALL: [Self; 3] = [Self::Name, Self::Summary, Self::Text];

    pub fn tag(self) -> &'static str {
        match self {
            Self::Name => "1",
            Self::Summary => "2",
            Self::Text => "3",
        }
    }
}

pub(super) fn whole_name(words: &[String]) -> String {
    format!("0{:.16}", Digest::of(words.join(" ")))
}

/// Filters are terms too, or a narrow one would have to pass over every match of a common word.
pub(super) fn namespace(name: &str) -> String {
    format!("4{:.16}", Digest::of(name))
}

pub(super) fn source(id: i64) -> String {
    format!("5{id}")
}
