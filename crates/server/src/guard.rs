//! Who is calling, and whether the call may go on to its handler.

use std::sync::Arc;

use axum::http::uri::Authority;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headwater_catalogue::Caller;
use headwater_core::Digest;
use headwater_protocol::work::{VERSION, VERSION_HEADER};
use headwater_protocol::{ErrorKind, Result};
use subtle::ConstantTimeEq;

use crate::call::Call;
use crate::reply::Style;
use crate::{Needs, Route};

pub(crate) const SESSION_COOKIE: &str = "headwater_session";

pub(crate) async fn admit(call: &mut Call, route: &Route, in_process: bool) -> Result<()> {
    match route.needs {
        Needs::WorkerKey => return check_worker(call, in_process),
        Needs::Signature => return Ok(()),
        _ if in_process => call.who = Arc::new(Caller::operator()),
        // Probes come by whatever name the cluster gives the hub.
        _ if matches!(&route.path[..], "/healthz" | "/readyz") => {}
        _ => call.who = identify(call, route).await?,
    }
    match route.needs {
        Needs::Nothing | Needs::WorkerKey | Needs::Signature => Ok(()),
        Needs::SignIn => call.who.require_sign_in(),
        Needs::Role(role) => call.who.require_anywhere(role),
        Needs::Monitor => call.who.require_overview(),
        Needs::Admin => call.who.require_admin(),
    }
}

async fn identify(call: &Call, route: &Route) -> Result<Arc<Caller>> {
    let link = call.segment("token").and_then(|token| {
        Some((
            token,
            call.request
                .uri
                .path()
                .strip_prefix("/t/")?
                .strip_prefix(token)?,
        ))
    });
    if let Some((token, path)) = link
        .map(|(token, path)| (token.into(), Some(path)))
        .or_else(|| Some((token(call)?, None)))
    {
        let wrong = || {
            ErrorKind::Unauthorized
                .error("the token is unknown, or has expired")
                .hint("Make one on your account's page, or with `headwater token create`")
        };
        return call
            .catalogue
            .holder_of(&token, path)
            .await?
            .map(|(caller, _)| Arc::new(caller))
            .ok_or_else(wrong);
    }
    check_host(call)?;
    let session = call.cookie(SESSION_COOKIE);
    if !call.request.method.is_safe() && (session.is_some() || route.style == Style::Page) {
        check_origin(call)?;
    }
    Ok(match session {
        Some(key) => call
            .catalogue
            .holder_of(key, None)
            .await?
            .map(|(caller, _)| Arc::new(caller))
            .unwrap_or_default(),
        None => Arc::default(),
    })
}

/// A bearer token, or the password of Basic credentials, which is what git sends.
fn token(call: &Call) -> Option<String> {
    let (scheme, value) = call.header("authorization")?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
    pair.split_once(':')
        .map(|(user, password)| if password.is_empty() { user } else { password }.into())
}

/// Another site can point its own name at this hub, and so read it through a browser inside the network.
fn check_host(call: &Call) -> Result<()> {
    let Some(authority) = call.header("host") else {
        return Ok(());
    };
    let is_own = authority.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host();
        let public = call
            .config
            .public_url
            .as_ref()
            .and_then(|url| url.host_str());
        !authority.as_str().contains('@')
            && (host
                .trim_matches(['[', ']'])
                .parse::<std::net::IpAddr>()
                .is_ok()
                || ["localhost"]
                    .into_iter()
                    .chain(public)
                    .any(|own| own.eq_ignore_ascii_case(host)))
    });
    let stranger = || {
        ErrorKind::Forbidden
            .error("the hub does not answer to this host name")
            .hint("Start it with --public-url set to the address that people use")
    };
    is_own.then_some(()).ok_or_else(stranger)
}

/// A browser sends its cookies on other sites' behalf, but no site can forge these headers.
fn check_origin(call: &Call) -> Result<()> {
    let is_own = match call.header("sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => call.header("origin").is_some_and(|origin| {
            origin == call.base_url()
                || origin.strip_prefix("http://") == call.header("host").or(Some(""))
        }),
    };
    let foreign = || {
        ErrorKind::Forbidden
            .error("the request did not come from this hub's own pages")
            .hint("Programs send a token, as `Authorization: Bearer TOKEN`")
    };
    is_own.then_some(()).ok_or_else(foreign)
}

fn check_worker(call: &Call, in_process: bool) -> Result<()> {
    // Hashing first makes the comparison take the same time whatever the lengths are.
    let has_key = call
        .config
        .worker_key
        .as_ref()
        .zip(token(call))
        .is_some_and(|(key, given)| {
            Digest::of(key.expose())
                .as_bytes()
                .ct_eq(Digest::of(given).as_bytes())
                .into()
        });
    if !has_key && !in_process {
        let error = ErrorKind::Unauthorized.error("worker routes take only the hub's worker key");
        return Err(
            error.hint("Set HEADWATER_WORKER_KEY to the same secret for the hub and its workers")
        );
    }
    if call.header(VERSION_HEADER) != Some(VERSION) {
        let error = ErrorKind::WrongProtocol.error(format!(
            "this hub speaks version {VERSION} of the worker protocol"
        ));
        return Err(error.hint("Run the same release of Headwater on the hub and its workers"));
    }
    Ok(())
}
