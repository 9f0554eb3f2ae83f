//! Following a branch, a tag, a commit, or the highest of some tags.

use headwater_hub::schedule::push::{self, Push};
use headwater_protocol::api::*;
use headwater_testkit::Repo;
use itertools::Itertools;

use super::desk::{Desk, desk};
use super::steps::{fields, page, submit};
use super::world::{DAY, TEA, World, gist, github_at};
use crate::program::assert_has;

/// Commits `body` as the skill `a`, and gives that commit an annotated tag, which may be moved.
fn release(repo: &Repo, tag: &str, body: &str) -> String {
    let commit = repo.skill("a", body).commit();
    let tagger = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
    ];
    repo.git(&[&tagger[..], &["tag", "--force", "--message=Release", tag]].concat());
    commit
}

async fn manifest(world: &World) -> String {
    let id = world.item().await.id;
    world.client.review_item(id).await.unwrap().manifest
}

async fn set_ref(world: &World, reference: &str) {
    let change = SourceChange::Set {
        plugins: None,
        reference: Some(reference.into()),
        only: None,
    };
    world.change(change).await;
    world.drain().await;
}

async fn labels(world: &World) -> String {
    let sources = world.client.sources().await.unwrap();
    sources.iter().map(Source::label).join(" ")
}

async fn live(world: &World) -> String {
    let skills = world.client.skills(&Default::default()).await.unwrap();
    let describe = |one: &Skill| format!("{} {}", one.slug, one.version_and_tag());
    skills.iter().map(describe).join(", ")
}

#[tokio::test]
async fn each_kind_of_ref_reads_its_own_commit_however_it_is_pasted() {
    let repo = Repo::default();
    let first = release(&repo, "v1.9", "First");
    repo.git(&["tag", "light"]);
    release(&repo, "v1.10", "Second");
    repo.git(&["branch", "release/2"]);
    release(&repo, "v2.0-rc.1", "Third");
    for (pasted, expected) in [
        ("acme/chai@v1.9", "First"),
        ("acme/chai#light", "First"),
        (&format!("acme/chai@{first}"), "First"),
        (&format!("acme/chai@{first:.8}"), "First"),
        ("acme/chai@v*", "Second"),
        ("acme/chai#release/2", "Second"),
        ("URL/acme/chai/tree/release/2/a", "Second"),
        ("URL/acme/chai/blob/v1.9/a/SKILL.md", "First"),
        ("URL/acme/chai/releases/tag/v2.0-rc.1", "Third"),
        (&format!("{}#v1.*", repo.path().display()), "Second"),
        (&format!("{}@{first:.7}", repo.path().display()), "First"),
    ] {
        let world = World::new().await;
        world.github.host("acme/chai", &repo);
        let pasted = pasted.replace("URL", &world.github.url());
        let result = world.sync_of(&pasted).await;
        assert_eq!(gist(&result), "complete: a new", "{pasted}: {result:?}");
        assert_has(manifest(&world).await, expected);
    }
}

#[tokio::test]
async fn a_pattern_follows_releases_and_each_version_shows_its_tag() {
    let world = World::with(&["b"]).await;
    release(&world.repo, "v1.0", "First");
    world.sync_of("acme/tea@v*").await;
    world.approve_all().await;

    release(&world.repo, "v2.0-beta", "Not yet");
    assert_eq!(
        gist(&world.sync().await),
        "complete: a unchanged, b unchanged"
    );
    release(&world.repo, "v2.0", "Second");
    world.after(DAY).await;
    let item = world.item().await;
    assert_eq!(item.origin(), "acme/tea@v2.0");
    assert!(item.findings.iter().all(|one| one.rule != "tag/moved"));
    world.approve_all().await;
    assert_eq!(live(&world).await, "a 1.0.1 (v2.0), b 1.0.0 (v1.0)");
    assert_has(page(&world.visitor(), "/skills/github/a").await, "v2.0");
    assert_eq!(labels(&world).await, "acme/tea@v*");
}

#[tokio::test]
async fn a_moved_tag_is_a_change_that_a_person_must_read() {
    let world = World::new().await;
    let first = release(&world.repo, "v1.0", "First");
    world.sync_of("acme/tea@v*").await;
    world.approve_all().await;
    world.change(SourceChange::AutoApprove { on: true }).await;

    let second = release(&world.repo, "v1.0", "Swapped");
    let result = world.sync().await;
    let moved = format!("the tag `v1.0` was moved upstream, from {first:.8} to {second:.8}");
    assert_eq!(result.note, Some(moved.clone()));
    let item = world.item().await;
    assert_has(&item.findings[0].message, &moved);
    let reviewer = world.admin().await;
    let shown = page(&reviewer, &format!("/reviews/{}", item.id)).await;
    assert_has(shown, "was moved upstream");
    assert_eq!(world.sync().await.note, None);

    // The same edit under a new tag needs nobody.
    world.approve_all().await;
    release(&world.repo, "v1.1", "Next");
    world.sync().await;
    assert_eq!(live(&world).await, "a 1.0.2 (v1.1)");
}

