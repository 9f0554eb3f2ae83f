//! `skill block` and `unblock`.

use headwater_protocol::ErrorKind;
use headwater_protocol::api::*;
use itertools::Itertools;
use serde_json::json;

use super::{Channel, alerts, approve, live, publish, with_two_teams};
use crate::hub::steps::{
    block, essay, fields, item_now, notice, offer, page, submit, take_back, version, versions,
    with_versions, yank,
};
use crate::hub::world::{DAY, World};
use crate::program::assert_has;

const BOTH: &str = "@github/a@1.0.0 @team/a@1.0.0";

async fn unblock(world: &World, target: &str) -> headwater_protocol::Result<Unblocked> {
    world.client.unblock(&take_back(target)).await
}

fn reached(reach: &BlockReach) -> String {
    reach.versions.iter().map(|one| &one.skill).join(" ")
}

#[tokio::test]
async fn a_block_shows_its_reach_and_then_takes_the_bytes_from_every_team() {
    let world = with_two_teams().await;
    let waiting = offer(&world, "three/s", Some("third"), &essay("tea")).await;
    let admin = world.admin().await;
    let zip = "/skills/github/a/versions/1.0.0/skill.zip";
    assert_eq!(world.visitor().get(zip).await.status, 200);

    let request = take_back("@team/a@1.0.0");
    let shown = world.client.preview_block(&request).await.unwrap();
    assert_eq!(reached(&shown), BOTH);
    assert_eq!(shown.items[0].id, waiting.id);
    assert_eq!(live(&world).await, BOTH);

    block(&world, "@team/a@1.0.0").await;
    assert_eq!(live(&world).await, "");
    for (who, path) in [
        (&world.visitor(), zip),
        (&admin, "/skills/team/a/versions/1.0.0/skill.zip"),
        (&admin, "/skills/team/a/versions/1.0.0/skill.sig"),
        (&admin, "/api/v1/skills/team/a"),
        (&admin, "/clawhub/api/v1/download?slug=a&ownerHandle=team"),
    ] {
        let reply = who.get(path).await;
        assert_ne!(reply.status, 200, "{path}");
        assert_has(reply.text(), "steals keys");
    }
    assert_has(approve(&world, &waiting).await, "steals keys");
    let later = offer(&world, "four/s", None, &essay("tea")).await;
    assert_has(approve(&world, &later).await, "steals keys");
    let rollback = Rollback {
        reason: Some("it was fine".into()),
        unless_yanked: false,
    };
    let rolled_back = world.client.roll_back(&version("1.0.0"), &rollback).await;
    assert_has(rolled_back, "steals keys");

    let unblocked = unblock(&world, "@team/a@1.0.0").await.unwrap();
    assert_eq!(unblocked.versions.join(" "), BOTH);
    assert_eq!(live(&world).await, BOTH);
    assert_eq!(world.visitor().get(zip).await.status, 200);
    approve(&world, &waiting).await.unwrap();
}

#[tokio::test]
async fn the_version_before_takes_over_and_a_yank_outlasts_an_unblock() {
    let world = with_versions(&["First", "Second", "Third"]).await;
    let reach = block(&world, "@github/a@1.0.2").await;
    assert_eq!(reach.versions[0].successor.as_deref(), Some("1.0.1"));
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live, 1.0.2 blocked");

    yank(&world, "1.0.2").await;
    unblock(&world, "@github/a@1.0.2").await.unwrap();
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live, 1.0.2 yanked");
}

#[tokio::test]
async fn a_blocked_skill_or_source_lets_nothing_new_in_and_cannot_block_others_by_copying() {
    for target in ["@github/a", "source:1"] {
        let world = with_versions(&["First", "Second"]).await;
        publish(&world, "honest/s", Some("team"), "Honest").await;
        block(&world, target).await;
        assert_eq!(versions(&world).await, "1.0.0 blocked, 1.0.1 blocked");

        world.push("a", "Honest").await;
        let copy = world.item().await;
        assert_has(approve(&world, &copy).await, "steals keys");
        assert_eq!(live(&world).await, "@team/a@1.0.0", "{target}");

        unblock(&world, target).await.unwrap();
        assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live");
        assert_eq!(item_now(&world, copy.id).await.block_reason, None);
    }
}

