//! How the versions and contents that a project holds stand now, in one call.

use std::collections::{BTreeMap, HashMap};

use headwater_access::{Caller, team_names, teams};
use headwater_core::{Digest, blocking};
use headwater_protocol::api::{
    BlockedVersion, HeldVersion, Holders, Inquiry, MOST_ASKED, Role, SkillRef, Standings,
    VersionStanding,
};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::File;
use headwater_skill::signature::{SecretKey, sign};
use headwater_store::{Connection, Store, row, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::signing;
use super::visible::{self, IS_OFFERED, may_see_unapproved_sql, versions_sql};
use crate::review::item::OPEN;

/// Many repositories hold the same skill, and a few are enough to choose from.
const MOST_HOLDERS: usize = 20;
/// What a byte of a list of files takes as rows, in a signature and in the reply.
const MEMORY_PER_LISTED_BYTE: u64 = 8;

#[derive(Deserialize)]
struct VersionRow {
    /// Of the question that it answers.
    place: usize,
    skill_id: i64,
    namespace: String,
    version: String,
    content_id: i64,
    hash: Digest,
    listed_bytes: u64,
    is_yanked: bool,
    yank_reason: Option<String>,
}

#[derive(Deserialize)]
struct BlockRow {
    skill_id: i64,
    namespace: String,
    #[serde(flatten)]
    version: BlockedVersion,
}

#[derive(Deserialize)]
struct FilesRow {
    id: i64,
    files: Vec<File>,
}

/// A content, under a hash that was asked about.
#[derive(Deserialize)]
struct Match {
    asked: Digest,
    id: i64,
    hash: Digest,
}

pub async fn answer(store: &Store, caller: &Caller, mut inquiry: Inquiry) -> Result<Standings> {
    if inquiry.versions.len().max(inquiry.contents.len()) > MOST_ASKED {
        let message = format!("ask about at most {MOST_ASKED} versions and as many contents");
        return Err(ErrorKind::Invalid.error(message));
    }
    let key = signing::current(store).await?;
    let mut in_sight = vec![String::new()];
    for team in std::mem::take(&mut inquiry.teams).iter().unique() {
        inquiry
            .teams
            .push(teams::follow(store, caller, team).await?.name);
    }
    let mut renamed = HashMap::new();
    if inquiry.versions.iter().any(|one| !one.teams.is_empty()) {
        let visible = teams::list(store, caller).await?;
        in_sight.extend(visible.into_iter().map(|one| one.name));
        renamed = team_names::left(&mut store.db.read().await?).await?;
    }
    for team in inquiry.versions.iter_mut().flat_map(|one| &mut one.teams) {
        if let Some(current) = renamed.get(team) {
            team.clone_from(current);
        }
    }
    let mut db = store.db.read().await?;
    let rows = versions_meant(&mut db, caller, &inquiry.versions).await?;
    let blocks = blocks_of(&mut db, &rows).await?;

    let mut versions = vec![None; inquiry.versions.len()];
    let mut to_list = Vec::new();
    for row in rows {
        let held = &inquiry.versions[row.place];
        let counts = |block: &&BlockRow| {
            let scope = &block.namespace;
            let is_through = held.teams.contains(scope) && in_sight.contains(scope);
            scope.is_empty()
                || *scope == row.namespace
                || is_through
                || inquiry.teams.contains(scope)
        };
        let blocks = blocks.get(&row.skill_id).into_iter().flatten();
        let blocked = blocks.filter(counts).map(|block| block.version.clone());
        let blocked = blocked.unique_by(|one| one.version.clone()).collect_vec();
        let is_offered = !row.is_yanked && blocked.iter().all(|one| one.version != row.version);
        versions[row.place] = Some(VersionStanding {
            content_hash: row.hash,
            yanked: row.is_yanked,
            yank_reason: row.yank_reason.clone(),
            blocked,
            files: None,
            signature: None,
        });
        if is_offered && (inquiry.signatures || held.found.is_some_and(|it| it != row.hash)) {
            to_list.push(row);
        }
    }

    let asked = inquiry.versions.iter().zip(&versions);
    let strange = asked.filter_map(|(held, standing): (_, &Option<VersionStanding>)| {
        let own = standing.as_ref().map(|standing| standing.content_hash);
        held.found.filter(|_| held.found != own)
    });
    let hashes = strange.chain(inquiry.contents.iter().copied()).unique();
    let hashes = hashes.collect_vec();
    let matches = matches_of(&mut db, &hashes).await?;
    let mut standings = Standings {
        blocked: blocked_among(&mut db, &inquiry.teams, &hashes, &matches).await?,
        holders: holders_of(&mut db, caller, &inquiry.contents, &matches).await?,
        key: key.public().to_string(),
        versions,
    };
    drop(db);
    add_files(store, key, inquiry, to_list, &mut standings).await?;
    Ok(standings)
}

/// The archive tells which skill is meant, where several have had the slug.
async fn versions_meant(
    db: &mut Connection,
    caller: &Caller,
    held: &[HeldVersion],
) -> Result<Vec<VersionRow>> {
    let query = format!(
        "WITH typed (place, team, slug, version, archive) AS (VALUES {{rows}}),
         asked AS (SELECT place, {team} AS namespace, slug, version, archive FROM typed),
         had AS (
             SELECT asked.*, k.id FROM asked CROSS JOIN skills k
             WHERE k.namespace = asked.namespace AND k.slug = asked.slug
             UNION ALL
             SELECT asked.*, f.skill_id FROM asked CROSS JOIN former_slugs f
             WHERE f.namespace = asked.namespace AND f.slug = asked.slug
         )
         SELECT had.place, had.namespace, v.skill_id, v.version, v.yank_reason,
                v.yank_decision IS NOT NULL AS is_yanked, c.id AS content_id, c.hash,
                CAST(octet_length(c.files) AS BIGINT) AS listed_bytes
         FROM had
         CROSS JOIN versions v
         CROSS JOIN items i
         CROSS JOIN contents c
         WHERE v.skill_id = had.id AND v.version = had.version AND i.id = v.item_id
           AND i.archive_digest = had.archive AND c.id = i.content_id
           AND had.namespace IN (SELECT name FROM namespaces WHERE public OR {is_member})",
        is_member = caller.has_in("name", Role::Member),
        team = team_names::current_sql("typed.team"),
    );
    let questions = held.iter().zip(0u32..).filter_map(|(one, place)| {
        let name: SkillRef = one.skill.parse().ok()?;
        Some(row![
            place,
            name.namespace,
            name.slug,
            name.version?,
            one.archive
        ])
    });
    let rows: Vec<VersionRow> = db.all(sql!(query).rows(questions)).await?;
    Ok(rows.into_iter().unique_by(|row| row.place).collect())
}

/// By skill: each block of each of its versions in any team, the latest first.
///
/// Another team's block cannot keep a later version from being approved, so it covers that too.
async fn blocks_of(
    db: &mut Connection,
    rows: &[VersionRow],
) -> Result<HashMap<i64, Vec<BlockRow>>> {
    let query = "
        SELECT v.skill_id, v.version, c.hash AS content_hash, held.namespace,
               (SELECT reason FROM blocks WHERE id = held.block_id) AS reason
        FROM versions v
        CROSS JOIN items i
        CROSS JOIN contents c
        CROSS JOIN blocked held
        WHERE v.skill_id IN ({rows}) AND i.id = v.item_id AND c.id = i.content_id
          AND held.key IN (c.hash, c.hash_without_bits, 'skill:' || v.skill_id)
          AND (held.key = c.hash OR held.namespace NOT IN ('', i.namespace))
        ORDER BY held.block_id DESC";
    let skills = rows.iter().map(|row| row.skill_id).unique();
    let blocks: Vec<BlockRow> = db.all(sql!(query).list(skills)).await?;
    Ok(blocks.into_iter().into_group_map_by(|one| one.skill_id))
}

async fn matches_of(db: &mut Connection, hashes: &[Digest]) -> Result<Vec<Match>> {
    let query = "
        WITH wanted (asked) AS (VALUES {rows})
        SELECT asked, id, hash FROM wanted CROSS JOIN contents WHERE hash = asked
        UNION ALL
        SELECT asked, id, hash FROM wanted CROSS JOIN contents WHERE hash_without_bits = asked";
    Ok(db.all(sql!(query).list(hashes)).await?)
}

/// Whoever knows a hash has the bytes, and so may hear why they are blocked.
async fn blocked_among(
    db: &mut Connection,
    teams: &[String],
    hashes: &[Digest],
    matches: &[Match],
) -> Result<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    struct Row {
        asked: String,
        namespace: String,
        reason: String,
    }
    let query = "
        WITH wanted (asked, hash) AS (VALUES {rows})
        SELECT asked, namespace, (SELECT reason FROM blocks WHERE id = block_id) AS reason
        FROM wanted CROSS JOIN blocked
        WHERE key = hash
        ORDER BY block_id";
    let as_they_are = hashes.iter().map(|hash| row![hash, hash]);
    let with_bits = matches.iter().map(|one| row![one.asked, one.hash]);
    let rows: Vec<Row> = db
        .all(sql!(query).rows(as_they_are.chain(with_bits)))
        .await?;
    Ok(rows
        .into_iter()
        .filter(|row| row.namespace.is_empty() || teams.contains(&row.namespace))
        .map(|row| (row.asked, row.reason))
        .collect())
}

