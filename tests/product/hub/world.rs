//! A hub, a worker and a GitHub, on a clock that only the test moves.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{self, Next};

use headwater_client::Client;
use headwater_client::install::{Installed, Lock};
use headwater_core::{Clock, random_id};
use headwater_hub::collect::intake;

use headwater_hub::jobs::runner::{self, Pace};
use headwater_protocol::api::*;
use headwater_protocol::work::{Claim, Heartbeat, Lease, WorkerInfo};
use headwater_server::{App, Config};
use headwater_store::{StorageUrls, Store};
use headwater_testkit::{Github, Repo};
use headwater_worker::{Capacity, Worker};
use itertools::Itertools;
use tempfile::TempDir;
use tokio::sync::Notify;

use super::database::Schema;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(24 * 3600);
pub const TEA: &str = "acme/tea";

pub struct World {
    pub github: Github,
    /// Hosted as [`TEA`].
    pub repo: Repo,
    pub clock: Clock,
    pub store: Store,
    pub app: App,
    pub client: Client,
    /// Whether workers have a GitHub token.
    pub has_token: bool,
    pub capacity: Capacity,
    data: TempDir,
    elsewhere: StorageUrls,
    _schema: Option<Schema>,
}

/// What happens to one call from a worker to the hub.
pub enum Wire {
    Pass,
    Twice,
    /// The worker is never heard from again.
    Die,
}

impl World {
    pub async fn new() -> Self {
        Self::with_objects_in(None).await
    }

    pub async fn with_objects_in(objects: Option<String>) -> Self {
        let (github, data, schema) = (
            Github::start(),
            TempDir::new().unwrap(),
            Schema::if_on_postgres(),
        );
        let clock = Clock::stopped_at(Clock::system().now());
        let elsewhere = StorageUrls {
            database: schema.as_ref().map(|schema| schema.url().into()),
            objects,
        };
        let store = Store::open(data.path(), &elsewhere, clock.clone())
            .await
            .unwrap();
        let app = app_on(&store, &github);
        let client = Client::in_process(app.in_process_router());
        Self {
            repo: github.create(TEA),
            github,
            clock,
            store,
            app,
            client,
            has_token: false,
            capacity: Capacity::default(),
            data,
            elsewhere,
            _schema: schema,
        }
    }

    /// With these packages committed.
    pub async fn with(skills: &[&str]) -> Self {
        let world = Self::new().await;
        skills
            .iter()
            .fold(&world.repo, |repo, path| {
                repo.skill(path, &format!("First of {path}"))
            })
            .commit();
        world
    }

    pub async fn open_store(&self) -> headwater_store::Result<Store> {
        Store::open(self.data.path(), &self.elsewhere, self.clock.clone()).await
    }