#[tokio::test]
async fn a_source_stays_blocked_when_another_team_follows_its_repository() {
    let world = with_versions(&["First"]).await;
    block(&world, "source:1").await;
    world.repo.skill("b", "New").commit();
    let again = AddSources {
        sources: vec!["acme/tea".to_owned().into()],
        namespace: Some("team".into()),
        ..AddSources::default()
    };
    world.client.add_sources(&again).await.unwrap();
    world.drain().await;

    let pending = world.pending().await;
    assert!(pending.iter().any(|item| item.namespace == "team"));
    for item in &pending {
        assert_has(approve(&world, item).await, "steals keys");
    }
}

#[tokio::test]
async fn a_hash_can_be_blocked_before_its_bytes_arrive_and_no_rule_approves_them() {
    let elsewhere = World::new().await;
    let hash = offer(&elsewhere, "one/s", None, &essay("tea"))
        .await
        .content_hash;

    let world = World::new().await;
    publish(&world, "near/s", None, &(essay("tea") + " reworded")).await;
    block(&world, &format!(" sha256:{hash} ")).await;
    let everything = NewPolicy {
        text: "[[rule]]\nname = 'All'\nthen = 'approve'".into(),
        ..NewPolicy::default()
    };
    let platform = PolicyOf { namespace: None };
    world
        .client
        .set_policy(&platform, &everything)
        .await
        .unwrap();

    let item = offer(&world, "one/s", None, &essay("tea")).await;
    assert_eq!(item.state, ReviewState::Pending);
    assert_eq!(item.block_reason.as_deref(), Some("steals keys"));
    world.sweep().await;
    assert_has(alerts(&world).await, "@github/a@1.0.0 shares");
}

#[tokio::test]
async fn near_copies_stay_and_are_flagged_whether_published_waiting_or_later() {
    let world = World::new().await;
    let near = |word: &str| format!("{} {word}", essay("tea"));
    publish(&world, "one/s", None, &essay("tea")).await;
    publish(&world, "two/s", Some("team"), &near("published")).await;
    publish(&world, "far/s", Some("far"), &essay("coffee")).await;
    let waiting = offer(&world, "three/s", Some("third"), &near("waiting")).await;

    let reach = block(&world, "@github/a").await;
    assert_eq!(reach.near, ["@team/a@1.0.0"]);
    assert_eq!(live(&world).await, "@far/a@1.0.0 @team/a@1.0.0");
    block(&world, "@github/a").await;
    let open = alerts(&world).await.into_iter().exactly_one().unwrap();
    assert!(
        open.starts_with("@team/a@1.0.0 shares") && open.ends_with("steals keys"),
        "{open}"
    );

    let later = offer(&world, "four/s", Some("fourth"), &near("later")).await;
    for item in [&waiting, &later] {
        assert!(item_now(&world, item.id).await.like_blocked);
        let unexplained = NewDecision {
            ids: vec![item.id],
            ..NewDecision::default()
        };
        assert_has(world.client.approve(&unexplained).await, "blocked");
    }

    unblock(&world, "@github/a").await.unwrap();
    assert_eq!(alerts(&world).await, [""; 0]);
    assert!(!item_now(&world, later.id).await.like_blocked);
}

#[tokio::test]
async fn a_reviewer_blocks_only_within_the_team_and_cannot_lift_the_hubs_block() {
    let world = with_two_teams().await;
    let ann = world.user("ann", Some(("team", Role::Reviewer))).await;
    let own = json!(take_back("@team/a@1.0.0"));

    let reach = ann.post("blocks", &own).await.json();
    assert_eq!(reach["versions"].as_array().unwrap().len(), 1);
    assert_eq!(live(&world).await, "@github/a@1.0.0");
    // It must not seem that she has blocked it for everyone.
    let public = ann.post("blocks", &json!(take_back("@github/a"))).await;
    assert_eq!(public.status, 403);
    let elsewhere = json!({ "target": "@github/a", "namespace": "github", "reason": "no" });
    assert_eq!(ann.post("blocks", &elsewhere).await.status, 403);

    block(&world, "@github/a@1.0.0").await;
    let lifted = ann.post("blocks/lift", &own).await.json();
    assert_eq!(lifted["remaining"][0]["subject"], "@team/a@1.0.0");
    assert_eq!(ann.post("blocks/lift", &own).await.status, 403);
    assert_eq!(ann.get("/api/v1/blocks").await.json(), json!([]));
    assert_eq!(live(&world).await, "");
}

