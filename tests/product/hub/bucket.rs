//! On S3. `HEADWATER_TEST_BUCKET` is an `s3://` URL, with the usual `AWS_*` variables beside it.

use std::sync::{Arc, Mutex};

use headwater_core::random_id;
use headwater_hub::collect::intake;
use headwater_protocol::work::{Admission, Paths};
use headwater_upstream::http;

use super::world::{MINUTE, TEA, Wire, World, gist, noise};
use crate::program::assert_has;

pub fn prefix() -> String {
    format!(
        "{}/{}",
        std::env::var("HEADWATER_TEST_BUCKET").unwrap(),
        random_id()
    )
}

/// Lets a worker upload and report `a`, and returns the address that it was given for that.
async fn received(world: &World) -> String {
    world.request(&[TEA]).await;
    let client = world.client.clone();
    let url = Arc::new(Mutex::new(None));
    let seen = url.clone();
    let run = world
        .source()
        .await
        .runs
        .first()
        .map_or(1, |run| run.id + 1);
    let commit = world.repo.git(&["rev-parse", "HEAD"]).parse().unwrap();
    let tap = move |call: &str, _: &mut Vec<u8>| {
        assert_ne!(call, "upload");
        if call == "report" {
            let paths = Paths {
                commit,
                paths: vec!["a".into()],
            };
            let again: Vec<Admission> = tokio::task::block_in_place(|| {
                tokio::runtime::Handle::current().block_on(client.admit(run, &paths))
            })
            .unwrap();
            *seen.lock().unwrap() = again[0].url.clone();
        }
        Wire::Pass
    };
    world.collect_through(tap).await;
    url.lock().unwrap().take().unwrap().expose().into()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs S3, named by HEADWATER_TEST_BUCKET"]
async fn only_verified_bytes_are_published_whatever_is_put_in_staging() {
    let world = World::with_objects_in(Some(prefix())).await;
    world
        .set(&[
            ("limits.package_size", "10kB"),
            ("limits.files", "1"),
            ("staging.alarm", "1kB"),
        ])
        .await;
    world.repo.skill("a", "Verified").commit();
    let staged = async || world.store.objects.list_staged().await.unwrap().len();
    for intruder in [noise(1, 20), noise(2, 100_000)] {
        http::put(&received(&world).await, intruder.into())
            .await
            .unwrap();
        intake::take_in(&world.app.store).await.unwrap();
        assert_eq!((world.pending().await.len(), staged().await), (0, 0));
        world.clock.advance(10 * MINUTE);
    }
    let url = received(&world).await;
    intake::take_in(&world.app.store).await.unwrap();
    assert_eq!(staged().await, 0);
    assert!(
        http::put(&url.replace("staging/", "objects/"), "x".into())
            .await
            .is_err()
    );
    http::put(&url, noise(3, 5000).into()).await.unwrap();
    world.approve_all().await;
    let installed = world
        .install(&"@github/a".parse().unwrap(), false)
        .await
        .unwrap();
    assert_has(
        std::fs::read_to_string(installed.path.join("SKILL.md")),
        "Verified",
    );

    world.sweep().await;
    assert!(world.status().await.staging_bytes > world.status().await.staging_alarm);
    http::put(&url, noise(4, 100_000).into()).await.unwrap();
    world.sweep().await;
    assert_eq!(
        (staged().await, gist(&world.sync().await)),
        (0, "complete: a unchanged".into())
    );
}

#[test]
#[ignore = "needs S3, named by HEADWATER_TEST_BUCKET"]
fn a_hub_moves_to_a_bucket_and_back_by_backup() {
    let desk = super::desk::desk();
    let mut other = super::desk::desk();
    desk.publish("Moved");
    desk.shell.ok("backup first");
    other.use_bucket(prefix());
    other
        .shell
        .ok(&format!("restore {}", desk.shell.path("first").display()));
    other.shell.ok("install @github/pdf");
    other.shell.ok("backup second");
    assert_eq!(
        crate::program::files_in(&other.shell.path("second/objects")),
        crate::program::files_in(&desk.shell.path("first/objects"))
    );
    other.shell.variables.remove("HEADWATER_OBJECTS_URL");
    other
        .shell
        .run("check")
        .exits(1)
        .says("keeps its archives in s3://");

    let mut empty = crate::program::Shell::new();
    empty.use_bucket(prefix());
    empty.ok("team create tea");
    empty.variables.remove("HEADWATER_OBJECTS_URL");
    empty
        .run("status")
        .exits(1)
        .says("keeps its archives in s3://");
}
