//! An mbox, a Maildir, or `.eml` files.

mod mbox;
mod message;

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::{Instant, files, parallel};
use itertools::Itertools;
use mbox::Messages;
use message::Mail;
use rayon::slice::ParallelSliceMut;

use crate::export::Proof;
use crate::row::Row;
use crate::{Export, Window};

const BATCH_BYTES: usize = 512 << 10;

pub fn read(input: &Path, source_key: Option<String>, window: &Window) -> Result<Export> {
    let paths = if input.is_dir() {
        mail_files(input)?
    } else {
        vec![input.into()]
    };
    let captured_at = capture_time(input, &paths, window);

    let mut rows = Vec::new();
    let mut elsewhere = HashMap::new();
    let mut mail_count = 0;
    let parse = |batch: Vec<Vec<u8>>| {
        batch
            .iter()
            .map(|raw| message::read(raw, |date| window.keeps(date, captured_at)))
            .collect::<Result<Vec<_>>>()
    };
    parallel::map_in_order(batches(&paths), parse, |mails| {
        mail_count += mails.len();
        for mail in mails {
            match mail {
                Mail::Wanted(row) => rows.push(row),
                Mail::Unwanted { id, date } => {
                    let earliest = elsewhere.entry(id).or_insert(date);
                    *earliest = date.min(*earliest);
                }
            }
        }
        Ok(())
    })?;

    let shared = tell_apart(&mut rows, &elsewhere);
    // A mailbox has no id of its own.
    let name = std::path::absolute(input)?
        .file_stem()
        .unwrap_or_default()
        .display()
        .to_string();
    let key = source_key.unwrap_or(format!("mail:{name}"));
    let mut export = Export::new("mail", key, window, captured_at, rows)?;
    export.proof =
        Proof::unknown("a mailbox does not say what was moved out of it, or never reached it");
    export.warn_if_all_are_outside(mail_count);
    if shared > 0 {
        export.warnings.push(format!(
            "mails that reuse another's Message-ID have a hash added to it: {shared}"
        ));
    }
    Ok(export)
}

fn capture_time(input: &Path, paths: &[PathBuf], window: &Window) -> Instant {
    let of_files = window.capture_of(paths.iter().map(PathBuf::as_path));
    if window.captured_at.is_some() {
        return of_files;
    }
    // Removing a mail from a Maildir touches only its folder.
    ["cur", "new"]
        .iter()
        .filter_map(|name| input.join(name).metadata().ok()?.modified().ok())
        .map(Instant::of_file)
        .fold(of_files, Ord::max)
}

/// The raw messages of these files, in batches that are worth handing to a thread.
fn batches(paths: &[PathBuf]) -> impl Iterator<Item = Result<Vec<Vec<u8>>>> + Send {
    let open = |path: &PathBuf| {
        let text = headwater_core::as_utf8(files::open(path)?);
        Ok(Messages::new(
            BufReader::with_capacity(64 << 10, text),
            path,
        ))
    };
    let mut messages = paths
        .iter()
        .map(open)
        .flatten_ok()
        .map(|message: Result<_>| message?);
    let mut next_batch = move || {
        let mut batch = Vec::new();
        let mut size = 0;
        while size < BATCH_BYTES
            && let Some(message) = messages.next().transpose()?
        {
            size += message.len();
            batch.push(message);
        }
        Ok((!batch.is_empty()).then_some(batch))
    };
    std::iter::from_fn(move || next_batch().transpose())
}

/// Makes copies of one mail one row. Of different mails with one id, the earliest keeps it and the
/// others get a suffix. Returns how many did.
///
/// `elsewhere` has the earliest date of each id outside the window, so that no id depends on the
/// window.
fn tell_apart(rows: &mut Vec<Row>, elsewhere: &HashMap<String, Option<Instant>>) -> usize {
    rows.par_sort_by(|a, b| {
        (&a.id, a.occurred_at, a.sha256).cmp(&(&b.id, b.occurred_at, b.sha256))
    });
    let mut seen = HashSet::new();
    rows.retain(|row| seen.insert((row.id.clone(), row.sha256)));
    let mut renamed = 0;
    for namesakes in rows.chunk_by_mut(|a, b| a.id == b.id) {
        let first = &namesakes[0];
        let first_keeps_it = elsewhere
            .get(&first.id)
            .is_none_or(|date| *date > first.occurred_at);
        for row in &mut namesakes[usize::from(first_keeps_it)..] {
            row.id += &format!("#{:.12}", row.sha256);
            renamed += 1;
        }
    }
    renamed
}

/// Thunderbird and mutt give a mailbox no suffix, so such a file is known by how it begins.
fn is_mail(path: &Path) -> Result<bool> {
    let folder = path.with_file_name("");
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_being_delivered = folder.ends_with("tmp") && folder.with_file_name("cur").is_dir();
    if name.starts_with('.') || is_being_delivered {
        return Ok(false);
    }
    let suffix = name
        .trim_end_matches(".gz")
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let is_in_maildir = folder.ends_with("cur") || folder.ends_with("new");
    if is_in_maildir || matches!(&suffix[..], "eml" | "mbox") {
        return Ok(true);
    }
    let start = headwater_core::as_utf8(files::open(path)?).take(64 << 10);
    Messages::new(BufReader::new(start), path).look_like_mail()
}

fn mail_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .try_collect()
        .at(folder)?;
    let mut paths = Vec::new();
    for entry in entries {
        if entry.file_type().is_file() && is_mail(entry.path())? {
            paths.push(entry.into_path());
        }
    }
    if paths.is_empty() && !folder.join("cur").is_dir() {
        return Err(Failure::new(format!("{} holds no mail", folder.display()))
            .hint("Give an mbox, a Maildir, or a folder of .eml files"));
    }
    Ok(paths)
}
