use std::path::Path;

use headwater_testkit::Github;

use super::world::{DAY, MINUTE, TEA, Wire, World, gist, noise, reason};
use crate::program::assert_has;

/// Six packages of 300 kB, and one of 3 MB.
async fn heavy() -> World {
    let world = World::with(&["0", "1", "2", "3", "4", "5", "huge"]).await;
    for n in 0..6 {
        world.repo.file(format!("{n}/data"), noise(n, 300_000));
    }
    world.repo.file("huge/data", noise(9, 3_000_000)).commit();
    world
}

const SIBLINGS_ARRIVE: &str = "deferred: 0 new, 1 new, 2 new, 3 new, 4 new, 5 new, huge deferred";

#[tokio::test]
async fn a_package_that_cannot_fit_blocks_its_source_and_not_its_siblings() {
    let mut world = heavy().await;
    world.capacity.per_repository = 700_000;
    let result = world.sync().await;
    assert_eq!(gist(&result), SIBLINGS_ARRIVE);
    assert_has(
        reason(&result, "huge"),
        "capacity blocked: it needs 2.9 MiB, and the worker has 683.6 KiB",
    );
    let fetches: Vec<_> = world
        .github
        .take_requests()
        .iter()
        .map(|request| request.wanted_blobs().len())
        .filter(|n| *n > 0)
        .collect();
    assert_eq!(fetches, [4, 4, 4]);

    world.after(DAY).await;
    assert_has(world.sync().await.reason, "capacity blocked");
    assert!(
        !world
            .github
            .take_requests()
            .iter()
            .any(|request| request.mentions("want"))
    );
    world.capacity.per_repository = 4_000_000;
    world.after(MINUTE).await;
    assert_eq!(
        (
            world.pending().await.len(),
            world.source().await.source.reason
        ),
        (7, None)
    );
}

#[tokio::test]
async fn a_block_outlasts_a_passing_fault_and_strands_no_sibling() {
    let mut world = heavy().await;
    world.capacity.per_repository = 700_000;
    let repair = world.repo.damage("3/data");
    world.sync().await;
    repair();
    world.after(10 * MINUTE).await;
    assert_eq!(world.pending().await.len(), 6);
    world
        .github
        .intercept(|_| Some(headwater_testkit::status(502, "")));
    world.sync().await;
    world.github.stop_intercepting();
    assert_has(world.sync().await.reason, "capacity blocked");
}

#[tokio::test]
async fn where_sizes_are_unknown_the_budget_is_kept_while_writing() {
    let mut world = heavy().await;
    let host = Github::start();
    host.host(TEA, &world.repo);
    world.capacity.total = 700_000;
    let url = format!("{}/{TEA}", host.url());
    assert_eq!(gist(&world.sync_of(&url).await), SIBLINGS_ARRIVE);
    world.repo.remove("huge/data").commit();
    assert_eq!(world.sync_of(&url).await.status.to_string(), "complete");
}

#[tokio::test]
async fn a_tree_that_cannot_fit_is_no_scan_and_no_deletion() {
    let mut world = World::with(&["a"]).await;
    world.sync().await;
    world.approve_all().await;
    for n in 0..200 {
        world.repo.file(format!("src/{n}"), n.to_string());
    }
    world.repo.remove("a").commit();
    world.capacity.total = 2000;
    assert_has(
        world.sync().await.reason,
        "capacity blocked: listing the commit takes over 2.0 KiB",
    );
    world.github.take_requests();
    world.after(7 * DAY).await;
    assert!(
        !world
            .github
            .take_requests()
            .iter()
            .any(|request| request.mentions("want"))
    );
    assert_eq!(world.upstream().await, "a present");
}

#[tokio::test]
#[ignore = "needs a file system of 2 MiB, named by HEADWATER_TEST_SMALL_DISK"]
async fn a_really_small_file_system_is_never_filled() {
    let mut world = heavy().await;
    let disk = std::env::var("HEADWATER_TEST_SMALL_DISK").unwrap();
    world.capacity.min_free = 1 << 20;
    let sync = world.request(&[TEA]).await;
    let wired = world
        .wired_worker(Path::new(&disk), |_, _| Wire::Pass)
        .await;
    wired.work().await;
    world.run_loops().await;
    assert_eq!(
        gist(&world.client.sync_report(&sync).await.unwrap().sources[0]),
        SIBLINGS_ARRIVE
    );
    assert_eq!(
        crate::program::files_in(Path::new(&disk))
            .values()
            .map(|file| file.1.len())
            .sum::<usize>(),
        0
    );
}
