use std::sync::LazyLock;

use headwater_core::{Digest, Result};
use headwater_snapshot::Instant;
use mail_parser::{Address, DateTime, MessageParser, MimeHeaders, PartType};
use serde::Serialize;

use crate::row::Row;

static PARSER: LazyLock<MessageParser> = LazyLock::new(MessageParser::default);

/// Flags, folders and the route that a mail took are left out.
#[derive(Serialize)]
struct Content<'a> {
    author_id: Option<String>,
    to: Vec<String>,
    cc: Vec<String>,
    date: Option<Instant>,
    subject: Option<&'a str>,
    reply_to_message_id: Option<&'a str>,
    content: &'a str,
    /// If there is no plain text, as `content` then lacks the links.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    attachments: Vec<Attachment<'a>>,
}

#[derive(Serialize)]
struct Attachment<'a> {
    name: Option<&'a str>,
    sha256: Digest,
}

#[derive(Serialize)]
struct Labels<'a> {
    author_name: Option<&'a str>,
}

/// `None` if its date is not `wanted`.
pub(super) fn row_of(raw: &[u8], wanted: impl Fn(Option<Instant>) -> bool) -> Result<Option<Row>> {
    // The blank line before the next separator is no part of the mail.
    let raw = &raw[..(raw.trim_ascii_end().len() + 1).min(raw.len())];
    let mail = PARSER.parse(raw).unwrap_or_default();
    let instant = |date: &DateTime| Instant::from_unix(date.to_timestamp(), 0).filter(|_| date.is_valid());
    let has_parts = !mail.parts.is_empty();
    let date = has_parts.then(|| mail.date()).flatten().and_then(instant);
    if !wanted(date) {
        return Ok(None);
    }
    if !has_parts {
        let content = serde_json::json!({ "content": String::from_utf8_lossy(raw) });
        return Row::new(format!("sha256:{}", Digest::of(raw)), None, &content, &()).map(Some);
    }
    let sender = mail.from().and_then(Address::first);
    let addresses = |list: Option<&Address>| {
        list.iter()
            .flat_map(|list| list.iter())
            .filter_map(|one| Some(one.address()?.to_lowercase()))
            .collect()
    };
    let tidy = |text: &str| text.replace("\r\n", "\n").trim_end().to_owned();
    let text: Vec<_> = (0..mail.text_body_count()).filter_map(|n| Some(tidy(&mail.body_text(n)?))).collect();
    let html = mail
        .text_bodies()
        .find_map(|part| if let PartType::Html(html) = &part.body { Some(tidy(html)) } else { None });
    let content = Content {
        // List archives write `user at host (Name)`, which has no address to parse.
        author_id: sender.and_then(|one| one.address().or(one.name())).map(str::to_lowercase),
        to: addresses(mail.to()),
        cc: addresses(mail.cc()),
        date,
        subject: mail.subject(),
        reply_to_message_id: mail.in_reply_to().as_text(),
        content: &text.join("\n\n"),
        html,
        attachments: mail
            .attachments()
            .map(|part| Attachment { name: part.attachment_name(), sha256: Digest::of(part.contents()) })
            .collect(),
    };
    let id = mail.message_id().map(str::trim).unwrap_or_default();
    let mut row =
        Row::new(id.into(), date, &content, &Labels { author_name: sender.and_then(|one| one.name()) })?;
    if id.is_empty() {
        row.id = format!("sha256:{}", row.sha256);
    }
    Ok(Some(row))
}
