//! An mbox, a Maildir, or `.eml` files.

mod mbox;
mod message;

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::{Completeness, Instant, files, parallel};
use itertools::Itertools;
use mbox::Messages;
use message::Mail;
use rayon::slice::ParallelSliceMut;

use crate::row::Row;
use crate::{Export, Window};

const BATCH_BYTES: usize = 512 << 10;

pub fn read(input: &Path, source_key: Option<String>, window: &Window) -> Result<Export> {
    let paths = if input.is_dir() {
        mail_files(input)?
    } else {
        vec![input.into()]
    };
    // Removing a mail from a Maildir touches only its folder.
    let folders = ["cur", "new"]
        .iter()
        .filter_map(|name| input.join(name).metadata().ok()?.modified().ok());
    let touched = folders
        .map(Instant::of_file)
        .max()
        .filter(|_| window.captured_at.is_none());
    let captured_at = touched.into_iter().fold(
        window.capture_of(paths.iter().map(PathBuf::as_path)),
        Ord::max,
    );

    let open = |path: &PathBuf| {
        Ok(Messages::new(
            BufReader::with_capacity(64 << 10, headwater_core::as_utf8(files::open(path)?)),
            path,
        ))
    };
    let mut messages = paths
        .iter()
        .map(open)
        .flatten_ok()
        .map(|message: Result<_>| message?);
    let batches = std::iter::from_fn(|| {
        let mut size = 0;
        let batch = messages.by_ref().take_while_inclusive(|message| {
            size += message.as_ref().map_or(BATCH_BYTES, Vec::len);
            size < BATCH_BYTES
        });
        batch
            .collect::<Result<Vec<_>>>()
            .map(|batch| Some(batch).filter(|batch| !batch.is_empty()))
            .transpose()
    });
    let (mut rows, mut elsewhere) = (Vec::new(), HashMap::new());
    let parse = |batch: Vec<Vec<u8>>| {
        batch
            .iter()
            .map(|raw| message::read(raw, |date| window.keeps(date, captured_at)))
            .collect::<Result<Vec<_>>>()
    };
    parallel::map_in_order(batches, parse, |more| {
        for mail in more {
            match mail {
                Mail::Wanted(row) => rows.push(row),
                Mail::Unwanted(id, date) => {
                    _ = elsewhere
                        .entry(id)
                        .and_modify(|first| *first = date.min(*first))
                        .or_insert(date)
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
    let mut export = Export::new(
        "mail",
        source_key.unwrap_or(format!("mail:{name}")),
        window,
        captured_at,
        rows,
    )?;
    export.warnings.extend((shared > 0).then(|| {
        format!("mails that reuse another's Message-ID have a hash added to it: {shared}")
    }));
    Ok(export.judged((
        Completeness::Unknown,
        "a mailbox does not say what was moved out of it, or never reached it",
    )))
}

/// Copies of one mail are one row. Of different mails with one id the earliest keeps it. Counts the others.
///
/// `elsewhere` has the earliest date of each id outside the window, so that no id depends on the window.
fn tell_apart(rows: &mut Vec<Row>, elsewhere: &HashMap<String, Option<Instant>>) -> usize {
    rows.par_sort_by(|a, b| {
        (&a.id, a.occurred_at, a.sha256).cmp(&(&b.id, b.occurred_at, b.sha256))
    });
    let mut seen = HashSet::new();
    rows.retain(|row| seen.insert((row.id.clone(), row.sha256)));
    let later = rows
        .chunk_by_mut(|a, b| a.id == b.id)
        .flat_map(|namesakes| {
            let is_first = elsewhere
                .get(&namesakes[0].id)
                .is_none_or(|date| *date > namesakes[0].occurred_at);
            &mut namesakes[usize::from(is_first)..]
        });
    later
        .map(|row| row.id += &format!("#{:.12}", row.sha256))
        .count()
}

/// Thunderbird and mutt give a mailbox no suffix, so a file of any other name is known by how it begins.
fn is_mail(path: &Path) -> Result<bool> {
    let (folder, name) = (
        path.with_file_name(""),
        path.file_name().unwrap_or_default().to_string_lossy(),
    );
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
    let start = || {
        Ok::<_, Failure>(BufReader::new(
            headwater_core::as_utf8(files::open(path)?).take(64 << 10),
        ))
    };
    Ok(["cur", "new"].iter().any(|known| folder.ends_with(known))
        || ["eml", "mbox"].contains(&&suffix[..])
        || Messages::new(start()?, path).look_like_mail()?)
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
