//! A running hub with a members-only skill, a member's browser, and laptops to log in on.

use std::process::Stdio;

use crate::hub::clients::{command, script};
use crate::hub::desk::{Desk, desk, serve};
use crate::program::{Running, Shell};

/// `@team/pdf` says "Edition one", and is in `@team/kit`. The user `dev` is a member.
pub struct Workplace {
    _hub: Running,
    pub desk: Desk,
    pub url: String,
    browser: Shell,
}

impl Workplace {
    pub fn new() -> Self {
        let desk = desk();
        desk.shell.ok("sync acme/tea --namespace team");
        desk.publish("Edition one");
        desk.shell.ok("collection add @team/kit @team/pdf");
        let (hub, remote) = serve(&desk.shell, "--no-worker");
        let link = desk.shell.json("user invite --team team")["url"].clone();
        let workplace = Self {
            _hub: hub,
            url: remote.variables["HEADWATER_HUB"].clone(),
            browser: Shell::new(),
            desk,
        };
        let path = link.as_str().unwrap().strip_prefix(&workplace.url).unwrap();
        workplace.browse(path, Some("name=dev&password=long+enough+now"));
        workplace
    }

    /// As `dev`, with a form if there is one.
    pub fn browse(&self, path: &str, form: Option<&str>) -> String {
        let form = form
            .map(|form| format!("--data '{form}'"))
            .unwrap_or_default();
        let curl = "curl -sf -b jar -c jar -H 'sec-fetch-site: same-origin'";
        self.browser
            .bash(&format!("{curl} {form} '{}{path}'", self.url))
            .exits(0)
            .stdout
    }

    /// The line to copy that has this label, on the page at `path`.
    pub fn line(&self, path: &str, label: &str) -> String {
        line_on(&self.browse(path, None), label)
    }

    /// Runs a line that logs in, and approves its code.
    pub fn log_in_with(&self, home: &Shell, line: &str) -> Option<i32> {
        let mut login = command(home, &[], &format!("exec {line}"));
        let login = login.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut login = Running(login.spawn().unwrap());
        let said = login.wait_until_it_says("Your code is");
        let code = said.split([' ', '.']).nth(3).unwrap();
        self.browse("/login", Some(&format!("code={code}&verdict=approved")));
        login.0.wait().unwrap().code()
    }

    /// An empty home, and then the login of the skill's page.
    pub fn laptop(&self) -> Shell {
        let home = Shell::new();
        assert_eq!(
            self.log_in_with(&home, &self.line("/skills/team/pdf", "Login")),
            Some(0)
        );
        home
    }

    /// Whether git, on that machine and with no prompt, gets the team's marketplace.
    pub fn lets_git_in(&self, home: &Shell) -> bool {
        script(
            home,
            &[],
            &format!("git ls-remote {}/marketplace/team.git", self.url),
        )
        .is_ok()
    }
}

pub fn line_on(page: &str, label: &str) -> String {
    let (_, rest) = page
        .split_once(&format!(r#"aria-label="{label}">"#))
        .expect(label);
    let line = rest.split('<').next().unwrap();
    line.replace("&quot;", "\"").replace("&amp;", "&")
}
