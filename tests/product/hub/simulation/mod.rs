//! Workers, reviewers, an admin and upstream take random turns on a real hub, over a wire that loses,
//! repeats and delays. `HEADWATER_TEST_SEEDS=FIRST..END` chooses the seeds.

mod oracle;
mod upstream;
mod worker;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use headwater_catalogue::{Caller, Catalogue};
use headwater_core::{Clock, Time};
use headwater_hub::Hub;
use headwater_protocol::api::*;
use headwater_store::{Elsewhere, Store};

use self::oracle::Oracle;
use self::upstream::Upstream;
use self::worker::{Message, Worker};
use super::database::Schema;
use super::world::{DAY, MINUTE};

const STEPS: usize = 250;
const LEASE: Duration = Duration::from_secs(300);
const HIGH_MARK: u64 = 4;
const PLATFORM_MARK: u64 = 6;

/// Has the effect that a missing check in the hub would have.
#[derive(Clone, Copy, PartialEq)]
enum Sabotage {
    None,
    Fencing,
    Admission,
}

struct Simulation {
    rng: Rng,
    store: Store,
    hub: Hub,
    catalogue: Catalogue,
    upstreams: Vec<Upstream>,
    workers: Vec<Worker>,
    /// On their way, for however long.
    delayed: Vec<Message>,
    oracle: Oracle,
    sabotage: Sabotage,
}

async fn simulate(seed: u64, sabotage: Sabotage) {
    // Flushes prove nothing here, and would be most of the time.
    let (data, schema) = (
        tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap(),
        Schema::if_on_postgres(),
    );
    let elsewhere = Elsewhere {
        database: schema.as_ref().map(|schema| schema.url().into()),
        objects: None,
    };
    let store = Store::open(
        data.path(),
        &elsewhere,
        Clock::stopped_at(Time::from_millis(1 << 40)),
    )
    .await
    .unwrap();
    let hub = Hub::new(
        store.clone(),
        headwater_upstream::github::Github::at("http://github.invalid".parse().unwrap(), None),
    );
    let slack = if sabotage == Sabotage::Admission {
        1
    } else {
        0
    };
    for (key, value) in [
        ("backlog.namespace.high", HIGH_MARK + slack),
        ("backlog.platform.high", PLATFORM_MARK + slack),
    ] {
        hub.set(
            &Caller::operator(),
            key,
            &SetSetting {
                value: value.to_string(),
                reason: None,
            },
        )
        .await
        .unwrap();
    }
    // The hub's own jitter comes from this thread's generator.
    fastrand::seed(seed);
    let (mut rng, mut upstreams) = (Rng::with_seed(seed), Vec::new());
    for (id, namespace) in [(1, "github"), (2, "github"), (3, "team")] {
        let upstream = Upstream::new(id, &mut rng);
        let request = AddSources {
            sources: vec![upstream.name.clone().into()],
            namespace: Some(namespace.into()),
        };
        hub.add_sources(&Caller::operator(), &request)
            .await
            .unwrap();
        upstreams.push(upstream);
    }
    let (catalogue, workers) = (
        Catalogue::new(store.clone()),
        (0..3).map(Worker::new).collect(),
    );
    let mut simulation = Simulation {
        rng,
        store,
        hub,
        catalogue,
        upstreams,
        workers,
        delayed: Vec::new(),
        oracle: Oracle::default(),
        sabotage,
    };
    for _ in 0..STEPS {
        simulation.step().await;
        simulation.check_invariants().await;
    }
    simulation.settle().await;
    simulation.check_it_equals_upstream().await;
}

