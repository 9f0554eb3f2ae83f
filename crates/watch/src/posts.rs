//! The `rss` source: the posts that a feed, or a blogwatcher database, shows on the site.

use std::path::Path;

use headwater_core::Time;
use headwater_upstream::feed::Location;
use itertools::Itertools;
use rusqlite::{Connection, OpenFlags};

use crate::Watch;
use crate::heading::parse_time;
use crate::rules::FeedSource;

#[derive(Clone, Debug)]
pub(crate) struct Post {
    /// Equal to its file's; see `site.rs`.
    pub key: String,
    pub url: String,
    pub title: Option<String>,
    pub time: Option<Time>,
}

type Article = (String, Option<String>, Option<Time>);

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
                let base = source
                    .site
                    .join(&format!("{}/", source.site.path().trim_end_matches('/')))
                    .ok();
                let entries = self
                    .within(1, location.read(base.as_ref()))
                    .await?
                    .entries
                    .into_iter();
                entries
                    .filter_map(|e| {
                        Some((
                            e.link.or(e.guid.filter(|guid| guid.starts_with("http")))?,
                            e.title,
                            e.published.or(e.updated),
                        ))
                    })
                    .collect()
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
    let is_empty = articles.is_empty();
    let post = |(url, title, time): Article| {
        let mut url = source.site.join(&url).ok()?;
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
    if posts.is_empty() && !is_empty {
        return Err("none of its posts is on `site`; check that in the rules".into());
    }
    Ok(posts)
}

/// `is_read` is shared with other readers, so it is no cursor.
fn blogwatcher_articles(path: &Path) -> rusqlite::Result<Vec<Article>> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut query = db.prepare("SELECT url, title, CAST(COALESCE(published_date, discovered_date) AS TEXT) FROM articles ORDER BY id DESC")?;
    let time = |text: Option<String>| parse_time(&text?);
    query
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?, time(row.get(2)?))))?
        .collect()
}
