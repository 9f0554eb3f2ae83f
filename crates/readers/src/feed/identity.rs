//! What a feed item is known by.
//!
//! Feeds repeat and rewrite their guids, so by default an item is known by its link. But a podcast
//! or a status feed gives one link to item after item, and may show only one of them at a time.
//! So whether a link is an item's own is judged from that item, not from its neighbours.

use std::collections::HashSet;

use headwater_upstream::feed::{Entry, Feed};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::unsigned::unsigned;

/// A page name of this many words is a headline, even in another language than the title.
const WORDS_IN_A_HEADLINE: usize = 3;

/// The field that identifies an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Link,
    Guid,
}

/// An item's id, and the part that can be added if other items have the same.
pub(super) struct Identity {
    /// `None` if the item has neither a link nor a guid.
    pub id: Option<String>,
    pub suffix: Option<String>,
}

impl Identity {
    pub fn of(entry: &Entry, feed: &Feed, key: Key) -> Self {
        let link = entry
            .link
            .as_deref()
            .map(|link| unsigned(link).into_owned());
        let guid = entry
            .guid
            .as_deref()
            .map(|guid| unsigned(guid).into_owned());
        let is_site = |link: &str| feed.site.as_ref().is_some_and(|site| site.as_str() == link);
        let (id, suffix) = match (key, link, guid) {
            (Key::Guid, link, Some(guid)) => (Some(guid), link),
            (Key::Guid, link, None) => (link.clone(), link),
            (Key::Link, link, None) => (link, None),
            (Key::Link, Some(link), Some(guid)) if !is_site(&link) => {
                if is_own_page(&link, &guid, entry, feed) {
                    (Some(link), Some(guid))
                } else {
                    (Some(format!("{link}#{guid}")), None)
                }
            }
            (Key::Link, _, Some(guid)) => (Some(guid.clone()), Some(guid)),
        };
        Self { id, suffix }
    }
}

/// Whether anything ties the link to this one item.
fn is_own_page(link: &str, guid: &str, entry: &Entry, feed: &Feed) -> bool {
    let url = Url::parse(link).ok();
    let place = url
        .as_ref()
        .map_or(link, |url| &url[url::Position::BeforePath..]);
    let is_numbered = place.contains(|c: char| c.is_ascii_digit() || c == '?' || c == '#');
    if is_numbered || link == guid {
        return true;
    }
    // Blog engines give a post's lasting address as its guid. A podcast may give its file's.
    let is_second_address = guid.starts_with("http") && !guid.starts_with(link);
    if is_second_address && entry.enclosures.is_empty() {
        return true;
    }

    let page = percent_decode_str(page_name(place)).decode_utf8_lossy();
    if !page.is_empty() && page_name(guid) == page {
        return true;
    }
    // A show's page is named after the show, and so are many of its episodes.
    let own_words = &words(Some(&page)) - &words(feed.title.as_deref());
    own_words.len() >= WORDS_IN_A_HEADLINE || !own_words.is_disjoint(&words(entry.title.as_deref()))
}

/// `clay` of `/posts/clay.html`, `/posts/clay/` and `/posts/clay/index.html`.
fn page_name(path: &str) -> &str {
    path.rsplit(['/', ':'])
        .map(|part| part.rsplit_once('.').map_or(part, |(stem, _)| stem))
        .find(|stem| !matches!(*stem, "" | "index"))
        .unwrap_or_default()
}

fn words(text: Option<&str>) -> HashSet<String> {
    text.unwrap_or_default()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
