//! A skill's files as text for a model: a list of them, or one in parts.

use bytesize::ByteSize;
use headwater_core::one_line;
use headwater_hub::catalogue::versions;
use headwater_hub::contents::reading::Content;
use headwater_protocol::api::Skill;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::{File, MANIFEST, sibling_of};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::offer::Offer;
use crate::http::Door;

/// About 6,000 tokens of English.
const BYTES_IN_A_PART: usize = 24 << 10;
const MOST_FILES_NAMED: usize = 60;

/// The file that a skill's text means. Authors who work on a Mac or on Windows mix up
/// cases, and a Markdown link escapes its spaces.
pub(super) fn meant_by<'a>(files: &'a [File], typed: &str) -> Option<&'a File> {
    let decoded = percent_decode_str(typed).decode_utf8_lossy();
    let exact = files.iter().find(|file| file.path == typed);
    let is_near = |file: &&File| file.path.eq_ignore_ascii_case(&decoded);
    exact.or_else(|| files.iter().filter(is_near).exactly_one().ok())
}

/// A line for each, the shallowest first. `None` if there are none.
pub(super) fn list<'a>(files: impl Iterator<Item = &'a File>) -> Option<String> {
    let shallowest_first = files.sorted_by_key(|file| file.path.matches('/').count());
    let unnamed = shallowest_first.len().saturating_sub(MOST_FILES_NAMED);
    let named = shallowest_first.take(MOST_FILES_NAMED);
    let mut lines = named
        .map(|file| format!("- {:.200} ({})", one_line(&file.path), ByteSize(file.size)))
        .collect_vec();
    if unnamed > 0 {
        lines.push(format!(
            "- and {unnamed} more. read_skill_file lists a folder's files"
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

pub(super) fn list_folder(files: &[File], folder: &str) -> Option<String> {
    let start = format!("{}/", folder.trim_end_matches('/'));
    list(files.iter().filter(|file| file.path.starts_with(&start)))
}

/// If the path leads into another skill, the error gives the call that reads it there.
pub(super) async fn absent(offer: &Offer<'_>, skill: &Skill, path: &str) -> Result<Error> {
    let detail = versions::detail(&offer.call.store, &offer.call.who, &skill.pinned()).await?;
    let reference = detail.references.iter().find(|one| one.target == path);
    let holder = reference.and_then(|one| one.sibling.as_ref());
    let hint = match holder.zip(sibling_of(path)) {
        Some((holder, there)) => {
            let arguments = json!({ "skill": holder.skill, "path": there.file });
            format!("Another skill has it. Call read_skill_file with {arguments}")
        }
        None => "load_skill lists its files".into(),
    };
    let message = format!("{} has no file `{path:.200}`", skill.name());
    Ok(ErrorKind::NotFound.error(message).hint(hint))
}

pub(super) fn install_line(offer: &Offer<'_>, skill: &Skill) -> String {
    let hub = match offer.call.door {
        Door::Network => format!(" --hub {}", offer.call.base_url()),
        Door::InProcess => String::new(),
    };
    format!(
        "`headwater install {} --agent AGENT{hub}`, where AGENT is claude-code, codex, cursor or \
         openclaw.",
        skill.name(),
    )
}

/// A file's text from `offset` on. If it is cut, a last paragraph says how to go on.
pub(super) async fn part_of(
    offer: &Offer<'_>,
    skill: &Skill,
    content: &Content,
    file: &File,
    offset: usize,
) -> Result<String> {
    let (store, path) = (&offer.call.store, &file.path);
    let size = file.size as usize;
    if offset > size {
        return Err(ErrorKind::Invalid.error(format!("the file has only {size} bytes")));
    }
    let end = size.min(offset + BYTES_IN_A_PART);
    let start = content.start_of(store, path, end as u64).await?;
    if start.bytes.contains(&0) && path != MANIFEST {
        let hint = format!(
            "To use it, install the skill: {}",
            install_line(offer, skill)
        );
        return Err(ErrorKind::Invalid.error("the file is not text").hint(hint));
    }
    let rest = start.bytes.get(offset..).unwrap_or_default();
    if end == size {
        return Ok(String::from_utf8_lossy(rest).into_owned());
    }
    let part = &rest[..place_to_cut(rest)];
    let next = offset + part.len();
    let arguments = json!({ "skill": skill.pinned().to_string(), "path": path, "offset": next });
    Ok(format!(
        "{}\n\n[Cut at byte {next} of {size}. For the rest, call read_skill_file with {arguments}.]",
        String::from_utf8_lossy(part),
    ))
}

/// After a line if one ends late enough, and else before the last character, which may not be whole.
fn place_to_cut(bytes: &[u8]) -> usize {
    let is_late = |place: &usize| *place > bytes.len() / 2;
    let after_a_line = bytes.iter().rposition(|byte| *byte == b'\n');
    let after_a_line = after_a_line.map(|place| place + 1).filter(is_late);
    let last_character = bytes.iter().rposition(|byte| byte & 0xc0 != 0x80);
    let place = after_a_line.or(last_character.filter(is_late));
    place.unwrap_or(bytes.len())
}
