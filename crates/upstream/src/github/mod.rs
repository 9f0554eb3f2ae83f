//! GitHub's API, for what git cannot tell.

mod trees;

use headwater_core::{Credentials, Secret};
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
    pub token: Option<Secret>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub id: u64,
    pub full_name: String,
    pub private: bool,
}

impl Github {
    /// Reads the variables that GitHub Actions sets, which is also how to reach GitHub Enterprise.
    pub fn from_env() -> Result<Self> {
        let variable = |name| std::env::var(name).ok().map(|v| v.trim().to_owned()).filter(|v| !v.is_empty());
        let url = |name, default: String| {
            let url = Url::parse(&variable(name).unwrap_or(default))
                .ok()
                .filter(|url| url.scheme().starts_with("http"));
            url.ok_or_else(|| Error::Unusable(format!("{name} is not an http(s) URL")))
        };
        let server = url("GITHUB_SERVER_URL", "https://github.com".into())?;
        // An Enterprise token must never go to the public API by default.
        let api = match server.host_str() {
            Some("github.com") => "https://api.github.com".into(),
            _ => beneath(&server, "api/v3").into(),
        };
        let token = variable("GITHUB_TOKEN").or_else(|| variable("GH_TOKEN")).map(Secret::from);
        Ok(Self { server, api: url("GITHUB_API_URL", api)?, token })
    }

    pub fn web_url(&self, name: &str) -> Url {
        beneath(&self.server, name)
    }

    /// The token goes with the first request: GitHub throttles anonymous fetches instead of challenging them.
    pub fn remote(&self, name: &str) -> Remote {
        let user = Secret::from("x-access-token".to_owned());
        let credentials = self.token.clone().map(|password| Credentials { user, password });
        Remote::github(self.clone(), name, credentials)
    }

    /// Follows renames and transfers.
    pub async fn repository_named(&self, name: &str) -> Result<Repository> {
        self.get(beneath(&self.api, &format!("repos/{name}"))).await
    }

    pub async fn repository(&self, id: u64) -> Result<Repository> {
        self.get(beneath(&self.api, &format!("repositories/{id}"))).await
    }

    /// Uses the token from a source's URL, if it had one.
    pub fn signed_in_with(self, credentials: Option<Credentials>) -> Self {
        let given = credentials
            .map(|given| if given.password.expose().is_empty() { given.user } else { given.password });
        Self { token: given.or(self.token), ..self }
    }

    /// `path` may have a query.
    pub fn api_url(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        let mut url = beneath(&self.api, path);
        url.set_query(query);
        url
    }

    async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        Ok(self.page(url).await?.0)
    }

    /// One page of a list, and the address of the next.
    pub async fn page<T: DeserializeOwned>(&self, url: Url) -> Result<(T, Option<Url>)> {
        let response = http::send(url.clone(), |client, url, _| {
            let same_origin = url.origin() == self.api.origin();
            let request = client.get(url).header(ACCEPT, "application/vnd.github+json");
            let request = request.header("x-github-api-version", "2022-11-28");
            match self.token.as_ref().filter(|_| same_origin) {
                Some(token) => request.bearer_auth(token.expose()),
                None => request,
            }
        });
        let response = http::successful(response.await?).await.map_err(|error| self.with_advice(error))?;
        let link = http::header(&response, "link")
            .and_then(|links| links.split('<').find(|link| link.contains("rel=\"next\"")));
        let next = link
            .map(|link| url.join(link.split('>').next().unwrap_or_default()))
            .transpose()
            .map_err(Error::garbled)?;
        let page =
            serde_json::from_slice(&http::body(response, LARGEST_REPLY).await?).map_err(Error::garbled)?;
        Ok((page, next))
    }

    fn with_advice(&self, error: Error) -> Error {
        match (error, &self.token) {
            (Error::Denied(message), _) => Error::Denied(format!("{message}; check GITHUB_TOKEN")),
            (Error::Unreadable(message), None) => {
                Error::Unreadable(format!("{message}; a private repository needs GITHUB_TOKEN"))
            }
            (Error::RateLimited { message, wait, reset }, None) => Error::RateLimited {
                message: format!("{message}; GITHUB_TOKEN raises the limit"),
                wait,
                reset,
            },
            (error, _) => error,
        }
    }
}

/// `base` with `path` appended. Unlike `Url::join` it keeps a base path such as `/api/v3`.
pub(crate) fn beneath(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}
