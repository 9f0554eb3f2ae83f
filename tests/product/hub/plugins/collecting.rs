//! From a repository to the queue.

use headwater_protocol::api::{PackageKind, SourceChange};
use itertools::Itertools;
use serde_json::json;

use super::kit::{Kit, MANIFEST, manifest, name, outcomes};
use crate::hub::desk::desk;
use crate::program::assert_has;

const LIST: &str = ".claude-plugin/marketplace.json";

fn following(plugins: bool) -> SourceChange {
    SourceChange::Set {
        reference: None,
        only: None,
        plugins: Some(plugins),
    }
}

#[tokio::test]
async fn plugins_are_only_counted_until_they_are_asked_for_and_never_go_missing_for_the_flag() {
    let kit = Kit::new().await;
    let without = kit.sync().await;
    assert_eq!(outcomes(&without), ["kit/skills/brew new"]);
    assert_eq!(without.unfollowed_plugins.unwrap().to_string(), "1 plugin");
    assert_eq!(kit.fetched(), [kit.repo.id_of("kit/skills/brew/SKILL.md")]);

    let with = kit.sync_plugins().await;
    assert_eq!(
        outcomes(&with),
        ["plugin kit new", "kit/skills/brew unchanged"]
    );
    assert_eq!(with.unfollowed_plugins, None);
    assert!(
        !kit.fetched()
            .contains(&kit.repo.id_of("kit/skills/brew/SKILL.md"))
    );

    kit.change(following(false)).await;
    assert!(kit.waiting(PackageKind::Plugin).await.is_empty());
    assert_eq!(outcomes(&kit.sync().await)[0], "plugin kit skipped");
    kit.change(following(true)).await;
    kit.sync().await;
    assert_eq!(kit.plugin_item().await.path, "kit");
}

#[tokio::test]
async fn a_plugin_has_upstreams_bytes_and_no_file_is_fetched_twice() {
    let kit = Kit::new().await;
    let list = json!({ "plugins": [{ "name": "kit", "source": "./kit" }] });
    kit.repo
        .file(LIST, list.to_string())
        .skill("shared/steep", "")
        .entry("120000", "kit/skills/steep", "../../shared/steep")
        .commit();
    kit.sync_plugins().await;
    assert_eq!(kit.fetched().iter().duplicates().count(), 0);
    kit.approve_all().await;
    let files = kit.client.plugin(&name("kit")).await.unwrap().files;
    assert_eq!(
        files
            .iter()
            .map(|file| format!("{}{}", file.path, if file.executable { "*" } else { "" }))
            .join(" "),
        ".claude-plugin/plugin.json agents/taster.md commands/pour.md hooks/greet.sh* \
         hooks/hooks.json skills/brew/SKILL.md skills/steep/SKILL.md"
    );

    kit.repo.remove("kit/skills/steep").commit();
    assert!(outcomes(&kit.sync().await).contains(&"plugin kit changed".into()));
    assert_eq!(kit.fetched(), [""; 0]);
    kit.push("kit/skills/brew", "Edition two").await;
    assert_eq!(kit.fetched(), [kit.repo.id_of("kit/skills/brew/SKILL.md")]);
    kit.approve_all().await;
    let served = kit
        .in_marketplace(&["ls-tree", "-r", "main:plugins/kit"])
        .await;
    let upstream = kit.repo.git(&["ls-tree", "-r", "HEAD:kit"]);
    assert_eq!(
        served.lines().skip(1).collect_vec(),
        upstream.lines().skip(1).collect_vec()
    );
}

#[tokio::test]
async fn an_entry_is_a_plugin_and_a_slip_in_the_list_deletes_none() {
    let kit = Kit::new().await;
    let lsp = json!({ "name": "lsp", "source": "./kit/agents", "lspServers": { "c": { "command": "clangd" } } });
    let far = json!({ "name": "far", "source": { "source": "github", "repo": "acme/far" } });
    let list = json!({ "plugins": [lsp, far] });
    kit.repo
        .file(LIST, format!("\u{feff}{list:#}").replace('\n', "\r\n"))
        .commit();
    let result = kit.sync_plugins().await;
    assert_has(
        &result.packages[0].reason,
        "`headwater sync acme/far --plugins`",
    );
    assert!(outcomes(&result).contains(&"plugin kit/agents#lsp new".into()));
    kit.approve_all().await;
    let served = kit
        .in_marketplace(&["show", "main:plugins/lsp/.claude-plugin/plugin.json"])
        .await;
    assert_has(served, "clangd");

    let broken = kit.push_file(LIST, "{ \"plugins\": [").await;
    assert_has(&broken.packages[0].reason, "is not valid JSON");
    assert!(outcomes(&broken).contains(&"plugin kit/agents#lsp unchanged".into()));
    let nameless = kit
        .push_file(LIST, r#"{ "plugins": [{ "source": "./kit/agents" }] }"#)
        .await;
    assert_has(
        &nameless.packages[0].reason,
        "no `name` in its entry number 1",
    );
    let emptied = kit.push_file(LIST, "{ \"plugins\": [] }").await;
    assert!(outcomes(&emptied).contains(&"plugin kit/agents#lsp missing".into()));
}

#[tokio::test]
async fn a_plugin_has_limits_of_its_own_and_fails_alone() {
    let kit = Kit::new().await;
    kit.set(&[("limits.files", "1"), ("limits.plugin_files", "5")])
        .await;
    let result = kit.sync_plugins().await;
    assert_eq!(
        outcomes(&result),
        ["plugin kit failed", "kit/skills/brew new"]
    );
    assert_has(&result.packages[0].reason, "limits.plugin_files");
    kit.set(&[("limits.plugin_files", "6")]).await;
    assert_eq!(outcomes(&kit.sync().await)[0], "plugin kit new");

    let result = kit.push_file(MANIFEST, "{ \"name\": \"kit\", }").await;
    assert_has(
        &result.packages[0].reason,
        "plugin.json` is not valid JSON: trailing comma at line 1",
    );
}

#[tokio::test]
async fn a_folder_that_is_a_skill_and_a_plugin_moves_as_both_and_is_decided_apart() {
    let kit = Kit::new().await;
    let write = |folder: &str| {
        kit.repo
            .file(
                format!("{folder}/SKILL.md"),
                headwater_testkit::skill_md("both", ""),
            )
            .file(
                format!("{folder}/.claude-plugin/plugin.json"),
                manifest("both"),
            )
            .commit()
    };
    kit.repo.remove("kit");
    write("old");
    kit.sync_plugins().await;
    let skill = kit.waiting(PackageKind::Skill).await;
    kit.client
        .approve(&crate::hub::world::decision(&skill))
        .await
        .unwrap();
    assert_eq!(kit.plugin_item().await.content_hash, skill[0].content_hash);
    kit.approve_all().await;

    kit.repo.remove("old");
    write("new");
    assert_eq!(
        outcomes(&kit.sync().await),
        ["new moved", "plugin new moved"]
    );
}

#[test]
fn a_plain_folder_is_refused_with_the_way_on() {
    let desk = desk();
    let shell = &desk.shell;
    shell.write("mine/.claude-plugin/plugin.json", manifest("mine"));
    shell
        .run("sync ./mine --plugins")
        .exits(2)
        .says("Commit it");
}
