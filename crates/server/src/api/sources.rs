//! Sources, their runs and syncs, and the rules that discover them.

use crate::http::Needs::SignIn;
use crate::http::{Id, MEMBER, Name, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/sources", SignIn)
        .about("Sources")
        .list(async |call, filter| call.hub.sources(&call.who, &filter).await);
    routes
        .post("/api/v1/sources", OWNER)
        .about("Follow repositories")
        .json_with_body(async |call, _: Nothing, new| call.hub.add_sources(&call.who, &new).await);
    routes
        .get("/api/v1/sources/{id}", MEMBER)
        .about("A source, its paths and its latest runs")
        .json(async |call, Id { id }| call.hub.source(&call.who, id).await);
    routes
        .post("/api/v1/sources/{id}", OWNER)
        .about("Change a source or a rule")
        .json_with_body(async |call, Id { id }, change| {
            call.hub.change_source(&call.who, id, &change).await
        });
    routes
        .get("/api/v1/runs", SignIn)
        .about("Runs, newest first")
        .json(async |call, filter| call.hub.runs(&call.who, &filter).await);
    routes
        .post("/api/v1/syncs", OWNER)
        .about("Bring sources up to date")
        .json_with_body(async |call, _: Nothing, sources| {
            call.hub.start_sync(&call.who, &sources).await
        });
    routes
        .get("/api/v1/syncs/{name}", SignIn)
        .about("A sync's report")
        .json(async |call, Name { name }| call.hub.sync_report(&call.who, &name).await);
    routes
        .post("/api/v1/syncs/{name}/progress", SignIn)
        .about("Wait until its progress differs from this")
        .json_with_body(async |call, Name { name }, seen| {
            call.hub.sync_progress(&call.who, &name, seen).await
        });
    routes
        .get("/api/v1/rules", SignIn)
        .about("Discovery rules")
        .json(async |call, _: Nothing| call.hub.rules(&call.who).await);
    routes
        .post("/api/v1/rules", OWNER)
        .about("Add a rule")
        .json_with_body(async |call, _: Nothing, rule| call.hub.add_rule(&call.who, &rule).await);
    routes
        .post("/api/v1/rules/preview", OWNER)
        .about("A rule's first hits")
        .json_with_body(async |call, _: Nothing, rule| call.hub.preview(&call.who, &rule).await);
}
