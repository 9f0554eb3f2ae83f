//! `watch status`, beside a shallow clone that is fetched, compared and reset.

use std::process::Command;

use headwater_testkit::{Github, corpus, git};

use crate::timing::{compare, headwater, scratch, time};

const BASELINE: &str = "git fetch -q --depth 1 origin main && git diff --name-status HEAD FETCH_HEAD \
    && git reset -q --hard FETCH_HEAD";

pub fn run() {
    for pages in [200, 100_000] {
        let (github, repo, folder) = (Github::start(), corpus::blog(pages), scratch());
        github.host("bench/blog", &repo);
        git(
            folder.path(),
            &[
                "clone",
                "-q",
                "--depth=1",
                &format!("{}/bench/blog.git", github.url()),
                "clone",
            ],
            b"",
        );
        let watch = |arguments: &[&str]| {
            time(
                headwater()
                    .current_dir(folder.path())
                    .env("GITHUB_SERVER_URL", github.url())
                    .arg("watch")
                    .args(arguments),
            )
        };
        let baseline = || {
            time(
                Command::new("sh")
                    .args(["-c", BASELINE])
                    .current_dir(folder.path().join("clone")),
            )
        };
        watch(&["init", "bench/blog"]);
        watch(&["seed"]);
        compare(
            &format!("Idle `status`, {pages} files"),
            || watch(&["status"]),
            baseline,
        );

        let mut edits = 0;
        let after_an_edit = || {
            edits += 1;
            repo.file("docs/0/0/page-7.md", format!("# Edit {edits}\n"))
                .commit();
            watch(&["status"])
        };
        compare(
            &format!("`status` after an edit, {pages} files"),
            after_an_edit,
            baseline,
        );
    }
}
