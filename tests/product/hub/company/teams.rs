//! Renaming and deleting teams, and mistyping their names.

use headwater_protocol::api::{NewInvitation, NewToken, Reason, RenameTeam, Role, Team};
use headwater_store::sql;
use serde_json::json;

use super::office::Office;
use crate::hub::clients::{holds, script};
use crate::hub::desk::{Desk, desk, serve};
use crate::hub::steps::{create_team, offer, page, take_back};
use crate::hub::world::World;
use crate::program::{Shell, assert_has};

const SCHEMA: &str = include_str!("../../../../crates/store/migrations/2_schema.sql");

async fn rename(world: &World, from: &str, to: &str) -> headwater_protocol::Result<Team> {
    let to = RenameTeam {
        name: to.into(),
        reason: None,
    };
    world.client.rename_team(from, &to).await
}

/// The tables that have a column `namespace`, by whether some row of theirs has this one.
async fn tables_by_holding(world: &World, team: &str) -> [Vec<&'static str>; 2] {
    let mut tables = [Vec::new(), Vec::new()];
    for definition in SCHEMA.split("CREATE TABLE ").skip(1) {
        let (table, columns) = definition.split_once(' ').unwrap();
        if columns.contains("\n    namespace TEXT") {
            let query = sql!(format!("SELECT 1 FROM {table} WHERE namespace = $1"), team);
            let holds = world
                .store
                .db
                .read()
                .await
                .unwrap()
                .any(query)
                .await
                .unwrap();
            tables[usize::from(holds)].push(table);
        }
    }
    tables
}

#[tokio::test]
async fn all_that_a_team_has_goes_with_its_name() {
    let office = Office::new().await;
    let owner = office.hire("lead", &["leads"]).await;
    rename(&office, "platform", "first").await.unwrap();
    office
        .follow("acme/ours", Some("first"), &["pdf", "docx"])
        .await;
    office.drain().await;
    office.approve_all().await;
    office.follow("acme/waits", Some("first"), &["waits"]).await;
    office.drain().await;
    office
        .set(&[
            ("backlog.namespace.low", "0"),
            ("backlog.namespace.high", "1"),
        ])
        .await;
    office.follow("acme/behind", Some("first"), &["more"]).await;
    office.drain().await;
    for (path, body) in [
        ("services", json!({ "name": "ci" })),
        ("policy?namespace=first", json!({ "text": "# None yet" })),
        ("collections/first/kit", json!({ "add": ["@first/pdf"] })),
        ("skills/first/pdf/rename", json!({ "slug": "forms" })),
        ("blocks", json!(take_back("@first/docx"))),
    ] {
        owner.post(path, &body).await.json();
    }
    let invitation = NewInvitation {
        team: Some("first".into()),
        ..NewInvitation::default()
    };
    office.client.invite(&invitation).await.unwrap();
    let confined = NewToken {
        namespace: Some("first".into()),
        ..NewToken::default()
    };
    let confined = owner.with_token(confined).await;
    let search = async |who: &crate::hub::http::Visitor| {
        let published = who.get("/api/v1/search?q=forms").await.text();
        published + &who.get("/api/v1/unapproved?q=waits").await.text()
    };
    let found_before = search(&confined).await;
    assert_has(&found_before, "acme/waits");
    assert_eq!(tables_by_holding(&office, "first").await[0], [""; 0]);

    for _ in 0..2 {
        assert_eq!(
            rename(&office, "@first", "@second").await.unwrap().name,
            "second"
        );
    }
    assert_eq!(tables_by_holding(&office, "first").await[1], [""; 0]);
    assert_eq!(
        search(&confined).await,
        found_before.replace("first", "second")
    );
    assert_has(
        owner.get("/api/v1/audit").await.text(),
        "@platform to @first",
    );
    office.sign_in("lead").await;
    assert_eq!(office.client.members("second").await.unwrap().len(), 2);
    office.approve_all().await;
    office.drain().await;
    assert_eq!(office.item().await.namespace, "second");
}

