//! `check`, `backup`, `restore`, metrics and logs.

use std::fs;

use headwater_core::{Clock, Time};
use headwater_hub::collect::intake;
use headwater_hub::operations::check;
use headwater_store::{StorageUrls, Store, TABLES, back_up, sql};

use super::desk::{Desk, desk, serve};
use super::world::{MINUTE, TEA, World};
use crate::program::{Shell, assert_has};

#[test]
fn a_backup_of_a_running_hub_restores_into_either_database() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("Steep it");
    let _hub = serve(shell, "");
    shell.ok("backup copy");
    shell.run("backup copy").exits(1).says("not empty");
    let restore = format!("restore {}", shell.path("copy").display());
    shell.run(&restore).exits(1).says("holds data already");

    let on_sqlite = Shell::new();
    let like_the_first = super::desk::desk();
    for other in [&on_sqlite, &like_the_first.shell] {
        other.run("check").exits(1).says("there is no hub in");
        other.ok(&restore);
        for line in [
            "skill search steep",
            "source show 1",
            "audit",
            "token list",
            "review show 1",
            "check",
        ] {
            assert_eq!(other.json(line), shell.json(line), "{line}");
        }
        other.write("new/SKILL.md", headwater_testkit::skill_md("new", ""));
        other.ok("skill publish new");
        other
            .run("review approve 2 --reason next")
            .exits(0)
            .says("@local/new");
    }
    shell.write("copy/tables/skills.jsonl", "");
    let empty = Shell::new();
    empty.run(&restore).exits(1).says("skills.jsonl is damaged");
    assert_eq!(empty.ok("source list --json").trim(), "[]");
}

#[tokio::test]
async fn a_backup_has_every_table_and_keeps_uploads_that_are_not_verified_yet() {
    let world = World::with(&["a"]).await;
    let mut other = World::new().await;
    let schema = include_str!("../../../crates/store/migrations/2_schema.sql");
    let tables = schema
        .lines()
        .filter_map(|line| line.strip_prefix("CREATE TABLE ")?.strip_suffix(" ("));
    assert_eq!(
        tables
            .filter(|table| !TABLES.contains(table))
            .collect::<Vec<_>>(),
        [
            "sign_in_attempts",
            "logins",
            "sign_in_tries",
            "loop_faults",
            "workers",
            "syncs",
            "skill_changes"
        ]
    );
    world.request(&[TEA]).await;
    world.collect().await;
    back_up(&world.store, &world.path("copy")).await.unwrap();
    headwater_store::restore(&other.store, &world.path("copy"))
        .await
        .unwrap();
    other.restart().await;
    intake::take_in(&other.app.store).await.unwrap();
    assert_eq!(other.pending_paths().await, "a");
}

#[tokio::test]
async fn check_finds_a_changed_archive_a_lost_one_and_a_broken_rule() {
    let world = World::with(&["a", "b", "c"]).await;
    world.expect_damage();
    world.sync().await;
    world.approve_all().await;
    assert!(
        check::check(&world.app.store)
            .await
            .unwrap()
            .damage
            .is_empty()
    );
    let mut archives = world
        .path("objects")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    fs::write(archives.next().unwrap(), "other")
        .and_then(|()| fs::remove_file(archives.next().unwrap()))
        .unwrap();
    let mut tx = world.store.db.begin().await.unwrap();
    tx.execute(sql!("UPDATE skills SET live_item = NULL WHERE slug = 'c'"))
        .await
        .unwrap();
    tx.commit().await.unwrap();
    let damage = check::check(&world.app.store).await.unwrap().damage;
    for part in [
        "does not match its hash",
        "is missing",
        "does not offer its newest",
    ] {
        assert_has(&damage, part);
    }
    let backup = back_up(&world.store, &world.path("copy")).await.unwrap();
    assert_eq!((backup.archives, backup.lost.len()), (1, 2));
    Shell::new()
        .run(&format!("restore {}", world.path("copy").display()))
        .exits(4)
        .says("Left out objects/");
}

#[tokio::test]
async fn metrics_say_what_waits_and_for_how_long_and_the_alerts_use_only_those() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    world.request(&[TEA]).await;
    world.clock.advance(MINUTE);
    let metrics = world
        .admin()
        .await
        .with_token(Default::default())
        .await
        .get("/metrics")
        .await
        .text();
    for line in [
        "backlog_items{namespace=\"github\"} 1",
        "lag_seconds 60",
        "waiting_tasks{reason=\"no_worker\"} 1",
        "last_success_age_seconds 60",
        "staging_bytes 0",
    ] {
        assert!(
            metrics
                .lines()
                .any(|sample| sample == format!("headwater_{line}")),
            "{line}: {metrics}"
        );
    }
    let alerts = include_str!("../../../deploy/alerts.yaml")
        .split(|c: char| !c.is_ascii_lowercase() && c != '_');
    for name in alerts.filter(|word| word.starts_with("headwater_")) {
        assert_has(&metrics, &format!("# TYPE {name} gauge"));
    }
}

#[test]
fn the_log_can_be_json() {
    let line = Shell::new()
        .start("serve --listen 127.0.0.1:0 --log-format json")
        .wait_until_it_says("serving");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&line).unwrap()["level"],
        "INFO"
    );
    let failed = Shell::new().run("worker --log-format json").exits(2);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&failed.stderr).unwrap()["hint"],
        "Give --hub URL"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL, named by HEADWATER_TEST_POSTGRES"]
async fn the_databases_clock_overrules_a_hubs_own() {
    let data = tempfile::tempdir().unwrap();
    let schema = super::database::Schema::if_on_postgres().unwrap();
    let clock = Clock::system();
    clock.set(Time::from_millis(0));
    let store = Store::open(
        data.path(),
        &StorageUrls {
            database: Some(schema.url().into()),
            objects: None,
        },
        clock.clone(),
    )
    .await
    .unwrap();
    while clock.now().millis() < 60_000 {
        drop(store.db.read().await.unwrap());
    }
    assert!(
        clock
            .now()
            .millis()
            .abs_diff(Clock::system().now().millis())
            < 1000
    );
}
