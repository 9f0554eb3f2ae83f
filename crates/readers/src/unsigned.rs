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
    let words = text.split_inclusive(ends_url).map(|word| {
        let url = word.trim_end_matches(ends_url);
        let (address, query) = url
            .split_once('?')
            .filter(|(address, _)| address.contains("://"))
            .unwrap_or((url, ""));
        let is_signature = |pair: &&str| {
            let name = pair
                .trim_start_matches("amp;")
                .split('=')
                .next()
                .unwrap_or_default()
                .to_ascii_lowercase();
            SIGNATURES.contains(&&name[..])
                || SIGNATURE_PREFIXES
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
                || (address.contains(".discordapp.") && DISCORD_SIGNATURES.contains(&&name[..]))
        };
        let kept = query
            .split('&')
            .filter(|pair| !pair.is_empty() && !is_signature(pair))
            .join("&");
        // Discord spreads its proxy over numbered hosts.
        let address = address.replace(&format!("{DISCORD_PROXY}2."), &format!("{DISCORD_PROXY}1."));
        format!(
            "{address}{}{}{}",
            if kept.is_empty() { "" } else { "?" },
            kept.trim_start_matches("amp;"),
            &word[url.len()..]
        )
    });
    words.collect::<String>().into()
}

/// The same for every string in `value`. Times become UTC, and ids that are made anew each time go.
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
