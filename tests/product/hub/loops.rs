//! A background loop that dies is started again, and nobody is told that all is well meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use headwater_hub::collect::intake;
use headwater_hub::operations::health::{Loop, LoopHealth};
use headwater_hub::operations::loops::{self, Then, supervise};
use headwater_store::Store;
use tokio::task::JoinSet;

use super::desk::desk;
use super::steps::{eventually, page, refuse, stop_refusing, store_of};
use super::world::{TEA, World};
use crate::program::assert_has;

/// A supervised intake that panics until it is mended. It ends when it is dropped.
struct BrokenIntake {
    is_mended: Arc<AtomicBool>,
    _running: JoinSet<()>,
}

impl BrokenIntake {
    fn start(store: &Store, health: &LoopHealth) -> Self {
        let is_mended = Arc::new(AtomicBool::new(false));
        let seen_by_the_step = is_mended.clone();
        let step = move |store: Store| {
            let is_mended = seen_by_the_step.load(Ordering::SeqCst);
            async move {
                assert!(is_mended, "the step broke");
                intake::take_in(&store).await.map(|_| Then::Wait)
            }
        };
        let mut running = JoinSet::new();
        running.spawn(supervise(store.clone(), health.clone(), Loop::Intake, step));
        Self {
            is_mended,
            _running: running,
        }
    }

    fn mend(&self) {
        self.is_mended.store(true, Ordering::SeqCst);
    }
}

async fn is_ready(world: &World) -> bool {
    world.visitor().get("/readyz").await.status == 200
}

#[tokio::test]
async fn a_loop_that_panics_shows_everywhere_and_is_started_again() {
    let world = World::with(&["a"]).await;
    world.expect_damage();
    let admin = world.admin().await;
    world.request(&[TEA]).await;
    world.collect().await;
    let intake = BrokenIntake::start(&world.store, &world.app.loop_health);
    let has_died_twice = async || {
        world
            .status()
            .await
            .loops
            .iter()
            .any(|one| one.restarts >= 2)
    };
    eventually("it was started again", has_died_twice).await;

    let probe = world.visitor().get("/readyz").await;
    assert_eq!(probe.status, 503);
    assert_eq!(probe.text(), "the intake loop is not working\n");
    assert_eq!(world.visitor().get("/healthz").await.status, 200);
    assert_has(
        page(&admin, "/overview").await,
        "The intake loop is not working",
    );
    assert!(
        page(&admin, "/metrics")
            .await
            .contains("loop_down{loop=\"intake\"} 1")
    );

    intake.mend();
    eventually("the hub was ready", async || is_ready(&world).await).await;
    assert_eq!(world.pending_paths().await, "a");
    assert!(world.status().await.loops[0].recovered_at.is_some());
}

#[tokio::test]
async fn status_in_another_process_shows_a_dead_loop() {
    let desk = desk();
    desk.expect_damage();
    let store = store_of(&desk.shell).await;
    let intake = BrokenIntake::start(&store, &LoopHealth::default());
    let status_says = |text| desk.shell.ok("status").contains(text);
    eventually("it showed", async || {
        status_says("intake: not working since")
    })
    .await;
    assert!(status_says("the step broke"));
    intake.mend();
    eventually("it recovered", async || {
        status_says("intake: working again")
    })
    .await;
}

#[tokio::test]
async fn an_intake_that_keeps_failing_is_not_ready() {
    let world = World::with(&["a"]).await;
    world.expect_damage();
    world.request(&[TEA]).await;
    world.collect().await;
    refuse(&world.store, "packages", "1 = 1").await;
    let loops = loops::start(&world.store, &world.app.loop_health);
    eventually("it showed", async || !is_ready(&world).await).await;
    stop_refusing(&world.store, "packages").await;
    eventually("it recovered", async || is_ready(&world).await).await;
    loops.stop().await;
    assert_eq!(world.pending_paths().await, "a");
}