#[tokio::test]
async fn a_teams_block_takes_a_public_skill_out_of_its_collections_alone() {
    let world = with_two_teams().await;
    let add = CollectionChange {
        add: vec!["@github/a".into()],
        ..CollectionChange::default()
    };
    let kits: [SkillRef; 2] = ["@team/kit", "@github/kit"].map(|name| name.parse().unwrap());
    for kit in &kits {
        world.client.change_collection(kit, &add).await.unwrap();
    }
    let request = TakeBack {
        namespace: Some("team".into()),
        ..take_back("@github/a")
    };
    let reach = world.client.block(&request).await.unwrap();
    assert_eq!(reach.collections, ["@team/kit"]);

    let own = world.client.collection(&kits[0]).await.unwrap();
    assert_eq!(
        (own.skills.len(), &own.blocked[..]),
        (0, &["a".to_owned()][..])
    );
    let other = world.client.collection(&kits[1]).await.unwrap();
    assert_eq!(other.skills.len(), 1);
    let admin = world.admin().await;
    assert_has(
        page(&admin, "/collections/team/kit").await,
        "as they are blocked: a",
    );
    let archive = admin
        .get("/collections/team/kit/archives/a-1.0.0.zip")
        .await;
    assert_eq!(archive.status, 404);
    assert_has(reach.caveat(), "Anyone can still install it");
}

#[tokio::test]
async fn unblocking_a_version_leaves_a_wider_block_whole_unless_forced() {
    let world = with_versions(&["First", "Second"]).await;
    block(&world, "source:1").await;
    block(&world, "@github/a@1.0.0").await;

    let first = unblock(&world, "@github/a@1.0.0").await.unwrap();
    assert_eq!((first.versions.len(), first.remaining.len()), (0, 1));
    assert_has(
        unblock(&world, "@github/a@1.0.0").await,
        "is held by block 1",
    );

    let forced = TakeBack {
        force: true,
        ..take_back("@github/a@1.0.0")
    };
    world.client.unblock(&forced).await.unwrap();
    assert_eq!(versions(&world).await, "1.0.0 live, 1.0.1 blocked");
    let again = world.client.unblock(&forced).await.unwrap();
    assert_has(again.to_string(), "Nothing was changed");
}

#[tokio::test]
async fn each_block_and_unblock_is_audited_and_announced_once() {
    let world = with_two_teams().await;
    let channel = Channel::of(&world).await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    let request = TakeBack {
        reason: Some("see <!channel>".into()),
        ..take_back("@github/a")
    };
    offer(&world, "three/s", Some("third"), &essay("tea")).await;
    for _ in 0..2 {
        world.client.block(&request).await.unwrap();
    }
    let log = world.client.audit(None).await.unwrap();
    assert!(
        log.iter()
            .any(|entry| entry.action == "skill.block" && entry.subject == "item 3")
    );
    let heard = channel.heard(&world).await;
    assert_eq!(
        heard
            .matches("blocked `@github/a` on the whole hub")
            .count(),
        1,
        "{heard}"
    );
    assert_has(&heard, "see &lt;!channel&gt;");

    for _ in 0..2 {
        unblock(&world, "@github/a").await.unwrap();
    }
    assert_eq!(channel.heard(&world).await.matches("unblocked").count(), 1);
    world.clock.advance(DAY);
    assert_eq!(channel.heard(&world).await, "");

    // A team reads what it lost, and not the name that another team has for it.
    let log = owner.get("/api/v1/audit").await.json();
    let entries = log.as_array().unwrap().iter().take(2);
    let told = entries.map(|entry| format!("{} {}", entry["action"], entry["subject"]));
    assert_eq!(
        told.collect_vec(),
        [
            r#""skill.unblock" "@team/a@1.0.0""#,
            r#""skill.block" "@team/a@1.0.0""#
        ]
    );
}

