//! The names under which marketplaces serve plugins.

use headwater_protocol::api::PackageKind;
use serde_json::json;

use super::kit::{Kit, name, write_kit};
use crate::hub::steps::{block, create_team, page};
use crate::hub::world::decision;
use crate::program::assert_has;

async fn with_a_skill_of_its_own_name() -> Kit {
    let kit = Kit::new().await;
    let body = "Run `${CLAUDE_PLUGIN_ROOT}/hooks/greet.sh` first.";
    kit.repo
        .remove("kit/skills/brew")
        .skill("kit/skills/kit", body)
        .commit();
    kit.sync_plugins().await;
    kit
}

#[tokio::test]
async fn a_plugin_takes_the_place_of_its_own_skill_while_it_is_live() {
    let kit = with_a_skill_of_its_own_name().await;
    kit.approve(&kit.waiting(PackageKind::Skill).await[0])
        .await
        .unwrap();
    assert_eq!(kit.listed().await, ["kit 1.0.0"]);
    let guest = kit.visitor();
    assert_has(
        page(&guest, "/skills/github/kit").await,
        "The hub does not offer the plugin",
    );

    kit.approve_all().await;
    assert_eq!(kit.listed().await, ["kit 1.0.0+plugin"]);
    assert_eq!(
        kit.client.plugin(&name("kit")).await.unwrap().skill.slug,
        "kit-plugin"
    );
    assert_eq!(
        guest.get("/plugins/github/kit").await.header("location"),
        "/skills/github/kit-plugin"
    );
    let shown = page(&guest, "/skills/github/kit").await;
    assert_has(&shown, "This skill needs its plugin");
    assert_has(&shown, "get all of that under this name");

    block(&kit, "@github/kit-plugin").await;
    assert_eq!(kit.listed().await, ["kit 1.0.0"]);
}

#[tokio::test]
async fn a_plugins_name_never_passes_to_a_stranger() {
    let kit = with_a_skill_of_its_own_name().await;
    kit.approve(&kit.plugin_item().await).await.unwrap();
    kit.client
        .reject(&decision(&kit.pending().await))
        .await
        .unwrap();
    kit.github
        .create("other/tools")
        .skill("kit", "A stranger")
        .commit();
    kit.sync_of("other/tools").await;
    kit.approve_all().await;
    assert_eq!(kit.listed().await, ["kit 1.0.0+plugin", "kit-other 1.0.0"]);
    let admin = kit.admin().await;
    let renamed = admin
        .post("skills/github/kit-other/rename", &json!({ "slug": "kit" }))
        .await;
    assert_has(
        renamed.text(),
        "marketplaces serve the plugin @github/kit-plugin",
    );
}

#[tokio::test]
async fn a_plugin_does_not_take_the_name_of_a_strangers_skill() {
    let kit = Kit::new().await;
    kit.github
        .create("other/tools")
        .skill("kit", "A stranger")
        .commit();
    kit.sync_of("other/tools").await;
    kit.sync_plugins().await;
    kit.approve_all().await;
    assert_eq!(
        kit.listed().await,
        ["brew 1.0.0", "kit 1.0.0", "kit-plugin 1.0.0+plugin"]
    );
}

#[tokio::test]
async fn a_collection_holds_a_plugin_and_a_rollout_names_it() {
    let kit = with_a_skill_of_its_own_name().await;
    kit.approve_all().await;
    create_team(&kit, "team").await;
    let admin = kit.admin().await;
    let add = async |name| {
        admin
            .post("collections/team/start", &json!({ "add": [name] }))
            .await
    };
    let detail = add("@github/kit-plugin").await.json();
    assert_eq!(
        (&detail["skills"], &detail["plugins"][0]["kind"]),
        (&json!([]), &json!("plugin"))
    );
    assert_has(add("@github/kit").await.text(), "the same slug");
    assert_has(
        page(&admin, "/collections/team/start").await,
        "install kit@headwater-team--start",
    );
    let rollout = admin
        .get("/api/v1/rollout?collection=@team/start")
        .await
        .text();
    assert_has(rollout, "kit@headwater-team--start");

    let within_the_team = json!({ "target": "@github/kit", "namespace": "team", "reason": "bad" });
    admin.post("blocks", &within_the_team).await.json();
    let detail = admin.get("/api/v1/collections/team/start").await.json();
    assert_eq!(
        (detail.get("plugins"), &detail["blocked"]),
        (None, &json!(["kit"]))
    );
}

#[tokio::test]
async fn a_members_only_plugin_is_like_none_to_an_outsider() {
    let kit = Kit::new().await;
    let repo = kit.github.create("acme/ours");
    write_kit(&repo);
    repo.skill("kit/skills/kit", "").commit();
    let admin = kit.admin().await;
    create_team(&kit, "team").await;
    let guest = kit.visitor();
    let paths = [
        "/api/v1/plugins",
        "/api/v1/plugins?q=tea",
        "/api/v1/plugins/team/kit",
        "/api/v1/search?kind=plugin&q=tea",
    ];
    let mut before = Vec::new();
    for path in paths {
        before.push(guest.get(path).await.text());
    }
    let request = json!({ "sources": ["acme/ours"], "namespace": "team", "plugins": true });
    admin.post("sources", &request).await.json();
    kit.drain().await;
    kit.approve_all().await;
    for (path, before) in paths.into_iter().zip(before) {
        assert_has(admin.get(path).await.text(), "kit-plugin");
        assert_eq!(guest.get(path).await.text(), before);
    }
}

#[tokio::test]
async fn an_entry_does_not_take_the_name_of_a_skill_that_it_leaves_out() {
    let kit = Kit::new().await;
    let entry = json!({ "name": "pdf", "source": "./", "skills": ["./skills/other"] });
    kit.repo
        .remove("kit")
        .skill("skills/pdf", "")
        .skill("skills/other", "")
        .file(
            ".claude-plugin/marketplace.json",
            json!({ "plugins": [entry] }).to_string(),
        )
        .commit();
    kit.sync_plugins().await;
    kit.approve_all().await;
    assert_eq!(
        kit.listed().await,
        ["other 1.0.0", "pdf 1.0.0", "pdf-plugin 1.0.0+plugin"]
    );
}
