//! Finding a skill that is offered, by its name or by a search.

use headwater_access::{Caller, teams};
use headwater_protocol::api::{LARGEST_PAGE, Role, Skill, SkillFilter, SkillRef};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_search::Ranking;
use headwater_store::{Store, sql};
use itertools::Itertools;

use super::names::{NAMED, named_by_any_team_name};
use super::search::rank::Search;
use super::search::reach::Reach;
use super::search::shelf::Shelf;
use super::unapproved;
use super::visible::{self, IS_OFFERED, filter_sql, versions_sql};

/// Live versions: the best matches of a query, or else all of them by name.
pub async fn list(store: &Store, caller: &Caller, filter: &SkillFilter) -> Result<Vec<Skill>> {
    let mut filter = filter.clone();
    if let Some(typed) = &mut filter.namespace {
        *typed = teams::meant(store, caller, typed).await?;
    }
    let filter = &filter;
    if let Some(typed) = filter.q.as_deref().filter(|typed| !typed.trim().is_empty()) {
        return best_matches(store, caller, typed, filter).await;
    }
    let mut db = store.db.read().await?;
    let page = format!(
        "SELECT id FROM skills k
         WHERE (k.namespace, k.slug) > ($4, $5) AND substr(k.slug, 1, length($6)) = $6 AND {}
         ORDER BY k.namespace, k.slug
         LIMIT $1",
        filter_sql(caller, filter),
    );
    let after = filter
        .after
        .as_deref()
        .and_then(|name| name.split_once('/'));
    let (after_namespace, after_slug) = after.unwrap_or_default();
    let page = sql!(
        page,
        filter.limit.unwrap_or(u32::MAX),
        filter.namespace,
        filter.source,
        after_namespace,
        after_slug,
        filter.prefix.as_deref().unwrap_or_default(),
    );
    let ids: Vec<i64> = db.all(page).await?;
    visible::live(&mut db, caller, &ids).await
}

/// Each copy is listed for itself.
async fn best_matches(
    store: &Store,
    caller: &Caller,
    typed: &str,
    filter: &SkillFilter,
) -> Result<Vec<Skill>> {
    let mut db = store.db.read().await?;
    let (namespace, source) = (filter.namespace.as_deref(), filter.source.as_deref());
    let search = Search {
        caller,
        typed,
        shelf: Shelf::Live,
        reach: Reach::of(&mut db, caller, filter.kind, namespace, source).await?,
    };
    let mut after = None;
    if let Some((namespace, slug)) = filter
        .after
        .as_deref()
        .and_then(|name| name.split_once('/'))
    {
        let id = sql!(format!("SELECT COALESCE({NAMED}, 0)"), namespace, slug);
        after = Some(db.one::<i64>(id).await?);
    }
    drop(db);
    let limit = filter.limit.unwrap_or(LARGEST_PAGE).min(LARGEST_PAGE);
    let take = move |ranking: Ranking| {
        let mut ids = ranking.ids();
        if let Some(after) = after {
            ids.find(|id| *id == after);
        }
        Ok(ids.take(limit as usize).collect_vec())
    };
    let (ids, _) = search.rank(store, take).await?;
    visible::live(&mut store.db.read().await?, caller, &ids).await
}

/// The version that is named, or else the live one. It is never one that is yanked or blocked.
///
/// A skill that the caller may not see gives the same error as one that does not exist.
pub async fn get(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<Skill> {
    let query = format!(
        "{versions} AND k.id = {named}
            AND v.version = COALESCE($3, k.live_version) AND {IS_OFFERED}",
        versions = versions_sql(caller),
        named = named_by_any_team_name(),
    );
    let query = sql!(query, wanted.namespace, wanted.slug, wanted.version);
    let found = visible::read(&mut store.db.read().await?, query)
        .await?
        .pop();
    if let Some(skill) = found {
        return Ok(skill);
    }
    let versions = every_version(store, caller, wanted).await?;
    let is_meant = |one: &&Skill| {
        wanted
            .version
            .as_ref()
            .is_none_or(|named| *named == one.version)
    };
    let withdrawn = versions
        .iter()
        .filter(is_meant)
        .min_by_key(|one| !one.blocked);
    if let Some(why) = withdrawn.and_then(Skill::why_not_offered) {
        let error = ErrorKind::NotFound.error(format!("{wanted} {why}"));
        return Err(error.next_step(list_versions_of(wanted)));
    }
    let error = ErrorKind::NotFound.error(format!("{wanted} is not published"));
    Err(error.next_step(list_versions_of(wanted)))
}

/// The namespace of the one skill with this slug.
///
/// If there are several none is chosen, or a stranger's skill could pass for a team's.
pub async fn namespace_of(store: &Store, caller: &Caller, slug: &str) -> Result<String> {
    let mut namespaces = namespaces_with(store, caller, slug).await?;
    if namespaces.len() > 1 {
        let names = namespaces
            .iter()
            .map(|one| format!("@{one}/{slug}"))
            .join(" or ");
        let message = format!("several skills are named {slug}; ask for {names}");
        return Err(ErrorKind::Conflict.error(message));
    }
    let absent = || ErrorKind::NotFound.error(format!("no skill named {slug} is published"));
    namespaces.pop().ok_or_else(absent)
}

/// Those in which the caller can see a skill that has or had this slug.
pub async fn namespaces_with(store: &Store, caller: &Caller, slug: &str) -> Result<Vec<String>> {
    let query = format!(
        "SELECT name FROM namespaces
         WHERE (public OR {is_member}) AND name IN (
             SELECT namespace FROM skills WHERE slug = $1
             UNION ALL
             SELECT namespace FROM former_slugs WHERE slug = $1
         )
         ORDER BY name",
        is_member = caller.has_in("name", Role::Member),
    );
    Ok(store.db.read().await?.all(sql!(query, slug)).await?)
}

/// Newest first, with those that are no longer on offer.
pub(crate) async fn every_version(
    store: &Store,
    caller: &Caller,
    wanted: &SkillRef,
) -> Result<Vec<Skill>> {
    let versions = versions_sql(caller);
    let named = named_by_any_team_name();
    let query = format!("{versions} AND k.id = {named} ORDER BY v.number DESC");
    let query = sql!(query, wanted.namespace, wanted.slug);
    let mut db = store.db.read().await?;
    let versions = visible::read(&mut db, query).await?;
    if !versions.is_empty() {
        return Ok(versions);
    }
    Err(
        match unapproved::way_to_ask(&mut db, caller, wanted).await? {
            Some(step) => {
                let message =
                    format!("{wanted} is not published: it awaits review, and is not approved");
                ErrorKind::NotFound.error(message).next_step(step)
            }
            None => not_published(caller, wanted),
        },
    )
}

pub(crate) fn not_published(caller: &Caller, wanted: &SkillRef) -> Error {
    let error = ErrorKind::NotFound.error(format!("{wanted} is not published"));
    match caller.name() {
        Some(_) if wanted.version.is_some() => error.next_step(list_versions_of(wanted)),
        Some(_) if !caller.has(&wanted.namespace, Role::Member) => error
            .hint("Check the name. A members-only skill needs a role in its team")
            .next_step(NextStep::ListSkills),
        Some(_) => error.next_step(NextStep::ListSkills),
        None => error
            .hint("Check the name. A members-only skill needs a credential")
            .next_step(NextStep::Authenticate),
    }
}

pub(crate) fn list_versions_of(skill: &SkillRef) -> NextStep {
    NextStep::ListVersions {
        skill: format!("@{}/{}", skill.namespace, skill.slug).into(),
    }
}
