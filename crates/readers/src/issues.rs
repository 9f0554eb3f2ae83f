//! A GitHub repository's issues and their comments, without pull requests.

use std::collections::BTreeMap;

use headwater_core::{Failure, Result};
use headwater_snapshot::{Completeness, Instant};
use headwater_upstream::github::Github;
use headwater_upstream::{Address, Error, Place};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::row::Row;
use crate::{Export, Window};

const MOST_PASSES: usize = 4;

/// An issue or a comment.
#[derive(Deserialize)]
struct Post {
    id: u64,
    number: Option<u64>,
    issue_url: Option<String>,
    html_url: Option<String>,
    pull_request: Option<IgnoredAny>,
    created_at: Instant,
    updated_at: Option<Instant>,
    user: Option<User>,
    title: Option<String>,
    body: Option<String>,
    state: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    login: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

pub async fn read(github: &Github, input: &str, window: &Window) -> Result<Export> {
    let Ok(Address {
        place: Place::Github(name),
        credentials,
    }) = Address::parse(input, &github.server)
    else {
        return Err(
            Failure::usage("the input is not a GitHub repository").hint("Give it as OWNER/REPO")
        );
    };
    let github = github.clone().signed_in_with(credentials);
    let repository = github
        .repository_named(&name)
        .await
        .map_err(|error| Failure::new(format!("{name}: {error}")))?;
    let (mut rows, mut doubt) = (Vec::new(), None);
    for (kind, list) in [
        ("issue", "issues?state=all&"),
        ("comment", "issues/comments?"),
    ] {
        // `since` is by the time of the last update, so it hides nothing created later.
        let since = window
            .since
            .and_then(|since| Instant::from_unix(since.unix_seconds() - 1, 0));
        let since = since
            .map(|since| format!("&since={}Z", &since.to_string()[..19]))
            .unwrap_or_default();
        let path = format!(
            "repos/{}/{list}sort=created&direction=asc&per_page=100{since}",
            repository.full_name
        );
        let mut posts = BTreeMap::new();
        if doubt.is_none() {
            doubt = match read_until_settled(&github, &path, window, &mut posts).await {
                Ok(settled) => {
                    (!settled).then(|| "the pages kept shifting while they were read".into())
                }
                Err(limit @ Error::RateLimited { .. }) => {
                    Some(format!("GitHub's rate limit cut it short: {limit}"))
                }
                Err(error) => {
                    return Err(Failure::new(format!("{name}: {error}"))
                        .hint("Nothing was written; try again"));
                }
            };
        }
        rows.extend(
            posts
                .values()
                .filter(|post| !post.is_on_pull_request())
                .map(|post| post.row(kind)),
        );
    }
    let host = github
        .server
        .host_str()
        .filter(|host| *host != "github.com")
        .map(|host| format!("{host}:"));
    let key = format!("github:{}{}", host.unwrap_or_default(), repository.id);
    let export = Export::new(
        "github",
        key,
        window,
        window.capture_of([]),
        rows.into_iter().try_collect()?,
    )?;
    Ok(export.judged(doubt.map_or(
        (Completeness::Complete, "every page was read".into()),
        |why| (Completeness::Partial, why),
    )))
}

/// Pages are offsets: when an item goes, the next page's first item moves onto one that was read.
///
/// So a list of several pages is read again, until two passes agree. Says whether they did.
async fn read_until_settled(
    github: &Github,
    path: &str,
    window: &Window,
    posts: &mut BTreeMap<u64, Post>,
) -> Result<bool, Error> {
    let mut before = None;
    for _ in 0..MOST_PASSES {
        let (mut ids, mut pages, mut next) = (Vec::new(), 0, Some(github.api_url(path)));
        while let Some(url) = next {
            let page: Vec<Post>;
            (page, next) = github.page(url).await?;
            pages += 1;
            let is_past_the_end = |post: &Post| {
                window
                    .before
                    .is_some_and(|before| post.created_at >= before)
            };
            next = next.filter(|_| !page.iter().all(is_past_the_end));
            // Those before the interval shift the pages too.
            ids.extend(
                page.iter()
                    .filter(|post| !is_past_the_end(post))
                    .map(|post| post.id),
            );
            posts.extend(
                page.into_iter()
                    .filter(|post| window.contains(post.created_at))
                    .map(|post| (post.id, post)),
            );
        }
        ids.sort_unstable();
        if pages == 1 || before.as_ref() == Some(&ids) {
            posts.retain(|id, _| ids.binary_search(id).is_ok());
            return Ok(true);
        }
        before = Some(ids);
    }
    Ok(false)
}

impl Post {
    fn is_on_pull_request(&self) -> bool {
        self.pull_request.is_some()
            || self
                .html_url
                .as_ref()
                .is_some_and(|url| url.rsplit('/').nth(1) == Some("pull"))
    }

    fn row(&self, kind: &str) -> Result<Row> {
        let number = self
            .number
            .or_else(|| self.issue_url.as_ref()?.rsplit('/').next()?.parse().ok());
        let user = self.user.as_ref();
        let content = json!({
            "kind": kind,
            "number": number,
            "author_id": user.map(|user| user.id.to_string()),
            "title": self.title,
            "content": self.body,
            "state": self.state,
        });
        let labels = json!({
            "author_name": user.map(|user| &user.login),
            "labels": self.labels.iter().map(|label| &label.name).collect_vec(),
            "updated_at": self.updated_at,
            "url": self.html_url,
        });
        Row::new(
            format!("{kind}/{}", self.id),
            Some(self.created_at),
            &content,
            &labels,
        )
    }
}
