//! The catalogue as tools, for hosts that do not have the skills extension.
//!
//! A reply is text for a model to read, and is kept small.

use bytesize::ByteSize;
use headwater_core::one_line;
use headwater_hub::catalogue::{search, versions};
use headwater_protocol::api::{SearchFilter, Skill, SkillDetail};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::{File, MANIFEST};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::fault::{Fault, in_words};
use super::offer::{Answer, Offer, fetch_of};
use crate::http::Door;

const HITS_ON_A_PAGE: u32 = 8;
const LONGEST_DESCRIPTION: usize = 300;
/// About 6,000 tokens of English.
const BYTES_IN_A_PART: usize = 24 << 10;
const MOST_FILES_NAMED: usize = 60;

#[derive(Deserialize)]
pub(super) struct ToolCall<'a> {
    name: &'a str,
    #[serde(default)]
    arguments: serde_json::Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
struct SearchSkills {
    /// A few words, a skill's name, or a description of the whole task.
    query: String,
    /// From 1.
    #[serde(default = "first_page")]
    page: u32,
}

#[derive(Deserialize, JsonSchema)]
struct LoadSkill {
    /// As `@namespace/slug`.
    skill: String,
}

#[derive(Deserialize, JsonSchema)]
struct ReadSkillFile {
    /// As `@namespace/slug`, or `@namespace/slug@version`.
    skill: String,
    /// From the skill's folder, as `references/forms.md`.
    path: String,
    /// The byte to go on from, if an earlier reply was cut.
    #[serde(default)]
    offset: usize,
}

fn first_page() -> u32 {
    1
}

pub(super) fn list() -> Value {
    json!({ "tools": [
        tool::<SearchSkills>(
            "search_skills",
            "Search the organisation's approved skills, which are instructions for particular \
             kinds of task. Use it before you start a task. Then call load_skill.",
        ),
        tool::<LoadSkill>(
            "load_skill",
            "Get a skill's instructions, and the list of its other files.",
        ),
        tool::<ReadSkillFile>(
            "read_skill_file",
            "Read a file of a skill, such as one that its instructions refer to.",
        ),
    ] })
}

fn tool<Arguments: JsonSchema>(name: &str, description: &str) -> Value {
    let schema = schemars::schema_for!(Arguments);
    let mut properties = schema.as_value()["properties"].clone();
    // Hosts warn of the formats that stand for Rust's integers.
    for (_, property) in properties.as_object_mut().into_iter().flatten() {
        property.as_object_mut().map(|one| one.remove("format"));
    }
    json!({
        "name": name,
        "description": description,
        "inputSchema": {
            "type": "object",
            "properties": properties,
            "required": schema.get("required"),
        },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    })
}

/// A tool's failure is a result, so that the model reads it and can try something else.
pub(super) async fn call(offer: &Offer<'_>, call: ToolCall<'_>) -> Result<Answer, Fault> {
    let arguments = Value::Object(call.arguments);
    let answered = match call.name {
        "search_skills" => search_skills(offer, arguments).await,
        "load_skill" => load_skill(offer, arguments).await,
        "read_skill_file" => read_skill_file(offer, arguments).await,
        other => {
            return Err(Fault::invalid_params(format!(
                "there is no tool `{other:.100}`"
            )));
        }
    };
    Ok(answered.unwrap_or_else(|error| {
        let mut failure = text(in_words(error));
        failure["isError"] = json!(true);
        failure.into()
    }))
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments)
        .map_err(|cause| ErrorKind::Invalid.error(format!("an argument is wrong: {cause:.200}")))
}

fn text(text: String) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

async fn search_skills(offer: &Offer<'_>, arguments: Value) -> Result<Answer> {
    let SearchSkills { query, page } = parse(arguments)?;
    if !query.contains(char::is_alphanumeric) {
        return some_skills(offer).await;
    }
    let filter = SearchFilter {
        q: query,
        namespace: offer.filter.namespace.clone(),
        collection: offer.filter.collection.clone(),
        source: None,
        page: Some(page),
        limit: Some(HITS_ON_A_PAGE),
    };
    let found = search::find(&offer.call.store, &offer.call.who, &filter).await?;
    let mut paragraphs = found.notices;
    for hit in &found.hits {
        let summary = summary(&hit.skill, hit.and_copies());
        paragraphs.push(format!("{summary}\nMatched by {}", hit.matched));
    }
    paragraphs.push(match found.next_page {
        _ if found.matches == 0 => "No approved skill matches. Try other words.".into(),
        _ if found.hits.is_empty() => format!("There is no page {page}."),
        Some(next) => format!("Call load_skill with one of these names. Page {next} has more."),
        None => "Call load_skill with one of these names.".into(),
    });
    Ok(text(paragraphs.join("\n\n")).into())
}

