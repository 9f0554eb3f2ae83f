//! The hub over HTTP. Handlers only check who is calling, and pass the call on.

mod api;
mod caller;
mod discovery;
mod extract;
mod pages;
mod reply;
mod webhook;
mod work;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::get;
use axum::{Extension, Router, middleware};
use headwater_catalogue::Catalogue;
use headwater_core::Secret;
use headwater_hub::Hub;
use headwater_protocol::ErrorKind;
pub use pages::sign_in_path;

use crate::reply::{Refusal, Reply};

/// The listing of a repository with 100,000 packages is under half of this.
const LARGEST_JSON: usize = 64 << 20;

#[derive(Clone)]
pub struct App {
    pub hub: Hub,
    pub catalogue: Catalogue,
    /// Worker routes are closed to the network until this is set.
    pub worker_key: Option<Secret>,
    /// GitHub's webhooks are refused until this is set.
    pub webhook_secret: Option<Secret>,
}

impl App {
    /// For callers on the network, who must show a credential.
    pub fn public_router(&self) -> Router {
        self.routes().layer(middleware::map_response(reply::for_the_network))
    }

    /// For this process's own command line and worker, who have the data directory anyway.
    pub fn in_process_router(&self) -> Router {
        self.routes().layer(Extension(caller::InProcess))
    }

    fn routes(&self) -> Router {
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route(
                "/readyz",
                get(async |State(app): State<App>| -> Reply<_> {
                    Ok(app.hub.is_ready().await.map(|()| "ok\n")?)
                }),
            )
            .nest("/api/v1", api::routes())
            .nest(
                "/internal/v1",
                work::routes()
                    .route_layer(middleware::from_fn_with_state(self.clone(), caller::only_workers)),
            )
            .merge(discovery::routes())
            .merge(pages::routes())
            .merge(webhook::routes())
            .fallback(async || Refusal(ErrorKind::NotFound.error("there is nothing at this address")))
            .layer(DefaultBodyLimit::max(LARGEST_JSON))
            .with_state(self.clone())
    }
}
