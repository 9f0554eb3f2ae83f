//! `sync`, beside a shallow clone that is then zipped.

use std::path::Path;
use std::process::Command;

use headwater_testkit::{Github, corpus};

use crate::timing::{Run, compare, headwater, scratch, script, time};

pub fn run(repositories: Option<&Path>) {
    let github = Github::start();
    let mut names = Vec::new();
    if let Some(folder) = repositories {
        for entry in folder.read_dir().unwrap().flatten() {
            let name = entry.file_name().into_string().unwrap();
            github.host_folder(&format!("bench/{name}"), entry.path());
            names.push(name);
        }
        names.sort();
    } else {
        for (name, packages, other_bytes) in
            [("20-skills", 20, 0), ("900-skills", 900, 0), ("1-skill-in-40MB", 1, 40 << 20)]
        {
            github.host(&format!("bench/{name}"), &corpus::skills(1, packages, other_bytes));
            names.push(name.into());
        }
    }
    for name in names {
        compare(
            &format!("First sync, {name}"),
            || sync(&github, &name, scratch().path()),
            || clone(&github, &name),
        );
    }

    let (repo, data) = (corpus::skills(2, 900, 0), scratch());
    github.host("bench/edited", &repo);
    sync(&github, "edited", data.path());
    let mut edits = 0;
    let after_an_edit = || {
        edits += 1;
        repo.skill("skills/group-7/skill-7", &edits.to_string()).commit();
        sync(&github, "edited", data.path())
    };
    compare("Sync after a commit to 1 of 900 generated skills", after_an_edit, || clone(&github, "edited"));
}

fn sync(github: &Github, name: &str, data: &Path) -> Run {
    let mut command = headwater();
    time(
        command
            .env("GITHUB_SERVER_URL", github.url())
            .env("HEADWATER_DATA", data)
            .arg("sync")
            .arg(format!("bench/{name}")),
    )
}

fn clone(github: &Github, name: &str) -> Run {
    let url = format!("{}/bench/{name}.git", github.url());
    time(Command::new("python3").arg(script("clone_and_zip.py")).arg(url).arg(scratch().path()))
}
