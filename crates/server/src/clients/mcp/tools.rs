//! The catalogue as tools, for hosts that do not have the skills extension.
//!
//! A reply is text for a model to read, and is kept small.

use std::num::NonZeroU32;

use headwater_core::one_line;
use headwater_hub::catalogue::installs::Fetched;
use headwater_hub::catalogue::{search, versions};
use headwater_protocol::api::{SearchFilter, Skill, SkillDetail};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::{File, MANIFEST, PackageKind};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::fault::{Fault, in_words};
use super::files::{self, install_line};
use super::offer::{Answer, Offer, fetch_of};

const HITS_ON_A_PAGE: u32 = 8;
const LONGEST_DESCRIPTION: usize = 300;
const LISTED_ON_A_PAGE: u32 = 16;
/// These hold the largest collection.
const MOST_PAGES_LISTED: u32 = 13;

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
    #[serde(default = "first_page")]
    page: NonZeroU32,
}

#[derive(Deserialize, JsonSchema)]
struct LoadSkill {
    /// As `@namespace/slug`, or `@namespace/slug@version`.
    skill: String,
}

#[derive(Deserialize, JsonSchema)]
struct ReadSkillFile {
    /// As `@namespace/slug`, or `@namespace/slug@version`.
    skill: String,
    /// From the skill's folder, as `references/forms.md`. A folder gives a list.
    path: String,
    /// The byte to go on from, if an earlier reply was cut.
    #[serde(default)]
    offset: usize,
}

fn first_page() -> NonZeroU32 {
    NonZeroU32::MIN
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
    let page = page.get();
    if !query.contains(char::is_alphanumeric) {
        return some_skills(offer, page).await;
    }
    let filter = SearchFilter {
        kind: PackageKind::Skill,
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
        let summary = summary(&hit.skill, hit.and_named_copies());
        paragraphs.push(format!("{summary}\nMatched by {}", hit.matched));
    }
    paragraphs.push(match found.next_page {
        _ if found.matches == 0 => match offer.narrowed_to() {
            Some(name) => format!("No approved skill of {name} matches. Try other words."),
            None => "No approved skill matches. Try other words.".into(),
        },
        _ if found.hits.is_empty() => format!("There is no page {page}."),
        Some(next) => format!("Call load_skill with one of these names. Page {next} has more."),
        None => "Call load_skill with one of these names.".into(),
    });
    Ok(text(paragraphs.join("\n\n")).into())
}

/// An agent that asks for nothing, or for `*`, wants to know what there is.
async fn some_skills(offer: &Offer<'_>, page: u32) -> Result<Answer> {
    if page > MOST_PAGES_LISTED {
        let message = format!("only {MOST_PAGES_LISTED} pages are listed");
        return Err(ErrorKind::Invalid.error(message).hint("Give a query"));
    }
    let end = page * LISTED_ON_A_PAGE;
    let skills = offer.list(None, end + 1).await?;
    let so_far = skills.iter().take(end as usize);
    let shown = so_far.skip((end - LISTED_ON_A_PAGE) as usize);
    let mut paragraphs = shown.map(|skill| summary(skill, None)).collect_vec();
    paragraphs.push(match skills.len() {
        0 => "There are no approved skills here.".into(),
        _ if paragraphs.is_empty() => format!("There is no page {page}."),
        count if count <= end as usize => "There are no more.".into(),
        _ if page == MOST_PAGES_LISTED => "There are more. Search to find them.".into(),
        _ => format!("Page {} has more.", page + 1),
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
    if !skill.live {
        paragraphs.push(format!("It is not the latest. {} is.", skill.name()));
    }
    if skill.flagged {
        paragraphs.push("It was approved in spite of a high finding of the scanner.".into());
    }
    if detail.files.iter().any(File::is_script) {
        paragraphs.push(format!(
            "It has scripts. They can be read here, but to run them the skill needs installing: {}",
            install_line(offer, &skill),
        ));
    }
    let others = files::list(detail.files.iter().filter(|file| file.path != MANIFEST));
    paragraphs.extend(others.map(|list| format!("read_skill_file gives its other files:\n{list}")));
    paragraphs.extend(siblings(&detail));
    paragraphs.push(format!("Its {MANIFEST} follows."));
    let (manifest, fetched) = read(offer, &skill, MANIFEST, 0).await?;
    paragraphs.push(manifest);
    Ok(Answer {
        result: text(paragraphs.join("\n\n")),
        fetched,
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
    let (part, fetched) = read(offer, &skill, path, offset).await?;
    Ok(Answer {
        result: text(part),
        fetched,
    })
}

/// A part of a file or the list of a folder, and the install that this counts as.
async fn read(
    offer: &Offer<'_>,
    skill: &Skill,
    path: &str,
    offset: usize,
) -> Result<(String, Option<Fetched>)> {
    let content = versions::content(&offer.call.store, skill).await?;
    if let Some(file) = files::meant_by(content.files(), path) {
        let part = files::part_of(offer, skill, &content, file, offset).await?;
        return Ok((part, fetch_of(skill, &file.path).filter(|_| offset == 0)));
    }
    match files::list_folder(content.files(), path) {
        Some(list) => Ok((list, None)),
        None => Err(files::absent(offer, skill, path).await?),
    }
}
