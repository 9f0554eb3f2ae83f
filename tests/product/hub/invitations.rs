//! Invitations, members and collections: nothing lingers, and nothing is overwritten unasked.

use headwater_protocol::api::*;
use itertools::Itertools;
use serde_json::{Value, json};

use super::desk::desk;
use super::http::Visitor;
use super::steps::{create_team, fields, page, submit};
use super::world::{DAY, World};
use crate::program::assert_has;

/// A one-time link.
struct Link {
    id: i64,
    path: String,
}

impl Link {
    async fn made_by(inviter: &Visitor, terms: Value) -> Self {
        let made = inviter.post("invitations", &terms).await.json();
        let key = made["url"].as_str().unwrap().rsplit('/').next().unwrap();
        Self {
            id: made["id"].as_i64().unwrap(),
            path: format!("/join/{key}"),
        }
    }

    async fn works(&self, world: &World) -> bool {
        world.visitor().get(&self.path).await.status == 200
    }

    fn withdrawal(&self) -> String {
        format!("/invitations/{}/withdraw", self.id)
    }
}

async fn with_an_owner() -> (World, Visitor) {
    let world = World::new().await;
    create_team(&world, "team").await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    (world, owner)
}

async fn listed_for(caller: &Visitor) -> Vec<i64> {
    let open = caller.get("/api/v1/invitations").await.json();
    let open = open.as_array().unwrap().iter();
    open.map(|one| one["id"].as_i64().unwrap()).collect()
}

#[tokio::test]
async fn a_link_is_listed_and_withdrawn_only_by_those_who_could_have_made_it() {
    let (world, owner) = with_an_owner().await;
    create_team(&world, "other").await;
    let admin = world.admin().await;
    let reviewer = world.user("reviewer", Some(("team", Role::Reviewer))).await;
    let stranger = world.user("stranger", Some(("other", Role::Owner))).await;
    let read_only = admin.with_token(NewToken::default()).await;
    let teams = Link::made_by(&admin, json!({"team": "team"})).await;
    let mut admins = Vec::new();
    for terms in [
        json!({}),
        json!({"admin": true}),
        json!({"admin": true, "team": "team"}),
        json!({"reset": "reviewer", "team": "team"}),
    ] {
        admins.push(Link::made_by(&admin, terms).await);
    }
    assert_eq!(listed_for(&admin).await.len(), 5);
    assert_eq!(listed_for(&owner).await, [teams.id]);
    assert_eq!(listed_for(&stranger).await, [0; 0]);
    assert_eq!(reviewer.get("/api/v1/invitations").await.status, 403);
    assert_has(page(&owner, "/teams/team").await, &teams.withdrawal());

    let anonymous = world.visitor();
    let others = [&anonymous, &reviewer, &stranger];
    let forbidden = admins.iter().map(|link| (&owner, link));
    let links = || admins.iter().chain([&teams]);
    for (caller, link) in forbidden.chain(others.into_iter().cartesian_product(links())) {
        for path in ["/teams", "/teams/team"] {
            assert!(!caller.get(path).await.text().contains(&link.withdrawal()));
        }
        for sender in [caller, &read_only] {
            submit(sender, &link.withdrawal(), "").await;
            let reply = sender.post(&link.withdrawal()[1..], &json!({})).await;
            assert!(matches!(reply.status, 401 | 403 | 404), "{reply:?}");
        }
        assert!(link.works(&world).await);
    }

    assert_eq!(submit(&owner, &teams.withdrawal(), "").await.status, 303);
    assert_eq!(submit(&owner, &teams.withdrawal(), "").await.status, 404);
    for link in &admins {
        assert_has(page(&admin, "/teams").await, &link.withdrawal());
        admin.post(&link.withdrawal()[1..], &json!({})).await.json();
    }
    for link in links() {
        let form = "name=late&password=long+enough+now";
        assert_eq!(submit(&anonymous, &link.path, form).await.status, 404);
    }
}

#[tokio::test]
async fn a_stale_withdrawal_ends_no_newer_link_and_spent_links_are_not_listed() {
    let (world, owner) = with_an_owner().await;
    let used = Link::made_by(&owner, json!({"team": "team"})).await;
    let form = "name=new&password=long+enough+now";
    assert_eq!(submit(&world.visitor(), &used.path, form).await.status, 303);
    let newer = Link::made_by(&owner, json!({"team": "team"})).await;
    assert_eq!(submit(&owner, &used.withdrawal(), "").await.status, 404);
    assert_eq!(listed_for(&owner).await, [newer.id]);
    world.clock.advance(8 * DAY);
    assert!(world.client.invitations().await.unwrap().is_empty());
}

