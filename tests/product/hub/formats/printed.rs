//! All that a release printed and answered is still so.

use std::collections::BTreeMap;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use headwater_core::Digest;
use headwater_server::{App, Config};
use headwater_store::fit_path;
use headwater_upstream::github::Github;
use serde::Deserialize;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::fixture::Fixture;

/// The items of format 1 that were yanked. The release named their approval as the last decision.
const YANKED_ITEMS: [i64; 6] = [5, 7, 13, 14, 19, 22];
const CLOSED_UPDATES: [i64; 8] = [13, 14, 16, 18, 19, 21, 23, 26];
/// A frozen source falls due as the days pass, and then waits for a worker.
const FIELDS_OF_THE_DAY: [&str; 2] = ["waits_for", "last_used_at"];

/// A request, and the answer that it got.
#[derive(Debug, Default, Deserialize)]
struct Exchange {
    method: String,
    path: String,
    headers: BTreeMap<String, String>,
    body: String,
    status: u16,
    /// The JSON of the answer, or the hash of one that is not JSON.
    reply: Option<Value>,
}

struct Answer {
    status: u16,
    body: Vec<u8>,
}

impl Answer {
    fn as_recorded(&self) -> Value {
        let hash = json!({ "sha256": Digest::of(&self.body) });
        serde_json::from_slice(&self.body).unwrap_or(hash)
    }
}

/// Fields may be added, but none may change or go.
fn note_differences(place: &str, then: &Value, now: &Value, found: &mut Vec<String>) {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            for (key, then) in then {
                match now.get(key) {
                    Some(_) if FIELDS_OF_THE_DAY.contains(&key.as_str()) => {}
                    Some(now) => note_differences(&format!("{place}.{key}"), then, now, found),
                    None => found.push(format!("{place}.{key} is gone")),
                }
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            for (index, (then, now)) in then.iter().zip(now).enumerate() {
                note_differences(&format!("{place}[{index}]"), then, now, found);
            }
        }
        _ if then != now => found.push(format!("{place} was {then}, and is {now}")),
        _ => {}
    }
}

fn assert_prints(hub: &Fixture, commands: &Value) {
    let mut found = Vec::new();
    for (line, then) in commands.as_object().unwrap() {
        let mut now = hub.shell.json(line);
        if line == "config list" {
            // Settings may be added too.
            let keys = then.as_array().unwrap().iter().map(|one| &one["key"]);
            let is_old = |one: &Value| keys.clone().any(|key| *key == one["key"]);
            now.as_array_mut().unwrap().retain(is_old);
        }
        note_differences(line, then, &now, &mut found);
    }
    assert_eq!(found, [""; 0]);
    hub.shell.ok("check");
}

async fn router_of(hub: &Fixture) -> Router {
    let github = Github::at("https://github.example".parse().unwrap(), None);
    App::new(hub.store().await, github, Config::default()).public_router()
}

async fn send(router: &Router, exchange: &Exchange) -> Answer {
    let mut request = Request::builder()
        .method(&*exchange.method)
        .uri(&exchange.path);
    for (name, value) in &exchange.headers {
        request = request.header(name, value);
    }
    let request = request.body(Body::from(exchange.body.clone())).unwrap();
    let response = router.clone().oneshot(request).await.unwrap();
    Answer {
        status: response.status().as_u16(),
        body: to_bytes(response.into_body(), usize::MAX)
            .await
            .unwrap()
            .into(),
    }
}

async fn assert_answers(hub: &Fixture) {
    let router = router_of(hub).await;
    let printed = hub.printed();
    let mut found = Vec::new();
    for exchange in Vec::<Exchange>::deserialize(&printed["requests"]).unwrap() {
        let answer = send(&router, &exchange).await;
        let place = format!("{} {:?}", exchange.path, exchange.headers);
        note_differences(
            &place,
            &json!(exchange.status),
            &json!(answer.status),
            &mut found,
        );
        if let Some(then) = &exchange.reply {
            note_differences(&place, then, &answer.as_recorded(), &mut found);
        }
    }
    for (name, commit) in printed["marketplaces"].as_object().unwrap() {
        let listing = Exchange {
            method: "GET".into(),
            path: format!("/marketplace/{name}/info/refs?service=git-upload-pack"),
            headers: [("authorization".into(), "Bearer token-of-ana".into())].into(),
            ..Exchange::default()
        };
        let branches = String::from_utf8(send(&router, &listing).await.body).unwrap();
        // That of a collection has gained a plugin, which holds all of its skills.
        let is_as_it_was = branches.contains(commit.as_str().unwrap());
        if !branches.contains("refs/heads/main") || is_as_it_was == name.contains('/') {
            found.push(format!("{name} was at {commit}, and has {branches}"));
        }
    }
    assert_eq!(found, [""; 0]);
}

