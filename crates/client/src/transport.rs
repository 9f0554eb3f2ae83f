use axum::Router;
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, Request, StatusCode};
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

#[derive(Clone)]
pub struct Client(Route);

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
        Self(Route::InProcess(router))
    }

    /// `credential` is a user's token or the worker key.
    pub fn remote(base: Url, credential: Option<Secret>) -> Self {
        Self(Route::Network { base, credential })
    }

    /// Without any credentials. `None` for the hub in this process.
    pub fn address(&self) -> Option<Url> {
        let Route::Network { base, .. } = &self.0 else {
            return None;
        };
        base.origin().ascii_serialization().parse().ok()
    }

    /// Whether the hub is on this machine, and so means the same by a local path.
    pub fn is_local(&self) -> bool {
        match &self.0 {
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

    pub(crate) async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Bytes> {
        let content_type = if method == Method::PUT {
            "application/zip"
        } else {
            "application/json"
        };
        let unavailable = |error: headwater_upstream::Error| ErrorKind::Unavailable.error(error);
        let (status, body) = match &self.0 {
            Route::InProcess(router) => {
                let request = Request::builder().method(method).uri(path);
                let request = request
                    .header(CONTENT_TYPE, content_type)
                    .header(VERSION_HEADER, VERSION);
                let request = request
                    .body(Body::from(body))
                    .map_err(|error| ErrorKind::Invalid.error(error))?;
                // As on a network, a call goes on to its end even if its caller gives up.
                let call = tokio::spawn(router.clone().oneshot(request));
                let Ok(response) = call
                    .await
                    .map_err(|error| ErrorKind::Unavailable.error(error))?;
                (response.status(), response.into_body())
            }
            Route::Network { base, credential } => {
                let url = format!("{}{path}", base.as_str().trim_end_matches('/'));
                let mut request = http::client(base)
                    .map_err(unavailable)?
                    .request(method, url)
                    .body(body);
                request = request
                    .header(CONTENT_TYPE, content_type)
                    .header(VERSION_HEADER, VERSION);
                if let Some(credential) = credential {
                    request = request.bearer_auth(credential.expose());
                }
                let response = request
                    .send()
                    .await
                    .map_err(http::transport_error)
                    .map_err(unavailable)?;
                (
                    response.status(),
                    Body::from_stream(response.bytes_stream().map_err(http::transport_error)),
                )
            }
        };
        let body = axum::body::to_bytes(body, Limits::HIGHEST.packed_size() as usize).await;
        let body = body.map_err(|error| {
            ErrorKind::Unavailable.error(format!("the hub's reply broke off: {error}"))
        })?;
        if status.is_success() {
            Ok(body)
        } else {
            Err(serde_json::from_slice(&body).unwrap_or_else(|_| foreign(status)))
        }
    }
}

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| {
        let error =
            ErrorKind::WrongProtocol.error(format!("the reply is not a Headwater hub's: {error}"));
        error.hint("Check the URL in --hub or HEADWATER_HUB")
    })
}

/// An error from something other than the hub: a proxy, or another server altogether.
fn foreign(status: StatusCode) -> Error {
    let kind = if status.is_server_error() {
        ErrorKind::Unavailable
    } else {
        ErrorKind::WrongProtocol
    };
    kind.error(format!("the hub's address answered {status}"))
        .hint("Check the URL in --hub or HEADWATER_HUB")
}
