//! A block of a skill holds the plugins that it is in.

use headwater_protocol::api::PackageKind;
use itertools::Itertools;

use super::kit::{Kit, name, write_kit};
use crate::hub::steps::{block, take_back};
use crate::program::assert_has;

#[tokio::test]
async fn a_block_of_a_version_takes_the_plugin_back_to_one_without_it() {
    let kit = Kit::published().await;
    kit.push("kit/skills/brew", "Edition two").await;
    kit.approve_all().await;
    let reach = block(&kit, "@github/brew@1.0.1").await;
    let reached = reach.versions.iter().map(|one| &one.skill).join(" ");
    assert_eq!(reached, "@github/brew@1.0.1 @github/kit@1.0.1");
    assert_eq!(kit.listed().await, ["brew 1.0.0", "kit 1.0.0+plugin"]);
    let refusal = kit.client.unblock(&take_back("@github/kit")).await;
    assert_has(refusal.unwrap_err(), "has a skill in it that block 1 holds");

    kit.client
        .unblock(&take_back("@github/brew@1.0.1"))
        .await
        .unwrap();
    assert_eq!(kit.listed().await, ["brew 1.0.1", "kit 1.0.1+plugin"]);
    block(&kit, "@github/kit").await;
    assert_eq!(kit.listed().await, ["brew 1.0.1"]);
}

#[tokio::test]
async fn a_plugin_that_arrives_later_with_a_blocked_skill_cannot_be_approved() {
    let kit = Kit::published().await;
    block(&kit, "@github/brew").await;
    assert!(kit.listed().await.is_empty());
    let fork = kit.github.create("other/fork");
    write_kit(&fork);
    fork.file("kit/README.md", "A fork").commit();
    kit.sync_plugins_of("other/fork").await;
    kit.push("kit/skills/brew", "Other bytes of the blocked skill")
        .await;
    let plugins = kit.waiting(PackageKind::Plugin).await;
    assert_eq!(plugins.len(), 2);
    for plugin in plugins {
        assert_has(kit.approve(&plugin).await.unwrap_err(), "is blocked");
    }
    kit.push_file("kit/skills/brew/SKILL.md", "No longer a valid skill")
        .await;
    let plugin = kit.waiting(PackageKind::Plugin).await.pop().unwrap();
    assert_has(kit.approve(&plugin).await.unwrap_err(), "is blocked");
}

#[tokio::test]
async fn a_purge_erases_the_plugins_that_hold_the_secret() {
    let kit = Kit::published().await;
    let plugin = kit.client.plugin(&name("kit")).await.unwrap().skill;
    kit.client
        .purge(&take_back("@github/brew@1.0.0"))
        .await
        .unwrap();
    assert!(kit.client.versions(&name("kit")).await.unwrap()[0].is_purged());
    assert!(
        kit.store
            .objects
            .download(plugin.archive_digest)
            .await
            .is_err()
    );

    let result = kit
        .push_file("kit/README.md", "Still with the secret")
        .await;
    assert_has(&result.packages[0].reason, "were purged");
    kit.push("kit/skills/brew", "Without it").await;
    kit.approve_all().await;
    assert_eq!(kit.listed().await, ["brew 1.0.1", "kit 1.0.1+plugin"]);
}
