//! RSS, Atom and JSON Feed. A feed is a sliding window: what it lacks may well exist.

mod mend;
mod parse;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::Encoding;
use headwater_core::{AtPath, Credentials, Failure};
use headwater_cursor::input;
use parse::parse;
pub use parse::{Entry, Feed};
use url::Url;

use crate::address::take_credentials;
use crate::{Error, Result, http};

const LARGEST: usize = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Where a feed is read from.
#[derive(Clone, Debug)]
pub enum Location {
    File(PathBuf),
    Web {
        url: Url,
        credentials: Option<Credentials>,
    },
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        if !text.contains("://") {
            return Ok(Self::File(text.into()));
        }
        // What does not parse is not echoed: there may be a password in it.
        let unusable = || Error::Unusable("a feed must be an http(s) URL or a file".into());
        let mut url = Url::parse(text.trim()).map_err(|_| unusable())?;
        match url.scheme() {
            "file" => url.to_file_path().map(Self::File).map_err(|()| unusable()),
            "http" | "https" => Ok(Self::Web {
                credentials: take_credentials(&mut url),
                url,
            }),
            _ => Err(unusable()),
        }
    }

    /// Relative links are resolved against `site`, or else the feed's own address, or else the
    /// site that it names.
    pub async fn read(&self, site: Option<&Url>) -> Result<Feed> {
        match self {
            Self::File(path) => read_file(path, site),
            Self::Web { url, credentials } => {
                let download = download(url, credentials.as_ref(), site.unwrap_or(url));
                let late = |_| {
                    let host = url.authority();
                    Error::Passing(format!("{host} took over a minute to send the feed"))
                };
                tokio::time::timeout(TIME_LIMIT, download)
                    .await
                    .map_err(late)?
            }
        }
    }
}

fn read_file(path: &Path, site: Option<&Url>) -> Result<Feed> {
    let unusable = |failure: Failure| Error::Unusable(failure.message);
    let mut file = input::open(path)
        .map_err(unusable)?
        .take(LARGEST as u64 + 1);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).at(path).map_err(unusable)?;
    if bytes.len() > LARGEST {
        return Err(Error::TooLarge(LARGEST as u64));
    }
    parse(&bytes, None, site).at(path).map_err(unusable)
}

async fn download(url: &Url, credentials: Option<&Credentials>, base: &Url) -> Result<Feed> {
    let response = http::send(url.clone(), |client, url, same_origin| {
        http::with_credentials(client.get(url), credentials.filter(|_| same_origin))
    });
    let response = http::successful(response.await?).await?;
    let charset = http::header(&response, "content-type")
        .and_then(|kind| kind.split_once("charset="))
        .and_then(|(_, label)| Encoding::for_label(label.trim_matches(['"', ';']).as_bytes()));
    parse(&http::body(response, LARGEST).await?, charset, Some(base))
}
