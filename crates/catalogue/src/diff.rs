//! Compares two archives.

use std::time::Duration;

use headwater_protocol::api::{DiffLine, FileChange, FileDiff, Omission};
use headwater_skill::archive::{self, Entry, Error, Inflater};
use headwater_skill::{Limits, MANIFEST};
use itertools::{EitherOrBoth, Itertools};
use similar::TextDiff;

/// Of all files' lines together, and of one file's when it is asked for alone.
const MOST_BYTES: (usize, usize) = (256 << 10, 4 << 20);
/// What a line costs a page besides its text.
const LINE_BYTES: usize = 40;

/// `SKILL.md` comes first.
pub(crate) fn between(
    old: Option<&[u8]>,
    new: &[u8],
    only: Option<&str>,
) -> Result<Vec<FileDiff>, Error> {
    let old = old.map_or(Ok(Vec::new()), |zip| archive::read(zip, &Limits::HIGHEST))?;
    let new = archive::read(new, &Limits::HIGHEST)?;
    let pairs = old
        .iter()
        .merge_join_by(&new, |old, new| old.path.cmp(new.path));
    let (mut diffs, mut room) = (
        Vec::new(),
        if only.is_some() {
            MOST_BYTES.1
        } else {
            MOST_BYTES.0
        },
    );
    for pair in pairs.sorted_by_key(|pair| pair.clone().into_left().path != MANIFEST) {
        let (file, (old, new)) = (pair.clone().into_right(), pair.clone().left_and_right());
        if only.is_some_and(|only| only != file.path) {
            continue;
        }
        let is_same = is_same(old, new)?;
        let mode_changed = old
            .zip(new)
            .is_some_and(|(old, new)| old.executable != new.executable);
        let shown = if is_same {
            Ok(Vec::new())
        } else {
            lines(old, new, &mut room)?
        };
        let change = match pair {
            EitherOrBoth::Both(..) if is_same && !mode_changed => continue,
            EitherOrBoth::Both(..) => FileChange::Changed,
            EitherOrBoth::Left(_) => FileChange::Removed,
            EitherOrBoth::Right(_) => FileChange::Added,
        };
        let omitted = shown.as_ref().err().map(|&why| {
            if why == Omission::TooLong && only.is_some() {
                Omission::TooLarge
            } else {
                why
            }
        });
        let Entry {
            path,
            size,
            executable,
            ..
        } = *file;
        diffs.push(FileDiff {
            path: path.into(),
            change,
            size,
            executable,
            mode_changed,
            omitted,
            lines: shown.unwrap_or_default(),
        });
    }
    Ok(diffs)
}

/// A checksum is easy to match on purpose, so it only rules out.
fn is_same(old: Option<&Entry>, new: Option<&Entry>) -> Result<bool, Error> {
    let Some((old, new)) = old.zip(new).filter(|(old, new)| old.crc32 == new.crc32) else {
        return Ok(false);
    };
    Ok(old.deflated == new.deflated
        || Inflater::default().inflate(old)? == Inflater::default().inflate(new)?)
}

fn lines(
    old: Option<&Entry>,
    new: Option<&Entry>,
    room: &mut usize,
) -> Result<Result<Vec<DiffLine>, Omission>, Error> {
    let sizes = [old, new].map(|entry| entry.map_or(0, |entry| entry.size as usize));
    if sizes[0].max(sizes[1]) > MOST_BYTES.1 {
        return Ok(Err(Omission::TooLarge));
    } else if sizes[0].abs_diff(sizes[1]) > *room {
        return Ok(Err(Omission::TooLong));
    }
    let mut inflater = Inflater::default();
    let mut text = |entry: Option<&Entry>| -> Result<_, Error> {
        let Some(entry) = entry else {
            return Ok(Some(String::new()));
        };
        let bytes = inflater.inflate(entry)?;
        // A stray NUL must not hide what an agent will read as text.
        let is_text =
            entry.path == MANIFEST || !bytes.contains(&0) || str::from_utf8(bytes).is_ok();
        Ok(is_text.then(|| String::from_utf8_lossy(bytes).into_owned()))
    };
    let Some((old, new)) = text(old)?.zip(text(new)?) else {
        return Ok(Err(Omission::Binary));
    };
    // Split as the scanner splits, so that findings land on their lines.
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect_vec());
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_slices(&old, &new);
    let groups = diff.grouped_ops(3);
    let changes = groups
        .iter()
        .flatten()
        .flat_map(|operation| diff.iter_changes(operation));
    let lines = changes.map(|change| {
        let text = change.value();
        let text = text
            .strip_suffix("\r\n")
            .or(text.strip_suffix('\n'))
            .unwrap_or(text)
            .into();
        DiffLine {
            old: change.old_index().map(|n| n + 1),
            new: change.new_index().map(|n| n + 1),
            text,
        }
    });
    let lines = lines.collect_vec();
    let left = room.checked_sub(lines.iter().map(|line| line.text.len() + LINE_BYTES).sum());
    *room = left.unwrap_or(*room);
    Ok(left.map(|_| lines).ok_or(Omission::TooLong))
}
