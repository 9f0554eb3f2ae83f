//! The `rss` source: the posts that a feed, or a blogwatcher database, shows on the site.

use std::path::Path;

use headwater_core::Time;
use headwater_upstream::feed::{Entry, Location};
use itertools::Itertools;
use rusqlite::{Connection, OpenFlags};

use crate::Watch;
use crate::heading::parse_time;
use crate::rules::FeedSource;

/// A page that the site has published.
#[derive(Clone, Debug)]
pub(crate) struct Post {
    /// Equal to its file's; see `site.rs`.
    pub key: String,
    pub url: String,
    pub title: Option<String>,
    pub time: Option<Time>,
}

/// An item as its source gives it, which may be on another site or on none.
struct Article {
    link: Option<String>,
    title: Option<String>,
    time: Option<Time>,
}

impl From<Entry> for Article {
    fn from(entry: Entry) -> Self {
        let permalink = entry.guid.filter(|guid| guid.starts_with("http"));
        Self {
            link: entry.link.or(permalink),
            title: entry.title,
            time: entry.published.or(entry.updated),
        }
    }
}

impl Watch {
    pub(crate) async fn read_posts(&self) -> Result<Vec<Post>, String> {
        let source = self
            .rules
            .sources
            .rss
            .as_ref()
            .ok_or("the rules have no `rss` source")?;
        let beside = |path: &Path| {
            self.folder
                .join(&*shellexpand::tilde(&path.to_string_lossy()))
        };
        let articles = match (&source.feed, &source.blogwatcher) {
            (Some(feed), _) => {
                let location = match Location::parse(feed).map_err(|error| error.to_string())? {
                    Location::File(path) => Location::File(beside(&path)),
                    web => web,
                };
                // Without its last slash, a base path would drop out of relative links.
                let folder = format!("{}/", source.site.path().trim_end_matches('/'));
                let base = source.site.join(&folder).ok();
                let feed = self.within(1, location.read(base.as_ref())).await?;
                feed.entries.into_iter().map(Article::from).collect()
            }
            (None, database) => {
                let path = beside(database.as_deref().unwrap_or_default().as_ref());
                blogwatcher_articles(&path)
                    .map_err(|cause| format!("{}: {cause}", path.display()))?
            }
        };
        on_the_site(articles, source)
    }
}

fn on_the_site(articles: Vec<Article>, source: &FeedSource) -> Result<Vec<Post>, String> {
    if articles.is_empty() {
        return Ok(Vec::new());
    }
    if articles.iter().all(|article| article.link.is_none()) {
        return Err("none of its items has a link, so none can be matched to a page".into());
    }
    let post = |Article { link, title, time }| {
        let mut url = source.site.join(&link?).ok()?;
        url.set_query(None);
        url.set_fragment(None);
        url.set_username("")
            .and_then(|()| url.set_password(None))
            .ok()?;
        Some(Post {
            key: source.key_of_url(url.as_str())?,
            url: url.into(),
            title,
            time,
        })
    };
    let posts = articles
        .into_iter()
        .filter_map(post)
        .unique_by(|post| post.key.clone())
        .collect_vec();
    if posts.is_empty() {
        return Err("none of its posts is on `site`; check that in the rules".into());
    }
    Ok(posts)
}

/// `is_read` is shared with other readers, so it is no cursor.
fn blogwatcher_articles(path: &Path) -> rusqlite::Result<Vec<Article>> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut query = db.prepare(
        "SELECT url, title, CAST(COALESCE(published_date, discovered_date) AS TEXT) AS time
         FROM articles
         ORDER BY id DESC",
    )?;
    let articles = query.query_map([], |row| {
        let time: Option<String> = row.get("time")?;
        Ok(Article {
            link: row.get("url")?,
            title: row.get("title")?,
            time: time.as_deref().and_then(parse_time),
        })
    });
    articles?.collect()
}
