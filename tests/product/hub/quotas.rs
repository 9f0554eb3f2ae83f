use axum::response::IntoResponse;
use headwater_protocol::api::{NewRule, RuleKind};
use headwater_testkit::{Github, rate_limited, status};
use serde_json::json;

use super::world::{DAY, MINUTE, World};
use crate::program::assert_has;

async fn with_three_published() -> World {
    let mut world = World::new().await;
    world.has_token = true;
    for name in ["acme/a", "acme/b", "acme/c"] {
        world.follow(name, None, &[&name[5..]]).await;
    }
    world.drain().await;
    world.approve_all().await;
    world.github.take_requests();
    world
}

#[tokio::test]
async fn one_workers_limit_holds_every_worker_but_no_other_bucket() {
    let world = with_three_published().await;
    let reset = (world.clock.now() + 30 * MINUTE).millis() / 1000;
    world.github.intercept(move |request| {
        request
            .path
            .contains("/repos")
            .then(|| rate_limited(403, reset))
    });
    world.request(&["acme/a", "acme/b", "acme/c"]).await;
    world
        .client
        .add_rule(&NewRule {
            kind: RuleKind::Search,
            query: "nothing".into(),
            namespace: None,
        })
        .await
        .unwrap();
    world.drain().await;
    world.drain().await;
    assert_eq!(
        world
            .github
            .take_requests()
            .iter()
            .map(|request| &request.path[..])
            .collect::<Vec<_>>(),
        ["/api/v3/repos/acme/a", "/api/v3/search/repositories"]
    );
    let status = world.status().await;
    assert_eq!(
        (
            status.waiting[0].count,
            status.waiting[0].until.unwrap().millis() / 1000,
            status.running.len()
        ),
        (3, reset, 0)
    );
    assert!(!format!("{status:?}").contains(Github::TOKEN));
    assert_has(world.sync_of("acme/b").await.reason, "core quota");

    world.github.stop_intercepting();
    world.after(30 * MINUTE).await;
    assert!(world.status().await.waiting.is_empty());
}

#[tokio::test]
async fn a_token_lifts_the_anonymous_limit_at_once_and_a_preview_obeys_it() {
    let mut world = World::with(&["a"]).await;
    let reset = (world.clock.now() + 30 * MINUTE).millis() / 1000;
    world.github.intercept(move |request| {
        request
            .header("authorization")
            .is_none()
            .then(|| rate_limited(403, reset))
    });
    assert_has(world.sync().await.reason, "GITHUB_TOKEN raises");
    world.github.take_requests();
    for _ in 0..3 {
        let rule = NewRule {
            kind: RuleKind::Search,
            query: "tea".into(),
            namespace: None,
        };
        assert_has(
            world.client.preview(&rule).await.unwrap_err(),
            "Try again after",
        );
    }
    assert_eq!(world.github.take_requests().len(), 1);
    world.has_token = true;
    assert_eq!(super::world::gist(&world.sync().await), "complete: a new");
}

#[tokio::test]
async fn a_limit_a_bad_token_or_an_outage_is_never_unreachable_or_no_skills() {
    let limit = |kind| axum::Json(json!({ "errors": [{ "type": kind }] })).into_response();
    for fault in 0..5 {
        let world = with_three_published().await;
        world.github.intercept(move |request| {
            Some(match fault {
                0 if request.path.ends_with("graphql") => limit("RATE_LIMITED"),
                1 if request.path.ends_with("graphql") => limit("RATE_LIMIT"),
                2 => status(401, "Bad credentials"),
                3 => status(502, "Bad Gateway"),
                _ => (
                    [("retry-after", "90")],
                    status(403, "You have exceeded a secondary rate limit"),
                )
                    .into_response(),
            })
        });
        world.after(DAY).await;
        assert_eq!(
            (
                world.github.take_requests().len(),
                world.status().await.waiting[0].count
            ),
            (1, 3),
            "{fault}"
        );
        for _ in 0..6 {
            world.after(DAY).await;
        }
        assert_eq!(
            world.upstream().await,
            "a present, b present, c present",
            "{fault}"
        );
    }
}

#[tokio::test]
async fn a_gap_in_a_graphql_answer_is_asked_again_and_a_private_repository_is_unreadable() {
    let world = with_three_published().await;
    world.github.intercept(|request| {
        request
            .path
            .ends_with("graphql")
            .then(|| axum::Json(json!({ "data": { "nodes": [null] } })).into_response())
    });
    world.after(DAY).await;
    assert!(world.status().await.waiting.is_empty());
    world.github.stop_intercepting();
    world.github.set_private("acme/b", true);
    world.after(DAY).await;
    assert_has(&world.status().await.waiting[0].reason, "private");
}

#[tokio::test]
async fn the_token_does_not_follow_a_redirect_to_another_host() {
    let world = with_three_published().await;
    let elsewhere = Github::start();
    let location = format!("{}/api/v3/repos/acme/a", elsewhere.url());
    world.github.intercept(move |_| {
        Some(([("location", location.clone())], status(302, "")).into_response())
    });
    world.sync_of("acme/a").await;
    let requests = elsewhere.take_requests();
    assert!(
        !requests.is_empty()
            && requests
                .iter()
                .all(|request| request.header("authorization").is_none())
    );
}
