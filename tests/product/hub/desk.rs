//! A shell, a GitHub, and a hub that is a real process.

use headwater_testkit::{Github, Repo};

use super::database::Schema;
use crate::program::{Running, Shell};

pub struct Desk {
    pub shell: Shell,
    pub github: Github,
    /// Hosted as `acme/tea`, with the skill `pdf`.
    pub repo: Repo,
    _schema: Option<Schema>,
}

pub fn desk() -> Desk {
    desk_on(Schema::if_on_postgres())
}

/// Without a schema, on SQLite.
pub fn desk_on(schema: Option<Schema>) -> Desk {
    let (mut shell, github) = (Shell::new(), Github::start());
    shell.variables.insert("GITHUB_SERVER_URL", github.url());
    shell.variables.extend(
        schema
            .as_ref()
            .map(|schema| ("HEADWATER_DATABASE_URL", schema.url())),
    );
    let repo = github.create("acme/tea");
    repo.skill("skills/pdf", "")
        .entry("100755", "skills/pdf/scripts/fill", "#!/bin/sh\n")
        .commit();
    Desk {
        shell,
        github,
        repo,
        _schema: schema,
    }
}

impl Desk {
    /// A new version of `pdf`, wherever it is followed.
    pub fn publish(&self, body: &str) {
        self.repo.skill("skills/pdf", body).commit();
        self.shell.ok("sync acme/tea");
        self.shell.ok("review approve --all --reason read");
    }
}

/// A running hub, and a shell on another machine that holds a token of its operator's.
pub fn serve(shell: &Shell, options: &str) -> (Running, Shell) {
    let mut hub = shell.start(&format!("serve --listen 127.0.0.1:0 --json {options}"));
    let (started, mut remote) = (hub.json(), Shell::new());
    remote
        .variables
        .insert("HEADWATER_HUB", started["url"].as_str().unwrap().into());
    remote.variables.insert(
        "HEADWATER_TOKEN",
        shell.ok("token create remote --scope full").trim().into(),
    );
    (hub, remote)
}
