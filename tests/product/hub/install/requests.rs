//! How many calls each command costs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::middleware::map_request;
use headwater_client::Client;
use headwater_client::install::project::{Status, Trust, survey, verify};
use headwater_client::install::{Filter, Installer, Lock, Request};
use headwater_protocol::api::CollectionChange;
use headwater_skill::signature::PublicKey;

use super::super::world::{TEA, World};

/// A project with two agents, whose calls to the hub are counted.
struct Project<'a> {
    world: &'a World,
    hub: Client,
    calls: Arc<AtomicUsize>,
}

impl<'a> Project<'a> {
    fn new(world: &'a World) -> Self {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = calls.clone();
        let count = map_request(move |request: axum::extract::Request| {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(request)
        });
        let hub = Client::in_process(world.app.in_process_router().layer(count));
        Self { world, hub, calls }
    }

    fn lock(&self) -> Lock {
        Lock::open(self.world.path(""), self.world.path("headwater.lock")).unwrap()
    }

    async fn calls_to_install(&self, mut request: Request, target: &str) -> usize {
        request.targets.push(target.parse().unwrap());
        let offer = request.find(&self.hub).await;
        let mut installer = Installer::new(self.lock());
        let folders = ["one/".into(), "two/".into()];
        installer.install(&self.hub, offer, &folders).await;
        self.calls_of(installer).await
    }

    async fn calls_to_update(&self) -> usize {
        let everything = Filter {
            names: &[],
            only_collections: false,
            folders: &[],
        };
        let lock = self.lock();
        let selection = everything.select(&lock).unwrap();
        let hubs = HashMap::from([(None, Ok(self.hub.clone()))]);
        let mut installer = Installer::new(lock);
        installer.update(&hubs, selection).await;
        self.calls_of(installer).await
    }

    async fn calls_of(&self, installer: Installer) -> usize {
        let report = installer.finish().await.unwrap();
        assert_eq!(report.done.len(), 6, "{report:?}");
        // Every command asks once which slugs are shared. It also asks how the lock stands, or
        // for signatures if the lock was empty.
        self.calls.swap(0, Ordering::Relaxed) - 2
    }
}

#[tokio::test]
async fn a_skill_is_downloaded_once_and_only_if_it_is_needed() {
    let world = World::with(&["a", "b", "c"]).await;
    world.sync().await;
    world.approve_all().await;
    let project = Project::new(&world);
    let every_skill = || Request {
        skills: vec!["*".into()],
        ..Request::default()
    };
    assert_eq!(project.calls_to_install(every_skill(), TEA).await, 1 + 3);
    assert_eq!(project.calls_to_install(every_skill(), TEA).await, 1);
    assert_eq!(project.calls_to_update().await, 3);

    let all = CollectionChange {
        add: vec!["@github/a".into(), "@github/b".into(), "@github/c".into()],
        ..CollectionChange::default()
    };
    let kit = "@github/kit".parse().unwrap();
    world.client.change_collection(&kit, &all).await.unwrap();
    let collection = Request {
        only_collections: true,
        ..Request::default()
    };
    assert_eq!(project.calls_to_install(collection, "@github/kit").await, 1);
    assert_eq!(project.calls_to_update().await, 1);
    world.push("a", "Second").await;
    world.approve_all().await;
    assert_eq!(project.calls_to_update().await, 1 + 2 + 1);
}

#[tokio::test]
async fn verifying_takes_one_call_whatever_is_found() {
    let world = World::with(&["a", "b", "c"]).await;
    world.sync().await;
    world.approve_all().await;
    let project = Project::new(&world);
    let every_skill = Request {
        skills: vec!["*".into()],
        ..Request::default()
    };
    project.calls_to_install(every_skill, TEA).await;
    std::fs::write(world.path("one/a/added"), "").unwrap();
    std::fs::create_dir(world.path("two/stray")).unwrap();
    std::fs::write(world.path("two/stray/SKILL.md"), "").unwrap();

    let hubs = HashMap::from([(None, Ok(project.hub.clone()))]);
    let surveyed = survey(&world.path("")).unwrap().remove(0);
    let key = world.client.keys().await.unwrap().remove(0).pem;
    for keys in [None, PublicKey::parse_all(&key).ok()] {
        let trust = Trust {
            keys,
            ..Trust::default()
        };
        let mut found = verify(&surveyed, &trust, Some(&hubs)).await.unwrap();
        found.retain(|one| one.status != Status::Ok);
        assert_eq!(found.len(), 2, "{found:?}");
        assert_eq!(project.calls.swap(0, Ordering::Relaxed), 1);
    }
}
