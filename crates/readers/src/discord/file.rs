//! One file of DiscordChatExporter's JSON, and the other parts of its export.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use headwater_snapshot::Instant;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File<'a> {
    pub guild: Named<'a>,
    #[serde(borrow)]
    pub channel: Named<'a>,
    date_range: Option<WrittenRange>,
    exported_at: Option<String>,
    pub messages: Vec<Message<'a>>,
    pub message_count: Option<usize>,
}

/// Older exporters wrote these without an offset.
#[derive(Deserialize)]
struct WrittenRange {
    after: Option<String>,
    before: Option<String>,
}

/// The dates that the exporter was asked for. It may have stopped short of them.
#[derive(Default)]
pub(super) struct DateRange {
    pub after: Option<Instant>,
    pub before: Option<Instant>,
}

/// A guild, a channel, a person, an attachment or a sticker.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Named<'a> {
    #[serde(borrow)]
    pub id: Cow<'a, str>,
    #[serde(alias = "fileName")]
    pub name: Option<String>,
    nickname: Option<String>,
    #[serde(default)]
    pub is_bot: bool,
    pub url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    pub id: &'a str,
    pub r#type: Option<&'a str>,
    pub timestamp: Instant,
    pub timestamp_edited: Option<Instant>,
    #[serde(default, borrow)]
    pub content: Cow<'a, str>,
    pub author: Option<Named<'a>>,
    #[serde(default)]
    pub attachments: Vec<Named<'a>>,
    #[serde(default)]
    pub stickers: Vec<Named<'a>>,
    #[serde(default)]
    pub mentions: Vec<Named<'a>>,
    #[serde(default)]
    pub embeds: Vec<Value>,
    pub forwarded_message: Option<Value>,
    pub reference: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reference {
    pub message_id: Option<String>,
}

impl File<'_> {
    /// `None` if it is not given, or has no offset.
    pub fn date_range(&self) -> Option<DateRange> {
        let written = self.date_range.as_ref()?;
        let bound = |text: &Option<String>| text.as_deref().map(str::parse).transpose().ok();
        Some(DateRange {
            after: bound(&written.after)?,
            before: bound(&written.before)?,
        })
    }

    pub fn exported_at(&self) -> Option<Instant> {
        self.exported_at.as_ref()?.parse().ok()
    }
}

impl Named<'_> {
    pub fn display_name(&self) -> Option<&str> {
        self.nickname.as_deref().or(self.name.as_deref())
    }
}

/// A partitioned export goes on in `NAME [part 2].json` and so on.
pub(super) struct Part {
    pub path: PathBuf,
    pub number: usize,
    name: String,
}

impl Part {
    fn at(path: PathBuf) -> Self {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (name, number) = stem
            .strip_suffix(']')
            .and_then(|stem| stem.rsplit_once(" [part "))
            .and_then(|(name, number)| Some((name, number.parse().ok()?)))
            .unwrap_or((&stem, 1));
        Self {
            name: name.to_owned(),
            number,
            path,
        }
    }

    /// `input` and the other parts beside it, in order. One part alone would look like deletions.
    pub fn all_of(input: &Path) -> Vec<Self> {
        let given = Self::at(input.into());
        if !input.is_file() {
            return vec![given];
        }
        let siblings = input.with_file_name(".").read_dir().into_iter().flatten();
        let mut parts: Vec<_> = siblings
            .flatten()
            .map(|entry| Self::at(entry.path()))
            .filter(|other| other.path.extension() == input.extension())
            .filter(|other| other.name == given.name && other.number != given.number)
            .collect();
        parts.push(given);
        parts.sort_by_key(|part| part.number);
        parts
    }
}
