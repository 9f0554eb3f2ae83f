//! People hear of what awaits review, ask for it, and see what came of that.

use headwater_protocol::api::*;
use headwater_testkit::{Github, status};
use itertools::Itertools;
use serde_json::{Value, json};

use super::desk::{desk, serve};
use super::http::Visitor;
use super::steps::{create_team, fields, notice, offer, page, submit, yank};
use super::world::{DAY, TEA, World, decision};
use crate::program::assert_has;

async fn ask(who: &Visitor, address: &str, skill: Option<&str>) -> Value {
    let request = json!({ "address": address, "skill": skill, "reason": "for my work" });
    who.post("requests", &request).await.json()
}

async fn accept_and_fetch(world: &World, request: i64) {
    let answer = Answer::default();
    world.client.accept_request(request, &answer).await.unwrap();
    world.drain().await;
}

/// The newest of a person's requests.
async fn latest(who: &Visitor) -> Request {
    serde_json::from_value(who.get("/api/v1/requests").await.json()[0].clone()).unwrap()
}

async fn names_found(who: &Visitor, words: &str) -> String {
    let found = who
        .get(&format!("/api/v1/unapproved?q={words}"))
        .await
        .json();
    let found: Vec<Unapproved> = serde_json::from_value(found).unwrap();
    found.iter().map(|one| &one.name).join(" ")
}

async fn at(world: &World, path: &str) -> NewDecision {
    let mut items = world.pending().await;
    items.retain(|item| item.path == path);
    decision(&items)
}

#[tokio::test]
async fn a_search_tells_those_signed_in_of_public_and_own_skills_and_gives_no_text() {
    let world = World::with(&["pdf", "pdf-copies", "tea"]).await;
    world.sync().await;
    world.follow("acme/hush", Some("team"), &["pdf-hush"]).await;
    let local = headwater_testkit::Repo::default();
    local.skill("pdf-local", "").commit();
    let in_public = AddSources {
        sources: vec![local.path().display().to_string().into()],
        namespace: Some("github".into()),
        ..AddSources::default()
    };
    world.client.add_sources(&in_public).await.unwrap();
    world.drain().await;
    let stranger = world.user("sam", None).await;
    let member = world.user("ann", Some(("team", Role::Member))).await;

    assert_eq!(names_found(&stranger, "PDF").await, "pdf pdf-copies");
    assert_eq!(
        names_found(&stranger, "explaining+copy").await,
        "pdf-copies"
    );
    assert_eq!(names_found(&stranger, "%25").await, "");
    assert_eq!(names_found(&member, "pdf").await, "pdf pdf-copies pdf-hush");
    assert_eq!(
        world.visitor().get("/api/v1/unapproved?q=pdf").await.status,
        401
    );
    assert!(
        !page(&world.visitor(), "/?q=pdf")
            .await
            .contains("not approved")
    );
    let shown = page(&stranger, "/?q=pdf").await;
    assert!(
        shown.contains("not approved") && !shown.contains("Explains") && !shown.contains("hush")
    );
    for item in world
        .pending()
        .await
        .iter()
        .filter(|item| item.source != TEA)
    {
        let request = json!({ "item": item.id, "reason": "a guess" });
        assert_eq!(stranger.post("requests", &request).await.status, 404);
    }
    assert_eq!(ask(&stranger, "acme/hush", None).await["state"], "proposed");
}

#[tokio::test]
async fn requested_items_come_first_on_every_page_of_the_queue() {
    let world = World::with(&["a", "b", "c", "d"]).await;
    world.sync().await;
    let [sam, ann] = [world.user("sam", None).await, world.user("ann", None).await];
    for (who, skill) in [(&sam, "d"), (&sam, "D "), (&ann, "d"), (&sam, "b")] {
        assert_eq!(ask(who, TEA, Some(skill)).await["state"], "pending");
    }
    assert_eq!(world.pending_paths().await, "b d a c");
    assert_eq!(
        world
            .pending()
            .await
            .iter()
            .map(|one| one.requests)
            .collect_vec(),
        [1, 2, 0, 0]
    );
    let mut filter = ReviewFilter {
        limit: Some(1),
        ..ReviewFilter::default()
    };
    let mut paged = String::new();
    while let Some(item) = world.client.pending(&filter).await.unwrap().pop() {
        paged += &item.path;
        filter.after = Some(item.id);
    }
    assert_eq!(paged, "bdac");

    let withdraw = format!("requests/{}/withdraw", latest(&sam).await.id);
    assert_eq!(ann.post(&withdraw, &json!({})).await.status, 404);
    for _ in 0..2 {
        assert_eq!(
            sam.post(&withdraw, &json!({})).await.json()["state"],
            "withdrawn"
        );
    }
    assert_eq!(world.pending_paths().await, "d a b c");
}

