//! GitHub on loopback: git over real `git upload-pack`, and the REST API under `/api/v3`.

mod finding;
mod rest;
mod smart_http;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
pub use axum::response::Response;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::Repo;

/// Answers a request in the stand-in's place, or lets it through. It may block.
pub type Interception = Arc<dyn Fn(&Request) -> Option<Response> + Send + Sync>;

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone)]
struct Hosted {
    id: u64,
    name: String,
    former_names: Vec<String>,
    folder: PathBuf,
    private: bool,
    /// RFC 3339, for search alone.
    pushed_at: String,
}

#[derive(Default)]
struct Site {
    url: String,
    repositories: Vec<Hosted>,
    last_id: u64,
    requests: Vec<Request>,
    interception: Option<Interception>,
    delay: Duration,
    tree_cap: Option<usize>,
    lacks_filters: bool,
    search_times_out_past: Option<usize>,
    /// GitHub lists trees on its own machines; caching keeps that work out of benchmarks.
    listings: HashMap<(u64, String, bool), Arc<Vec<Value>>>,
    keep_alive: Vec<Repo>,
}

type Shared = Arc<Mutex<Site>>;

/// It runs on a thread of its own, so a test may block on a child process, and stops when dropped.
pub struct Github {
    site: Shared,
    _stop: oneshot::Sender<()>,
}

impl Github {
    /// The one token that it accepts. It reads every repository.
    pub const TOKEN: &str = "ghp_stand-in";

    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = Arc::new(Mutex::new(Site {
            url,
            ..Site::default()
        }));
        let router = Router::new().fallback(answer).with_state(site.clone());
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
                tokio::select! { _ = axum::serve(listener, router) => {}, _ = stopped => {} }
            });
        });
        Self { site, _stop: stop }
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
        site.repositories
            .iter_mut()
            .for_each(|other| other.former_names.retain(|former| former != name));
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

impl Request {
    pub fn is_api(&self) -> bool {
        self.path.starts_with("/api/")
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into())
    }

    pub fn mentions(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(text)
    }

    /// The blobs that a git fetch asks for by id.
    pub fn wanted_blobs(&self) -> Vec<String> {
        if self.mentions("deepen") || self.mentions("filter") {
            return Vec::new();
        }
        let body = String::from_utf8_lossy(&self.body);
        body.lines()
            .filter_map(|line| Some(line.split_once("want ")?.1.to_owned()))
            .collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl Site {
    /// The repository that has `name` or once had it, and whether that is a redirect.
    fn named(&self, name: &str) -> Option<(Hosted, bool)> {
        let current = self
            .repositories
            .iter()
            .find(|hosted| hosted.name.eq_ignore_ascii_case(name));
        let former = || {
            self.repositories
                .iter()
                .find(|hosted| hosted.former_names.iter().any(|former| former == name))
        };
        Some((current.or_else(former)?.clone(), current.is_none()))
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

/// An error in the API's form.
pub fn status(code: u16, message: &str) -> Response {
    (
        StatusCode::from_u16(code).unwrap(),
        Json(json!({ "message": message, "status": code.to_string() })),
    )
        .into_response()
}

/// The primary limit, which ends at `reset`, in seconds since 1970.
pub fn rate_limited(code: u16, reset: i64) -> Response {
    let headers = [
        ("x-ratelimit-remaining", "0".to_owned()),
        ("x-ratelimit-reset", reset.to_string()),
    ];
    (headers, status(code, "API rate limit exceeded")).into_response()
}
