//! GitHub's webhooks.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Json, Router};
use headwater_protocol::ErrorKind;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::App;
use crate::reply::Reply;

/// GitHub drops larger events.
const LARGEST_EVENT: usize = 25 << 20;

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/webhooks/github", post(receive)).layer(DefaultBodyLimit::max(LARGEST_EVENT))
}

async fn receive(State(app): State<App>, headers: HeaderMap, body: Bytes) -> Reply<Json<Value>> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_signed = || {
        let signature = const_hex::decode(header("x-hub-signature-256")?.strip_prefix("sha256=")?).ok()?;
        let mac =
            Hmac::<sha2::Sha256>::new_from_slice(app.webhook_secret.as_ref()?.expose().as_bytes()).ok()?;
        mac.chain_update(&body).verify_slice(&signature).ok()
    };
    is_signed().ok_or_else(|| {
        ErrorKind::Unauthorized
            .error("the signature is wrong")
            .hint("Give the webhook the hub's HEADWATER_WEBHOOK_SECRET")
    })?;
    let event: Value = serde_json::from_slice(&body).map_err(|_| {
        ErrorKind::Invalid
            .error("the event is not JSON")
            .hint("Set the webhook's content type to application/json")
    })?;
    let repository = &event["repository"];
    let is_news = match header("x-github-event") {
        Some("push") => {
            event["ref"].as_str().and_then(|name| name.strip_prefix("refs/heads/"))
                == repository["default_branch"].as_str()
        }
        kind => kind == Some("repository"),
    };
    let due = match repository["id"].as_u64().filter(|_| is_news) {
        Some(id) => app.hub.pushed(id).await?,
        None => 0,
    };
    Ok(Json(json!({ "due": due })))
}
