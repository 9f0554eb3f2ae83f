//! Records the replies that a handler has marked as a fetch, from the cache too.

use axum::http::Method;
use axum::response::Response;
use headwater_hub::catalogue::installs::{Fetched, Program};

use super::call::{Call, Door};

/// A refusal and a `304` are made afresh, and so have no mark.
pub(super) fn record(call: &Call, response: &mut Response) {
    if let Some(fetched) = response.extensions_mut().remove::<Fetched>()
        && call.request.method != Method::HEAD
    {
        call.fetches.note(fetched, &call.who, program_of(call));
    }
}

impl Call {
    /// For a reply that shows counts. If they cannot be written, the reply goes without them.
    pub(crate) async fn count_latest_fetches(&self) {
        if let Err(error) = self.fetches.flush().await {
            tracing::warn!("cannot record installs, and will try again: {error}");
        }
    }
}

/// The clients that run on Node do not name themselves, but each has routes of its own.
fn program_of(call: &Call) -> Program {
    let agent = call.header("user-agent").unwrap_or_default();
    let name = agent.split('/').next().unwrap_or_default();
    match name {
        _ if call.request.uri.path() == "/mcp" => Program::Mcp,
        _ if call.door == Door::InProcess => Program::Headwater,
        "headwater" => Program::Headwater,
        "git" => Program::Git,
        "Mozilla" => Program::Browser,
        _ if call.request.uri.path().starts_with("/clawhub/") => Program::Clawhub,
        "node" | "undici" => Program::Skills,
        _ => Program::Other,
    }
}
