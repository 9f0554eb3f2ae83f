//! Every page of a large hub, as its super admin sees it.

use axum::body::{Body, to_bytes};
use axum::http::Request;
use headwater_protocol::api::{NewToken, Scope};
use tower::ServiceExt;

use crate::estate::Estate;
use crate::timing::{latency, time};

/// `#` is another number in each call.
const PATHS: [&str; 31] = [
    "/",
    "/?after=github/kind5-tool#",
    "/?source=bench/r1#",
    "/?namespace=local",
    "/?q=tool#",
    "/?q=documents",
    "/?q=kind3+area2+topic1#",
    "/?q=%E6%96%87%E6%A1%A3",
    "/?q=topi",
    "/?q=documents&source=bench/r1#",
    "/skills/github/kind1-tool1-1",
    "/skills/github/kind1-tool1-1/versions",
    "/skills/github/kind1-tool1-1/versions/1.0.0/diff",
    "/reviews",
    "/reviews?name=tool99#",
    "/reviews?after=11980#",
    "/reviews?only=updates",
    "/reviews?only=flagged",
    "/reviews/11000#",
    "/requests",
    "/policy",
    "/sources",
    "/sources?name=r999#",
    "/sources/1#",
    "/discovery",
    "/runs",
    "/overview",
    "/teams",
    "/audit",
    "/settings",
    "/account",
];

pub async fn run(postgres: Option<&str>) {
    let estate = Estate::new(12_001, postgres).await;
    estate.add_items(100_000, 20_000).await;
    // The first search makes the indexes.
    time(estate.command().args(["skill", "search", "documents"]));
    estate.settle().await;
    let token = estate
        .client
        .create_token(&NewToken {
            name: "bench".into(),
            scope: Scope::Full,
            ..NewToken::default()
        })
        .await
        .unwrap()
        .token;
    let router = estate.app.public_router();
    println!("\n| At 100,000 skills and 20,000 pending items | Median | p95 |\n|---|--:|--:|");
    for path in PATHS {
        latency(&format!("`{path}`"), async |n| {
            let request = Request::get(path.replace('#', &(n % 10).to_string()))
                .header("authorization", format!("Bearer {}", token.expose()));
            let response = router
                .clone()
                .oneshot(request.body(Body::empty()).unwrap())
                .await
                .unwrap();
            assert_eq!(response.status(), 200, "{path}");
            to_bytes(response.into_body(), usize::MAX).await.unwrap();
        })
        .await;
    }
}
