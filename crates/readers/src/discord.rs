//! DiscordChatExporter's JSON.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::{Completeness, Instant, Interval, Scope, files};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::row::{self, Attachment, MessageLabels, Row};
use crate::unsigned::{steady, unsigned};
use crate::{Export, Window};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    guild: Named<'a>,
    #[serde(borrow)]
    channel: Named<'a>,
    date_range: Option<DateRange>,
    exported_at: Option<String>,
    messages: Vec<Message<'a>>,
    message_count: Option<usize>,
}

/// Older exporters wrote these without an offset.
#[derive(Deserialize)]
struct DateRange {
    after: Option<String>,
    before: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(alias = "fileName")]
    name: Option<String>,
    nickname: Option<String>,
    #[serde(default)]
    is_bot: bool,
    url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    id: &'a str,
    r#type: Option<&'a str>,
    timestamp: Instant,
    timestamp_edited: Option<Instant>,
    #[serde(default, borrow)]
    content: Cow<'a, str>,
    author: Option<Named<'a>>,
    #[serde(default)]
    attachments: Vec<Named<'a>>,
    #[serde(default)]
    stickers: Vec<Named<'a>>,
    #[serde(default)]
    mentions: Vec<Named<'a>>,
    #[serde(default)]
    embeds: Vec<Value>,
    forwarded_message: Option<Value>,
    reference: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    message_id: Option<String>,
}

impl File<'_> {
    fn range(&self) -> Option<(Option<Instant>, Option<Instant>)> {
        let bound = |text: &Option<String>| text.as_deref().map(str::parse).transpose().ok();
        self.date_range
            .as_ref()
            .and_then(|range| Some((bound(&range.after)?, bound(&range.before)?)))
    }
}

pub fn read(input: &Path, window: &Window) -> Result<Export> {
    let (paths, has_gap) = parts_of(input);
    let hinted =
        |failure: Failure| failure.hint("Give one channel's whole export: a file in JSON format");
    let read = |path: &PathBuf| {
        headwater_core::read_text(files::open(path)?)
            .at(path)
            .map_err(hinted)
    };
    let texts: Vec<_> = paths.iter().map(read).try_collect()?;
    let parse =
        |(text, path): (_, &PathBuf)| serde_json::from_str::<File>(text).at(path).map_err(hinted);
    let mut files: Vec<_> = texts
        .iter()
        .map(String::as_str)
        .zip(&paths)
        .map(parse)
        .try_collect()?;
    // Parts that an earlier, longer export left behind would bring deleted messages back.
    let made_at = |file: &File| {
        file.exported_at
            .as_ref()
            .and_then(|time| time.parse::<Instant>().ok())
    };
    let exported_at = files.first().and_then(made_at);
    files.retain(|file| made_at(file) >= exported_at);
    let Some(first) = files
        .first()
        .filter(|_| files.iter().map(|file| &file.channel.id).all_equal())
    else {
        return Err(Failure::new(format!(
            "the parts of {} are of different channels",
            input.display()
        )));
    };
    let (after, before) = first.range().unwrap_or_default();
    let window = &Window {
        since: window.since.or(after),
        before: window.before.or(before),
        ..*window
    };
    let captured_at = window
        .captured_at
        .or(exported_at)
        .unwrap_or_else(|| window.capture_of(paths.iter().map(PathBuf::as_path)));

    let messages = files
        .iter()
        .flat_map(|file| &file.messages)
        .filter(|message| window.contains(message.timestamp));
    let messages = messages.unique_by(|message| message.id).collect_vec();
    let rows = messages
        .into_par_iter()
        .map(|message| row_of(message, &first.channel))
        .collect::<Result<_>>()?;
    let key = format!("discord:{}:{}", first.guild.id, first.channel.id);
    let export = Export::new("discord", key, window, captured_at, rows)?;
    let verdict = if has_gap {
        (Completeness::Partial, "a part of the export is missing")
    } else {
        judge(&files, exported_at, export.interval)
    };
    // The exporter writes each thread as a channel of its own.
    Ok(Export {
        scope: Scope::WithoutThreads,
        ..export.judged(verdict)
    })
}

