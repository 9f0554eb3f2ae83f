//! The hub believes nothing that a worker says.

use std::fs;

use headwater_hub::collect;
use headwater_hub::collect::intake;
use headwater_protocol::ErrorKind;
use headwater_protocol::work::{Listing, Paths};
use serde_json::Value;

use super::world::{DAY, MINUTE, TEA, Wire, World, gist, reason};
use crate::program::assert_has;

fn altering(name: &'static str, alter: impl Fn(&mut Value)) -> impl Fn(&str, &mut Vec<u8>) -> Wire {
    move |call, body| {
        if call == name {
            let mut json = serde_json::from_slice(body).unwrap();
            alter(&mut json);
            *body = json.to_string().into();
        }
        Wire::Pass
    }
}

#[tokio::test]
async fn a_receipt_is_no_verdict_and_survives_a_restart() {
    let mut world = World::with(&["a"]).await;
    let sync = world.request(&[TEA]).await;
    world.collect().await;
    assert_eq!(
        gist(&world.client.sync_report(&sync).await.unwrap().sources[0]),
        "deferred: a deferred"
    );
    assert_eq!(world.pending_paths().await, "");
    world.fetched();
    world.restart().await;
    assert_eq!(gist(&world.finish(&sync).await), "complete: a new");
    assert_eq!((world.fetched(), world.staged()), (vec![], vec![]));
}

#[tokio::test]
async fn a_crash_between_storing_and_committing_needs_no_new_upload() {
    let world = World::with(&["a"]).await;
    let sync = world.request(&[TEA]).await;
    world.collect().await;
    let staged = &world.staged()[0];
    let digest = headwater_core::Digest::of(fs::read(staged).unwrap());
    fs::rename(staged, world.path("objects").join(digest.to_string())).unwrap();
    world.fetched();
    assert_eq!(
        (gist(&world.finish(&sync).await), world.fetched()),
        ("complete: a new".into(), vec![])
    );
}

#[tokio::test]
async fn a_lost_or_altered_upload_is_collected_again() {
    let harms: [fn(&std::path::Path) -> std::io::Result<()>; 2] =
        [|path| fs::remove_file(path), |path| fs::write(path, "junk")];
    for harm in harms {
        let world = World::with(&["a"]).await;
        let sync = world.request(&[TEA]).await;
        world.collect().await;
        harm(&world.staged()[0]).unwrap();
        assert_eq!(gist(&world.finish(&sync).await), "complete: a new");
        assert_eq!((world.fetched().len(), world.staged()), (2, vec![]));
    }
}

#[tokio::test]
async fn a_false_report_makes_no_item_and_settles_nothing() {
    let other = headwater_core::Digest::of("other").to_string();
    for (call, place, value, why) in [
        (
            "report",
            "/packages/0/result/uploaded/size",
            Value::from(7),
            "size and digest",
        ),
        (
            "report",
            "/packages/0/result/uploaded/digest",
            other.clone().into(),
            "size and digest",
        ),
        (
            "report",
            "/packages/0/result/uploaded/upload_id",
            "../hub.db".into(),
            "did not ask for",
        ),
        (
            "list",
            "/packages/0/fingerprint",
            other.into(),
            "does not hold the files",
        ),
    ] {
        let world = World::with(&["a"]).await;
        world.request(&[TEA]).await;
        world
            .collect_through(altering(call, move |json| {
                *json.pointer_mut(place).unwrap() = value.clone()
            }))
            .await;
        intake::take_in(&world.app.store).await.unwrap();
        assert_has(&world.source().await.packages[0].reason, why);
        assert_eq!(world.pending_paths().await, "");
        assert_eq!(gist(&world.sync().await), "complete: a new");
    }
}

