//! From a feed's bytes to its entries: all of them, or an error.

use std::borrow::Cow;
use std::fmt::Display;
use std::thread;

use encoding_rs::{Encoding, UTF_8};
use feed_rs::model::{self, Link};
use feed_rs::parser::Builder;
use headwater_core::Time;
use quick_xml::events::Event;
use url::Url;

use super::mend::mend;
use crate::{Error, Result};

/// What a feed showed when it was read.
#[derive(Debug)]
pub struct Feed {
    /// Where it says that it lives, or else its site, or its id.
    pub home: Option<String>,
    pub site: Option<Url>,
    pub title: Option<String>,
    pub entries: Vec<Entry>,
}

/// One item of a feed, whatever the format.
#[derive(Clone, Debug)]
pub struct Entry {
    pub guid: Option<String>,
    /// Absolute, unless there is nothing to resolve it against.
    pub link: Option<String>,
    pub title: Option<String>,
    pub published: Option<Time>,
    pub updated: Option<Time>,
    pub summary: Option<String>,
    pub content: Option<String>,
    pub author_id: Option<String>,
    pub author_name: Option<String>,
    pub enclosures: Vec<String>,
}

pub(super) fn parse(
    bytes: &[u8],
    served_as: Option<&'static Encoding>,
    base: Option<&Url>,
) -> Result<Feed> {
    let text = decode(bytes, served_as)?;
    let feed = parse_every_item(without_declaration(&text))?;
    let site = page_link(&feed.links).and_then(|link| Url::parse(link).ok());
    let own_address = feed
        .links
        .iter()
        .find(|link| link.rel.as_deref() == Some("self"))
        .map(|link| link.href.trim().to_owned());
    let entries = feed
        .entries
        .into_iter()
        .map(|item| entry(item, base.or(site.as_ref())))
        .collect();
    Ok(Feed {
        home: own_address
            .or(site.clone().map(Into::into))
            .or(tidy(&feed.id)),
        site,
        title: text_of(&feed.title),
        entries,
    })
}

fn decode<'a>(bytes: &'a [u8], served_as: Option<&'static Encoding>) -> Result<Cow<'a, str>> {
    let declared = match quick_xml::Reader::from_reader(bytes.trim_ascii_start()).read_event() {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    let encoding = declared.or(served_as).unwrap_or(UTF_8).output_encoding();
    let (text, charset, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        return Err(Error::Unusable(format!(
            "the feed is not valid {}; it must declare its real encoding",
            charset.name()
        )));
    }
    Ok(text)
}

/// The parser panics on an XML declaration past its first 64 bytes, so it is given none.
fn without_declaration(text: &str) -> &str {
    text.trim_start()
        .strip_prefix("<?xml ")
        .and_then(|rest| rest.split_once("?>"))
        .map_or(text, |(_, body)| body)
}

fn parse_every_item(text: &str) -> Result<model::Feed> {
    // Most feeds need no mending, so parsing does not wait to learn that.
    let (as_written, mended) = thread::scope(|scope| {
        let mending = scope.spawn(|| mend(text));
        (run_parser(text), mending.join())
    });
    let mended = mended.map_err(|_| not_a_feed("its markup is broken"))?;
    let feed = match &mended.text {
        Some(text) => run_parser(text)?,
        None => as_written?,
    };
    let missed = mended.item_count.saturating_sub(feed.entries.len());
    if missed > 0 {
        return Err(not_a_feed(format!(
            "{missed} of its {} items are misplaced or misspelt; a feed validator will show where",
            mended.item_count
        )));
    }
    Ok(feed)
}

fn run_parser(text: &str) -> Result<model::Feed> {
    let parse = || {
        Builder::new()
            // The parser would make up ids, some of them at random.
            .id_generator(|_, _, _| String::new())
            .sanitize_content(false)
            .build()
            .parse(text.as_bytes())
    };
    std::panic::catch_unwind(parse)
        .map_err(|_| not_a_feed("a stray declaration"))?
        .map_err(not_a_feed)
}

fn not_a_feed(cause: impl Display) -> Error {
    Error::Unusable(format!("not a whole RSS, Atom or JSON feed ({cause})"))
}

fn page_link(links: &[Link]) -> Option<&str> {
    let is_page = |link: &&Link| {
        link.rel.as_deref().is_none_or(|rel| rel == "alternate") && link.target.is_none()
    };
    links
        .iter()
        .filter(is_page)
        .map(|link| link.href.trim())
        .find(|href| !href.is_empty())
}

/// Trimmed, with LF for CRLF. `None` if nothing is left.
fn tidy(text: &str) -> Option<String> {
    match text.trim() {
        "" => None,
        text if text.contains('\r') => Some(text.replace("\r\n", "\n")),
        text => Some(text.into()),
    }
}

fn text_of(text: &Option<model::Text>) -> Option<String> {
    tidy(&text.as_ref()?.content)
}

fn entry(entry: model::Entry, base: Option<&Url>) -> Entry {
    let resolve = |link: &str| {
        Url::options()
            .base_url(base)
            .parse(link)
            .map_or(link.into(), String::from)
    };
    let author = entry.authors.first();
    let attached = entry
        .links
        .iter()
        .filter(|link| link.rel.as_deref() == Some("enclosure"))
        .map(|link| resolve(&link.href));
    let media_files = entry
        .media
        .iter()
        .flat_map(|media| &media.content)
        .filter_map(|file| Some(file.url.as_ref()?.to_string()));
    let media_description = || {
        let mut media = entry.media.iter();
        media.find_map(|media| text_of(&media.description))
    };
    Entry {
        guid: tidy(&entry.id),
        link: page_link(&entry.links).map(resolve),
        title: text_of(&entry.title),
        published: entry
            .published
            .map(|time| Time::from_millis(time.timestamp_millis())),
        updated: entry
            .updated
            .map(|time| Time::from_millis(time.timestamp_millis())),
        summary: text_of(&entry.summary).or_else(media_description),
        content: entry
            .content
            .as_ref()
            .and_then(|content| tidy(content.body.as_ref()?)),
        author_id: author.and_then(|author| author.email.clone().or(author.uri.clone())),
        author_name: author.and_then(|author| author.name.clone()),
        enclosures: attached.chain(media_files).collect(),
    }
}
