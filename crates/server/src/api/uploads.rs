//! Skills that are sent as a zip.

use axum::Json;
use axum::body::Body;
use headwater_hub::sources::uploads;
use headwater_protocol::Result;
use headwater_protocol::api::{Scope, SyncStarted, UploadTo};
use headwater_skill::bundle::LARGEST_BUNDLE;

use crate::http::{Binary, Call, MEMBER, Routes, Shapes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .put("/api/v1/uploads", MEMBER)
        .about("Submit a zip for review; follow it as a sync")
        .shapes(Shapes::of::<UploadTo, Binary, SyncStarted>)
        .raw(upload);
}

async fn upload(call: Call, body: Body) -> Result<Json<SyncStarted>> {
    call.who.require_scope(Scope::Publish)?;
    let to: UploadTo = call.params()?;
    let declared = call.header("content-length");
    if declared.and_then(|length| length.parse().ok()) > Some(LARGEST_BUNDLE) {
        return Err(uploads::upload_too_large());
    }
    let zip = body.into_data_stream();
    uploads::publish(&call.store, &call.who, &to, zip)
        .await
        .map(Json)
}