/// A partitioned export goes on in `NAME [part 2].json` and so on. One part alone would look like deletions.
fn parts_of(input: &Path) -> (Vec<PathBuf>, bool) {
    let place_of = |path: &Path| {
        let stem = path
            .file_stem()?
            .to_str()
            .filter(|_| path.extension() == input.extension())?;
        let numbered = stem
            .strip_suffix(']')
            .and_then(|stem| stem.rsplit_once(" [part "));
        let (name, number) = numbered
            .and_then(|(name, number)| Some((name, number.parse().ok()?)))
            .unwrap_or((stem, 1usize));
        Some((name.to_owned(), number))
    };
    let Some((name, number)) = place_of(input).filter(|_| input.is_file()) else {
        return (vec![input.into()], false);
    };
    let siblings = input
        .with_file_name(".")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let others = siblings.filter_map(|path| {
        Some((
            place_of(&path)
                .filter(|other| other.0 == name && other.1 != number)?
                .1,
            path,
        ))
    });
    let (numbers, paths): (Vec<_>, Vec<_>) =
        others.chain([(number, input.into())]).sorted().unzip();
    (
        paths,
        numbers
            .into_iter()
            .zip(1..)
            .any(|(number, expected)| number != expected),
    )
}

fn judge(
    files: &[File],
    exported_at: Option<Instant>,
    wanted: Interval,
) -> (Completeness, &'static str) {
    for file in files {
        let (Some((after, before)), Some(exported_at)) = (file.range(), exported_at) else {
            return (
                Completeness::Unknown,
                "the export does not give its date range and its time",
            );
        };
        if file
            .message_count
            .is_some_and(|count| count != file.messages.len())
        {
            return (
                Completeness::Partial,
                "the export does not hold as many messages as it says",
            );
        } else if after.is_some_and(|after| after > wanted.start)
            || before.is_some_and(|before| before < wanted.end)
        {
            return (
                Completeness::Partial,
                "the export's date range does not contain the interval",
            );
        } else if exported_at < wanted.end {
            return (
                Completeness::Partial,
                "the export was made before the interval ended",
            );
        }
    }
    (
        Completeness::Complete,
        "the export's date range contains the interval",
    )
}

fn row_of(message: &Message, channel: &Named) -> Result<Row> {
    let shown = |person: &Named| person.nickname.clone().or(person.name.clone());
    let mut content = unsigned(&message.content);
    let names = message
        .mentions
        .iter()
        .filter_map(|person| Some((shown(person)?, &person.id)));
    // The exporter writes a mention as the name of the day. Longest first, so that `Jo` does not take `Joan`.
    let mention_names = names
        .sorted_by_key(|(name, _)| std::cmp::Reverse(name.len()))
        .map(|(name, id)| {
            content = replace_whole(&content, &format!("@{name}"), &format!("<@{id}>")).into();
            (id.to_string(), name)
        });
    let mention_names = mention_names.collect();
    let (author, files) = (
        message.author.as_ref(),
        message.attachments.iter().chain(&message.stickers),
    );
    let said = row::Message {
        channel_id: &channel.id,
        author_id: author.map(|author| &*author.id),
        message_type: message.r#type,
        content: &content,
        edited_at: message.timestamp_edited,
        reply_to_message_id: message
            .reference
            .as_ref()
            .and_then(|reference| reference.message_id.as_deref()),
        attachments: files
            .map(|file| Attachment {
                id: &file.id,
                name: file.name.as_deref(),
            })
            .collect(),
        embeds: message
            .embeds
            .iter()
            .chain(&message.forwarded_message)
            .map(steady)
            .collect(),
        ..Default::default()
    };
    let labels = MessageLabels {
        channel_name: channel.name.as_deref(),
        author_name: author
            .and_then(|author| author.nickname.as_deref().or(author.name.as_deref())),
        author_bot: author.is_some_and(|author| author.is_bot),
        mention_names,
        attachment_urls: message
            .attachments
            .iter()
            .filter_map(|file| Some(unsigned(file.url.as_ref()?).into()))
            .collect(),
        ..Default::default()
    };
    Row::new(message.id.into(), Some(message.timestamp), &said, &labels)
}

/// Replaces `name` where it is not the start of a longer word.
fn replace_whole(text: &str, name: &str, with: &str) -> String {
    let mut pieces = text.split(name);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        done + if piece.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            name
        } else {
            with
        } + piece
    })
}
