//! Signed and counted URLs differ in each export, though what they point at does not.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;

const SIGNATURES: [&str; 9] = [
    "signature",
    "sig",
    "expires",
    "policy",
    "key-pair-id",
    "awsaccesskeyid",
    "token",
    "access_token",
    "auth",
];
const SIGNATURE_PREFIXES: [&str; 3] = ["x-amz-", "x-goog-", "utm_"];
const DISCORD_SIGNATURES: [&str; 3] = ["ex", "is", "hm"];
const DISCORD_PROXY: &str = "https://images-ext-";

/// Takes signatures, tokens and trackers off each URL in `text`.
pub(crate) fn unsigned(text: &str) -> Cow<'_, str> {
    if !(text.contains('?') && text.contains("://") || text.contains(DISCORD_PROXY)) {
        return text.into();
    }
    let ends_url = |c: char| c.is_whitespace() || ")>\"'<#".contains(c);
    let mut cleaned = String::with_capacity(text.len());
    for word in text.split_inclusive(ends_url) {
        let url = word.trim_end_matches(ends_url);
        let (address, query) = url
            .split_once('?')
            .filter(|(address, _)| address.contains("://"))
            .unwrap_or((url, ""));
        // Discord spreads its proxy over numbered hosts.
        cleaned += &address.replace("https://images-ext-2.", "https://images-ext-1.");
        let kept = query
            .split('&')
            .filter(|pair| !pair.is_empty() && !is_signature(pair, address))
            .join("&");
        if !kept.is_empty() {
            cleaned.push('?');
            cleaned += kept.trim_start_matches("amp;");
        }
        cleaned += &word[url.len()..];
    }
    cleaned.into()
}

/// `pair` is one `name=value` in the query of `address`.
fn is_signature(pair: &str, address: &str) -> bool {
    let pair = pair.trim_start_matches("amp;");
    let name = pair.split('=').next().unwrap_or(pair).to_ascii_lowercase();
    SIGNATURES.contains(&&name[..])
        || SIGNATURE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        || (address.contains(".discordapp.") && DISCORD_SIGNATURES.contains(&&name[..]))
}

/// Does the same to every string in `value`, puts times in UTC, and drops the ids that are made
/// anew for each export.
pub(crate) fn steady(value: &Value) -> Value {
    match value {
        Value::String(text) => match text.parse::<headwater_snapshot::Instant>() {
            Ok(time) => time.to_string().into(),
            Err(_) => unsigned(text).into(),
        },
        Value::Array(values) => values.iter().map(steady).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| *key != "block_id")
            .map(|(key, value)| (key, steady(value)))
            .collect(),
        other => other.clone(),
    }
}
