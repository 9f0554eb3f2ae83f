//! What every origin of skills has, whether it is a repository, a discovery rule or an upload.

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Reference};
use headwater_protocol::api::SourceState;
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::plugin::Sighting;
use headwater_skill::{IgnoreRules, Selection, Unmatched};
use headwater_store::{Connection, LONGEST_PATH, Tracked, Tx, record, row, sql, text_column};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    /// A repository on GitHub.
    Github,
    /// A repository at any other URL.
    Git,
    /// A repository on the hub's own machine.
    Local,
    /// A plain folder, which is sent to the hub whole.
    Folder,
    /// The skills that a team's members publish by hand.
    Uploads,
    /// A discovery rule. It yields repositories, and no packages of its own.
    Rule,
}

text_column!(Kind);

record! {
    pub(crate) struct Source in sources(id) {
        id: i64,
        namespace: String,
        kind: Kind,
        /// The stable key. On GitHub it is unknown until a worker has asked.
        identity: Option<String>,
        /// For a rule, what it looks for.
        name: String,
        state: SourceState,
        auto_approve: bool,
        ignored: IgnoreRules,
        /// The commit that its packages were last listed at.
        listed_commit: Option<ObjectId>,
        /// A hash of the terms that it was listed under.
        listed_under: Option<Digest>,
        /// The subtrees that the listing lacks.
        unread: Vec<String>,
        /// Its place among the sources that people have named, the earliest first. It has none
        /// if it is a rule, was only discovered, or is removed.
        named_order: Option<i64>,
        /// One repository can be a source once for each ref.
        git_ref: Reference,
        selection: Selection,
        /// The patterns of its selection that have matched a package, in this listing or before.
        matched: Vec<String>,
        /// The others, as of the listing.
        unmatched: Vec<Unmatched>,
        /// Whether it yields its plugins too.
        plugins: bool,
        /// What its listing showed of plugins, if it does not.
        unfollowed: Option<Sighting>,
    }
}

impl Source {
    /// Why its package at `path` is skipped, if it is.
    pub fn reason_to_skip(&self, path: &str) -> Option<String> {
        match self.kind {
            // Their paths are the skills' names, and a skill may be named `build`.
            Kind::Uploads => self.ignored.own_reason_to_skip(path),
            _ => self.ignored.reason_to_skip(path),
        }
    }
}

/// What a source needs to be created.
pub(crate) struct NewSource {
    pub namespace: String,
    pub kind: Kind,
    pub identity: Option<String>,
    pub name: String,
    pub git_ref: Reference,
}

/// Each still needs its task.
pub(crate) async fn insert(tx: &mut Tx, sources: &[NewSource]) -> Result<Vec<Source>> {
    for source in sources {
        check_length(&source.name)?;
    }
    let insert = "
        INSERT INTO sources (namespace, kind, identity, name, git_ref) VALUES {rows} RETURNING *";
    let rows = sources
        .iter()
        .map(|new| row![new.namespace, new.kind, new.identity, new.name, new.git_ref]);
    Ok(tx.all(sql!(insert).rows(rows)).await?)
}

fn check_length(name: &str) -> Result<()> {
    if name.len() <= LONGEST_PATH {
        return Ok(());
    }
    let start = headwater_core::excerpt(name);
    let message =
        format!("`{start}` is over the {LONGEST_PATH} bytes that a source's name may have");
    Err(ErrorKind::Invalid.error(message).hint("Give a shorter one"))
}

pub(crate) async fn with_identity(
    db: &mut Connection,
    identity: &str,
    namespace: &str,
) -> Result<Option<i64>> {
    let query = "SELECT id FROM sources WHERE identity = $1 AND namespace = $2";
    Ok(db.optional(sql!(query, identity, namespace)).await?)
}

/// The place of a source that is named now.
pub(super) async fn next_named_order(db: &mut Connection) -> Result<i64> {
    let query = "
        SELECT COALESCE(MAX(named_order), 0) + 1 FROM sources WHERE named_order IS NOT NULL";
    Ok(db.one(sql!(query)).await?)
}

pub(super) async fn save(tx: &mut Tx, source: &mut Tracked<Source>) -> Result<()> {
    tx.save_changes(source).await?;
    Ok(())
}

/// Deletes a source with its task, runs and packages, unless an item names it.
pub(super) async fn delete_if_unused(tx: &mut Tx, id: i64) -> Result<()> {
    let delete = "
        DELETE FROM sources
        WHERE id = $1
          AND NOT EXISTS (SELECT 1 FROM items WHERE source_id = $1)
          AND NOT EXISTS (SELECT 1 FROM skills WHERE source_id = $1)";
    Ok(tx.execute(sql!(delete, id)).await?)
}

pub(crate) fn no_such_source(id: i64) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no source {id}"))
        .next_step(NextStep::ListSources)
}
