//! Managed settings, and the real agents that obey them.

use std::path::Path;

use headwater_testkit::Repo;
use serde_json::json;

use super::workplace::{Workplace, line_on};
use crate::hub::clients::script;
use crate::hub::steps::page;
use crate::hub::world::World;
use crate::program::{Shell, assert_has, files_in};

/// A logged-in laptop whose `/etc` has what `rollout` gives.
struct Managed {
    workplace: Workplace,
    home: Shell,
}

impl Managed {
    fn new(agent: &str) -> Self {
        let workplace = Workplace::new();
        let home = workplace.laptop();
        let rollout = home.json(&format!("rollout {agent} --collection @team/kit --strict"));
        for file in rollout["files"].as_array().unwrap() {
            let path = file["path"].as_str().unwrap().trim_start_matches('/');
            home.write(path, file["text"].as_str().unwrap());
        }
        Self { workplace, home }
    }

    /// In a mount namespace of its own, so that the machine's `/etc` stays as it is.
    fn run(&self, text: &str) -> Result<String, String> {
        let inside =
            r#"mount -t overlay overlay -o "lowerdir=$HOME/etc:/etc" /etc; eval "$SCRIPT""#;
        let variables = [("INSIDE", inside), ("SCRIPT", text)];
        script(
            &self.home,
            &variables,
            r#"unshare --map-root-user --mount sh -ec "$INSIDE""#,
        )
    }

    /// A marketplace that works, on another port of the hub's host.
    fn foreign_marketplace(&self) -> (String, Repo) {
        let github = &self.workplace.desk.github;
        let manifest = json!({ "name": "foreign", "owner": { "name": "Other" }, "plugins": [] });
        let repo = github.create("other/market");
        repo.file(".claude-plugin/marketplace.json", manifest.to_string())
            .commit();
        (format!("{}/other/market.git", github.url()), repo)
    }

    /// `docx` joins the collection, and `pdf` is blocked.
    fn change_the_collection(&self) {
        let desk = &self.workplace.desk;
        desk.repo.skill("skills/docx", "Letters");
        desk.publish("Edition two");
        desk.shell.ok("collection add @team/kit @team/docx");
        desk.shell.ok("skill block @team/pdf --reason bad");
    }

    /// `add` takes a marketplace's URL.
    fn assert_refuses_another_marketplace(&self, add: &str, refusal: &str) {
        let (url, _repo) = self.foreign_marketplace();
        assert_has(self.run(&format!("{add} {url}")).unwrap_err(), refusal);
        script(&Shell::new(), &[], &format!("{add} {url}")).unwrap();
    }
}

#[test]
#[ignore = "needs `claude` on PATH, and user namespaces"]
fn claude_code_loads_the_collection_follows_it_and_refuses_another_marketplace() {
    const SESSION: &str = "CLAUDE_CODE_SYNC_PLUGIN_INSTALL=1 \
        claude -p /cost --output-format stream-json --verbose </dev/null";
    let laptop = Managed::new("claude-code");
    laptop.home.write(
        ".claude/skills/loose/SKILL.md",
        headwater_testkit::skill_md("loose", ""),
    );
    let loaded = laptop.run(SESSION).unwrap();
    assert!(loaded.contains("team--kit:pdf"), "{loaded}");
    assert!(
        !loaded.contains("\"loose\"") && !loaded.contains("plugin_errors"),
        "{loaded}"
    );
    laptop.assert_refuses_another_marketplace("claude plugin marketplace add", "enterprise policy");

    laptop.change_the_collection();
    laptop.run("claude plugin marketplace update").unwrap();
    let loaded = laptop.run(SESSION).unwrap();
    assert!(
        loaded.contains("team--kit:docx") && !loaded.contains(":pdf"),
        "{loaded}"
    );
}

#[test]
#[ignore = "needs `codex` on PATH, and user namespaces"]
fn codex_loads_the_collection_follows_it_and_refuses_another_marketplace() {
    const SESSION: &str = "codex plugin marketplace upgrade; codex debug prompt-input";
    let laptop = Managed::new("codex");
    assert_has(laptop.run(SESSION).unwrap(), "team--kit:pdf");
    laptop.assert_refuses_another_marketplace("codex plugin marketplace add", "not allowed");

    laptop.change_the_collection();
    let loaded = laptop.run(SESSION).unwrap();
    assert!(
        loaded.contains("team--kit:docx") && !loaded.contains(":pdf"),
        "{loaded}"
    );
}

