//! One pooled HTTP client for the process, and what its failures mean.

use std::sync::OnceLock;
use std::time::Duration;

use headwater_core::{Credentials, Time};
use reqwest::header::{LOCATION, RETRY_AFTER};
use reqwest::{Certificate, Client, ClientBuilder, RequestBuilder, Response, StatusCode};
use url::Url;

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence in the middle of a reply.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// Ends a reply that drips for ever.
pub(crate) const LONGEST_REQUEST: Duration = Duration::from_secs(30 * 60);
const MOST_REDIRECTS: usize = 5;

/// The client for `url`. It follows no redirect by itself.
pub fn client(url: &Url) -> Result<&'static Client> {
    // Loading the system's certificates takes longer than a small sync, so plain HTTP goes without.
    static SECURE: OnceLock<Result<Client, String>> = OnceLock::new();
    static PLAIN: OnceLock<Result<Client, String>> = OnceLock::new();
    let build = |builder: ClientBuilder| builder.build().map_err(|error| root_cause(&error));
    let client = match url.scheme() {
        "https" => SECURE.get_or_init(|| {
            // What is wrong with git's file matters only to a host that needs it, and is said then.
            let extra = authorities_of_git().unwrap_or_default();
            build(builder().tls_certs_merge(extra))
        }),
        _ => PLAIN.get_or_init(|| build(builder().tls_certs_only([]))),
    };
    client
        .as_ref()
        .map_err(|cause| Error::Unusable(format!("cannot set up HTTPS: {cause}")))
}

/// The certificates in `GIT_SSL_CAINFO`. They are trusted beside the system's.
fn authorities_of_git() -> Result<Vec<Certificate>, String> {
    let Some(file) = std::env::var_os("GIT_SSL_CAINFO").filter(|file| !file.is_empty()) else {
        return Ok(Vec::new());
    };
    let pem = std::fs::read(file).map_err(|error| error.to_string())?;
    match Certificate::from_pem_bundle(&pem) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err("it holds no certificates in PEM".into()),
    }
}

