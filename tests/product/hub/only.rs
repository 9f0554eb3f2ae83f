//! Following some of a source's paths.

use headwater_protocol::api::*;
use headwater_testkit::skill_md;

use super::desk::{Desk, desk};
use super::world::{TEA, World, gist};
use crate::program::assert_has;

async fn sync_only(world: &World, only: &[&str]) -> SourceResult {
    let request = AddSources {
        sources: vec![TEA.to_owned().into()],
        only: only.iter().map(|&path| path.into()).collect(),
        ..Default::default()
    };
    let started = world.client.start_sync(&request).await.unwrap();
    world.finish(&started.id).await
}

async fn set_only(world: &World, only: &[&str]) {
    let change = SourceChange::Set {
        plugins: None,
        reference: None,
        only: Some(only.iter().map(|&path| path.into()).collect()),
    };
    world.change(change).await;
}

#[tokio::test]
async fn nothing_outside_is_fetched_or_listed() {
    let world = World::with(&["s/doc", "s/docx", "s/pdf", "t/doc"]).await;
    world
        .repo
        .entry("120000", "s/pdf/link", "SKILL.md")
        .commit();
    let result = sync_only(&world, &["s/doc*"]).await;
    assert_eq!(gist(&result), "complete: s/doc new, s/docx new");
    let mut expected = ["s/doc/SKILL.md", "s/docx/SKILL.md"].map(|path| world.repo.id_of(path));
    expected.sort();
    let mut fetched = world.fetched();
    fetched.sort();
    assert_eq!(fetched, expected);

    world.repo.skill("s/docs", "Later").remove("t");
    let result = world.push("s/pdf", "Second").await;
    assert_eq!(
        gist(&result),
        "complete: s/doc unchanged, s/docs new, s/docx unchanged"
    );
    assert_eq!(world.fetched(), [world.repo.id_of("s/docs/SKILL.md")]);
}

#[tokio::test]
async fn a_skill_that_is_no_longer_followed_is_never_missing_and_comes_back_as_itself() {
    let world = World::with(&["a", "b", "c"]).await;
    world.sync().await;
    world.approve_all().await;
    world.push("b", "Second").await;
    set_only(&world, &["a"]).await;
    assert_eq!(world.pending_paths().await, "");

    world.repo.remove("c").commit();
    let result = world.sync().await;
    assert_eq!(gist(&result), "complete: a unchanged, b skipped, c skipped");
    assert_eq!(world.upstream().await, "a present, b present, c present");

    set_only(&world, &["."]).await;
    let result = world.sync().await;
    assert_eq!(gist(&result), "complete: a unchanged, b changed, c missing");
    assert_eq!(world.approve_all().await, "b@1.0.1");
}

#[tokio::test]
async fn a_skill_that_moves_out_goes_missing_and_is_itself_once_it_is_followed_there() {
    let world = World::with(&["a"]).await;
    sync_only(&world, &["a"]).await;
    world.approve_all().await;
    world.repo.remove("a").skill("new/a", "First of a").commit();
    let result = world.sync().await;
    assert_eq!(gist(&result), "complete: a missing");
    assert_has(&result.packages[0].reason, "It may be at `new/a` now");
    let result = sync_only(&world, &["new/a"]).await;
    assert_eq!(gist(&result), "complete: new/a moved");
    let result = world.push("new/a", "Second").await;
    assert_eq!(gist(&result), "complete: new/a changed");
    assert_eq!(world.upstream().await, "a present");
}

#[tokio::test]
async fn naming_more_paths_takes_none_away_but_a_mistyped_one() {
    let world = World::with(&["s/a", "s/b", "s/c"]).await;
    let result = sync_only(&world, &["s/a", "b"]).await;
    assert_eq!(gist(&result), "partial: s/a new");
    assert_has(
        result.reason,
        "`b` matches no skill; paths begin at the repository's root, as `s/b`",
    );
    assert_eq!(world.source().await.source.health, Health::Failing);
    assert_eq!(world.sync().await.status, SyncStatus::Partial);

    let result = sync_only(&world, &["s/b"]).await;
    assert_eq!(gist(&result), "complete: s/a unchanged, s/b new");
    assert_eq!(world.source().await.source.only, ["s/a", "s/b"]);
    let result = world.sync_of("acme/tea/s/c").await;
    assert_eq!(
        gist(&result),
        "complete: s/a unchanged, s/b unchanged, s/c new"
    );
}

#[test]
fn the_command_line_explains_what_it_did_not_do() {
    let Desk { shell, .. } = &desk();
    let negation = shell.run("sync acme/tea --only !drafts");
    negation
        .exits(2)
        .says("headwater source ignore SOURCE drafts");
    shell.ok("sync acme/tea");
    let narrower = shell.run("sync acme/tea --only skills/pdf");
    narrower.exits(0).says("follows every path");
    shell.ok("source set acme/tea --only pdf");
    shell.run("sync").exits(4).says("as `skills/pdf` does");
    assert_has(shell.ok("audit"), "it follows `pdf` at `HEAD`");
}

#[test]
fn a_plain_folder_is_narrowed_too() {
    let Desk { shell, .. } = &desk();
    for name in ["a", "b", "c"] {
        shell.write(&format!("folder/{name}/SKILL.md"), skill_md(name, ""));
    }
    let paths = |line| {
        let report = shell.json(line);
        report["sources"][0]["packages"].as_array().unwrap().len()
    };
    assert_eq!(paths("sync ./folder --only a"), 1);
    assert_eq!(paths("sync ./folder"), 1);
    assert_eq!(paths("sync ./folder --only b"), 2);
}

#[test]
fn a_mistyped_path_goes_when_a_followed_one_is_named_again() {
    let Desk { shell, .. } = &desk();
    shell.ok("sync acme/tea --only skills/pdf");
    shell.run("sync acme/tea --only nope").exits(4);
    shell.ok("sync acme/tea --only skills/pdf");
    shell.ok("sync");
}
