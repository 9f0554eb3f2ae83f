//! The hub as a whole: its state, its settings and its audit log.

use crate::http::Needs::{Admin, Monitor};
use crate::http::{Before, Name, Nothing, OWNER, Routes};
use headwater_access::audit;
use headwater_hub::operations::settings;
use headwater_hub::operations::status;
use headwater_hub::schedule::pause;

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/status", Monitor)
        .about("What runs and what waits")
        .json(async |call, _: Nothing| status::get(&call.store, &call.who).await);
    routes
        .post("/api/v1/pause", Admin)
        .about("Stop collecting for @github")
        .json_with_body(async |call, _: Nothing, request| {
            pause::pause(&call.store, &call.who, &request).await
        });
    routes
        .post("/api/v1/resume", Admin)
        .about("End a pause")
        .json_with_body(async |call, _: Nothing, request| {
            pause::resume(&call.store, &call.who, &request).await
        });
    routes
        .get("/api/v1/audit", OWNER)
        .about("The audit log, 200 entries at a time")
        .json(async |call, Before { before }| audit::list(&call.store, &call.who, before).await);
    routes
        .get("/api/v1/settings", Admin)
        .about("Every setting")
        .json(async |call, _: Nothing| settings::list(&call.store, &call.who).await);
    routes
        .get("/api/v1/settings/{name}", Admin)
        .about("One setting")
        .json(async |call, Name { name }| settings::get(&call.store, &call.who, &name).await);
    routes
        .post("/api/v1/settings/{name}", Admin)
        .about("Change it")
        .json_with_body(async |call, Name { name }, value| {
            settings::set(&call.store, &call.who, &name, &value).await
        });
}