async fn holders_of(
    db: &mut Connection,
    caller: &Caller,
    hashes: &[Digest],
    matches: &[Match],
) -> Result<BTreeMap<String, Holders>> {
    #[derive(Deserialize)]
    struct Waiting {
        id: i64,
        content_id: i64,
    }
    let matches = matches.iter().filter(|one| hashes.contains(&one.asked));
    let contents = matches.clone().map(|one| one.id).unique().collect_vec();
    let published = "
        SELECT DISTINCT v.skill_id FROM items i CROSS JOIN versions v
        WHERE i.content_id IN ({rows}) AND v.item_id = i.id";
    let skills: Vec<i64> = db.all(sql!(published).list(&contents)).await?;
    let offered = format!(
        "{} AND k.id IN ({{rows}}) AND {IS_OFFERED} ORDER BY k.id, v.number DESC",
        versions_sql(caller)
    );
    let offered = visible::read(db, sql!(offered).list(skills.into_iter().unique())).await?;
    let offered = offered
        .into_iter()
        .into_group_map_by(|one| one.content_hash);
    let waiting = format!(
        "SELECT i.id, i.content_id FROM items i CROSS JOIN sources
         WHERE i.content_id IN ({{rows}}) AND {state} IN {OPEN}
           AND sources.id = i.source_id AND {may_see}
         ORDER BY i.id",
        state = unindexed("i.state"),
        may_see = may_see_unapproved_sql(caller),
    );
    let waiting: Vec<Waiting> = db.all(sql!(waiting).list(&contents)).await?;

    let mut by_hash = BTreeMap::<String, Holders>::new();
    for content in matches {
        let versions = offered.get(&content.hash).into_iter().flatten();
        let item = waiting.iter().find(|item| item.content_id == content.id);
        if offered.contains_key(&content.hash) || item.is_some() {
            let holders = by_hash.entry(content.asked.to_string()).or_default();
            holders
                .versions
                .extend(versions.take(MOST_HOLDERS).cloned());
            holders.item = holders.item.or(item.map(|item| item.id));
        }
    }
    Ok(by_hash)
}

