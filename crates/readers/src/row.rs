//! A row, and the fields that chat rows share.

use std::cell::RefCell;
use std::collections::BTreeMap;

use headwater_core::{Digest, Failure, Result};
use headwater_snapshot::Instant;
use headwater_snapshot::canonical::Canonicalizer;
use serde::Serialize;

/// One item of a source, hashed and ready to be written.
pub(crate) struct Row {
    pub id: String,
    pub occurred_at: Option<Instant>,
    pub sha256: Digest,
    payload: String,
}

thread_local! {
    static CANONICALIZER: RefCell<Canonicalizer> = RefCell::default();
}

impl Row {
    /// The payload has the fields of both structs. Only `content` is hashed, so a changed label
    /// is no edit.
    pub fn new(
        id: String,
        occurred_at: Option<Instant>,
        content: &impl Serialize,
        labels: &impl Serialize,
    ) -> Result<Self> {
        let mut payload = serde_json::to_string(content).map_err(Failure::new)?;
        let sha256 = CANONICALIZER.with_borrow_mut(|canonicalizer| canonicalizer.hash(&payload));
        let sha256 = sha256.map_err(|error| Failure::new(format!("item {id}: {error}")))?;
        let labels = serde_json::to_string(labels).map_err(Failure::new)?;
        if let Some(fields) = labels.strip_prefix('{').filter(|fields| *fields != "}") {
            payload.pop();
            payload.extend([",", fields]);
        }
        Ok(Self {
            id,
            occurred_at,
            sha256,
            payload,
        })
    }

    pub fn line(&self) -> Vec<u8> {
        let time = self
            .occurred_at
            .map(|time| format!(r#""occurred_at":"{time}","#))
            .unwrap_or_default();
        let id = serde_json::Value::from(&self.id[..]);
        let sha256 = &self.sha256;
        let start = format!(r#"{{"id":{id},{time}"sha256":"{sha256}","payload":"#);
        [&start, &self.payload, "}\n"].concat().into()
    }
}

/// What a chat message says. Both chat readers write these fields, and the transcript reads them.
#[derive(Default, Serialize)]
pub(crate) struct Message<'a> {
    pub channel_id: &'a str,
    pub author_id: Option<&'a str>,
    pub message_type: Option<&'a str>,
    /// Mentions are `<@ID>`, so that a new display name changes nothing.
    pub content: &'a str,
    pub edited_at: Option<Instant>,
    pub reply_to_message_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub attachments: Vec<Attachment<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub embeds: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

#[derive(Serialize)]
pub(crate) struct Attachment<'a> {
    pub id: &'a str,
    pub name: Option<&'a str>,
}

/// What was on display beside a chat message.
#[derive(Default, Serialize)]
pub(crate) struct MessageLabels<'a> {
    pub channel_name: Option<&'a str>,
    pub author_name: Option<&'a str>,
    pub author_bot: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_name: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mention_names: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub attachment_urls: Vec<String>,
}
