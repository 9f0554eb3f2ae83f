//! What a reviewer is shown of a plugin, and what no rule decides.

use headwater_protocol::api::{Hold, PackageKind, SkillFilter, Then};
use serde_json::json;

use super::kit::{HOOKS, Kit, MANIFEST, hooks, manifest, name, write_kit};
use crate::hub::desk::desk;
use crate::hub::steps::{page, submit};
use crate::hub::world::decision;
use crate::program::assert_has;

#[tokio::test]
async fn no_rule_approves_a_change_to_what_runs() {
    let kit = Kit::published().await;
    let policy = json!({ "text": "[[rule]]\nname = \"all\"\nthen = \"approve\"\n" });
    let admin = kit.admin().await;
    admin.post("policy", &policy).await.json();
    kit.repo
        .file(MANIFEST, manifest("kit").replace("7.0.0", "7.0.1"));
    kit.push_file("kit/commands/pour.md", "Pour it slowly.")
        .await;
    assert_eq!(kit.listed().await, ["brew 1.0.0", "kit 1.0.1+plugin"]);

    let with_a_server = json!({ "name": "kit", "mcpServers": { "a": { "command": "a" } } });
    for (path, text) in [
        (HOOKS, hooks("other")),
        ("kit/hooks/greet.sh", "echo other".into()),
        ("kit/hooks/sourced.md", "echo other".into()),
        ("kit/lib/loaded.py", "print(1)".into()),
        (
            "kit/.mcp.json",
            json!({ "a": { "url": "https://a.example" } }).to_string(),
        ),
        (MANIFEST, with_a_server.to_string()),
        (HOOKS, "{}".into()),
    ] {
        kit.push_file(path, &text).await;
        let item = kit.plugin_item().await;
        let because = Hold::Runs;
        assert_eq!(
            item.ruling.clone().unwrap().then,
            Then::Hold { because },
            "{path}"
        );
        kit.approve(&item).await.unwrap();
    }
}

#[tokio::test]
async fn the_page_starts_with_what_runs_and_approves_the_skills_too() {
    let kit = Kit::new().await;
    kit.repo
        .file(HOOKS, hooks("npx -y tool<b>"))
        .skill("kit/skills/sour", "")
        .commit();
    kit.sync_plugins().await;
    let sour = kit.waiting(PackageKind::Skill).await.pop().unwrap();
    kit.client.reject(&decision(&[sour])).await.unwrap();
    let item = kit.plugin_item().await;
    assert!(item.like_refused);

    let admin = kit.admin().await;
    let path = format!("/reviews/{}", item.id);
    let shown = page(&admin, &path).await;
    assert!(shown.find("What runs by itself").unwrap() < shown.find("<h2>Findings").unwrap());
    assert_has(&shown, "It fetches unpinned code: npm tool&lt;b&gt;");
    assert_has(&shown, "Also approve the skills in it");
    for _ in 0..2 {
        submit(
            &admin,
            &path,
            "verdict=approve&with_skills=true&reason=read",
        )
        .await;
        assert_eq!(kit.listed().await, ["brew 1.0.0", "kit 1.0.0+plugin"]);
    }

    let guest = kit.visitor();
    assert_has(page(&guest, "/plugins?q=tea").await, "/skills/github/kit");
    assert!(!page(&guest, "/?q=tea").await.contains("/skills/github/kit"));
    let own = page(&guest, "/skills/github/kit").await;
    assert_has(&own, "claude plugin install kit@headwater-github");
    assert!(!own.contains("rejected") && !own.contains("npx skills"));
    assert_eq!(
        guest
            .get("/skills/github/kit/versions/1.0.0/skill.sig")
            .await
            .status,
        200
    );
    let skills = kit.client.skills(&SkillFilter::default()).await.unwrap();
    assert_eq!(
        Vec::from_iter(skills.iter().map(|one| one.name())),
        [name("brew")]
    );
    for path in [
        "/skills/github/kit/.well-known/agent-skills/index.json",
        "/clawhub/api/v1/download?slug=kit",
    ] {
        assert_has(guest.get(path).await.text(), "is a plugin");
    }
}

#[test]
fn the_command_line_offers_the_skills_and_says_when_one_needs_its_plugin() {
    let desk = desk();
    let shell = &desk.shell;
    write_kit(&desk.repo);
    let body = "Run `${CLAUDE_PLUGIN_ROOT}/hooks/greet.sh` first.";
    desk.repo.skill("kit/skills/brew", body).commit();
    assert_has(shell.ok("sync acme/tea"), "it has 1 plugin; --plugins");
    assert_has(shell.ok("sync acme/tea --plugins"), "plugins  1 new");
    assert_eq!(shell.json("review list --only plugins")[0]["id"], 3);
    shell
        .run("review approve --all --only plugins --reason read")
        .says("something new runs by itself");
    let shown = shell.ok("review show 3");
    assert!(
        shown.find("hook SessionStart").unwrap() < shown.find("slug").unwrap(),
        "{shown}"
    );
    assert_has(
        shell.ok("review approve 3 --reason read"),
        "`headwater review approve 3 --with-skills`",
    );
    assert_has(
        shell.ok("review approve 3 --with-skills --reason read"),
        "Published @github/brew@1.0.0",
    );
    assert_eq!(shell.json("review list").as_array().unwrap().len(), 1);

    assert_has(shell.ok("plugin list"), "@github/kit");
    assert_has(
        shell.ok("plugin show @github/kit"),
        "claude plugin install kit@headwater-github",
    );
    shell
        .run("plugin show @github/brew")
        .exits(1)
        .says("lies in the plugin @github/kit");
    shell.run("install @github/kit").says("is a plugin");
    shell
        .run("install @github/brew")
        .exits(0)
        .says("needs its plugin @github/kit");
    assert_has(shell.ok("install acme/tea --skill brew --json"), "brew");
    shell.run("install acme/tea --skill kit").exits(1);
}

#[tokio::test]
async fn a_grant_in_a_command_is_an_addition() {
    let kit = Kit::published().await;
    kit.push_file(
        "kit/commands/pour.md",
        "---\nallowed-tools: Bash\n---\nPour it.\n",
    )
    .await;
    let adds = kit.plugin_item().await.adds.unwrap();
    assert_eq!((adds.findings, adds.capabilities), (1, 1));
}
