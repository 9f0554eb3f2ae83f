//! What is private stays so: repositories, credentials, paths and rights.

use headwater_client::zip_folder;
use headwater_protocol::api::*;
use headwater_store::sql;
use headwater_testkit::{Github, Repo, skill_md};
use serde_json::json;

use super::desk::{DATA, desk_on, serve};
use super::steps::{create_team, eventually, page};
use super::world::{DAY, World};
use crate::program::{Shell, assert_has, files_in};

async fn waiting_in_the_team(world: &World) -> usize {
    let pending = world.pending().await;
    pending
        .iter()
        .filter(|item| item.namespace == "team")
        .count()
}

#[tokio::test]
async fn the_operators_access_reaches_only_a_team_that_the_operator_names() {
    for is_tried_first in [false, true] {
        let mut world = World::new().await;
        world.has_token = true;
        world.github.create("corp/secret").skill("a", "").commit();
        world.github.set_private("corp/secret", true);
        create_team(&world, "team").await;
        let owner = world.user("owner", Some(("team", Role::Owner))).await;
        let request = json!({"sources": ["corp/secret"], "namespace": "team"});
        owner.post("sources", &request).await.json();
        if is_tried_first {
            world.drain().await;
        }
        for _ in 0..2 {
            world.request(&["corp/secret"]).await;
            owner.post("sources", &request).await.json();
            world.after(DAY).await;
            assert_eq!(waiting_in_the_team(&world).await, 0);
        }

        let named = serde_json::from_value(request).unwrap();
        world.client.add_sources(&named).await.unwrap();
        world.after(DAY).await;
        assert_eq!(waiting_in_the_team(&world).await, 1);
    }
}

#[tokio::test]
async fn the_operators_credentials_do_not_go_to_a_teams_source() {
    let world = World::new().await;
    let host = Github::start();
    host.create("corp/secret").skill("a", "").commit();
    host.set_private("corp/secret", true);
    let plain = format!("{}/corp/secret", host.url());
    world
        .set(&[("sources.hosts", host.url().trim_start_matches("http://"))])
        .await;
    create_team(&world, "team").await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    let request = json!({"sources": [plain], "namespace": "team"});
    owner.post("sources", &request).await.json();

    let with_credentials = plain.replace("://", &format!("://bot:{}@", Github::TOKEN));
    world.sync_of(&with_credentials).await;
    world.after(DAY).await;
    assert_eq!(world.item().await.namespace, "local");
}

fn files_with(shell: &Shell, secret: &str) -> Vec<String> {
    let files = files_in(&shell.path(DATA)).into_iter();
    files
        .filter(|(_, (_, bytes))| String::from_utf8_lossy(bytes).contains(secret))
        .map(|(name, _)| name)
        .collect()
}

/// On SQLite, as a PostgreSQL server keeps no file in the data directory.
#[tokio::test]
async fn a_replaced_or_removed_credential_is_in_no_file() {
    for is_serving in [false, true] {
        let desk = desk_on(None);
        let shell = &desk.shell;
        let host = Github::start();
        let address = |password: &str| {
            let url = host.url().replace("://", &format!("://bot:{password}@"));
            format!("{url}/team/skills")
        };
        shell.ok(&format!("source add {}", address("first-password")));
        assert!(!files_with(shell, "first-password").is_empty());
        let hub = is_serving.then(|| serve(shell, "--no-worker"));

        shell.ok(&format!("source add {}", address("second-password")));
        assert_eq!(files_with(shell, "first-password"), [""; 0]);
        if let Some((_hub, remote)) = &hub {
            remote.ok("source remove 1");
            let is_gone = async || files_with(shell, "second-password").is_empty();
            eventually("the running hub erased the credential", is_gone).await;
        } else {
            shell.ok("source remove 1");
            assert_eq!(files_with(shell, "second-password"), [""; 0]);
        }
    }
}

#[tokio::test]
async fn a_visitor_cannot_confirm_a_path_on_the_server() {
    let world = World::new().await;
    let shell = Shell::new();
    shell.write("skills/a/SKILL.md", skill_md("a", ""));
    let folder = "/srv/private/skills";
    let to = UploadTo {
        namespace: Some("open".into()),
        folder: Some(folder.into()),
        only: None,
    };
    let zip = zip_folder(&shell.path("skills")).unwrap();
    world.client.publish(&to, zip).await.unwrap();
    let repo = Repo::default();
    repo.skill("b", "").commit();
    let repository = repo.path().display().to_string();
    let request = AddSources {
        sources: vec![repository.clone().into()],
        namespace: Some("open".into()),
        ..Default::default()
    };
    world.client.add_sources(&request).await.unwrap();
    world.drain().await;
    world.approve_all().await;
    world.client.set_visibility("open", true).await.unwrap();

    let both = CollectionChange {
        add: vec!["@open/a".into(), "@open/b".into()],
        ..CollectionChange::default()
    };
    let kit = "@open/kit".parse().unwrap();
    world.client.change_collection(&kit, &both).await.unwrap();

    let visitor = world.visitor();
    let admin = world.admin().await;
    for path in [folder, &repository] {
        let collection = "/api/v1/collections/open/kit";
        assert_has(page(&admin, collection).await, path);
        assert!(!page(&visitor, collection).await.contains(path));
        for list in ["/", "/api/v1/skills"] {
            let everything = page(&visitor, list).await;
            assert_has(&everything, "Explains");
            assert!(!everything.contains(path));
            let guess = format!("{list}?source={path}");
            assert_has(page(&admin, &guess).await, "Explains");
            assert!(
                !page(&visitor, &guess).await.contains("Explains"),
                "{guess}"
            );
            let search = format!("{list}?q={path}");
            assert!(
                !page(&visitor, &search).await.contains("Explains"),
                "{search}"
            );
        }
    }
}

#[tokio::test]
async fn a_token_with_no_user_is_no_admin() {
    let world = World::new().await;
    let full = NewToken {
        scope: Scope::Full,
        ..NewToken::default()
    };
    let token = world.admin().await.with_token(full).await;
    assert_eq!(token.get("/api/v1/users").await.status, 200);

    // No interface makes such a token, so it is handed to the rule that approves updates.
    let mut tx = world.store.db.begin().await.unwrap();
    let hand_over = "UPDATE tokens SET actor_id = (SELECT id FROM actors WHERE kind = 'rule')";
    tx.execute(sql!(hand_over)).await.unwrap();
    tx.commit().await.unwrap();
    for reply in [
        token.get("/api/v1/users").await,
        token.post("invitations", &json!({"admin": true})).await,
    ] {
        assert!(matches!(reply.status, 401 | 403), "{reply:?}");
    }
}

#[tokio::test]
async fn only_the_operator_puts_the_workers_ssh_keys_to_use() {
    let world = World::new().await;
    world.set(&[("sources.hosts", "forge.invalid")]).await;
    create_team(&world, "team").await;
    let owner = world.user("owner", Some(("team", Role::Owner))).await;
    let admin = world.admin().await;
    let request = |address| json!({"sources": [address], "namespace": "team"});
    for address in ["ssh://forge.invalid/secret", "git@forge.invalid:secret"] {
        for visitor in [&owner, &admin] {
            assert_eq!(visitor.post("sources", &request(address)).await.status, 403);
        }
    }

    let named = serde_json::from_value(request("git@forge.invalid:secret")).unwrap();
    world.client.add_sources(&named).await.unwrap();
    let public = json!({"public": true});
    assert_eq!(owner.post("teams/team", &public).await.status, 403);
}
