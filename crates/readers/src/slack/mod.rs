//! A Slack workspace export.

mod archive;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use archive::Archive;
use headwater_core::{Failure, Result, excerpt};
use headwater_snapshot::{Completeness, Instant};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::row::{self, Attachment, MessageLabels, Row};
use crate::unsigned::steady;
use crate::{Export, Window};

const CHANNEL_LISTS: [&str; 4] = ["channels.json", "groups.json", "mpims.json", "dms.json"];
/// The fields of a link preview or a bot's card that say something.
const CARD_FIELDS: [&str; 5] = ["pretext", "title", "text", "fields", "blocks"];

#[derive(Deserialize)]
struct Channel {
    id: String,
    name: Option<String>,
}

#[derive(Deserialize)]
struct User {
    id: String,
    team_id: Option<String>,
    name: Option<String>,
    #[serde(default)]
    profile: Profile,
}

#[derive(Default, Deserialize)]
struct Profile {
    display_name: Option<String>,
    real_name: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    /// Text, as a double would round it.
    ts: String,
    subtype: Option<String>,
    user: Option<String>,
    bot_id: Option<String>,
    username: Option<String>,
    user_profile: Option<Profile>,
    team: Option<String>,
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
    fn name(&self) -> Option<&str> {
        [&self.display_name, &self.real_name]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .find(|name| !name.is_empty())
    }
}

/// With no `channel`, reads them all.
pub fn read(
    input: &Path,
    channel: Option<&str>,
    source_key: Option<String>,
    window: &Window,
) -> Result<Export> {
    let archive = Archive::open(input)?;
    let users: Vec<User> = archive.list("users.json")?;
    let all: Vec<Channel> = CHANNEL_LISTS
        .iter()
        .map(|name| archive.list(name))
        .flatten_ok()
        .try_collect()?;
    let channels = match channel {
        Some(wanted) => vec![find(&all, wanted)?],
        None => all.iter().collect(),
    };
    let mut names: HashMap<_, _> = users
        .iter()
        .filter_map(|u| Some((&u.id[..], u.profile.name().or(u.name.as_deref())?)))
        .collect();
    names.extend(
        all.iter()
            .filter_map(|channel| Some((&channel.id[..], channel.name.as_deref()?))),
    );

    let (mut rows, mut teams) = (
        Vec::new(),
        users
            .iter()
            .filter_map(|user| user.team_id.clone())
            .counts(),
    );
    let has_users = !teams.is_empty();
    for channel in &channels {
        // A reply is filed under its own day, so every day is read for the threads that replies belong to.
        let days = archive.days_of(channel.name.as_ref().unwrap_or(&channel.id));
        let mut messages = days
            .into_par_iter()
            .map(|day| archive.list::<Message>(day))
            .collect::<Result<Vec<_>>>()?;
        for record in messages
            .iter_mut()
            .flatten()
            .filter(|record| record.subtype.as_deref() == Some("message_deleted"))
        {
            if let Some(ts) = record.deleted_ts.take() {
                (record.ts, record.subtype) = (ts, Some("tombstone".into()));
            }
        }
        let by_ts: HashMap<_, _> = messages
            .iter()
            .flatten()
            .map(|message| (&message.ts[..], message))
            .collect();
        if !has_users {
            by_ts
                .values()
                .filter_map(|message| message.team.clone())
                .for_each(|team| *teams.entry(team).or_default() += 1);
        }
        let made = by_ts
            .par_iter()
            .map(|(_, message)| row_of(message, channel, &by_ts, &names, window).transpose());
        rows.extend(made.flatten().collect::<Result<Vec<_>>>()?);
    }
    // Guests from other workspaces have teams of their own.
    let team = teams
        .into_iter()
        .max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0)))
        .map(|(team, _)| team);
    let own_key = team.map(|team| {
        format!(
            "slack:{team}{}",
            channel
                .map(|_| format!("/{}", channels[0].id))
                .unwrap_or_default()
        )
    });
    let key = source_key.or(own_key).ok_or_else(|| {
        Failure::usage(format!("{} names no team", input.display()))
            .hint("Give --source-key, such as `slack:T0123`, and keep to it")
    })?;

    let captured_at = window.captured_at.unwrap_or(
        archive
            .written_at
            .map_or(window.now, |at| at.min(window.now)),
    );
    let mut export = Export::new("slack", key, window, captured_at, rows)?;
    let is_listed = |folder: &&str| {
        all.iter()
            .any(|channel| channel.name.as_ref().unwrap_or(&channel.id) == folder)
    };
    let strays = archive
        .folders()
        .filter(|folder| !is_listed(folder))
        .join(", ");
    if strays.is_empty() {
        return Ok(export.judged((
            Completeness::Unknown,
            "a Slack export does not say which dates it covers",
        )));
    }
    export.warnings.push(format!(
        "these folders match no channel in the export's lists, and were not read: {strays}"
    ));
    Ok(export.judged((
        Completeness::Partial,
        "some folders of the export match no channel",
    )))
}

