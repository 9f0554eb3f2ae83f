//! `skill installs`.

use headwater_protocol::api::*;
use headwater_store::sql;
use itertools::Itertools;

use crate::hub::desk::{Desk, desk, serve};
use crate::hub::steps::{page, refuse, stop_refusing, with_versions};
use crate::hub::world::{DAY, World};
use crate::program::assert_has;

const ZIP: &str = "GET /skills/github/a/versions/1.0.0/skill.zip";

async fn installs(world: &World) -> Vec<String> {
    let name = "@github/a".parse().unwrap();
    let found = world.client.installs(&name).await.unwrap().installs;
    let lines = found.iter().map(|Install { version, fetches }| {
        format!(
            "{version} {} {} {}",
            fetches.who(),
            fetches.client,
            fetches.count
        )
    });
    lines.sorted().collect()
}

#[tokio::test]
async fn each_download_counts_once_by_caller_and_client_and_only_reviewers_see_names() {
    let world = with_versions(&["First", "Second"]).await;
    let guest = world.visitor();
    let sam = world.user("samuel", Some(("github", Role::Member))).await;

    // The later ones come from the cache.
    for _ in 0..3 {
        guest.send(ZIP, &[("user-agent", "node")], "").await;
    }
    let fetched = sam.send(ZIP, &[("user-agent", "headwater/1")], "").await;
    sam.get("/clawhub/api/v1/download?slug=a").await;
    let unchanged = [("if-none-match", fetched.header("etag"))];
    assert_eq!(guest.send(ZIP, &unchanged, "").await.status, 304);
    guest.send(&ZIP.replace("GET", "HEAD"), &[], "").await;
    sam.get("/skills/github/a/versions/1.0.0/files/SKILL.md")
        .await;

    assert_eq!(
        installs(&world).await,
        [
            "1.0.0 (anonymous) skills 3",
            "1.0.0 samuel headwater 1",
            "1.0.1 samuel clawhub 1"
        ]
    );
    let ann = world.user("ann", Some(("github", Role::Reviewer))).await;
    assert_has(page(&ann, "/skills/github/a/installs").await, "samuel");
    assert_eq!(
        sam.get("/api/v1/skills/github/a/installs").await.status,
        403
    );
    assert_eq!(guest.get("/api/v1/skills").await.json()[0]["installs"], 5);
    for path in ["/", "/skills/github/a", "/api/v1/skills/github/a/versions"] {
        assert!(!page(&guest, path).await.contains("samuel"), "{path}");
    }
}

#[tokio::test]
async fn serving_writes_nothing_and_a_batch_that_fails_is_kept() {
    let world = with_versions(&["First"]).await;
    refuse(&world.store, "fetches", "TRUE").await;
    for _ in 0..5 {
        assert_eq!(world.visitor().send(ZIP, &[], "").await.status, 200);
    }
    world.app.fetches.flush().await.unwrap_err();

    stop_refusing(&world.store, "fetches").await;
    assert_eq!(installs(&world).await, ["1.0.0 (anonymous) other 5"]);
    let mut db = world.store.db.read().await.unwrap();
    let rows: u64 = db.one(sql!("SELECT COUNT(*) FROM fetches")).await.unwrap();
    assert_eq!(rows, 1);
}

#[tokio::test]
async fn names_are_forgotten_after_the_retention_and_the_count_stays() {
    let world = with_versions(&["First"]).await;
    world.set(&[("retention.installs", "7d")]).await;
    let sam = world.user("sam", None).await;
    sam.send(ZIP, &[], "").await;
    world.app.fetches.flush().await.unwrap();

    world.clock.advance(6 * DAY);
    world.sweep().await;
    assert_eq!(installs(&world).await, ["1.0.0 sam other 1"]);
    world.clock.advance(2 * DAY);
    world.sweep().await;
    assert_eq!(installs(&world).await, [""; 0]);
    assert_eq!(
        world.visitor().get("/api/v1/skills").await.json()[0]["installs"],
        1
    );
}

#[test]
fn a_clone_is_a_fetch_of_the_marketplace_and_a_stop_loses_nothing() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let (hub, remote) = serve(shell, "--no-worker");
    remote
        .bash("git clone -q $HEADWATER_HUB/marketplace/github.git")
        .exits(0);
    remote.ok("install @github/pdf");
    assert_eq!(hub.signal("TERM"), Some(0));

    let found = shell.json("skill installs @github/pdf");
    let gist = |list: &str| {
        let one = found[list]
            .as_array()
            .unwrap()
            .iter()
            .exactly_one()
            .unwrap();
        format!("{} {} {}", one["user"], one["client"], one["count"])
    };
    assert_eq!(gist("installs"), r#""operator" "headwater" 1"#);
    assert_eq!(gist("marketplaces"), r#"null "git" 1"#);
}
