use headwater_protocol::api::SyncStatus;
use headwater_testkit::{rate_limited, status};

use super::world::{DAY, MINUTE, TEA, World, gist};
use crate::program::assert_has;

async fn published() -> World {
    let world = World::with(&["a"]).await;
    world.sync().await;
    world.approve_all().await;
    world
}

#[tokio::test]
async fn the_default_branch_may_have_any_name_and_may_change() {
    let world = World::new().await;
    for branch in ["release/v2", "HEAD"] {
        world
            .repo
            .git(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]);
        world.repo.skill("a", branch).force_push();
        assert_eq!(world.sync().await.status, SyncStatus::Complete);
        assert_eq!(world.source().await.source.branch.as_deref(), Some(branch));
    }
}

#[tokio::test]
async fn a_renamed_repository_is_the_same_source_under_either_name() {
    let world = published().await;
    world.github.rename(TEA, "guild/chai");
    for name in ["guild/chai", TEA, "GUILD/Chai"] {
        assert_eq!(gist(&world.sync_of(name).await), "complete: a unchanged");
        assert_eq!(world.source_names().await, "guild/chai");
    }
    assert!(world.source().await.source.url.ends_with("/guild/chai"));
    assert_eq!(
        world.client.skills(&Default::default()).await.unwrap()[0].source,
        "guild/chai"
    );
}

#[tokio::test]
async fn another_repository_under_the_old_name_is_another_source() {
    let world = published().await;
    world.github.rename(TEA, "guild/chai");
    world.github.create(TEA).skill("a", "An impostor").commit();
    assert_eq!(gist(&world.sync().await), "complete: a new");
    assert_eq!(world.source_names().await, "guild/chai acme/tea");
    assert!(world.approve_all().await.starts_with("a-"));
}

#[tokio::test]
async fn a_scheduled_check_never_follows_a_name_to_a_stranger() {
    let world = published().await;
    world.github.delete(TEA);
    world.github.create(TEA).skill("a", "An impostor").commit();
    world.after(DAY).await;
    assert_eq!(world.pending_paths().await, "");
    assert_has(world.source().await.source.reason, "404");
}

#[tokio::test]
async fn a_private_repository_goes_to_members_only() {
    let mut world = World::with(&["a"]).await;
    world.github.set_private(TEA, true);
    assert_has(world.sync().await.reason, "needs GITHUB_TOKEN");
    world.has_token = true;
    world.github.take_requests();
    assert_eq!(world.sync().await.namespace, "local");
    assert!(
        world
            .github
            .take_requests()
            .iter()
            .all(|request| request.header("authorization").is_some())
    );
}

#[tokio::test]
async fn a_repository_that_turns_private_is_unreadable_though_the_token_reads_it() {
    let mut world = published().await;
    world.has_token = true;
    world.github.set_private(TEA, true);
    let result = world.push("a", "A secret").await;
    assert_eq!(
        (gist(&result), world.pending_paths().await),
        ("failed:".into(), String::new())
    );
    assert_has(result.reason, "private");
}

#[tokio::test]
async fn an_unreadable_source_is_looked_at_less_and_less_and_can_return() {
    let world = published().await;
    world.github.set_private(TEA, true);
    for (wait, upstream) in [
        (1, "a present"),
        (1, "a present"),
        (3, "a unreachable"),
        (7, "a unreachable"),
    ] {
        world.github.take_requests();
        world.after(wait * DAY - MINUTE).await;
        assert_eq!(world.github.take_requests().len(), 0);
        world.after(MINUTE).await;
        assert_eq!(
            (world.github.take_requests().len(), world.upstream().await),
            (1, upstream.into())
        );
    }
    world.github.set_private(TEA, false);
    world.after(7 * DAY).await;
    assert_eq!(world.upstream().await, "a present");
}

#[tokio::test]
async fn a_rate_limit_defers_until_its_reset_whoever_asks() {
    for code in [403, 429] {
        let world = published().await;
        let reset = (world.clock.now() + 30 * MINUTE).millis() / 1000;
        world
            .github
            .intercept(move |_| Some(rate_limited(code, reset)));
        let result = world.push("a", "Second").await;
        assert_eq!(
            (gist(&result), result.retry_at.unwrap().millis()),
            ("deferred:".into(), reset * 1000)
        );
        world.github.stop_intercepting();
        assert_eq!(world.sync().await.status, SyncStatus::Deferred);
        world.after(30 * MINUTE).await;
        assert_eq!(world.pending_paths().await, "a");
    }
}

#[tokio::test]
async fn a_fault_at_any_step_is_no_verdict_and_no_deletion() {
    for step in ["command=ls-refs", "deepen", "no-progress"] {
        let world = published().await;
        world.github.intercept(move |request| {
            let is_step = request.mentions(step)
                && (step != "no-progress" || !request.wanted_blobs().is_empty());
            is_step.then(|| status(502, "Bad Gateway"))
        });
        assert_eq!(
            world.push("a", "Second").await.status,
            SyncStatus::Deferred,
            "{step}"
        );
        assert_eq!(world.upstream().await, "a present");
        world.github.stop_intercepting();
        world.after(2 * MINUTE).await;
        assert_eq!(world.pending_paths().await, "a", "{step}");
    }
}

#[tokio::test]
async fn an_unborn_head_covers_nothing() {
    let world = published().await;
    world
        .repo
        .git(&["symbolic-ref", "HEAD", "refs/heads/unborn"]);
    assert_has(world.sync().await.reason, "no commit");
    assert_eq!(world.upstream().await, "a present");
}
