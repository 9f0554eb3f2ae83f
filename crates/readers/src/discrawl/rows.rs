//! A channel's messages, in the bytes that the reference normaliser writes.

use std::io::Write;

use headwater_snapshot::{Instant, Interval};
use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params};
use serde_json::Value;

use super::Threads;

/// A finished row. Lines sort by time, and then by id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    time: Instant,
    pub id: String,
    pub bytes: Vec<u8>,
}

/// The columns after `id` are the payload's keys, in order.
fn messages_query(db: &Connection) -> rusqlite::Result<String> {
    // Schema 2 does not download attachments.
    let column_or_null = |name| {
        let exists = db.column_exists(None, "message_attachments", name);
        exists.map(|exists| if exists { name } else { "NULL" })
    };
    let sha256 = column_or_null("content_sha256")?;
    let status = column_or_null("fetch_status")?;
    Ok(format!(
        "SELECT m.id, m.guild_id, m.channel_id, t.id AS thread_id, t.name AS thread_name,
                m.author_id,
                COALESCE(NULLIF(u.display_name, ''), NULLIF(u.global_name, ''),
                         NULLIF(u.nick, ''), NULLIF(u.username, ''), m.author_id) AS author_name,
                u.username AS author_username, u.global_name AS author_global_name,
                u.display_name AS author_display_name, u.nick AS author_nick,
                u.bot AS author_bot, m.message_type, m.created_at, m.edited_at, m.deleted_at,
                m.content, m.normalized_content, m.reply_to_message_id, m.pinned,
                m.has_attachments, a.attachments
         FROM messages m
         LEFT JOIN channels t ON m.channel_id <> ?1 AND t.id = m.channel_id
         LEFT JOIN members u ON u.guild_id = m.guild_id AND u.user_id = m.author_id
         LEFT JOIN (
             SELECT message_id,
                    group_concat(
                        attachment_id || ':' || COALESCE({sha256}, '')
                                      || ':' || COALESCE({status}, ''),
                        '|' ORDER BY attachment_id
                    ) AS attachments
             FROM message_attachments
             GROUP BY message_id
         ) a ON a.message_id = m.id
         WHERE m.channel_id IN (
                 SELECT id FROM channels WHERE id = ?1 OR (?2 AND thread_parent_id = ?1)
             )
           AND m.created_at >= ?3 AND m.created_at < ?4"
    ))
}

/// In their final order.
pub(super) fn read(
    db: &Connection,
    channel: &str,
    threads: Threads,
    interval: Interval,
) -> rusqlite::Result<Vec<Line>> {
    let mut query = db.prepare(&messages_query(db)?)?;
    let keys = query
        .column_names()
        .map(|name| format!("\"{name}\":"))
        .collect_vec();
    let created_at = query.column_index("created_at")?;
    let thread_id = query.column_index("thread_id")?;
    // Old archives dropped trailing zeros, so text compares rightly only down to the second.
    let mut found = query.query(params![
        channel,
        threads == Threads::Included,
        interval.start.to_the_second(),
        interval.end.to_the_second() + "~"
    ])?;
    let mut lines = Vec::new();
    let mut line = Vec::new();
    while let Some(row) = found.next()? {
        let id: String = row.get(0)?;
        let stored: String = row.get(created_at)?;
        let time: Instant = stored.parse().map_err(|error| {
            rusqlite::Error::ToSqlConversionFailure(format!("message {id}: {error}").into())
        })?;
        if !interval.contains(time) {
            continue;
        }
        line.clear();
        // Writing to memory cannot fail.
        let _ = write!(
            line,
            r#"{{"id":{},"occurred_at":"{stored}","payload":"#,
            Value::from(&id[..])
        );
        let is_in_thread = row.get_ref(thread_id)? != ValueRef::Null;
        for (column, key) in keys.iter().enumerate().skip(1) {
            if is_in_thread || !key.starts_with("\"thread_") {
                line.push(if column == 1 { b'{' } else { b',' });
                line.extend_from_slice(key.as_bytes());
                write_json(row.get_ref(column)?, &mut line);
            }
        }
        line.extend_from_slice(b"}}\n");
        lines.push(Line {
            time,
            id,
            bytes: line.clone(),
        });
    }
    lines.sort_unstable();
    Ok(lines)
}

fn write_json(value: ValueRef, line: &mut Vec<u8>) {
    // Writing to memory cannot fail.
    let _ = match value {
        ValueRef::Null => serde_json::to_writer(line, &()),
        ValueRef::Integer(number) => serde_json::to_writer(line, &number),
        ValueRef::Real(number) => serde_json::to_writer(line, &number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
            serde_json::to_writer(line, &text)
        }
    };
}
