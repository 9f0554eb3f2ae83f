//! A collection is a set of skills and plugins that a team curates, and installs as one.

use std::collections::BTreeMap;

use headwater_access::audit::Event;
use headwater_access::{Caller, team_names, teams};
use headwater_protocol::api::{
    Collection, CollectionChange, CollectionDetail, Role, SkillRef, check_remark,
};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::{PackageKind, slug};
use headwater_store::{Connection, Store, Tx, platform, row, sql};
use serde::Deserialize;

use super::names::NAMED;
use super::{skills, visible};

/// The `skills` client downloads all of an index, whichever skill was asked for.
const MOST_SKILLS: u64 = 200;

#[derive(Deserialize)]
struct CollectionRow {
    id: i64,
    namespace: String,
    name: String,
    description: String,
    public: bool,
}

/// A skill in a collection.
#[derive(Deserialize)]
struct Member {
    id: i64,
    /// The slug that it was added by, if it has another now.
    added_as: Option<String>,
    slug: String,
    /// Whether a block has left it no version, or the collection's team has blocked its live one.
    is_blocked: bool,
}

pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<Collection>> {
    let query = format!("{} ORDER BY c.namespace, c.name", visible_sql(caller));
    let rows: Vec<CollectionRow> = store.db.read().await?.all(sql!(query)).await?;
    Ok(rows.into_iter().map(Collection::from).collect())
}

/// The names of those that hold the skill.
pub(crate) async fn holding(
    db: &mut Connection,
    caller: &Caller,
    skill: i64,
) -> Result<Vec<String>> {
    let query = format!(
        "{} AND c.id IN (SELECT collection_id FROM collected WHERE skill_id = $1)
         ORDER BY c.namespace, c.name",
        visible_sql(caller),
    );
    let rows: Vec<CollectionRow> = db.all(sql!(query, skill)).await?;
    let name = |row| Collection::from(row).name().to_string();
    Ok(rows.into_iter().map(name).collect())
}

/// It has the same skills for everyone who may see it. Another team's skill drops out if that team
/// goes members-only.
pub async fn get(store: &Store, caller: &Caller, name: &SkillRef) -> Result<CollectionDetail> {
    let mut db = store.db.read().await?;
    let query = format!(
        "{} AND c.namespace = {} AND c.name = $2",
        visible_sql(caller),
        team_names::current_sql("$1"),
    );
    let row: Option<CollectionRow> = db.optional(sql!(query, name.namespace, name.slug)).await?;
    let row = row.ok_or_else(|| no_such_collection(name))?;
    let members = "
        SELECT k.id, c.slug, NULLIF(c.slug, k.slug) AS added_as,
               CASE
                   WHEN k.live_item IS NULL
                   THEN (SELECT COUNT(block_id) FROM versions WHERE skill_id = k.id)
                   WHEN k.namespace = $2 THEN 0
                   ELSE (
                       SELECT COUNT(*) FROM items i CROSS JOIN contents live CROSS JOIN blocked held
                       WHERE i.id = k.live_item AND live.id = i.content_id AND held.namespace = $2
                         AND held.key IN (live.hash, live.hash_without_bits, 'skill:' || k.id)
                   ) + (
                       SELECT COUNT(*) FROM items i CROSS JOIN parts p CROSS JOIN blocked held
                       WHERE i.id = k.live_item AND p.content_id = i.content_id
                         AND held.key = p.hash AND held.namespace = $2
                   )
               END > 0 AS is_blocked
        FROM collected c
        JOIN skills k ON k.id = c.skill_id
        JOIN namespaces n ON n.name = k.namespace
        WHERE c.collection_id = $1 AND (n.public OR n.name = $2)
        ORDER BY k.slug";
    let members: Vec<Member> = db.all(sql!(members, row.id, row.namespace)).await?;
    let ids: Vec<i64> = members.iter().map(|member| member.id).collect();
    let (blocked, members): (Vec<_>, Vec<_>) = members.into_iter().partition(|one| one.is_blocked);
    let allowed: Vec<i64> = members.iter().map(|member| member.id).collect();
    // Only the collection's own team is told the paths of local sources, and only of its own.
    let reader = match caller.has(&row.namespace, Role::Member) {
        true => Caller::member_of(&row.namespace),
        false => Caller::default(),
    };
    let live = visible::live(&mut db, &reader, &allowed).await?.into_iter();
    let (skills, plugins): (Vec<_>, Vec<_>) = live.partition(|one| one.kind.is_skill());
    let renamed = members
        .into_iter()
        .filter_map(|member| Some((member.id, member.added_as?)));
    let is_shown = |id: &i64| skills.iter().chain(&plugins).any(|one| one.id == *id);
    Ok(CollectionDetail {
        added_as: renamed.filter(|(id, _)| is_shown(id)).collect(),
        yanked: ids.into_iter().filter(|id| !is_shown(id)).collect(),
        blocked: blocked.into_iter().map(|member| member.slug).collect(),
        skills,
        plugins,
        collection: row.into(),
    })
}

