//! From a row to its id, time and hash.

use headwater_core::Digest;
use serde::Deserialize;

use crate::canonical::{Canonicalizer, unescape};
use crate::item::{Item, parse_hash};

const OWN_KEYS: [&[u8]; 3] = [br#""id""#, br#""sha256""#, br#""occurred_at""#];

/// What becomes of a row which says that its item was deleted.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tombstones {
    /// It is a row like any other, as the manifest format has it.
    #[default]
    Ignored,
    Marked,
}

#[derive(Default)]
pub(crate) struct RowReader {
    canonicalizer: Canonicalizer,
    tombstones: Tombstones,
}

impl RowReader {
    pub fn new(tombstones: Tombstones) -> Self {
        Self {
            tombstones,
            ..Self::default()
        }
    }

    pub fn read(&mut self, row: &str, line: u32) -> Result<Item, String> {
        let members = self
            .canonicalizer
            .members(row)
            .map_err(|error| format!("not a JSON row: {error}"))?;
        let member = |name: &[u8]| {
            members
                .clone()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value)
        };
        let [id, sha256, occurred_at] = OWN_KEYS.map(member);

        let id = id
            .and_then(unescape)
            .filter(|id| !id.is_empty())
            .ok_or("`id` must be a string, and not empty")?;
        let occurred_at = match occurred_at.map(unescape) {
            Some(None) => {
                return Err(
                    "`occurred_at` must be a string; leave it out if there is no time".into(),
                );
            }
            Some(Some(text)) => Some(
                text.parse()
                    .map_err(|error| format!("`occurred_at`: {error}"))?,
            ),
            None => None,
        };
        let mut rest = Vec::new();
        let content = member(br#""payload""#)
            .or_else(|| member(br#""data""#))
            .unwrap_or_else(|| {
                let others = members.clone().filter(|(key, _)| !OWN_KEYS.contains(key));
                let others: Vec<_> = others
                    .map(|(key, value)| [key, value].join(&b':'))
                    .collect();
                rest = [b"{", &others.join(&b',')[..], b"}"].concat();
                &rest
            });
        let sha256 = match sha256.filter(|given| given != b"null") {
            Some(given) => parse_hash(&unescape(given).unwrap_or_default())?,
            None => Digest::of(content),
        };
        Ok(Item {
            id: id.into(),
            sha256,
            occurred_at,
            tombstone: self.tombstones == Tombstones::Marked && is_tombstone(content),
            line,
        })
    }
}

/// A row that is kept to say that its item was deleted: `deleted_at` is set, or `deleted` is true.
fn is_tombstone(content: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        deleted_at: Option<String>,
        deleted: Option<bool>,
    }
    static MARK: std::sync::LazyLock<memchr::memmem::Finder> =
        std::sync::LazyLock::new(|| memchr::memmem::Finder::new("\"deleted"));
    MARK.find_iter(content)
        .any(|place| !content[place..].starts_with(br#""deleted_at":null"#))
        && serde_json::from_slice(content).is_ok_and(|marks: Marks| {
            marks.deleted == Some(true) || marks.deleted_at.is_some_and(|time| !time.is_empty())
        })
}
