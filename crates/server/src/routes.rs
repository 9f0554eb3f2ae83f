//! All routes together, and the routers that serve them.

use axum::Router;
use tokio::net::TcpListener;

use crate::http::{self, ANYONE, App, Door, Limits, Listener, Nothing, Route, Routes, Style};
use crate::{api, clients, pages};

const PAGES: Style = Style::Page(pages::refusal);

impl App {
    /// Answers callers on `socket` until `stop`, and then gives open requests a moment to end.
    pub async fn serve(&self, socket: TcpListener, limits: Limits, stop: impl Future<Output = ()>) {
        let listener = Listener::new(self.public_router(), self.store.budget.clone(), limits);
        listener.run(socket, stop).await;
        if let Err(error) = self.fetches.flush().await {
            tracing::warn!("the last installs were not recorded: {error}");
        }
    }

    /// For callers on the network, who must show a credential.
    pub fn public_router(&self) -> Router {
        http::router(self, routes(), Door::Network, PAGES)
    }

    /// For this process's own command line and worker, who have the data directory anyway.
    pub fn in_process_router(&self) -> Router {
        let mut routes = routes();
        routes.retain(|route| !route.style.is_page());
        http::router(self, routes, Door::InProcess, Style::Json)
    }
}

/// Every route that the hub answers.
pub fn routes() -> Vec<Route> {
    [
        Routes::declare(Style::Text, api::probes::routes),
        Routes::declare(Style::Json, description),
        Routes::declare(Style::Json, api::routes),
        Routes::declare(Style::Text, clients::routes),
        Routes::declare(PAGES, pages::routes),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn description(group: &mut Routes) {
    group
        .get("/api/v1/openapi.json", ANYONE)
        .about("This API, in OpenAPI 3.1")
        .json(async |_, _: Nothing| Ok(api::openapi::document(&routes())));
}
