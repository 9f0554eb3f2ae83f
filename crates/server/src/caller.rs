//! Who is calling.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::Response;
use headwater_catalogue::Role;
use headwater_core::Digest;
use headwater_protocol::ErrorKind;
use headwater_protocol::work::{VERSION, VERSION_HEADER};
use subtle::ConstantTimeEq;

use crate::App;
use crate::reply::{Refusal, Reply};

pub(crate) const SESSION_COOKIE: &str = "headwater_session";
const WHERE_THE_TOKEN_IS: &str =
    "Set HEADWATER_TOKEN to the content of `operator.token` in the hub's data directory";

/// Marks a request that never crossed a network.
#[derive(Clone)]
pub(crate) struct InProcess;

/// Any caller, with or without a credential.
pub(crate) struct Anyone(pub Role);

/// A caller who may see everything, and who is the operator if the request changes anything.
pub(crate) struct Member;

impl FromRequestParts<App> for Anyone {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        if parts.extensions.get::<InProcess>().is_some() {
            return Ok(Self(Role::Operator));
        }
        if let Some(token) = bearer(&parts.headers) {
            let wrong =
                || ErrorKind::Unauthorized.error("the hub does not know this token").hint(WHERE_THE_TOKEN_IS);
            return Ok(Self(app.catalogue.role_of(token).await?.ok_or_else(wrong)?));
        }
        let role = match session(&parts.headers) {
            Some(key) => app.catalogue.role_of(key).await?,
            None => None,
        };
        // A browser sends its cookies on other sites' behalf, so a cookie can never change anything.
        Ok(Self(role.unwrap_or(Role::Anonymous).min(Role::Reader)))
    }
}

impl FromRequestParts<App> for Member {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let needed = if parts.method == Method::GET { Role::Reader } else { Role::Operator };
        if Anyone::from_request_parts(parts, app).await?.0 < needed {
            return Err(ErrorKind::Unauthorized
                .error("this needs the operator's token")
                .hint(WHERE_THE_TOKEN_IS)
                .into());
        }
        Ok(Self)
    }
}

pub(crate) async fn only_workers(State(app): State<App>, request: Request, next: Next) -> Reply<Response> {
    // Hashing first makes the comparison take the same time whatever the lengths are.
    let has_key = app.worker_key.as_ref().zip(bearer(request.headers())).is_some_and(|(key, given)| {
        Digest::of(key.expose()).as_bytes().ct_eq(Digest::of(given).as_bytes()).into()
    });
    if !has_key && request.extensions().get::<InProcess>().is_none() {
        let error = ErrorKind::Unauthorized.error("worker routes take only the hub's worker key");
        return Err(error
            .hint("Set HEADWATER_WORKER_KEY to the same secret for the hub and its workers")
            .into());
    }
    if request.headers().get(VERSION_HEADER).is_none_or(|version| version != VERSION) {
        let error = ErrorKind::WrongProtocol
            .error(format!("this hub speaks version {VERSION} of the worker protocol"));
        return Err(error.hint("Run the same release of Headwater on the hub and its workers").into());
    }
    Ok(next.run(request).await)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn session(headers: &HeaderMap) -> Option<&str> {
    let mut cookies = headers.get(COOKIE)?.to_str().ok()?.split(';');
    cookies.find_map(|cookie| cookie.trim().strip_prefix(SESSION_COOKIE)?.strip_prefix('='))
}
