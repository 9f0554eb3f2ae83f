//! What a load balancer or a monitor asks.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use headwater_protocol::{ErrorKind, Result};

use crate::http::{ANYONE, Call, Needs, Nothing, Routes};

/// Shorter than a load balancer waits, so that it is told the reason.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn routes(routes: &mut Routes) {
    routes
        .get("/healthz", ANYONE)
        .about("The process is up")
        .unqueued()
        .raw(async |_, _| Ok("ok\n"));
    routes
        .get("/readyz", ANYONE)
        .about("The database and the object store answer")
        .reply(ready);
    routes
        .get("/metrics", Needs::Monitor)
        .about("Prometheus metrics")
        .reply(metrics);
}

async fn ready(call: Call, _: Nothing) -> Result<&'static str> {
    let silence = ErrorKind::Unavailable.error("the database or the object store does not answer");
    tokio::time::timeout(PATIENCE, call.hub.is_ready())
        .await
        .unwrap_or(Err(silence))
        .inspect_err(|error| tracing::error!("not ready: {}", error.message))?;
    Ok("ok\n")
}

async fn metrics(call: Call, _: Nothing) -> Result<Response> {
    let metrics = call.hub.metrics(&call.who).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], metrics).into_response())
}
