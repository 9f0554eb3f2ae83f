//! A Discrawl archive. The rows are exactly the reference normaliser's, so their hashes agree.

mod config;
mod rows;
mod sync_state;

use std::path::Path;

pub use config::database_path;
use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::Scope;
use itertools::Itertools;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use crate::{Export, Window};

/// The part of an archive to read.
pub struct Selection<'a> {
    /// An id, or a name with or without `#`.
    pub channel: &'a str,
    pub guild: Option<&'a str>,
    pub threads: Threads,
}

/// Whether a channel's threads are read with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    Included,
    LeftOut,
}

struct Channel {
    id: String,
    guild: String,
    name: String,
    kind: String,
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
    let matching = channels_matching(&db, selection.channel).map_err(unreadable)?;
    let channel = only_channel(matching, selection)?;
    check_it_can_hold_messages(&channel, selection.threads)?;
    let state = sync_state::read(&db, &channel.id, selection.threads).map_err(unreadable)?;
    let on_disk = || {
        let mut log = database.as_os_str().to_owned();
        log.push("-wal");
        window.capture_of([database, log.as_ref()])
    };
    let captured_at = window
        .captured_at
        .or(state.captured_at())
        .unwrap_or_else(on_disk);

    let key = format!("discord:{}:{}", channel.guild, channel.id);
    let mut export = Export::new("discord", key, window, captured_at, Vec::new())?;
    let lines = rows::read(&db, &channel.id, selection.threads, export.interval).at(database)?;
    export.watermark = lines.last().map(|line| line.id.clone());
    export.lines = lines.into_iter().map(|line| line.bytes).collect();
    export.scope = match selection.threads {
        Threads::Included => Scope::WithThreads,
        Threads::LeftOut => Scope::WithoutThreads,
    };
    export.proof = state.judge(export.interval);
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
    Ok((export, summary))
}

fn channels_matching(db: &Connection, typed: &str) -> rusqlite::Result<Vec<Channel>> {
    let column = if typed.bytes().all(|byte| byte.is_ascii_digit()) {
        "id"
    } else {
        "name"
    };
    let mut query = db.prepare(&format!(
        "SELECT id, guild_id, name, kind FROM channels WHERE {column} = ? ORDER BY id"
    ))?;
    let found = query.query_map([typed.strip_prefix('#').unwrap_or(typed)], |row| {
        Ok(Channel {
            id: row.get(0)?,
            guild: row.get(1)?,
            name: row.get(2)?,
            kind: row.get(3)?,
        })
    });
    found?.collect()
}

fn only_channel(mut found: Vec<Channel>, selection: &Selection) -> Result<Channel> {
    let Selection { channel, guild, .. } = selection;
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

/// A forum's posts are threads, and a category holds only channels. Either would seem empty.
fn check_it_can_hold_messages(channel: &Channel, threads: Threads) -> Result<()> {
    let Channel { name, kind, .. } = channel;
    let next_step = match (kind.as_str(), threads) {
        ("forum", Threads::LeftOut) => "Give --threads include",
        ("category", _) => "Give one of its channels; `discrawl channels list` shows them",
        _ => return Ok(()),
    };
    Err(Failure::new(format!(
        "`{name}` is a {kind}, which has no messages of its own"
    ))
    .hint(next_step))
}
