//! Follow-up work is committed with its cause, and is done in the end.

use headwater_hub::collect::intake;
use headwater_protocol::api::*;
use headwater_testkit::{Github, status};

use super::desk::{desk, serve};
use super::steps::{REFUSAL, page, refuse, stop_refusing, store_of, versions, with_versions};
use super::world::{DAY, MINUTE, TEA, World, decision};
use crate::program::assert_has;

async fn policy_jobs(world: &World) -> Option<JobBacklog> {
    let jobs = world.status().await.jobs;
    jobs.into_iter().find(|jobs| jobs.kind == "apply_policy")
}

/// Takes the newest commit as far as the queue, and runs no job.
async fn take_in(world: &World) {
    world.request(&[TEA]).await;
    world.collect().await;
    intake::take_in(&world.store).await.unwrap();
}

#[tokio::test]
async fn a_change_whose_job_cannot_be_queued_is_not_made() {
    let world = with_versions(&["First"]).await;
    world.push("b", "New").await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    // With a model, an approval has a job too.
    world.set(&[("search.model", "/no/such/model")]).await;
    refuse(&world.store, "jobs", "NEW.kind <> 'sweep'").await;
    let approval = decision(&world.pending().await);
    world.client.approve(&approval).await.unwrap_err();
    world.repo.skill("a", "Second").commit();
    take_in(&world).await;
    assert_eq!(world.pending_paths().await, "b");

    stop_refusing(&world.store, "jobs").await;
    world.set(&[("search.model", "")]).await;
    world.after(DAY).await;
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live");
}

#[tokio::test]
async fn an_automatic_approval_survives_a_restart() {
    let mut world = with_versions(&["First"]).await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    world.repo.skill("a", "Second").commit();
    take_in(&world).await;
    world.restart().await;
    assert_eq!(policy_jobs(&world).await.unwrap().waiting, 1);
    for _ in 0..2 {
        assert_eq!(world.run_jobs().await, [""; 0]);
        assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live");
    }
}

#[test]
fn a_job_survives_a_kill_and_the_next_command_does_it_before_it_exits() {
    let desk = desk();
    let channel = Github::start();
    channel.intercept(|_| Some(status(200, "")));
    desk.shell
        .ok(&format!("config set notify.webhook {}/hook", channel.url()));
    let (hub, remote) = serve(&desk.shell, "");
    remote.ok("sync acme/tea");
    hub.signal("KILL");
    for _ in 0..2 {
        desk.shell.ok("status");
    }
    let heard = channel.take_requests();
    assert_eq!(heard.len(), 1);
    assert_has(String::from_utf8_lossy(&heard[0].body), "1 to review");
}

#[tokio::test]
async fn a_bad_item_fails_alone_backs_off_and_shows_until_it_succeeds() {
    let names = ["a", "b", "c", "d", "e"];
    let world = World::with(&names).await;
    world.sync().await;
    world.approve_all().await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    for name in names {
        world.repo.skill(name, "Second");
    }
    world.repo.commit();
    take_in(&world).await;
    let bad = world.pending().await.remove(2);
    let is_bad = format!("NEW.item_id = {}", bad.id);
    refuse(&world.store, "decisions", &is_bad).await;

    for least_wait in [MINUTE, 2 * MINUTE, 4 * MINUTE] {
        assert_eq!(world.run_jobs().await.len(), 1);
        assert_eq!(world.pending_paths().await, bad.path);
        let jobs = policy_jobs(&world).await.unwrap();
        assert_eq!([jobs.waiting, jobs.failing], [1, 1]);
        let wait = jobs.due_at.since(world.clock.now());
        assert!((least_wait..2 * least_wait).contains(&wait), "{wait:?}");
        assert_eq!(world.run_jobs().await, [""; 0]);
        world.clock.advance(wait);
    }
    let admin = world.admin().await;
    assert_has(page(&admin, "/overview").await, "apply_policy");
    let failing = |count| format!("headwater_failing_jobs{{kind=\"apply_policy\"}} {count}");
    assert!(page(&admin, "/metrics").await.contains(&failing(1)));

    stop_refusing(&world.store, "decisions").await;
    assert_eq!(world.run_jobs().await, [""; 0]);
    assert_eq!(world.pending_paths().await, "");
    assert!(policy_jobs(&world).await.is_none());
    assert!(page(&admin, "/metrics").await.contains(&failing(0)));
}

#[tokio::test]
async fn a_sync_ends_though_its_job_fails_and_status_says_why() {
    let desk = desk();
    desk.expect_damage();
    desk.publish("First");
    desk.shell.ok("source auto-approve acme/tea");
    refuse(&store_of(&desk.shell).await, "decisions", "NEW.item_id = 2").await;
    desk.repo.skill("skills/pdf", "Second").commit();
    desk.shell
        .run("sync")
        .exits(0)
        .says("Awaiting review: 1 item");
    desk.shell
        .run("status")
        .says("apply_policy: 1 waiting, 1 failing")
        .says(REFUSAL);
}
