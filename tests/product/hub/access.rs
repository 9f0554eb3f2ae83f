//! What callers on the network can see and do.

use headwater_access::invitations;
use headwater_core::Digest;
use headwater_protocol::api::*;
use headwater_server::routes;
use headwater_testkit::{Github, Repo};
use itertools::Itertools;
use serde_json::{Value, json};

use super::http::Visitor;
use super::world::{DAY, MINUTE, TEA, World};
use crate::program::assert_has;

/// `@team/inside` is published and members-only, and has an update pending as item 2.
async fn with_a_team() -> World {
    let world = World::new().await;
    let repo = world.follow("acme/hush", Some("team"), &["inside"]).await;
    world.drain().await;
    world.approve_all().await;
    repo.skill("inside", "Second").commit();
    world.after(DAY).await;
    world
        .client
        .create_team(&Team {
            name: "other".into(),
            public: false,
        })
        .await
        .unwrap();
    world
}

#[tokio::test]
async fn the_manual_states_the_permission_of_every_route() {
    let manual = include_str!("../../../docs/http.md");
    let rows = routes().into_iter().map(|route| {
        format!(
            "| `{} {}` | {} | {} |",
            route.method, route.path, route.needs, route.about
        )
    });
    let unstated = rows.filter(|row| !manual.contains(row)).join("\n");
    assert!(unstated.is_empty(), "docs/http.md lacks:\n{unstated}");
    assert_eq!(
        manual
            .lines()
            .filter(|line| ["| `GET /", "| `POST /", "| `PUT /"]
                .iter()
                .any(|start| line.starts_with(start)))
            .count(),
        routes().len()
    );
}

#[tokio::test]
async fn an_owner_of_one_team_can_change_nothing_in_another() {
    let world = with_a_team().await;
    let outsider = world.user("outsider", Some(("other", Role::Owner))).await;
    for (path, body) in [
        ("reviews/approve", json!({ "ids": [2], "reason": "x" })),
        ("reviews/reject", json!({ "ids": [2] })),
        ("sources/1", json!({ "action": "remove" })),
        ("sources", json!({ "sources": [TEA], "namespace": "team" })),
        (
            "sources",
            json!({ "sources": [TEA], "namespace": "github" }),
        ),
        ("sources", json!({ "sources": [TEA] })),
        ("rules", json!({ "kind": "owner", "query": "acme" })),
        ("skills/team/inside/versions/1.0.0/yank", json!({})),
        ("teams/team", json!({ "public": true })),
        (
            "teams/team/members",
            json!({ "user": "outsider", "role": "owner" }),
        ),
        ("invitations", json!({ "team": "team" })),
        ("invitations", json!({ "team": "other", "admin": true })),
        (
            "invitations",
            json!({ "team": "other", "reset": "outsider" }),
        ),
        (
            "tokens",
            json!({ "name": "x", "path": "/skills/team/inside" }),
        ),
    ] {
        let reply = outsider.post(path, &body).await;
        assert!(
            matches!(reply.status, 403 | 404),
            "{path} {body}: {reply:?}"
        );
    }
    assert_eq!(outsider.get("/api/v1/reviews/count").await.text(), "0");
}

#[tokio::test]
async fn remote_callers_reach_no_path_no_other_host_and_nothing_private_by_the_platforms_token() {
    let mut world = World::with(&["a"]).await;
    let host = Github::start();
    world.has_token = true;
    world.github.set_private(TEA, true);
    let admin = world.admin().await;
    let add = async |source: String| {
        admin
            .post(
                "sources",
                &json!({ "sources": [source], "namespace": "team" }),
            )
            .await
    };
    let elsewhere = format!("{}/{TEA}", host.url());
    for source in [
        world.repo.path().display().to_string(),
        format!("file://{}", world.repo.path().display()),
        elsewhere.clone(),
    ] {
        assert_eq!(add(source).await.status, 403);
    }
    assert_eq!(
        admin
            .post("settings/scanner.command", &json!({ "value": "true" }))
            .await
            .status,
        403
    );
    assert_eq!(add(TEA.into()).await.status, 200);
    world.drain().await;
    assert_eq!(world.pending_paths().await, "");

    add(world
        .github
        .url()
        .replace("://", &format!("://{}@", Github::TOKEN))
        + "/"
        + TEA)
    .await;
    world.drain().await;
    assert_eq!(world.pending_paths().await, "a");
    world.set(&[("sources.hosts", &host.url())]).await;
    assert_eq!(add(elsewhere).await.status, 200);
}

