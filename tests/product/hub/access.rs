//! What callers on the network can see and do.

use axum::body::{Body, to_bytes};
use axum::http::Request;
use headwater_catalogue::Access;
use headwater_core::{Digest, Secret};
use headwater_testkit::{Github, Repo};
use serde_json::Value;
use tower::ServiceExt;

use super::world::{DAY, TEA, World};
use crate::program::assert_has;

pub async fn call(world: &World, line: &str, headers: &[(&str, &str)], body: &str) -> (u16, Vec<u8>) {
    let (method, path) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(path).header("content-type", "application/json");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let response =
        world.app.public_router().oneshot(request.body(Body::from(body.to_owned())).unwrap()).await.unwrap();
    (response.status().as_u16(), to_bytes(response.into_body(), usize::MAX).await.unwrap().into())
}

async fn get(world: &World, path: &str, headers: &[(&str, &str)]) -> (u16, String) {
    let (status, body) = call(world, &format!("GET {path}"), headers, "").await;
    (status, String::from_utf8_lossy(&body).into())
}

fn secret(text: &str) -> Secret {
    text.to_owned().into()
}

#[tokio::test]
async fn worker_routes_take_only_the_worker_key_and_this_protocol() {
    let mut world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    world.app.catalogue.appoint_operator(&secret("operator")).await.unwrap();
    let worker = r#"{"id": "w", "reads_local_paths": false, "pool": "anonymous", "room": 1}"#;
    let claim = async |world: &World, token: &str, version: &str| {
        let headers = [("authorization", &format!("Bearer {token}")[..]), ("headwater-protocol", version)];
        call(
            world,
            "POST /internal/v1/heartbeat",
            &headers,
            &format!(r#"{{"worker": {worker}, "claims": [], "quotas": []}}"#),
        )
        .await;
        let body = format!(r#"{{"worker": {worker}, "key": "k", "wait": false}}"#);
        let (status, reply) = call(world, "POST /internal/v1/claim", &headers, &body).await;
        (status, String::from_utf8(reply).unwrap().contains(TEA))
    };
    for token in ["", "key"] {
        assert_eq!(claim(&world, token, "1").await, (401, false));
    }
    world.app.worker_key = Some(secret("key"));
    for token in ["", "ke", "operator", Github::TOKEN] {
        assert_eq!(claim(&world, token, "1").await, (401, false));
    }
    assert_eq!(claim(&world, "key", "2").await, (400, false));
    assert_eq!(claim(&world, "key", "1").await, (200, true));
    assert_eq!(get(&world, "/api/v1/sources", &[("authorization", "Bearer key")]).await.0, 401);
}

#[tokio::test]
async fn anonymous_callers_see_only_approved_public_versions() {
    let (world, inside) = (World::with(&["open"]).await, Repo::default());
    inside.skill("inside", "").commit();
    world.sync().await;
    world.sync_of(inside.path().to_str().unwrap()).await;
    world.approve_all().await;
    world.push("unapproved", "").await;

    for path in ["/", "/api/v1/skills"] {
        let (_, page) = get(&world, path, &[]).await;
        assert!(
            page.contains("Explains open") && !page.contains("inside") && !page.contains("unapproved"),
            "{page}"
        );
    }
    for skill in ["local/inside", "github/unapproved"] {
        for path in [
            "/skills/{}",
            "/api/v1/skills/{}",
            "/skills/{}/versions/1.0.0/skill.zip",
            "/skills/{}/.well-known/agent-skills/index.json",
        ] {
            assert_eq!(get(&world, &path.replace("{}", skill), &[]).await.0, 404);
        }
    }
    for path in
        ["reviews", "reviews/1", "sources", "sources/1", "syncs/x", "settings", "settings/limits.files"]
    {
        assert_eq!(get(&world, &format!("/api/v1/{path}"), &[]).await.0, 401);
    }
    for path in [
        "reviews/approve",
        "reviews/reject",
        "reviews/reopen",
        "sources",
        "sources/1",
        "syncs",
        "syncs/x/progress",
        "settings/x",
    ] {
        assert_eq!(call(&world, &format!("POST /api/v1/{path}"), &[], "{}").await.0, 401);
    }
}

#[tokio::test]
async fn a_signed_in_browser_reads_everything_as_text_and_changes_nothing() {
    let world = World::new().await;
    world.repo.file("a/SKILL.md", "---\nname: <script>x\ndescription: <img src=x>\n---\n").commit();
    world.sync().await;
    world.app.catalogue.grant(&secret("link"), Access::Reader, Some(DAY)).await.unwrap();
    let cookie = [("cookie", "other=1; headwater_session=link")];
    assert_eq!(get(&world, "/sign-in/link", &[]).await.0, 303);
    let (_, page) = get(&world, "/", &cookie).await;
    assert!(page.contains("&lt;script&gt;x") && !page.contains("<script") && !page.contains("<img"));
    assert_eq!(call(&world, "POST /api/v1/reviews/approve", &cookie, r#"{"ids": [1]}"#).await.0, 401);
    world.clock.advance(DAY);
    assert_eq!(get(&world, "/api/v1/reviews", &cookie).await.0, 401);
}

#[tokio::test]
async fn the_index_names_a_stable_zip_within_the_limits_of_clients() {
    let world = World::new().await;
    world
        .repo
        .file("a/SKILL.md", format!("---\nname: Long One\ndescription: x{}\n---\n", "🍵".repeat(600)))
        .commit();
    world.sync().await;
    world.approve_all().await;
    let path = "/skills/github/long-one/.well-known/agent-skills/index.json";
    let (_, index) = get(&world, path, &[]).await;
    let entry = &serde_json::from_str::<Value>(&index).unwrap()["skills"][0];
    assert_eq!(entry["description"].as_str().unwrap().encode_utf16().count(), 1023);
    let url =
        url::Url::parse(&format!("http://hub{path}")).unwrap().join(entry["url"].as_str().unwrap()).unwrap();
    let (_, zip) = call(&world, &format!("GET {}", url.path()), &[], "").await;
    assert_eq!(entry["digest"], format!("sha256:{}", Digest::of(zip)));

    world.push("b", "").await;
    assert_eq!(get(&world, path, &[]).await.1, index);
    assert_has(get(&world, "/.well-known/agent-skills/index.json", &[]).await, "(404");
}
