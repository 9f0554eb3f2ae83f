//! Automatic approval never publishes what a person has refused.

use headwater_hub::collect::intake;
use headwater_protocol::api::*;

use super::desk::desk;
use super::steps::{roll_back, versions, with_versions, yank};
use super::world::{DAY, TEA, World, decision};

/// The ways in which a person says no.
#[derive(Clone, Copy, Debug)]
enum Refusal {
    Rejection,
    LiftedRejection,
    Yank,
    Rollback,
    YankAndRollback,
}

const REFUSALS: [Refusal; 5] = [
    Refusal::Rejection,
    Refusal::LiftedRejection,
    Refusal::Yank,
    Refusal::Rollback,
    Refusal::YankAndRollback,
];

/// Upstream holds harmful text, which a person has refused. Automatic approval is on.
async fn after(refusal: Refusal) -> World {
    let world = with_versions(&["Good"]).await;
    world.push("a", "Harmful").await;
    let harmful = decision(&world.pending().await);
    match refusal {
        Refusal::Rejection | Refusal::LiftedRejection => {
            world.client.reject(&harmful).await.unwrap();
        }
        Refusal::Yank | Refusal::Rollback | Refusal::YankAndRollback => {
            world.client.approve(&harmful).await.unwrap();
        }
    }
    world.change(SourceChange::AutoApprove { on: true }).await;
    match refusal {
        Refusal::Rejection => {}
        Refusal::LiftedRejection => drop(world.client.reopen(&harmful).await.unwrap()),
        Refusal::Yank => yank(&world, "1.0.1").await,
        Refusal::Rollback => roll_back(&world, "1.0.0").await,
        Refusal::YankAndRollback => {
            yank(&world, "1.0.1").await;
            roll_back(&world, "1.0.0").await;
        }
    }
    world
}

async fn assert_waits_until_a_person_approves(world: &World, path: &str, refusal: Refusal) {
    let before = versions(world).await;
    for body in ["Harmful, with a typo mended", "Harmful, with two mended"] {
        world.push(path, body).await;
        assert_eq!(world.pending_paths().await, path, "{refusal:?}");
        assert_eq!(versions(world).await, before, "{refusal:?}");
    }
    world.approve_all().await;
    world.push(path, "Later").await;
    let newest = &world.client.skills(&SkillFilter::default()).await.unwrap()[0];
    assert_eq!(newest.approved_by, "automatic", "{refusal:?}");
}

#[tokio::test]
async fn after_a_refusal_updates_wait_until_a_person_approves_one() {
    for refusal in REFUSALS {
        assert_waits_until_a_person_approves(&after(refusal).await, "a", refusal).await;
    }
}

#[tokio::test]
async fn a_refusal_follows_its_skill_across_a_move() {
    for refusal in REFUSALS {
        let world = after(refusal).await;
        world.repo.remove("a");
        world.push("moved/a", "Harmful").await;
        assert_waits_until_a_person_approves(&world, "moved/a", refusal).await;
    }
}

#[tokio::test]
async fn a_refusal_follows_its_skill_across_a_move_that_a_person_confirms() {
    for refusal in REFUSALS {
        let world = after(refusal).await;
        world.repo.remove("a");
        world.push("moved/a", "Harmful, and edited").await;
        let same = Resolution {
            same_as: Some("a".into()),
            reason: None,
        };
        let conflict = world.item().await;
        world.client.resolve(conflict.id, &same).await.unwrap();
        assert_waits_until_a_person_approves(&world, "moved/a", refusal).await;
    }
}

#[tokio::test]
async fn bytes_that_another_team_has_refused_wait_for_a_person() {
    for is_yanked in [false, true] {
        let world = with_versions(&["Good"]).await;
        world.change(SourceChange::AutoApprove { on: true }).await;
        let fork = world.follow("acme/fork", Some("team"), &["a"]).await;
        fork.skill("a", "Harmful").commit();
        world.after(DAY).await;
        let theirs = decision(&world.pending().await);
        if is_yanked {
            world.client.approve(&theirs).await.unwrap();
            let version = "@team/a@1.0.0".parse().unwrap();
            world.client.yank(&version, None).await.unwrap();
        } else {
            world.client.reject(&theirs).await.unwrap();
        }
        world.push("a", "Harmful").await;
        assert_eq!(world.item().await.namespace, "github");
        assert_waits_until_a_person_approves(&world, "a", Refusal::Rejection).await;
    }
}

#[tokio::test]
async fn a_rejected_conflict_counts_against_the_skill_that_it_may_be() {
    let world = with_versions(&["Good"]).await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    world.repo.remove("a");
    world.push("moved/a", "Harmful").await;
    assert_eq!(world.item().await.state, ReviewState::Conflict);
    let conflict = decision(&world.pending().await);
    world.client.reject(&conflict).await.unwrap();

    world.repo.remove("moved");
    assert_waits_until_a_person_approves(&world, "a", Refusal::Rejection).await;
}

#[tokio::test]
async fn a_yank_between_an_update_and_its_automatic_approval_stops_it() {
    let world = with_versions(&["Good", "Harmful"]).await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    world
        .repo
        .skill("a", "Harmful, with a typo mended")
        .commit();
    world.request(&[TEA]).await;
    world.collect().await;
    intake::take_in(&world.store).await.unwrap();
    yank(&world, "1.0.1").await;
    world.drain().await;
    assert_eq!(versions(&world).await, "1.0.0 live, 1.0.1 yanked");
    assert_eq!(world.pending_paths().await, "a");
}

#[test]
fn a_sync_does_not_exit_before_its_automatic_approvals() {
    let desk = desk();
    desk.publish("First");
    desk.shell.ok("source auto-approve acme/tea");
    for number in 1..=6 {
        desk.repo.skill("skills/pdf", &number.to_string()).commit();
        let said = desk.shell.ok("sync");
        assert!(!said.contains("Awaiting review"), "{said}");
        let live = desk.shell.json("skill show @github/pdf");
        assert_eq!(live["version"], format!("1.0.{number}"));
    }
}
