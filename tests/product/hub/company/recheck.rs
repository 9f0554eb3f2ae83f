//! Those whom the provider no longer knows.

use std::time::Duration;

use headwater_protocol::api::NewToken;
use serde_json::json;

use super::office::{HOUR, Office, is_in};
use crate::hub::http::PASSWORD;
use crate::hub::steps::{page, submit};
use crate::hub::world::{DAY, MINUTE};
use crate::program::assert_has;

#[tokio::test]
async fn someone_who_has_left_loses_everything_at_the_next_check() {
    let office = Office::new().await;
    let stays = office.hire("stays", &["engineers"]).await;
    let leaves = office.hire("leaves", &["leads"]).await;
    let token = leaves.with_token(NewToken::default()).await;
    let to_a_second_account = leaves
        .post("invitations", &json!({ "team": "platform" }))
        .await;
    assert_has(to_a_second_account.text(), "would outlast yours");
    assert!(
        !page(&leaves, "/teams/platform")
            .await
            .contains("Make an invitation")
    );
    let to_stay = json!({ "user": "leaves", "role": "owner" });
    let to_stay = leaves.post("teams/platform/members", &to_stay).await;
    assert_has(to_stay.text(), "would outlast your groups");
    office.reset_link("leaves").await;
    office.promote("leaves").await;
    leaves
        .post("invitations", &json!({ "team": "platform" }))
        .await
        .json();
    leaves
        .post("services", &json!({ "name": "ci", "team": "platform" }))
        .await
        .json();
    let of_ci = NewToken {
        user: Some("ci".into()),
        ..NewToken::default()
    };
    let ci = leaves.with_token(of_ci).await;

    office.wait(50 * MINUTE).await.unwrap();
    assert_eq!(office.provider.state().refreshes, 0);
    office.provider.state().people.remove("leaves");
    office.wait(15 * MINUTE).await.unwrap();
    assert!(is_in(&stays).await && !is_in(&leaves).await);
    assert_eq!(office.roles().await, "ci member, stays member");
    assert!(office.client.invitations().await.unwrap().is_empty());
    office.set(&[("oidc.groups", "*=platform")]).await;
    assert_eq!(office.roles().await, "ci member, stays member");

    for _ in 0..4 {
        office.wait(DAY / 2).await.unwrap();
    }
    assert!(is_in(&stays).await);
    assert_eq!(ci.get("/api/v1/teams/platform/members").await.status, 200);
    office.hire("leaves", &[]).await;
    assert_eq!(token.get("/api/v1/teams").await.status, 401);
}

#[tokio::test]
async fn a_check_follows_groups_and_two_hubs_use_a_refresh_token_once() {
    let office = Office::new().await;
    let dev = office.hire("dev", &["leads"]).await;
    office.provider.knows("dev", &["engineers"]);
    let (one, other) = tokio::join!(office.wait(2 * HOUR), office.wait(Duration::ZERO));
    one.and(other).unwrap();
    assert_eq!(office.provider.state().refreshes, 1);
    assert_eq!(office.roles().await, "dev member");
    assert!(is_in(&dev).await);
}

#[tokio::test]
async fn a_provider_that_cannot_answer_ends_nothing_and_extends_nothing() {
    let office = Office::new().await;
    let dev = office.hire("dev", &["engineers"]).await;
    assert_has(
        office
            .wait_with_secret(2 * HOUR, "wrong")
            .await
            .unwrap_err(),
        "invalid_client",
    );
    office.provider.state().tampered = Some(json!({ "sub": "another" }));
    assert_has(office.wait(2 * HOUR).await.unwrap_err(), "another person");
    office.provider.state().tampered = None;
    office.provider.state().is_down = true;
    office.wait(19 * HOUR).await.unwrap_err();
    assert_has(
        office.status().await.jobs,
        "identity provider cannot be used",
    );
    assert!(is_in(&dev).await);
    office.clock.advance(HOUR);
    assert!(!is_in(&dev).await);

    office.provider.state().is_down = false;
    office.wait(5 * MINUTE).await.unwrap();
    assert!(is_in(&dev).await);
    assert_eq!(office.roles().await, "dev member");
}

#[tokio::test]
async fn with_no_refresh_token_only_a_sign_in_renews_the_providers_word() {
    let office = Office::new().await;
    office.provider.state().gives_no_refresh_token = true;
    let dev = office.hire("dev", &["leads"]).await;
    let token = dev.with_token(NewToken::default()).await;
    office.promote("dev").await;
    let invitation = dev
        .post("invitations", &json!({ "team": "platform" }))
        .await
        .json();
    let (_, link) = invitation["url"]
        .as_str()
        .unwrap()
        .split_once("7878")
        .unwrap();
    assert_has(page(&dev, "/account").await, "unless you sign in again");
    let statuses = async || {
        let with_the_token = token.get("/api/v1/teams").await.status;
        [with_the_token, office.visitor().get(link).await.status]
    };
    office.wait(DAY - MINUTE).await.unwrap();
    assert_eq!(statuses().await, [200, 200]);
    office.clock.advance(MINUTE);
    assert_eq!(statuses().await, [401, 404]);
    office.sign_in("dev").await;
    assert_eq!(statuses().await, [200, 200]);

    office.clock.advance(2 * HOUR);
    office.set(&[("oidc.trust", "1h")]).await;
    assert_eq!(statuses().await, [401, 404]);
}

#[tokio::test]
async fn a_refresh_token_goes_only_to_the_provider_and_client_that_it_is_for() {
    let office = Office::new().await;
    let dev = office.hire("dev", &[]).await;
    let other = headwater_testkit::Provider::start();
    office.set(&[("oidc.issuer", &other.url())]).await;
    office.wait(2 * HOUR).await.unwrap();
    office
        .set(&[
            ("oidc.issuer", &office.provider.url()),
            ("oidc.client_id", "hbu"),
        ])
        .await;
    office.wait(2 * HOUR).await.unwrap();
    assert_eq!(
        other.state().refreshes + office.provider.state().refreshes,
        0
    );
    assert!(is_in(&dev).await);
}

#[tokio::test]
async fn the_last_group_is_lost_at_a_check_that_has_no_id_token() {
    let office = Office::new().await;
    office.provider.state().refreshes_with_no_id_token = true;
    office.hire("dev", &["engineers"]).await;
    office.wait(2 * HOUR).await.unwrap();
    assert_eq!(office.roles().await, "dev member");
    office
        .provider
        .state()
        .people
        .insert("dev".into(), json!({}));
    office.wait(2 * HOUR).await.unwrap();
    assert_eq!(office.roles().await, "");
}

#[tokio::test]
async fn a_new_password_brings_back_no_token_that_had_lapsed() {
    let office = Office::new().await;
    let dev = office.hire("dev", &[]).await;
    let token = dev.with_token(NewToken::default()).await;
    office.clock.advance(DAY);
    let form = format!("name=dev&password={PASSWORD}");
    let guest = office.visitor();
    let rescued = submit(&guest, &office.reset_link("dev").await, &form).await;
    assert!(is_in(&guest.after(&rescued)).await);
    assert_eq!(token.get("/api/v1/teams").await.status, 401);
}