    /// Forgets all that is not stored.
    pub async fn restart(&mut self) {
        self.store = self.open_store().await.unwrap();
        self.app = app_on(&self.store, &self.github);
        self.client = Client::in_process(self.app.in_process_router());
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Config)) {
        let mut config = Config::default();
        change(&mut config);
        self.app = App::new(self.store.clone(), github_at(&self.github), config);
        self.client = Client::in_process(self.app.in_process_router());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.data.path().join(name)
    }

    pub fn staged(&self) -> Vec<PathBuf> {
        self.path("staging")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    pub async fn request(&self, sources: &[&str]) -> String {
        let sources = sources
            .iter()
            .map(|&source| source.to_owned().into())
            .collect();
        self.client
            .start_sync(&AddSources {
                sources,
                namespace: None,
            })
            .await
            .unwrap()
            .id
    }

    pub async fn sync(&self) -> SourceResult {
        self.sync_of(TEA).await
    }

    pub async fn sync_of(&self, source: &str) -> SourceResult {
        self.finish(&self.request(&[source]).await).await
    }

    pub async fn finish(&self, sync: &str) -> SourceResult {
        self.drain().await;
        self.client
            .sync_report(sync)
            .await
            .unwrap()
            .sources
            .into_iter()
            .exactly_one()
            .unwrap()
    }

    /// Runs all that is due.
    pub async fn drain(&self) {
        self.collect().await;
        while intake::take_in(&self.app.store).await.unwrap() > 0 {
            self.collect().await;
        }
        runner::run_due(&self.store, Pace::Steady).await.unwrap();
    }

    /// Lets a worker do what is due. Nothing is verified.
    pub async fn collect(&self) {
        self.collect_through(|_, _| Wire::Pass).await;
    }

    /// The same, with `wire` between worker and hub. It is given each call's name, and may alter its body.
    pub async fn collect_through(
        &self,
        wire: impl Fn(&str, &mut Vec<u8>) -> Wire + Send + Sync + 'static,
    ) {
        let (wire, died) = (Arc::new(wire), Arc::new(Notify::new()));
        let death = died.clone();
        let tap = move |request: Request, next: Next| {
            let (wire, death) = (wire.clone(), death.clone());
            async move {
                let (parts, body) = request.into_parts();
                let mut body = to_bytes(body, usize::MAX).await.unwrap().into();
                let call = if parts.method == "PUT" {
                    "upload"
                } else {
                    parts.uri.path().rsplit('/').next().unwrap()
                };
                match wire(call, &mut body) {
                    Wire::Pass => {}
                    Wire::Twice => drop(
                        next.clone()
                            .run(Request::from_parts(parts.clone(), body.clone().into()))
                            .await,
                    ),
                    Wire::Die => {
                        death.notify_one();
                        return std::future::pending().await;
                    }
                }
                next.run(Request::from_parts(parts, Body::from(body))).await
            }
        };
        let hub = Client::in_process(self.app.in_process_router().layer(middleware::from_fn(tap)));
        let workspace = TempDir::new().unwrap();
        let worker = self.worker(hub, workspace.path()).await;
        tokio::select! {
            idle = worker.work_until_idle() => idle.and(worker.leave().await).unwrap(),
            () = died.notified() => {}
        }
    }

    pub async fn worker(&self, hub: Client, workspace: &std::path::Path) -> Arc<Worker> {
        let mut github = github_at(&self.github);
        github.token = self.has_token.then(|| Github::TOKEN.to_owned().into());
        Worker::join(hub, github, self.clock.clone(), workspace, self.capacity)
            .await
            .unwrap()
    }

    /// A lease for the test itself to use.
    pub async fn claim(&self) -> Option<Lease> {
        self.claim_for(None).await
    }

    pub async fn claim_for(&self, sync: Option<String>) -> Option<Lease> {
        let worker = WorkerInfo {
            id: random_id(),
            reads_local_paths: true,
            pool: "anonymous".into(),
            room: 1 << 30,
        };
        self.client
            .heartbeat(&Heartbeat {
                worker: worker.clone(),
                claims: vec![],
                last_claim: 0,
                quotas: vec![],
            })
            .await
            .unwrap();
        self.client
            .claim(&Claim {
                worker,
                key: random_id(),
                number: 1,
                sync,
                wait: false,
                full_hosts: Vec::new(),
            })
            .await
            .unwrap()
            .pop()
    }

    pub async fn set(&self, settings: &[(&str, &str)]) {
        for (key, value) in settings {
            self.client
                .set(
                    key,
                    &SetSetting {
                        value: value.to_string(),
                        reason: None,
                    },
                )
                .await
                .unwrap();
        }
    }

    pub async fn status(&self) -> Status {
        self.client.status().await.unwrap()
    }

    /// Hosts a repository with these skills, and follows it.
    pub async fn follow(&self, name: &str, namespace: Option<&str>, skills: &[&str]) -> Repo {
        let repo = self.github.create(name);
        skills
            .iter()
            .fold(&repo, |repo, path| repo.skill(path, name))
            .commit();
        let request = AddSources {
            sources: vec![name.to_owned().into()],
            namespace: namespace.map(Into::into),
        };
        self.client.add_sources(&request).await.unwrap();
        repo
    }

    pub async fn install(
        &self,
        skill: &SkillRef,
        force: bool,
    ) -> headwater_core::Result<Installed> {
        let mut lock = Lock::open(self.path(""), self.path("lock"))?;
        let installed = lock
            .install(&self.client, skill, &format!("out/{}", skill.slug), force)
            .await?;
        lock.save().map(|()| installed)
    }

    /// Does the jobs that are due, as a command does before it exits. Returns their failures.
    pub async fn run_jobs(&self) -> Vec<String> {
        let pass = runner::run_due(&self.store, Pace::Now).await.unwrap();
        pass.failures
            .into_iter()
            .map(|error| error.message)
            .collect()
    }

    /// Lets the time between two sweeps pass.
    pub async fn sweep(&self) {
        self.clock.advance(5 * MINUTE);
        assert_eq!(self.run_jobs().await, [""; 0]);
    }

    pub async fn source_names(&self) -> String {
        self.client
            .sources()
            .await
            .unwrap()
            .iter()
            .map(|source| &source.source)
            .join(" ")
    }

    pub async fn after(&self, span: Duration) {
        self.clock.advance(span);
        self.drain().await;
    }

    /// Commits new content for one package, and syncs.
    pub async fn push(&self, path: &str, body: &str) -> SourceResult {
        self.repo.skill(path, body).commit();
        self.sync().await
    }

    pub async fn pending(&self) -> Vec<ReviewItem> {
        self.client.pending(&Default::default()).await.unwrap()
    }

    pub async fn pending_paths(&self) -> String {
        self.pending().await.iter().map(|item| &item.path).join(" ")
    }

    /// The one pending item.
    pub async fn item(&self) -> ReviewItem {
        self.pending().await.into_iter().exactly_one().unwrap()
    }

    pub async fn state_of(&self, item: &ReviewItem) -> ReviewState {
        self.client.review_item(item.id).await.unwrap().item.state
    }

    /// Returns `slug@version` for each.
    pub async fn approve_all(&self) -> String {
        let approved = self
            .client
            .approve(&decision(&self.pending().await))
            .await
            .unwrap();
        approved
            .iter()
            .map(|one| format!("{}@{}", one.slug, one.version))
            .join(" ")
    }

    /// `slug upstream` for each published skill.
    pub async fn upstream(&self) -> String {
        self.client
            .skills(&Default::default())
            .await
            .unwrap()
            .iter()
            .map(|skill| format!("{} {}", skill.slug, skill.upstream))
            .join(", ")
    }

    pub async fn source(&self) -> SourceDetail {
        self.client
            .source(self.client.sources().await.unwrap()[0].id)
            .await
            .unwrap()
    }

    pub async fn change(&self, change: SourceChange) {
        self.client
            .change_source(self.source().await.source.id, &change)
            .await
            .unwrap();
    }

    /// The blobs that were fetched since the last look.
    pub fn fetched(&self) -> Vec<String> {
        self.github
            .take_requests()
            .iter()
            .flat_map(|request| request.wanted_blobs())
            .collect()
    }
}

fn app_on(store: &Store, github: &Github) -> App {
    App::new(store.clone(), github_at(github), Config::default())
}

fn github_at(stand_in: &Github) -> headwater_upstream::github::Github {
    headwater_upstream::github::Github::at(stand_in.url().parse().unwrap(), None)
}

pub fn decision(items: &[ReviewItem]) -> NewDecision {
    NewDecision {
        ids: items.iter().map(|item| item.id).collect(),
        reason: Some("read it".into()),
        ..NewDecision::default()
    }
}

/// `complete: a new, b unchanged`.
pub fn gist(result: &SourceResult) -> String {
    let packages = result
        .packages
        .iter()
        .map(|package| format!("{} {}", package.path, package.outcome))
        .join(", ");
    format!("{}: {packages}", result.status).trim_end().into()
}

pub fn reason<'a>(result: &'a SourceResult, path: &str) -> &'a str {
    result
        .packages
        .iter()
        .find(|package| package.path == path)
        .unwrap()
        .reason
        .as_deref()
        .unwrap()
}

/// Bytes that do not compress.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
