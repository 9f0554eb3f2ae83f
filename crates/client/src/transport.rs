//! Carries a call to a hub, in this process or over the network.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{Method, Request, Response, StatusCode};
use bytes::Bytes;
use futures_util::TryStreamExt;
use headwater_core::Secret;
use headwater_protocol::work::{VERSION, VERSION_HEADER};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::Limits;
use headwater_upstream::http;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::ServiceExt;
use url::Url;

/// How often a call is repeated when the hub says to come back.
const MOST_REPEATS: usize = 3;
/// A longer wait is for a person to choose.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const CHECK_THE_URL: &str = "Check the URL in --hub or HEADWATER_HUB";

/// A hub's API, as methods.
#[derive(Clone)]
pub struct Client {
    route: Route,
}

#[derive(Clone)]
enum Route {
    InProcess(Router),
    Network {
        base: Url,
        credential: Option<Secret>,
    },
}

impl Client {
    pub fn in_process(router: Router) -> Self {
        Self {
            route: Route::InProcess(router),
        }
    }

    /// `credential` is a user's token or the worker key.
    pub fn remote(base: Url, credential: Option<Secret>) -> Self {
        Self {
            route: Route::Network { base, credential },
        }
    }

    /// Without any credentials. `None` for the hub in this process.
    pub fn address(&self) -> Option<Url> {
        let Route::Network { base, .. } = &self.route else {
            return None;
        };
        base.origin().ascii_serialization().parse().ok()
    }

    /// Whether the hub is on this machine, and so means the same by a local path.
    pub fn is_local(&self) -> bool {
        match &self.route {
            Route::InProcess(_) => true,
            Route::Network { base, .. } => {
                matches!(base.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
            }
        }
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        decode(&self.send(Method::GET, path, Bytes::new()).await?)
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        let body = serde_json::to_vec(body).map_err(|error| ErrorKind::Invalid.error(error))?;
        decode(&self.send(Method::POST, path, body.into()).await?)
    }

    /// Waits and tries again, a few times, when the hub says to.
    pub(crate) async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Bytes> {
        for _ in 0..MOST_REPEATS {
            let error = match self.send_once(&method, path, body.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            // A busy hub has done nothing, but one that failed may have made the change.
            let may_repeat = error.kind == ErrorKind::Throttled || method.is_safe();
            match wait_asked_for(&error) {
                Some(wait) if may_repeat => tokio::time::sleep(wait).await,
                _ => return Err(error),
            }
        }
        self.send_once(&method, path, body).await
    }

    async fn send_once(&self, method: &Method, path: &str, body: Bytes) -> Result<Bytes> {
        let response = match &self.route {
            Route::InProcess(router) => call_router(router, method, path, body).await?,
            Route::Network { base, credential } => {
                call_network(base, credential.as_ref(), method, path, body)
                    .await
                    .map_err(|error| ErrorKind::Unavailable.error(error))?
            }
        };
        let (head, body) = response.into_parts();
        let body = axum::body::to_bytes(body, Limits::HIGHEST.packed_size() as usize).await;
        let body = body.map_err(|error| {
            ErrorKind::Unavailable.error(format!("the hub's reply broke off: {error}"))
        })?;
        if head.status.is_success() {
            return Ok(body);
        }
        let mut error: Error =
            serde_json::from_slice(&body).unwrap_or_else(|_| foreign(head.status));
        // A failure in this process is a disk's or a database's, and is reported at once.
        if let Route::Network { .. } = self.route {
            let header = head.headers.get(RETRY_AFTER);
            let seconds = header.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            error.retry_after = error.retry_after.or(seconds);
        }
        Err(error)
    }
}

async fn call_router(
    router: &Router,
    method: &Method,
    path: &str,
    body: Bytes,
) -> Result<Response<Body>> {
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header(CONTENT_TYPE, content_type(method))
        .header(VERSION_HEADER, VERSION)
        .body(Body::from(body))
        .map_err(|error| ErrorKind::Invalid.error(error))?;
    // A call goes on to its end even if its caller gives up.
    match tokio::spawn(router.clone().oneshot(request)).await {
        Ok(Ok(response)) => Ok(response),
        Err(error) => Err(ErrorKind::Unavailable.error(error)),
    }
}

async fn call_network(
    base: &Url,
    credential: Option<&Secret>,
    method: &Method,
    path: &str,
    body: Bytes,
) -> Result<Response<Body>, headwater_upstream::Error> {
    let url = format!("{}{path}", base.as_str().trim_end_matches('/'));
    let mut request = http::client(base)?
        .request(method.clone(), url)
        .header(CONTENT_TYPE, content_type(method))
        .header(VERSION_HEADER, VERSION)
        .body(body);
    if let Some(credential) = credential {
        request = request.bearer_auth(credential.expose());
    }
    let received = request.send().await.map_err(http::transport_error)?;
    let mut response = Response::new(Body::empty());
    *response.status_mut() = received.status();
    *response.headers_mut() = received.headers().clone();
    *response.body_mut() =
        Body::from_stream(received.bytes_stream().map_err(http::transport_error));
    Ok(response)
}

fn content_type(method: &Method) -> &'static str {
    match *method {
        Method::PUT => "application/zip",
        _ => "application/json",
    }
}

/// The wait that an error names, if it is short enough to sit through.
pub(crate) fn wait_asked_for(error: &Error) -> Option<Duration> {
    let wait = Duration::from_secs(error.retry_after?.into());
    (wait <= LONGEST_WAIT).then_some(wait)
}

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| {
        ErrorKind::WrongProtocol
            .error(format!("the reply is not a Headwater hub's: {error}"))
            .hint(CHECK_THE_URL)
    })
}

/// An error from something other than the hub: a proxy, or another server altogether.
fn foreign(status: StatusCode) -> Error {
    let message = format!("the hub's address answered {status}");
    if status == StatusCode::TOO_MANY_REQUESTS {
        ErrorKind::Throttled.error(message)
    } else if status.is_server_error() {
        ErrorKind::Unavailable.error(message).hint(CHECK_THE_URL)
    } else {
        ErrorKind::WrongProtocol.error(message).hint(CHECK_THE_URL)
    }
}
