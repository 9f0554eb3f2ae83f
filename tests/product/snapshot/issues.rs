use std::sync::{Arc, Mutex};

use axum::response::IntoResponse;
use headwater_testkit::{Github, rate_limited};
use serde_json::{Value, json};

use super::{Normalized, WEEK, ids, normalize, text};
use crate::program::Shell;

fn repository() -> (Shell, Github) {
    let mut shell = Shell::new();
    let github = Github::start();
    github.create("acme/tea");
    shell.variables.insert("GITHUB_SERVER_URL", github.url());
    (shell, github)
}

fn post(id: u64) -> Value {
    json!({
        "id": id,
        "number": id,
        "created_at": "2026-09-22T00:00:00Z",
        "user": {"id": 7, "login": "ana"},
        "body": "b",
    })
}

fn parameter<'a>(query: &'a str, name: &str) -> Option<&'a str> {
    query
        .split('&')
        .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn page_number(query: &str) -> usize {
    parameter(query, "page").map_or(1, |page| page.parse().unwrap())
}

/// Five issues, a pull request and a comment, two to a page. `before_page` may alter the issues,
/// or refuse.
fn tracker(
    before_page: impl Fn(usize, &mut Vec<Value>) -> bool + Send + Sync + 'static,
) -> (Shell, Github) {
    let (shell, github) = repository();
    let mut issues: Vec<_> = (1..=6).map(post).collect();
    issues[5]["pull_request"] = json!({});
    let issues = Arc::new(Mutex::new(issues));
    github.intercept(move |request| {
        if request.path.ends_with("/issues/comments") {
            return Some(axum::Json([post(1)]).into_response());
        }
        let page = page_number(&request.query);
        let mut issues = request
            .path
            .ends_with("/issues")
            .then(|| issues.lock().unwrap())?;
        if !before_page(page, &mut issues) {
            return Some(rate_limited(403, 0));
        }
        let next = (page * 2 < issues.len()).then(|| {
            [(
                "link",
                format!("<{}?page={}>; rel=\"next\"", request.path, page + 1),
            )]
        });
        Some((next, axum::Json(issues.chunks(2).nth(page - 1))).into_response())
    });
    (shell, github)
}

#[test]
fn a_shifting_page_hides_no_issue_and_a_rename_keeps_the_key() {
    let (shell, github) = tracker(|page, issues| {
        issues.retain(|issue| page == 1 || issue["id"] != 1);
        true
    });
    let Normalized { rows, evidence } =
        normalize(&shell, "rows", &format!("issues --input acme/tea {WEEK}"));
    assert_eq!(
        (ids(&rows), &evidence["completeness"]),
        (
            "comment/1 issue/2 issue/3 issue/4 issue/5".into(),
            &json!("complete")
        )
    );
    github.rename("acme/tea", "acme/chai");
    let renamed = normalize(&shell, "rows", &format!("issues --input acme/chai {WEEK}"));
    assert_eq!(renamed.evidence["source_key"], evidence["source_key"]);
}

#[test]
fn a_rate_limit_makes_it_partial() {
    let (shell, _github) = tracker(|page, _| page == 1);
    let evidence = shell
        .run(&format!(
            "normalize issues --input acme/tea {WEEK} --output rows --json"
        ))
        .exits(4)
        .json();
    assert_eq!(
        (&evidence["completeness"], &evidence["item_count"]),
        (&json!("partial"), &json!(2))
    );
}

/// Serves these pages of comments, for a given `since`, and no issues.
fn comments(pages: impl Fn(&str) -> Vec<Vec<Value>> + Send + Sync + 'static) -> (Shell, Github) {
    let (shell, github) = repository();
    github.intercept(move |request| {
        if !request.path.ends_with("/issues/comments") {
            return request
                .path
                .ends_with("/issues")
                .then(|| "[]".into_response());
        }
        let since = parameter(&request.query, "since").unwrap_or_default();
        let pages = pages(since);
        let page = page_number(&request.query);
        let link = format!(
            "<{}?since={since}&page={}>; rel=\"next\"",
            request.path,
            page + 1
        );
        let next = (page < pages.len()).then_some([("link", link)]);
        Some((next, axum::Json(&pages[page - 1])).into_response())
    });
    (shell, github)
}

/// 450 comments, a minute apart, of which GitHub lists only the first 200 that are asked for.
fn capped_pages(since: &str) -> Vec<Vec<Value>> {
    let comment = |id: u64| {
        let mut comment = post(id);
        comment["created_at"] = format!("2026-09-22T{:02}:{:02}:00Z", id / 60, id % 60).into();
        comment
    };
    let asked_for = (0..450)
        .map(comment)
        .filter(|comment| text(&comment["created_at"]) >= since);
    let listed: Vec<_> = asked_for.take(200).collect();
    listed.chunks(100).map(Vec::from).collect()
}

#[test]
fn comments_past_the_end_of_a_capped_listing_are_read() {
    let (shell, _github) = comments(capped_pages);
    let Normalized { rows, evidence } = normalize(&shell, "rows", "issues --input acme/tea");
    assert_eq!(rows.len(), 450);
    assert_eq!(evidence["completeness"], "complete");
}

#[test]
fn a_cap_that_cannot_be_passed_makes_it_partial() {
    let (shell, _github) = comments(|_| capped_pages(""));
    shell
        .run("normalize issues --input acme/tea --output rows")
        .exits(4)
        .says("partial: GitHub lists no comment after 2026-09-22T03:19:00.000Z");
}

#[test]
fn an_empty_page_is_not_the_end() {
    let (shell, _github) = comments(|_| vec![vec![post(1), post(2)], vec![], vec![post(3)]]);
    let rows = normalize(&shell, "rows", "issues --input acme/tea").rows;
    assert_eq!(ids(&rows), "comment/1 comment/2 comment/3");
}

#[test]
fn issues_that_are_turned_off_are_not_taken_for_deleted() {
    let (shell, github) = repository();
    github.intercept(|request| {
        let reply = if request.path.ends_with("/acme/tea") {
            json!({"id": 1, "full_name": "acme/tea", "private": false, "has_issues": false})
        } else {
            json!([])
        };
        Some(axum::Json(reply).into_response())
    });
    shell
        .run("normalize issues --input acme/tea")
        .exits(1)
        .says("has its issues turned off");
}
