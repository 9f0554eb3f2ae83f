//! `/api/v1`.

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use headwater_protocol::api::{AddSources, Decision, SetSetting, SkillRef, SourceChange, SyncProgress};

use crate::App;
use crate::caller::{Anyone, Member};
use crate::extract::{Body, Path};
use crate::reply::json;

type With = State<App>;

pub(crate) fn routes() -> Router<App> {
    Router::new().merge(skills()).merge(reviews()).merge(sources()).merge(syncs()).merge(settings())
}

fn skills() -> Router<App> {
    let list = async |Anyone(role), State(app): With| json(app.catalogue.skills(role).await);
    let show = async |Anyone(role), State(app): With, Path(skill): Path<SkillRef>| {
        json(app.catalogue.skill(role, &skill).await)
    };
    Router::new()
        .route("/skills", get(list))
        .route("/skills/{namespace}/{slug}", get(show))
        .route("/skills/{namespace}/{slug}/versions/{version}", get(show))
}

fn reviews() -> Router<App> {
    let list = async |_: Member, State(app): With| json(app.catalogue.pending().await);
    let show = async |_: Member, State(app): With, Path(id)| json(app.catalogue.review_item(id).await);
    let approve =
        async |_: Member, State(app): With, Body::<Decision>(it)| json(app.catalogue.approve(&it).await);
    let reject =
        async |_: Member, State(app): With, Body::<Decision>(it)| json(app.catalogue.reject(&it).await);
    let reopen =
        async |_: Member, State(app): With, Body::<Decision>(it)| json(app.catalogue.reopen(&it).await);
    Router::new()
        .route("/reviews", get(list))
        .route("/reviews/{id}", get(show))
        .route("/reviews/approve", post(approve))
        .route("/reviews/reject", post(reject))
        .route("/reviews/reopen", post(reopen))
}

fn sources() -> Router<App> {
    let list = async |_: Member, State(app): With| json(app.hub.sources().await);
    let add =
        async |_: Member, State(app): With, Body::<AddSources>(new)| json(app.hub.add_sources(&new).await);
    let show = async |_: Member, State(app): With, Path(id)| json(app.hub.source(id).await);
    let change = async |_: Member, State(app): With, Path(id), Body::<SourceChange>(change)| {
        json(app.hub.change_source(id, &change).await)
    };
    Router::new().route("/sources", get(list).post(add)).route("/sources/{id}", get(show).post(change))
}

fn syncs() -> Router<App> {
    let start =
        async |_: Member, State(app): With, Body::<AddSources>(of)| json(app.hub.start_sync(&of).await);
    let report = async |_: Member, State(app): With, Path::<String>(id)| json(app.hub.sync_report(&id).await);
    let wait = async |_: Member, State(app): With, Path::<String>(id), Body::<Option<SyncProgress>>(seen)| {
        json(app.hub.sync_progress(&id, seen).await)
    };
    Router::new()
        .route("/syncs", post(start))
        .route("/syncs/{id}", get(report))
        .route("/syncs/{id}/progress", post(wait))
}

fn settings() -> Router<App> {
    let list = async |_: Member, State(app): With| json(app.hub.settings().await);
    let show = async |_: Member, State(app): With, Path::<String>(key)| json(app.hub.setting(&key).await);
    let set = async |_: Member, State(app): With, Path::<String>(key), Body(SetSetting { value })| {
        json(app.hub.set(&key, &value).await)
    };
    Router::new().route("/settings", get(list)).route("/settings/{key}", get(show).post(set))
}
