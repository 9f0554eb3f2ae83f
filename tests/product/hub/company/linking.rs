//! Joining a local account to an identity at the provider.

use headwater_protocol::api::{NewToken, Role, Scope};
use serde_json::json;

use super::office::{HOUR, Office, is_in};
use crate::hub::http::{PASSWORD, Reply, Visitor};
use crate::hub::steps::{notice, page, submit};
use crate::program::assert_has;

/// The browser, and the address that the provider sends it back to.
async fn go_to_link(office: &Office, user: &Visitor, subject: &str) -> (Visitor, String) {
    let sent = submit(user, "/account/link", "").await;
    let address = sent.header("refresh").strip_prefix("0; url=").unwrap();
    (user.after(&sent), office.provider.sign_in(address, subject))
}

async fn link(office: &Office, user: &Visitor, subject: &str) -> Reply {
    let (browser, back) = go_to_link(office, user, subject).await;
    browser.get(&back).await
}

#[tokio::test]
async fn a_linked_account_keeps_its_rights_and_ends_with_its_identity() {
    let office = Office::new().await;
    let admin = office.admin().await;
    office.provider.knows("boss", &["engineers"]);
    for _ in 0..2 {
        assert_has(
            page(
                &admin.after(&link(&office, &admin, "boss").await),
                "/account",
            )
            .await,
            "is linked",
        );
    }
    let through_provider = office.sign_in("boss").await;
    through_provider.get("/api/v1/users").await.json();
    assert_eq!(
        (office.names().await, office.roles().await),
        ("admin".into(), "admin member".into())
    );
    office.provider.knows("other", &[]);
    assert_has(
        link(&office, &admin, "other").await.words(),
        "linked to someone else",
    );

    let guest = office.visitor();
    let form = format!("name=admin&password={PASSWORD}");
    assert_eq!(submit(&guest, "/sign-in", &form).await.status, 303);
    office.provider.state().people.remove("boss");
    office.wait(2 * HOUR).await.unwrap();
    assert!(!is_in(&admin).await);
    assert_has(
        submit(&guest, "/sign-in", &form).await.words(),
        "has not vouched",
    );

    let rescued = submit(&guest, &office.reset_link("admin").await, &form).await;
    assert!(is_in(&guest.after(&rescued)).await);
}

#[tokio::test]
async fn an_empty_second_account_gives_way_and_a_real_one_does_not() {
    let office = Office::new().await;
    let local = office.user("dev", Some(("platform", Role::Reviewer))).await;
    office.provider.knows("dev", &["engineers"]);
    let arrival = office.try_to_sign_in("dev").await;
    assert_has(notice(&arrival), "beside an older one");
    let second = office.visitor().after(&arrival);
    assert_eq!(office.roles().await, "dev reviewer, dev-2 member");
    assert_eq!(link(&office, &local, "dev").await.status, 303);
    assert_eq!(office.roles().await, "dev reviewer");
    assert!(!is_in(&second).await);

    let another = office.user("another", None).await;
    assert_has(
        link(&office, &another, "dev").await.words(),
        "has the account dev here",
    );
}

#[tokio::test]
async fn nobody_links_an_account_that_they_are_not_signed_in_to() {
    let office = Office::new().await;
    let admin = office.admin().await;
    office.provider.knows("thief", &[]);
    let full = NewToken {
        scope: Scope::Full,
        ..NewToken::default()
    };
    let stolen = admin.with_token(full).await;
    assert_eq!(submit(&stolen, "/account/link", "").await.status, 403);
    let from_elsewhere = [("sec-fetch-site", "cross-site")];
    assert_eq!(
        admin
            .send("POST /account/link", &from_elsewhere, "")
            .await
            .status,
        403
    );

    let (browser, back) = go_to_link(&office, &admin, "thief").await;
    submit(&admin, "/sign-out", "").await;
    assert_has(browser.get(&back).await.words(), "no longer signed in");
    let users = json!(office.client.users().await.unwrap());
    assert_eq!(users[0].get("vouched_until"), None);
}

#[tokio::test]
async fn with_passwords_off_the_operators_link_leaves_the_account_linked() {
    let office = Office::new().await;
    let off = office.try_to_set("sign_in.passwords", "off").await.unwrap();
    assert_has(off.note.unwrap(), "No super admin is linked");
    office.hire("boss", &[]).await;
    office.promote("boss").await;
    office.clock.advance(25 * HOUR);

    let guest = office.visitor();
    let form = format!("name=boss&password={PASSWORD}");
    let rescued = submit(&guest, &office.reset_link("boss").await, &form).await;
    assert!(is_in(&guest.after(&rescued)).await);
    office
        .sign_in("boss")
        .await
        .get("/api/v1/users")
        .await
        .json();
    assert_eq!(office.names().await, "boss");
}