#[tokio::test]
async fn a_page_that_is_stale_blocks_nothing() {
    let world = with_two_teams().await;
    let admin = world.admin().await;
    let form_now = async || {
        let shown = page(&admin, "/blocks/new?target=@github/a").await;
        let fields = ["target", "namespace", "shown"].map(|name| fields(&shown, name).join(""));
        format!("{}&reason=<b>bad</b>", fields.join("&"))
    };
    let stale = form_now().await;
    publish(&world, "three/s", Some("third"), &essay("tea")).await;
    assert_eq!(submit(&admin, "/blocks", &stale).await.status, 409);
    assert_eq!(world.client.blocks().await.unwrap().len(), 0);

    let done = submit(&admin, "/blocks", &form_now().await).await;
    assert_has(notice(&done), "3 versions");
    for path in ["/blocks", "/skills/team/a/versions"] {
        assert_has(page(&admin, path).await, "&lt;b&gt;bad");
    }
    for expected in ["frees 3 versions", "Nothing was changed"] {
        assert_has(
            notice(&submit(&admin, "/blocks/1/lift", "reason=fine").await),
            expected,
        );
    }
}

#[tokio::test]
async fn a_block_needs_a_reason_and_a_target_that_means_something() {
    let world = with_versions(&["First"]).await;
    let unexplained = TakeBack {
        reason: Some(" ".into()),
        ..take_back("@github/a")
    };
    assert_has(world.client.block(&unexplained).await, "needs a reason");
    for (target, kind) in [
        ("a", ErrorKind::Invalid),
        ("abc123", ErrorKind::Invalid),
        ("@github/b", ErrorKind::NotFound),
        ("@github/a@1.0.7", ErrorKind::NotFound),
        ("source:9", ErrorKind::NotFound),
        ("item:9", ErrorKind::NotFound),
    ] {
        let error = world.client.block(&take_back(target)).await.unwrap_err();
        assert_eq!(error.kind, kind, "{target}");
    }

    // A lock has the digest of the archive, so that names the bytes too.
    let skill = world.client.skill(&version("1.0.0")).await.unwrap().skill;
    let reach = block(&world, &skill.archive_digest.to_string()).await;
    assert_eq!(reach.contents, [skill.content_hash]);
}

#[tokio::test]
async fn a_block_beside_an_approval_leaves_nothing_on_offer() {
    let world = with_two_teams().await;
    let waiting = offer(&world, "three/s", Some("third"), &essay("tea")).await;
    let (_, reach) = tokio::join!(approve(&world, &waiting), block(&world, "@team/a@1.0.0"));
    assert_eq!(reach.versions.len() + reach.items.len(), 3);
    assert_eq!(live(&world).await, "");
}

#[tokio::test]
async fn other_execute_bits_do_not_make_other_bytes() {
    for (first, later) in [("100644", "100755"), ("100755", "100644")] {
        let world = World::new().await;
        let offer_as = async |source: &str, one: &'static str, two: &'static str| {
            let repo = world.follow(source, None, &["a"]).await;
            repo.skill("a", "")
                .entry(one, "a/one", "")
                .entry(two, "a/two", "")
                .commit();
            world.drain().await;
            world.item().await
        };
        approve(&world, &offer_as("one/s", first, first).await)
            .await
            .unwrap();
        approve(&world, &offer_as("two/s", first, later).await)
            .await
            .unwrap();
        block(&world, "item:1").await;
        assert_eq!(live(&world).await, "");
        assert_has(
            approve(&world, &offer_as("three/s", later, first).await).await,
            "steals keys",
        );

        unblock(&world, "item:1").await.unwrap();
        assert_eq!(live(&world).await.split(' ').count(), 2);
    }
}

#[tokio::test]
async fn a_blocked_skill_does_not_come_back_as_a_new_one_by_moving() {
    let world = with_versions(&["First"]).await;
    block(&world, "@github/a").await;
    world.repo.remove("a");
    world.push("moved/a", "Rewritten").await;
    let item = world.item().await;
    assert_eq!(item.state, ReviewState::Conflict);

    let same = Resolution {
        same_as: Some("a".into()),
        reason: None,
    };
    world.client.resolve(item.id, &same).await.unwrap();
    assert_has(approve(&world, &item).await, "steals keys");
    let history = world
        .visitor()
        .get("/api/v1/skills/github/a/versions")
        .await;
    assert_eq!(history.json()[0]["description"], "");
}
