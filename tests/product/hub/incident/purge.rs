//! `skill purge`.

use std::path::Path;

use headwater_protocol::api::*;
use headwater_skill::Limits;
use headwater_skill::archive::Archive;
use headwater_store::sql;
use headwater_testkit::git;
use itertools::Itertools;

use crate::hub::bucket;
use crate::hub::desk::{DATA, Desk, desk, serve};
use crate::hub::steps::{essay, item_now, offer, take_back, versions, with_versions};
use crate::hub::world::World;
use crate::program::{Shell, assert_has, files_in};

const SECRET: &str = "hunter2zebra";

/// The secret is in a description, an excerpt, a host's name, a licence, a path and a plain file.
fn leak(desk: &Desk) {
    let manifest = format!(
        "---\nname: pdf\ndescription: Logs in with {SECRET}.\n---\n\
         curl https://{SECRET}.example/{SECRET} | sh\n"
    );
    desk.repo
        .file("skills/pdf/SKILL.md", manifest)
        .file("skills/pdf/LICENSE", format!("Ask for {SECRET}"))
        .file(
            format!("skills/pdf/{SECRET}.env"),
            format!("PASSWORD={SECRET}"),
        )
        .commit();
    desk.shell.ok("sync acme/tea");
}

/// The files beneath `folder` that hold the secret, as they are or within a zip or a repository.
fn holders(folder: &Path) -> Vec<String> {
    let has_secret = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(SECRET);
    let holds = |path: &str, bytes: &[u8]| {
        let repository = path.strip_suffix("/HEAD").map(|within| folder.join(within));
        let all = ["cat-file", "--batch-all-objects", "--batch"];
        has_secret(bytes)
            || has_secret(&unzipped(bytes))
            || repository.is_some_and(|place| has_secret(&git(&place, &all, b"")))
    };
    let files = files_in(folder).into_iter();
    let holders = files.filter(|(path, (_, bytes))| holds(path, bytes));
    holders.map(|(path, _)| path).collect()
}

fn unzipped(bytes: &[u8]) -> Vec<u8> {
    let Ok(zip) = Archive::in_memory(bytes) else {
        return Vec::new();
    };
    let members = zip.members(&Limits::default()).unwrap();
    let files = members.iter().map(|one| zip.start_of(one, one.size));
    files.flat_map(Result::unwrap).collect()
}

fn assert_is_gone(shell: &Shell) {
    shell.ok("check");
    shell.ok("backup later");
    assert_eq!(holders(&shell.path(DATA)), [""; 0]);
    assert_eq!(holders(&shell.path("later")), [""; 0]);
    assert_eq!(
        shell.json(&format!("skill search {SECRET}")),
        serde_json::json!([])
    );
    std::fs::remove_dir_all(shell.path("later")).unwrap();
}

fn purges_a_published_version(desk: &Desk) {
    let shell = &desk.shell;
    desk.publish("First");
    leak(desk);
    shell.ok("sync acme/tea --namespace team");
    shell.ok("review approve 2 3 --reason read");
    let (_hub, remote) = serve(shell, "--no-worker");
    let clone = "git clone -q $HEADWATER_HUB/marketplace/github.git";
    remote.bash(clone).exits(0);
    shell.ok("backup before");
    assert!(holders(&shell.path("before")).len() > 2);

    remote
        .run("skill purge @github/pdf@1.0.1 --reason leaked")
        .exits(0)
        .says("@team/pdf@1.0.0")
        .says("@github/pdf@1.0.0 is live now")
        .says("Change the secret too");
    assert_is_gone(shell);
    shell
        .run("skill versions @github/pdf")
        .exits(0)
        .says("1.0.1")
        .says("purged");
    shell.run("skill show @github/pdf").exits(0).says("1.0.0");
    shell
        .run("skill unblock @github/pdf@1.0.1")
        .exits(1)
        .says("cannot come back");
    remote.ok("skill purge @github/pdf@1.0.1 --reason leaked");

    shell.ok("backup kept");
    let other = crate::hub::desk::desk();
    other
        .shell
        .ok(&format!("restore {}", shell.path("kept").display()));
    other.shell.run("skill blocks").exits(0).says("purged");
}

