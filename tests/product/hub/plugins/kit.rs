//! A repository with the plugin `kit`, and a hub that follows it.

use std::ops::Deref;

use headwater_hub::catalogue::marketplace::Marketplaces;
use headwater_protocol::api::{
    AddSources, NewDecision, PackageKind, ReviewItem, SkillRef, SourceResult,
};
use headwater_testkit::Repo;
use serde_json::json;

use crate::hub::world::{TEA, World, decision};

pub const MANIFEST: &str = "kit/.claude-plugin/plugin.json";
pub const HOOKS: &str = "kit/hooks/hooks.json";

pub fn manifest(name: &str) -> String {
    let author = json!({ "name": "Acme" });
    json!({ "name": name, "version": "7.0.0", "description": "Tools for tea", "author": author })
        .to_string()
}

pub fn hooks(command: &str) -> String {
    let hook = json!({ "type": "command", "command": command });
    json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } }).to_string()
}

/// A command, an agent, a hook with its script, and the skill `brew`.
pub fn write_kit(repo: &Repo) {
    let agent = "---\nname: taster\ndescription: Tastes tea\n---\nTaste it.\n";
    repo.file(MANIFEST, manifest("kit"))
        .file(
            "kit/commands/pour.md",
            "---\ndescription: Pours\n---\nPour it.\n",
        )
        .file("kit/agents/taster.md", agent)
        .file(HOOKS, hooks("\"${CLAUDE_PLUGIN_ROOT}/hooks/greet.sh\""))
        .entry(
            "100755",
            "kit/hooks/greet.sh",
            "#!/bin/sh\necho Kettle one\n",
        )
        .skill("kit/skills/brew", "Edition one");
}

pub fn name(slug: &str) -> SkillRef {
    format!("@github/{slug}").parse().unwrap()
}

pub struct Kit {
    world: World,
    marketplaces: Marketplaces,
}

impl Deref for Kit {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Kit {
    /// Nothing has been synced.
    pub async fn new() -> Self {
        let world = World::new().await;
        write_kit(&world.repo);
        world.repo.commit();
        Self {
            world,
            marketplaces: Marketplaces::default(),
        }
    }

    pub async fn published() -> Self {
        let kit = Self::new().await;
        kit.sync_plugins().await;
        kit.approve_all().await;
        kit
    }

    pub async fn sync_plugins(&self) -> SourceResult {
        self.sync_plugins_of(TEA).await
    }

    pub async fn sync_plugins_of(&self, source: &str) -> SourceResult {
        let request = AddSources {
            sources: vec![source.to_owned().into()],
            plugins: true,
            ..AddSources::default()
        };
        let started = self.client.start_sync(&request).await.unwrap();
        self.finish(&started.id).await
    }

    pub async fn push_file(&self, path: &str, text: &str) -> SourceResult {
        self.repo.file(path, text).commit();
        self.sync().await
    }

    pub async fn waiting(&self, kind: PackageKind) -> Vec<ReviewItem> {
        let mut items = self.pending().await;
        items.retain(|item| item.kind == kind);
        items
    }

    pub async fn plugin_item(&self) -> ReviewItem {
        self.waiting(PackageKind::Plugin).await.remove(0)
    }

    pub async fn approve(&self, item: &ReviewItem) -> headwater_protocol::Result<usize> {
        let request = NewDecision {
            bases: [(item.id, item.updates.clone())].into(),
            alone: true,
            ..decision(std::slice::from_ref(item))
        };
        Ok(self.client.approve(&request).await?.len())
    }

    /// What git says, with these arguments, in the marketplace of `@github`.
    pub async fn in_marketplace(&self, arguments: &[&str]) -> String {
        let anyone = headwater_access::Caller::default();
        self.marketplaces
            .get(&self.store, &anyone, "github", None)
            .await
            .unwrap();
        let folder = self.store.cache.join("marketplaces/headwater-github");
        String::from_utf8(headwater_testkit::git(&folder, arguments, b"")).unwrap()
    }

    /// `NAME VERSION` of each plugin that it lists.
    pub async fn listed(&self) -> Vec<String> {
        let index = self
            .in_marketplace(&["show", "main:.claude-plugin/marketplace.json"])
            .await;
        let index: serde_json::Value = serde_json::from_str(&index).unwrap();
        let plugins = index["plugins"].as_array().unwrap().iter();
        let line = |one: &serde_json::Value| {
            format!("{} {}", one["name"], one["version"]).replace('"', "")
        };
        plugins.map(line).collect()
    }
}

/// `LABEL OUTCOME` of each package.
pub fn outcomes(result: &SourceResult) -> Vec<String> {
    let packages = result.packages.iter();
    packages
        .map(|one| format!("{} {}", one.label(), one.outcome))
        .collect()
}