fn find<'a>(all: &'a [Channel], wanted: &str) -> Result<&'a Channel> {
    let name = wanted.trim_start_matches('#');
    all.iter()
        .find(|channel| channel.id == wanted || channel.name.as_deref() == Some(name))
        .ok_or_else(|| {
            let names = all
                .iter()
                .map(|channel| channel.name.as_ref().unwrap_or(&channel.id))
                .take(30)
                .join(", ");
            Failure::new(format!("the export has no channel `{wanted}`"))
                .hint(format!("Its channels include {names}"))
        })
}

fn time_of(ts: &str) -> Option<Instant> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, "0"));
    Instant::from_unix(
        seconds.parse().ok()?,
        fraction
            .parse::<u32>()
            .ok()?
            .checked_mul(10u32.pow(9u32.checked_sub(fraction.len() as u32)?))?,
    )
}

fn row_of(
    message: &Message,
    channel: &Channel,
    by_ts: &HashMap<&str, &Message>,
    names: &HashMap<&str, &str>,
    window: &Window,
) -> Result<Option<Row>> {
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
    let (content, mention_names) = plain_text(message.text.as_deref().unwrap_or_default(), names);
    let card = |card: &Value| match CARD_FIELDS.iter().any(|key| card.get(key).is_some()) {
        true => CARD_FIELDS
            .iter()
            .filter_map(|&key| Some((key, steady(card.get(key)?))))
            .collect(),
        false => serde_json::json!({ "text": card["fallback"] }),
    };
    // A person's rich text only repeats `text`. A bot's `text` is often a stand-in for its blocks.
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
        embeds: message
            .attachments
            .iter()
            .flatten()
            .map(card)
            .chain(blocks)
            .collect(),
        deleted: message.subtype.as_deref() == Some("tombstone"),
    };
    let on_message = || {
        message
            .user_profile
            .as_ref()
            .and_then(Profile::name)
            .or(message.username.as_deref())
    };
    let labels = MessageLabels {
        channel_name: channel.name.as_deref(),
        author_name: author
            .and_then(|id| names.get(id).copied())
            .or_else(on_message),
        author_bot: message.bot_id.is_some(),
        thread_name: parent_ts
            .and_then(|ts| Some(excerpt(&plain_text(by_ts.get(ts)?.text.as_ref()?, names).0))),
        mention_names,
        ..Default::default()
    };
    Row::new(id, Some(time), &said, &labels).map(Some)
}

/// Undoes Slack's escapes, and moves the names in `<@U1|name>` and `<#C1|name>` out of the text.
fn plain_text<'a>(
    text: &'a str,
    names: &HashMap<&str, &str>,
) -> (Cow<'a, str>, BTreeMap<String, String>) {
    let mut mentioned = BTreeMap::new();
    if !text.contains(['<', '&']) {
        return (text.into(), mentioned);
    }
    let pieces = text.split('<').enumerate().map(|(n, piece)| {
        let Some((mention, rest)) = piece
            .split_once('>')
            .filter(|_| n > 0 && (piece.starts_with(['@', '#']) || piece.starts_with("!subteam")))
        else {
            return piece.into();
        };
        let (target, label) = mention.split_once('|').unwrap_or((mention, ""));
        let name = names
            .get(&target[1..])
            .copied()
            .or(Some(label))
            .filter(|name| !name.is_empty());
        mentioned.extend(name.map(|name| (target[1..].to_owned(), name.to_owned())));
        format!("{target}>{rest}")
    });
    let text = pieces
        .collect_vec()
        .join("<")
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&");
    (text.into(), mentioned)
}
