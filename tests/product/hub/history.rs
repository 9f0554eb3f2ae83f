//! Every interface tells who decided what, against which base, and why.

use headwater_protocol::api::*;
use itertools::Itertools;
use serde_json::json;

use super::desk::desk;
use super::steps::{create_team, page, submit, told, version};
use super::world::World;
use crate::program::assert_has;

const REVIEWER: Option<(&str, Role)> = Some(("github", Role::Reviewer));

/// Ann and Bob decide in turn, and send each form twice. Every reason starts with `because`.
async fn with_a_story() -> World {
    let world = World::new().await;
    let ann = world.user("ann", REVIEWER).await;
    let bob = world.user("bob", REVIEWER).await;
    let twice = async |who, path: &str, form: &str| {
        assert_eq!(submit(who, path, form).await.status, 303, "{form}");
        submit(who, path, form).await;
    };
    world.push("a", "First").await;
    twice(&ann, "/reviews/1", "verdict=approve&reason=because-sound").await;
    world.push("a", "Second").await;
    twice(&bob, "/reviews/2", "verdict=reject&reason=because-odd").await;
    twice(&ann, "/reviews/2", "verdict=reopen&reason=because-unsure").await;
    twice(&ann, "/reviews/3", "verdict=approve&reason=because-fine").await;
    let first = version("1.0.0").path();
    twice(&bob, &first, "action=roll_back&reason=because-better").await;
    let second = version("1.0.1").path();
    twice(&bob, &second, "action=yank&reason=because-harmful").await;
    world
}

#[tokio::test]
async fn the_api_tells_each_decision_once() {
    let world = with_a_story().await;
    let versions = world.client.versions(&version("1.0.0")).await.unwrap();
    assert_eq!(
        versions.iter().map(|one| &one.approved_by).join(" "),
        "bob ann ann"
    );
    assert_eq!(
        told(&versions[0].decisions),
        ["bob rolled back to 1.0.0, as 1.0.2: because-better"]
    );
    assert_eq!(
        told(&versions[1].decisions),
        [
            "ann approved item 3 as 1.0.1, against 1.0.0: because-fine",
            "bob yanked 1.0.1: because-harmful",
        ]
    );
    assert_eq!(
        told(&versions[2].decisions),
        [
            "ann approved item 1 as 1.0.0: because-sound",
            "bob rejected item 2, against 1.0.0: because-odd",
            "ann reopened item 2: because-unsure"
        ]
    );
    // An item tells of its content, which was offered again as item 3.
    assert_eq!(
        told(&world.client.review_item(2).await.unwrap().decisions),
        [
            "bob rejected item 2, against 1.0.0: because-odd",
            "ann reopened item 2: because-unsure",
            "ann approved item 3 as 1.0.1, against 1.0.0: because-fine",
            "bob yanked 1.0.1: because-harmful",
        ]
    );
    let yanked = world.client.review_item(3).await.unwrap();
    assert_eq!(yanked.item.state, ReviewState::Yanked);
    assert_eq!(yanked.decided_by.as_deref(), Some("bob"));
}

#[tokio::test]
async fn members_read_every_reason_and_outsiders_only_that_of_a_yank() {
    let world = with_a_story().await;
    create_team(&world, "other").await;
    let member = world.user("member", Some(("github", Role::Member))).await;
    let versions = page(&member, "/skills/github/a/versions").await;
    assert_has(&versions, "<b>bob</b> yanked 1.0.1");
    assert_has(&versions, "<b>bob</b> rolled back to 1.0.0, as 1.0.2");
    assert_has(&versions, "because-harmful");
    let rejected = page(&member, "/reviews/2").await;
    assert_has(&rejected, "<b>bob</b> rejected item 2");
    assert_has(&rejected, "because-unsure");

    let stranger = world.user("stranger", Some(("other", Role::Owner))).await;
    for outsider in [world.visitor(), stranger] {
        assert_has(
            page(&outsider, "/skills/github/a/versions").await,
            "because-harmful",
        );
        for prefix in ["", "/api/v1"] {
            for path in [
                "/skills",
                "/skills/github/a",
                "/skills/github/a/versions",
                "/skills/github/a/versions/1.0.1",
                "/skills/github/a/versions/1.0.2",
                "/reviews/2",
                "/audit",
            ] {
                let text = outsider.get(&format!("{prefix}{path}")).await.text();
                let text = text.replace("because-harmful", "");
                assert!(!text.contains("because-"), "{prefix}{path}: {text}");
            }
        }
    }
}

#[tokio::test]
async fn of_two_people_who_disagree_at_once_only_one_is_recorded() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    let ann = world.user("ann", REVIEWER).await;
    let bob = world.user("bob", REVIEWER).await;
    let request = json!({"ids": [1], "reason": "read"});
    let (approval, rejection) = tokio::join!(
        ann.post("reviews/approve", &request),
        bob.post("reviews/reject", &request)
    );
    let expected = match [approval.status, rejection.status] {
        [200, 409] => "ann approved item 1 as 1.0.0: read",
        [409, 200] => "bob rejected item 1: read",
        other => panic!("{other:?}"),
    };
    let decisions = world.client.review_item(1).await.unwrap().decisions;
    assert_eq!(told(&decisions), [expected]);
}

#[test]
fn the_command_line_tells_the_story_in_order() {
    let desk = desk();
    let shell = &desk.shell;
    desk.publish("First");
    desk.publish("Second");
    shell.ok("skill yank @github/pdf@1.0.1 --reason harmful");
    shell
        .run("skill rollback @github/pdf@1.0.1")
        .exits(2)
        .says("--reason");
    shell.ok("skill rollback @github/pdf@1.0.1 --reason mistaken");
    let story = |command| {
        let said = shell.ok(command);
        let deeds = said
            .lines()
            .filter_map(|line| line.split_once("  operator "));
        let deeds = deeds.map(|(_, deed)| deed.to_owned());
        deeds.filter(|deed| deed.contains(": ")).collect_vec()
    };
    let expected = [
        "approved item 1 as 1.0.0: read",
        "approved item 2 as 1.0.1, against 1.0.0: read",
        "yanked 1.0.1: harmful",
        "rolled back to 1.0.1, as 1.0.2: mistaken",
    ];
    assert_eq!(story("skill versions @github/pdf"), expected);
    assert_eq!(story("review show 2"), expected[1..]);
}
