//! One request, as a handler sees it.

use std::ops::Deref;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::request;
use headwater_catalogue::Caller;
use headwater_protocol::{ErrorKind, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use crate::{App, Parts};

/// For a whole body.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(300);

#[derive(Clone)]
pub(crate) struct Call {
    app: App,
    pub who: Arc<Caller>,
    pub request: Arc<request::Parts>,
    segments: Arc<[(String, String)]>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Id {
    pub id: i64,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Name {
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Before {
    pub before: Option<i64>,
}

impl Deref for Call {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.app
    }
}

impl Call {
    pub fn new(app: App, request: request::Parts, segments: Vec<(String, String)>) -> Self {
        Self {
            app,
            who: Arc::default(),
            request: request.into(),
            segments: segments.into(),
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

    pub fn segment(&self, name: &str) -> Option<&str> {
        self.segments
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| &value[..])
    }

    /// The path's parameters and the query's, together.
    pub fn params<P: DeserializeOwned>(&self) -> Result<P> {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        pairs.extend_pairs(self.segments.iter());
        from_form(
            format!(
                "{}&{}",
                pairs.finish(),
                self.request.uri.query().unwrap_or_default()
            )
            .as_bytes(),
        )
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
        if self
            .header("content-length")
            .and_then(|length| length.parse::<usize>().ok())
            > Some(limit)
        {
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

/// A field that was left empty counts as not given.
pub(crate) fn from_form<T: DeserializeOwned>(form: &[u8]) -> Result<T> {
    let mut given = form_urlencoded::Serializer::new(String::new());
    given.extend_pairs(form_urlencoded::parse(form).filter(|(_, value)| !value.is_empty()));
    serde_html_form::from_str(&given.finish())
        .map_err(|error| ErrorKind::Invalid.error(format!("a parameter is wrong: {error}")))
}
