//! A Discrawl archive. The rows are exactly those of the reference normaliser, so their hashes agree.

mod config;
mod sync_state;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

pub use config::database_path;
use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::{Instant, Interval, Scope};
use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params};
use serde_json::{Value, json};

use crate::{Export, Window};

pub struct Selection<'a> {
    /// An id, or a name with or without `#`.
    pub channel: &'a str,
    pub guild: Option<&'a str>,
    pub threads: bool,
}

struct Channel {
    id: String,
    guild: String,
    name: String,
}

/// Also returns the reference normaliser's summary.
pub fn read(database: &Path, selection: &Selection, window: &Window) -> Result<(Export, Value)> {
    let unreadable = |cause| {
        Failure::new(format!("{}: {cause}", database.display()))
            .hint("Check `db_path` in Discrawl's config, and run `discrawl sync`")
    };
    let db = Connection::open_with_flags(
        database,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
    .map_err(unreadable)?;
    // One transaction, so that the sync state describes these very rows.
    db.execute_batch("PRAGMA mmap_size = 1073741824; PRAGMA temp_store = memory; BEGIN")
        .map_err(unreadable)?;
    let channel = find_channel(
        channels_matching(&db, selection.channel).map_err(unreadable)?,
        selection,
    )?;
    let state = sync_state::read(&db, &channel.id, selection.threads).map_err(unreadable)?;
    let on_disk = || {
        window.capture_of([
            database,
            &database.with_file_name(format!(
                "{}-wal",
                database.file_name().unwrap_or_default().display()
            )),
        ])
    };
    let captured_at = window
        .captured_at
        .or(state.captured_at())
        .unwrap_or_else(on_disk);

    let mut export = Export::new(
        "discord",
        format!("discord:{}:{}", channel.guild, channel.id),
        window,
        captured_at,
        Vec::new(),
    )?;
    let mut rows = rows(&db, &channel.id, selection.threads, export.interval).at(database)?;
    rows.sort_unstable();
    export.watermark = rows.last().map(|(_, id, _)| id.clone());
    export.lines = rows.into_iter().map(|(_, _, line)| line).collect();
    export.scope = if selection.threads {
        Scope::WithThreads
    } else {
        Scope::WithoutThreads
    };
    let summary = json!({
        "provider": export.source.provider,
        "source_key": export.source.key,
        "guild_id": channel.guild,
        "channel_id": channel.id,
        "channel_name": channel.name,
        "coverage_start": format!("{:.9}", export.interval.start),
        "coverage_end": format!("{:.9}", export.interval.end),
        "item_count": export.lines.len(),
        "watermark": export.watermark,
        "database_path": database.display().to_string(),
    });
    let verdict = state.judge(export.interval);
    Ok((export.judged(verdict), summary))
}

fn channels_matching(db: &Connection, typed: &str) -> rusqlite::Result<Vec<Channel>> {
    let column = if typed.bytes().all(|byte| byte.is_ascii_digit()) {
        "id"
    } else {
        "name"
    };
    let mut query = db.prepare(&format!(
        "SELECT id, guild_id, name FROM channels WHERE {column} = ? ORDER BY id"
    ))?;
    let found = query.query_map([typed.strip_prefix('#').unwrap_or(typed)], |row| {
        Ok(Channel {
            id: row.get(0)?,
            guild: row.get(1)?,
            name: row.get(2)?,
        })
    });
    found?.collect()
}

fn find_channel(
    mut found: Vec<Channel>,
    Selection { channel, guild, .. }: &Selection,
) -> Result<Channel> {
    found.retain(|found| guild.is_none_or(|guild| guild == found.guild));
    let ids = found
        .iter()
        .map(|found| format!("{} (guild {})", found.id, found.guild))
        .join(", ");
    let within = guild
        .map(|guild| format!(" in guild {guild}"))
        .unwrap_or_default();
    match found.pop() {
        None => Err(
            Failure::new(format!("the archive has no channel `{channel}`{within}"))
                .hint("`discrawl channels list` shows them"),
        ),
        Some(only) if found.is_empty() => Ok(only),
        Some(_) => Err(
            Failure::new(format!("several channels are named `{channel}`"))
                .hint(format!("Give an id: {ids}")),
        ),
    }
}

fn rows(
    db: &Connection,
    channel: &str,
    threads: bool,
    interval: Interval,
) -> rusqlite::Result<Vec<(Instant, String, Vec<u8>)>> {
    let columns: HashSet<String> = db
        .prepare("SELECT name FROM pragma_table_info('message_attachments')")?
        .query_map([], |row| row.get(0))?
        .try_collect()?;
    // Schema 2 does not download attachments.
    let [sha256, status] = ["content_sha256", "fetch_status"]
        .map(|name| if columns.contains(name) { name } else { "NULL" });
    let mut query = db.prepare(&format!(
        "SELECT m.id, m.guild_id, m.channel_id, t.id AS thread_id, t.name AS thread_name, m.author_id,
            COALESCE(NULLIF(u.display_name, ''), NULLIF(u.global_name, ''), NULLIF(u.nick, ''),
                     NULLIF(u.username, ''), m.author_id) AS author_name,
            u.username AS author_username, u.global_name AS author_global_name,
            u.display_name AS author_display_name, u.nick AS author_nick, u.bot AS author_bot,
            m.message_type, m.created_at, m.edited_at, m.deleted_at, m.content, m.normalized_content,
            m.reply_to_message_id, m.pinned, m.has_attachments, a.attachments
         FROM messages m
         LEFT JOIN channels t ON m.channel_id <> ?1 AND t.id = m.channel_id
         LEFT JOIN members u ON u.guild_id = m.guild_id AND u.user_id = m.author_id
         LEFT JOIN (SELECT message_id, group_concat(attachment_id || ':' || COALESCE({sha256}, '') || ':'
                        || COALESCE({status}, ''), '|' ORDER BY attachment_id) AS attachments
                    FROM message_attachments GROUP BY message_id) a ON a.message_id = m.id
         WHERE m.channel_id IN (SELECT id FROM channels WHERE id = ?1 OR (?2 AND thread_parent_id = ?1))
           AND m.created_at >= ?3 AND m.created_at < ?4"
    ))?;
    let keys = query
        .column_names()
        .map(|name| format!("\"{name}\":"))
        .collect_vec();
    let created_at = query.column_index("created_at")?;
    // Old archives dropped trailing zeros, so text compares rightly only down to the second.
    let second = |instant: Instant| instant.to_string()[..19].to_owned();
    let mut found = query.query(params![
        channel,
        threads,
        second(interval.start),
        second(interval.end) + "~"
    ])?;
    let (mut rows, mut line) = (Vec::new(), Vec::new());
    while let Some(row) = found.next()? {
        let (id, stored): (String, String) = (row.get(0)?, row.get(created_at)?);
        let time: Instant = stored.parse().map_err(|error| {
            rusqlite::Error::ToSqlConversionFailure(format!("message {id}: {error}").into())
        })?;
        if !interval.contains(time) {
            continue;
        }
        line.clear();
        let _ = write!(
            line,
            r#"{{"id":{},"occurred_at":"{stored}","payload":"#,
            Value::from(&id[..])
        );
        let is_in_thread = row.get_ref(3)? != ValueRef::Null;
        for (column, key) in keys
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, key)| is_in_thread || !key.starts_with("\"thread_"))
        {
            line.push(if column == 1 { b'{' } else { b',' });
            line.extend_from_slice(key.as_bytes());
            // Writing to memory cannot fail.
            let _ = match row.get_ref(column)? {
                ValueRef::Null => serde_json::to_writer(&mut line, &()),
                ValueRef::Integer(number) => serde_json::to_writer(&mut line, &number),
                ValueRef::Real(number) => serde_json::to_writer(&mut line, &number),
                ValueRef::Text(text) | ValueRef::Blob(text) => serde_json::to_writer(
                    &mut line,
                    &encoding_rs::UTF_8.decode_without_bom_handling(text).0,
                ),
            };
        }
        line.extend_from_slice(b"}}\n");
        rows.push((time, id, line.clone()));
    }
    Ok(rows)
}
