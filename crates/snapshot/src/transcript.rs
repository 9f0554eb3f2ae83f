//! Chat rows as text, a file a day.
//!
//! Each message is one line, in time order, under a header of fixed length. So neither an edit nor
//! a later message moves a line that was cited.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use headwater_core::{Failure, Result, excerpt, one_line};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lines::{Block, Blocks, json_problem};
use crate::{Instant, parallel};

#[derive(Deserialize)]
struct Row {
    id: String,
    occurred_at: Option<Instant>,
    payload: Message,
}

type Text = Option<Box<str>>;

#[derive(Deserialize)]
struct Message {
    content: Text,
    author_id: Text,
    author_name: Text,
    #[serde(default)]
    author_bot: Value,
    channel_name: Text,
    thread_id: Text,
    thread_name: Text,
    reply_to_message_id: Text,
    edited_at: Text,
    deleted_at: Text,
    #[serde(default)]
    deleted: bool,
    #[serde(default)]
    attachments: Value,
    #[serde(default)]
    embeds: Vec<Value>,
    #[serde(default)]
    mention_names: BTreeMap<String, String>,
}

/// A file that was written, and how many messages it holds.
#[derive(Serialize)]
pub struct Day {
    pub file: PathBuf,
    pub messages: usize,
}

/// What one line needs to know of all the others.
struct Chat<'a> {
    by_id: HashMap<&'a str, &'a Row>,
    /// Display names that more than one author has.
    shared_names: HashSet<&'a str>,
    has_several_channels: bool,
}

/// Where inputs hold the same id, the last one counts.
pub fn write(inputs: &[PathBuf], folder: &Path, title: &str) -> Result<Vec<Day>> {
    let mut rows = Vec::new();
    for input in inputs {
        parallel::map_in_order(Blocks::open(input, input)?, rows_in, |more| {
            rows.extend(more);
            Ok(())
        })?;
    }
    let by_id: HashMap<_, _> = rows.iter().map(|row| (&row.id[..], row)).collect();
    let mut in_order = rows
        .iter()
        .filter(|row| by_id.len() == rows.len() || std::ptr::eq(by_id[&row.id[..]], *row))
        .collect_vec();
    in_order.par_sort_by_key(|row| (row.occurred_at, &row.id));
    let authors = rows.iter().filter_map(|row| {
        Some((
            row.payload.author_name.as_deref()?,
            row.payload.author_id.as_deref()?,
        ))
    });
    let shared_names = authors
        .unique()
        .map(|(name, _)| name)
        .duplicates()
        .collect();
    let has_several_channels = !rows
        .iter()
        .filter_map(|row| row.payload.channel_name.as_ref())
        .all_equal();
    let chat = Chat {
        by_id,
        shared_names,
        has_several_channels,
    };

    let day_of = |row: &Row| {
        row.occurred_at
            .map(|time| time.unix_seconds().div_euclid(86_400))
    };
    let days = in_order
        .chunk_by(|a, b| day_of(a) == day_of(b))
        .collect_vec();
    let write_day = |rows: &[&Row]| {
        let day = rows[0]
            .occurred_at
            .map_or("undated".into(), |time| time.to_string()[..10].to_owned());
        let mut text = format!("# {}, {day} (UTC)\n\n", one_line(title));
        for row in rows {
            chat.write_line(row, &mut text);
        }
        let file = folder.join(format!("{day}.txt"));
        headwater_cursor::replace(&file, text).map(|()| Day {
            file,
            messages: rows.len(),
        })
    };
    days.into_par_iter().map(write_day).collect()
}

fn rows_in(block: Block) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let read = block.each_line(|line, _| {
        serde_json::from_str(line)
            .map(|row| rows.push(row))
            .map_err(json_problem)
    });
    read.map_err(|failure| Failure {
        hint: failure
            .hint
            .or(Some("Give rows from `headwater normalize`".into())),
        ..failure
    })?;
    Ok(rows)
}

impl Chat<'_> {
    fn write_line(&self, row: &Row, text: &mut String) {
        let Row {
            id,
            occurred_at,
            payload: message,
        } = row;
        let time = occurred_at.map(|time| time.to_string());
        // The id comes before anything that an author wrote, so no text can pass for it.
        let mut line = format!(
            "{} [{id}] ",
            time.as_ref().map_or("--:--", |time| &time[11..16])
        );
        if let Some(channel) = message
            .channel_name
            .as_ref()
            .filter(|_| self.has_several_channels)
        {
            let _ = write!(line, "#{channel} ");
        }
        line += &self.author(message);
        if let Some(thread) = &message.thread_id {
            let name = message
                .thread_name
                .as_deref()
                .map(str::to_owned)
                .or_else(|| Some(self.by_id.get(&**thread)?.payload.text()));
            let name = name.map(|name| format!(" \"{}\"", excerpt(&name)));
            let _ = write!(line, " (in thread [{thread}]{})", name.unwrap_or_default());
        }
        if let Some(parent) = message
            .reply_to_message_id
            .as_ref()
            .filter(|id| message.thread_id.as_ref() != Some(id))
        {
            let quoted = self.by_id.get(&**parent).map(|row| {
                format!(
                    " {}: \"{}\"",
                    self.author(&row.payload),
                    excerpt(&row.payload.text())
                )
            });
            let _ = write!(line, " (reply to [{parent}]{})", quoted.unwrap_or_default());
        }
        if message.edited_at.is_some() {
            line += " (edited)";
        }
        let _ = write!(line, ": {}", message.text());
        if line.contains('\n') {
            line = line.lines().join(" ⏎ ");
        }
        *text += &one_line(&line);
        text.push('\n');
    }

    fn author(&self, message: &Message) -> String {
        let id = message.author_id.as_deref().unwrap_or("unknown");
        let bot = if message.author_bot == true || message.author_bot == 1 {
            " (bot)"
        } else {
            ""
        };
        match message.author_name.as_deref() {
            Some(name) if self.shared_names.contains(name) => format!("{name} <{id}>{bot}"),
            name => format!("{}{bot}", name.unwrap_or(id)),
        }
    }
}

/// What a card, a block or a forwarded message says.
fn words_in(value: &Value) -> Vec<&str> {
    const SAYING: [&str; 9] = [
        "title",
        "description",
        "content",
        "pretext",
        "text",
        "fields",
        "value",
        "blocks",
        "elements",
    ];
    match value {
        Value::String(text) if !text.is_empty() => vec![text],
        Value::Array(values) => values.iter().flat_map(words_in).collect(),
        Value::Object(members) => SAYING
            .iter()
            .filter_map(|key| members.get(*key))
            .flat_map(words_in)
            .collect(),
        _ => Vec::new(),
    }
}

impl Message {
    fn text(&self) -> String {
        if self.deleted || self.deleted_at.is_some() {
            return "[deleted]".into();
        }
        let mut text = self.content.as_deref().unwrap_or_default().to_owned();
        for (id, name) in &self.mention_names {
            text = text
                .replace(&format!("<@{id}>"), &format!("@{name}"))
                .replace(&format!("<#{id}>"), &format!("#{name}"));
        }
        match &self.attachments {
            Value::Array(files) => {
                for file in files {
                    let name = file["name"].as_str().unwrap_or("?");
                    let _ = write!(text, " [attachment: {name}]");
                }
            }
            Value::String(_) => text += " [attachment]",
            _ => {}
        }
        for embed in &self.embeds {
            let _ = write!(text, " [embed: {}]", words_in(embed).join(" "));
        }
        if text.trim().is_empty() {
            "[no text]".into()
        } else {
            text.trim().into()
        }
    }
}
