//! A GitHub repository's issues and their comments, without pull requests.

mod list;
mod post;

use std::collections::BTreeMap;

use headwater_core::{Failure, Result};
use headwater_upstream::github::Github;
use headwater_upstream::{Address, Error, Place};
use list::{List, Reach};

use crate::export::Proof;
use crate::{Export, Window};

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
    // GitHub would list only the pull requests, and so every issue would seem deleted.
    if repository.has_issues == Some(false) {
        return Err(Failure::new(format!("{name} has its issues turned off"))
            .hint("Turn them on in the repository's settings; GitHub hides them until then"));
    }

    let mut rows = Vec::new();
    let mut doubt = None;
    for (kind, path) in [
        ("issue", "issues?state=all&"),
        ("comment", "issues/comments?"),
    ] {
        let mut list = List {
            github: &github,
            path: format!("repos/{}/{path}", repository.full_name),
            window,
            posts: BTreeMap::new(),
        };
        let reach = list.read().await;
        for post in list
            .posts
            .values()
            .filter(|post| !post.is_on_pull_request())
        {
            rows.push(post.row(kind)?);
        }
        match reach {
            Ok(Reach::Whole) => {}
            Ok(Reach::KeptShifting) => {
                doubt = Some("the pages kept shifting while they were read".into())
            }
            Ok(Reach::CutAt(time)) => {
                doubt = Some(format!(
                    "GitHub lists no {kind} after {time}, though there may be more"
                ))
            }
            Err(limit @ Error::RateLimited { .. }) => {
                doubt = Some(format!("GitHub's rate limit cut it short: {limit}"));
                break;
            }
            Err(error) => {
                return Err(
                    Failure::new(format!("{name}: {error}")).hint("Nothing was written; try again")
                );
            }
        }
    }

    let key = match github.server.host_str() {
        Some("github.com") | None => format!("github:{}", repository.id),
        Some(host) => format!("github:{host}:{}", repository.id),
    };
    let mut export = Export::new("github", key, window, window.capture_of([]), rows)?;
    export.proof = match doubt {
        Some(doubt) => Proof::partial(doubt),
        None => Proof::complete("every page was read"),
    };
    Ok(export)
}
