//! The repositories that the hub follows.

mod add;
mod change;
mod view;

pub(crate) use add::Registered;
use headwater_core::git::ObjectId;
use headwater_core::{Credentials, Digest, Time};
use headwater_protocol::api::SourceState;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::IgnoreRules;
use headwater_store::{Tx, record, sql, text_column};
use headwater_upstream::github::is_code_search;
use serde::Deserialize;

use crate::lane::Work;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    Github,
    Git,
    Local,
    /// Sent to the hub.
    Upload,
    /// This and the next two are discovery rules.
    Repo,
    Owner,
    Search,
}

/// A repository that a rule found. It is a source once a package of it validates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Lead {
    Pending,
    Examined,
}

text_column!(Kind, Lead);

record! {
    pub(crate) struct Source in sources(id) {
        id: i64,
        namespace: String,
        namespace_chosen: bool,
        kind: Kind,
        /// The stable key. For GitHub it is `github:HOST:ID`, and unknown until a worker has asked.
        identity: Option<String>,
        /// Its id in GitHub's GraphQL API.
        node_id: Option<String>,
        /// The kind of rule that found it.
        found_by: Option<Kind>,
        lead: Option<Lead>,
        /// What its address comes to, however that is spelt. Unlike the identity, it can pass to another.
        locator: String,
        name: String,
        url: String,
        credentials: Option<Credentials>,
        /// Whether the operator named it, and so let the workers' token read it even if it is private.
        may_be_private: bool,
        auto_approve: bool,
        ignored: IgnoreRules,
        state: SourceState,
        branch: Option<String>,
        /// The first commit of a local repository.
        root_commit: Option<ObjectId>,
        listed_commit: Option<ObjectId>,
        /// A hash of the rules that the commit was listed under.
        listed_under: Option<Digest>,
        /// The subtrees that the listing lacks.
        unread: Vec<String>,
        note: Option<String>,
        unreadable_since: Option<Time>,
        unreachable: bool,
    }
}

impl Source {
    pub async fn lock(tx: &mut Tx, id: i64) -> Result<Self> {
        tx.lock("sources", "id", &[id]).await?;
        tx.optional(sql!("SELECT * FROM sources WHERE id = $1", id))
            .await?
            .ok_or_else(|| no_such_source(id))
    }

    /// The GitHub host and repository id in its identity.
    pub fn github_id(&self) -> Option<(&str, u64)> {
        let (host, id) = self
            .identity
            .as_ref()?
            .strip_prefix("github:")?
            .rsplit_once(':')?;
        Some((host, id.parse().ok()?))
    }

    pub fn work(&self) -> Work {
        match (self.kind, self.lead.and(self.found_by)) {
            (Kind::Github, None) => Work::Github,
            (Kind::Github, Some(Kind::Repo)) => Work::RepoLead,
            (Kind::Github, Some(Kind::Owner)) => Work::OwnerLead,
            (Kind::Github, Some(_)) => Work::SearchLead,
            (Kind::Git, _) => Work::Git,
            (Kind::Local, _) => Work::Local,
            (Kind::Upload, _) => Work::Upload,
            (Kind::Repo, _) => Work::RepoRule,
            (Kind::Owner, _) => Work::OwnerRule,
            (Kind::Search, _) if is_code_search(&self.name) => Work::CodeSearchRule,
            (Kind::Search, _) => Work::SearchRule,
        }
    }

    /// Someone has asked for it by name, so it is followed even if it was removed, or was only a lead.
    pub fn restore(&mut self) {
        (self.lead, self.found_by) = (None, None);
        if self.state == SourceState::Removed {
            self.state = SourceState::Enabled;
        }
    }
}

pub(crate) fn github_locator(web_url: &url::Url) -> String {
    web_url.as_str().to_lowercase()
}

fn no_such_source(id: i64) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no source {id}"))
        .hint("Run `headwater source list`")
}