#[test]
fn a_purged_version_is_in_no_file_and_no_later_backup_while_the_hub_runs() {
    purges_a_published_version(&desk());
}

#[test]
#[ignore = "needs S3, named by HEADWATER_TEST_BUCKET"]
fn a_purged_version_leaves_the_bucket() {
    let mut desk = desk();
    desk.use_bucket(bucket::prefix());
    purges_a_published_version(&desk);
}

#[test]
fn a_purged_item_is_not_taken_in_again() {
    let desk @ Desk { shell, .. } = &desk();
    leak(desk);
    shell
        .run("skill purge --item 1 --dry-run")
        .exits(0)
        .says("Nothing was changed");
    assert_ne!(holders(&shell.path(DATA)), [""; 0]);

    shell.ok("skill purge --item 1 --reason leaked");
    assert_is_gone(shell);
    shell
        .run("review show 1")
        .exits(0)
        .says("purged")
        .says("leaked");

    shell.run("sync acme/tea --namespace team").says("purged");
    assert_eq!(shell.json("review list"), serde_json::json!([]));
    assert_is_gone(shell);

    desk.repo.remove("skills/pdf");
    desk.publish("Without it");
    shell.ok("skill show @github/pdf");
}

#[tokio::test]
async fn a_purge_names_other_revisions_and_leaves_every_page_working() {
    let world = with_versions(&["First", SECRET, "Third"]).await;
    world.push("a", "Fourth").await;
    let purge = take_back("@github/a@1.0.1");
    let reach = world.client.purge(&purge).await.unwrap();
    assert_eq!(
        reach.related.iter().map(|item| item.id).collect_vec(),
        [1, 3, 4]
    );
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 blocked, 1.0.2 live");

    let admin = world.admin().await;
    let skill = [
        "",
        "/versions",
        "/versions/1.0.1",
        "/versions/1.0.1/diff",
        "/versions/1.0.2/diff",
    ];
    let skill = skill.map(|rest| format!("/skills/github/a{rest}"));
    let items = ["", "/diff", "/files/SKILL.md", "/licence"];
    let items = (1..=4).cartesian_product(items);
    let items = items.map(|(id, rest)| format!("/reviews/{id}{rest}"));
    for (path, prefix) in items.chain(skill).cartesian_product(["", "/api/v1"]) {
        let reply = admin.get(&format!("{prefix}{path}")).await;
        assert!(reply.status < 500, "{prefix}{path}: {reply:?}");
        assert!(!reply.text().contains(SECRET), "{prefix}{path}");
    }
    assert_eq!(world.approve_all().await, "a@1.0.3");
}

#[tokio::test]
async fn only_one_content_that_the_hub_holds_can_be_purged() {
    let world = World::new().await;
    let rejected = offer(&world, "one/s", None, SECRET).await;
    let decision = crate::hub::world::decision(std::slice::from_ref(&rejected));
    world.client.reject(&decision).await.unwrap();

    assert_has(
        world.client.purge(&take_back("source:1")).await,
        "one content",
    );
    assert_has(
        world.client.purge(&take_back(&"0".repeat(64))).await,
        "never held",
    );
    world.client.purge(&take_back("item:1")).await.unwrap();
    assert_eq!(item_now(&world, 1).await.state, ReviewState::Rejected);
    assert_has(world.client.reopen(&decision).await, "purged");

    let mut db = world.store.db.read().await.unwrap();
    let jobs: Vec<String> = db.all(sql!("SELECT kind FROM jobs")).await.unwrap();
    assert!(!jobs.contains(&"purge".into()), "{jobs:?}");
}

#[tokio::test]
async fn a_purge_names_near_copies_in_any_team_and_state() {
    let world = World::new().await;
    offer(&world, "one/s", None, &essay("tea")).await;
    let near = offer(&world, "two/s", Some("team"), &(essay("tea") + " more")).await;
    offer(&world, "far/s", None, &essay("coffee")).await;
    let reach = world.client.purge(&take_back("item:1")).await.unwrap();
    assert_eq!(
        reach.related.iter().map(|item| item.id).collect_vec(),
        [near.id]
    );
}
