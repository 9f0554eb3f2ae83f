//! Signing in through an identity provider.

use headwater_protocol::api::{NewToken, Role, UserChange};
use serde_json::json;

use super::office::{Office, is_in};
use crate::hub::http::{PASSWORD, Reply};
use crate::hub::steps::{notice, page, submit};
use crate::hub::world::{MINUTE, World};
use crate::program::assert_has;

#[track_caller]
fn assert_refused(reply: &Reply, why: &str) {
    assert_has(reply.words(), why);
    let cookies = reply.header("set-cookie");
    assert!(
        reply.status >= 400 && !cookies.contains("session"),
        "{reply:?}"
    );
}

#[tokio::test]
async fn a_newcomer_has_an_account_and_no_rights() {
    let office = Office::new().await;
    let start = office.visitor().get("/sign-in?next=/teams").await.text();
    assert_has(start, "/sign-in/oidc?next=%2Fteams");
    let newcomer = office.hire("new", &["sales"]).await;
    assert_has(page(&newcomer, "/teams").await, "You are in no team");
    assert_has(page(&newcomer, "/account").await, "sales");
    assert_eq!(newcomer.get("/api/v1/users").await.status, 403);
    office.sign_in("new").await;
    assert_eq!(office.names().await, "new");

    let typed = submit(&office.visitor(), "/sign-in", "name=new&password=x").await;
    assert_refused(&typed, "the name or the password is wrong");
}

#[tokio::test]
async fn a_person_is_their_subject_and_never_takes_an_account_by_its_name() {
    let office = Office::new().await;
    office.admin().await;
    for (subject, claims) in [
        ("1", json!({ "preferred_username": "Admin" })),
        (
            "2",
            json!({ "email": "dev@corp.example", "email_verified": true }),
        ),
        (
            "3",
            json!({ "email": "dev@corp.example", "email_verified": true }),
        ),
        (
            "4",
            json!({ "email": "boss@corp.example", "email_verified": false }),
        ),
        ("5", json!({ "preferred_username": "operator" })),
        ("6", json!({ "name": "Éclair <b>Tester" })),
        (
            "7",
            json!({ "email": "ceo@corp.example", "name": "cfo@corp.example" }),
        ),
    ] {
        office
            .provider
            .state()
            .people
            .insert(subject.into(), claims);
        let person = office.sign_in(subject).await;
        assert_eq!(person.get("/api/v1/users").await.status, 403);
    }
    let names = "admin admin-2 cfo-corp-example dev@corp.example dev@corp.example-2 eclair-b-tester operator-2 user";
    assert_eq!(office.names().await, names);

    let renamed = json!({ "preferred_username": "someone-else" });
    office.provider.state().people.insert("2".into(), renamed);
    let person = office.sign_in("2").await;
    assert_has(page(&person, "/account").await, "<h1>dev@corp.example</h1>");
}

#[tokio::test]
async fn the_same_subject_of_another_issuer_is_another_person() {
    let mut office = Office::new().await;
    office.hire("dev", &[]).await;
    office.provider = headwater_testkit::Provider::start();
    office.set(&[("oidc.issuer", &office.provider.url())]).await;
    office.hire("dev", &[]).await;
    assert_eq!(office.names().await, "dev dev-2");
}

#[tokio::test]
async fn a_wrong_id_token_signs_nobody_in() {
    let office = Office::new().await;
    office.provider.knows("dev", &["leads"]);
    for (claims, why) in [
        (json!({ "nonce": "another" }), "nonce"),
        (json!({ "nonce": null }), "nonce"),
        (json!({ "aud": "another" }), "audience"),
        (json!({ "aud": ["hub", "another"] }), "another client"),
        (
            json!({ "aud": ["hub", "another"], "azp": "another" }),
            "another client",
        ),
        (json!({ "iss": "https://another.example" }), "issuer"),
        (
            json!({ "exp": office.clock.now().millis() / 1000 }),
            "Expired",
        ),
    ] {
        office.provider.state().tampered = Some(claims);
        assert_refused(&office.try_to_sign_in("dev").await, why);
    }
    office.provider.state().tampered = Some(json!({ "aud": ["hub", "another"], "azp": "hub" }));
    office.provider.state().signs_with_a_strange_key = true;
    assert_refused(&office.try_to_sign_in("dev").await, "Signature");
    assert_eq!(office.names().await, "");

    office.provider.state().signs_with_a_strange_key = false;
    office.provider.state().key = 7;
    office.sign_in("dev").await;
}