/// Gives each of these versions its signature if that was asked for, and otherwise its files.
async fn add_files(
    store: &Store,
    key: SecretKey,
    inquiry: Inquiry,
    rows: Vec<VersionRow>,
    standings: &mut Standings,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let listed_bytes: u64 = rows.iter().map(|row| row.listed_bytes).sum();
    let share = store
        .budget
        .request(listed_bytes * MEMORY_PER_LISTED_BYTE)
        .await?;
    let query = sql!("SELECT id, files FROM contents WHERE id IN ({rows})");
    let query = query.list(rows.iter().map(|row| row.content_id).unique());
    let files: Vec<FilesRow> = store.db.read().await?.all(query).await?;
    let files: HashMap<i64, Vec<File>> = files.into_iter().map(|one| (one.id, one.files)).collect();

    let mut versions = std::mem::take(&mut standings.versions);
    standings.versions = blocking(move || {
        let _share = share;
        for row in rows {
            let Some((standing, files)) =
                versions[row.place].as_mut().zip(files.get(&row.content_id))
            else {
                continue;
            };
            if inquiry.signatures {
                let name = inquiry.versions[row.place].skill.parse::<SkillRef>();
                standing.signature = name.ok().map(|name| sign(&key, &name.to_string(), files));
            } else {
                standing.files = Some(files.clone());
            }
        }
        versions
    })
    .await;
    Ok(())
}
