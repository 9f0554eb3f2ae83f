//! Named sets of skills, and giving one to everyone.

use crate::http::{ANYONE, Nothing, REVIEWER, Routes};
use headwater_hub::catalogue::{collections, rollout};

const COLLECTION: &str = "/api/v1/collections/{namespace}/{slug}";

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/collections", ANYONE)
        .about("Collections")
        .json(async |call, _: Nothing| collections::list(&call.store, &call.who).await);
    routes
        .get(COLLECTION, ANYONE)
        .about("A collection and its skills")
        .json(async |call, name| collections::get(&call.store, &call.who, &name).await);
    routes
        .post(COLLECTION, REVIEWER)
        .about("Create or change it")
        .json_with_body(async |call, name, change| {
            collections::change(&call.store, &call.who, &name, &change).await
        });
    routes
        .post(format!("{COLLECTION}/delete"), REVIEWER)
        .about("Delete it")
        .json_with_body(async |call, name, _: Nothing| {
            collections::delete(&call.store, &call.who, &name).await
        });
    routes
        .get("/api/v1/rollout", ANYONE)
        .about("An agent's managed settings")
        .json(async |call, filter| {
            rollout::settings(&call.store, &call.who, &call.hub_url().await?, &filter).await
        });
}