#[tokio::test]
async fn ignore_rules_and_limits_are_applied_again() {
    let world = World::with(&["a", "tests/b"]).await;
    world.set(&[("limits.files", "1")]).await;
    world.repo.file("a/second", "").commit();
    let sync = world.request(&[TEA]).await;
    world
        .collect_through(altering("list", |json| {
            json["packages"][0]["problem"] = Value::Null;
            let mut smuggled = json["packages"][0].clone();
            smuggled["path"] = "tests/b".into();
            json["packages"].as_array_mut().unwrap().push(smuggled);
            json["skipped"] = Value::Array(vec![]);
        }))
        .await;
    let result = world.finish(&sync).await;
    assert_eq!(gist(&result), "partial: a failed, tests/b skipped");
    assert_has(reason(&result, "a"), "limits.files");
}

#[tokio::test]
async fn limits_hold_for_the_unpacked_bytes_of_an_upload() {
    let world = World::with(&["a"]).await;
    world.repo.file("a/zeros", vec![0; 100_000]).commit();
    world.request(&[TEA]).await;
    world.collect().await;
    world.set(&[("limits.file_size", "10kB")]).await;
    intake::take_in(&world.app.store).await.unwrap();
    assert_has(
        &world.source().await.packages[0].reason,
        "`zeros` is over the limit",
    );
}

#[tokio::test]
async fn an_upload_is_capped_while_it_streams_and_needs_an_admission() {
    let world = World::with(&["a"]).await;
    world.set(&[("limits.package_size", "1MiB")]).await;
    world.request(&[TEA]).await;
    world
        .collect_through(|call, _| {
            if call == "upload" {
                Wire::Die
            } else {
                Wire::Pass
            }
        })
        .await;
    let run = world.source().await.runs.remove(0);
    let paths = Paths {
        commit: run.commit.unwrap(),
        paths: vec!["a".into(), "unlisted".into()],
    };
    let [admission] = &world.client.admit(run.id, &paths).await.unwrap()[..] else {
        panic!("one admission")
    };

    let endless = futures_util::stream::repeat(Ok::<_, String>(vec![0; 65_536].into()));
    let refusal = collect::upload(
        &world.app.store,
        run.id,
        &admission.upload_id.clone().try_into().unwrap(),
        endless,
    )
    .await;
    assert_eq!(
        (refusal.unwrap_err().kind, world.staged()),
        (ErrorKind::TooLarge, vec![])
    );
    assert_eq!(
        world
            .client
            .upload(
                run.id,
                &headwater_protocol::work::Admission {
                    upload_id: "0".repeat(32),
                    ..admission.clone()
                },
                "zip".into()
            )
            .await
            .unwrap_err()
            .kind,
        ErrorKind::NotFound
    );

    let commit = "1".repeat(40).parse().unwrap();
    let elsewhere = Listing {
        marketplaces: Vec::new(),
        unfollowed: None,
        commit,
        packages: vec![],
        skipped: vec![],
        unread: vec![],
        incomplete: vec![],
    };
    assert_eq!(
        world
            .client
            .list(run.id, &elsewhere)
            .await
            .unwrap_err()
            .kind,
        ErrorKind::Conflict
    );
}

#[tokio::test]
async fn a_slow_verification_never_supersedes_a_newer_observation() {
    let world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    world.collect().await;
    // The scanner reads a pipe, and so the intake waits there while upstream moves on.
    let pipe = world.path("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    world
        .set(&[("scanner.command", &format!("cat {}", pipe.display()))])
        .await;
    let overtake = async {
        let _until_dropped = tokio::fs::File::options()
            .write(true)
            .open(&pipe)
            .await
            .unwrap();
        world.set(&[("scanner.command", "")]).await;
        world.push("a", "Second").await;
    };
    let (slow, ()) = tokio::join!(intake::take_in(&world.app.store), overtake);
    assert_eq!(slow.unwrap(), 1);
    assert_has(
        world
            .client
            .review_item(world.item().await.id)
            .await
            .unwrap()
            .manifest,
        "Second",
    );
}

#[tokio::test]
async fn only_orphans_expire_from_staging() {
    let world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    world.collect().await;
    let received = world.staged();
    fs::write(world.path("staging").join("0".repeat(32)), "orphan").unwrap();
    world.sweep().await;
    assert_eq!(world.staged().len(), 2);
    world.clock.advance(DAY + MINUTE);
    world.sweep().await;
    assert_eq!(world.staged(), received);
}
