//! The official suites, and real agents that are given the line on a skill's page.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::hub::clients::{command, script};
use crate::hub::company::workplace::Workplace;
use crate::hub::desk::{Desk, desk, serve};
use crate::program::{Running, Shell, assert_has};

/// `@github/pdf` has a folder, a file that is not text, and a namesake.
fn with_skills() -> Desk {
    let desk = desk();
    desk.repo.file("skills/pdf/assets/a b.bin", b"\xff\0");
    desk.repo.skill("skills/tea", "Brew");
    desk.publish("First");
    desk.github
        .create("zed/other")
        .skill("tea", "Pour")
        .commit();
    desk.shell.ok("sync zed/other");
    desk.shell.ok("review approve --all --reason read");
    desk
}

#[test]
#[ignore = "needs `conformance` of @modelcontextprotocol on PATH"]
fn the_conformance_suite_passes() {
    let desk = with_skills();
    let (_hub, remote) = serve(&desk.shell, "--no-worker");
    let hub = [("HUB", &*remote.variables["HEADWATER_HUB"])];
    for scenario in [
        "sep-2640-skills-enumeration",
        "sep-2640-skills-manifest",
        "sep-2640-skills-directory",
        "sep-2164-resource-not-found",
        "http-header-validation",
        "dns-rebinding-protection",
        "server-initialize",
        "tools-list",
        "resources-list",
    ] {
        let line = format!("conformance server --url $HUB/mcp --force --scenario {scenario}");
        let said = script(&Shell::new(), &hub, &line).unwrap();
        assert!(
            said.contains(", 0 failed") && !said.contains("Passed: 0/"),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs `mcp-inspector` on PATH"]
fn the_inspector_verifies_every_skill_over_http_and_over_stdio() {
    let desk = with_skills();
    let (_hub, remote) = serve(&desk.shell, "--no-worker");
    let variables = [
        ("HUB", &*remote.variables["HEADWATER_HUB"]),
        ("PROGRAM", env!("CARGO_BIN_EXE_headwater")),
    ];
    for server in ["$HUB/mcp", "$PROGRAM mcp -e HEADWATER_HUB=$HUB"] {
        for era in ["modern", "legacy"] {
            let line = format!(
                "mcp-inspector --cli {server} --protocol-era {era} --method skills/list --verify"
            );
            let said = script(&Shell::new(), &variables, &line).unwrap();
            assert_has(said, "3 skills and 5 files");
        }
    }
}

/// Runs the agent's line from the page of a public skill and of a team's, each in an empty home.
/// `is_connected` must then hold, and for the team's only while the login holds.
fn connects(agent: &str, is_connected: fn(&Shell) -> bool) {
    let workplace = Workplace::new();
    workplace.desk.shell.ok("sync acme/tea --namespace github");
    workplace
        .desk
        .shell
        .ok("review approve --all --reason read");
    let connect = |home: &Shell, namespace: &str| {
        let line = workplace.line(
            &format!("/skills/{namespace}/pdf"),
            &format!("MCP for {agent}"),
        );
        script(home, &[], &line).unwrap();
        is_connected(home)
    };
    assert!(connect(&Shell::new(), "github"));
    let member = workplace.laptop();
    assert!(connect(&member, "team"));
    workplace.desk.shell.ok("user disable dev");
    assert!(!is_connected(&member));
}

#[test]
#[ignore = "needs `claude` on PATH"]
fn claude_code_connects() {
    connects("Claude Code", |home| {
        let said = script(home, &[], "claude mcp list");
        said.is_ok_and(|said| said.contains("✔ Connected"))
    });
}

#[test]
#[ignore = "needs `codex` on PATH"]
fn codex_connects() {
    // `codex mcp list` reads only its settings. The server behind its editors really connects.
    connects("Codex", |home| {
        let mut codex = command(home, &[], "exec codex app-server");
        let codex = codex.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut codex = Running(codex.stderr(Stdio::null()).spawn().unwrap());
        let mut input = codex.0.stdin.take().unwrap();
        let client = json!({ "clientInfo": { "name": "test", "version": "1" } });
        for message in [
            json!({ "id": 1, "method": "initialize", "params": client }),
            json!({ "method": "initialized" }),
            json!({ "id": 2, "method": "mcpServerStatus/list", "params": {} }),
        ] {
            writeln!(input, "{message}").unwrap();
        }
        let lines = BufReader::new(codex.0.stdout.take().unwrap()).lines();
        let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let status = replies.find(|reply| reply["id"] == 2).unwrap();
        drop(input);
        codex.0.wait().unwrap();
        status["result"]["data"][0]["tools"]["search_skills"].is_object()
    });
}

#[test]
#[ignore = "needs `openclaw` on PATH"]
fn openclaw_connects() {
    connects("OpenClaw", |home| {
        let said = script(home, &[], "openclaw mcp probe --json");
        said.is_ok_and(|said| said.contains("headwater__search_skills"))
    });
}
