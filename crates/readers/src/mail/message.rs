//! One mail as a row.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, WINDOWS_1252};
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

pub(super) enum Mail {
    Wanted(Row),
    /// It is dated outside the window.
    Unwanted {
        id: String,
        date: Option<Instant>,
    },
}

pub(super) fn read(raw: &[u8], wanted: impl Fn(Option<Instant>) -> bool) -> Result<Mail> {
    // The blank line before the next separator is no part of the mail.
    let raw = &raw[..(raw.trim_ascii_end().len() + 1).min(raw.len())];
    let raw = &*with_utf8_headers(raw);
    let mail = PARSER.parse(raw).unwrap_or_default();
    let instant =
        |date: &DateTime| Instant::from_unix(date.to_timestamp(), 0).filter(|_| date.is_valid());
    let has_parts = !mail.parts.is_empty();
    let date = has_parts.then(|| mail.date()).flatten().and_then(instant);
    let id = has_parts
        .then(|| mail.message_id())
        .flatten()
        .map(str::trim)
        .unwrap_or_default();
    if !wanted(date) {
        return Ok(Mail::Unwanted {
            id: id.into(),
            date,
        });
    }
    if !has_parts {
        let content = serde_json::json!({ "content": String::from_utf8_lossy(raw) });
        return Row::new(format!("sha256:{}", Digest::of(raw)), None, &content, &())
            .map(Mail::Wanted);
    }
    let sender = mail.from().and_then(Address::first);
    let addresses = |list: Option<&Address>| {
        list.iter()
            .flat_map(|list| list.iter())
            .filter_map(|one| Some(one.address()?.to_lowercase()))
            .collect()
    };
    let tidy = |text: &str| text.replace("\r\n", "\n").trim_end().to_owned();
    let text: Vec<_> = (0..mail.text_body_count())
        .filter_map(|n| Some(tidy(&mail.body_text(n)?)))
        .collect();
    let html = mail.text_bodies().find_map(|part| {
        if let PartType::Html(html) = &part.body {
            Some(tidy(html))
        } else {
            None
        }
    });
    let content = Content {
        // List archives write `user at host (Name)`, which has no address to parse.
        author_id: sender
            .and_then(|one| one.address().or(one.name()))
            .map(str::to_lowercase),
        to: addresses(mail.to()),
        cc: addresses(mail.cc()),
        date,
        subject: mail.subject(),
        reply_to_message_id: mail.in_reply_to().as_text(),
        content: &text.join("\n\n"),
        html,
        attachments: mail
            .attachments()
            .map(|part| Attachment {
                name: part.attachment_name(),
                sha256: Digest::of(part.contents()),
            })
            .collect(),
    };

    let labels = Labels {
        author_name: sender.and_then(|one| one.name()),
    };
    let mut row = Row::new(id.into(), date, &content, &labels)?;
    if id.is_empty() {
        row.id = format!("sha256:{}", row.sha256);
    }
    Ok(Mail::Wanted(row))
}

/// Old mailers write headers raw, in the charset of the body.
fn with_utf8_headers(raw: &[u8]) -> Cow<'_, [u8]> {
    let (headers, body) = raw.split_at(memchr::memmem::find(raw, b"\n\n").unwrap_or(raw.len()));
    if str::from_utf8(headers).is_ok() {
        return raw.into();
    }
    let mail = PARSER.parse(raw).unwrap_or_default();
    let label = mail
        .parts
        .iter()
        .find_map(|part| part.content_type()?.attribute("charset"));
    let charset = label
        .and_then(|label| Encoding::for_label(label.as_bytes()))
        .unwrap_or(WINDOWS_1252);
    let (headers, ..) = charset.decode(headers);
    [headers.as_bytes(), body].concat().into()
}
