//! What the hub and its callers may keep of a reply, and what a reply may depend on.

use headwater_protocol::api::NewToken;

use super::world::World;

const SKILL: &str = "/skills/github/tea";
const INDEX: &str = "/skills/github/tea/.well-known/agent-skills/index.json";

async fn with_two_versions() -> World {
    let world = World::with(&["tea"]).await;
    world.sync().await;
    world.approve_all().await;
    world.push("tea", "Second").await;
    world.approve_all().await;
    world
}

#[tokio::test]
async fn a_query_cannot_choose_what_the_cache_serves() {
    let world = with_two_versions().await;
    let guest = world.visitor();
    for path in [&format!("{INDEX}?version=1.0.0"), INDEX] {
        let index = guest.get(path).await.json();
        assert_eq!(index["skills"][0]["url"], "../../versions/1.0.1/skill.zip");
    }
}

#[tokio::test]
async fn a_query_supplies_nothing_that_belongs_in_a_path() {
    let world = with_two_versions().await;
    let guest = world.visitor();
    for path in [
        SKILL,
        "/api/v1/skills/github/tea",
        "/api/v1/skills/github/tea/versions/1.0.1/files/SKILL.md",
        "/clawhub/api/v1/skills/tea/versions/1.0.1",
    ] {
        let plain = guest.get(path).await;
        let query = "version=1.0.0&namespace=other&slug=other&file=SKILL.md";
        let stray = guest.get(&format!("{path}?{query}")).await;
        assert_eq!(plain.status, 200, "{path}");
        assert_eq!(stray.text(), plain.text(), "{path}");
    }
}

#[tokio::test]
async fn only_tagged_public_content_may_be_stored() {
    let world = with_two_versions().await;
    let guest = world.visitor();
    let admin = world.admin().await;
    let program = admin.with_token(NewToken::default()).await;
    let invitation = world.client.invite(&Default::default()).await.unwrap().url;
    let key = invitation.expose().rsplit('/').next().unwrap();
    for reply in [
        admin.get("/account").await,
        admin.get(SKILL).await,
        admin.get(INDEX).await,
        admin.send("POST /account/tokens", &[], "name=new").await,
        program.get("/api/v1/skills").await,
        guest.get(&format!("/join/{key}")).await,
    ] {
        assert_eq!(reply.status, 200, "{reply:?}");
        assert_eq!(reply.header("cache-control"), "no-store", "{reply:?}");
    }

    let index = guest.get(INDEX).await;
    let known = [("if-none-match", index.header("etag"))];
    let again = guest.send(&format!("GET {INDEX}"), &known, "").await;
    assert_eq!(again.status, 304);
    for reply in [&index, &again] {
        assert_eq!(reply.header("cache-control"), "private, no-cache");
    }
}
