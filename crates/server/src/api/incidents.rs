//! Taking a skill back, finding out who has it, and looking at what is published again.

use headwater_hub::catalogue::installs;
use headwater_hub::review::{alerts, blocks, rescan};
use headwater_protocol::Result;
use headwater_protocol::api::{Installs, SkillRef};

use super::skills::{SKILL, VERSION};
use crate::http::Needs::{Admin, SignIn};
use crate::http::{Call, Nothing, REVIEWER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/blocks", REVIEWER)
        .about("The blocks that stand")
        .json(async |call, _: Nothing| blocks::list(&call.store, &call.who).await);
    routes
        .post("/api/v1/blocks/preview", REVIEWER)
        .about("What a block would reach")
        .json_with_body(async |call, _: Nothing, request| {
            call.count_latest_fetches().await;
            blocks::preview(&call.store, &call.who, &request).await
        });
    routes
        .post("/api/v1/blocks", REVIEWER)
        .about("Block a version, a skill, a source or a content")
        .json_with_body(async |call, _: Nothing, request| {
            call.count_latest_fetches().await;
            blocks::block(&call.store, &call.who, &request).await
        });
    routes
        .post("/api/v1/blocks/lift", REVIEWER)
        .about("Unblock it")
        .json_with_body(async |call, _: Nothing, request| {
            blocks::unblock(&call.store, &call.who, &request).await
        });
    routes
        .post("/api/v1/purges/preview", Admin)
        .about("What a purge would reach")
        .json_with_body(async |call, _: Nothing, request| {
            call.count_latest_fetches().await;
            blocks::preview_purge(&call.store, &call.who, &request).await
        });
    routes
        .post("/api/v1/purges", Admin)
        .about("Erase the bytes of a version or an item")
        .json_with_body(async |call, _: Nothing, request| {
            call.count_latest_fetches().await;
            blocks::purge(&call.store, &call.who, &request).await
        });
    routes
        .get(format!("{SKILL}/installs"), REVIEWER)
        .about("Who has fetched a skill")
        .json(fetches);
    routes
        .get(format!("{VERSION}/installs"), REVIEWER)
        .about("Who has fetched one version")
        .json(fetches);
    routes
        .get("/api/v1/alerts", SignIn)
        .about("Open alerts about published versions")
        .json(async |call, _: Nothing| alerts::list(&call.store, &call.who).await);
    routes
        .post("/api/v1/alerts/clear", REVIEWER)
        .about("Clear some")
        .json_with_body(async |call, _: Nothing, request| {
            alerts::clear(&call.store, &call.who, &request).await
        });
    routes
        .post("/api/v1/rescan", REVIEWER)
        .about("Analyse live and pending contents again")
        .json_with_body(async |call, _: Nothing, request| {
            rescan::start(&call.store, &call.who, &request).await
        });
    routes
        .get("/api/v1/rescan", REVIEWER)
        .about("How far that has come")
        .json(async |call, _: Nothing| rescan::progress(&call.store, &call.who).await);
}

async fn fetches(call: Call, skill: SkillRef) -> Result<Installs> {
    installs::of_skill(&call.store, &call.fetches, &call.who, &skill).await
}
