//! A feed's items. Feeds repeat and rewrite their guids, so by default an item is known by its link.

use std::borrow::Cow;
use std::collections::HashSet;

use headwater_core::{Digest, Failure, Result};
use headwater_snapshot::{Completeness, Instant};
use headwater_upstream::feed::{Entry, Location};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use url::Url;

use crate::row::Row;
use crate::unsigned::unsigned;
use crate::{Export, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Link,
    Guid,
}

#[derive(Serialize)]
struct Content<'a> {
    link: Option<Cow<'a, str>>,
    title: &'a Option<String>,
    summary: Option<Cow<'a, str>>,
    content: Option<Cow<'a, str>>,
    author_id: &'a Option<String>,
    enclosures: Vec<Cow<'a, str>>,
}

#[derive(Serialize)]
struct Labels<'a> {
    guid: &'a Option<String>,
    author_name: &'a Option<String>,
    updated_at: Option<Instant>,
    enclosure_urls: &'a [String],
}

pub async fn read(
    input: &str,
    key: Key,
    source_key: Option<String>,
    window: &Window,
) -> Result<Export> {
    let location = Location::parse(input).map_err(Failure::usage)?;
    let feed = location.read(None).await.map_err(|error| {
        Failure::new(error)
            .hint("Check the path or URL. It must be the feed itself, not its web page")
    })?;
    let (address, captured_at) = match &location {
        Location::File(path) => (feed.home, window.capture_of([path.as_path()])),
        Location::Web { url, .. } => (Some(url.to_string()), window.capture_of([])),
    };
    let nameless = || {
        Failure::usage("the feed names neither itself nor its site")
            .hint("Give --source-key, and keep to it")
    };
    let source_key = source_key
        .or(address.as_deref().map(key_for))
        .ok_or_else(nameless)?;

    let mut rows: Vec<_> = feed
        .entries
        .par_iter()
        .map(|entry| row_of(entry, key, feed.site.as_ref()).map(|row| (row, entry)))
        .collect::<Result<_>>()?;
    // Over the whole feed, so that an id does not depend on the window.
    let shares_keys = tell_apart(&mut rows, |entry, _| {
        if key == Key::Link {
            entry.guid.clone()
        } else {
            entry.link.clone()
        }
    });
    tell_apart(&mut rows, |_, row| {
        Some(format!(
            "{:.12}",
            Digest::of(format!(
                "{} {:?}",
                row.sha256,
                row.occurred_at.map(|at| at.to_string())
            ))
        ))
    });
    let rows = rows
        .into_iter()
        .map(|(row, _)| row)
        .filter(|row| window.keeps(row.occurred_at, captured_at));

    let mut export = Export::new(
        "feed",
        source_key,
        window,
        captured_at,
        rows.unique_by(|row| row.id.clone()).collect(),
    )?;
    if shares_keys && key == Key::Link {
        export
            .warnings
            .push("several items have the same link; `--key guid` may give steadier ids".into());
    }
    if let Some(guid) = feed
        .entries
        .iter()
        .filter_map(|entry| entry.guid.as_ref())
        .duplicates()
        .next()
    {
        export.warnings.push(format!(
            "several items have the guid `{guid}`; they are told apart by link"
        ));
    }
    Ok(export.judged((Completeness::Partial, "a feed is a sliding window")))
}

/// A private feed has its secret in its address, so only the host is spelt out.
fn key_for(address: &str) -> String {
    let url = Url::parse(address).ok();
    let place = url.as_ref().map_or(address, |url| {
        &url[url::Position::BeforeHost..url::Position::AfterQuery]
    });
    format!(
        "feed:{}:{:.12}",
        url.as_ref().and_then(Url::host_str).unwrap_or("unnamed"),
        Digest::of(place)
    )
}

fn row_of(entry: &Entry, key: Key, site: Option<&Url>) -> Result<Row> {
    let Entry {
        guid,
        title,
        author_id,
        author_name,
        enclosures,
        ..
    } = entry;
    let [link, summary, content] =
        [&entry.link, &entry.summary, &entry.content].map(|text| text.as_deref().map(unsigned));
    // Podcasts often give every episode the site's own link.
    let own_link = link
        .as_deref()
        .filter(|link| site.is_none_or(|site| site.as_str() != *link) || guid.is_none());
    let guid_id = guid.as_deref().map(unsigned);
    let id = if key == Key::Link {
        own_link.or(guid_id.as_deref())
    } else {
        guid_id.as_deref().or(own_link)
    }
    .map(str::to_owned);
    let labels = Labels {
        guid,
        author_name,
        updated_at: entry.updated.map(Into::into),
        enclosure_urls: enclosures,
    };
    let said = Content {
        link,
        title,
        summary,
        content,
        author_id,
        enclosures: enclosures.iter().map(|url| unsigned(url)).collect(),
    };
    let mut row = Row::new(
        String::new(),
        entry.published.or(entry.updated).map(Into::into),
        &said,
        &labels,
    )?;
    row.id = id.unwrap_or_else(|| format!("sha256:{}", row.sha256));
    Ok(row)
}

/// Adds a mark to every id that different items share, and says if any did. Position plays no part.
fn tell_apart(rows: &mut [(Row, &Entry)], mark: impl Fn(&Entry, &Row) -> Option<String>) -> bool {
    let distinct = rows
        .iter()
        .map(|(row, entry)| (row.id.clone(), row.sha256, row.occurred_at, &entry.guid))
        .unique();
    let shared: HashSet<_> = distinct.map(|(id, ..)| id).duplicates().collect();
    for (row, entry) in rows.iter_mut().filter(|(row, _)| shared.contains(&row.id)) {
        row.id += &mark(entry, row)
            .map(|mark| format!("#{}", unsigned(&mark)))
            .unwrap_or_default();
    }
    !shared.is_empty()
}
