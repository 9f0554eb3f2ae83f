//! A feed's items. Feeds repeat and rewrite their guids, so by default an item is known by its link.

use headwater_core::{Digest, Failure, Result};
use headwater_snapshot::{Completeness, Instant};
use headwater_upstream::feed::{Entry, Location};
use itertools::Itertools;
use serde::Serialize;
use url::Url;

use crate::row::Row;
use crate::{Export, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Link,
    Guid,
}

#[derive(Serialize)]
struct Content<'a> {
    link: &'a Option<String>,
    title: &'a Option<String>,
    summary: &'a Option<String>,
    content: &'a Option<String>,
    author_id: &'a Option<String>,
    /// Without their queries, which hosts sign and count with.
    enclosures: Vec<&'a str>,
}

#[derive(Serialize)]
struct Labels<'a> {
    guid: &'a Option<String>,
    author_name: &'a Option<String>,
    updated_at: Option<Instant>,
}

pub async fn read(input: &str, key: Key, source_key: Option<String>, window: &Window) -> Result<Export> {
    let location = Location::parse(input).map_err(Failure::usage)?;
    let feed = location
        .read(None)
        .await
        .map_err(|error| Failure::new(error).hint("Check that this is the feed, not its web page"))?;
    let (address, captured_at) = match &location {
        Location::File(path) => (feed.home, window.capture_of([path.as_path()])),
        Location::Web { url, .. } => (Some(url.to_string()), window.capture_of([])),
    };
    let nameless = || {
        Failure::usage("the feed names neither itself nor its site").hint("Give --source-key, and keep to it")
    };
    let source_key = source_key.or(address.as_deref().map(key_for)).ok_or_else(nameless)?;

    let mut rows: Vec<_> =
        feed.entries.iter().map(|entry| row_of(entry, key).map(|row| (row, entry))).try_collect()?;
    // Over the whole feed, so that an id does not depend on the window.
    tell_apart(&mut rows, |entry, _| if key == Key::Link { entry.guid.clone() } else { entry.link.clone() });
    tell_apart(&mut rows, |_, row| Some(format!("{:.12}", row.sha256)));
    let rows = rows.into_iter().map(|(row, _)| row).filter(|row| window.keeps(row.occurred_at, captured_at));

    let rows = rows.unique_by(|row| row.id.clone()).collect_vec();
    // A link may hold a subscriber's token, and a watermark goes on pages.
    let watermark = rows.iter().filter_map(|row| row.occurred_at).max().map(|time| time.to_string());
    let mut export = Export { watermark, ..Export::new("feed", source_key, window, captured_at, rows)? };
    if let Some(guid) = feed.entries.iter().filter_map(|entry| entry.guid.as_ref()).duplicates().next() {
        export.warnings.push(format!("several items have the guid `{guid}`; they are told apart by link"));
    }
    Ok(export.judged((Completeness::Partial, "a feed is a sliding window")))
}

/// A private feed has its secret in its address, so only the host is spelt out.
fn key_for(address: &str) -> String {
    let url = Url::parse(address).ok();
    let place =
        url.as_ref().map_or(address, |url| &url[url::Position::BeforeHost..url::Position::AfterQuery]);
    format!("feed:{}:{:.12}", url.as_ref().and_then(Url::host_str).unwrap_or("unnamed"), Digest::of(place))
}

fn row_of(entry: &Entry, key: Key) -> Result<Row> {
    let Entry { guid, link, title, summary, content, author_id, author_name, .. } = entry;
    let enclosures = entry.enclosures.iter().filter_map(|url| url.split('?').next()).collect();
    let labels = Labels { guid, author_name, updated_at: entry.updated.map(Into::into) };
    let time = entry.published.or(entry.updated).map(Into::into);
    let mut row = Row::new(
        String::new(),
        time,
        &Content { link, title, summary, content, author_id, enclosures },
        &labels,
    )?;
    let id = if key == Key::Link { link.as_ref().or(guid.as_ref()) } else { guid.as_ref().or(link.as_ref()) };
    row.id = id.cloned().unwrap_or_else(|| format!("sha256:{}", row.sha256));
    Ok(row)
}

/// Adds a mark to every id that different items share. Position in the feed plays no part.
fn tell_apart(rows: &mut [(Row, &Entry)], mark: impl Fn(&Entry, &Row) -> Option<String>) {
    let holders = rows
        .iter()
        .map(|(row, _)| (row.id.clone(), (row.sha256, row.occurred_at)))
        .unique()
        .map(|(id, _)| id)
        .counts();
    for (row, entry) in rows.iter_mut().filter(|(row, _)| holders[&row.id] > 1) {
        row.id += &mark(entry, row).map(|mark| format!("#{mark}")).unwrap_or_default();
    }
}