#[test]
fn the_command_line_lists_and_withdraws_a_super_admins_link() {
    let desk = desk();
    let made = desk.shell.json("user invite --admin");
    let key = made["url"].as_str().unwrap().rsplit('/').next().unwrap();
    assert_has(desk.shell.ok("user invitations"), "a super admin");
    assert!(!desk.shell.ok("user invitations --json").contains(key));
    let withdraw = format!("user withdraw {}", made["id"]);
    desk.shell.ok(&withdraw);
    desk.shell.run(&withdraw).exits(1).says("user invitations");
    assert_eq!(desk.shell.json("user invitations"), json!([]));
}

#[tokio::test]
async fn a_reset_link_ends_when_the_password_changes() {
    let (world, owner) = with_an_owner().await;
    let admin = world.admin().await;
    let reset = async |name: &str| Link::made_by(&admin, json!({"reset": name})).await;
    let anothers = reset("admin").await;
    let link = reset("owner").await;
    let form = "old=long+enough+now&new=another+long+one";
    assert_eq!(submit(&owner, "/account/password", form).await.status, 303);
    assert!(!link.works(&world).await);

    let spare = reset("owner").await;
    let used = reset("owner").await;
    let reply = submit(&world.visitor(), &used.path, "password=a+third+long+one").await;
    assert_eq!(reply.status, 303);
    assert!(!spare.works(&world).await);
    assert!(anothers.works(&world).await);
}

#[tokio::test]
async fn a_promotion_keeps_a_persons_invitations_and_a_demotion_ends_them() {
    let (world, owner) = with_an_owner().await;
    let admin = world.admin().await;
    let teams = Link::made_by(&owner, json!({"team": "team"})).await;
    for _ in 0..2 {
        admin
            .post("users/owner", &json!({"admin": true}))
            .await
            .json();
        submit(&admin, "/teams/team", "user=owner&role=owner").await;
        assert!(teams.works(&world).await);
    }
    let admins = Link::made_by(&owner, json!({"admin": true})).await;
    admin
        .post("users/owner", &json!({"admin": false}))
        .await
        .json();
    assert!(!admins.works(&world).await);
    assert!(teams.works(&world).await);
    submit(&admin, "/teams/team", "user=owner&role=reviewer").await;
    assert!(!teams.works(&world).await);
}

#[tokio::test]
async fn adding_a_member_who_is_there_does_not_demote_them() {
    let (world, owner) = with_an_owner().await;
    world.user("ann", Some(("team", Role::Reviewer))).await;
    let shown = page(&owner, "/teams/team").await;
    let hidden = fields(&shown, "only_if_new").join("&");
    let form = format!("user=ann&role=member&{hidden}");
    let reply = submit(&owner, "/teams/team", &form).await;
    assert_eq!(reply.status, 409);
    let members = world.client.members("team").await.unwrap();
    let ann = members.iter().find(|member| member.user == "ann").unwrap();
    assert_eq!(ann.role, Role::Reviewer);
}

#[tokio::test]
async fn creating_a_collection_under_a_name_in_use_changes_nothing() {
    let (world, owner) = with_an_owner().await;
    let create = async |description: &str| {
        let form = format!("namespace=team&slug=kit&description={description}");
        submit(&owner, "/collections", &form).await.status
    };
    assert_eq!(create("First").await, 303);
    assert_eq!(create("Second").await, 409);
    assert_eq!(create("").await, 409);
    let collections = world.client.collections().await.unwrap();
    assert_eq!(collections[0].description, "First");
}

#[test]
fn the_command_line_creates_no_collection_over_another() {
    let desk = desk();
    let shell = &desk.shell;
    shell.ok("collection create @github/kit --description First");
    shell
        .run("collection create @github/kit --description Second")
        .exits(1)
        .says("already");
    shell.ok("collection create @github/kit");
    assert_has(shell.ok("collection list"), "First");
    shell.ok("collection add @github/kit --description Third");
    assert_has(shell.ok("collection list"), "Third");
}
