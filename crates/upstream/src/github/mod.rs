//! GitHub's API, for what git cannot tell.

mod discover;
mod heads;
mod quota;
mod trees;

use std::time::Duration;

pub use discover::{Hits, Place, Query, is_code_search};
pub use heads::HeadCheck;
use headwater_core::{Credentials, Digest, Secret, Time};
pub use quota::Quotas;
use reqwest::header::ACCEPT;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::git::Remote;
use crate::{Error, Result, http};

/// GitHub cuts a tree listing at 7 MB; nothing that we ask for is larger.
const LARGEST_REPLY: usize = 32 << 20;

#[derive(Clone, Debug)]
pub struct Github {
    pub server: Url,
    pub api: Url,
    pub graphql: Url,
    pub token: Option<Secret>,
    pub quotas: Quotas,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub id: u64,
    pub node_id: Option<String>,
    pub full_name: String,
    pub private: bool,
    /// `None` if the reply does not say.
    pub has_issues: Option<bool>,
}

/// What a successful reply's headers say.
struct Headers {
    next: Option<Url>,
    wait: Option<Duration>,
    reset: Option<Time>,
}

impl Github {
    /// With no token. An Enterprise token must never go to the public API by default.
    pub fn at(server: Url, api: Option<Url>) -> Self {
        let public = Url::parse("https://api.github.com")
            .ok()
            .filter(|_| server.host_str() == Some("github.com"));
        let api = api.or(public).unwrap_or_else(|| beneath(&server, "api/v3"));
        let mut graphql = api.clone();
        graphql.set_path(&format!(
            "{}/graphql",
            api.path().trim_end_matches('/').trim_end_matches("/v3")
        ));
        Self {
            server,
            api,
            graphql,
            token: None,
            quotas: Quotas::default(),
        }
    }

    /// Reads the variables that GitHub Actions sets, which is also how to reach GitHub Enterprise.
    pub fn from_env() -> Result<Self> {
        let variable = |name| {
            std::env::var(name)
                .ok()
                .map(|v| v.trim().to_owned())
                .filter(|v| !v.is_empty())
        };
        let parse = |name, text: &str| {
            let url = Url::parse(text)
                .ok()
                .filter(|url| url.scheme().starts_with("http"));
            url.ok_or_else(|| Error::Unusable(format!("{name} is not an http(s) URL")))
        };
        let url = |name| variable(name).map(|text| parse(name, &text)).transpose();
        let server =
            url("GITHUB_SERVER_URL")?.map_or_else(|| parse("", "https://github.com"), Ok)?;
        let github = Self::at(server, url("GITHUB_API_URL")?);
        let token = variable("GITHUB_TOKEN")
            .or_else(|| variable("GH_TOKEN"))
            .map(Secret::from);
        Ok(Self {
            token,
            graphql: url("GITHUB_GRAPHQL_URL")?.unwrap_or(github.graphql.clone()),
            ..github
        })
    }

    /// Uses the token from a source's URL, if it had one.
    pub fn signed_in_with(self, credentials: Option<Credentials>) -> Self {
        let Some(Credentials { user, password }) = credentials else {
            return self;
        };
        Self {
            token: Some(if password.expose().is_empty() {
                user
            } else {
                password
            }),
            quotas: Quotas::default(),
            ..self
        }
    }

    /// Names the token without giving it away.
    pub fn pool(&self) -> String {
        self.token.as_ref().map_or("anonymous".into(), |token| {
            format!("token-{:.8}", Digest::of(token.expose()))
        })
    }

    pub fn web_url(&self, name: &str) -> Url {
        beneath(&self.server, name)
    }

    /// `path` may have a query.
    pub fn api_url(&self, path: &str) -> Url {
        let (path, query) = path
            .split_once('?')
            .map_or((path, None), |(path, query)| (path, Some(query)));
        let mut url = beneath(&self.api, path);
        url.set_query(query);
        url
    }

    /// The token goes with the first request: GitHub throttles anonymous fetches instead of challenging them.
    pub fn remote(&self, name: &str) -> Remote {
        let user = Secret::from("x-access-token".to_owned());
        Remote::github(
            self.clone(),
            name,
            self.token
                .clone()
                .map(|password| Credentials { user, password }),
        )
    }

    /// Follows renames and transfers.
    pub async fn repository_named(&self, name: &str) -> Result<Repository> {
        self.get(beneath(&self.api, &format!("repos/{name}"))).await
    }

    pub async fn repository(&self, id: u64) -> Result<Repository> {
        self.get(beneath(&self.api, &format!("repositories/{id}")))
            .await
    }

    async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        Ok(self.page(url).await?.0)
    }

    /// One page of a list, and the address of the next.
    pub async fn page<T: DeserializeOwned>(&self, url: Url) -> Result<(T, Option<Url>)> {
        self.call(url, "core", None)
            .await
            .map(|(page, headers)| (page, headers.next))
    }

    async fn call<T: DeserializeOwned>(
        &self,
        url: Url,
        bucket: &'static str,
        body: Option<&serde_json::Value>,
    ) -> Result<(T, Headers)> {
        let response = http::send(url.clone(), |client, url, _| {
            let token = self.token.as_ref().filter(|_| {
                [&self.api, &self.graphql]
                    .iter()
                    .any(|own| own.origin() == url.origin())
            });
            let request = if let Some(body) = body {
                client.post(url).json(body)
            } else {
                client.get(url)
            };
            let request = request
                .header(ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28");
            token.iter().fold(request, |request, token| {
                request.bearer_auth(token.expose())
            })
        });
        let response = response.await?;
        let (reading, is_unauthorized) = (
            self.quotas.note(bucket, &response),
            response.status() == 401,
        );
        let response = http::successful(response)
            .await
            .map_err(|error| self.explain(error, bucket, is_unauthorized))?;
        let link = http::header(&response, "link")
            .and_then(|links| links.split('<').find(|link| link.contains("rel=\"next\"")));
        let headers = Headers {
            next: link
                .map(|link| url.join(link.split('>').next().unwrap_or_default()))
                .transpose()
                .map_err(Error::garbled)?,
            wait: http::header(&response, "retry-after")
                .and_then(|seconds| seconds.parse().ok())
                .map(|s: u32| Duration::from_secs(s.into())),
            reset: reading
                .filter(|reading| reading.remaining == 0)
                .and_then(|reading| reading.resets_at),
        };
        Ok((
            serde_json::from_slice(&http::body(response, LARGEST_REPLY).await?)
                .map_err(Error::garbled)?,
            headers,
        ))
    }

    fn explain(&self, error: Error, bucket: &'static str, is_unauthorized: bool) -> Error {
        let advice = |advice| if self.token.is_none() { advice } else { "" };
        match error {
            Error::Denied(message) if is_unauthorized => Error::BadToken {
                message: format!("{message}; check GITHUB_TOKEN"),
                bucket,
            },
            Error::Denied(message) => Error::Denied(format!("{message}; check GITHUB_TOKEN")),
            Error::Unreadable(message) => Error::Unreadable(
                message
                    + advice("; a private repository needs GITHUB_TOKEN, or a token in its URL"),
            ),
            Error::RateLimited {
                message,
                wait,
                reset,
                ..
            } => Error::RateLimited {
                message: message + advice("; GITHUB_TOKEN raises the limit"),
                wait,
                reset,
                bucket: Some(bucket),
            },
            error => error,
        }
    }
}

/// `base` with `path` appended. Unlike `Url::join` it keeps a base path such as `/api/v3`.
pub(crate) fn beneath(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}
