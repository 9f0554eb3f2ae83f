//! The hub as a whole: its state, its settings and its audit log.

use crate::http::Needs::{Admin, Monitor};
use crate::http::{Before, Name, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/status", Monitor)
        .about("What runs and what waits")
        .json(async |call, _: Nothing| call.hub.status(&call.who).await);
    routes
        .post("/api/v1/pause", Admin)
        .about("Stop collecting for @github")
        .json_with_body(async |call, _: Nothing, pause| {
            call.hub.set_paused(&call.who, true, &pause).await
        });
    routes
        .post("/api/v1/resume", Admin)
        .about("End a pause")
        .json_with_body(async |call, _: Nothing, pause| {
            call.hub.set_paused(&call.who, false, &pause).await
        });
    routes
        .get("/api/v1/audit", OWNER)
        .about("The audit log, 200 entries at a time")
        .json(async |call, Before { before }| call.catalogue.audit(&call.who, before).await);
    routes
        .get("/api/v1/settings", Admin)
        .about("Every setting")
        .json(async |call, _: Nothing| call.hub.settings(&call.who).await);
    routes
        .get("/api/v1/settings/{name}", Admin)
        .about("One setting")
        .json(async |call, Name { name }| call.hub.setting(&call.who, &name).await);
    routes
        .post("/api/v1/settings/{name}", Admin)
        .about("Change it")
        .json_with_body(async |call, Name { name }, value| {
            call.hub.set(&call.who, &name, &value).await
        });
}