#[test]
#[ignore = "needs `copilot` on PATH, and user namespaces"]
fn copilot_loads_the_collection_follows_it_and_refuses_another_marketplace() {
    const OFFLINE: &str = "COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false COPILOT_MODEL=none";
    let laptop = Managed::new("copilot");
    // It loads its skills before it finds that this is no model. One run installs, and one loads.
    let run = format!(
        "{OFFLINE} COPILOT_PROVIDER_BASE_URL={}/v1 copilot -p hi --allow-all-tools --output-format json",
        laptop.workplace.url
    );
    let session = format!("{run} >/dev/null || true; {run} | grep skills_loaded | tail -1");
    assert_has(
        laptop.run(&session).unwrap(),
        "team--kit/skills/pdf/SKILL.md",
    );
    let add = format!("{OFFLINE} copilot plugin marketplace add");
    laptop.assert_refuses_another_marketplace(&add, "managed policy");

    laptop.change_the_collection();
    // A session updates in the background, which a run as short as this would not wait for.
    let update = format!("{OFFLINE} copilot plugin update team--kit@headwater-team--kit");
    laptop.run(&update).unwrap();
    let loaded = laptop.run(&session).unwrap();
    assert!(
        loaded.contains("skills/docx/") && !loaded.contains("skills/pdf/"),
        "{loaded}"
    );
}

#[test]
fn a_collections_own_plugin_holds_its_skills_as_they_are() {
    let workplace = Workplace::new();
    workplace.desk.repo.file("LICENSE", "Terms");
    workplace.desk.publish("Edition two");
    let home = workplace.laptop();
    let clone = |into: &str| {
        let line = format!(
            "git clone -q {}/marketplace/team/kit.git {into}",
            workplace.url
        );
        script(&home, &[], &line).unwrap();
        home.read(&format!("{into}/collection/.claude-plugin/plugin.json"))
    };
    let manifest = clone("first");
    let files = |path: &str| files_in(&home.path("first").join(Path::new(path)));
    assert_eq!(
        files("collection/skills/pdf"),
        files("plugins/pdf/skills/pdf")
    );
    assert_eq!(home.read("first/collection/licences/pdf.txt"), "Terms");

    workplace
        .desk
        .shell
        .ok("collection remove @team/kit @team/pdf");
    assert_ne!(clone("second"), manifest);
    assert!(!home.path("second/collection/skills").exists());
}

#[test]
fn the_command_prints_a_file_as_it_is_and_its_advice_apart() {
    let workplace = Workplace::new();
    let shell = &workplace.desk.shell;
    let ran = shell.run("rollout copilot --collection @team/kit").exits(0);
    assert_eq!(
        ran.json()["enabledPlugins"],
        json!({ "team--kit@headwater-team--kit": true })
    );
    assert_eq!(ran.json().get("strictKnownMarketplaces"), None);
    ran.says(&format!("headwater login {}", workplace.url))
        .says("does not enforce");
    shell.ok("rollout codex --strict --namespace team --output out");
    assert_has(shell.read("out/requirements.toml"), "/marketplace/team.git");
    assert_has(
        shell.read("out/managed_config.toml"),
        "[marketplaces.headwater-team]",
    );
    shell
        .run("rollout codex --output out")
        .exits(0)
        .says("still allows no other source");
    shell.ok("team rename team tools");
    let renamed = shell.ok("rollout claude-code --collection @tools/kit --strict");
    for allowed in ["team", "team/kit", "tools", "tools/kit"] {
        assert_has(&renamed, &format!("/marketplace/{allowed}.git"));
    }
    shell
        .run("rollout codex --collection @team/kti")
        .exits(1)
        .says("no collection");
    shell
        .run("rollout cursor")
        .exits(2)
        .says("claude-code, codex, copilot");
}

#[tokio::test]
async fn a_hub_with_a_host_name_to_itself_is_allowed_as_a_whole() {
    let mut world = World::new().await;
    world.follow("acme/ours", Some("team"), &["pdf"]).await;
    world.drain().await;
    world.approve_all().await;
    world.configure(|config| config.public_url = Some("https://skills.example".parse().unwrap()));
    let admin = world.admin().await;
    admin
        .post("collections/team/kit", &json!({ "add": ["@team/pdf"] }))
        .await
        .json();
    assert_has(
        page(&admin, "/collections/team/kit").await,
        "/rollout?collection=@team/kit",
    );

    let mut files = Vec::new();
    for agent in ["claude-code", "codex", "copilot"] {
        let query = format!("rollout?agent={agent}&collection=@team/kit&strict=true");
        let shown = page(&admin, &format!("/{query}")).await;
        for file in admin.get(&format!("/api/v1/{query}")).await.json()["files"]
            .as_array()
            .unwrap()
        {
            let (path, text) = (
                file["path"].as_str().unwrap(),
                file["text"].as_str().unwrap(),
            );
            assert_eq!(line_on(&shown, path), text);
            files.push(format!("{path}\n{text}"));
        }
        assert_eq!(world.visitor().get(&format!("/{query}")).await.status, 404);
    }
    insta::assert_snapshot!(files.join("\n"));
}
