//! What both kinds of run stand on: a real hub, its workers, and the repositories that it follows.

use fastrand::Rng;
use headwater_client::Client;
use headwater_core::{Clock, Time};
use headwater_hub::collect::intake;
use headwater_hub::schedule::push;
use headwater_protocol::api::AddSources;
use headwater_server::{App, Config};
use headwater_store::{Query, StorageUrls, Store};
use headwater_upstream::github::Github;
use tempfile::TempDir;

use super::collecting::Sabotage;
use super::oracle::Oracle;
use super::upstream::Upstream;
use super::worker::{Message, Worker};
use crate::hub::database::Schema;

const WORKERS: u32 = 3;

pub struct Simulation {
    pub rng: Rng,
    pub store: Store,
    pub app: App,
    pub operator: Client,
    pub upstreams: Vec<Upstream>,
    pub workers: Vec<Worker>,
    /// Whether the wire loses, repeats and delays the workers' messages.
    pub is_wire_faulty: bool,
    /// On their way, for however long.
    pub delayed: Vec<Message>,
    pub oracle: Oracle,
    pub sabotage: Option<Sabotage>,
    _data: TempDir,
    _schema: Option<Schema>,
}

impl Simulation {
    /// It follows one repository into each of `namespaces`.
    pub async fn new(seed: u64, namespaces: &[&str]) -> Self {
        // Flushes prove nothing here, and would be most of the time.
        let data = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
        let data = data.unwrap();
        let schema = Schema::if_on_postgres();
        let urls = StorageUrls {
            database: schema.as_ref().map(|schema| schema.url().into()),
            objects: None,
        };
        let clock = Clock::stopped_at(Time::from_millis(1 << 40));
        let store = Store::open(data.path(), &urls, clock).await.unwrap();
        let github = Github::at("http://github.invalid".parse().unwrap(), None);
        let app = App::new(store.clone(), github, Config::default());
        let operator = Client::in_process(app.in_process_router());

        // The hub's own jitter comes from this thread's generator.
        fastrand::seed(seed);
        let mut rng = Rng::with_seed(seed);
        let mut upstreams = Vec::new();
        for (&namespace, id) in namespaces.iter().zip(1..) {
            let upstream = Upstream::new(id, &mut rng);
            let request = AddSources {
                sources: vec![upstream.name.clone().into()],
                namespace: Some(namespace.into()),
                plugins: true,
                ..Default::default()
            };
            operator.add_sources(&request).await.unwrap();
            upstreams.push(upstream);
        }
        Self {
            rng,
            store,
            app,
            operator,
            upstreams,
            workers: (0..WORKERS).map(Worker::new).collect(),
            is_wire_faulty: false,
            delayed: Vec::new(),
            oracle: Oracle::default(),
            sabotage: None,
            _data: data,
            _schema: schema,
        }
    }

    pub async fn announce_push(&self, upstream: usize) {
        let id = self.upstreams[upstream].id;
        let push = push::Push {
            repository: id,
            pushed_ref: None,
            default_branch: None,
        };
        push::make_due(&self.store, &self.app.github, &push)
            .await
            .unwrap();
    }

    /// One worker does all that is due, and the intake verifies it.
    pub async fn collect_everything(&mut self) {
        self.workers[0].idle_claims = 0;
        while self.workers[0].idle_claims == 0 {
            self.turn_of(0).await;
        }
        self.take_in_everything().await;
    }

    pub async fn take_in_everything(&self) {
        while intake::take_in(&self.store).await.unwrap() > 0 {}
    }

    /// Writes behind the hub's back, for a sabotage.
    pub async fn tamper(&self, change: Query) {
        let mut tx = self.store.db.begin().await.unwrap();
        tx.execute(change).await.unwrap();
        tx.commit().await.unwrap();
    }
}
