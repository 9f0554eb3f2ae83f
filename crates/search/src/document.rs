//! What goes into an index, and what of it can be read back.

use headwater_core::Digest;

use crate::words::words_of;

/// A skill, or an item that may become one.
#[derive(Default)]
pub struct Document {
    pub id: i64,
    pub content: i64,
    pub namespace: String,
    pub source: i64,
    /// Whether it stays hidden from outsiders even in a public namespace.
    pub is_confidential: bool,
    pub slug: String,
    pub former_slugs: Vec<String>,
    pub name: String,
    pub description: String,
    pub text: String,
    /// A few hashes, most of which a copy of the text has too.
    pub likeness: Vec<u32>,
}

/// What is known of a document besides its words.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub id: i64,
    pub content: i64,
    /// The [`key_of`] its name.
    pub namespace: u64,
    pub source: i64,
    pub is_confidential: bool,
    /// Whether its slug is just its name, which among copies is the mark of the original.
    pub(crate) holds_its_name: bool,
    pub(crate) name: u64,
    pub(crate) description: u64,
    /// Settles a tie in the same way on every hub: by the start of the slug, and then by a hash.
    pub(crate) order: [u64; 2],
}

/// How closely a query names a document. The closest is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Naming {
    Name,
    FormerSlug,
    Slug,
}

impl Naming {
    pub const ALL: [Self; 3] = [Self::Name, Self::FormerSlug, Self::Slug];

    /// `name` is [`whole_name`] or [`reference`].
    pub fn term(self, name: &str) -> String {
        format!("{}{name}", self as u8)
    }
}

/// Stands for a text that is only ever compared.
pub fn key_of(text: &str) -> u64 {
    first_bytes(Digest::of(text).as_bytes())
}

/// The same however the words are joined, and in either case.
pub(crate) fn whole_name(name: &str) -> String {
    words_of(name).join("-")
}

pub(crate) fn reference(namespace: &str, slug: &str) -> String {
    format!("{namespace}/{slug}")
}

impl Document {
    pub(crate) fn entry(&self) -> Entry {
        let name = whole_name(&self.name);
        Entry {
            id: self.id,
            content: self.content,
            namespace: key_of(&self.namespace),
            source: self.source,
            is_confidential: self.is_confidential,
            holds_its_name: whole_name(&self.slug) == name,
            name: key_of(&name),
            description: key_of(&whole_name(&self.description)),
            order: [
                first_bytes(self.slug.as_bytes()),
                key_of(&reference(&self.namespace, &self.slug)),
            ],
        }
    }

    /// The terms by which a query can name it.
    pub(crate) fn namings(&self) -> Vec<String> {
        let former = self.former_slugs.iter();
        let former = former.map(|slug| (Naming::FormerSlug, slug));
        let mut terms = vec![Naming::Name.term(&whole_name(&self.name))];
        for (naming, slug) in former.chain([(Naming::Slug, &self.slug)]) {
            terms.push(naming.term(&whole_name(slug)));
            terms.push(naming.term(&reference(&self.namespace, slug)));
        }
        terms
    }

    /// Its name, and whatever else its slugs say.
    pub(crate) fn names(&self) -> String {
        let mut words = words_of(&self.name);
        let mut names = self.name.clone();
        for slug in self.former_slugs.iter().chain([&self.slug]) {
            for word in words_of(slug) {
                if !words.contains(&word) {
                    names.extend([" ", &word]);
                    words.push(word);
                }
            }
        }
        names
    }
}

/// Keeps the order of what it is made from.
fn first_bytes(bytes: &[u8]) -> u64 {
    let byte = |place| bytes.get(place).copied().unwrap_or(0);
    u64::from_be_bytes(std::array::from_fn(byte))
}