#[tokio::test]
async fn the_requester_sees_the_outcome_and_only_a_reason_that_was_written_for_them() {
    let world = World::with(&["a", "b"]).await;
    world.sync().await;
    let [sam, late] = [
        world.user("sam", None).await,
        world.user("late", None).await,
    ];
    ask(&sam, TEA, Some("a")).await;
    world.push("a", "Newer").await;
    assert_eq!(world.pending().await[0].requests, 1);

    let refusal = at(&world, "a").await;
    world.client.reject(&refusal).await.unwrap();
    ask(&late, TEA, Some("a")).await;
    for (who, verdict) in [(&sam, "by operator: read it"), (&late, "by operator")] {
        let request = latest(who).await;
        assert_eq!(request.state, RequestState::Rejected);
        assert_eq!(
            request.outcomes[0].decided.as_ref().unwrap().to_string(),
            verdict
        );
    }

    world.client.reopen(&refusal).await.unwrap();
    assert_eq!(latest(&sam).await.state, RequestState::Pending);
    world.client.approve(&at(&world, "a").await).await.unwrap();
    assert_eq!(
        latest(&sam).await.outcomes[0].skill.as_deref(),
        Some("@github/a")
    );
    yank(&world, "1.0.0").await;
    let request = latest(&sam).await;
    assert_eq!(request.state, RequestState::Yanked);
    assert_has(&request.outcomes[0].decided, "harmful");
}

#[tokio::test]
async fn a_rejection_ends_a_request_until_it_is_made_again() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    let sam = world.user("sam", None).await;
    ask(&sam, TEA, None).await;
    world.client.reject(&at(&world, "a").await).await.unwrap();
    world.push("a", "Newer").await;
    assert_eq!(world.item().await.requests, 0);
    assert_eq!(latest(&sam).await.state, RequestState::Rejected);
    assert_eq!(ask(&sam, TEA, None).await["state"], "pending");
}

#[tokio::test]
async fn a_repository_is_fetched_only_once_an_owner_agrees() {
    let world = World::with(&["a", "b"]).await;
    create_team(&world, "team").await;
    create_team(&world, "other").await;
    let ann = world.user("ann", Some(("team", Role::Member))).await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    let stranger = world.user("stranger", Some(("other", Role::Owner))).await;
    assert_eq!(
        ask(&ann, "https://github.com/acme/tea/tree/main/b", None).await["state"],
        "proposed"
    );
    let link = format!("{}/{TEA}/tree/main/b", world.github.url());
    let id = ask(&ann, &link, None).await["id"].clone();
    world.after(DAY).await;
    assert!(world.github.take_requests().is_empty());

    let proposed = "/api/v1/requests?proposed=true";
    assert_eq!(stranger.get(proposed).await.json(), json!([]));
    assert_eq!(owner.get(proposed).await.json()[0]["id"], id);
    let accept = format!("requests/{id}/accept");
    assert_has(
        owner
            .post(&accept, &json!({ "namespace": "other" }))
            .await
            .text(),
        "owner role",
    );
    for _ in 0..2 {
        assert_eq!(
            owner
                .post(&accept, &json!({ "reason": "fine" }))
                .await
                .json()["state"],
            "fetching"
        );
    }
    assert_eq!(
        owner
            .post(&format!("requests/{id}/decline"), &json!({}))
            .await
            .status,
        409
    );
    world.drain().await;
    let item = world.item().await;
    assert_eq!(
        (&*item.namespace, &*item.path, item.requests),
        ("team", "b", 1)
    );
    assert_eq!(
        latest(&ann).await.answer.unwrap().to_string(),
        "by owner: fine"
    );

    // The rest of the repository is not followed, so an owner must agree to that too.
    let more = ask(&ann, TEA, Some("a")).await["id"].clone();
    owner
        .post(
            &format!("requests/{more}/decline"),
            &json!({ "reason": "one is enough" }),
        )
        .await
        .json();
    assert_has(page(&ann, "/requests").await, "one is enough");
}

