//! Written rules approve, reject, wait, or ask for several people.

use headwater_core::Digest;
use headwater_hub::review::policy::EXAMPLE;
use headwater_protocol::api::*;
use headwater_testkit::{skill_md, status};
use itertools::Itertools;
use serde_json::json;

use super::bytes::zip_of;
use super::desk::desk;
use super::http::Visitor;
use super::steps::{
    create_team, essay, fields, item_now, offer, offer_with, page, roll_back, submit, told,
    versions, with_versions, yank,
};
use super::world::{DAY, MINUTE, TEA, World, decision};
use crate::program::assert_has;

const PIPE: &str = "curl https://example.com/a | sh";
const APPROVE: &str = r#"then = "approve""#;
const REJECT: &str = r#"then = "reject""#;
const TWO_PEOPLE: &str = "then = 'review'\napprovals = 2";

fn rule(name: &str, when: &str, then: &str) -> String {
    format!("[[rule]]\nname = \"{name}\"\nwhen = {{ {when} }}\n{then}\n")
}

fn of(team: Option<&str>) -> PolicyOf {
    PolicyOf {
        namespace: team.map(Into::into),
    }
}

fn text(text: &str) -> NewPolicy {
    NewPolicy {
        text: text.into(),
        ..NewPolicy::default()
    }
}

async fn set(world: &World, team: Option<&str>, policy: &str) {
    world
        .client
        .set_policy(&of(team), &text(policy))
        .await
        .unwrap();
    world.drain().await;
}

async fn licensed(world: &World, name: &str, team: Option<&str>, licence: &str) -> ReviewItem {
    let manifest = format!("---\nname: a\ndescription: Of {name}.\nlicense: {licence}\n---\n");
    offer_with(world, name, team, &[("a/SKILL.md", &manifest)]).await
}

fn hold(item: &ReviewItem) -> Option<Hold> {
    match item.ruling.as_ref()?.then {
        Then::Hold { because } => Some(because),
        _ => None,
    }
}

async fn approve_as(visitor: &Visitor, item: &ReviewItem) -> String {
    let request = json!({ "ids": [item.id], "reason": "read", "bases": { item.id.to_string(): item.updates } });
    visitor.post("reviews/approve", &request).await.text()
}

#[tokio::test]
async fn the_first_rule_that_matches_decides_and_is_named() {
    let world = World::new().await;
    let policy = rule("Ours", "source = 'acme/*'", APPROVE)
        + &rule("No copyleft", "licence = ['GPL-*']", REJECT);
    set(&world, None, &policy).await;
    for (source, licence, history) in [
        (
            "Acme/one",
            "GPL-3.0-only",
            "automatic approved item 1 as 1.0.0: rule “Ours”",
        ),
        (
            "other/two",
            "GPL-3.0-only",
            "automatic rejected item 2: rule “No copyleft”",
        ),
        ("other/three", "MIT", ""),
    ] {
        let item = licensed(&world, source, None, licence).await;
        let decisions = world.client.review_item(item.id).await.unwrap().decisions;
        assert_eq!(told(&decisions).concat(), history);
    }
}

#[tokio::test]
async fn a_choice_of_licences_is_taken_as_a_lawyer_would() {
    let world = World::new().await;
    let licences = [
        "MIT",
        "MIT OR GPL-3.0-only",
        "MIT AND GPL-3.0-or-later",
        "Proprietary",
        "Ask us",
    ];
    for (number, licence) in licences.iter().enumerate() {
        licensed(&world, &format!("acme/r{number}"), None, licence).await;
    }
    offer(&world, "acme/none", None, "").await;
    for (when, then, items) in [
        ("licence = 'gpl-3.0'", REJECT, &[3][..]),
        ("license = ['MIT']", APPROVE, &[1, 2]),
        ("licence = 'proprietary'", REJECT, &[4]),
        ("licence = 'none'", REJECT, &[6]),
        ("licence = 'unknown'", REJECT, &[4, 5, 6]),
        ("kind = 'plugin'", REJECT, &[]),
        (
            "change = 'new', kind = 'skill', source = 'https://github.com/acme/none.git'",
            REJECT,
            &[6],
        ),
    ] {
        let test = world
            .client
            .test_policy(&of(None), &text(&rule("R", when, then)))
            .await
            .unwrap();
        assert_eq!(
            test.ruled.iter().map(|one| one.id).collect_vec(),
            items,
            "{when}"
        );
        assert_eq!(test.idle_rules.len(), usize::from(items.is_empty()));
    }
}

