//! Reading a setting's value. An error says what was expected.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo};
use url::Url;

use crate::catalogue::search::model_name::ModelName;

use crate::waiting::{DAY, MINUTE};

pub(crate) type Parsed<T> = Result<T, String>;

pub(super) fn count<N>(text: &str, range: RangeInclusive<N>) -> Parsed<N>
where
    N: FromStr + PartialOrd + Display,
{
    let number = text.replace([',', '_'], "").parse().ok();
    number
        .filter(|number| range.contains(number))
        .ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
}

pub(super) fn size(text: &str, most: u64) -> Parsed<u64> {
    let size = text.parse().ok().map(|ByteSize(bytes)| bytes);
    size.filter(|bytes| (1..=most).contains(bytes))
        .ok_or_else(|| format!("a size such as `10MiB`, up to {}", ByteSize(most)))
}

pub(super) fn duration(text: &str, range: RangeInclusive<Duration>) -> Parsed<Duration> {
    let parse = || {
        let span: Span = text.parse().ok()?;
        let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Duration::try_from(signed).ok()
    };
    parse().filter(|span| range.contains(span)).ok_or_else(|| {
        let seconds = range.start().as_secs();
        let days = range.end().as_secs() / DAY.as_secs();
        format!("a time such as `90s`, `5m` or `3d`, from {seconds}s to {days}d")
    })
}

pub(crate) fn period(text: &str) -> Parsed<Duration> {
    duration(text, MINUTE..=3650 * DAY)
}

pub(super) fn webhook(text: &str) -> Parsed<Option<Url>> {
    match Url::parse(text) {
        _ if text.is_empty() => Ok(None),
        Ok(url) if url.scheme().starts_with("http") => Ok(Some(url)),
        _ => Err("an http(s) URL, or nothing".into()),
    }
}

pub(super) fn switch(text: &str) -> Parsed<bool> {
    match &*text.to_lowercase() {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => Err("`on` or `off`".into()),
    }
}

pub(super) fn words(text: &str) -> Parsed<Vec<String>> {
    let words = text.split([',', ' ']).filter(|word| !word.is_empty());
    Ok(words.map(String::from).collect())
}

pub(super) fn text_if_any(text: &str) -> Parsed<Option<String>> {
    Ok((!text.is_empty()).then(|| text.into()))
}

pub(super) fn model(text: &str) -> Parsed<Option<ModelName>> {
    if text.is_empty() {
        return Ok(None);
    }
    ModelName::parse(text).map(Some).ok_or_else(|| {
        "a name such as `sentence-transformers/all-MiniLM-L6-v2`, or the whole path of a folder"
            .into()
    })
}

pub(super) fn hosts(text: &str) -> Parsed<Vec<String>> {
    let typed = text.split([',', ' ']).filter(|typed| !typed.is_empty());
    let hosts: Option<Vec<String>> = typed.map(host).collect();
    hosts.ok_or_else(|| "hosts such as `gitlab.com, git.example:8443`".into())
}

fn host(typed: &str) -> Option<String> {
    let scheme = if typed.contains("://") {
        ""
    } else {
        "https://"
    };
    let url = Url::parse(&format!("{scheme}{typed}")).ok()?;
    let is_only_a_host = url.path() == "/" && url.username().is_empty() && !typed.contains('*');
    is_only_a_host.then(|| url.authority().into())
}