#[tokio::test]
async fn a_reply_works_once_and_only_in_the_browser_that_asked() {
    const UNKNOWN: &str = "did not begin in this browser";
    let office = Office::new().await;
    office.provider.knows("dev", &[]);
    let (browser, back) = office.go_as("dev").await;
    let (other, others_back) = office.go_as("dev").await;
    assert_refused(&office.visitor().get(&back).await, UNKNOWN);
    assert_refused(&other.get(&back).await, UNKNOWN);
    assert_refused(
        &browser.get(&back.replace("state=", "state=x")).await,
        UNKNOWN,
    );
    assert_refused(&browser.get("/sign-in/oidc/callback").await, UNKNOWN);

    // A stolen code is of no use without the verifier of its own attempt.
    let code = back.split_once("&code").unwrap().1;
    let state = others_back.split_once("&code").unwrap().0;
    assert_refused(
        &other.get(&format!("{state}&code{code}")).await,
        "invalid_grant",
    );

    let (browser, back) = office.go_as("dev").await;
    let second_tab = browser.get("/sign-in/oidc?next=//elsewhere.example").await;
    let browser = browser.after(&second_tab);
    assert_eq!(browser.get(&back).await.status, 303);
    assert_refused(&browser.get(&back).await, UNKNOWN);
    let back = office
        .provider
        .sign_in(second_tab.header("location"), "dev");
    assert_eq!(browser.get(&back).await.header("location"), "/");

    for (more, why) in [
        ("&iss=https://another.example", "another issuer"),
        (
            "&error=access_denied&error_description=%3Cb%3ENo",
            "did not sign you in: <b>No",
        ),
    ] {
        let (browser, back) = office.go_as("dev").await;
        assert_refused(&browser.get(&format!("{back}{more}")).await, why);
    }
    let (browser, back) = office.go_as("dev").await;
    office.clock.advance(15 * MINUTE);
    assert_refused(&browser.get(&back).await, UNKNOWN);
}

#[tokio::test]
async fn a_disabled_user_stays_out_and_their_tokens_do_not_come_back() {
    let office = Office::new().await;
    let dev = office.hire("dev", &["engineers"]).await;
    let token = dev.with_token(NewToken::default()).await;
    let link = office.reset_link("dev").await;
    let set_disabled = async |disabled| {
        let change = UserChange {
            disabled: Some(disabled),
            ..UserChange::default()
        };
        office.client.change_user("dev", &change).await.unwrap()
    };
    assert_eq!(set_disabled(true).await.groups, ["engineers"]);
    assert_refused(&office.try_to_sign_in("dev").await, "dev is disabled");
    assert!(office.client.members("platform").await.unwrap()[0].disabled);

    set_disabled(false).await;
    assert_eq!(token.get("/api/v1/teams").await.status, 401);
    assert_eq!(office.visitor().get(&link).await.status, 404);
    assert!(!is_in(&dev).await && is_in(&office.sign_in("dev").await).await);
}

#[tokio::test]
async fn too_many_groups_give_no_role_and_say_so() {
    let office = Office::new().await;
    office.hire("dev", &["leads"]).await;
    let overage = json!({ "_claim_names": { "groups": "src1" } });
    office.provider.state().people.insert("dev".into(), overage);
    assert_has(
        notice(&office.try_to_sign_in("dev").await),
        "more groups than",
    );
    assert_eq!(office.roles().await, "");
}

#[tokio::test]
async fn a_provider_that_is_set_up_wrongly_is_named_as_the_cause() {
    let unset = World::new().await.visitor().get("/sign-in/oidc").await;
    assert_refused(&unset, "no single sign-on");

    let mut office = Office::new().await;
    let url = office.provider.url();
    let plain = office
        .try_to_set("oidc.issuer", "http://login.example")
        .await;
    assert_has(plain.unwrap_err(), "an https URL");
    office.set(&[("oidc.issuer", &format!("{url}/"))]).await;
    assert_refused(
        &office.visitor().get("/sign-in/oidc").await,
        "unexpected issuer",
    );
    office
        .set(&[(
            "oidc.issuer",
            &format!("{url}/.well-known/openid-configuration"),
        )])
        .await;
    office.hire("dev", &[]).await;
    office.world.configure(|_| {});
    assert_refused(
        &office.try_to_sign_in("dev").await,
        "HEADWATER_OIDC_CLIENT_SECRET",
    );
}

#[tokio::test]
async fn with_passwords_off_only_the_operators_links_work() {
    let office = Office::new().await;
    let admin = office.admin().await;
    let owner = office.user("owner", Some(("platform", Role::Owner))).await;
    let invitation = json!({ "team": "platform" });
    let earlier = owner.post("invitations", &invitation).await.json();
    let path_of = |url: &str| url[url.find("/join/").unwrap()..].to_owned();

    let off = json!({ "value": "Off" });
    let unlinked = admin.post("settings/sign_in.passwords", &off).await;
    assert_has(unlinked.text(), "lock you out");
    office.set(&[("sign_in.passwords", "Off")]).await;
    assert_has(
        office.try_to_set("oidc.issuer", "").await.unwrap_err(),
        "nobody could sign in",
    );

    let guest = office.visitor();
    assert!(!page(&guest, "/sign-in").await.contains("password"));
    let form = format!("name=admin&password={PASSWORD}");
    assert_refused(&submit(&guest, "/sign-in", &form).await, "turned off");
    assert_has(
        owner.post("invitations", &invitation).await.text(),
        "turned off",
    );
    let earlier = path_of(earlier["url"].as_str().unwrap());
    let newcomer = format!("name=new&password={PASSWORD}");
    assert_refused(&submit(&guest, &earlier, &newcomer).await, "turned off");

    office.provider.state().is_down = true;
    let rescued = guest.after(&submit(&guest, &office.reset_link("admin").await, &form).await);
    assert!(is_in(&rescued).await);
    rescued
        .post("settings/sign_in.passwords", &json!({ "value": "on" }))
        .await
        .json();
    assert_eq!(submit(&guest, "/sign-in", &form).await.status, 303);
}