fn builder() -> ClientBuilder {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "the other provider is a large C library")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .user_agent(concat!("headwater/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .timeout(LONGEST_REQUEST)
}

/// Sends the request that `build` makes for `url`, and again for each place that it is redirected
/// to.
///
/// `build` is told whether the place is still the first one's origin; credentials go nowhere else.
pub(crate) async fn send(
    url: Url,
    build: impl Fn(&Client, Url, bool) -> RequestBuilder,
) -> Result<Response> {
    let mut place = url.clone();
    for _ in 0..=MOST_REDIRECTS {
        let request = build(
            client(&place)?,
            place.clone(),
            place.origin() == url.origin(),
        );
        let response = request.send().await.map_err(transport_error)?;
        let Some(target) =
            header(&response, LOCATION.as_str()).filter(|_| response.status().is_redirection())
        else {
            return Ok(response);
        };
        place = place.join(target).map_err(Error::garbled)?;
        if url.scheme() == "https" && place.scheme() != "https" {
            return Err(Error::Unusable(
                "the host redirects from HTTPS to plain HTTP".into(),
            ));
        }
    }
    Err(Error::Unusable("the host redirects in a loop".into()))
}

/// Follows no redirect. An error names the host, and no more of the address.
pub async fn post(url: Url, body: &serde_json::Value, patience: Duration) -> Result<()> {
    let response = client(&url)?
        .post(url)
        .json(body)
        .timeout(patience)
        .send()
        .await
        .map_err(transport_error)?;
    successful(response).await.map(drop)
}

/// For a library that makes its own requests. Follows no redirect, and takes any status.
pub async fn exchange(
    request: http::Request<Vec<u8>>,
    patience: Duration,
    cap: usize,
) -> Result<http::Response<Vec<u8>>> {
    let mut request = reqwest::Request::try_from(request).map_err(transport_error)?;
    *request.timeout_mut() = Some(patience);
    let sending = client(request.url())?.execute(request);
    let received = sending.await.map_err(transport_error)?;
    let mut response = http::Response::new(Vec::new());
    *response.status_mut() = received.status();
    *response.headers_mut() = received.headers().clone();
    *response.body_mut() = body(received, cap).await?;
    Ok(response)
}

/// To a presigned address, which is its own credential.
pub async fn put(url: &str, body: bytes::Bytes) -> Result<()> {
    let url = Url::parse(url).map_err(Error::garbled)?;
    let request = client(&url)?.put(url).body(body);
    let response = request.send().await.map_err(transport_error)?;
    successful(response).await.map(drop)
}

pub(crate) fn with_credentials(
    request: RequestBuilder,
    credentials: Option<&Credentials>,
) -> RequestBuilder {
    match credentials {
        Some(Credentials { user, password }) => {
            request.basic_auth(user.expose(), Some(password.expose()))
        }
        None => request,
    }
}

pub fn transport_error(error: reqwest::Error) -> Error {
    let host = error.url().map_or("the host", Url::authority);
    match root_cause(&error) {
        cause if !error.is_connect() => {
            Error::Passing(format!("the connection to {host} failed: {cause}"))
        }
        cause if cause.contains("InvalidContentType") => Error::Unusable(format!(
            "{host} does not answer in TLS; its address may begin with http://"
        )),
        cause if cause.contains("UnknownIssuer") => {
            let advice = match authorities_of_git() {
                Ok(_) => "name its authority's PEM file in GIT_SSL_CAINFO or SSL_CERT_FILE".into(),
                Err(why) => format!("the file in GIT_SSL_CAINFO cannot be used: {why}"),
            };
            Error::Unusable(format!(
                "the certificate of {host} is not trusted; {advice}"
            ))
        }
        cause => Error::Unusable(format!(
            "cannot connect to {host}: {cause}; check the address and the network"
        )),
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

pub(crate) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Reads a body of at most `cap` bytes.
pub(crate) async fn body(mut response: Response, cap: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(transport_error)? {
        if body.len() + chunk.len() > cap {
            return Err(Error::TooLarge(cap as u64));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Passes a successful reply through, and says what any other means.
///
/// A limit may arrive as 403 or as 429, so the status alone never shows that a source is
/// unreadable.
pub(crate) async fn successful(response: Response) -> Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let number = |name| header(&response, name).and_then(|value| value.parse::<u32>().ok());
    let wait = number(RETRY_AFTER.as_str()).map(|seconds| Duration::from_secs(seconds.into()));
    let exhausted = number("x-ratelimit-remaining") == Some(0);
    let reset = number("x-ratelimit-reset")
        .filter(|_| exhausted)
        .map(|s| Time::from_millis(i64::from(s) * 1000));
    let host = response.url().authority().to_owned();
    let detail = explanation(&body(response, 64 << 10).await.unwrap_or_default());
    let message = format!("{host} answered {}{detail}", status.as_u16());
    let limited = exhausted || wait.is_some() || detail.to_lowercase().contains("rate limit");
    Err(match status.as_u16() {
        code if code == 429 || (code == 403 && limited) => Error::RateLimited {
            message,
            wait,
            reset,
            bucket: None,
        },
        403 if detail.contains("access blocked") || detail.contains("takedown") => {
            Error::Unreadable(message)
        }
        401 | 403 => Error::Denied(message),
        404 | 410 | 451 => {
            Error::Unreadable(format!("{message}; it does not exist, or is private"))
        }
        _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
            Error::Passing(message)
        }
        _ => Error::Unusable(message),
    })
}

/// The gist of an error body: GitHub's `message`, or the first line of plain text.
fn explanation(body: &[u8]) -> String {
    let json: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let text = String::from_utf8_lossy(body);
    match json["errors"][0]["message"]
        .as_str()
        .or(json["message"].as_str())
        .or(text.trim().lines().next())
    {
        Some(line) if !line.starts_with(['<', '{']) => format!(" ({line:.200})"),
        _ => String::new(),
    }
}

/// `base` with `path` appended. Unlike `Url::join` it keeps a base path such as `/api/v3`.
pub(crate) fn beneath(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}
