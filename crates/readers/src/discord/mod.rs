//! DiscordChatExporter's JSON.

mod file;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use file::{File, Message, Named, Part};
use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::{Interval, Scope, files};
use itertools::Itertools;
use rayon::prelude::*;

use crate::export::Proof;
use crate::row::{self, Attachment, MessageLabels, Row};
use crate::unsigned::{steady, unsigned};
use crate::{Export, Window};

/// Whether the exporter was given a message filter. Its file does not say, so only the user can.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Unknown,
    NotUsed,
}

pub fn read(input: &Path, filter: Filter, window: &Window) -> Result<Export> {
    let with_hint =
        |failure: Failure| failure.hint("Give one channel's whole export: a file in JSON format");
    let parts = Part::all_of(input);
    let mut texts = Vec::new();
    for part in &parts {
        texts.push(files::read_text(&part.path).map_err(with_hint)?);
    }
    let mut files: Vec<File> = Vec::new();
    let mut has_gap = false;
    for (part, text) in parts.iter().zip(&texts) {
        let file: File = serde_json::from_str(text)
            .at(&part.path)
            .map_err(with_hint)?;
        // Parts that an earlier, longer export left behind would bring deleted messages back.
        if file.exported_at() >= files.first().and_then(File::exported_at) {
            files.push(file);
            has_gap |= part.number != files.len();
        }
    }
    if !files.iter().map(|file| &file.channel.id).all_equal() {
        return Err(with_hint(Failure::new(format!(
            "the parts of {} are of different channels",
            input.display()
        ))));
    }

    let first = &files[0];
    let messages = files
        .iter()
        .flat_map(|file| &file.messages)
        .unique_by(|message| message.id)
        .collect_vec();
    // The file's own range stands in for a missing bound, unless that would drop its messages.
    let range = first.date_range().unwrap_or_default();
    let times = || messages.iter().map(|message| message.timestamp);
    let after = range
        .after
        .filter(|&after| times().all(|time| after <= time));
    let before = range
        .before
        .filter(|&before| times().all(|time| time < before));
    let window = &Window {
        since: window.since.or(after),
        before: window.before.or(before),
        ..*window
    };
    let captured_at = window
        .captured_at
        .or(first.exported_at())
        .unwrap_or_else(|| window.capture_of(parts.iter().map(|part| part.path.as_path())));

    let rows = messages
        .par_iter()
        .filter(|message| window.contains(message.timestamp))
        .map(|message| row_of(message, &first.channel))
        .collect::<Result<_>>()?;
    let key = format!("discord:{}:{}", first.guild.id, first.channel.id);
    let mut export = Export::new("discord", key, window, captured_at, rows)?;
    export.warn_if_all_are_outside(messages.len());
    // The exporter writes each thread as a channel of its own.
    export.scope = Scope::WithoutThreads;
    export.proof = if has_gap {
        Proof::partial("a part of the export is missing")
    } else {
        judge(&files, filter, export.interval)
    };
    Ok(export)
}

/// A run that was filtered or aborted still gives its date range and a count that fits. So a file
/// proves nothing beyond its first and last message, and that only if it was not filtered.
fn judge(files: &[File], filter: Filter, wanted: Interval) -> Proof {
    for file in files {
        let (Some(range), Some(exported_at)) = (file.date_range(), file.exported_at()) else {
            return Proof::unknown("the export does not give its date range and its time");
        };
        if file
            .message_count
            .is_some_and(|count| count != file.messages.len())
        {
            return Proof::partial("the export does not hold as many messages as it says");
        }
        if range.after.is_some_and(|after| after > wanted.start)
            || range.before.is_some_and(|before| before < wanted.end)
        {
            return Proof::partial("the export's date range does not contain the interval");
        }
        if exported_at < wanted.end {
            return Proof::partial("the export was made before the interval ended");
        }
    }
    if filter == Filter::Unknown {
        return Proof::unknown(
            "an export does not show whether it was filtered; if it was not, give --unfiltered",
        );
    }
    let messages = files.iter().flat_map(|file| &file.messages);
    match messages
        .map(|message| message.timestamp)
        .minmax()
        .into_option()
    {
        Some((first, last)) if first < wanted.start && wanted.end <= last => Proof::complete(
            "the export is unfiltered, and has messages on both sides of the interval",
        ),
        Some((first, last)) => Proof::unknown(format!(
            "the export may have been cut short; it proves only an interval that lies between \
             its first and last message, {first} and {last}"
        )),
        None => Proof::unknown("the export has no message, and may have been cut short"),
    }
}

fn row_of(message: &Message, channel: &Named) -> Result<Row> {
    let mut content = unsigned(&message.content);
    let mut mention_names = BTreeMap::new();
    // The exporter writes a mention as the name of the day. The longest goes first, so that `Jo`
    // does not take `Joan`.
    let mentions = message
        .mentions
        .iter()
        .filter_map(|person| Some((person.display_name()?, &person.id)))
        .sorted_by_key(|(name, _)| Reverse(name.len()));
    for (name, id) in mentions {
        content = replace_whole(&content, &format!("@{name}"), &format!("<@{id}>")).into();
        mention_names.insert(id.to_string(), name.to_owned());
    }
    let author = message.author.as_ref();
    let attached = message.attachments.iter().chain(&message.stickers);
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
        attachments: attached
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
        author_name: author.and_then(Named::display_name),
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
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let word_goes_on = piece.starts_with(|c: char| c.is_ascii_alphanumeric());
        replaced += if word_goes_on { name } else { with };
        replaced += piece;
    }
    replaced
}
