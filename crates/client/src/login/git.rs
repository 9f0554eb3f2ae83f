//! Being git's credential helper for one hub. Claude Code and Codex let git ask nobody else.

use std::path::Path;
use std::process::Command;

use headwater_core::{Failure, Result, Secret};
use url::Url;

/// The command that git runs.
const SUBCOMMAND: &str = "git-credential";

/// Makes `program` the only helper for `origin`, in the user's own settings.
pub fn register(origin: &str, program: &Path) -> Result<()> {
    unregister(origin)?;
    let quoted = program.to_string_lossy().replace('\'', r"'\''");
    // The empty one drops the helpers before it, which would keep a copy of the token.
    for helper in ["", &format!("!'{quoted}' {SUBCOMMAND}")] {
        config(&["--add", &key(origin), helper])?;
    }
    Ok(())
}

/// Takes out what [`register`] put in, and leaves any helper that the user had for `origin`.
pub fn unregister(origin: &str) -> Result<()> {
    let key = key(origin);
    let listed = config(&["--null", "--get-all", &key])?;
    let all = Vec::from_iter(listed.split_terminator('\0'));
    let mut kept: Vec<&str> = Vec::new();
    for helper in &all {
        if !helper.starts_with("!'") || !helper.ends_with(SUBCOMMAND) {
            kept.push(helper);
        } else if kept.last() == Some(&"") {
            kept.pop();
        }
    }
    if kept == all {
        return Ok(());
    }
    config(&["--unset-all", &key])?;
    kept.iter()
        .try_for_each(|helper| config(&["--add", &key, helper]).map(drop))
}

fn key(origin: &str) -> String {
    format!("credential.{origin}.helper")
}

fn config(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(["config", "--global"])
        .args(arguments)
        .output();
    let output = output.map_err(|cause| Failure::new(format!("cannot run `git`: {cause}")))?;
    // For a key that it does not have, git fails and says nothing.
    if !output.status.success() && !output.stderr.is_empty() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::new(format!(
            "`git config` failed: {}",
            said.trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// What git asks a helper.
pub struct Question {
    pub hub: Url,
    /// Whether git can be told to give the credential to no other helper, as 2.46 can.
    takes_a_bearer: bool,
}

impl Question {
    /// `None` if it names no host.
    pub fn parse(text: &str) -> Option<Self> {
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        let hub = Url::parse(&format!("{}://{}", value("protocol=")?, value("host=")?)).ok()?;
        let is_only_a_host =
            hub.username().is_empty() && hub.as_str() == hub.join("/").ok()?.as_str();
        is_only_a_host.then(|| Self {
            hub,
            takes_a_bearer: text.lines().any(|line| line == "capability[]=authtype"),
        })
    }

    pub fn answer(&self, token: &Secret) -> String {
        let token = token.expose();
        if self.takes_a_bearer {
            format!("capability[]=authtype\nauthtype=Bearer\ncredential={token}\nephemeral=1\n")
        } else {
            format!("username=headwater\npassword={token}\n")
        }
    }
}
