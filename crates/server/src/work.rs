//! `/internal/v1`.

use axum::Router;
use axum::extract::State;
use axum::routing::{post, put};
use headwater_protocol::work::{Checked, Claim, Fault, Found, Heartbeat, Identity, Leave, Paths, Pin};
use headwater_store::UploadId;

use crate::App;
use crate::extract::{Body, Path};
use crate::reply::json;

type With = State<App>;

pub(crate) fn routes() -> Router<App> {
    let heartbeat =
        async |State(app): With, Body::<Heartbeat>(worker)| json(app.hub.heartbeat(&worker).await);
    let leave = async |State(app): With, Body::<Leave>(worker)| json(app.hub.leave(&worker).await);
    let checked = async |State(app): With, Body::<Vec<Checked>>(checks)| json(app.hub.checked(&checks).await);
    let found =
        async |State(app): With, Path(run), Body::<Found>(page)| json(app.hub.found(run, &page).await);
    let claim = async |State(app): With, Body::<Claim>(claim)| json(app.hub.claim(&claim).await);
    let renew = async |State(app): With, Path(run)| json(app.hub.renew(run).await);
    let identify =
        async |State(app): With, Path(run), Body::<Identity>(seen)| json(app.hub.identify(run, &seen).await);
    let pin = async |State(app): With, Path(run), Body::<Pin>(pin)| json(app.hub.pin(run, &pin).await);
    let list = async |State(app): With, Path(run), Body(listing)| json(app.hub.list(run, listing).await);
    let admit =
        async |State(app): With, Path(run), Body::<Paths>(paths)| json(app.hub.admit(run, &paths).await);
    let upload = async |State(app): With, Path::<(i64, UploadId)>((run, id)), zip: axum::body::Body| {
        json(app.hub.upload(run, &id, zip.into_data_stream()).await)
    };
    let report = async |State(app): With, Path(run), Body(report)| json(app.hub.report(run, report).await);
    let complete = async |State(app): With, Path(run)| json(app.hub.complete(run).await);
    let fail =
        async |State(app): With, Path(run), Body::<Fault>(fault)| json(app.hub.fail(run, &fault).await);
    Router::new()
        .route("/heartbeat", post(heartbeat))
        .route("/leave", post(leave))
        .route("/claim", post(claim))
        .route("/checked", post(checked))
        .route("/runs/{run}/found", post(found))
        .route("/runs/{run}/renew", post(renew))
        .route("/runs/{run}/identify", post(identify))
        .route("/runs/{run}/pin", post(pin))
        .route("/runs/{run}/list", post(list))
        .route("/runs/{run}/admit", post(admit))
        .route("/runs/{run}/uploads/{id}", put(upload))
        .route("/runs/{run}/report", post(report))
        .route("/runs/{run}/complete", post(complete))
        .route("/runs/{run}/fail", post(fail))
}
