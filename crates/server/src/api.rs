//! `/api/v1`.

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use headwater_protocol::api::*;

use crate::App;
use crate::caller::Who;
use crate::extract::{Body, Path, Query};
use crate::reply::json;

type With = State<App>;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .merge(skills())
        .merge(reviews())
        .merge(sources())
        .merge(syncs())
        .merge(settings())
        .merge(rules())
        .merge(platform())
}

fn skills() -> Router<App> {
    let list = async |Who(who), State(app): With| json(app.catalogue.skills(&who).await);
    let show = async |Who(who), State(app): With, Path(skill): Path<SkillRef>| {
        json(app.catalogue.skill(&who, &skill).await)
    };
    Router::new()
        .route("/skills", get(list))
        .route("/skills/{namespace}/{slug}", get(show))
        .route("/skills/{namespace}/{slug}/versions/{version}", get(show))
}

fn reviews() -> Router<App> {
    let list = async |Who(who), State(app): With| json(app.catalogue.pending(&who).await);
    let show = async |Who(who), State(app): With, Path(id)| json(app.catalogue.review_item(&who, id).await);
    let approve =
        async |Who(who), State(app): With, Body::<Decision>(it)| json(app.catalogue.approve(&who, &it).await);
    let reject =
        async |Who(who), State(app): With, Body::<Decision>(it)| json(app.catalogue.reject(&who, &it).await);
    let resolve = async |Who(who), State(app): With, Path(id), Body::<Resolution>(it)| {
        json(app.catalogue.resolve(&who, id, &it).await)
    };
    let reopen =
        async |Who(who), State(app): With, Body::<Decision>(it)| json(app.catalogue.reopen(&who, &it).await);
    Router::new()
        .route("/reviews", get(list))
        .route("/reviews/{id}", get(show))
        .route("/reviews/{id}/resolve", post(resolve))
        .route("/reviews/approve", post(approve))
        .route("/reviews/reject", post(reject))
        .route("/reviews/reopen", post(reopen))
}

fn sources() -> Router<App> {
    let list = async |Who(who), State(app): With| json(app.hub.sources(&who).await);
    let add = async |Who(who), State(app): With, Body::<AddSources>(new)| {
        json(app.hub.add_sources(&who, &new).await)
    };
    let show = async |Who(who), State(app): With, Path(id)| json(app.hub.source(&who, id).await);
    let change = async |Who(who), State(app): With, Path(id), Body::<SourceChange>(change)| {
        json(app.hub.change_source(&who, id, &change).await)
    };
    Router::new().route("/sources", get(list).post(add)).route("/sources/{id}", get(show).post(change))
}

fn syncs() -> Router<App> {
    let start =
        async |Who(who), State(app): With, Body::<AddSources>(of)| json(app.hub.start_sync(&who, &of).await);
    let report =
        async |Who(who), State(app): With, Path::<String>(id)| json(app.hub.sync_report(&who, &id).await);
    let wait = async |Who(who), State(app): With, Path::<String>(id), Body::<Option<SyncProgress>>(seen)| {
        json(app.hub.sync_progress(&who, &id, seen).await)
    };
    Router::new()
        .route("/syncs", post(start))
        .route("/syncs/{id}", get(report))
        .route("/syncs/{id}/progress", post(wait))
}

fn settings() -> Router<App> {
    let list = async |Who(who), State(app): With| json(app.hub.settings(&who).await);
    let show =
        async |Who(who), State(app): With, Path::<String>(key)| json(app.hub.setting(&who, &key).await);
    let set = async |Who(who), State(app): With, Path::<String>(key), Body::<SetSetting>(value)| {
        json(app.hub.set(&who, &key, &value).await)
    };
    Router::new().route("/settings", get(list)).route("/settings/{key}", get(show).post(set))
}

fn rules() -> Router<App> {
    let list = async |Who(who), State(app): With| json(app.hub.rules(&who).await);
    let add =
        async |Who(who), State(app): With, Body::<NewRule>(rule)| json(app.hub.add_rule(&who, &rule).await);
    let preview =
        async |Who(who), State(app): With, Body::<NewRule>(rule)| json(app.hub.preview(&who, &rule).await);
    Router::new().route("/rules", get(list).post(add)).route("/rules/preview", post(preview))
}

#[derive(serde::Deserialize)]
struct Before {
    before: Option<i64>,
}

fn platform() -> Router<App> {
    let status = async |Who(who), State(app): With| json(app.hub.status(&who).await);
    let pause =
        async |Who(who), State(app): With, Body::<Pause>(it)| json(app.hub.set_paused(&who, true, &it).await);
    let resume = async |Who(who), State(app): With, Body::<Pause>(it)| {
        json(app.hub.set_paused(&who, false, &it).await)
    };
    let audit = async |Who(who), State(app): With, Query(Before { before })| {
        json(app.catalogue.audit(&who, before).await)
    };
    let teams = async |Who(who), State(app): With| json(app.catalogue.teams(&who).await);
    let save_team = async |Who(who), State(app): With, Body::<Team>(team)| {
        json(app.catalogue.save_team(&who, &team).await)
    };
    Router::new()
        .route("/status", get(status))
        .route("/pause", post(pause))
        .route("/resume", post(resume))
        .route("/audit", get(audit))
        .route("/teams", get(teams).post(save_team))
}
