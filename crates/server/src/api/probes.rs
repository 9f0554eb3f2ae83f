//! What a load balancer or a monitor asks.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use headwater_hub::operations::metrics;
use headwater_hub::operations::status;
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
        .about("The storage answers, and the background loops work")
        .reply(ready);
    routes
        .get("/metrics", Needs::Monitor)
        .about("Prometheus metrics")
        .reply(metrics);
}

async fn ready(call: Call, _: Nothing) -> Result<Response> {
    let silence = ErrorKind::Unavailable.error("the database or the object store does not answer");
    tokio::time::timeout(PATIENCE, status::require_storage(&call.store))
        .await
        .unwrap_or(Err(silence))
        .inspect_err(|error| tracing::error!("not ready: {}", error.message))?;
    // Anyone may ask, so it names the loop and leaves the cause to `status`.
    Ok(match call.loop_health.first_down() {
        None => "ok\n".into_response(),
        Some(down) => {
            let complaint = format!("the {down} loop is not working\n");
            (
                StatusCode::SERVICE_UNAVAILABLE,
                [(RETRY_AFTER, "1")],
                complaint,
            )
                .into_response()
        }
    })
}

async fn metrics(call: Call, _: Nothing) -> Result<Response> {
    let metrics = metrics::render(&call.store, &call.who).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], metrics).into_response())
}