/// Migrates the hub of format 1, and records its answers to the same commands and requests.
async fn freeze_as(archive: &str) {
    let hub = Fixture::unpack("1/full/sqlite", None);
    let mut printed = hub.printed();
    for (line, output) in printed["commands"].as_object_mut().unwrap() {
        *output = hub.shell.json(line);
    }
    // Requests mark tokens as used, so they go to a copy.
    let copy = Fixture::unpack("1/full/sqlite", None);
    let router = router_of(&copy).await;
    for request in printed["requests"].as_array_mut().unwrap() {
        let exchange = Exchange::deserialize(&*request).unwrap();
        if exchange.reply.is_some() {
            request["reply"] = send(&router, &exchange).await.as_recorded();
        }
    }
    hub.pack(archive, &printed);
}

/// Cuts each name and path to what both databases can index.
fn shorten(value: &mut Value) {
    match value {
        Value::Array(values) => {
            for value in values {
                shorten(value);
            }
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                match (key.as_str(), value) {
                    ("name", Value::String(name)) => name.truncate(256),
                    ("path", Value::String(path)) => *path = fit_path(path),
                    (_, value) => shorten(value),
                }
            }
        }
        _ => {}
    }
}

#[tokio::test]
async fn format_1_prints_and_answers_as_the_release_did() {
    for hub in Fixture::each_of_format_1().await {
        let mut commands = hub.printed()["commands"].take();
        for item in YANKED_ITEMS {
            let shown = commands[format!("review show {item}")]
                .as_object_mut()
                .unwrap();
            assert_eq!(shown["state"], "yanked");
            shown.retain(|key, _| !["decided_at", "decided_by", "reason"].contains(&key.as_str()));
        }
        // The release showed a closed update whole, and not against its base.
        for item in CLOSED_UPDATES {
            let shown = commands[format!("review show {item}")].as_object_mut();
            shown.unwrap().remove("diff");
        }
        // The release was silent about a source's failed packages.
        commands["source list"][0]["reason"] = "1 of its packages failed".into();
        commands["source show 1"]["reason"] = "1 of its packages failed".into();
        assert_prints(&hub, &commands);
        assert_answers(&hub).await;
    }
}

#[tokio::test]
async fn format_2_prints_and_answers_as_it_did() {
    if std::env::var_os("HEADWATER_TEST_FREEZE").is_some() {
        freeze_as("2/sqlite").await;
    }
    for hub in Fixture::each_in("2/sqlite") {
        assert_prints(&hub, &hub.printed()["commands"]);
        assert_answers(&hub).await;
    }
}

#[test]
fn a_name_and_a_path_too_long_for_postgres_are_shortened() {
    for hub in Fixture::each_in("1/full/long") {
        let mut commands = hub.printed()["commands"].take();
        shorten(&mut commands);
        assert_prints(&hub, &commands);
        hub.shell
            .run("review approve 4 --reason read")
            .exits(0)
            .says("@local/deep@1.0.1");
    }
}

#[tokio::test]
async fn the_passwords_and_links_of_format_1_let_people_in() {
    for hub in Fixture::each_of_format_1().await {
        let router = router_of(&hub).await;
        let is_let_in = async |path: &str, name: &str, password: &str| {
            let headers = [
                (
                    "content-type".into(),
                    "application/x-www-form-urlencoded".into(),
                ),
                ("sec-fetch-site".into(), "same-origin".into()),
            ];
            let form = Exchange {
                method: "POST".into(),
                path: path.into(),
                headers: headers.into(),
                body: format!("name={name}&password={password}"),
                ..Exchange::default()
            };
            send(&router, &form).await.status == 303
        };
        assert!(is_let_in("/sign-in", "ana", "password-of-ana").await);
        assert!(!is_let_in("/sign-in", "ana", "password-of-bo").await);
        assert!(!is_let_in("/sign-in", "ed", "password-of-ed").await);
        assert!(is_let_in("/join/reset-link", "bo", "another-password").await);
        assert!(is_let_in("/sign-in", "bo", "another-password").await);
        assert!(is_let_in("/join/open-invitation", "flo", "password-of-flo").await);
        let members = hub.shell.json("team members platform");
        assert_eq!(members[2]["user"], "flo", "{members}");
        assert_eq!(members[2]["role"], "reviewer");
    }
}
