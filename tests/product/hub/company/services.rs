//! Service accounts, and who sees and ends which token.

use headwater_protocol::api::{NewToken, Role, Scope, UserChange};
use serde_json::json;

use crate::hub::http::Visitor;
use crate::hub::steps::{create_team, notice, offer, page, submit};
use crate::hub::world::{DAY, World};
use crate::program::assert_has;

/// The owner of `team`, and a full token of its service account `ci`.
async fn with_a_service(role: &str) -> (World, Visitor, Visitor) {
    let world = World::new().await;
    create_team(&world, "team").await;
    create_team(&world, "other").await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    let service = owner
        .post("services", &json!({ "name": " CI", "role": role }))
        .await
        .json();
    assert_eq!(
        (&service["name"], &service["service_of"]),
        (&json!("ci"), &json!("team"))
    );
    let new = NewToken {
        user: Some("ci".into()),
        scope: Scope::Full,
        ..NewToken::default()
    };
    let ci = owner.with_token(new).await;
    (world, owner, ci)
}

async fn works(ci: &Visitor) -> bool {
    ci.get("/api/v1/teams/team/members").await.status == 200
}

#[tokio::test]
async fn a_service_account_outlives_whoever_made_it_and_ends_with_its_place_in_the_team() {
    let (world, owner, ci) = with_a_service("owner").await;
    let alone = owner
        .post("teams/team/members", &json!({ "user": "owner" }))
        .await;
    assert_has(alone.text(), "would have no owner");
    let disable = UserChange {
        disabled: Some(true),
        ..UserChange::default()
    };
    world.client.change_user("owner", &disable).await.unwrap();
    assert!(works(&ci).await);

    let next = world.user("next", Some(("team", Role::Owner))).await;
    next.post("teams/team/members", &json!({ "user": "ci" }))
        .await
        .json();
    next.post(
        "teams/team/members",
        &json!({ "user": "ci", "role": "member" }),
    )
    .await
    .json();
    assert!(!works(&ci).await);
}

#[tokio::test]
async fn a_service_account_is_no_person_and_cannot_renew_itself() {
    let (world, owner, ci) = with_a_service("owner").await;
    for (path, body) in [
        ("tokens", json!({ "name": "more" })),
        ("tokens", json!({ "name": "more", "user": "ci" })),
        ("services", json!({ "name": "twin" })),
        ("invitations", json!({ "team": "team", "role": "owner" })),
        (
            "teams/team/members",
            json!({ "user": "owner", "role": "member" }),
        ),
    ] {
        assert_has(ci.post(path, &body).await.text(), "not a service account");
    }
    let admin = world.admin().await;
    assert_has(
        admin
            .post("users/ci", &json!({ "admin": true }))
            .await
            .text(),
        "cannot be a super",
    );
    assert_has(
        admin
            .post("invitations", &json!({ "reset": "ci" }))
            .await
            .text(),
        "no password",
    );
    assert_has(
        owner
            .post("services", &json!({ "name": "owner" }))
            .await
            .text(),
        "is taken",
    );
    let for_a_person = json!({ "name": "theirs", "user": "owner" });
    assert_eq!(admin.post("tokens", &for_a_person).await.status, 404);

    let rule = json!({ "text": "[[rule]]\nname = 'Two'\nthen = 'review'\napprovals = 2" });
    owner.post("policy?namespace=team", &rule).await.json();
    let item = offer(&world, "acme/ours", Some("team"), "Ours").await;
    let approval = json!({ "ids": [item.id], "reason": "read" });
    owner.post("reviews/approve", &approval).await.json();
    assert_has(
        ci.post("reviews/approve", &approval).await.text(),
        "is no person",
    );
    assert_eq!(world.pending().await.len(), 1);
}

#[tokio::test]
async fn tokens_show_their_last_use_to_those_who_can_end_them() {
    let (world, owner, ci) = with_a_service("member").await;
    let outsider = world.user("outsider", Some(("other", Role::Owner))).await;
    let own = outsider.with_token(NewToken::default()).await;
    let listed =
        async |who: &Visitor, query: &str| who.get(&format!("/api/v1/tokens{query}")).await.json();
    assert_eq!(listed(&owner, "").await[0]["last_used_at"], json!(null));
    for _ in 0..2 {
        world.clock.advance(DAY);
        assert!(works(&ci).await);
        assert_eq!(
            listed(&owner, "").await[0]["last_used_at"],
            json!(world.clock.now())
        );
    }
    assert_has(page(&owner, "/tokens?user=ci").await, "just now");
    assert_eq!(listed(&owner, "").await.as_array().unwrap().len(), 1);

    let id = &listed(&owner, "").await[0]["id"];
    assert_eq!(listed(&outsider, "?user=ci").await, json!([]));
    assert_eq!(
        outsider
            .post(&format!("tokens/{id}/revoke"), &json!({}))
            .await
            .status,
        404
    );
    assert_eq!(
        outsider
            .post("tokens", &json!({ "name": "x", "user": "ci" }))
            .await
            .status,
        404
    );
    let ended = submit(&owner, &format!("/account/tokens/{id}"), "user=ci").await;
    assert_has(notice(&ended), "no longer works");
    assert!(!works(&ci).await);
    assert_has(owner.get("/api/v1/audit").await.text(), "test, of ci");

    let admin = world.admin().await;
    let id = &listed(&admin, "?user=Outsider").await[0]["id"];
    admin
        .post(&format!("tokens/{id}/revoke"), &json!({}))
        .await
        .json();
    assert_eq!(own.get("/api/v1/teams").await.status, 401);
}
