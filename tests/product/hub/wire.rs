//! Runs a worker's own loop, with the test between it and the hub.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use headwater_client::Client;
use headwater_protocol::work::{Claim, Lease};
use headwater_worker::Worker;
use tokio::sync::watch;

use super::world::World;

/// What happens to one call from a worker to the hub.
pub enum Wire {
    Pass,
    Twice,
    /// The worker is never heard from again.
    Die,
}

/// Why a worker's loop was stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It had no run under way, and the hub had nothing for it.
    Idle,
    Died,
    /// The hub refused a claim, with this body.
    Refused(String),
}

/// A worker whose calls the test sees.
pub struct WiredWorker {
    pub worker: Arc<Worker>,
    tap: Arc<Tap>,
}

type Decide = dyn Fn(&str, &mut Vec<u8>) -> Wire + Send + Sync;

struct Tap {
    decide: Box<Decide>,
    worker: OnceLock<Weak<Worker>>,
    /// Whether the last claim brought leases.
    is_busy: AtomicBool,
    ending: watch::Sender<Option<Ending>>,
}

impl World {
    pub async fn wired_worker(
        &self,
        workspace: &Path,
        wire: impl Fn(&str, &mut Vec<u8>) -> Wire + Send + Sync + 'static,
    ) -> WiredWorker {
        let tap = Arc::new(Tap {
            decide: Box::new(wire),
            worker: OnceLock::new(),
            is_busy: AtomicBool::new(false),
            ending: watch::Sender::new(None),
        });
        let layer = middleware::from_fn_with_state(tap.clone(), intercept);
        let hub = Client::in_process(self.app.in_process_router().layer(layer));
        let worker = self.worker(hub, workspace).await;
        tap.worker.set(Arc::downgrade(&worker)).unwrap();
        WiredWorker { worker, tap }
    }
}

impl WiredWorker {
    /// Runs the loop that `serve` runs, until nothing is due or the wire kills the worker.
    pub async fn work(&self) -> Ending {
        self.tap.ending.send_replace(None);
        let mut ending = self.tap.ending.subscribe();
        let ending = tokio::select! {
            error = self.worker.clone().work(None) => panic!("the worker gave up: {error}"),
            ending = ending.wait_for(Option::is_some) => ending.unwrap().clone().unwrap(),
        };
        self.worker.runs_ended().await;
        if let Ending::Refused(body) = &ending {
            panic!("the hub refused a claim: {body}");
        }
        ending
    }
}

async fn intercept(State(tap): State<Arc<Tap>>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap().to_vec();
    if name_of(&head) == "claim" {
        head.headers.remove(CONTENT_LENGTH);
        let claim = serde_json::from_slice(&body).unwrap();
        return tap.claim(head, claim, next).await;
    }
    tap.send(head, body, next).await
}

fn name_of(call: &Parts) -> &str {
    if call.method == "PUT" {
        return "upload";
    }
    call.uri.path().rsplit('/').next().unwrap()
}

impl Tap {
    /// The hub would hold a claim open for seconds of real time, so it is asked not to.
    async fn claim(&self, head: Parts, mut claim: Claim, next: Next) -> Response {
        // One claim's runs end before the next is heard, so that sources are read in order. This
        // claim describes a busy worker, so it comes back empty and the worker makes a new one.
        if self.is_busy.swap(false, Ordering::SeqCst) {
            let worker = self.worker.get().and_then(Weak::upgrade).unwrap();
            worker.runs_ended().await;
            return Json([(); 0]).into_response();
        }
        claim.wait = false;
        let body = serde_json::to_vec(&claim).unwrap();
        let reply = self.send(head, body, next).await.into_body();
        let reply = to_bytes(reply, usize::MAX).await.unwrap();
        match serde_json::from_slice::<Vec<Lease>>(&reply) {
            Ok(leases) if leases.is_empty() => self.end(Ending::Idle).await,
            Ok(_) => {
                self.is_busy.store(true, Ordering::SeqCst);
                reply.into_response()
            }
            Err(_) => {
                let refusal = String::from_utf8_lossy(&reply).into();
                self.end(Ending::Refused(refusal)).await
            }
        }
    }

    async fn send(&self, head: Parts, mut body: Vec<u8>, next: Next) -> Response {
        match (self.decide)(name_of(&head), &mut body) {
            Wire::Pass => {}
            Wire::Twice => {
                let copy = Request::from_parts(head.clone(), Body::from(body.clone()));
                next.clone().run(copy).await;
            }
            Wire::Die => return self.end(Ending::Died).await,
        }
        next.run(Request::from_parts(head, Body::from(body))).await
    }

    /// The call is never answered.
    async fn end(&self, ending: Ending) -> Response {
        self.ending.send_replace(Some(ending));
        std::future::pending().await
    }
}
