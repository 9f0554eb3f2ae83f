//! The hub over HTTP. Handlers only check who is calling, and pass the call on.

mod api;
mod call;
mod clients;
mod guard;
mod openapi;
mod pages;
mod reply;
mod route;
mod webhook;
mod work;

use std::ops::Deref;
use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use headwater_catalogue::Catalogue;
use headwater_core::{Clock, Secret};
use headwater_hub::Hub;
use headwater_protocol::ErrorKind;
use headwater_store::Store;
use headwater_upstream::github::Github;
pub use route::{Needs, Route};
use url::Url;

use crate::reply::Style;
use crate::route::Routes;

/// Shorter than a load balancer waits, so that it is told the reason.
const PROBE: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Config {
    /// Worker routes are closed to the network until this is set.
    pub worker_key: Option<Secret>,
    /// GitHub's webhooks are refused until this is set.
    pub webhook_secret: Option<Secret>,
    /// Where people reach the hub, if that is by a name or through a proxy.
    pub public_url: Option<Url>,
}

#[derive(Clone)]
pub struct App(Arc<Parts>);

pub struct Parts {
    pub hub: Hub,
    pub catalogue: Catalogue,
    clock: Clock,
    config: Config,
    cache: clients::Cache,
}

impl Deref for App {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl App {
    pub fn new(store: Store, github: Github, config: Config) -> Self {
        let (hub, clock) = (Hub::new(store.clone(), github), store.clock.clone());
        Self(Arc::new(Parts {
            hub,
            catalogue: Catalogue::new(store),
            clock,
            config,
            cache: Default::default(),
        }))
    }

    /// For callers on the network, who must show a credential.
    pub fn public_router(&self) -> Router {
        route::router(self, routes(), false)
    }

    /// For this process's own command line and worker, who have the data directory anyway.
    pub fn in_process_router(&self) -> Router {
        route::router(
            self,
            routes()
                .into_iter()
                .filter(|route| route.style != Style::Page)
                .collect(),
            true,
        )
    }
}

/// Every route that the hub answers.
pub fn routes() -> Vec<Route> {
    let mut routes = Routes::default();
    routes.add(
        Method::GET,
        "/healthz",
        Needs::Nothing,
        Style::Text,
        "The process is up",
        async |_, _| Ok("ok\n"),
    );
    routes.add(
        Method::GET,
        "/readyz",
        Needs::Nothing,
        Style::Text,
        "The database and the object store answer",
        async |call, _| {
            let answer = tokio::time::timeout(PROBE, call.hub.is_ready()).await;
            let silence =
                || ErrorKind::Unavailable.error("the database or the object store does not answer");
            let answer = answer.unwrap_or_else(|_| Err(silence()));
            answer
                .inspect_err(|error| tracing::error!("not ready: {}", error.message))
                .map(|()| "ok\n")
        },
    );
    routes.add(
        Method::GET,
        "/metrics",
        Needs::Monitor,
        Style::Text,
        "Prometheus metrics",
        async |call, _| {
            Ok((
                [("content-type", "text/plain; version=0.0.4")],
                call.hub.metrics(&call.who).await?,
            ))
        },
    );
    for add in [
        api::routes,
        clients::routes,
        webhook::routes,
        pages::routes,
        work::routes,
    ] {
        add(&mut routes);
    }
    routes.0
}