impl Simulation {
    async fn step(&mut self) {
        let (worker, upstream) = (
            self.rng.usize(..self.workers.len()),
            self.rng.usize(..self.upstreams.len()),
        );
        match self.rng.u8(..100) {
            0..58 => self.turn_of(worker, true).await,
            58..62 => {
                let heartbeat = self.workers[worker].heartbeat();
                self.send(heartbeat, true).await;
            }
            62 => self.workers[worker] = Worker::new(self.rng.u32(3..)),
            63..68 if !self.delayed.is_empty() => {
                let message = self
                    .delayed
                    .swap_remove(self.rng.usize(..self.delayed.len()));
                let _ = self.deliver(&message).await;
            }
            63..75 => _ = self.hub.take_in().await.unwrap(),
            75..81 => self.review(false).await,
            81..90 => {
                self.upstreams[upstream].change(&mut self.rng);
                self.hub.pushed(self.upstreams[upstream].id).await.unwrap();
            }
            90..93 => {
                let paused = self.rng.u8(..3) == 0;
                self.hub
                    .set_paused(&Caller::operator(), paused, &Pause::default())
                    .await
                    .unwrap();
            }
            93 => {
                _ = self
                    .hub
                    .change_source(
                        &Caller::operator(),
                        upstream as i64 + 1,
                        &SourceChange::Rescan { adopt: false },
                    )
                    .await
                    .unwrap()
            }
            _ => self.store.clock.advance(
                self.rng
                    .choice([MINUTE / 10, MINUTE, 2 * MINUTE, LEASE, DAY])
                    .unwrap(),
            ),
        }
    }

    async fn review(&mut self, all: bool) {
        let caller = Caller::operator();
        for item in self
            .catalogue
            .pending(&caller, &ReviewFilter::default())
            .await
            .unwrap()
        {
            let decision = NewDecision {
                ids: vec![item.id],
                reason: Some("read".into()),
            };
            if item.state == ReviewState::Conflict {
                let same_as = self
                    .rng
                    .choice(&item.candidates)
                    .filter(|_| self.rng.bool())
                    .map(|one| one.slug.clone());
                let _ = self
                    .catalogue
                    .resolve(
                        &caller,
                        item.id,
                        &Resolution {
                            same_as,
                            reason: None,
                        },
                    )
                    .await;
            } else if self.rng.u8(..8) == 0 {
                self.catalogue.reject(&caller, &decision).await.unwrap();
            } else if all || self.rng.bool() {
                self.catalogue.approve(&caller, &decision).await.unwrap();
            }
        }
    }

    /// Everything heals, and nobody asks for anything: the schedule alone must finish the job.
    async fn settle(&mut self) {
        self.upstreams.iter_mut().for_each(Upstream::heal);
        self.hub
            .set_paused(&Caller::operator(), false, &Pause::default())
            .await
            .unwrap();
        let mut quiet_weeks = 0;
        for _ in 0..60 {
            let items = self.oracle.items;
            self.store.clock.advance(8 * DAY);
            self.workers[0].idle_claims = 0;
            while self.workers[0].idle_claims == 0 {
                self.turn_of(0, false).await;
            }
            while self.hub.take_in().await.unwrap() > 0 {}
            let was_empty = self
                .catalogue
                .count_pending(&Caller::operator())
                .await
                .unwrap()
                == 0;
            self.review(true).await;
            self.check_invariants().await;
            quiet_weeks = if was_empty && items == self.oracle.items {
                quiet_weeks + 1
            } else {
                0
            };
            if quiet_weeks == 2 {
                return;
            }
        }
        panic!("it never settled");
    }
}

async fn complaint(seed: u64, sabotage: Sabotage) -> Option<String> {
    let panic = AssertUnwindSafe(simulate(seed, sabotage))
        .catch_unwind()
        .await
        .err()?;
    Some(
        panic
            .downcast_ref::<String>()
            .cloned()
            .or(panic.downcast_ref::<&str>().map(|text| text.to_string()))
            .unwrap_or_default(),
    )
}

#[tokio::test]
async fn the_laws_hold_whatever_is_lost_repeated_or_late() {
    let seeds = std::env::var("HEADWATER_TEST_SEEDS").unwrap_or("0..8".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut failures = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        failures.extend(
            complaint(seed, Sabotage::None)
                .await
                .map(|complaint| format!("HEADWATER_TEST_SEEDS={seed}..{}: {complaint}", seed + 1)),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn it_notices_broken_fencing_and_broken_admission() {
    'sabotages: for (sabotage, expected) in [
        (Sabotage::Fencing, "a stale lease"),
        (Sabotage::Admission, "a watermark"),
    ] {
        for seed in 0..10 {
            if complaint(seed, sabotage)
                .await
                .is_some_and(|complaint| complaint.contains(expected))
            {
                continue 'sabotages;
            }
        }
        panic!("nothing noticed {expected}");
    }
}
