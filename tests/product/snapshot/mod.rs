mod chat;
mod feed;
mod feed_forms;
mod issues;
mod journal;
mod mail;
mod manifest;
pub mod output;
pub mod vectors;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::program::Shell;

const WEEK: &str = "--since 2026-09-21T00:00:00Z --before 2026-09-28T00:00:00Z";

/// What a reader wrote.
struct Normalized {
    rows: Vec<Value>,
    evidence: Value,
}

/// Runs a reader. Its rows are also left in `NAME.jsonl`.
#[track_caller]
fn normalize(shell: &Shell, name: &str, arguments: &str) -> Normalized {
    let evidence = shell.json(&format!("normalize {arguments} --output {name}.jsonl"));
    let text = shell.read(&format!("{name}.jsonl"));
    let rows = text.lines().map(|line| line.parse().unwrap()).collect();
    Normalized { rows, evidence }
}

/// Plans between two sets of rows, with nothing but their evidence.
#[track_caller]
fn plan(shell: &Shell, old: &str, new: &str) -> String {
    for name in [old, new] {
        shell.ok(&format!(
            "manifest snapshot --input {name}.jsonl --output {name}.gz"
        ));
    }
    lists(&shell.json(&format!(
        "manifest plan --current {new}.gz --previous {old}.gz"
    )))
}

/// `added: a b; deleted: c`.
fn lists(plan: &Value) -> String {
    let lists = plan["items"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, ids)| **ids != json!([]));
    lists
        .map(|(name, ids)| {
            format!(
                "{name}: {}",
                ids.as_array().unwrap().iter().map(text).join(" ")
            )
        })
        .join("; ")
}

fn ids(rows: &[Value]) -> String {
    rows.iter().map(|row| text(&row["id"])).join(" ")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The same text as Windows tools save it.
fn saved_forms(clean: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into(),
        format!("{clean}\n\n").into(),
    ]
}
