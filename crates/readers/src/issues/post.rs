//! An issue or a comment as GitHub lists it, and its row.

use headwater_core::Result;
use headwater_snapshot::Instant;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::row::Row;

/// An issue or a comment.
#[derive(Deserialize)]
pub(super) struct Post {
    pub id: u64,
    number: Option<u64>,
    issue_url: Option<String>,
    html_url: Option<String>,
    pull_request: Option<IgnoredAny>,
    pub created_at: Instant,
    updated_at: Option<Instant>,
    user: Option<User>,
    title: Option<String>,
    body: Option<String>,
    state: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    login: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Post {
    pub fn is_on_pull_request(&self) -> bool {
        self.pull_request.is_some()
            || self
                .html_url
                .as_ref()
                .is_some_and(|url| url.rsplit('/').nth(1) == Some("pull"))
    }

    pub fn row(&self, kind: &str) -> Result<Row> {
        let number = self
            .number
            .or_else(|| self.issue_url.as_ref()?.rsplit('/').next()?.parse().ok());
        let user = self.user.as_ref();
        let content = json!({
            "kind": kind,
            "number": number,
            "author_id": user.map(|user| user.id.to_string()),
            "title": self.title,
            "content": self.body,
            "state": self.state,
        });
        let labels = json!({
            "author_name": user.map(|user| &user.login),
            "labels": self.labels.iter().map(|label| &label.name).collect_vec(),
            "updated_at": self.updated_at,
            "url": self.html_url,
        });
        Row::new(
            format!("{kind}/{}", self.id),
            Some(self.created_at),
            &content,
            &labels,
        )
    }
}
