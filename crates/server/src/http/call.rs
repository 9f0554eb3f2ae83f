//! One request, as a handler sees it.

use std::ops::Deref;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::RawPathParams;
use axum::http::request;
use headwater_catalogue::Caller;
use headwater_protocol::{ErrorKind, Result};
use serde::de::DeserializeOwned;

use super::app::{App, Shared};
use super::params::{Params, from_form, from_pairs};

/// For a whole body.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(300);

/// How a request came in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Network,
    /// From this process's own command line or worker.
    InProcess,
}

/// A request's head, who sent it, and the hub that it came to.
#[derive(Clone)]
pub(crate) struct Call {
    pub app: App,
    pub who: Arc<Caller>,
    pub request: Arc<request::Parts>,
    pub door: Door,
    segments: Option<Arc<RawPathParams>>,
}

impl Deref for Call {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.app
    }
}

impl Call {
    pub(super) fn new(
        app: App,
        door: Door,
        request: request::Parts,
        segments: Option<RawPathParams>,
    ) -> Self {
        Self {
            app,
            who: Arc::default(),
            request: request.into(),
            door,
            segments: segments.map(Arc::new),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name)?.to_str().ok()
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        self.header("cookie")?
            .split(';')
            .find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
    }

    /// What stands for `{name}` in the route's path.
    pub fn segment(&self, name: &str) -> Option<&str> {
        self.segments()
            .find_map(|(own, value)| (own == name).then_some(value))
    }

    fn segments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.segments.iter().flat_map(|segments| segments.iter())
    }

    pub fn params<P: Params>(&self) -> Result<P> {
        let path = from_pairs(self.segments())?;
        let query = from_form(self.request.uri.query().unwrap_or_default().as_bytes())?;
        Ok(P::join(path, query))
    }

    /// Where the caller reaches the hub, with no final slash.
    pub fn base_url(&self) -> String {
        match &self.config.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("http://{}", self.header("host").unwrap_or("127.0.0.1:7878")),
        }
    }

    /// A declared length over the limit is refused before any of the body is read.
    pub async fn read(&self, body: Body, limit: usize) -> Result<Bytes> {
        let too_large = || {
            ErrorKind::TooLarge.error(format!(
                "the request is over {}, or was cut short",
                bytesize::ByteSize(limit as u64)
            ))
        };
        let declared = self.header("content-length");
        if declared.and_then(|length| length.parse().ok()) > Some(limit) {
            return Err(too_large());
        }
        let read = tokio::time::timeout(PATIENCE, axum::body::to_bytes(body, limit)).await;
        read.ok().and_then(Result::ok).ok_or_else(too_large)
    }

    pub async fn json<B: DeserializeOwned>(&self, body: Body, limit: usize) -> Result<B> {
        let body = self.read(body, limit).await?;
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }).map_err(|error| {
            ErrorKind::Invalid
                .error(format!("the body is not what this route takes: {error}"))
                .hint("See /api/v1/openapi.json")
        })
    }
}
