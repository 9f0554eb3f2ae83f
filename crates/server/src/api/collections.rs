//! Named sets of skills.

use crate::http::{ANYONE, Nothing, REVIEWER, Routes};

const COLLECTION: &str = "/api/v1/collections/{namespace}/{slug}";

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/collections", ANYONE)
        .about("Collections")
        .json(async |call, _: Nothing| call.catalogue.collections(&call.who).await);
    routes
        .get(COLLECTION, ANYONE)
        .about("A collection and its skills")
        .json(async |call, name| call.catalogue.collection(&call.who, &name).await);
    routes
        .post(COLLECTION, REVIEWER)
        .about("Create or change it")
        .json_with_body(async |call, name, change| {
            call.catalogue
                .change_collection(&call.who, &name, &change)
                .await
        });
    routes
        .post(format!("{COLLECTION}/delete"), REVIEWER)
        .about("Delete it")
        .json_with_body(async |call, name, _: Nothing| {
            call.catalogue.delete_collection(&call.who, &name).await
        });
}