#[tokio::test]
async fn an_old_name_leads_to_its_team_and_to_no_other() {
    let world = World::new().await;
    world.follow("acme/ours", Some("old"), &["pdf"]).await;
    world.drain().await;
    world.approve_all().await;
    create_team(&world, "other").await;
    let owner = world.user("owner", Some(("old", Role::Owner))).await;
    let outsider = world.user("outsider", Some(("other", Role::Owner))).await;
    rename(&world, "old", "hush").await.unwrap();

    assert_has(page(&owner, "/skills/old/pdf").await, "install @hush/pdf");
    assert_eq!(
        owner.get("/teams/old").await.header("location"),
        "/teams/hush"
    );
    let yank = owner
        .post("skills/old/pdf/versions/1.0.0/yank", &json!({}))
        .await;
    assert_has(yank.text(), "was renamed to @hush");
    for path in [
        "/skills/old/pdf",
        "/teams/old",
        "/api/v1/teams/old/members",
        "/api/v1/search?q=pdf&namespace=old",
        "/api/v1/origin?address=acme/ours&namespace=old",
        "/marketplace/old.git/info/refs?service=git-upload-pack",
    ] {
        let reply = outsider.get(path).await;
        assert!(
            reply.status == 404 && !reply.text().contains("hush"),
            "{reply:?}"
        );
    }
    let rule = json!({ "kind": "owner", "query": "acme", "namespace": "old" });
    assert!(!outsider.post("rules", &rule).await.text().contains("hush"));

    let again = Team {
        name: "old".into(),
        public: true,
    };
    assert_has(
        world.client.create_team(&again).await.unwrap_err(),
        "was renamed",
    );
    for (from, to, why) in [
        ("other", "old", "still leads to it"),
        ("other", "hush", "already"),
        ("old", "third", "was renamed"),
        ("hush", "Not Legal", "cannot name"),
        ("github", "public", "by default"),
        ("absent", "third", "no team"),
    ] {
        assert_has(rename(&world, from, to).await.unwrap_err(), why);
    }
    rename(&world, "hush", "old").await.unwrap();
    assert_has(page(&owner, "/skills/hush/pdf").await, "install @old/pdf");
}

#[test]
fn what_was_installed_goes_on_updating_and_verifying_after_a_rename() {
    let desk @ Desk { shell, repo, .. } = &desk();
    repo.skill("skills/docx", "")
        .skill("skills/xlsx", "")
        .commit();
    shell.ok("sync acme/tea --namespace old");
    desk.publish("First");
    shell.ok("collection add @old/kit @old/docx");
    let link = shell.ok("token create link --path /skills/old/pdf");
    let (_hub, remote) = serve(shell, "--no-worker");
    remote.ok("install @old/pdf @old/kit");
    remote.write("hub.pem", shell.ok("key show"));

    shell.ok("team rename old new");
    remote.ok("verify --key hub.pem --namespace old");
    desk.publish("Second");
    shell.ok("collection add @new/kit @new/xlsx");
    remote.ok("update");
    remote.ok("verify --key hub.pem");
    remote.ok("verify --key hub.pem --offline");
    remote.ok("install @new/pdf @new/kit");
    assert!(holds(&remote, "skills/pdf/", "Second"));
    assert_eq!(remote.bash("ls .agents/skills").stdout, "docx\npdf\nxlsx\n");
    shell.ok("collection remove @new/kit @new/docx");
    remote.ok("update");
    assert_eq!(remote.bash("ls .agents/skills").stdout, "pdf\nxlsx\n");
    remote.write("mine/SKILL.md", headwater_testkit::skill_md("mine", ""));
    remote.ok("skill publish mine --namespace old");
    assert_has(remote.ok("review list --namespace old"), "mine");

    let (_, link) = link.trim().split_once("7878").unwrap();
    let clone = format!(
        r#"git -c "http.extraHeader=Authorization: Bearer $HEADWATER_TOKEN" clone -q $HEADWATER_HUB/marketplace/old.git
           curl -sf $HEADWATER_HUB{link}/.well-known/agent-skills/index.json
           cat old/.claude-plugin/marketplace.json"#
    );
    let variables = Vec::from_iter(
        remote
            .variables
            .iter()
            .map(|(name, value)| (*name, &**value)),
    );
    assert_has(
        script(&Shell::new(), &variables, &clone).unwrap(),
        "headwater-old",
    );
    assert_has(remote.ok("skill installs @new/pdf"), "headwater-old");

    shell.ok("skill block @new/pdf --namespace new --reason bad");
    remote.run("verify").exits(1).says("blocked");
}