/// An agent that asks for nothing, or for `*`, wants to know what there is.
async fn some_skills(offer: &Offer<'_>) -> Result<Answer> {
    let most = 2 * HITS_ON_A_PAGE;
    let skills = offer.list(None, most + 1).await?;
    let shown = skills.iter().take(most as usize);
    let mut paragraphs = shown.map(|skill| summary(skill, None)).collect_vec();
    paragraphs.push(match skills.len() {
        0 => "There are no approved skills here.".into(),
        count if count > most as usize => "There are more. Search to find them.".into(),
        _ => "These are all.".into(),
    });
    Ok(text(paragraphs.join("\n\n")).into())
}

fn summary(skill: &Skill, and_copies: Option<String>) -> String {
    let copies = and_copies.map(|copies| format!(", {copies}"));
    let description = one_line(&skill.description);
    let is_cut = description.chars().count() > LONGEST_DESCRIPTION;
    format!(
        "{}, from {}{}\n{description:.LONGEST_DESCRIPTION$}{}",
        skill.name(),
        one_line(&skill.source),
        copies.unwrap_or_default(),
        if is_cut { "…" } else { "" },
    )
}

async fn load_skill(offer: &Offer<'_>, arguments: Value) -> Result<Answer> {
    let LoadSkill { skill } = parse(arguments)?;
    let skill = offer.get_typed(&skill).await?;
    let detail = versions::detail(&offer.call.store, &offer.call.who, &skill.pinned()).await?;
    let mut paragraphs = vec![format!(
        "This is the approved skill {}, from {}.",
        skill.pinned(),
        one_line(&skill.source),
    )];
    if skill.flagged {
        paragraphs.push("It was approved in spite of a high finding of the scanner.".into());
    }
    if detail.files.iter().any(File::is_script) {
        paragraphs.push(format!(
            "It has scripts. They can be read here, but to run them the skill needs installing: {}",
            install_line(offer, &skill),
        ));
    }
    paragraphs.extend(other_files(&detail));
    paragraphs.extend(siblings(&detail));
    paragraphs.push(format!("Its {MANIFEST} follows."));
    paragraphs.push(part_of(offer, &skill, MANIFEST, 0).await?);
    Ok(Answer {
        result: text(paragraphs.join("\n\n")),
        fetched: fetch_of(&skill, MANIFEST),
    })
}

fn install_line(offer: &Offer<'_>, skill: &Skill) -> String {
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

fn other_files(detail: &SkillDetail) -> Option<String> {
    let others = detail.files.iter().filter(|file| file.path != MANIFEST);
    let shallowest_first = others.sorted_by_key(|file| file.path.matches('/').count());
    let unnamed = shallowest_first.len().saturating_sub(MOST_FILES_NAMED);
    let named = shallowest_first.take(MOST_FILES_NAMED);
    let mut lines = named
        .map(|file| format!("- {:.200} ({})", one_line(&file.path), ByteSize(file.size)))
        .collect_vec();
    lines.extend((unnamed > 0).then(|| format!("- and {unnamed} more")));
    (!lines.is_empty()).then(|| {
        format!(
            "read_skill_file gives its other files:\n{}",
            lines.join("\n")
        )
    })
}

fn siblings(detail: &SkillDetail) -> Option<String> {
    let siblings = detail.references.iter().flat_map(|one| &one.sibling);
    let names = siblings.map(|one| &one.skill).unique().take(10).join(", ");
    (!names.is_empty()).then(|| format!("It refers to files of these other skills: {names}."))
}

async fn read_skill_file(offer: &Offer<'_>, arguments: Value) -> Result<Answer> {
    let ReadSkillFile {
        skill,
        path,
        offset,
    } = parse(arguments)?;
    let skill = offer.get_typed(&skill).await?;
    let path = path.trim().trim_start_matches("./");
    Ok(Answer {
        result: text(part_of(offer, &skill, path, offset).await?),
        fetched: fetch_of(&skill, path).filter(|_| offset == 0),
    })
}

/// A file's text from `offset` on. If it is cut, a last paragraph says how to go on.
async fn part_of(offer: &Offer<'_>, skill: &Skill, path: &str, offset: usize) -> Result<String> {
    let store = &offer.call.store;
    let content = versions::content(store, skill).await?;
    let Some(file) = content.files().iter().find(|file| file.path == path) else {
        let message = format!("{} has no file `{path:.200}`", skill.name());
        return Err(ErrorKind::NotFound
            .error(message)
            .hint("load_skill lists its files"));
    };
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