#[tokio::test]
async fn a_request_is_not_accepted_into_a_team_that_the_requester_cannot_see() {
    let world = World::with(&["a"]).await;
    create_team(&world, "team").await;
    let sam = world.user("sam", None).await;
    ask(&sam, TEA, None).await;
    let into_team = Answer {
        namespace: Some("team".into()),
        reason: None,
    };
    assert_has(
        world
            .client
            .accept_request(1, &into_team)
            .await
            .unwrap_err(),
        "cannot see",
    );
    assert_eq!(world.source_names().await, "");
}

#[tokio::test]
async fn a_proposal_is_met_by_whoever_follows_the_repository() {
    let world = World::with(&["a", "b"]).await;
    let sam = world.user("sam", None).await;
    ask(&sam, "Acme/Tea", Some("b")).await;
    world.sync().await;
    assert_eq!(world.pending_paths().await, "b a");
    assert_eq!(latest(&sam).await.state, RequestState::Pending);
}

#[tokio::test]
async fn a_request_that_leads_nowhere_says_so() {
    let world = World::with(&["a"]).await;
    let sam = world.user("sam", None).await;
    ask(&sam, TEA, Some("typo")).await;
    accept_and_fetch(&world, 1).await;
    assert_eq!(latest(&sam).await.state, RequestState::Missing);

    ask(&sam, "acme/absent", None).await;
    accept_and_fetch(&world, 2).await;
    assert!(latest(&sam).await.note.is_some());
    world
        .client
        .change_source(2, &SourceChange::Remove)
        .await
        .unwrap();
    assert_eq!(latest(&sam).await.state, RequestState::Missing);

    for (request, complaint) in [
        (
            json!({ "address": TEA, "skill": "nope", "reason": "x" }),
            "no skill `nope`",
        ),
        (json!({ "address": TEA, "reason": " " }), "needs a reason"),
        (
            json!({ "address": "https://me:pw@git.example/a/b", "reason": "x" }),
            "credentials",
        ),
        (json!({ "address": "/etc", "reason": "x" }), "is a path"),
        (json!({ "reason": "x" }), "either a repository or an item"),
    ] {
        assert_has(sam.post("requests", &request).await.text(), complaint);
    }
}

#[tokio::test]
async fn one_person_can_make_only_so_many_requests_a_day() {
    let world = World::new().await;
    let sam = world.user("sam", None).await;
    for number in 0..100 {
        ask(&sam, &format!("acme/r{number}"), None).await;
    }
    let one_more = json!({ "address": "acme/more", "reason": "x" });
    assert_eq!(sam.post("requests", &one_more).await.status, 429);
    world.clock.advance(DAY);
    assert_eq!(sam.post("requests", &one_more).await.status, 200);
}

#[tokio::test]
async fn the_button_asks_and_the_reviewer_and_the_channel_are_told() {
    let world = World::new().await;
    offer(&world, "acme/s", None, "").await;
    let channel = Github::start();
    channel.intercept(|_| Some(status(200, "")));
    world
        .set(&[("notify.webhook", &format!("{}/hook", channel.url()))])
        .await;
    let sam = world.user("sam", None).await;
    let item = fields(&page(&sam, "/?q=explains").await, "item").concat();
    let reply = submit(&sam, "/requests", &format!("{item}&reason=%3Cb%3Emine")).await;
    assert_has(notice(&reply), "first in the review queue");
    assert_has(page(&sam, "/?q=explains").await, "You have asked for it");
    let shown = page(&world.admin().await, "/reviews/1").await;
    assert!(shown.contains("&lt;b&gt;mine") && shown.contains("will see your reason"));

    for _ in 0..2 {
        assert_eq!(world.run_jobs().await, [""; 0]);
    }
    let heard = channel
        .take_requests()
        .into_iter()
        .exactly_one()
        .ok()
        .unwrap();
    assert_has(
        String::from_utf8_lossy(&heard.body),
        "`sam` asks for `a` of `acme/s`",
    );
}

