use headwater_hub::collect::intake;
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{SourceChange, SyncStatus};
use headwater_protocol::work::{FaultKind, Paths, Report};
use itertools::Itertools;

use super::world::{DAY, MINUTE, TEA, Wire, World, gist, reason};
use crate::program::assert_has;

fn die_at(name: &'static str) -> impl Fn(&str, &mut Vec<u8>) -> Wire {
    move |call, _| if call == name { Wire::Die } else { Wire::Pass }
}

#[tokio::test]
async fn every_call_can_be_replayed() {
    let world = World::with(&["a", "b"]).await;
    for round in 0..2 {
        world.request(&[TEA, TEA]).await;
        world.request(&[TEA]).await;
        world.collect_through(|_, _| Wire::Twice).await;
        tokio::try_join!(
            intake::take_in(&world.app.store),
            intake::take_in(&world.app.store)
        )
        .unwrap();
        assert_eq!(
            world
                .pending()
                .await
                .iter()
                .map(|item| item.id)
                .sorted()
                .collect_vec(),
            [1, 2]
        );
        assert_eq!(
            (
                world.client.sources().await.unwrap().len(),
                world.source().await.runs.len()
            ),
            (1, round + 1)
        );
    }
}

#[tokio::test]
async fn after_a_lease_expires_another_worker_goes_on_at_the_same_commit() {
    for call in ["list", "admit", "upload", "report", "complete"] {
        let world = World::with(&["a"]).await;
        let pinned = world.repo.git(&["rev-parse", "HEAD"]);
        let blob = world.repo.id_of("a/SKILL.md");
        let sync = world.request(&[TEA]).await;
        world.collect_through(die_at(call)).await;
        world.repo.skill("a", "Second").commit();
        world.fetched();

        world.clock.advance(4 * MINUTE);
        assert_has(world.finish(&sync).await.reason, "gone silent");
        world.clock.advance(MINUTE);
        assert_eq!(gist(&world.finish(&sync).await), "complete: a new");
        assert_eq!(world.item().await.commit.to_string(), pinned);
        // What had its receipt is not fetched again.
        assert_eq!(
            world.fetched(),
            if call == "complete" {
                vec![]
            } else {
                vec![blob]
            },
            "{call}"
        );
    }
}

#[tokio::test]
async fn an_expired_lease_can_write_nothing() {
    let world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    world.collect_through(die_at("report")).await;
    let run = world.source().await.runs.remove(0);
    let client = &world.client;
    let commit = run.commit.unwrap();
    let paths = Paths {
        commit,
        paths: vec!["a".into()],
    };
    let upload = client
        .admit(run.id, &paths)
        .await
        .unwrap()
        .remove(0)
        .upload_id;

    world.clock.advance(5 * MINUTE);
    for has_successor in [false, true] {
        assert!(!has_successor || world.claim().await.is_some());
        let refusals = [
            client.renew(run.id).await,
            client.admit(run.id, &paths).await.map(drop),
            client
                .upload(
                    run.id,
                    &headwater_protocol::work::Admission {
                        earlier: Vec::new(),
                        path: String::new(),
                        upload_id: upload.clone(),
                        url: None,
                    },
                    "zip".into(),
                )
                .await,
            client
                .report(
                    run.id,
                    &Report {
                        licence: None,
                        commit,
                        packages: vec![],
                    },
                )
                .await,
            client.complete(run.id).await,
            client
                .fail(run.id, &FaultKind::Unreadable.fault("late"))
                .await,
        ];
        assert_eq!(
            refusals.map(|refusal| refusal.unwrap_err().kind),
            [ErrorKind::LeaseLost; 6]
        );
    }
}

#[tokio::test]
async fn one_source_has_one_lease_for_as_long_as_it_is_renewed() {
    let world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    let leases = futures_util::future::join_all((0..6).map(|_| world.claim())).await;
    let lease = leases.into_iter().flatten().exactly_one().unwrap();
    for _ in 0..3 {
        world.clock.advance(4 * MINUTE);
        world.client.renew(lease.run).await.unwrap();
        assert!(world.claim().await.is_none());
    }
}