#[tokio::test]
async fn only_an_empty_team_is_deleted_and_its_name_starts_afresh() {
    let office = Office::new().await;
    let delete = async |team| office.client.delete_team(team, &Reason::default()).await;
    assert_has(delete("platform").await.unwrap_err(), "oidc.groups");
    assert_has(delete("local").await.unwrap_err(), "by default");
    offer(&office, "acme/kept", Some("kept"), "Kept").await;
    office.approve_all().await;
    assert_has(delete("kept").await.unwrap_err(), "1 skill, 1 source");

    let item = offer(&office, "acme/slip", Some("slip"), "Slip").await;
    let owner = office.user("owner", Some(("slip", Role::Owner))).await;
    owner
        .post("services", &json!({ "name": "ci" }))
        .await
        .json();
    owner
        .post("invitations", &json!({ "team": "slip" }))
        .await
        .json();
    let of_ci = NewToken {
        user: Some("ci".into()),
        ..NewToken::default()
    };
    let ci = owner.with_token(of_ci).await;
    assert_has(delete("slip").await.unwrap_err(), "1 source, 1 open item");
    owner
        .post(
            "reviews/reject",
            &json!({ "ids": [item.id], "reason": "no" }),
        )
        .await
        .json();
    let source = office.client.sources().await.unwrap().pop().unwrap().id;
    owner
        .post(&format!("sources/{source}"), &json!({ "action": "remove" }))
        .await
        .json();

    delete("slip").await.unwrap();
    assert_has(delete("slip").await.unwrap_err(), "no team");
    assert_eq!(tables_by_holding(&office, "slip").await[1], [""; 0]);
    assert!(!format!("{:?}", office.client.teams().await).contains("slip"));
    assert_eq!(ci.get("/api/v1/teams").await.status, 401);
    let admin = office.admin().await;
    let reopened = admin
        .post(
            "reviews/reopen",
            &json!({ "ids": [item.id], "reason": "x" }),
        )
        .await;
    assert!(office.pending().await.is_empty(), "{reopened:?}");
    let enabled = admin
        .post(&format!("sources/{source}"), &json!({ "action": "enable" }))
        .await;
    assert_has(enabled.text(), "has been deleted");
    office.sync_of("acme/slip").await;
    assert_eq!(office.item().await.namespace, "github");

    create_team(&office, "slip").await;
    let next = office.user("next", Some(("slip", Role::Owner))).await;
    assert_eq!(office.client.members("slip").await.unwrap().len(), 1);
    assert!(!next.get("/api/v1/audit").await.text().contains("acme/slip"));
    delete("slip").await.unwrap();
}

#[test]
fn a_mistyped_namespace_is_refused_and_a_new_one_is_announced() {
    let Desk { shell, .. } = &desk();
    shell.write("mine/SKILL.md", headwater_testkit::skill_md("mine", ""));
    shell.ok("team create platform");
    let commands = [
        "sync acme/tea",
        "source add acme/tea",
        "sync ./mine",
        "skill publish mine",
        "discover add --owner acme",
    ];
    for (number, command) in commands.into_iter().enumerate() {
        for slip in ["platfrom", "platforms", "plat-form", "githbu"] {
            let refused = shell.run(&format!("{command} --namespace {slip}")).exits(1);
            refused
                .says("Did you mean @")
                .says(&format!("team create {slip}"));
        }
        let ran = shell
            .run(&format!("{command} --namespace team-{number}"))
            .exits(0);
        assert!(!ran.stderr.contains("source set"), "{ran:?}");
        ran.says(&format!(
            "there was no team @team-{number}, so it was created"
        ));
    }
    assert_eq!(
        shell.json("team list").as_array().unwrap().len(),
        3 + commands.len()
    );
    shell.ok("team create platforms");
    shell.ok("sync acme/tea --namespace platforms");
}

#[tokio::test]
async fn a_refusal_in_the_default_team_suggests_the_callers_own() {
    let world = World::new().await;
    create_team(&world, "team").await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    for (path, body) in [
        ("sources", json!({ "sources": ["acme/tea"] })),
        ("rules", json!({ "kind": "owner", "query": "acme" })),
    ] {
        assert_has(owner.post(path, &body).await.text(), "choose_team");
    }
}
