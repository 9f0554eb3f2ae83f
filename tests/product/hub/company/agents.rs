//! Real clients, from an empty home, with only the lines on a members-only skill's page.

use super::workplace::{Workplace, line_on};
use crate::hub::clients::{holds, script};
use crate::program::Shell;

const PAGE: &str = "/skills/team/pdf";

/// `landed` is part of the path of what the client has installed.
fn installs_after_a_login(client: &str, landed: &str) {
    let workplace = Workplace::new();
    let line = workplace.line(PAGE, client);
    let stranger = Shell::new();
    assert!(script(&stranger, &[], &line).is_err() && !holds(&stranger, landed, "Edition"));

    let home = workplace.laptop();
    let said = script(&home, &[], &line).unwrap();
    assert!(holds(&home, landed, "Edition one"), "{said}");
}

#[test]
fn headwater_installs_after_a_login() {
    installs_after_a_login("headwater", ".claude/skills/pdf/");
}

#[test]
#[ignore = "needs `claude` on PATH"]
fn claude_code_installs_after_a_login() {
    installs_after_a_login("Claude Code", "plugins/cache/");
}

#[test]
#[ignore = "needs `codex` on PATH"]
fn codex_installs_after_a_login() {
    installs_after_a_login("Codex", "plugins/cache/");
}

#[test]
#[ignore = "needs `openclaw` on PATH"]
fn openclaw_installs_after_a_login() {
    installs_after_a_login("OpenClaw", "skills/pdf/");
}

#[test]
#[ignore = "needs `clawhub` on PATH"]
fn clawhub_installs_after_a_login() {
    installs_after_a_login("clawhub", "skills/@");
}

#[test]
#[ignore = "needs `skills` on PATH"]
fn the_skills_client_installs_with_the_link_that_the_page_makes() {
    let workplace = Workplace::new();
    let page = workplace.browse(PAGE, None);
    let form = ["name", "path"].map(|name| {
        let (_, form) = page.split_once(r#"action="/account/tokens""#).unwrap();
        crate::hub::steps::fields(form, name).remove(0)
    });
    let line = line_on(
        &workplace.browse("/account/tokens", Some(&form.join("&"))),
        "Command",
    );
    // `npx` would ask the registry for the program, and the program would ask which agent.
    let line = line.replace("npx ", "") + " -a cursor -y";
    let home = Shell::new();
    let said = script(&home, &[], &line).unwrap();
    assert!(holds(&home, ".agents/skills/pdf/", "Edition one"), "{said}");
}

#[test]
#[ignore = "needs `openclaw` on PATH"]
fn openclaw_goes_on_updating_after_its_team_is_renamed() {
    let workplace = Workplace::new();
    let home = workplace.laptop();
    let line = workplace.line(PAGE, "OpenClaw");
    script(&home, &[], &line).unwrap();
    workplace.desk.shell.ok("team rename team tools");
    workplace.desk.publish("Edition two");
    let said = script(
        &home,
        &[],
        &line.replace("install @team/pdf", "update --all"),
    )
    .unwrap();
    assert!(holds(&home, "skills/pdf/", "Edition two"), "{said}");
}
