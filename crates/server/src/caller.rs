//! Who is calling.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::Response;
use headwater_catalogue::{Access, Caller};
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

/// The caller, with or without a credential.
pub(crate) struct Who(pub Caller);

impl FromRequestParts<App> for Who {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        if parts.extensions.get::<InProcess>().is_some() {
            return Ok(Self(Caller::operator()));
        }
        let refused = |why| ErrorKind::Unauthorized.error(why).hint(WHERE_THE_TOKEN_IS);
        // A browser sends its cookies on other sites' behalf, so a cookie can never change anything.
        let access = match (bearer(&parts.headers), session(&parts.headers)) {
            (Some(token), _) => Some(
                app.catalogue
                    .access_of(token)
                    .await?
                    .ok_or_else(|| refused("the hub does not know this token"))?,
            ),
            (None, Some(key)) => app.catalogue.access_of(key).await?.min(Some(Access::Reader)),
            (None, None) => None,
        };
        if parts.method != Method::GET && parts.method != Method::HEAD && access < Some(Access::Operator) {
            return Err(refused("this needs the operator's token").into());
        }
        Ok(Self(access.map(|_| Caller { is_local: false, ..Caller::operator() }).unwrap_or_default()))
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
