//! The versions that a caller may know of. No other query in the catalogue gives one out.

use std::collections::HashMap;

use headwater_access::Caller;
use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_protocol::Result;
use headwater_protocol::api::{FoldedCopy, Role, Skill, SkillFilter, UNNAMED_SOURCE, Upstream};
use headwater_skill::{LicenceTerms, PackageKind, place};
use headwater_store::{Connection, Query, sql, unindexed};
use serde::Deserialize;

#[derive(Deserialize)]
struct VersionRow {
    id: i64,
    namespace: String,
    slug: String,
    path: String,
    public: bool,
    version: String,
    item_id: i64,
    is_yanked: bool,
    is_blocked: bool,
    reason: Option<String>,
    installs: u64,
    is_live: bool,
    name: String,
    commit_id: ObjectId,
    tag: Option<String>,
    archive_digest: Digest,
    licence: Option<String>,
    terms: LicenceTerms,
    flagged: bool,
    has_references: bool,
    hash: Digest,
    description: String,
    published_at: Time,
    published_by: String,
    source: String,
    upstream: Upstream,
}

/// A live skill or plugin, with all that goes into its plugin in a marketplace.
#[derive(Clone, Deserialize)]
pub(super) struct Plugin {
    pub skill_id: i64,
    pub slug: String,
    /// Whether its archive is a plugin already.
    pub is_whole: bool,
    pub plain_name: Option<String>,
    pub version: String,
    pub description: String,
    pub archive: Digest,
    /// The hash of its licence's text.
    pub licence: Option<Digest>,
}

/// Which skills a marketplace offers.
pub(super) enum PluginsOf<'a> {
    Namespace(&'a str),
    Skills(&'a [Skill]),
}

/// SQL that is true of the versions `v` that can be installed.
pub(crate) const IS_OFFERED: &str = "v.yank_decision IS NULL AND v.block_id IS NULL";

/// SQL for every version, on offer or not, of skills `k` and versions `v`. Go on with `AND`.
pub(super) fn versions_sql(caller: &Caller) -> String {
    // What has one value is a subquery, as each join makes PostgreSQL's planning slower.
    format!(
        "SELECT k.id, k.namespace, k.slug, k.path, n.public, v.version, v.item_id,
                v.yank_decision IS NOT NULL AS is_yanked, v.block_id IS NOT NULL AS is_blocked,
                COALESCE((SELECT reason FROM blocks WHERE id = v.block_id), v.yank_reason) AS reason,
                COALESCE((SELECT count FROM fetch_totals WHERE skill_id = k.id), 0) AS installs,
                COALESCE(v.version = k.live_version, FALSE) AS is_live,
                i.name, i.commit_id, i.tag, i.archive_digest, i.licence, i.terms, i.flagged,
                i.own_findings LIKE '%\"rule\":\"reference/%' AS has_references,
                c.hash, CASE WHEN v.block_id IS NULL THEN c.description ELSE '' END AS description,
                (SELECT at FROM decisions WHERE id = v.publish_decision) AS published_at,
                (SELECT name FROM actors WHERE id = (
                    SELECT actor_id FROM decisions WHERE id = v.publish_decision
                )) AS published_by,
                {source} AS source,
                CASE
                    WHEN (SELECT unreachable FROM tasks WHERE source_id = k.source_id)
                      OR (SELECT state FROM sources WHERE id = k.source_id) = 'removed'
                    THEN 'unreachable'
                    WHEN (SELECT state FROM packages
                          WHERE source_id = k.source_id AND path = k.path) = 'missing'
                    THEN 'missing'
                    ELSE 'present'
                END AS upstream
         FROM skills k
         CROSS JOIN namespaces n
         CROSS JOIN versions v
         CROSS JOIN items i
         CROSS JOIN contents c
         WHERE n.name = k.namespace AND v.skill_id = k.id
           AND i.id = v.item_id AND c.id = i.content_id
           AND (n.public OR {is_member})",
        source = source_name_sql(caller),
        is_member = caller.has_in("k.namespace", Role::Member),
    )
}

/// SQL for what the caller is told of the source of the skill `k`.
fn source_name_sql(caller: &Caller) -> String {
    format!(
        "(SELECT CASE WHEN {} THEN name ELSE '{UNNAMED_SOURCE}' END
          FROM sources WHERE id = k.source_id)",
        may_name_source_sql(caller),
    )
}

/// SQL that is true of the `sources` whose names the caller may know.
///
/// The name of a local one is a path on the hub's machine, which only its team may see or confirm.
pub(super) fn may_name_source_sql(caller: &Caller) -> String {
    let is_member = caller.has_in(&unindexed("sources.namespace"), Role::Member);
    format!("(sources.kind IN ('github', 'git') OR {is_member})")
}

/// SQL that is true of the `sources` that are read with no credentials of their team's.
pub(super) const NEEDS_NO_CREDENTIALS: &str = "EXISTS (
    SELECT 1 FROM repositories open
    WHERE open.source_id = sources.id AND NOT open.has_credentials
      AND open.url LIKE 'http%' AND sources.kind IN ('github', 'git')
)";

/// SQL that is true of those of them that a public team follows.
pub(crate) fn is_open_to_all_sql() -> String {
    let is_public = "(SELECT public FROM namespaces team WHERE team.name = sources.namespace)";
    format!("({is_public} AND {NEEDS_NO_CREDENTIALS})")
}

