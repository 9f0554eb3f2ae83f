use axum::Json;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use headwater_protocol::{Error, ErrorKind};

pub(crate) type Reply<T> = Result<T, Refusal>;

pub(crate) struct Refusal(pub Error);

pub(crate) fn json<T>(result: Result<T, Error>) -> Reply<Json<T>> {
    result.map(Json).map_err(Refusal)
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.kind {
            ErrorKind::Invalid | ErrorKind::WrongProtocol => StatusCode::BAD_REQUEST,
            ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::LeaseLost => StatusCode::GONE,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, axum::Extension(self.0.clone()), Json(self.0)).into_response()
    }
}

/// Adds the safety headers, and moves the cause of a failure, which may name paths or tables, to the log.
pub(crate) async fn for_the_network(mut response: Response) -> Response {
    if let Some(error) =
        response.extensions().get::<Error>().filter(|error| error.kind == ErrorKind::Unavailable)
    {
        tracing::error!("{error}");
        response = Refusal(ErrorKind::Unavailable.error("the hub failed; its log says why")).into_response();
    }
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'self'; frame-ancestors 'none'"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
