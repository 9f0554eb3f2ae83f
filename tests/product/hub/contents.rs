//! A content is stored and scanned once, and one that cannot be taken in fails alone.

use std::fs;

use headwater_hub::collect::intake;
use headwater_protocol::api::*;
use headwater_store::sql;
use headwater_testkit::skill_md;
use itertools::Itertools;

use super::steps::{refuse, stop_refusing};
use super::world::{DAY, TEA, World, gist, reason};
use crate::program::assert_has;

/// Text that no database can compress into an index.
fn letters(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| random.lowercase()).collect()
}

async fn sorted_pending(world: &World) -> String {
    world.pending_paths().await.split(' ').sorted().join(" ")
}

#[tokio::test]
async fn the_same_bytes_are_stored_once_and_scanned_once() {
    let world = World::new().await;
    let log = world.path("scans");
    let report = r#"{"runs": [{"results": [{"ruleId": "R1", "message": {"text": "odd"}}]}]}"#;
    let scanner = format!("echo >> '{}'; echo '{report}'", log.display());
    world.set(&[("scanner.command", &scanner)]).await;
    world
        .repo
        .skill("one/a", "Same")
        .skill("two/a", "Same")
        .commit();
    world.sync().await;
    let fork = world.follow("acme/fork", Some("team"), &["a"]).await;
    fork.skill("a", "Same").commit();
    world.after(DAY).await;

    let pending = world.pending().await;
    assert_eq!(pending.len(), 3);
    for item in &pending {
        assert_eq!(
            item.findings.iter().map(|one| &one.rule).join(" "),
            "external/R1"
        );
    }
    let mut db = world.store.db.read().await.unwrap();
    let stored: u64 = db.one(sql!("SELECT COUNT(*) FROM contents")).await.unwrap();
    assert_eq!(stored, 1);
    assert_eq!(fs::read_to_string(log).unwrap().lines().count(), 1);
}

#[tokio::test]
async fn a_very_long_name_or_path_holds_back_no_other_package() {
    let world = World::with(&["a", "z"]).await;
    let deep = letters(3600)
        .as_bytes()
        .chunks(200)
        .map(String::from_utf8_lossy)
        .join("/");
    world
        .repo
        .file("named/SKILL.md", skill_md(&letters(4000), ""))
        .file(format!("{deep}/SKILL.md"), skill_md("deep", ""))
        .commit();
    for _ in 0..2 {
        let result = world.sync().await;
        assert_eq!(result.status, SyncStatus::Partial);
        assert_eq!(sorted_pending(&world).await, "a z");
        assert_has(reason(&result, "named"), "256");
        let refused = result.packages.iter().filter(|one| one.reason.is_some());
        assert_eq!(refused.count(), 2, "{}", gist(&result));
    }
    assert_eq!(world.approve_all().await, "a@1.0.0 z@1.0.0");
}

#[tokio::test]
async fn a_name_and_a_path_at_their_limits_are_published() {
    let world = World::new().await;
    let deep = letters(1000)
        .as_bytes()
        .chunks(200)
        .map(String::from_utf8_lossy)
        .join("/");
    let manifest = skill_md(&letters(256), "");
    world
        .repo
        .file(format!("{deep}/SKILL.md"), manifest)
        .commit();
    assert_eq!(world.sync().await.status, SyncStatus::Complete);
    assert_has(world.approve_all().await, "@1.0.0");
}

#[tokio::test]
async fn a_batch_is_split_until_the_package_that_the_database_refuses_fails_alone() {
    let world = World::with(&["a", "b", "c", "d", "e"]).await;
    refuse(&world.store, "items", "NEW.path = 'c'").await;
    let result = world.sync().await;
    assert_eq!(sorted_pending(&world).await, "a b d e");
    assert_ne!(result.status, SyncStatus::Complete);
    assert_has(reason(&result, "c"), "the hub failed while taking it in");
    assert_ne!(world.source().await.source.health, Health::UpToDate);

    stop_refusing(&world.store, "items").await;
    world.after(DAY).await;
    assert_eq!(sorted_pending(&world).await, "a b c d e");
}

/// The worker has uploaded three packages, which wait for the intake. Also returns the sync's id.
async fn with_uploads() -> (World, String) {
    let world = World::with(&["a", "b", "c"]).await;
    let sync = world.request(&[TEA]).await;
    world.collect().await;
    (world, sync)
}

async fn assert_nothing_was_blamed(world: &World, sync: &str) {
    assert_eq!(intake::take_in(&world.store).await.unwrap(), 3);
    assert_eq!(
        gist(&world.finish(sync).await),
        "complete: a new, b new, c new"
    );
}

#[tokio::test]
async fn an_outage_of_the_database_blames_no_package() {
    let (world, sync) = with_uploads().await;
    refuse(&world.store, "packages", "1 = 1").await;
    for _ in 0..6 {
        intake::take_in(&world.store).await.unwrap_err();
    }
    stop_refusing(&world.store, "packages").await;
    assert_nothing_was_blamed(&world, &sync).await;
}

#[tokio::test]
async fn an_outage_of_the_object_store_blames_no_package() {
    for folder in ["staging", "objects"] {
        let (world, sync) = with_uploads().await;
        fs::rename(world.path(folder), world.path("away")).unwrap();
        fs::write(world.path(folder), "").unwrap();
        for _ in 0..6 {
            intake::take_in(&world.store).await.expect_err(folder);
        }
        fs::remove_file(world.path(folder)).unwrap();
        fs::rename(world.path("away"), world.path(folder)).unwrap();
        assert_nothing_was_blamed(&world, &sync).await;
    }
}