#[tokio::test]
async fn a_release_that_is_deleted_brings_the_older_one_before_a_person() {
    let world = World::new().await;
    release(&world.repo, "v1.9", "First");
    world.sync_of("acme/tea@v*").await;
    world.approve_all().await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    release(&world.repo, "v1.10", "Second");
    world.sync().await;

    world.repo.git(&["tag", "--delete", "v1.10"]);
    let deleted = "the tag `v1.10` was deleted upstream, which leaves the older `v1.9`";
    assert_eq!(world.sync().await.note.as_deref(), Some(deleted));
    assert_has(&world.item().await.findings[0].message, deleted);
    assert_eq!(live(&world).await, "a 1.0.1 (v1.10)");
}

#[tokio::test]
async fn a_link_and_a_plain_name_are_one_source() {
    let world = World::with(&["a", "b", "c"]).await;
    let link = |path| format!("{}/{TEA}/tree/main/{path}", world.github.url());
    let mut request = AddSources {
        sources: vec![link("a").into(), link("b").into()],
        ..Default::default()
    };
    let added = world.client.add_sources(&request).await.unwrap();
    assert_eq!(added[0].notes, [""; 0]);
    request.sources = vec![format!("{TEA}/c").into()];
    world.client.add_sources(&request).await.unwrap();
    assert_eq!(labels(&world).await, "acme/tea@main");
    assert_eq!(world.source().await.source.only, ["a", "b", "c"]);
}

#[tokio::test]
async fn changing_the_ref_keeps_each_skill() {
    let world = World::with(&["b"]).await;
    release(&world.repo, "v1", "First");
    world.push("a", "Second").await;
    world.approve_all().await;

    set_ref(&world, "v1").await;
    assert_eq!(world.approve_all().await, "a@1.0.1");
    assert_eq!(live(&world).await, "a 1.0.1 (v1), b 1.0.0 (v1)");

    set_ref(&world, "v9").await;
    let source = world.source().await.source;
    assert_eq!(source.health, Health::Failing);
    assert_has(source.reason, "no branch or tag `v9`; it has `v1`, `main`");
    assert_eq!(world.upstream().await, "a present, b present");

    set_ref(&world, "HEAD").await;
    assert_eq!(world.approve_all().await, "a@1.0.2");

    world.change(SourceChange::Remove).await;
    world.sync_of("acme/tea@v1").await;
    assert_eq!(world.approve_all().await, "a@1.0.3");
}

#[tokio::test]
async fn several_refs_are_several_sources_and_one_branch_is_never_two() {
    let world = World::new().await;
    release(&world.repo, "v1", "First");
    world.push("a", "Second").await;
    world.sync_of("acme/tea@v1").await;
    world.sync_of("acme/tea@main").await;
    world.sync_of("acme/tea#v1").await;
    assert_eq!(labels(&world).await, "acme/tea acme/tea@v1");
    assert_eq!(world.pending().await.len(), 2);

    let sync = world.request(&[TEA]).await;
    world.drain().await;
    let report = world.client.sync_report(&sync).await.unwrap();
    assert_eq!(report.sources.len(), 2);

    let onto_the_other = SourceChange::Set {
        plugins: None,
        reference: Some("v1".into()),
        only: None,
    };
    let refusal = world.client.change_source(1, &onto_the_other).await;
    assert_has(refusal, "source 2 follows acme/tea at `v1` already");
    let client = &world.client;
    client
        .change_source(2, &SourceChange::Remove)
        .await
        .unwrap();
    client.change_source(1, &onto_the_other).await.unwrap();
    assert_has(
        client.change_source(2, &SourceChange::Enable).await,
        "already",
    );

    world.github.rename(TEA, "acme/chai");
    world.sync_of("acme/chai@v1").await;
    assert_eq!(labels(&world).await, "acme/chai@v1");
}

#[tokio::test]
async fn a_local_branch_that_is_named_is_read_whatever_is_checked_out() {
    let world = World::with(&["a"]).await;
    let path = world.repo.path().display().to_string();
    world.sync_of(&path).await;
    world
        .repo
        .git(&["symbolic-ref", "HEAD", "refs/heads/draft"]);
    world.repo.remove("a").commit();
    assert_eq!(world.sync_of(&path).await.status, SyncStatus::Failed);
    let result = world.sync_of(&format!("{path}#main")).await;
    assert_eq!(gist(&result), "complete: a unchanged");
    assert_eq!(labels(&world).await, format!("{path}@main"));
}

