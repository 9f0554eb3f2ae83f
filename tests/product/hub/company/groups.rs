//! The roles that groups give, and take away.

use headwater_core::Failure;
use headwater_protocol::Result;
use headwater_protocol::api::{Member, Membership, NewToken, Role};
use serde_json::json;

use super::office::Office;
use crate::hub::steps::create_team;
use crate::program::assert_has;

async fn give(office: &Office, role: Option<Role>) -> Result<Vec<Member>> {
    let change = Membership {
        user: "dev".into(),
        role,
        only_if_new: false,
        reason: None,
    };
    office.client.set_member("platform", &change).await
}

#[tokio::test]
async fn a_group_is_gained_and_lost_for_every_session_and_token() {
    for keeps_claims_for_user_info in [false, true] {
        let office = Office::new().await;
        office.provider.state().keeps_claims_for_user_info = keeps_claims_for_user_info;
        let token = office
            .hire("dev", &[])
            .await
            .with_token(NewToken::default())
            .await;
        let members = async || token.get("/api/v1/teams/platform/members").await.status;
        assert_eq!(members().await, 403);

        office.hire("dev", &["leads", "engineers"]).await;
        assert_eq!(
            (office.roles().await, members().await),
            ("dev owner".into(), 200)
        );
        office.hire("dev", &["engineers", "Leads"]).await;
        assert_eq!(office.roles().await, "dev member");

        office
            .provider
            .state()
            .people
            .insert("dev".into(), json!({}));
        office.sign_in("dev").await;
        assert_eq!(
            (office.roles().await, members().await),
            (String::new(), 403)
        );
        assert_has(
            office.client.audit(None).await.unwrap(),
            "dev has no role through a group",
        );
    }
}

#[tokio::test]
async fn a_role_that_an_owner_gave_and_one_from_a_group_do_not_undo_each_other() {
    let office = Office::new().await;
    office.hire("dev", &["engineers"]).await;
    assert_has(
        give(&office, None).await.unwrap_err(),
        "member in @platform through a group",
    );
    give(&office, Some(Role::Reviewer)).await.unwrap();
    office.hire("dev", &["leads"]).await;
    assert_eq!(office.roles().await, "dev owner");
    let members = office.client.members("platform").await.unwrap();
    assert_eq!(
        members[0].remarks(),
        ["owner through a group", "reviewer by name"]
    );
    assert_has(
        give(&office, Some(Role::Member)).await.unwrap_err(),
        "through a group",
    );
    office.hire("dev", &[]).await;
    assert_eq!(office.roles().await, "dev reviewer");
    office.hire("dev", &["engineers"]).await;
    let members = give(&office, None).await.unwrap();
    assert_eq!(
        (members[0].role, members[0].by_group),
        (Role::Member, Some(Role::Member))
    );
}

#[tokio::test]
async fn a_new_mapping_counts_at_once_however_it_is_typed() {
    let office = Office::new().await;
    create_team(&office, "other").await;
    office
        .hire("dev", &["CN=Dev,OU=Groups", "/org/Site Reliability"])
        .await;
    for (mapping, roles) in [
        ("*=platform", "dev member"),
        ("", ""),
        (r#""CN=Dev,OU=Groups"=platform:reviewer"#, "dev reviewer"),
        ("“CN=Dev,OU=Groups” = @Platform : Owner", "dev owner"),
        ("a=other;\r\n/org/Site Reliability=platform,", "dev member"),
    ] {
        office.set(&[("oidc.groups", mapping)]).await;
        assert_eq!(office.roles().await, roles, "{mapping}");
    }
    for (mapping, why) in [
        ("leads", "has no `=`"),
        ("leads=platfrom", "Did you mean @platform"),
        ("leads=platform:boss", "has no role"),
        ("leads=github:owner", "only super admins"),
        ("a=platform b=other", "needs a comma"),
        (r#""leads=platform, b=other"#, "quote"),
        ("=platform", "names no group"),
    ] {
        let refusal = office.try_to_set("oidc.groups", mapping).await.unwrap_err();
        assert_has(Failure::from(refusal), why);
    }
    assert_eq!(office.roles().await, "dev member");
    let changed = office.try_to_set("oidc.groups", "a=other").await.unwrap();
    assert_has(
        changed.note.unwrap(),
        "Who lost one: 1. The setting was `a=other;",
    );
}

#[tokio::test]
async fn groups_can_be_in_any_claim() {
    let office = Office::new().await;
    let claims = json!({ "name": "dev", "hd": "engineers", "realm": { "roles": ["leads"] } });
    office.provider.state().people.insert("dev".into(), claims);
    for (claim, roles) in [("hd", "dev member"), ("realm.roles", "dev owner")] {
        office.set(&[("oidc.groups_claim", claim)]).await;
        office.sign_in("dev").await;
        assert_eq!(office.roles().await, roles);
    }
}
