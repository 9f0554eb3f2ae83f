//! What awaits review, and decisions about it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::content;
use crate::http::Needs::SignIn;
use crate::http::{Id, InItem, MEMBER, Nothing, REVIEWER, Routes, in_path};

#[derive(Deserialize, JsonSchema)]
struct FileOfItem {
    id: i64,
    file: String,
}

in_path!(FileOfItem);

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/reviews", SignIn)
        .about("Open items")
        .list(async |call, filter| call.catalogue.pending(&call.who, &filter).await);
    routes
        .get("/api/v1/reviews/count", SignIn)
        .about("How many there are")
        .json(async |call, _: Nothing| call.catalogue.count_pending(&call.who).await);
    routes
        .get("/api/v1/reviews/{id}", MEMBER)
        .about("One item")
        .json(async |call, Id { id }| call.catalogue.review_item(&call.who, id).await);
    routes
        .get("/api/v1/reviews/{id}/diff", MEMBER)
        .about("How it differs from the published version")
        .json(async |call, InItem { id, file }| {
            let content = call.catalogue.item_content(&call.who, id).await?;
            call.catalogue.diff(&content, file).await
        });
    routes
        .get("/api/v1/reviews/{id}/files/{*file}", MEMBER)
        .about("One of its files")
        .file(async |call, FileOfItem { id, file }| {
            let content = call.catalogue.item_content(&call.who, id).await?;
            content::file(&call, &content, &file).await
        });
    routes
        .get("/api/v1/reviews/{id}/licence", MEMBER)
        .about("Its licence's text")
        .file(async |call, Id { id }| {
            let content = call.catalogue.item_content(&call.who, id).await?;
            content::licence(&call, &content).await
        });
    routes
        .post("/api/v1/reviews/{id}/resolve", REVIEWER)
        .about("Settle a conflict")
        .json_with_body(async |call, Id { id }, resolution| {
            call.catalogue.resolve(&call.who, id, &resolution).await
        });
    routes
        .post("/api/v1/reviews/approve", REVIEWER)
        .about("Publish items")
        .json_with_body(async |call, _: Nothing, decision| {
            call.catalogue.approve(&call.who, &decision).await
        });
    routes
        .post("/api/v1/reviews/reject", REVIEWER)
        .about("Refuse items")
        .json_with_body(async |call, _: Nothing, decision| {
            call.catalogue.reject(&call.who, &decision).await
        });
    routes
        .post("/api/v1/reviews/reopen", REVIEWER)
        .about("Lift rejections")
        .json_with_body(async |call, _: Nothing, decision| {
            call.catalogue.reopen(&call.who, &decision).await
        });
}
