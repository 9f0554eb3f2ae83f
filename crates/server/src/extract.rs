//! Axum's extractors, refusing in the same form as every other error.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use headwater_protocol::ErrorKind;
use serde::de::DeserializeOwned;

use crate::reply::{Refusal, Reply};

pub(crate) struct Body<T>(pub T);

pub(crate) struct Path<T>(pub T);

pub(crate) struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let parsed = axum::Json::from_request(request, state).await;
        parsed.map(|json| Self(json.0)).map_err(|rejection| {
            let too_large = rejection.status() == StatusCode::PAYLOAD_TOO_LARGE;
            Refusal(
                if too_large { ErrorKind::TooLarge } else { ErrorKind::Invalid }.error(rejection.body_text()),
            )
        })
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let parsed = axum::extract::Path::from_request_parts(parts, state).await;
        parsed
            .map(|path| Self(path.0))
            .map_err(|rejection| Refusal(ErrorKind::Invalid.error(rejection.body_text())))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let parsed = axum::extract::Query::try_from_uri(&parts.uri);
        parsed
            .map(|query| Self(query.0))
            .map_err(|rejection| Refusal(ErrorKind::Invalid.error(rejection.body_text())))
    }
}