#[tokio::test]
async fn a_push_during_a_scan_changes_nothing_in_it() {
    let world = World::with(&["a", "b"]).await;
    let repo = world.repo.clone();
    let pinned = world.repo.git(&["rev-parse", "HEAD"]);
    world.github.intercept(move |request| {
        request
            .mentions("deepen")
            .then(|| repo.skill("b", "Second").commit());
        None
    });
    world.sync().await;
    let b = world
        .client
        .review_item(world.pending().await[1].id)
        .await
        .unwrap();
    assert_eq!(
        (b.item.commit.to_string(), b.manifest.contains("First")),
        (pinned, true)
    );
}

#[tokio::test]
async fn a_retry_fetches_only_its_path_at_the_pinned_commit() {
    let world = World::with(&["a", "b", "c"]).await;
    let pinned = world.repo.git(&["rev-parse", "HEAD"]);
    let blob = world.repo.id_of("b/SKILL.md");
    let repair = world.repo.damage("b/SKILL.md");
    let result = world.sync().await;
    assert_eq!(gist(&result), "partial: a new, b failed, c new");
    assert_has(reason(&result, "b"), "cannot fetch");
    assert!(result.packages[1].retry_at > Some(world.clock.now()));

    repair();
    world.repo.skill("b", "Second").commit();
    world.fetched();
    world.after(2 * MINUTE).await;
    assert_eq!(
        (world.fetched(), world.pending().await[1].commit.to_string()),
        (vec![blob], pinned)
    );
}

#[tokio::test]
async fn a_newer_observation_cancels_a_retry() {
    let world = World::with(&["a"]).await;
    let repair = world.repo.damage("a/SKILL.md");
    world.sync().await;
    repair();
    world.push("a", "Second").await;
    let item = world.item().await;
    world.fetched();
    world.after(60 * MINUTE).await;
    assert_eq!(
        (world.item().await.id, world.github.take_requests().len()),
        (item.id, 0)
    );
}

#[tokio::test]
async fn when_a_force_push_removes_the_commit_every_path_is_compared_again() {
    let world = World::with(&["a", "b"]).await;
    let sync = world.request(&[TEA]).await;
    world.collect_through(die_at("admit")).await;
    let commit = world
        .repo
        .remove("a")
        .skill("b", "Second")
        .skill("c", "")
        .force_push();
    world.clock.advance(5 * MINUTE);
    let result = world.finish(&sync).await;
    assert_eq!(
        (gist(&result), result.commit.unwrap().to_string()),
        ("complete: a missing, b new, c new".into(), commit)
    );
}

#[tokio::test]
async fn a_force_push_between_listing_and_fetching_pins_again() {
    let world = World::with(&["a"]).await;
    let repo = world.repo.clone();
    let old = world.repo.id_of("a/SKILL.md");
    world.github.intercept(move |request| {
        request
            .wanted_blobs()
            .contains(&old)
            .then(|| repo.skill("a", "Second").force_push());
        None
    });
    assert_eq!(gist(&world.sync().await), "complete: a new");
    assert_eq!(
        world.item().await.commit.to_string(),
        world.repo.git(&["rev-parse", "HEAD"])
    );
}

#[tokio::test]
async fn with_no_worker_work_merges_and_no_run_is_recorded() {
    let world = World::with(&["a"]).await;
    for _ in 0..3 {
        let report = world
            .client
            .sync_report(&world.request(&[TEA]).await)
            .await
            .unwrap();
        assert_eq!(report.sources[0].status, SyncStatus::Deferred);
        assert_has(&report.sources[0].reason, "no worker");
        world.clock.advance(DAY);
    }
    assert_eq!(world.source().await.runs.len(), 0);
    world.drain().await;
    assert_eq!(world.source().await.runs.len(), 1);
}

#[tokio::test]
async fn a_disabled_source_is_not_read_even_when_asked_for() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    world.change(SourceChange::Disable).await;
    assert_has(world.push("a", "Second").await.reason, "disabled");
    world.change(SourceChange::Enable).await;
    assert_eq!(gist(&world.sync().await), "complete: a changed");
}