/// The same, for a name as someone typed it.
pub async fn get_typed(store: &Store, caller: &Caller, typed: &str) -> Result<CollectionDetail> {
    let name = typed.trim().parse().map_err(|_| {
        let message = format!("`{typed}` is not a collection's name; write it as @NAMESPACE/NAME");
        ErrorKind::Invalid.error(message)
    })?;
    get(store, caller, &name).await
}

/// Creates it if there is none of that name.
pub async fn change(
    store: &Store,
    caller: &Caller,
    name: &SkillRef,
    change: &CollectionChange,
) -> Result<CollectionDetail> {
    teams::get(store, caller, &name.namespace).await?;
    caller.require(&name.namespace, Role::Reviewer)?;
    if !slug::is_legal(&name.slug) {
        return Err(ErrorKind::Invalid
            .error(format!("`{}` cannot name a collection", name.slug))
            .hint("Use lower-case letters, digits and single hyphens"));
    }
    let mut added = BTreeMap::new();
    for typed in &change.add {
        let wanted = parse(typed)?;
        let id = addable_skill(store, caller, name, &wanted).await?;
        let plain_name = sql!("SELECT plain_name FROM skills WHERE id = $1", id);
        let plain_name: Option<String> = store.db.read().await?.one(plain_name).await?;
        added.insert(id, plain_name.unwrap_or(wanted.slug));
    }

    let mut tx = platform::begin_visible_change(&store.db).await?;
    let id = save(&mut tx, name, change).await?;
    for typed in &change.remove {
        remove_skill(&mut tx, id, name, typed).await?;
    }
    let add = "
        INSERT INTO collected (collection_id, skill_id, slug) VALUES {rows}
        ON CONFLICT (collection_id, skill_id) DO UPDATE SET slug = excluded.slug";
    let rows = added.iter().map(|(skill, slug)| row![id, skill, slug]);
    tx.execute(sql!(add).rows(rows)).await?;
    check_it_installs(&mut tx, id).await?;

    let additions = change.add.iter().map(|one| format!(" +{one}"));
    let removals = change.remove.iter().map(|one| format!(" -{one}"));
    let changes: String = additions.chain(removals).collect();
    Event::new("collection.change", format!("{name}{changes}"))
        .in_namespace(&*name.namespace)
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.commit().await?;
    get(store, caller, name).await
}

pub async fn delete(store: &Store, caller: &Caller, name: &SkillRef) -> Result<()> {
    caller.require_on(&name.namespace, Role::Reviewer, || no_such_collection(name))?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let delete = "DELETE FROM collections WHERE namespace = $1 AND name = $2 RETURNING id";
    if !tx.any(sql!(delete, name.namespace, name.slug)).await? {
        return Err(no_such_collection(name));
    }
    Event::new("collection.delete", name.to_string())
        .in_namespace(&*name.namespace)
        .record(&mut tx, caller.actor()?)
        .await?;
    Ok(tx.commit().await?)
}

fn visible_sql(caller: &Caller) -> String {
    format!(
        "SELECT c.id, c.namespace, c.name, c.description, n.public
         FROM collections c
         JOIN namespaces n ON n.name = c.namespace
         WHERE (n.public OR {is_member})",
        is_member = caller.has_in("c.namespace", Role::Member),
    )
}

async fn addable_skill(
    store: &Store,
    caller: &Caller,
    collection: &SkillRef,
    wanted: &SkillRef,
) -> Result<i64> {
    let skill = skills::get(store, caller, wanted).await?;
    let is_seen_by_the_team = skill.public || skill.namespace == collection.namespace;
    if wanted.version.is_some() || !is_seen_by_the_team {
        let hint = match is_seen_by_the_team {
            true => "A collection holds live versions, so name none".into(),
            false => format!(
                "@{} is members-only, and a collection holds what is its own team's or public. \
                 Follow its source in @{} too",
                skill.namespace, collection.namespace
            ),
        };
        let error = ErrorKind::Invalid.error(format!("{wanted} cannot be added"));
        return Err(error.hint(hint));
    }
    Ok(skill.id)
}

