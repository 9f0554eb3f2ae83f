//! RSS, Atom and JSON Feed. A feed is a sliding window: what it lacks may well exist.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use feed_rs::model::{self, Link};
use feed_rs::parser::Builder;
use flate2::read::MultiGzDecoder;
use headwater_core::{Credentials, Time};
use url::Url;

use crate::address::take_credentials;
use crate::{Error, Result, http};

const LARGEST: usize = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub enum Location {
    File(PathBuf),
    Web {
        url: Url,
        credentials: Option<Credentials>,
    },
}

#[derive(Debug)]
pub struct Feed {
    /// Where it says that it lives, or else its site, or its id.
    pub home: Option<String>,
    pub site: Option<Url>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub guid: Option<String>,
    /// Absolute, unless there is nothing to resolve it against.
    pub link: Option<String>,
    pub title: Option<String>,
    pub published: Option<Time>,
    pub updated: Option<Time>,
    pub summary: Option<String>,
    pub content: Option<String>,
    pub author_id: Option<String>,
    pub author_name: Option<String>,
    pub enclosures: Vec<String>,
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

    /// Relative links are resolved against `site`, or the feed's own address, or the site that it names.
    pub async fn read(&self, site: Option<&Url>) -> Result<Feed> {
        match self {
            Self::File(path) => {
                let named =
                    |cause: &dyn Display| Error::Unusable(format!("{}: {cause}", path.display()));
                let bytes = read_file(path).map_err(|cause| named(&cause))?;
                if bytes.len() > LARGEST {
                    return Err(Error::TooLarge(LARGEST as u64));
                }
                parse(&bytes, None, site).map_err(|cause| named(&cause))
            }
            Self::Web { url, credentials } => {
                let download = async {
                    let response = http::send(url.clone(), |client, url, same_origin| {
                        http::with_credentials(
                            client.get(url),
                            credentials.as_ref().filter(|_| same_origin),
                        )
                    });
                    let response = http::successful(response.await?).await?;
                    let label = http::header(&response, "content-type")
                        .and_then(|kind| kind.split_once("charset="));
                    let charset = label.and_then(|(_, label)| {
                        Encoding::for_label(label.trim_matches(['"', ';']).as_bytes())
                    });
                    parse(
                        &http::body(response, LARGEST).await?,
                        charset,
                        site.or(Some(url)),
                    )
                };
                let late = |_| {
                    Error::Passing(format!(
                        "{} took over a minute to send the feed",
                        url.authority()
                    ))
                };
                tokio::time::timeout(TIME_LIMIT, download)
                    .await
                    .map_err(late)?
            }
        }
    }
}

/// Stops one byte past the limit.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> = match path.extension() {
        _ if path == "-" => Box::new(io::stdin()),
        Some(suffix) if suffix == "gz" => Box::new(MultiGzDecoder::new(File::open(path)?)),
        _ => Box::new(File::open(path)?),
    };
    let mut bytes = Vec::new();
    input
        .take(LARGEST as u64 + 1)
        .read_to_end(&mut bytes)
        .map(|_| bytes)
}

fn parse(bytes: &[u8], served_as: Option<&'static Encoding>, base: Option<&Url>) -> Result<Feed> {
    let not_a_feed = |cause: &dyn Display| {
        Error::Unusable(format!("not a whole RSS, Atom or JSON feed ({cause})"))
    };
    // The parser would make up ids, some of them at random.
    let parser = || {
        Builder::new()
            .id_generator(|_, _, _| String::new())
            .sanitize_content(false)
            .build()
    };
    // It panics on an XML declaration past its first 64 bytes, so it gets UTF-8 and no declaration.
    let declared = match quick_xml::Reader::from_reader(bytes.trim_ascii_start()).read_event() {
        Ok(quick_xml::events::Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    let (text, charset, is_malformed) = declared
        .or(served_as)
        .unwrap_or(UTF_8)
        .output_encoding()
        .decode(bytes);
    if is_malformed {
        return Err(Error::Unusable(format!(
            "the feed is not valid {}; it must declare its real encoding",
            charset.name()
        )));
    }
    let body = text
        .trim_start()
        .strip_prefix("<?xml ")
        .and_then(|rest| Some(rest.split_once("?>")?.1));
    let parsed = std::panic::catch_unwind(|| parser().parse(body.unwrap_or(&text).as_bytes()));
    let feed = parsed
        .map_err(|_| not_a_feed(&"a stray declaration"))?
        .map_err(|cause| not_a_feed(&cause))?;
    let site = page_link(&feed.links).and_then(|link| Url::parse(link).ok());
    let own = feed
        .links
        .iter()
        .find(|link| link.rel.as_deref() == Some("self"))
        .map(|link| link.href.trim().to_owned());
    let entries = feed
        .entries
        .into_iter()
        .map(|item| entry(item, base.or(site.as_ref())))
        .collect();
    Ok(Feed {
        home: own.or(site.clone().map(Into::into)).or(tidy(&feed.id)),
        site,
        entries,
    })
}

fn page_link(links: &[Link]) -> Option<&str> {
    let is_page = |link: &&Link| {
        link.rel.as_deref().is_none_or(|rel| rel == "alternate") && link.target.is_none()
    };
    links
        .iter()
        .filter(is_page)
        .map(|link| link.href.trim())
        .find(|href| !href.is_empty())
}

fn tidy(text: &str) -> Option<String> {
    Some(if text.contains('\r') {
        text.trim().replace("\r\n", "\n")
    } else {
        text.trim().into()
    })
    .filter(|text| !text.is_empty())
}

fn entry(entry: model::Entry, base: Option<&Url>) -> Entry {
    let resolve = |link: &str| {
        Url::options()
            .base_url(base)
            .parse(link)
            .map_or(link.into(), String::from)
    };
    let text = |text: &Option<model::Text>| tidy(&text.as_ref()?.content);
    let author = entry.authors.first();
    let attached = entry
        .links
        .iter()
        .filter(|link| link.rel.as_deref() == Some("enclosure"))
        .map(|link| resolve(&link.href));
    let media = entry
        .media
        .iter()
        .flat_map(|media| &media.content)
        .filter_map(|file| Some(file.url.as_ref()?.to_string()));
    Entry {
        guid: tidy(&entry.id),
        link: page_link(&entry.links).map(resolve),
        title: text(&entry.title),
        published: entry
            .published
            .map(|time| Time::from_millis(time.timestamp_millis())),
        updated: entry
            .updated
            .map(|time| Time::from_millis(time.timestamp_millis())),
        summary: text(&entry.summary).or_else(|| {
            entry
                .media
                .iter()
                .find_map(|media| text(&media.description))
        }),
        content: entry
            .content
            .as_ref()
            .and_then(|content| tidy(content.body.as_ref()?)),
        author_id: author.and_then(|author| author.email.clone().or(author.uri.clone())),
        author_name: author.and_then(|author| author.name.clone()),
        enclosures: attached.chain(media).collect(),
    }
}
