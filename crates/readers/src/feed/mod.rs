//! A feed's items.

mod identity;

use std::borrow::Cow;
use std::collections::HashSet;

use headwater_core::{Digest, Failure, Result};
use headwater_snapshot::Instant;
use headwater_upstream::feed::{Entry, Feed, Location};
use identity::Identity;
pub use identity::Key;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use url::Url;

use crate::export::Proof;
use crate::row::Row;
use crate::unsigned::unsigned;
use crate::{Export, Window};

/// A row whose id other items may still share.
struct Candidate<'a> {
    row: Row,
    guid: Option<&'a str>,
    suffix: Option<String>,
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
        Location::File(path) => (feed.home.clone(), window.capture_of([path.as_path()])),
        Location::Web { url, .. } => (Some(url.to_string()), window.capture_of([])),
    };
    let nameless = || {
        Failure::usage("the feed names neither itself nor its site")
            .hint("Give --source-key, and keep to it")
    };
    let source_key = source_key
        .or(address.as_deref().map(key_for))
        .ok_or_else(nameless)?;

    let mut candidates: Vec<_> = feed
        .entries
        .par_iter()
        .map(|entry| candidate(entry, &feed, key))
        .collect::<Result<_>>()?;
    // Over the whole feed, so that an id does not depend on the interval.
    let shares_keys = tell_apart(&mut candidates, |candidate| candidate.suffix.clone());
    tell_apart(&mut candidates, |Candidate { row, .. }| {
        let time = row.occurred_at.map(|time| time.to_string());
        let hash = Digest::of(format!("{} {time:?}", row.sha256));
        Some(format!("{hash:.12}"))
    });
    let rows = candidates
        .into_iter()
        .map(|candidate| candidate.row)
        .filter(|row| window.keeps(row.occurred_at, captured_at))
        .unique_by(|row| row.id.clone())
        .collect();

    let mut export = Export::new("feed", source_key, window, captured_at, rows)?;
    export.proof = Proof::partial("a feed is a sliding window");
    export.warn_if_all_are_outside(feed.entries.len());
    if shares_keys && key == Key::Link {
        export
            .warnings
            .push("several items have the same link; `--key guid` may give steadier ids".into());
    }
    let guids = feed.entries.iter().filter_map(|entry| entry.guid.as_ref());
    if let Some(guid) = guids.duplicates().next() {
        export.warnings.push(format!(
            "several items have the guid `{guid}`; they are told apart by link"
        ));
    }
    Ok(export)
}

/// A private feed has its secret in its address, so only the host is spelt out.
fn key_for(address: &str) -> String {
    let url = Url::parse(address).ok();
    let place = url.as_ref().map_or(address, |url| {
        &url[url::Position::BeforeHost..url::Position::AfterQuery]
    });
    let host = url.as_ref().and_then(Url::host_str).unwrap_or("unnamed");
    format!("feed:{host}:{:.12}", Digest::of(place))
}

fn candidate<'a>(entry: &'a Entry, feed: &Feed, key: Key) -> Result<Candidate<'a>> {
    let said = Content {
        link: entry.link.as_deref().map(unsigned),
        title: &entry.title,
        summary: entry.summary.as_deref().map(unsigned),
        content: entry.content.as_deref().map(unsigned),
        author_id: &entry.author_id,
        enclosures: entry.enclosures.iter().map(|url| unsigned(url)).collect(),
    };
    let labels = Labels {
        guid: &entry.guid,
        author_name: &entry.author_name,
        updated_at: entry.updated.map(Into::into),
        enclosure_urls: &entry.enclosures,
    };
    let time = entry.published.or(entry.updated).map(Into::into);
    let mut row = Row::new(String::new(), time, &said, &labels)?;
    let Identity { id, suffix } = Identity::of(entry, feed, key);
    row.id = id.unwrap_or_else(|| format!("sha256:{}", row.sha256));
    Ok(Candidate {
        row,
        guid: entry.guid.as_deref(),
        suffix,
    })
}

/// Adds a suffix to every id that different items share, and says if any did. Position plays no
/// part.
fn tell_apart(
    candidates: &mut [Candidate],
    suffix_of: impl Fn(&Candidate) -> Option<String>,
) -> bool {
    let shared: HashSet<String> = candidates
        .iter()
        .unique_by(|Candidate { row, guid, .. }| (&row.id, row.sha256, row.occurred_at, guid))
        .map(|candidate| &candidate.row.id)
        .duplicates()
        .cloned()
        .collect();
    for candidate in candidates {
        if shared.contains(&candidate.row.id)
            && let Some(suffix) = suffix_of(candidate)
        {
            candidate.row.id += &format!("#{suffix}");
        }
    }
    !shared.is_empty()
}