/// Returns its id.
async fn save(tx: &mut Tx, name: &SkillRef, change: &CollectionChange) -> Result<i64> {
    check_remark("description", &change.description)?;
    let upsert = "
        INSERT INTO collections (namespace, name, description) VALUES ($1, $2, COALESCE($3, ''))
        ON CONFLICT (namespace, name) DO UPDATE
        SET description = COALESCE($3, collections.description)
        WHERE NOT $4
        RETURNING id";
    let upsert = sql!(
        upsert,
        name.namespace,
        name.slug,
        change.description,
        change.only_if_new
    );
    tx.optional(upsert).await?.ok_or_else(|| {
        ErrorKind::Conflict
            .error(format!("there is a collection {name} already"))
            .hint("Choose another name, or change that one")
            .next_step(NextStep::ListCollections)
    })
}

async fn remove_skill(tx: &mut Tx, id: i64, collection: &SkillRef, typed: &str) -> Result<()> {
    let skill = parse(typed)?;
    let member = format!("skill_id = {NAMED} AND collection_id = $3");
    let remember = format!(
        "INSERT INTO formerly_collected (collection_id, skill_id, slug)
         SELECT collection_id, skill_id, slug FROM collected WHERE {member}
         ON CONFLICT DO NOTHING"
    );
    tx.execute(sql!(remember, skill.namespace, skill.slug, id))
        .await?;
    let remove = format!("DELETE FROM collected WHERE {member} RETURNING skill_id");
    if !tx
        .any(sql!(remove, skill.namespace, skill.slug, id))
        .await?
    {
        return Err(ErrorKind::NotFound.error(format!("{collection} does not hold {typed}")));
    }
    Ok(())
}

/// The names of its former members that no agent may keep: plugins, and skills that were blocked.
pub(super) async fn withdrawn_from(db: &mut Connection, collection: i64) -> Result<Vec<String>> {
    let query = format!(
        "SELECT f.slug FROM formerly_collected f
         JOIN skills k ON k.id = f.skill_id
         WHERE f.collection_id = $1 AND ({is_a_plugin} OR EXISTS (
             SELECT 1 FROM versions WHERE skill_id = k.id AND block_id IS NOT NULL
         ))",
        is_a_plugin = PackageKind::Plugin.sql("k.path"),
    );
    Ok(db.all(sql!(query, collection)).await?)
}

async fn check_it_installs(tx: &mut Tx, id: i64) -> Result<()> {
    let twins = "
        SELECT '@' || k.namespace || '/' || k.slug
        FROM collected c
        JOIN skills k ON k.id = c.skill_id
        WHERE c.collection_id = $1 AND c.slug IN (
            SELECT slug FROM collected WHERE collection_id = $1 GROUP BY slug HAVING COUNT(*) > 1
        )
        ORDER BY c.slug, k.id";
    let twins: Vec<String> = tx.all(sql!(twins, id)).await?;
    if let [first, second, ..] = &twins[..] {
        let message = format!("{first} and {second} would have the same slug in it");
        return Err(ErrorKind::Conflict
            .error(message)
            .hint("Remove one of them"));
    }
    let count = sql!(
        "SELECT COUNT(*) FROM collected WHERE collection_id = $1",
        id
    );
    if tx.one::<u64>(count).await? > MOST_SKILLS {
        return Err(ErrorKind::Conflict
            .error(format!("a collection holds at most {MOST_SKILLS} skills"))
            .hint("Split it"));
    }
    Ok(())
}

fn parse(typed: &str) -> Result<SkillRef> {
    let invalid = |how| ErrorKind::Invalid.error(format!("`{typed}` is not a skill's name; {how}"));
    typed.trim().parse().map_err(invalid)
}

fn no_such_collection(name: &SkillRef) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no collection {name}"))
        .hint("Check the name. A members-only one needs a login, and a role in its team")
        .next_step(NextStep::ListCollections)
}

impl From<CollectionRow> for Collection {
    fn from(row: CollectionRow) -> Self {
        Self {
            id: row.id,
            namespace: row.namespace,
            slug: row.name,
            description: row.description,
            public: row.public,
        }
    }
}
