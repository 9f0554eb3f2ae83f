//! A clock that was ahead for a while puts nothing off.

use headwater_protocol::api::*;
use headwater_testkit::{Github, status};

use super::steps::{refuse, stop_refusing};
use super::world::{DAY, MINUTE, TEA, World};

/// Does `step` with the clock a year ahead, and then sets the clock right.
async fn a_year_ahead(world: &World, step: impl AsyncFnOnce()) {
    let now = world.clock.now();
    world.clock.advance(365 * DAY);
    step().await;
    world.clock.set(now);
    world.drain().await;
}

#[tokio::test]
async fn a_source_that_was_read_a_year_ahead_is_checked_as_usual() {
    let world = World::with(&["a"]).await;
    a_year_ahead(&world, async || drop(world.sync().await)).await;
    let due_at = world.source().await.source.due_at.unwrap();
    assert!(due_at <= world.clock.now() + DAY);
    world.repo.skill("b", "").commit();
    world.after(DAY).await;
    assert_eq!(world.pending_paths().await, "a b");
}

#[tokio::test]
async fn a_source_that_failed_a_year_ahead_is_tried_again() {
    for code in [401, 429, 503] {
        let world = World::with(&["a"]).await;
        world.sync().await;
        world.github.intercept(move |_| Some(status(code, "")));
        a_year_ahead(&world, async || drop(world.sync().await)).await;
        world.github.stop_intercepting();
        world.repo.skill("b", "").commit();
        world.after(DAY).await;
        assert_eq!(world.pending_paths().await, "a b", "{code}");
    }
}

#[tokio::test]
async fn a_lease_that_was_taken_a_year_ahead_ends() {
    let world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    a_year_ahead(&world, async || drop(world.claim().await.unwrap())).await;
    for _ in 0..2 {
        world.after(DAY).await;
    }
    assert_eq!(world.pending_paths().await, "a");
}

#[tokio::test]
async fn a_package_that_was_put_off_a_year_ahead_is_tried_again() {
    let world = World::with(&["a", "b"]).await;
    refuse(&world.store, "items", "NEW.path = 'b'").await;
    a_year_ahead(&world, async || drop(world.sync().await)).await;
    stop_refusing(&world.store, "items").await;
    world.after(DAY).await;
    assert_eq!(world.pending_paths().await, "a b");
    assert_eq!(world.source().await.source.health, Health::UpToDate);
}

#[tokio::test]
async fn a_job_that_failed_a_year_ahead_is_tried_again() {
    let world = World::with(&["a"]).await;
    let channel = Github::start();
    world.set(&[("notify.webhook", &channel.url())]).await;
    world.sync().await;
    channel.intercept(|_| Some(status(503, "")));
    let fail_once = async || {
        assert_eq!(world.run_jobs().await.len(), 1);
        channel.take_requests();
        channel.intercept(|_| Some(status(200, "")));
    };
    a_year_ahead(&world, fail_once).await;
    world.after(5 * MINUTE).await;
    assert_eq!(channel.take_requests().len(), 1);
}
