//! The fetches of one skill, for its team's reviewers.

use std::sync::Arc;

use headwater_access::{Caller, team_names, teams};
use headwater_protocol::Result;
use headwater_protocol::api::{Installs, Role, SkillRef, marketplace_name};
use headwater_store::{Store, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::recorder::Recorder;
use crate::catalogue::skills;
use crate::operations::settings::values::Settings;

/// SQL for the fields of `Fetches`, where the days of one caller and client are one group.
const FETCHES: &str = r#"
    NULLIF(caller, '') AS "user", client, CAST(SUM(count) AS BIGINT) AS count,
    MIN(first_at) AS first_at, MAX(last_at) AS last_at"#;

#[derive(Deserialize)]
struct CollectionRow {
    namespace: String,
    name: String,
}

/// Of every version, or of the one that is named.
pub async fn of_skill(
    store: &Store,
    recorder: &Arc<Recorder>,
    caller: &Caller,
    wanted: &SkillRef,
) -> Result<Installs> {
    let mut versions = skills::every_version(store, caller, wanted).await?;
    teams::get(store, caller, &wanted.namespace).await?;
    caller.require(&wanted.namespace, Role::Reviewer)?;
    versions.retain(|one| wanted.version.as_ref().is_none_or(|it| *it == one.version));
    let oldest = versions.last();
    let oldest = oldest.ok_or_else(|| skills::not_published(caller, wanted))?;
    recorder.flush().await?;

    let mut db = store.db.read().await?;
    let installs = format!(
        "SELECT version, {FETCHES} FROM fetches
         WHERE skill_id = $1 AND ($2 IS NULL OR version = $2)
         GROUP BY version, caller, client
         ORDER BY MAX(last_at) DESC, version, caller, client"
    );
    let installs = db.all(sql!(installs, oldest.id, wanted.version)).await?;

    // Who fetches another team's collection is for that team's reviewers to see.
    let collections = format!(
        "SELECT namespace, name FROM collections
         WHERE id IN (SELECT collection_id FROM collected WHERE skill_id = $1) AND {is_own}",
        is_own = caller.has_in("namespace", Role::Reviewer),
    );
    let collections: Vec<CollectionRow> = db.all(sql!(collections, oldest.id)).await?;
    let of_collections = collections
        .iter()
        .map(|one| (&one.namespace, Some(&*one.name)));
    let mut names = Vec::new();
    for (team, collection) in of_collections
        .chain([(&oldest.namespace, None)])
        .collect_vec()
    {
        let team_names = team_names::all_of(&mut db, team).await?;
        names.extend(
            team_names
                .iter()
                .map(|team| marketplace_name(team, collection)),
        );
    }
    let marketplaces = format!(
        "SELECT marketplace, {FETCHES} FROM marketplace_fetches
         WHERE marketplace IN ({{rows}}) AND last_at >= $1
         GROUP BY marketplace, caller, client
         ORDER BY MAX(last_at) DESC, marketplace, caller, client"
    );
    let marketplaces = sql!(marketplaces, oldest.published_at).list(names);
    let retention = Settings::load(&mut db).await?.install_retention;
    Ok(Installs {
        skill: wanted.with_slug(&oldest.slug).to_string(),
        since: db.now().before(retention),
        installs,
        marketplaces: db.all(marketplaces).await?,
    })
}