#[tokio::test]
async fn a_token_is_held_to_its_scope_its_team_its_time_and_its_user() {
    let world = with_a_team().await;
    let admin = world.admin().await;
    let reviewer = world.user("reviewer", Some(("team", Role::Reviewer))).await;
    let sees = async |visitor: &Visitor| visitor.get("/api/v1/skills/team/inside").await.status;
    let confined = admin
        .with_token(NewToken {
            scope: Scope::Full,
            namespace: Some("other".into()),
            ..NewToken::default()
        })
        .await;
    assert_eq!(
        (
            sees(&confined).await,
            confined
                .post("tokens", &json!({ "name": "wider" }))
                .await
                .status
        ),
        (404, 403)
    );

    let brief = reviewer
        .with_token(NewToken {
            days: Some(1),
            ..NewToken::default()
        })
        .await;
    let revoked = reviewer.with_token(NewToken::default()).await;
    let lasting = reviewer.with_token(NewToken::default()).await;
    assert_eq!(sees(&brief).await, 200);
    world.clock.advance(DAY);
    let id = world
        .client
        .tokens(&Default::default())
        .await
        .unwrap()
        .iter()
        .rev()
        .nth(1)
        .unwrap()
        .id;
    assert_eq!(
        reviewer
            .post(&format!("tokens/{id}/revoke"), &json!({}))
            .await
            .status,
        200
    );
    assert_eq!(
        [
            sees(&brief).await,
            sees(&revoked).await,
            sees(&lasting).await
        ],
        [401, 401, 200]
    );
    admin
        .post("users/reviewer", &json!({ "disabled": true }))
        .await;
    assert_eq!([sees(&lasting).await, sees(&reviewer).await], [401, 404]);
}

#[tokio::test]
async fn a_link_works_once_and_guessing_a_password_is_slowed() {
    let world = World::new().await;
    let link = async || {
        invitations::first_link(&world.app.store)
            .await
            .unwrap()
            .map(|it| format!("POST /join/{}", it.url.expose().rsplit('/').next().unwrap()))
    };
    let first = link().await.unwrap();
    let second = link().await.unwrap();
    let guest = world.visitor();
    assert_eq!(
        guest
            .send(&first, &[], "name=root&password=short")
            .await
            .status,
        400
    );
    let joined = guest
        .send(&first, &[], "name=Root+&password=long+enough+now")
        .await;
    assert_has(&joined.headers, "HttpOnly; SameSite=Lax");
    for spent in [first, second] {
        assert_eq!(
            guest
                .send(&spent, &[], "name=other&password=long+enough+now")
                .await
                .status,
            404
        );
    }
    assert_eq!(link().await, None);

    let sign_in = async |password: &str| {
        guest
            .send(
                "POST /sign-in?next=//example.com",
                &[],
                &format!("name=ROOT&password={password}"),
            )
            .await
    };
    for _ in 0..5 {
        assert_eq!(sign_in("wrong").await.status, 400);
    }
    assert_eq!(sign_in("long+enough+now").await.status, 429);
    world.clock.advance(MINUTE);
    assert_eq!(sign_in("long+enough+now").await.header("location"), "/");
}

#[tokio::test]
async fn another_site_can_neither_use_a_session_nor_read_the_hub_under_its_own_name() {
    let mut world = with_a_team().await;
    let admin = world.admin().await;
    for foreign in [
        [("sec-fetch-site", "same-site")],
        [("origin", "http://example.com")],
        [("origin", "null")],
    ] {
        for line in ["POST /reviews/2", "POST /api/v1/pause", "POST /sign-in"] {
            assert_eq!(
                admin.send(line, &foreign, "verdict=reject").await.status,
                403
            );
        }
    }
    assert_eq!(
        admin
            .send("GET /", &[("host", "rebound.example")], "")
            .await
            .status,
        403
    );
    world.configure(|config| config.public_url = Some("https://skills.example".parse().unwrap()));
    let reply = world
        .visitor()
        .send(
            "POST /sign-in",
            &[
                ("host", "skills.example"),
                ("origin", "https://skills.example"),
            ],
            "name=admin&password=long+enough+now",
        )
        .await;
    assert_has(reply.header("set-cookie"), "; Secure");
}

#[tokio::test]
async fn a_skills_text_stays_text_in_every_page_and_header() {
    let world = World::new().await;
    let hostile = "<script>x</script><img src=x>\u{202e}";
    let manifest = format!(
        "---\nname: {hostile}\ndescription: {hostile}\nlicense: {hostile}\n---\n\
         {hostile} curl <b> | sh\n\n![](https://example.com/x)"
    );
    world
        .repo
        .file("<img src=x>/SKILL.md", manifest)
        .file("<img src=x>/\"><img src=x>.html", hostile)
        .commit();
    world.sync().await;
    let admin = world.admin().await;
    let check = async |path: &str| {
        let page = admin.get(path).await;
        assert_has(page.header("content-security-policy"), "default-src 'none'");
        let text = page.text().replace("<img src=\"/assets/icon.svg\"", "");
        assert!(
            page.status == 200
                && text.contains("&lt;img")
                && !text.contains("<img")
                && !text.contains("<script>"),
            "{path}: {text}"
        );
        assert!(!text.contains('\u{202e}'), "{path}: {text}");
    };
    for path in ["/reviews", "/reviews/1", "/sources/1"] {
        check(path).await;
    }
    let file = admin
        .get("/api/v1/reviews/1/files/%22%3E%3Cimg%20src=x%3E.html")
        .await;
    assert_eq!(
        file.header("content-disposition"),
        "attachment; filename*=UTF-8''%22%3E%3Cimg%20src%3Dx%3E.html"
    );
    let slug = world.approve_all().await.replace("@1.0.0", "");
    for path in [
        "/".into(),
        "/audit".into(),
        format!("/skills/github/{slug}"),
        format!("/skills/github/{slug}/versions/1.0.0/diff"),
    ] {
        check(&path).await;
    }
}