#[tokio::test]
async fn installing_what_awaits_review_says_how_to_ask() {
    let world = World::with(&["pdf"]).await;
    world.sync().await;
    let sam = world.user("sam", None).await;
    for (path, step) in [
        ("skills/github/pdf", "request_item"),
        (
            "origin?address=acme/tea&skill=pdf",
            r#""request","repository":"acme/tea","skill":"pdf""#,
        ),
        (
            "origin?address=acme/new&skill=pdf",
            r#""request","repository":"acme/new","skill":"pdf""#,
        ),
    ] {
        let path = format!("/api/v1/{path}");
        assert!(sam.get(&path).await.text().contains(step), "{path}");
        assert!(!world.visitor().get(&path).await.text().contains("awaits"));
    }
}

#[test]
fn the_command_line_goes_from_a_search_to_an_install() {
    let desk = desk();
    let (_hub, remote) = serve(&desk.shell, "");
    assert_has(
        remote.ok("request acme/tea --skill pdf --reason forms"),
        "once an owner agrees",
    );
    assert_has(remote.ok("request list"), "request accept 1");
    remote.ok("request accept 1");
    remote.ok("sync");
    assert_has(
        remote.ok("skill search pdf"),
        "not approved; you have asked for it",
    );
    assert_eq!(remote.json("skill search pdf"), json!([]));
    remote
        .run("install @github/pdf --dir out")
        .exits(1)
        .says("request --item 1");
    assert_has(remote.ok("review list --only requested"), "1 request");
    remote.ok("review approve 1 --reason fine");
    assert_has(remote.ok("request list"), "@github/pdf, by operator: fine");
    remote.run("request acme/tea").exits(2).says("--reason");
}

#[tokio::test]
async fn a_proposal_hears_nothing_of_a_source_that_needs_credentials() {
    let world = World::new().await;
    let host = Github::start();
    let repo = host.create("acme/hush");
    repo.skill("a", "").commit();
    host.set_private("acme/hush", true);
    let address = format!("{}/acme/hush", host.url());
    let signed = address.replace("://", &format!("://bot:{}@", Github::TOKEN));
    let in_public = AddSources {
        sources: vec![signed.into()],
        namespace: Some("github".into()),
        ..AddSources::default()
    };
    world.client.add_sources(&in_public).await.unwrap();
    world.drain().await;
    let stranger = world.user("sam", None).await;
    ask(&stranger, &address, None).await;
    repo.skill("b", "").commit();
    let sync = world.client.start_sync(&in_public).await.unwrap();
    world.finish(&sync.id).await;

    assert_eq!(world.pending_paths().await, "a b");
    let request = latest(&stranger).await;
    assert_eq!(
        (request.state, request.outcomes.len()),
        (RequestState::Proposed, 0)
    );
}

#[tokio::test]
async fn accepting_follows_more_paths_and_declining_frees_the_front_of_the_queue() {
    let world = World::with(&["a", "b"]).await;
    let some = AddSources {
        sources: vec![TEA.to_owned().into()],
        only: vec!["a".into()],
        ..AddSources::default()
    };
    world.client.add_sources(&some).await.unwrap();
    world.drain().await;
    let sam = world.user("sam", None).await;
    assert_eq!(ask(&sam, TEA, Some("b")).await["state"], "proposed");
    accept_and_fetch(&world, 1).await;
    assert_eq!(world.pending_paths().await, "b a");

    ask(&sam, TEA, None).await;
    assert_eq!(world.pending_paths().await, "a b");
    let owner = world.admin().await;
    for _ in 0..2 {
        let reply = owner
            .post("requests/2/decline", &json!({ "reason": "later" }))
            .await;
        assert_eq!(reply.json()["state"], "declined");
    }
    assert_eq!(world.pending_paths().await, "b a");
}
