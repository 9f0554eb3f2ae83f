//! GitHub on loopback: git over real `git upload-pack`, and the REST API under `/api/v3`.

mod finding;
mod message;
mod rest;
mod site;
mod smart_http;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
pub use axum::response::Response;
pub use message::{Request, rate_limited, redirect, status};
use site::{Hosted, Shared, Site};
pub use site::{Interception, Sends};

use crate::Repo;
use crate::loopback::Server;

/// A stand-in for GitHub.
pub struct Github {
    site: Shared,
    _server: Server,
}

impl Github {
    /// The one token that it accepts. It reads every repository.
    pub const TOKEN: &str = site::TOKEN;

    pub fn start() -> Self {
        let site = Arc::new(Mutex::new(Site::default()));
        let server = Server::start(|url| {
            site.lock().unwrap().url = url;
            Router::new().fallback(answer).with_state(site.clone())
        });
        Self {
            site,
            _server: server,
        }
    }

    fn site(&self) -> MutexGuard<'_, Site> {
        self.site.lock().unwrap()
    }

    pub fn url(&self) -> String {
        self.site().url.clone()
    }

    /// A new, empty repository.
    pub fn create(&self, name: &str) -> Repo {
        let repo = Repo::default();
        self.host(name, &repo);
        repo
    }

    pub fn host(&self, name: &str, repo: &Repo) {
        self.host_folder(name, repo.path());
        self.site().keep_alive.push(repo.clone());
    }

    /// Taking a name ends any redirect from it.
    pub fn host_folder(&self, name: &str, folder: PathBuf) {
        let mut site = self.site();
        for other in &mut site.repositories {
            other.former_names.retain(|former| former != name);
        }
        site.last_id += 1;
        let hosted = Hosted {
            id: 1000 + site.last_id,
            name: name.into(),
            former_names: Vec::new(),
            folder,
            private: false,
            pushed_at: String::new(),
        };
        site.repositories.push(hosted);
    }

    pub fn rename(&self, from: &str, to: &str) {
        self.edit(from, |hosted| {
            hosted
                .former_names
                .push(std::mem::replace(&mut hosted.name, to.into()))
        });
    }

    /// Gives the repository another's history, as a force push would.
    pub fn move_to_folder(&self, name: &str, folder: PathBuf) {
        self.edit(name, |hosted| hosted.folder = folder);
    }

    pub fn set_private(&self, name: &str, private: bool) {
        self.edit(name, |hosted| hosted.private = private);
    }

    pub fn set_pushed_at(&self, name: &str, time: String) {
        self.edit(name, |hosted| hosted.pushed_at = time);
    }

    /// A search with more hits than this comes back incomplete.
    pub fn time_out_searches_past(&self, hits: usize) {
        self.site().search_times_out_past = Some(hits);
    }

    pub fn delete(&self, name: &str) {
        self.site()
            .repositories
            .retain(|hosted| hosted.name != name);
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Hosted)) {
        change(
            self.site()
                .repositories
                .iter_mut()
                .find(|hosted| hosted.name == name)
                .unwrap(),
        );
    }

    /// Cuts recursive tree listings at this many entries, as GitHub does at 100,000.
    pub fn truncate_trees_at(&self, entries: usize) {
        self.site().tree_cap = Some(entries);
    }

    /// Behaves as a stock git server, which cannot leave blobs out.
    pub fn refuse_filters(&self) {
        self.site().lacks_filters = true;
    }

    /// Behaves as Azure DevOps, which also demands `multi_ack_detailed`.
    pub fn speak_only_v0(&self, sends: Sends) {
        self.site().only_v0 = Some(sends);
    }

    pub fn delay_each_request(&self, delay: Duration) {
        self.site().delay = delay;
    }

    pub fn intercept(
        &self,
        interception: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
    ) {
        self.site().interception = Some(Arc::new(interception));
    }

    pub fn stop_intercepting(&self) {
        self.site().interception = None;
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.site().requests)
    }
}

async fn answer(State(site): State<Shared>, request: axum::extract::Request) -> Response {
    let (parts, body) = request.into_parts();
    let request = Request {
        path: parts.uri.path().into(),
        query: parts.uri.query().unwrap_or_default().into(),
        headers: parts.headers,
        body: axum::body::to_bytes(body, usize::MAX)
            .await
            .unwrap_or_default()
            .into(),
    };
    let (delay, interception) = {
        let mut site = site.lock().unwrap();
        site.requests.push(request.clone());
        (site.delay, site.interception.clone())
    };
    let answer = move || {
        std::thread::sleep(delay);
        interception
            .and_then(|intercept| intercept(&request))
            .unwrap_or_else(|| match request.is_api() {
                true => rest::answer(&site, &request),
                false => smart_http::answer(&site, request),
            })
    };
    tokio::task::spawn_blocking(answer).await.unwrap()
}