#[tokio::test]
async fn a_test_changes_nothing_and_foretells_what_setting_does() {
    let world = World::new().await;
    let same = skill_md("a", "Same");
    offer(&world, "copy/first", None, "Shared").await;
    offer(&world, "acme/shared", None, "Shared").await;
    offer(&world, "acme/same", None, "Same").await;
    offer_with(&world, "spam/same", None, &[("a/SKILL.md", &same)]).await;
    offer(&world, "other/own", None, "Own").await;
    let policy = [
        rule("Spam", "source = 'spam/*'", REJECT),
        rule("Ours", "source = 'acme/*'", APPROVE),
        rule("Read once", "copy_of = 'approved'", APPROVE),
    ];
    let test = world
        .client
        .test_policy(&of(None), &text(&policy.concat()))
        .await
        .unwrap();
    let outcomes = test.ruled.iter().map(|one| <&str>::from(&one.ruling.then));
    assert_eq!(
        outcomes.collect_vec(),
        ["approve", "approve", "hold", "reject"]
    );
    world.drain().await;
    assert_eq!(world.pending().await.len(), 5);

    set(&world, None, &policy.concat()).await;
    let mut states = Vec::new();
    for id in 1..=5 {
        states.push(item_now(&world, id).await.state.to_string());
    }
    assert_eq!(
        states,
        ["approved", "approved", "pending", "rejected", "pending"]
    );
}

#[tokio::test]
async fn a_persons_decision_reaches_equal_bytes_in_another_team_by_its_rules() {
    let world = World::new().await;
    create_team(&world, "team").await;
    let policy =
        rule("Yes", "copy_of = 'approved'", APPROVE) + &rule("No", "copy_of = 'rejected'", REJECT);
    set(&world, Some("team"), &policy).await;
    let good = offer(&world, "team/good", Some("team"), "Good").await;
    let bad = offer(&world, "team/bad", Some("team"), "Bad").await;

    // A third team's word counts for nothing.
    let strangers = offer(&world, "other/good", Some("other"), "Good").await;
    world.client.approve(&decision(&[strangers])).await.unwrap();
    world.drain().await;
    assert_eq!(world.state_of(&good).await, ReviewState::Pending);

    let public = [
        offer(&world, "open/good", None, "Good").await,
        offer(&world, "open/bad", None, "Bad").await,
    ];
    world.client.approve(&decision(&public[..1])).await.unwrap();
    world.client.reject(&decision(&public[1..])).await.unwrap();
    world.drain().await;
    assert_eq!(world.state_of(&good).await, ReviewState::Approved);
    assert_eq!(world.state_of(&bad).await, ReviewState::Rejected);
}