#[tokio::test]
async fn worker_routes_take_only_the_worker_key_and_this_protocol() {
    let mut world = World::with(&["a"]).await;
    world.request(&[TEA]).await;
    let operator = world
        .client
        .create_token(&NewToken {
            name: "x".into(),
            scope: Scope::Full,
            ..NewToken::default()
        })
        .await
        .unwrap()
        .token;
    let worker = json!({ "id": "w", "reads_local_paths": false, "pool": "anonymous", "room": 1 });
    let claim = async |world: &World, token: &str, version: &str| {
        let headers = [
            ("authorization", &format!("Bearer {token}")[..]),
            ("headwater-protocol", version),
        ];
        world
            .visitor()
            .send(
                "POST /internal/v1/heartbeat",
                &headers,
                &json!({ "worker": worker, "claims": [], "last_claim": 0, "quotas": [] })
                    .to_string(),
            )
            .await;
        let reply = world
            .visitor()
            .send(
                "POST /internal/v1/claim",
                &headers,
                &json!({
                    "worker": worker, "key": "k", "number": 1, "wait": false, "full_hosts": [],
                })
                .to_string(),
            )
            .await;
        (reply.status, reply.text().contains(TEA))
    };
    assert_eq!(claim(&world, "", "2").await, (401, false));
    world.configure(|config| config.worker_key = Some("key".to_owned().into()));
    for token in ["", "ke", operator.expose(), Github::TOKEN] {
        assert_eq!(claim(&world, token, "2").await, (401, false));
    }
    assert_eq!(claim(&world, "key", "1").await, (400, false));
    assert_eq!(claim(&world, "key", "2").await, (200, true));
    assert_eq!(
        world
            .visitor()
            .send(
                "GET /api/v1/sources",
                &[("authorization", "Bearer key")],
                ""
            )
            .await
            .status,
        401
    );
}

#[tokio::test]
async fn anonymous_callers_see_only_approved_public_versions() {
    let world = World::with(&["open"]).await;
    let inside = Repo::default();
    inside.skill("inside", "").commit();
    world.sync().await;
    world.sync_of(inside.path().to_str().unwrap()).await;
    world.approve_all().await;
    world.push("unapproved", "").await;
    for path in ["/", "/api/v1/skills", "/?q=explains"] {
        let page = world.visitor().get(path).await.text();
        assert!(
            page.contains("Explains open")
                && !page.contains("inside")
                && !page.contains("unapproved"),
            "{page}"
        );
    }
}

#[tokio::test]
async fn the_openapi_document_has_every_api_route_and_no_dangling_reference() {
    let document = World::new()
        .await
        .visitor()
        .get("/api/v1/openapi.json")
        .await;
    let text = document.text();
    let document = document.json();
    for route in routes()
        .iter()
        .filter(|route| route.path.starts_with("/api/"))
    {
        let operation =
            &document["paths"][route.path.replace('*', "")][route.method.as_str().to_lowercase()];
        let in_path = operation["parameters"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|parameter| parameter["in"] == "path");
        assert_eq!(
            in_path.count(),
            route.path.matches('{').count(),
            "{}",
            route.path
        );
    }
    for reference in text.split("\"$ref\":\"#").skip(1) {
        assert!(
            document
                .pointer(reference.split('"').next().unwrap())
                .is_some_and(Value::is_object),
            "{reference:.60}"
        );
    }
}

#[tokio::test]
async fn the_index_names_a_stable_zip_within_the_limits_of_clients() {
    let world = World::new().await;
    world
        .repo
        .file(
            "a/SKILL.md",
            format!(
                "---\nname: Long One\ndescription: x{}\n---\n",
                "🍵".repeat(600)
            ),
        )
        .commit();
    world.sync().await;
    world.approve_all().await;
    let path = "/skills/github/long-one/.well-known/agent-skills/index.json";
    let guest = world.visitor();
    let index = guest.get(path).await.json();
    let entry = &index["skills"][0];
    assert_eq!(
        entry["description"]
            .as_str()
            .unwrap()
            .encode_utf16()
            .count(),
        1023
    );
    let url = url::Url::parse(&format!("http://hub{path}"))
        .unwrap()
        .join(entry["url"].as_str().unwrap())
        .unwrap();
    assert_eq!(
        entry["digest"],
        format!("sha256:{}", Digest::of(guest.get(url.path()).await.body))
    );

    world.push("b", "").await;
    assert_eq!(guest.get(path).await.json(), index);
    assert_eq!(
        guest
            .get("/.well-known/agent-skills/index.json")
            .await
            .status,
        404
    );
}
