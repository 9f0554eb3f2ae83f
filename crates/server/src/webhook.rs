//! GitHub's webhooks.

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use headwater_protocol::{ErrorKind, Result};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::Needs;
use crate::call::Call;
use crate::reply::Style;
use crate::route::Routes;

/// GitHub drops larger events.
const LARGEST_EVENT: usize = 25 << 20;

pub(crate) fn routes(routes: &mut Routes) {
    routes.add(
        Method::POST,
        "/webhooks/github",
        Needs::Signature,
        Style::Json,
        "Hear of a push",
        receive,
    );
}

async fn receive(call: Call, body: Body) -> Result<Json<Value>> {
    let body = if call.config.webhook_secret.is_some() {
        call.read(body, LARGEST_EVENT).await?
    } else {
        Default::default()
    };
    let header = |name| call.header(name);
    let is_signed = || {
        let signature =
            const_hex::decode(header("x-hub-signature-256")?.strip_prefix("sha256=")?).ok()?;
        let mac = Hmac::<sha2::Sha256>::new_from_slice(
            call.config.webhook_secret.as_ref()?.expose().as_bytes(),
        )
        .ok()?;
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
            event["ref"]
                .as_str()
                .and_then(|name| name.strip_prefix("refs/heads/"))
                == repository["default_branch"].as_str()
        }
        kind => kind == Some("repository"),
    };
    let due = match repository["id"].as_u64().filter(|_| is_news) {
        Some(id) => call.hub.pushed(id).await?,
        None => 0,
    };
    Ok(Json(json!({ "due": due })))
}
