//! Steps that the tests of decisions, jobs and faults share.

use std::time::Duration;

use headwater_core::Clock;
use headwater_protocol::api::*;
use headwater_store::{StorageUrls, Store, sql};
use headwater_testkit::skill_md;
use itertools::Itertools;

use super::desk::DATA;
use super::http::{Reply, Visitor};
use super::world::World;
use crate::program::Shell;

/// What both databases say of a row that [`refuse`] keeps out.
pub const REFUSAL: &str = "refused_by_the_test";

/// A `scanner.command` that has a high finding for every skill.
pub const FINDS_FAULT: &str = concat!(
    r#"echo '{"runs": [{"results": ["#,
    r#"{"ruleId": "R1", "level": "error", "message": {"text": "bad"}}]}]}'"#,
);

/// `@github/a` has one version for each body, from 1.0.0 up.
pub async fn with_versions(bodies: &[&str]) -> World {
    let world = World::new().await;
    for body in bodies {
        world.push("a", body).await;
        world.approve_all().await;
    }
    world
}

pub fn version(number: &str) -> SkillRef {
    format!("@github/a@{number}").parse().unwrap()
}

pub async fn yank(world: &World, number: &str) {
    let reason = Some("harmful".into());
    world.client.yank(&version(number), reason).await.unwrap();
}

/// A request about `target`, whose reason is `steals keys`.
pub fn take_back(target: &str) -> TakeBack {
    TakeBack {
        target: target.into(),
        reason: Some("steals keys".into()),
        ..TakeBack::default()
    }
}

/// On the whole hub.
pub async fn block(world: &World, target: &str) -> BlockReach {
    world.client.block(&take_back(target)).await.unwrap()
}

pub async fn roll_back(world: &World, number: &str) {
    let request = Rollback {
        reason: Some("it was better".into()),
        unless_yanked: false,
    };
    let wanted = version(number);
    world.client.roll_back(&wanted, &request).await.unwrap();
}

/// The versions of `@github/a`, oldest first: `1.0.0 live, 1.0.1 yanked`.
pub async fn versions(world: &World) -> String {
    let versions = world.client.versions(&version("1.0.0")).await.unwrap();
    let describe = |one: &Skill| {
        let yanked = if one.yanked { " yanked" } else { "" };
        let live = if one.live { " live" } else { "" };
        let blocked = if one.blocked { " blocked" } else { "" };
        format!("{}{yanked}{blocked}{live}", one.version)
    };
    versions.iter().rev().map(describe).join(", ")
}

/// Three hundred words that no other `theme` has.
pub fn essay(theme: &str) -> String {
    (0..300).map(|word| format!("{theme}{word}")).join(" ")
}

/// Hosts a repository with one skill, `a`, and syncs it. Returns the skill's item.
pub async fn offer(world: &World, name: &str, team: Option<&str>, body: &str) -> ReviewItem {
    offer_with(world, name, team, &[("a/SKILL.md", &skill_md("a", body))]).await
}

/// The same with these files. The item may have been decided by then.
pub async fn offer_with(
    world: &World,
    name: &str,
    team: Option<&str>,
    files: &[(&str, &str)],
) -> ReviewItem {
    let repo = world.follow(name, team, &[]).await;
    for (path, text) in files {
        repo.file(path, text);
    }
    repo.commit();
    world.drain().await;
    let mut db = world.store.db.read().await.unwrap();
    let newest = db.one(sql!("SELECT MAX(id) FROM items")).await.unwrap();
    drop(db);
    item_now(world, newest).await
}

pub async fn item_now(world: &World, id: i64) -> ReviewItem {
    world.client.review_item(id).await.unwrap().item
}

/// Sends a page's form.
pub async fn submit(visitor: &Visitor, path: &str, form: &str) -> Reply {
    visitor.send(&format!("POST {path}"), &[], form).await
}

