//! The look that every hub gets at the end of its test.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use headwater_core::Clock;
use headwater_hub::operations::check::check;
use headwater_store::{StorageUrls, Store, sql};

use super::database::block_on;
use super::desk::{DATA, Desk, desk};
use super::world::World;

/// Fails the test, when dropped, for a broken invariant or archive, a failing job or a dead loop.
pub struct Inspector {
    data: PathBuf,
    pub urls: StorageUrls,
    clock: Clock,
    opened: Option<Store>,
    expects_damage: AtomicBool,
}

impl Inspector {
    /// The hub need not exist yet, or ever.
    pub fn of_program(data: &Path, urls: StorageUrls) -> Self {
        Self {
            data: data.into(),
            urls,
            clock: Clock::system(),
            opened: None,
            expects_damage: AtomicBool::new(false),
        }
    }

    /// The test's runtime stands still during the look. A task of it may then hold SQLite's write
    /// lock, which opening takes, so SQLite is opened now. PostgreSQL's sockets need a running
    /// runtime, so it is opened then.
    pub async fn of_hub_in_this_process(data: &Path, urls: &StorageUrls, clock: &Clock) -> Self {
        let mut inspector = Self::of_program(data, urls.clone());
        inspector.clock = clock.clone();
        if urls.database.is_none() && urls.objects.is_none() {
            inspector.opened = Some(inspector.open().await);
        }
        inspector
    }

    pub fn expect_damage(&self) {
        self.expects_damage.store(true, Ordering::SeqCst);
    }

    async fn open(&self) -> Store {
        let store = Store::open(&self.data, &self.urls, self.clock.clone());
        store.await.unwrap()
    }

    async fn damage(&self) -> Vec<String> {
        if let Some(store) = &self.opened {
            return damage_in(store).await;
        }
        if !Store::exists(&self.data, &self.urls).await.unwrap() {
            return Vec::new();
        }
        damage_in(&self.open().await).await
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        if std::thread::panicking() || *self.expects_damage.get_mut() {
            return;
        }
        let damage = block_on(self.damage());
        assert!(
            damage.is_empty(),
            "the test left its hub damaged; call `expect_damage` if it meant to: {damage:#?}"
        );
    }
}

async fn damage_in(store: &Store) -> Vec<String> {
    let mut damage = check(store).await.unwrap().damage;
    let faults = "
        SELECT 'the job ' || kind || ' is failing: ' || error FROM jobs WHERE error IS NOT NULL
        UNION ALL
        SELECT 'the ' || name || ' loop went down: ' || error FROM loop_faults";
    let mut db = store.db.read().await.unwrap();
    damage.extend(db.all::<String>(sql!(faults)).await.unwrap());
    damage
}

async fn execute(world: &World, statement: &'static str) {
    let mut tx = world.store.db.begin().await.unwrap();
    tx.execute(sql!(statement)).await.unwrap();
    tx.commit().await.unwrap();
}

#[tokio::test]
#[should_panic(expected = "the job sweep is failing: no room")]
async fn a_failing_job_fails_its_test() {
    let world = World::new().await;
    execute(&world, "UPDATE jobs SET error = 'no room'").await;
}

#[tokio::test]
#[should_panic(expected = "the intake loop went down: it died")]
async fn a_loop_that_died_fails_its_test() {
    let world = World::new().await;
    let fault = "INSERT INTO loop_faults VALUES ('intake', 'it died', 0, 1, 1)";
    execute(&world, fault).await;
}

fn with_a_lost_archive() -> Desk {
    let desk = desk();
    desk.shell.ok("sync acme/tea");
    let objects = desk.shell.path(DATA).join("objects");
    for archive in crate::program::files_in(&objects).keys() {
        std::fs::remove_file(objects.join(archive)).unwrap();
    }
    desk
}

#[test]
#[should_panic(expected = "the archive of review item 1")]
fn a_lost_archive_fails_a_test_of_the_program() {
    with_a_lost_archive();
}

#[test]
fn damage_that_is_expected_is_left_to_the_test() {
    let desk = with_a_lost_archive();
    desk.expect_damage();
    desk.shell.run("check").says("is missing");
}
