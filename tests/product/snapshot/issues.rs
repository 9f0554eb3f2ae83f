use std::sync::{Arc, Mutex};

use axum::response::IntoResponse;
use headwater_testkit::{Github, rate_limited};
use serde_json::{Value, json};

use super::{WEEK, ids, normalize};
use crate::program::Shell;

/// Five issues, a pull request and a comment, two to a page. `before_page` may alter the issues, or refuse.
fn tracker(
    before_page: impl Fn(usize, &mut Vec<Value>) -> bool + Send + Sync + 'static,
) -> (Shell, Github) {
    let (mut shell, github) = (Shell::new(), Github::start());
    github.create("acme/tea");
    shell.variables.insert("GITHUB_SERVER_URL", github.url());
    let post = |id: u64| json!({"id": id, "number": id, "created_at": "2026-09-22T00:00:00Z", "user": {"id": 7, "login": "ana"}, "body": "b"});
    let mut issues: Vec<_> = (1..=6).map(post).collect();
    issues[5]["pull_request"] = json!({});
    let issues = Arc::new(Mutex::new(issues));
    github.intercept(move |request| {
        if request.path.ends_with("/issues/comments") {
            return Some(axum::Json([post(1)]).into_response());
        }
        let page = request
            .query
            .split('&')
            .find_map(|pair| pair.strip_prefix("page="))
            .map_or(1, |page| page.parse().unwrap());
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
    let (rows, evidence) = normalize(&shell, "rows", &format!("issues --input acme/tea {WEEK}"));
    assert_eq!(
        (ids(&rows), &evidence["completeness"]),
        (
            "comment/1 issue/2 issue/3 issue/4 issue/5".into(),
            &json!("complete")
        )
    );
    github.rename("acme/tea", "acme/chai");
    assert_eq!(
        normalize(&shell, "rows", &format!("issues --input acme/chai {WEEK}")).1["source_key"],
        evidence["source_key"]
    );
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