/// The page at `path`, which must be shown.
pub async fn page(visitor: &Visitor, path: &str) -> String {
    let reply = visitor.get(path).await;
    assert_eq!(reply.status, 200, "{path}: {reply:?}");
    reply.text()
}

/// The page that a form which succeeded leads to, with its notice.
pub async fn page_after(visitor: &Visitor, reply: &Reply) -> String {
    assert_eq!(reply.status, 303, "{reply:?}");
    let cookie = reply.header("set-cookie").split(';').next().unwrap();
    let line = format!("GET {}", reply.header("location"));
    visitor.send(&line, &[("cookie", cookie)], "").await.text()
}

/// What the page that a form leads to will say of it.
pub fn notice(reply: &Reply) -> String {
    assert_eq!(reply.status, 303, "{reply:?}");
    let cookie = percent_encoding::percent_decode_str(reply.header("set-cookie"));
    cookie.decode_utf8_lossy().into()
}

/// The fields of this name on a page, as a browser would send them.
pub fn fields(page: &str, name: &str) -> Vec<String> {
    let start = format!("name=\"{name}\" value=\"");
    let values = page.split(&start).skip(1);
    values
        .map(|rest| format!("{name}={}", rest.split('"').next().unwrap()))
        .collect()
}

pub async fn create_team(world: &World, name: &str) {
    let team = Team {
        name: name.into(),
        public: false,
    };
    world.client.create_team(&team).await.unwrap();
}

fn is_on_sqlite() -> bool {
    std::env::var("HEADWATER_TEST_POSTGRES").is_err()
}

/// Makes the database refuse to write the rows of `table` that meet a condition on `NEW`.
pub async fn refuse(store: &Store, table: &str, condition: &str) {
    let mut tx = store.db.begin().await.unwrap();
    if is_on_sqlite() {
        for event in ["INSERT", "UPDATE"] {
            let trigger = format!(
                "CREATE TRIGGER refuse_{event}_{table} BEFORE {event} ON {table} WHEN {condition}
                 BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
            );
            tx.execute(sql!(trigger)).await.unwrap();
        }
    } else {
        let condition = condition.replace("NEW.", "");
        let check = format!(
            "ALTER TABLE {table} ADD CONSTRAINT {REFUSAL} CHECK (NOT ({condition})) NOT VALID"
        );
        tx.execute(sql!(check)).await.unwrap();
    }
    tx.commit().await.unwrap();
}

pub async fn stop_refusing(store: &Store, table: &str) {
    let mut tx = store.db.begin().await.unwrap();
    if is_on_sqlite() {
        for event in ["INSERT", "UPDATE"] {
            let removal = format!("DROP TRIGGER refuse_{event}_{table}");
            tx.execute(sql!(removal)).await.unwrap();
        }
    } else {
        let removal = format!("ALTER TABLE {table} DROP CONSTRAINT {REFUSAL}");
        tx.execute(sql!(removal)).await.unwrap();
    }
    tx.commit().await.unwrap();
}

/// The storage of the hub that this shell's commands open.
pub async fn store_of(shell: &Shell) -> Store {
    let database = shell.variables.get("HEADWATER_DATABASE_URL");
    let urls = StorageUrls {
        database: database.map(|url| url.clone().into()),
        objects: None,
    };
    let data = shell.path(DATA);
    Store::open(&data, &urls, Clock::system()).await.unwrap()
}

/// Waits for something that another task or process does in real time.
pub async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !has_happened().await {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    let outcome = tokio::time::timeout(Duration::from_secs(40), waiting).await;
    assert!(outcome.is_ok(), "it never happened that {what}");
}

/// Each as a sentence: `ann yanked 1.0.1: harmful`.
pub fn told(decisions: &[Decision]) -> Vec<String> {
    let tell = |one: &Decision| {
        let reason = one.reason.as_deref().unwrap_or_default();
        format!("{} {one}: {reason}", one.by)
    };
    decisions.iter().map(tell).collect()
}
