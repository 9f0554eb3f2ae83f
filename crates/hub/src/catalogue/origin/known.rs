//! What a caller may know of one repository: the sources that follow it, and their packages.

use headwater_access::Caller;
use headwater_core::Reference;
use headwater_core::reference::{BRANCHES, TAGS};
use headwater_protocol::Result;
use headwater_protocol::api::Role;
use headwater_store::{Connection, sql, unindexed};
use headwater_upstream::Pasted;
use itertools::Itertools;
use serde::Deserialize;

use crate::catalogue::visible::{may_name_source_sql, may_see_unapproved_sql};
use crate::sources::named::Named;
use crate::sources::source::Kind;
use crate::sources::twins::locators_of_twins;

/// A team's source of the repository, at one ref.
#[derive(Deserialize)]
pub(crate) struct Follower {
    pub id: i64,
    pub namespace: String,
    pub git_ref: Reference,
    /// What its ref meant at the last check.
    pub branch: Option<String>,
    pub tag: Option<String>,
    pub is_removed: bool,
    /// Whether the caller may hear of what it offers before that is approved.
    pub shows_unapproved: bool,
}

/// A package of a [`Follower`].
#[derive(Deserialize)]
pub(super) struct Candidate {
    /// Of the skill if it is published, and otherwise of its review item.
    pub id: i64,
    pub source_id: i64,
    pub state: State,
    pub name: String,
    pub path: String,
    /// Empty until it is published.
    pub slug: String,
    pub content_id: i64,
    /// Whether it is published, and its source holds other content now.
    pub is_behind: bool,
    /// Why it is blocked or was yanked.
    pub reason: Option<String>,
}

/// How far a package has come. The most useful to hear of is first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Live,
    Pending,
    Conflict,
    Blocked,
    Yanked,
    Rejected,
}

impl Follower {
    /// The words by which a link or an address can mean its ref.
    pub fn ref_names(&self) -> Vec<String> {
        let mut names = vec![self.git_ref.to_string()];
        names.extend(self.branch.iter().chain(&self.tag).cloned());
        names.iter().map(|name| short_name(name).into()).collect()
    }

    pub fn is_at(&self, reference: &str) -> bool {
        let typed = reference.parse::<Reference>().unwrap_or_default();
        if let (Reference::Commit(commit), Some(digits)) = (&self.git_ref, typed.as_abbreviation())
        {
            return commit.to_string().starts_with(digits);
        }
        let reference = short_name(reference);
        self.ref_names().iter().any(|name| name == reference)
    }
}

fn short_name(reference: &str) -> &str {
    let short = reference.strip_prefix(BRANCHES);
    short.or(reference.strip_prefix(TAGS)).unwrap_or(reference)
}

/// A ref with slashes goes on into a link's path. The longest that is followed wins.
pub(crate) fn end_ref(pasted: &mut Pasted, followers: &[Follower]) {
    let followed = followers.iter().flat_map(Follower::ref_names);
    for name in followed.sorted_by_key(String::len) {
        pasted.end_ref_after(&name);
    }
}

/// Outside its team, a source is known only if it is public, or by the public skills that name it.
///
/// A repository that was renamed answers to its old name until another is followed under that.
pub(crate) async fn followers(
    db: &mut Connection,
    caller: &Caller,
    repository: &Named,
) -> Result<Vec<Follower>> {
    let mut locators = vec![repository.locator.clone()];
    if repository.kind == Kind::Git {
        // `skills add` takes `gitlab:group/repo`, which is otherwise an alias for SSH.
        let on_gitlab = repository.locator.strip_prefix("gitlab:");
        locators.extend(on_gitlab.map(|path| format!("https://gitlab.com/{path}")));
        // A README gives a repository's page, though the hub may follow it over SSH.
        locators.extend(locators_of_twins(db, &repository.url).await?);
    }
    let present = followers_by(db, caller, "locator", &locators).await?;
    if !present.is_empty() {
        return Ok(present);
    }
    followers_by(db, caller, "former_locator", &locators).await
}

async fn followers_by(
    db: &mut Connection,
    caller: &Caller,
    column: &str,
    locators: &[String],
) -> Result<Vec<Follower>> {
    let query = format!(
        "SELECT sources.id, sources.namespace, sources.git_ref, r.branch, r.tag,
                sources.state = 'removed' AS is_removed, {shows_unapproved} AS shows_unapproved
         FROM repositories r
         CROSS JOIN sources
         CROSS JOIN namespaces n
         WHERE r.{column} IN ({{rows}}) AND sources.id = r.source_id AND n.name = sources.namespace
           AND CASE
               WHEN EXISTS (SELECT 1 FROM skills WHERE source_id = sources.id)
               THEN (n.public OR {is_member}) AND {may_name_source}
               ELSE {shows_unapproved} AND sources.state <> 'removed' AND r.lead IS NULL
           END
         ORDER BY sources.namespace, sources.id",
        is_member = caller.has_in(&unindexed("sources.namespace"), Role::Member),
        shows_unapproved = may_see_unapproved_sql(caller),
        may_name_source = may_name_source_sql(caller),
    );
    Ok(db.all(sql!(query).list(locators)).await?)
}

/// Every published skill, and what awaits review if the caller may hear of that. Only a team's
/// members hear of its rejections.
pub(super) async fn candidates(
    db: &mut Connection,
    caller: &Caller,
    followers: &[Follower],
) -> Result<Vec<Candidate>> {
    let published = "
        SELECT k.id, k.source_id, i.name, k.path, k.slug, i.content_id,
               CASE
                   WHEN k.live_item IS NOT NULL THEN 'live'
                   WHEN v.block_id IS NOT NULL THEN 'blocked'
                   ELSE 'yanked'
               END AS state,
               COALESCE((SELECT reason FROM blocks WHERE id = v.block_id), v.yank_reason) AS reason,
               NOT EXISTS (
                   SELECT 1 FROM packages
                   WHERE source_id = k.source_id AND path = k.path AND fingerprint = i.fingerprint
               ) AS is_behind
        FROM skills k
        CROSS JOIN versions v
        CROSS JOIN items i
        WHERE k.source_id IN ({rows}) AND v.skill_id = k.id AND i.id = v.item_id
          AND k.path NOT LIKE '%//%'
          AND v.version = COALESCE(
              k.live_version,
              (SELECT version FROM versions WHERE skill_id = k.id ORDER BY number DESC LIMIT 1)
          )";
    let published = sql!(published).list(followers.iter().map(|one| one.id));
    let mut candidates: Vec<Candidate> = db.all(published).await?;

    let unpublished = format!(
        "SELECT i.id, i.source_id, i.name, i.path, '' AS slug, i.content_id, i.state,
                FALSE AS is_behind, CAST(NULL AS TEXT) AS reason
         FROM items i
         WHERE i.source_id IN ({{rows}}) AND {state} IN ('pending', 'conflict', 'rejected')
           AND ({state} <> 'rejected' OR {is_member}) AND i.path NOT LIKE '%//%'
           AND NOT EXISTS (
               SELECT 1 FROM skills k
               WHERE k.source_id = i.source_id AND k.path = i.path AND k.live_item IS NOT NULL
           )
         ORDER BY i.id DESC",
        state = unindexed("i.state"),
        is_member = caller.has_in(&unindexed("i.namespace"), Role::Member),
    );
    let open = followers.iter().filter(|one| one.shows_unapproved);
    let unpublished = sql!(unpublished).list(open.map(|one| one.id));
    candidates.extend(db.all::<Candidate>(unpublished).await?);
    Ok(candidates)
}
