//! The skills extension: each skill's entry, and its files as resources.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_hub::catalogue::versions;
use headwater_hub::contents::reading::Content;
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::{File, MANIFEST, conforming_front_matter};
use serde::Deserialize;
use serde_json::{Value, json};

use super::fault::Fault;
use super::offer::{Answer, Offer, cursor_of, fetch_of};
use super::uri::Root;

/// What the extension has every host take of one skill.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;
const SKILLS_ON_A_PAGE: u32 = 50;
const SKILLS_AT_ONCE: usize = 8;
/// Some hosts read every page of this list whenever they connect, so it has only one.
const MOST_RESOURCES_LISTED: u32 = 100;

#[derive(Deserialize)]
pub(super) struct Page {
    cursor: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Named<'a> {
    uri: &'a str,
}

/// A file or a folder of a live skill.
struct Located {
    root: Root,
    content: Content,
    path: String,
}

pub(super) fn templates() -> Value {
    json!({ "resourceTemplates": [{
        "uriTemplate": "skill://{namespace}/{slug}/{+path}",
        "name": "skill-file",
        "description": "A file of a skill's live version",
    }] })
}

pub(super) async fn list(offer: &Offer<'_>) -> Result<Answer> {
    let skills = offer.list(None, MOST_RESOURCES_LISTED).await?;
    let resources = skills.into_iter().map(Root::of).map(|root| {
        json!({
            "uri": root.uri_of(MANIFEST),
            "name": root.skill.name,
            "description": root.skill.description,
            "mimeType": media_type(MANIFEST, true),
        })
    });
    Ok(json!({ "resources": Value::from_iter(resources) }).into())
}

/// A skill that a host would refuse is left out, and so is one whose archive is lost.
pub(super) async fn list_skills(offer: &Offer<'_>, page: Page) -> Result<Answer, Fault> {
    if page.cursor.as_ref().is_some_and(|one| !one.contains('/')) {
        return Err(Fault::invalid_params(
            "this is not a cursor that the hub gave",
        ));
    }
    let skills = offer.list(page.cursor, SKILLS_ON_A_PAGE).await?;
    let is_full = skills.len() == SKILLS_ON_A_PAGE as usize;
    let next = skills.last().filter(|_| is_full).map(cursor_of);
    let entries = stream::iter(skills).map(async |skill| {
        let content = versions::content(&offer.call.store, &skill).await?;
        match entry(offer, &Root::of(skill), &content).await {
            Err(error) if matches!(error.next_step, Some(NextStep::CheckStorage)) => Ok(None),
            entry => entry.map(Result::ok),
        }
    });
    let entries: Vec<Option<Value>> = entries.buffered(SKILLS_AT_ONCE).try_collect().await?;
    let mut result = json!({ "skills": Value::from_iter(entries.into_iter().flatten()) });
    if let Some(next) = next {
        result["nextCursor"] = json!(next);
    }
    Ok(result.into())
}

pub(super) async fn get_skill(offer: &Offer<'_>, named: Named<'_>) -> Result<Answer, Fault> {
    let Located {
        root,
        content,
        path,
    } = locate(offer, named.uri).await?;
    if path != MANIFEST {
        let message = format!(
            "a skill is named by its {MANIFEST}: {}",
            root.uri_of(MANIFEST)
        );
        return Err(Fault::invalid_params(message).about(named.uri));
    }
    let entry = entry(offer, &root, &content).await?.map_err(|why| {
        Fault::invalid_params(format!(
            "{} does not fit the skills extension ({why}). The tool load_skill gives it",
            root.skill.name(),
        ))
    })?;
    Ok(json!({ "skill": entry }).into())
}

pub(super) async fn read(offer: &Offer<'_>, named: Named<'_>) -> Result<Answer, Fault> {
    let Located {
        root,
        content,
        path,
    } = locate(offer, named.uri).await?;
    let refused = |message: String| Fault::invalid_params(message).about(named.uri);
    let name = root.skill.name();
    let file = content.files().iter().find(|file| file.path == path);
    let file = file.ok_or_else(|| refused(format!("{name} has no such file")))?;
    if file.size > MOST_BYTES {
        return Err(refused(format!("the file is over 16 MiB; install {name}")));
    }
    let whole = content
        .start_of(&offer.call.store, &path, MOST_BYTES)
        .await?;
    let text = str::from_utf8(&whole.bytes).ok();
    let mut contents = json!({ "uri": named.uri, "mimeType": media_type(&path, text.is_some()) });
    match text {
        Some(text) => contents["text"] = json!(text),
        None => contents["blob"] = json!(BASE64_STANDARD.encode(&whole.bytes)),
    }
    Ok(Answer {
        result: json!({ "contents": [contents] }),
        fetched: fetch_of(&root.skill, &path),
    })
}

pub(super) async fn read_directory(offer: &Offer<'_>, named: Named<'_>) -> Result<Answer, Fault> {
    let Located {
        root,
        content,
        path,
    } = locate(offer, named.uri).await?;
    let folder = match path.as_str() {
        "" => String::new(),
        path => format!("{path}/"),
    };
    let mut children = BTreeMap::new();
    for file in content.files() {
        let Some(within) = file.path.strip_prefix(&folder) else {
            continue;
        };
        let (name, mut child) = match within.split_once('/') {
            Some((name, _)) => (name, json!({ "mimeType": "inode/directory" })),
            None => (within, json!({ "size": file.size })),
        };
        child["uri"] = json!(root.uri_of(&format!("{folder}{name}")));
        child["name"] = json!(name);
        children.insert(name, child);
    }
    if children.is_empty() {
        let message = format!("{} has no such folder", root.skill.name());
        return Err(Fault::invalid_params(message).about(named.uri));
    }
    Ok(json!({ "resources": Value::from_iter(children.into_values()) }).into())
}

async fn locate(offer: &Offer<'_>, uri: &str) -> Result<Located, Fault> {
    let (root, path) = Root::find(offer, uri)
        .await
        .map_err(|error| match error.kind {
            ErrorKind::NotFound => Fault::from(error).about(uri),
            _ => Fault::from(error),
        })?;
    Ok(Located {
        content: versions::content(&offer.call.store, &root.skill).await?,
        root,
        path,
    })
}

/// The inner error says why a host would refuse the skill.
async fn entry(offer: &Offer<'_>, root: &Root, content: &Content) -> Result<Result<Value, String>> {
    let files = content.files();
    if files.len() > MOST_FILES || files.iter().map(|file| file.size).sum::<u64>() > MOST_BYTES {
        return Ok(Err("it is over 512 files or 16 MiB".into()));
    }
    let manifest = content
        .start_of(&offer.call.store, MANIFEST, MOST_BYTES)
        .await?;
    let resource = |file: &File| {
        json!({
            "uri": root.uri_of(&file.path),
            "digest": format!("sha256:{}", file.sha256),
            "size": file.size,
        })
    };
    Ok(
        conforming_front_matter(&manifest.bytes).map(|front_matter| {
            json!({
                "uri": root.uri_of(MANIFEST),
                "frontmatter": front_matter,
                "resources": Value::from_iter(files.iter().map(resource)),
            })
        }),
    )
}

fn media_type(path: &str, is_text: bool) -> &'static str {
    match is_text {
        true if path.ends_with(".md") => "text/markdown",
        true => "text/plain",
        false => "application/octet-stream",
    }
}
