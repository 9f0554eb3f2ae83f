//! A shell, a GitHub, and a hub that is a real process.

use headwater_store::StorageUrls;
use headwater_testkit::{Github, Repo};

use super::database::Schema;
use super::inspector::Inspector;
use crate::program::{Running, Shell};

/// Where the program keeps a hub, below the home directory.
pub const DATA: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/headwater"
} else {
    ".local/share/headwater"
};

/// When it is dropped, it fails the test if the hub in the usual data directory is damaged.
pub struct Desk {
    /// The first field, so that it looks before the data is deleted.
    inspector: Inspector,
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
    let mut shell = Shell::new();
    let github = Github::start();
    shell.variables.insert("GITHUB_SERVER_URL", github.url());
    let mut urls = StorageUrls::default();
    if let Some(schema) = &schema {
        shell
            .variables
            .insert("HEADWATER_DATABASE_URL", schema.url());
        urls.database = Some(schema.url().into());
    }
    let repo = github.create("acme/tea");
    repo.skill("skills/pdf", "")
        .entry("100755", "skills/pdf/scripts/fill", "#!/bin/sh\n")
        .commit();
    Desk {
        inspector: Inspector::of_program(&shell.path(DATA), urls),
        shell,
        github,
        repo,
        _schema: schema,
    }
}

impl Desk {
    pub fn use_bucket(&mut self, url: String) {
        self.inspector.urls.objects = Some(url.clone());
        self.shell.use_bucket(url);
    }

    /// Lets the test end with a damaged hub.
    pub fn expect_damage(&self) {
        self.inspector.expect_damage();
    }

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
    let started = hub.json();
    let mut remote = Shell::new();
    remote
        .variables
        .insert("HEADWATER_HUB", started["url"].as_str().unwrap().into());
    remote.variables.insert(
        "HEADWATER_TOKEN",
        shell.ok("token create remote --scope full").trim().into(),
    );
    (hub, remote)
}