#[tokio::test]
async fn a_ref_that_means_nothing_is_explained_and_adds_no_source() {
    let world = World::new().await;
    release(&world.repo, "v1-rc1", "First");
    world.repo.git(&["tag", "main"]);
    for (reference, expected) in [
        ("v*", "all pre-releases"),
        ("1.*", "no tag matches `1.*`; it has"),
        ("main", "both a branch and a tag"),
        ("0123abc", "give all of its digits"),
        (&"1".repeat(40), "it has no commit 1111"),
    ] {
        let result = world.sync_of(&format!("{TEA}@{reference}")).await;
        assert_eq!(result.status, SyncStatus::Failed, "{result:?}");
        assert_has(result.reason, expected);
        assert_eq!(labels(&world).await, "");
    }
    let result = world.sync_of("acme/tea@refs/heads/main").await;
    assert_eq!(gist(&result), "complete: a new");
}

#[tokio::test]
async fn an_idle_ref_costs_no_quota_and_no_fetch() {
    let mut world = World::new().await;
    world.has_token = true;
    let commit = release(&world.repo, "v1", "First");
    for reference in ["main", "v1", "v*", &commit] {
        world.sync_of(&format!("{TEA}@{reference}")).await;
    }
    world.github.take_requests();
    world.after(DAY).await;
    let requests = world.github.take_requests();
    let (api, git): (Vec<_>, Vec<_>) = requests.iter().partition(|one| one.is_api());
    assert_eq!(api.iter().map(|one| &one.path).join(" "), "/api/graphql");
    assert_eq!(git.len(), 2);
    assert!(git.iter().all(|one| one.mentions("ls-refs")));
}

#[tokio::test]
async fn a_push_concerns_the_sources_that_follow_its_ref() {
    let world = World::new().await;
    release(&world.repo, "v1", "First");
    world.repo.git(&["branch", "stable"]);
    for reference in ["HEAD", "stable", "v1", "v*"] {
        world.sync_of(&format!("{TEA}@{reference}")).await;
    }
    for (pushed, expected) in [
        ("heads/main", 1),
        ("heads/stable", 1),
        ("heads/v2", 0),
        ("tags/v1", 2),
        ("tags/v2", 1),
    ] {
        let push = Push {
            repository: 1001,
            pushed_ref: Some(format!("refs/{pushed}")),
            default_branch: Some("main".into()),
        };
        let due = push::make_due(&world.store, &github_at(&world.github), &push).await;
        assert_eq!(due.unwrap(), expected, "{pushed}");
    }
}

#[tokio::test]
async fn a_stale_page_undoes_no_change_of_ref() {
    let world = World::new().await;
    release(&world.repo, "v1", "First");
    let owner = world.admin().await;
    submit(&owner, "/sources", "sources=acme/tea&ref=v*&only=a").await;
    let shown = fields(&page(&owner, "/sources/1").await, "shown").remove(0);
    let path = "/sources/1/following";
    for (form, status) in [
        ("ref=v1&only=a", 303),
        ("ref=v1&only=a", 303),
        ("ref=v*", 409),
    ] {
        let reply = submit(&owner, path, &format!("{shown}&{form}")).await;
        assert_eq!(reply.status, status, "{form}");
    }
    assert_eq!(labels(&world).await, "acme/tea@v1");
    assert_eq!(world.source().await.source.only, ["a"]);
}

#[test]
fn the_command_line_tells_the_refs_of_one_repository_apart() {
    let Desk { shell, repo, .. } = &desk();
    release(repo, "v1", "First");
    repo.skill("a", "Second").commit();
    shell.ok("sync acme/tea --only a");
    let second = shell.run("sync acme/tea --ref v* --only a").exits(0);
    second.says("source 1 follows acme/tea already");
    shell
        .run("source show acme/tea")
        .exits(2)
        .says("2 (acme/tea@v* in @github)");
    assert_eq!(shell.json("source show acme/tea@v1")["id"], 2);
    assert_eq!(shell.json("source show acme/tea@HEAD")["id"], 1);
    let items = shell.json("review list --source acme/tea@v*");
    assert_eq!(items.as_array().unwrap().len(), 1);
    assert_eq!(items[0]["tag"], "v1");

    shell
        .run("sync acme/tea@v1 --ref v2")
        .exits(2)
        .says("two refs");
    shell
        .run("sync acme/tea --ref ^1.2")
        .exits(2)
        .says("`v1.*`");
    shell.run("sync --ref v1").exits(2);
    shell.run("source set 1").exits(2);
    shell.write("plain/SKILL.md", "");
    shell.run("sync ./plain@v1").exits(2).says("no refs");
}
