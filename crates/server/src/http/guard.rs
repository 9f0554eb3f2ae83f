//! Who is calling, and whether the call may go on to its handler.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::uri::Authority;
use headwater_access::Caller;
use headwater_access::holders;
use headwater_core::Digest;
use headwater_protocol::work::{VERSION, VERSION_HEADER};
use headwater_protocol::{ErrorKind, NextStep, Result};
use subtle::ConstantTimeEq;
use url::Url;

use super::call::{Call, Door};
use super::needs::Needs;
use super::route::Route;

pub(crate) const SESSION_COOKIE: &str = "headwater_session";

/// Sets `call.who`, and refuses a caller who lacks what the route needs.
pub(super) async fn admit(call: &mut Call, route: &Route) -> Result<()> {
    match route.needs {
        Needs::WorkerKey => return admit_worker(call),
        Needs::Signature => return Ok(()),
        _ if call.door == Door::InProcess => call.who = Arc::new(Caller::operator()),
        // Probes come by whatever name the cluster gives the hub.
        _ if matches!(&route.path[..], "/healthz" | "/readyz") => {}
        _ => call.who = Arc::new(identify(call, route).await?),
    }
    match route.needs {
        Needs::Anyone | Needs::WorkerKey | Needs::Signature => Ok(()),
        Needs::SignIn => call.who.require_sign_in(),
        Needs::Role(role) => call.who.require_anywhere(role),
        Needs::Monitor => call.who.require_overview(),
        Needs::Admin => call.who.require_admin(),
    }
}

async fn identify(call: &Call, route: &Route) -> Result<Caller> {
    if let Some(Link { token, path }) = link(call) {
        return token_holder(call, token, Some(path)).await;
    }
    if let Some(token) = call.token() {
        return token_holder(call, &token, None).await;
    }
    check_host(call)?;
    let session = call.cookie(SESSION_COOKIE);
    if !call.request.method.is_safe() && (session.is_some() || route.style.is_page()) {
        check_origin(call)?;
    }
    let Some(session) = session else {
        return Ok(Caller::default());
    };
    let holder = holders::holder_of(&call.store, session, None).await?;
    Ok(holder.unwrap_or_default())
}

async fn token_holder(call: &Call, token: &str, path: Option<&str>) -> Result<Caller> {
    let holder = holders::holder_of(&call.store, token, path).await?;
    holder.ok_or_else(|| {
        ErrorKind::Unauthorized
            .error("the token is unknown, or has expired")
            .next_step(NextStep::Authenticate)
    })
}

/// An address of the form `/t/TOKEN/PATH`.
struct Link<'a> {
    token: &'a str,
    path: &'a str,
}

fn link(call: &Call) -> Option<Link<'_>> {
    let token = call.segment("token")?;
    let address = call.request.uri.path();
    let path = address.strip_prefix("/t/")?.strip_prefix(token)?;
    Some(Link { token, path })
}

/// Another site can point its own name at this hub, and so read it through a browser inside the
/// network.
fn check_host(call: &Call) -> Result<()> {
    match call.header("host") {
        Some(host) if !is_own_host(host, call.config.public_url.as_ref()) => {
            Err(ErrorKind::Forbidden
                .error("the hub does not answer to this host name")
                .hint("Its operator can set HEADWATER_PUBLIC_URL to the address that people use"))
        }
        _ => Ok(()),
    }
}

fn is_own_host(header: &str, public_url: Option<&Url>) -> bool {
    let Ok(authority) = header.parse::<Authority>() else {
        return false;
    };
    let host = authority.host();
    let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    let is_named = |name: &str| name.eq_ignore_ascii_case(host);
    let is_public = public_url.and_then(Url::host_str).is_some_and(is_named);
    !header.contains('@') && (is_address || is_named("localhost") || is_public)
}

/// A browser sends its cookies on other sites' behalf, but no site can forge these headers.
fn check_origin(call: &Call) -> Result<()> {
    let is_own = match call.header("sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => call.header("origin").is_some_and(|origin| {
            let host = call.header("host").unwrap_or_default();
            origin == call.base_url() || origin.strip_prefix("http://") == Some(host)
        }),
    };
    if is_own {
        return Ok(());
    }
    Err(ErrorKind::Forbidden
        .error("the request did not come from this hub's own pages")
        .hint("Programs send a token, as `Authorization: Bearer TOKEN`"))
}

fn admit_worker(call: &mut Call) -> Result<()> {
    if call.door == Door::Network && !has_worker_key(call) {
        return Err(ErrorKind::Unauthorized
            .error("worker routes take only the hub's worker key")
            .hint("Set HEADWATER_WORKER_KEY to the same secret for the hub and its workers"));
    }
    if call.header(VERSION_HEADER) != Some(VERSION) {
        let message = format!("this hub speaks version {VERSION} of the worker protocol");
        return Err(ErrorKind::WrongProtocol
            .error(message)
            .hint("Run the same release of Headwater on the hub and its workers"));
    }
    call.is_worker = true;
    Ok(())
}

fn has_worker_key(call: &Call) -> bool {
    let Some((key, given)) = call.config.worker_key.as_ref().zip(call.token()) else {
        return false;
    };
    // Hashing first makes the comparison take the same time whatever the lengths are.
    let key = Digest::of(key.expose());
    key.as_bytes().ct_eq(Digest::of(given).as_bytes()).into()
}
