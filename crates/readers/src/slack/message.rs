//! A channel's messages as Slack exports them, and their rows.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use headwater_core::{Failure, Result, excerpt};
use headwater_snapshot::Instant;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::Window;
use crate::row::{self, Attachment, MessageLabels, Row};
use crate::unsigned::steady;

/// The fields of a link preview or a bot's card that say something.
const CARD_FIELDS: [&str; 5] = ["pretext", "title", "text", "fields", "blocks"];

#[derive(Deserialize)]
pub(super) struct Channel {
    pub id: String,
    pub name: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Profile {
    display_name: Option<String>,
    real_name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    /// Text, as a double would round it.
    ts: String,
    subtype: Option<String>,
    user: Option<String>,
    bot_id: Option<String>,
    username: Option<String>,
    user_profile: Option<Profile>,
    pub team: Option<String>,
    text: Option<String>,
    thread_ts: Option<String>,
    edited: Option<Edit>,
    files: Option<Vec<File>>,
    attachments: Option<Vec<Value>>,
    blocks: Option<Vec<Box<serde_json::value::RawValue>>>,
    /// In exports that record deletions, the message that went.
    #[serde(alias = "original_ts")]
    deleted_ts: Option<String>,
}

#[derive(Deserialize)]
struct Edit {
    ts: String,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    id: String,
    name: Option<String>,
}

impl Profile {
    pub fn name(&self) -> Option<&str> {
        [&self.display_name, &self.real_name]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .find(|name| !name.is_empty())
    }
}

impl Channel {
    /// A direct conversation has no name, and is filed under its id.
    pub fn folder(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.id)
    }
}

/// All the messages of one channel.
pub(super) struct Conversation<'a> {
    channel: &'a Channel,
    by_ts: HashMap<&'a str, &'a Message>,
    /// Of users and channels, by id.
    names: &'a HashMap<&'a str, &'a str>,
}

/// A message's text without Slack's escapes, and the names that were taken out of its mentions.
struct PlainText<'a> {
    text: Cow<'a, str>,
    mention_names: BTreeMap<String, String>,
}

impl<'a> Conversation<'a> {
    /// A record of a deletion takes the place of the message that went.
    pub fn new(
        channel: &'a Channel,
        days: &'a mut [Vec<Message>],
        names: &'a HashMap<&'a str, &'a str>,
    ) -> Self {
        for record in days.iter_mut().flatten() {
            if record.subtype.as_deref() == Some("message_deleted")
                && let Some(ts) = record.deleted_ts.take()
            {
                record.ts = ts;
                record.subtype = Some("tombstone".into());
            }
        }
        let messages = days.iter().flatten();
        let by_ts = messages.map(|message| (&message.ts[..], message)).collect();
        Self {
            channel,
            by_ts,
            names,
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.by_ts.values().copied()
    }

    pub fn rows(&self, window: &Window) -> Result<Vec<Row>> {
        self.by_ts
            .par_iter()
            .filter_map(|(_, message)| self.row_of(message, window).transpose())
            .collect()
    }

    /// `None` for a message outside the window.
    fn row_of(&self, message: &Message, window: &Window) -> Result<Option<Row>> {
        let channel = self.channel;
        let id = format!("{}/{}", channel.id, message.ts);
        let time = time_of(&message.ts)
            .ok_or_else(|| Failure::new(format!("message {id} has a `ts` that is not a time")))?;
        if !window.contains(time) {
            return Ok(None);
        }
        // A message gains a `thread_ts` of its own when someone replies. That is no edit.
        let parent_ts = message
            .thread_ts
            .as_deref()
            .filter(|parent| *parent != message.ts);
        let parent = parent_ts.map(|ts| format!("{}/{ts}", channel.id));
        let PlainText {
            text: content,
            mention_names,
        } = self.plain_text(message.text.as_deref().unwrap_or_default());
        let cards = message.attachments.iter().flatten().map(card);
        // A person's rich text only repeats `text`.
        // A bot's `text` is often a stand-in for its blocks.
        let blocks = message
            .blocks
            .iter()
            .flatten()
            .filter(|block| content.is_empty() || !block.get().contains("\"rich_text\""));
        let blocks = blocks.filter_map(|block| Some(steady(&block.get().parse().ok()?)));
        let author = message.user.as_deref().or(message.bot_id.as_deref());
        let said = row::Message {
            channel_id: &channel.id,
            author_id: author,
            message_type: message.subtype.as_deref(),
            content: &content,
            edited_at: message.edited.as_ref().and_then(|edit| time_of(&edit.ts)),
            reply_to_message_id: parent.as_deref(),
            thread_id: parent.as_deref(),
            attachments: message
                .files
                .iter()
                .flatten()
                .map(|file| Attachment {
                    id: &file.id,
                    name: file.name.as_deref(),
                })
                .collect(),
            embeds: cards.chain(blocks).collect(),
            deleted: message.subtype.as_deref() == Some("tombstone"),
        };
        let name_on_message = || {
            let profile = message.user_profile.as_ref();
            profile
                .and_then(Profile::name)
                .or(message.username.as_deref())
        };
        let thread_start = parent_ts.and_then(|ts| self.by_ts.get(ts)?.text.as_ref());
        let labels = MessageLabels {
            channel_name: channel.name.as_deref(),
            author_name: author
                .and_then(|id| self.names.get(id).copied())
                .or_else(name_on_message),
            author_bot: message.bot_id.is_some(),
            thread_name: thread_start.map(|text| excerpt(&self.plain_text(text).text)),
            mention_names,
            ..Default::default()
        };
        Row::new(id, Some(time), &said, &labels).map(Some)
    }

    /// Undoes Slack's escapes, and moves the names in `<@U1|name>` and `<#C1|name>` out of the
    /// text.
    fn plain_text<'t>(&self, text: &'t str) -> PlainText<'t> {
        let mut mention_names = BTreeMap::new();
        if !text.contains(['<', '&']) {
            return PlainText {
                text: text.into(),
                mention_names,
            };
        }
        let mut pieces = text.split('<');
        let mut plain = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            plain.push('<');
            let is_mention = piece.starts_with(['@', '#']) || piece.starts_with("!subteam");
            let Some((mention, rest)) = piece.split_once('>').filter(|_| is_mention) else {
                plain += piece;
                continue;
            };
            let (target, label) = mention.split_once('|').unwrap_or((mention, ""));
            let id = &target[1..];
            let name = self.names.get(id).copied().unwrap_or(label);
            if !name.is_empty() {
                mention_names.insert(id.to_owned(), name.to_owned());
            }
            plain.extend([target, ">", rest]);
        }
        let plain = plain
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&");
        PlainText {
            text: plain.into(),
            mention_names,
        }
    }
}

/// What a link preview or a bot's card says.
fn card(card: &Value) -> Value {
    if CARD_FIELDS.iter().all(|key| card.get(key).is_none()) {
        return serde_json::json!({ "text": card["fallback"] });
    }
    CARD_FIELDS
        .iter()
        .filter_map(|&key| Some((key, steady(card.get(key)?))))
        .collect()
}

fn time_of(ts: &str) -> Option<Instant> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, "0"));
    let missing_digits = 9u32.checked_sub(fraction.len() as u32)?;
    let nanoseconds = 10u32
        .pow(missing_digits)
        .checked_mul(fraction.parse().ok()?)?;
    Instant::from_unix(seconds.parse().ok()?, nanoseconds)
}