/// SQL that is true of the `sources` whose skills the caller may hear of before they are approved.
pub(crate) fn may_see_unapproved_sql(caller: &Caller) -> String {
    if caller.name().is_none() {
        return "FALSE".into();
    }
    let is_member = caller.has_in(&unindexed("sources.namespace"), Role::Member);
    format!("({is_member} OR {})", is_open_to_all_sql())
}

/// SQL that is true of the skills `k` that are live for the caller and pass the filter.
///
/// `$2` is the filter's namespace, and `$3` its source.
pub(super) fn filter_sql(caller: &Caller, filter: &SkillFilter) -> String {
    let namespace = unindexed("k.namespace");
    let is_member = caller.has_in(&namespace, Role::Member);
    let is_public = format!("{namespace} IN (SELECT name FROM namespaces WHERE public)");
    let is_in_namespace = match filter.namespace {
        Some(_) => "k.namespace = $2",
        None => "$2 IS NULL",
    };
    let is_from_source = match filter.source {
        Some(_) => format!(
            "k.source_id IN (SELECT id FROM sources WHERE name = $3 AND {})",
            may_name_source_sql(caller),
        ),
        None => "$3 IS NULL".into(),
    };
    format!(
        "k.live_item IS NOT NULL AND ({is_member} OR {is_public})
         AND {is_in_namespace} AND {is_from_source} AND {is_of_kind}",
        is_of_kind = filter.kind.sql("k.path"),
    )
}

/// Runs a query that begins with [`versions_sql`].
pub(super) async fn read(db: &mut Connection, query: Query) -> Result<Vec<Skill>> {
    let rows: Vec<VersionRow> = db.all(query).await?;
    Ok(rows.into_iter().map(Skill::from).collect())
}

/// The live versions of these skills, in the order of `ids`.
pub(super) async fn live(db: &mut Connection, caller: &Caller, ids: &[i64]) -> Result<Vec<Skill>> {
    let versions = versions_sql(caller);
    let query = format!("{versions} AND v.version = k.live_version AND k.id IN ({{rows}})");
    let found = read(db, sql!(query).page(ids.into())).await?.into_iter();
    let mut by_id: HashMap<i64, Skill> = found.map(|skill| (skill.id, skill)).collect();
    Ok(ids.iter().filter_map(|id| by_id.remove(id)).collect())
}

/// The names and sources of those of the skills that are live, by id.
pub(super) async fn live_names(
    db: &mut Connection,
    caller: &Caller,
    ids: Vec<i64>,
) -> Result<HashMap<i64, FoldedCopy>> {
    let query = format!(
        "SELECT k.id, k.namespace, k.slug, {source} AS source
         FROM skills k
         CROSS JOIN namespaces n
         WHERE k.id IN ({{rows}}) AND k.live_item IS NOT NULL
           AND n.name = k.namespace AND (n.public OR {is_member})",
        source = source_name_sql(caller),
        is_member = caller.has_in("n.name", Role::Member),
    );
    let copies: Vec<FoldedCopy> = db.all(sql!(query).page(ids)).await?;
    Ok(copies.into_iter().map(|copy| (copy.id, copy)).collect())
}

/// Live versions, with only what a marketplace needs, as it reads them all after each approval.
///
/// The caller has checked that they may be seen.
pub(super) async fn plugins(db: &mut Connection, of: PluginsOf<'_>) -> Result<Vec<Plugin>> {
    let live = "
        SELECT k.id AS skill_id, k.slug, k.live_version AS version, c.description,
               k.path LIKE '%//%' AS is_whole, k.plain_name,
               i.archive_digest AS archive, i.licence_text AS licence
        FROM skills k
        CROSS JOIN items i
        CROSS JOIN contents c
        WHERE i.id = k.live_item AND c.id = i.content_id";
    let query = match of {
        PluginsOf::Namespace(name) => sql!(format!("{live} AND k.namespace = $1"), name),
        PluginsOf::Skills(skills) => {
            let ids = skills.iter().map(|skill| skill.id);
            sql!(format!("{live} AND k.id IN ({{rows}})")).list(ids)
        }
    };
    Ok(db.all(query).await?)
}

/// A skill that a block has left with no version on offer.
#[derive(Deserialize)]
pub(super) struct Retired {
    pub id: i64,
    pub slug: String,
    pub plain_name: Option<String>,
}

/// The caller has checked that the namespace may be seen.
pub(super) async fn retired(db: &mut Connection, namespace: &str) -> Result<Vec<Retired>> {
    let query = format!(
        "SELECT DISTINCT k.id, k.slug, k.plain_name FROM versions v
         CROSS JOIN skills k
         WHERE v.block_id IS NOT NULL AND k.id = v.skill_id AND k.live_item IS NULL AND {} = $1",
        unindexed("k.namespace"),
    );
    Ok(db.all(sql!(query, namespace)).await?)
}

impl From<VersionRow> for Skill {
    fn from(row: VersionRow) -> Self {
        Self {
            id: row.id,
            kind: PackageKind::at(&row.path),
            item: row.item_id,
            namespace: row.namespace,
            slug: row.slug,
            version: row.version,
            name: row.name,
            description: row.description,
            source: row.source,
            path: place::shown(&row.path),
            commit: row.commit_id,
            tag: row.tag,
            upstream: row.upstream,
            public: row.public,
            content_hash: row.hash,
            archive_digest: row.archive_digest,
            published_at: row.published_at,
            approved_by: row.published_by,
            licence: row.licence,
            terms: row.terms,
            flagged: row.flagged,
            has_references: row.has_references,
            yanked: row.is_yanked,
            blocked: row.is_blocked,
            reason: row.reason,
            installs: row.installs,
            live: row.is_live,
            decisions: Vec::new(),
        }
    }
}
