//! Carries the same requests over smart HTTP or to a local `git upload-pack`.

use std::sync::OnceLock;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use headwater_core::Credentials;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, RequestBuilder, Response};
use url::Url;

use super::LocalRepository;
use super::packets::Reply;
use crate::http::beneath;
use crate::{Error, Result, http};

/// The way to one repository.
pub(super) enum Transport {
    Http(Box<SmartHttp>),
    Local(LocalRepository),
}

pub(super) struct SmartHttp {
    url: Url,
    credentials: Option<Credentials>,
    /// Where the advertisement was found. Git sends its later requests there.
    redirected: OnceLock<Url>,
}

impl Transport {
    pub fn http(url: Url, credentials: Option<Credentials>) -> Self {
        Self::Http(Box::new(SmartHttp {
            url,
            credentials,
            redirected: OnceLock::new(),
        }))
    }

    pub async fn advertisement(&self) -> Result<Reply> {
        match self {
            Self::Http(host) => host.advertisement().await,
            Self::Local(repository) => repository.upload_pack(None),
        }
    }

    pub async fn request(&self, body: Bytes) -> Result<Reply> {
        match self {
            Self::Http(host) => host.request(body).await,
            Self::Local(repository) => repository.upload_pack(Some(body)),
        }
    }
}

impl SmartHttp {
    async fn advertisement(&self) -> Result<Reply> {
        let mut url = beneath(&self.url, "info/refs");
        url.set_query(Some("service=git-upload-pack"));
        let response = self.send(url, |client, url| client.get(url)).await?;
        if let Some(base) = response
            .url()
            .as_str()
            .split_once("/info/refs")
            .and_then(|(base, _)| base.parse().ok())
        {
            self.redirected.get_or_init(|| base);
        }
        reply(response)
    }

    async fn request(&self, body: Bytes) -> Result<Reply> {
        let url = beneath(
            self.redirected.get().unwrap_or(&self.url),
            "git-upload-pack",
        );
        let post = |client: &Client, url| {
            let request = client
                .post(url)
                .header(CONTENT_TYPE, "application/x-git-upload-pack-request");
            request
                .header(ACCEPT, "application/x-git-upload-pack-result")
                .body(body.clone())
        };
        reply(self.send(url, post).await?)
    }

    async fn send(
        &self,
        url: Url,
        start: impl Fn(&Client, Url) -> RequestBuilder,
    ) -> Result<Response> {
        let response = http::send(url, |client, url, _| {
            let credentials = self
                .credentials
                .as_ref()
                .filter(|_| url.origin() == self.url.origin());
            http::with_credentials(
                start(client, url).header("git-protocol", "version=2"),
                credentials,
            )
        });
        http::successful(response.await?).await
    }
}

fn reply(response: Response) -> Result<Reply> {
    let kind = http::header(&response, CONTENT_TYPE.as_str()).unwrap_or_default();
    if !kind.starts_with("application/x-git-upload-pack") {
        return Err(Error::Unusable(
            "this URL does not answer as a git repository; use the one you would clone".into(),
        ));
    }
    Ok(Reply::new(
        response
            .bytes_stream()
            .map_err(http::transport_error)
            .boxed(),
    ))
}
