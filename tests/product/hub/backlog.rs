use futures_util::future::join_all;
use itertools::Itertools;

use super::world::{DAY, MINUTE, TEA, Wire, World, decision, gist};
use crate::program::assert_has;

async fn approve_first(world: &World) {
    world
        .client
        .approve(&decision(&world.pending().await[..1]))
        .await
        .unwrap();
    world.drain().await;
}

#[tokio::test]
async fn admission_closes_at_the_high_mark_and_reopens_at_the_low_one_on_the_newest_commit() {
    let world = World::with(&["a", "b", "c", "d", "e"]).await;
    world
        .set(&[
            ("backlog.namespace.high", "3"),
            ("backlog.namespace.low", "1"),
        ])
        .await;
    assert_eq!(
        gist(&world.sync().await),
        "deferred: a new, b new, c new, d deferred, e deferred"
    );
    assert_eq!(world.fetched().len(), 3);

    let listed = world.source().await.source.commit;
    for body in ["Second", "Third"] {
        world.repo.skill("d", body).commit();
        world.after(DAY).await;
    }
    let source = world.source().await.source;
    assert_has(source.reason, "update found, waiting");
    assert_has(world.sync().await.reason, "backlog falls to 1");
    assert_eq!(
        (
            source.commit,
            world
                .github
                .take_requests()
                .iter()
                .any(|request| request.mentions("want"))
        ),
        (listed, false)
    );

    approve_first(&world).await;
    assert_eq!(world.pending_paths().await, "b c");
    approve_first(&world).await;
    let d = &world.pending().await[1];
    assert_eq!(
        (world.pending_paths().await, d.id, d.commit.to_string()),
        ("c d e".into(), 4, world.repo.git(&["rev-parse", "HEAD"]))
    );
}

#[tokio::test]
async fn a_full_namespace_stops_no_other_until_the_platform_is_full() {
    let world = World::new().await;
    world
        .set(&[
            ("backlog.namespace.high", "2"),
            ("backlog.platform.high", "3"),
        ])
        .await;
    for team in ["one", "two", "three"] {
        world
            .follow(&format!("acme/{team}"), Some(team), &["a", "b", "c"])
            .await;
        world.after(MINUTE).await;
    }
    assert_eq!(
        world
            .pending()
            .await
            .iter()
            .map(|item| &item.namespace)
            .join(" "),
        "one one two"
    );
    assert!(world.status().await.backlog[0].closed);
}

#[tokio::test(flavor = "multi_thread")]
async fn workers_at_once_never_pass_the_high_mark() {
    let world = World::new().await;
    world.set(&[("backlog.platform.high", "7")]).await;
    for n in 0..6 {
        world
            .follow(
                &format!("acme/r{n}"),
                Some(["one", "two"][n % 2]),
                &["a", "b", "c"],
            )
            .await;
    }
    join_all((0..6).map(|_| world.collect())).await;
    world.drain().await;
    assert_eq!((world.pending().await.len(), world.fetched().len()), (7, 7));
}

#[tokio::test]
async fn an_admission_holds_its_place_until_its_lease_ends() {
    let world = World::with(&["a", "b"]).await;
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
    assert_eq!(world.status().await.backlog[0].count, 2);
    world.clock.advance(5 * MINUTE);
    assert_eq!(world.status().await.backlog[0].count, 0);
}

#[tokio::test]
async fn a_package_over_a_limit_holds_back_no_sibling_and_takes_no_place() {
    let world = World::with(&["a", "b"]).await;
    world
        .set(&[
            ("backlog.namespace.high", "1"),
            ("limits.package_size", "1kB"),
        ])
        .await;
    world.repo.file("a/large", vec![0; 2000]).commit();
    assert_eq!(gist(&world.sync().await), "partial: a failed, b new");
}
