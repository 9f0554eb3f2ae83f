//! The versions that `ack` is given, as arguments or on stdin.

use std::io::{self, IsTerminal};

use headwater_core::unquote_field;
use headwater_snapshot::journal::ItemVersion;
use serde::Deserialize;

use crate::output::{Failure, Result};

pub fn read(arguments: &[String], consumer: &str) -> Result<Vec<ItemVersion>> {
    match arguments {
        [] => versions_on_stdin(consumer),
        [dash] if dash == "-" => versions_on_stdin(consumer),
        typed => typed.iter().map(|text| parse_version(text)).collect(),
    }
}

fn parse_version(text: &str) -> Result<ItemVersion> {
    let text = unquote_field(text);
    let (id, version) = text.rsplit_once('@').ok_or_else(|| {
        Failure::usage(format!("`{text}` names no version"))
            .hint("Give ID@VERSION as `headwater journal pending` printed it")
    })?;
    Ok(ItemVersion {
        id: id.into(),
        version: version.trim().into(),
    })
}

/// Takes either form of `pending`'s output.
fn versions_on_stdin(consumer: &str) -> Result<Vec<ItemVersion>> {
    #[derive(Deserialize)]
    struct Document {
        consumer: Option<String>,
        items: Vec<ItemVersion>,
    }
    if io::stdin().is_terminal() {
        return Err(Failure::usage("there is nothing to ack")
            .hint("Give ID@VERSION, or pipe in lines from `pending`"));
    }
    let text = headwater_core::read_text(io::stdin())?;
    if !text.trim_start().starts_with('{') {
        return text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .filter_map(|line| line.split('\t').next())
            .map(parse_version)
            .collect();
    }
    let document: Document = serde_json::from_str(&text).map_err(|error| {
        Failure::new(format!(
            "stdin is not what `pending --json` prints: {error}"
        ))
    })?;
    if let Some(other) = document.consumer.filter(|other| other != consumer) {
        return Err(Failure::new(format!(
            "these items were pending for `{other}`, not `{consumer}`"
        ))
        .hint("Check --consumer"));
    }
    Ok(document.items)
}
