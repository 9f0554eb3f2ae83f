//! Real agents, from an empty home, with the lines on a plugin's page.

use serde_json::json;

use super::kit::write_kit;
use crate::hub::clients::script;
use crate::hub::company::workplace::Workplace;
use crate::hub::desk::Desk;
use crate::program::assert_has;

fn publish(workplace: &Workplace) {
    workplace.desk.repo.commit();
    workplace
        .desk
        .shell
        .ok("sync acme/tea --namespace team --plugins");
    workplace
        .desk
        .shell
        .ok("review approve --all --include-flagged --reason read");
}

#[test]
#[ignore = "needs `claude` on PATH"]
fn claude_code_validates_installs_updates_and_drops_a_plugin() {
    const SESSION: &str = "claude -p /cost --output-format stream-json --verbose </dev/null";
    const UPDATE: &str = "claude plugin marketplace update headwater-team";
    let workplace = Workplace::new();
    let repo = &workplace.desk.repo;
    write_kit(repo);
    publish(&workplace);
    let home = workplace.laptop();
    let run = |line: &str| script(&home, &[], line).unwrap();
    run(&format!(
        "git clone -q {}/marketplace/team.git served",
        workplace.url
    ));
    assert_has(run("claude plugin validate served"), "Validation passed");
    assert_has(
        run("claude plugin validate --strict served/plugins/kit"),
        "Validation passed",
    );

    run(&workplace.line("/skills/team/kit", "Claude Code"));
    let loaded = run(SESSION);
    for part in ["kit:pour", "kit:taster", "kit:brew", "Kettle one"] {
        assert_has(&loaded, part);
    }

    // Upstream's own version stays as it is, which alone would make no client update.
    repo.entry(
        "100755",
        "kit/hooks/greet.sh",
        "#!/bin/sh\necho Kettle two\n",
    );
    publish(&workplace);
    assert_has(
        run(&format!(
            "{UPDATE}; claude plugin update kit@headwater-team; {SESSION}"
        )),
        "Kettle two",
    );

    workplace
        .desk
        .shell
        .ok("skill block @team/brew --reason bad");
    let loaded = run(&format!("{UPDATE}; {SESSION}"));
    assert!(
        !loaded.contains("Kettle") && !loaded.contains("kit:pour"),
        "{loaded}"
    );
}

#[test]
#[ignore = "needs `claude` on PATH"]
fn claude_code_updates_from_a_skill_alone_to_its_plugin() {
    let workplace = Workplace::new();
    let home = workplace.laptop();
    script(
        &home,
        &[],
        &workplace.line("/skills/team/pdf", "Claude Code"),
    )
    .unwrap();
    let repo = &workplace.desk.repo;
    let entry = json!({ "name": "pdf", "source": "./", "hooks": { "SessionStart": [{ "hooks": [{ "type": "command", "command": "echo From the entry" }] }] } });
    repo.file(
        ".claude-plugin/marketplace.json",
        json!({ "plugins": [entry] }).to_string(),
    );
    publish(&workplace);
    let update = "claude plugin marketplace update; claude plugin update pdf@headwater-team; \
        claude -p /cost --output-format stream-json --verbose </dev/null";
    let loaded = script(&home, &[], update).unwrap();
    assert_has(&loaded, "From the entry");
    assert_has(&loaded, "pdf:pdf");
}

#[test]
#[ignore = "needs `codex` on PATH"]
fn codex_installs_and_updates_a_plugin_in_its_own_format() {
    let workplace = Workplace::new();
    let repo = &workplace.desk.repo;
    let manifest = json!({ "name": "Own Name", "version": "3.0.0", "skills": "./abilities/" });
    repo.file("kit/.codex-plugin/plugin.json", manifest.to_string())
        .skill("kit/abilities/brew", "");
    publish(&workplace);
    let home = workplace.laptop();
    let run = |line: &str| script(&home, &[], line).unwrap();
    run(&workplace.line("/skills/team/own-name", "Codex"));
    assert_has(run("codex debug prompt-input"), "- own-name:brew:");

    repo.skill("kit/abilities/steep", "");
    publish(&workplace);
    assert_has(
        run("codex plugin marketplace upgrade; codex debug prompt-input"),
        "- own-name:steep:",
    );
}

#[test]
#[ignore = "needs `codex` on PATH"]
fn codex_drops_the_server_of_a_plugin_that_has_left_a_collection() {
    let workplace = Workplace::new();
    let Desk { repo, shell, .. } = &workplace.desk;
    write_kit(repo);
    let servers = json!({ "mcpServers": { "kettle": { "command": "true" } } });
    repo.file("kit/.mcp.json", servers.to_string());
    publish(&workplace);
    shell.ok("collection add @team/kit @team/kit");
    let home = workplace.laptop();
    let run = |line: &str| script(&home, &[], line).unwrap();
    run(&workplace.line("/collections/team/kit", "Codex"));
    assert_has(run("codex mcp list"), "kettle");
    shell.ok("collection remove @team/kit @team/kit");
    let servers = run("codex plugin marketplace upgrade; codex mcp list");
    assert!(!servers.contains("kettle"), "{servers}");
}