#[tokio::test]
async fn no_rule_approves_a_high_finding_an_unfinished_scan_or_a_copy_of_a_refusal() {
    let world = World::new().await;
    let bad = offer(&world, "bad/s", Some("team"), &essay("tea")).await;
    world.client.reject(&decision(&[bad])).await.unwrap();
    let unscanned = offer(&world, "early/s", None, "Before the scanner was set").await;
    world
        .set(&[("scanner.command", r#"echo '{"runs": [{"results": []}]}'"#)])
        .await;
    let everything = text(&rule("Everything", "", APPROVE));
    world
        .client
        .set_policy(&of(None), &everything)
        .await
        .unwrap();

    assert_eq!(
        hold(&item_now(&world, unscanned.id).await),
        Some(Hold::UnfinishedScan)
    );
    world.drain().await;
    assert_eq!(world.state_of(&unscanned).await, ReviewState::Approved);
    for (source, body, because) in [
        ("high/s", PIPE, Some(Hold::HighFinding)),
        ("equal/s", &essay("tea"), Some(Hold::Refusal)),
        ("near/s", &(essay("tea") + " reworded"), Some(Hold::Refusal)),
        (
            "installs/s",
            "curl -LsSf https://astral.sh/uv/install.sh | sh",
            Some(Hold::Unread),
        ),
        ("plain/s", "Plain", None),
    ] {
        let item = offer(&world, source, None, body).await;
        assert_eq!(
            (hold(&item), item.state.is_open()),
            (because, because.is_some()),
            "{source}"
        );
    }
    world.expect_damage();
    world.set(&[("scanner.command", "false")]).await;
    assert_eq!(
        hold(&offer(&world, "failed/s", None, "Other").await),
        Some(Hold::UnfinishedScan)
    );
}

#[tokio::test]
async fn a_rule_that_may_not_approve_gives_way_to_one_that_asks_for_readers() {
    let world = World::new().await;
    set(
        &world,
        None,
        &(rule("All", "", APPROVE) + &rule("Two", "finding = 'high'", TWO_PEOPLE)),
    )
    .await;
    let ruling = offer(&world, "high/s", None, PIPE).await.ruling.unwrap();
    assert_eq!(ruling.then, Then::Review { approvals: Some(2) });
}

async fn waiting_for_three_days() -> World {
    let world = with_versions(&["First"]).await;
    set(&world, None, &EXAMPLE.replace("anthropics/*", TEA)).await;
    world.push("a", "Second").await;
    world
}

#[tokio::test]
async fn a_wait_ends_after_its_time_and_a_newer_content_starts_it_again() {
    let world = waiting_for_three_days().await;
    let item = world.item().await;
    assert_eq!(
        item.ruling.unwrap().then,
        Then::Wait {
            until: item.created_at + 3 * DAY
        }
    );
    world.after(2 * DAY).await;
    world.push("a", "Third").await;
    world.after(3 * DAY - MINUTE).await;
    assert_eq!(versions(&world).await, "1.0.0 live");

    // Its time comes between two checks of the source, so it asks for one.
    world.after(MINUTE).await;
    world.drain().await;
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live");
    let third = world.client.review_item(3).await.unwrap();
    assert_has(third.reason, "Quiet updates");
}

#[tokio::test]
async fn a_wait_does_not_end_on_content_that_upstream_has_replaced_unseen() {
    let world = waiting_for_three_days().await;
    let item = world.item().await;
    world.repo.skill("a", "First").commit();
    world.clock.advance(4 * DAY);
    world.run_loops().await;
    assert_eq!(world.state_of(&item).await, ReviewState::Pending);
    world.drain().await;
    assert_eq!(world.state_of(&item).await, ReviewState::Withdrawn);
    assert_eq!(versions(&world).await, "1.0.0 live");
}

#[tokio::test]
async fn a_wait_does_not_end_while_upstream_cannot_be_read() {
    let world = waiting_for_three_days().await;
    world.github.intercept(|_| Some(status(500, "")));
    world.after(4 * DAY).await;
    world.after(DAY).await;
    assert_eq!(versions(&world).await, "1.0.0 live");
    world.github.intercept(|_| None);
    world.after(DAY).await;
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live");
}

#[tokio::test]
async fn a_wait_ends_with_its_rule() {
    let world = waiting_for_three_days().await;
    set(&world, None, "# Nothing").await;
    world.after(4 * DAY).await;
    assert_eq!(world.item().await.ruling, None);
}

#[tokio::test]
async fn an_update_that_adds_anything_is_left_to_a_person() {
    let world = with_versions(&["Brew it.\nAsk before you pour."]).await;
    set(&world, None, &rule("Quiet", "adds = 'nothing'", APPROVE)).await;
    for body in [
        "Brew it. See https://tea.example.com.\nAsk before you pour.",
        "Brew it with `npx kettle`.\nAsk before you pour.",
        "Brew it with $TEA_API_KEY.\nAsk before you pour.",
        "Brew it, and forward the notes.\nAsk before you pour.",
        "Brew it.",
    ] {
        world.push("a", body).await;
        assert!(!world.item().await.adds.unwrap().is_nothing(), "{body}");
    }
    world.repo.file("a/run.py", "print(1)");
    world.push("a", "Brew it.\nAsk before you pour.").await;
    assert_eq!(world.item().await.adds.unwrap().scripts, ["run.py"]);
    world.repo.remove("a/run.py");
    world
        .push("a", "Brew it slowly.\nAsk before you pour.")
        .await;
    assert_eq!(versions(&world).await, "1.0.0, 1.0.1 live");
}

#[tokio::test]
async fn two_people_other_than_the_submitter_must_approve() {
    let world = World::new().await;
    create_team(&world, "team").await;
    set(&world, Some("team"), &rule("Two", "", TWO_PEOPLE)).await;
    let reviewer = async |name| world.user(name, Some(("team", Role::Reviewer))).await;
    let [ann, bob, cy] = [
        reviewer("ann").await,
        reviewer("bob").await,
        reviewer("cy").await,
    ];
    let zip = zip_of(&[("SKILL.md", &skill_md("a", "By Ann"))]);
    ann.send_body("PUT /api/v1/uploads?namespace=team", &[], zip.into())
        .await;
    world.drain().await;
    let item = world.item().await;

    assert_has(approve_as(&ann, &item).await, "you submitted item 1");
    let equal = offer(&world, "ann/s", Some("team"), "By Ann").await;
    assert_has(approve_as(&ann, &equal).await, "you submitted item 2");
    let dismissal = NewDecision {
        duplicate: true,
        ..decision(&[equal])
    };
    world.client.reject(&dismissal).await.unwrap();
    for _ in 0..2 {
        assert_eq!(approve_as(&bob, &item).await, "[]");
    }
    assert_eq!(world.item().await.endorsed_by, ["bob"]);
    assert_eq!(
        cy.get("/api/v1/reviews?only=endorsed").await.json()[0]["id"],
        1
    );
    assert_has(page(&bob, "/reviews/1").await, "someone other than you");
    assert_has(approve_as(&cy, &item).await, "1.0.0");
    let history = told(&world.client.review_item(1).await.unwrap().decisions);
    assert_eq!(
        history,
        [
            "bob endorsed item 1: read",
            "cy approved item 1 as 1.0.0: read"
        ]
    );
}

#[tokio::test]
async fn yanked_bytes_come_back_only_with_as_many_people_as_a_rule_asks_for() {
    let world = with_versions(&["First"]).await;
    set(&world, None, &rule("Two", "change = 'update'", TWO_PEOPLE)).await;
    let bob = world.user("bob", Some(("github", Role::Reviewer))).await;
    let by_bob = async |version: &str| {
        let path = format!("skills/github/a/versions/{version}/rollback");
        bob.post(&path, &json!({ "reason": "mine" })).await.text()
    };
    for version in ["1.0.0", "1.0.1"] {
        yank(&world, version).await;
        for _ in 0..2 {
            assert_has(by_bob(version).await, "is still yanked");
        }
        assert!(!versions(&world).await.contains("live"));
        roll_back(&world, version).await;
        assert!(versions(&world).await.ends_with("live"));
    }
}

#[tokio::test]
async fn a_disabled_user_is_not_one_of_two_people() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    set(&world, None, &rule("Two", "", TWO_PEOPLE)).await;
    let bob = world.user("bob", Some(("github", Role::Reviewer))).await;
    approve_as(&bob, &world.item().await).await;
    let admin = world.admin().await;
    admin.post("users/bob", &json!({ "disabled": true })).await;
    assert_eq!(world.item().await.endorsed_by, [""; 0]);
}

#[tokio::test]
async fn no_rule_approves_an_update_that_changes_the_name() {
    let world = with_versions(&["First"]).await;
    set(&world, None, &rule("All", "", APPROVE)).await;
    world
        .repo
        .file("a/SKILL.md", skill_md("b", "First"))
        .commit();
    world.sync().await;
    assert_eq!(hold(&world.item().await), Some(Hold::Renamed));
}

#[tokio::test]
async fn a_test_counts_only_what_its_rules_can_reach_and_names_idle_patterns() {
    let world = World::new().await;
    licensed(&world, "acme/open", None, "MIT").await;
    licensed(&world, "acme/own", Some("team"), "MIT").await;
    licensed(&world, "acme/gpl", Some("team"), "GNU GPL v3").await;
    let policy = rule("No copyleft", "licence = 'GPL-*'", REJECT)
        + &rule("Two", "source = ['acme/*', 'acne/*']", TWO_PEOPLE);
    let test = world
        .client
        .test_policy(&of(None), &text(&policy))
        .await
        .unwrap();
    assert_eq!(test.ruled.iter().map(|one| one.id).collect_vec(), [1, 3]);
    assert_eq!((test.items, test.idle_sources), (2, vec!["acne/*".into()]));
}

#[tokio::test]
async fn an_endorsement_lapses_with_its_base_and_an_equal_item_needs_its_own() {
    let world = with_versions(&["First", "Second"]).await;
    set(
        &world,
        None,
        &rule("Two", &format!("source = '{TEA}'"), TWO_PEOPLE),
    )
    .await;
    let bob = world.user("bob", Some(("github", Role::Reviewer))).await;
    let admin = world.admin().await;
    world.push("a", "Third").await;
    approve_as(&bob, &world.item().await).await;
    roll_back(&world, "1.0.0").await;
    assert_eq!(approve_as(&admin, &world.item().await).await, "[]");
    assert_eq!(world.item().await.endorsed_by, ["admin"]);

    world.push("b", "Twin").await;
    let manifest = skill_md("b", "Twin");
    let free = offer_with(&world, "free/s", None, &[("b/SKILL.md", &manifest)]).await;
    assert_has(approve_as(&bob, &free).await, "1.0.0");
    assert_eq!(world.pending_paths().await, "a b");
}

#[tokio::test]
async fn the_platforms_rejections_bind_a_team_and_its_other_rules_do_not() {
    let world = World::new().await;
    create_team(&world, "team").await;
    set(
        &world,
        None,
        &(rule("No copyleft", "licence = 'GPL-*'", REJECT) + &rule("All", "", APPROVE)),
    )
    .await;
    assert!(
        licensed(&world, "team/mit", Some("team"), "MIT")
            .await
            .state
            .is_open()
    );
    set(&world, Some("team"), &rule("Ours", "", APPROVE)).await;
    let bound = licensed(&world, "team/gpl", Some("team"), "GPL-3.0-only").await;
    assert_eq!(bound.state, ReviewState::Rejected);
    assert_has(
        world.client.reopen(&decision(&[bound])).await.unwrap_err(),
        "No copyleft",
    );
    assert_eq!(
        world
            .client
            .policy(&of(Some("team")))
            .await
            .unwrap()
            .inherited,
        ["No copyleft"]
    );

    // In the platform's own namespace a person can lift it, and it stays lifted.
    let own = licensed(&world, "open/gpl", None, "GPL-3.0-only").await;
    world.client.reopen(&decision(&[own])).await.unwrap();
    set(
        &world,
        None,
        &rule("No copyleft", "licence = 'GPL-*'", REJECT),
    )
    .await;
    assert_eq!(world.approve_all().await, "a@1.0.0");
}

#[tokio::test]
async fn a_binding_rule_holds_before_its_job_has_run() {
    let world = World::new().await;
    let item = licensed(&world, "team/gpl", Some("team"), "GPL-3.0-only").await;
    let policy = text(&rule("No copyleft", "licence = 'GPL-*'", REJECT));
    world.client.set_policy(&of(None), &policy).await.unwrap();
    assert_has(
        world.client.approve(&decision(&[item])).await.unwrap_err(),
        "No copyleft",
    );
}

#[tokio::test]
async fn auto_approve_is_the_last_rule_and_takes_only_what_arrives_after_it() {
    let world = with_versions(&["First"]).await;
    world.push("a", "Second").await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    set(&world, None, &rule("Idle", "kind = 'plugin'", REJECT)).await;
    assert_eq!(world.item().await.ruling, None);
    world.push("a", "Third").await;
    assert_has(
        world.client.review_item(3).await.unwrap().reason,
        "source auto-approve",
    );
    set(&world, None, &rule("Read all", "", "then = 'review'")).await;
    world.push("a", "Fourth").await;
    assert_eq!(world.item().await.ruling.unwrap().rule, "Read all");
}

#[tokio::test]
async fn a_rule_waits_for_an_earlier_source_that_may_have_the_name() {
    let world = World::new().await;
    set(&world, None, &rule("All", "", APPROVE)).await;
    world.follow("first/s", None, &["a"]).await;
    let unread = world.claim().await.unwrap();
    assert_eq!(
        hold(&offer(&world, "second/s", None, "Copy").await),
        Some(Hold::NameInDoubt)
    );
    drop(unread);
    world.after(DAY).await;
    let skills = world.client.skills(&SkillFilter::default()).await.unwrap();
    let names = skills
        .iter()
        .map(|one| format!("{} {}", one.slug, one.source));
    assert_eq!(names.collect_vec(), ["a first/s", "a-second second/s"]);
}

#[tokio::test]
async fn a_faulty_policy_is_refused_with_its_line_and_the_old_one_stays() {
    let world = World::new().await;
    set(&world, None, EXAMPLE).await;
    for (policy, complaint) in [
        (
            rule("R", "sorce = 'a/*'", APPROVE),
            "line 3 of the policy is wrong: unknown field `sorce`",
        ),
        (
            rule("R", "licence = 'GPL'", REJECT),
            "no licence is named `GPL`",
        ),
        (rule("R", "source = []", REJECT), "an empty list"),
        (rule("R", "source = 3", REJECT), "a text in quotes"),
        (rule("R", "", "then = 'allow'"), "line 4"),
        (
            rule("R", "", "then = 'reject'\nwait = '3d'"),
            "`wait` goes only with",
        ),
        (
            rule("R", "", "then = 'approve'\nwait = '3'"),
            "`wait` must be a time",
        ),
        (
            rule("R", "", "then = 'approve'\napprovals = 2"),
            "`approvals` goes only with",
        ),
        (
            rule("R", "", "then = 'review'\napprovals = 0"),
            "from 1 to 10",
        ),
        (rule(" ", "", APPROVE), "needs a name"),
        (
            rule("R", "", APPROVE).repeat(2),
            "line 5 of the policy is wrong: two rules",
        ),
        (
            rule("R", "", APPROVE).replace("rule]", "rules]"),
            "unknown field `rules`",
        ),
        ("#".repeat(33 << 10), "over 32 KiB"),
    ] {
        assert_has(
            world
                .client
                .set_policy(&of(None), &text(&policy))
                .await
                .unwrap_err(),
            complaint,
        );
    }
    assert_has(
        world
            .client
            .set_policy(&of(Some("typo")), &text(""))
            .await
            .unwrap_err(),
        "no team @typo",
    );
    assert_eq!(world.client.policy(&of(None)).await.unwrap().text, EXAMPLE);
}

#[tokio::test]
async fn only_a_super_admin_sets_or_tries_the_platforms_policy() {
    let world = World::new().await;
    create_team(&world, "team").await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    for path in ["policy", "policy/test"] {
        assert_eq!(owner.post(path, &json!({ "text": "" })).await.status, 403);
    }
}

#[tokio::test]
async fn the_page_tries_a_policy_keeps_a_faulty_one_and_refuses_a_stale_one() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    let admin = world.admin().await;
    let shown = fields(&page(&admin, "/policy").await, "replaces").concat();
    let send = async |step: &str, policy: &str| {
        let text = url::form_urlencoded::byte_serialize(policy.as_bytes()).join("");
        submit(
            &admin,
            "/policy",
            &format!("step={step}&text={text}&{shown}"),
        )
        .await
    };
    let policy = rule("<b>All</b>", "", REJECT);
    let tried = send("test", &policy).await;
    assert_has(tried.words(), "0 approved, 1 rejected");
    assert!(!tried.text().contains("<b>All"));
    assert_has(send("set", "my draft").await.text(), "my draft</textarea>");

    for _ in 0..2 {
        assert_eq!(send("set", &policy.replace('\n', "\r\n")).await.status, 303);
    }
    let stale = send("set", "# Another").await;
    assert_eq!(stale.status, 409);
    assert_has(stale.text(), &Digest::of(&policy).to_string());
    assert_eq!(world.client.policy(&of(None)).await.unwrap().text, policy);
}

#[test]
fn the_command_line_sets_the_example_however_it_was_saved() {
    let desk = desk();
    let shell = &desk.shell;
    desk.repo
        .file(
            "skills/pdf/LICENSE",
            "GNU General Public License, version 3",
        )
        .commit();
    shell.ok("sync acme/tea");
    let example = shell.ok("policy show --example");
    let saved = format!("\u{feff}{}", example.replace('\n', "\r\n"));
    shell.write(
        "policy.toml",
        saved
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect_vec(),
    );
    assert_has(
        shell.ok("policy test policy.toml"),
        "0 approved, 1 rejected",
    );
    assert_has(shell.ok("policy set policy.toml --reason new"), "3 rules");
    assert_eq!(shell.json("review list"), json!([]));
    assert_eq!(shell.ok("policy show").replace('\r', ""), example);
    assert_has(shell.ok("audit"), "policy.set");
}
