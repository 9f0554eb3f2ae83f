//! `sync --plugins`, beside a shallow clone whose skills and plugins are then zipped.

use std::path::Path;
use std::time::Duration;

use headwater_testkit::{Github, Repo, skill_md};

use crate::timing::{Run, compare, folders_in, headwater, python, scratch, script, time};

const LATENCY: Duration = Duration::from_millis(50);

pub fn run(repositories: Option<&Path>) {
    let github = Github::start();
    let mut names = Vec::new();
    for repository in repositories.map(folders_in).unwrap_or_default() {
        let name = repository.file_name().unwrap().display().to_string();
        github.host_folder(&format!("bench/{name}"), repository);
        names.push(name);
    }
    let generated = [90, 900].map(|plugins| {
        let name = format!("{plugins}-plugins");
        let repo = github.create(&format!("bench/{name}"));
        fill(&repo, plugins);
        names.push(name);
        repo
    });
    for (delay, note) in [(Duration::ZERO, ""), (LATENCY, ", 50 ms a request")] {
        github.delay_each_request(delay);
        for name in &names {
            compare(
                &format!("First sync with plugins, {name}{note}"),
                || sync(&github, name, scratch().path()),
                || clone(&github, name),
            );
        }
    }
    github.delay_each_request(Duration::ZERO);

    let data = scratch();
    sync(&github, "90-plugins", data.path());
    let mut edits = 0;
    let after_an_edit = || {
        edits += 1;
        generated[0]
            .file("p7/commands/c.md", format!("Edit {edits}"))
            .commit();
        sync(&github, "90-plugins", data.path())
    };
    compare(
        "Sync after a commit to 1 of 90 plugins",
        after_an_edit,
        || clone(&github, "90-plugins"),
    );
}

/// Each has a manifest, a command, a hook and a skill.
fn fill(repo: &Repo, plugins: usize) {
    for number in 0..plugins {
        let text = format!("Step {number} of the work is to read the page aloud.\n").repeat(60);
        let hook = format!(r#"{{"Stop": [{{"hooks": [{{"command": "echo {number}"}}]}}]}}"#);
        repo.file(
            format!("p{number}/.claude-plugin/plugin.json"),
            format!(r#"{{"name": "p{number}"}}"#),
        )
        .file(format!("p{number}/commands/c.md"), &text)
        .file(format!("p{number}/hooks/hooks.json"), hook)
        .file(
            format!("p{number}/skills/s{number}/SKILL.md"),
            skill_md(&format!("s{number}"), &text),
        );
    }
    repo.commit();
}

fn sync(github: &Github, name: &str, data: &Path) -> Run {
    let mut command = headwater();
    command
        .env("GITHUB_SERVER_URL", github.url())
        .env("HEADWATER_DATA", data);
    time(command.args(["sync", "--plugins", &format!("bench/{name}")]))
}

fn clone(github: &Github, name: &str) -> Run {
    let url = format!("{}/bench/{name}.git", github.url());
    let mut command = python();
    command.arg(script("clone_and_zip.py")).arg(url);
    time(command.arg(scratch().path()).arg("--plugins"))
}
