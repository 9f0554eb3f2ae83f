//! The skills that have had one slug, so that nobody takes one of them for another.

use headwater_access::{Caller, team_names};
use headwater_protocol::api::{Holder, Role, SharedSlug, SkillRef};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::history::History;
use crate::catalogue::skills::every_version;

/// Every slug that the caller can see, and that several skills have had.
pub async fn shared(store: &Store, caller: &Caller) -> Result<Vec<SharedSlug>> {
    #[derive(Deserialize)]
    struct Turn {
        namespace: String,
        had: String,
        #[serde(flatten)]
        holder: Holder,
    }
    let query = format!(
        "SELECT had.namespace, had.slug AS had, had.skill_id AS id,
                (SELECT slug FROM skills WHERE id = had.skill_id) AS slug
         FROM (
             SELECT namespace, slug, skill_id, id AS turn FROM former_slugs
             UNION ALL
             SELECT namespace, slug, id, NULL FROM skills
             WHERE (namespace, slug) IN (SELECT namespace, slug FROM former_slugs)
         ) had
         WHERE had.namespace IN (SELECT name FROM namespaces WHERE public OR {is_member})
         ORDER BY had.namespace, had.slug, had.turn NULLS LAST",
        is_member = caller.has_in("name", Role::Member),
    );
    let mut db = store.db.read().await?;
    let turns: Vec<Turn> = db.all(sql!(query)).await?;
    let by_slug = turns.chunk_by(|a, b| a.namespace == b.namespace && a.had == b.had);
    let shared = by_slug.filter(|turns| !turns.iter().map(|turn| turn.holder.id).all_equal());
    let shared = shared.filter_map(|turns| {
        let first = turns.first()?;
        Some(SharedSlug {
            namespace: first.namespace.clone(),
            slug: first.had.clone(),
            holders: turns.iter().map(|turn| turn.holder.clone()).collect(),
        })
    });
    let mut by_every_name = Vec::new();
    for shared in shared.collect_vec() {
        // A lock may know the team by a name that it has left.
        for namespace in team_names::all_of(&mut db, &shared.namespace).await? {
            by_every_name.push(SharedSlug {
                namespace,
                ..shared.clone()
            });
        }
    }
    Ok(by_every_name)
}

/// For an update by a client that remembers only the slug, and so could be given another skill.
pub async fn check_is_lasting(store: &Store, caller: &Caller, name: &SkillRef) -> Result<()> {
    let holders = in_turn(&mut store.db.read().await?, caller, name).await?;
    let holders = holders.into_iter().unique_by(|one| one.id).collect_vec();
    if holders.len() < 2 {
        return Ok(());
    }
    let mut choices = Vec::new();
    for holder in &holders {
        let versions = every_version(store, caller, &name.with_slug(&holder.slug)).await?;
        let history = History::of_skill(&mut store.db.read().await?, holder.id).await?;
        let slug = history.lasting_slug(holder.id, &holder.slug);
        if let Some(skill) = versions.first() {
            choices.push(format!(
                "@{}/{slug} (from {})",
                skill.namespace, skill.source
            ));
        }
    }
    Err(ErrorKind::Conflict.error(format!(
        "`{}` has been the name of several skills; install the one that you mean as {}",
        name.slug,
        choices.join(" or "),
    )))
}

/// For a form that was filled in about the skill `shown`, which had this name then.
pub async fn check_still_names(
    store: &Store,
    caller: &Caller,
    name: &SkillRef,
    shown: Option<i64>,
) -> Result<()> {
    let holders = in_turn(&mut store.db.read().await?, caller, name).await?;
    match holders.last().zip(shown) {
        Some((holder, shown)) if holder.id != shown => Err(ErrorKind::Conflict
            .error(format!(
                "`{}` has passed to another skill since the page was shown",
                name.slug
            ))
            .next_step(NextStep::ListSkills)),
        _ => Ok(()),
    }
}

/// One for each time that a skill had it. It leads to the last.
pub(crate) async fn in_turn(
    db: &mut Connection,
    caller: &Caller,
    name: &SkillRef,
) -> Result<Vec<Holder>> {
    let query = format!(
        "SELECT had.skill_id AS id, (SELECT slug FROM skills WHERE id = had.skill_id) AS slug
         FROM (
             SELECT skill_id, id AS turn FROM former_slugs WHERE namespace = $1 AND slug = $2
             UNION ALL
             SELECT id, NULL FROM skills WHERE namespace = $1 AND slug = $2
         ) had
         WHERE EXISTS (SELECT 1 FROM namespaces WHERE name = $1 AND (public OR {is_member}))
         ORDER BY had.turn NULLS LAST",
        is_member = caller.has_in("name", Role::Member),
    );
    let team = team_names::current(db, &name.namespace).await?;
    Ok(db.all(sql!(query, team, name.slug)).await?)
}
