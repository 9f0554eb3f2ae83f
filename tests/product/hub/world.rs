//! A hub, a worker and a GitHub, on a clock that only the test moves.

use std::path::PathBuf;
use std::time::Duration;

use headwater_client::Client;
use headwater_client::install::{Installed, Installer, Lock, Request, Target};
use headwater_core::Clock;
use headwater_protocol::api::*;
use headwater_server::{App, Config};
use headwater_store::{StorageUrls, Store};
use headwater_testkit::{Github, Repo};
use headwater_worker::Capacity;
use itertools::Itertools;
use tempfile::TempDir;

use super::database::Schema;
use super::inspector::Inspector;
pub use super::wire::Wire;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(24 * 3600);
pub const TEA: &str = "acme/tea";

/// When it is dropped, it fails the test if the hub is damaged. See [`World::expect_damage`].
pub struct World {
    /// The first field, so that it looks before the data is deleted.
    inspector: Inspector,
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
    urls: StorageUrls,
    _schema: Option<Schema>,
}

impl World {
    pub async fn new() -> Self {
        Self::with_objects_in(None).await
    }

    pub async fn with_objects_in(objects: Option<String>) -> Self {
        let github = Github::start();
        let data = TempDir::new().unwrap();
        let schema = Schema::if_on_postgres();
        let clock = Clock::stopped_at(Clock::system().now());
        let urls = StorageUrls {
            database: schema.as_ref().map(|schema| schema.url().into()),
            objects,
        };
        let store = Store::open(data.path(), &urls, clock.clone())
            .await
            .unwrap();
        let app = app_on(&store, &github);
        let client = Client::in_process(app.in_process_router());
        Self {
            inspector: Inspector::of_hub_in_this_process(data.path(), &urls, &clock).await,
            repo: github.create(TEA),
            github,
            clock,
            store,
            app,
            client,
            has_token: false,
            capacity: Capacity::default(),
            data,
            urls,
            _schema: schema,
        }
    }

    /// With these packages committed.
    pub async fn with(skills: &[&str]) -> Self {
        let world = Self::new().await;
        for path in skills {
            world.repo.skill(path, &format!("First of {path}"));
        }
        world.repo.commit();
        world
    }

    /// Lets the test end with a broken invariant or archive, a failing job or a loop that died.
    pub fn expect_damage(&self) {
        self.inspector.expect_damage();
    }

    pub async fn open_store(&self) -> headwater_store::Result<Store> {
        Store::open(self.data.path(), &self.urls, self.clock.clone()).await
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
                ..Default::default()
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
        for path in skills {
            repo.skill(path, name);
        }
        repo.commit();
        let request = AddSources {
            sources: vec![name.to_owned().into()],
            namespace: namespace.map(Into::into),
            ..Default::default()
        };
        self.client.add_sources(&request).await.unwrap();
        repo
    }

    pub async fn install(
        &self,
        skill: &SkillRef,
        force: bool,
    ) -> headwater_core::Result<Installed> {
        self.install_from(&self.client, skill, force).await
    }

    /// Into `out/`.
    pub async fn install_from(
        &self,
        hub: &Client,
        skill: &SkillRef,
        force: bool,
    ) -> headwater_core::Result<Installed> {
        let request = Request {
            targets: vec![Target::OnHub(skill.clone())],
            ..Request::default()
        };
        let lock = Lock::open(self.path(""), self.path("lock"))?;
        let mut installer = Installer::new(lock).with_force(force);
        let offer = request.find(hub).await;
        installer.install(hub, offer, &["out/".into()]).await;
        let mut report = installer.finish().await?;
        report.done.pop().ok_or_else(|| report.failures.remove(0))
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

pub fn github_at(stand_in: &Github) -> headwater_upstream::github::Github {
    headwater_upstream::github::Github::at(stand_in.url().parse().unwrap(), None)
}

pub fn decision(items: &[ReviewItem]) -> NewDecision {
    NewDecision {
        ids: items.iter().map(|item| item.id).collect(),
        reason: Some("read it".into()),
        alone: true,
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
