//! What is reported to a consumer, and what it acks.

use std::fmt;
use std::str::FromStr;

use headwater_core::Time;
use headwater_core::git::ObjectId;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One thing that a consumer has not acked.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub consumer: String,
    /// For a post that only the feed shows, a guess.
    pub path: String,
    pub kind: Kind,
    pub actionable: bool,
    /// `tree`, `rss` or `tree+rss`.
    pub source: &'static str,
    pub time: Option<Time>,
    pub title: String,
    pub version: Version,
}

/// How a page differs from a consumer's cursor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    New,
    Modified,
    Deleted,
    /// The page has no counterpart in the mirror of this name.
    Missing(String),
    RssOnly,
}

/// Says all that an ack needs to know, so that acking takes no network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    Blob(ObjectId),
    Deleted,
    /// The page, at a time when it had no mirror.
    Unmirrored(ObjectId),
    /// A post that is worked on from the feed. When its file appears, it is not new again.
    Post(String),
    /// A post that is only noted. When its file appears, it is new.
    Noted(String),
}

/// A page at the version that was reported, as it is given back to `ack` and `show`.
#[derive(Clone, Debug)]
pub struct PageVersion {
    pub path: String,
    pub version: Version,
}

impl Version {
    pub fn blob(&self) -> Option<ObjectId> {
        match self {
            Self::Blob(id) | Self::Unmirrored(id) => Some(*id),
            Self::Deleted | Self::Post(_) | Self::Noted(_) => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New => f.write_str("new"),
            Self::Modified => f.write_str("modified"),
            Self::Deleted => f.write_str("deleted"),
            Self::Missing(mirror) => write!(f, "missing_{mirror}"),
            Self::RssOnly => f.write_str("rss_only"),
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fixed = [Self::New, Self::Modified, Self::Deleted, Self::RssOnly]
            .into_iter()
            .find(|kind| kind.to_string() == text.trim());
        fixed
            .or_else(|| Some(Self::Missing(text.trim().strip_prefix("missing_")?.into())))
            .ok_or_else(|| {
                format!(
                    "`{text}` is not a kind: new, modified, deleted, missing_MIRROR or rss_only"
                )
            })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blob(id) => write!(f, "{id}"),
            Self::Deleted => f.write_str("deleted"),
            Self::Unmirrored(id) => write!(f, "missing:{id}"),
            Self::Post(url) => f.write_str(url),
            Self::Noted(url) => write!(f, "noted:{url}"),
        }
    }
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text.split_once(':') {
            None if text == "deleted" => Ok(Self::Deleted),
            None => text.parse().map(Self::Blob).map_err(drop),
            Some(("missing", id)) => id.parse().map(Self::Unmirrored).map_err(drop),
            Some(("noted", url)) => Ok(Self::Noted(url.into())),
            Some(("http" | "https", _)) => Ok(Self::Post(text.into())),
            Some(_) => Err(()),
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        headwater_core::deserialize_parsed(deserializer)
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
