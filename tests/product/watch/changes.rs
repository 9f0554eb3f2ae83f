use std::fs;

use headwater_testkit::Repo;
use itertools::Itertools;

use super::Blog;
use crate::program::files_in;

#[test]
fn one_read_serves_all_consumers_and_writes_no_cursor() {
    let blog = Blog::new();
    let cursors = files_in(&blog.shell.path("cursors"));
    blog.github.take_requests();
    assert_eq!(
        (
            blog.shell.ok("watch status"),
            blog.github.take_requests().len()
        ),
        ("idle\n".into(), 1)
    );

    blog.push(
        "docs/notes/b.md",
        "---\ntitle: Beans\ndate: 2026-09-22\n---\n",
    );
    let output = blog.shell.ok("watch status");
    let line = format!(
        "docs/notes/b.md\tnew\ttree\t2026-09-22T00:00:00Z\tBeans\t{}",
        blog.repo.id_of("docs/notes/b.md")
    );
    assert!(
        output.starts_with(&format!("{line}\ten\n{line}\twiki\nPENDING 2 ")),
        "{output}"
    );
    assert_eq!(
        blog.github
            .take_requests()
            .iter()
            .filter(|request| !request.is_api())
            .count(),
        2
    );
    assert_eq!(files_in(&blog.shell.path("cursors")), cursors);
}

#[test]
fn each_consumer_moves_only_its_own_cursor() {
    let blog = Blog::new();
    blog.repo
        .file("docs/notes/b.md", "")
        .file("docs/en/notes/b.md", "")
        .file("docs/wiki/w.md", "")
        .commit();
    blog.shell
        .pipe(&blog.shell.ok("watch status"), "watch ack --consumer wiki")
        .exits(1)
        .says("is for `en`");
    assert_eq!(blog.gist("wiki"), "pending: new b.md");
    blog.ack_all("wiki");
    assert_eq!(
        [blog.gist("wiki"), blog.gist("en")],
        ["idle", "pending: new b.md"]
    );
}

#[test]
fn advisories_come_last_and_wake_no_one() {
    let blog = Blog::new();
    blog.repo
        .file("docs/notes/a.md", "edit")
        .file("docs/notes/z.md", "")
        .remove("docs/diary")
        .commit();
    assert_eq!(
        blog.gist("wiki"),
        "pending: new z.md, (deleted d.md), (modified a.md)"
    );
    assert_eq!(
        blog.gist("wiki --kinds deleted,rss_only"),
        "pending: (deleted d.md)"
    );
    blog.shell
        .run("watch status --consumer wiki --gate hermes")
        .says("\n{\"wakeAgent\": true}\n");
    blog.shell
        .run("watch status --report")
        .says("wiki: 1 to do, 2 advisory");

    blog.shell.ok(&format!(
        "watch ack --consumer wiki docs/notes/z.md@{}",
        blog.repo.id_of("docs/notes/z.md")
    ));
    assert_eq!(
        blog.shell.ok("watch status --consumer wiki --act-only"),
        "idle\n"
    );
    assert!(
        !blog
            .shell
            .run("watch status --consumer wiki --gate hermes")
            .says("{\"wakeAgent\": false}")
            .stdout
            .contains("PENDING")
    );
    blog.shell.ok("watch ack --consumer wiki --advisory");
    assert_eq!(blog.gist("wiki"), "idle");
}

#[test]
fn an_ack_takes_no_network_and_loses_no_later_edit() {
    let blog = Blog::new();
    blog.push("docs/notes/a.md", "second");
    let lines = blog.shell.ok("watch status --consumer en");
    let version = blog.repo.id_of("docs/notes/a.md");
    blog.push("docs/notes/a.md", "third");
    assert_eq!(
        blog.shell
            .ok(&format!("watch show docs/notes/a.md@{version}")),
        "second"
    );
    blog.github.take_requests();
    blog.shell
        .pipe(&lines.replace('\n', "\r\n"), "watch ack --consumer en")
        .exits(0);
    assert!(blog.github.take_requests().is_empty());
    assert_eq!(blog.gist("en"), "pending: modified a.md");
    blog.shell
        .run(&format!("watch ack --consumer en docs/typo/a.md@{version}"))
        .exits(1)
        .says("does not watch");
    let slip = format!("watch ack --consumer en docs/notes/typo.md@{version}");
    blog.shell
        .run(&slip)
        .exits(0)
        .says("ack `docs/notes/typo.md@deleted`");
    blog.shell
        .ok("watch ack --consumer en docs/notes/typo.md@deleted");
    assert_eq!(blog.gist("en"), "pending: modified a.md");
}

#[test]
fn an_acked_missing_mirror_is_advisory_until_it_exists_or_the_page_changes() {
    let blog = Blog::new();
    let lose_mirror = || {
        blog.repo.remove("docs/en").commit();
        assert_eq!(blog.gist("en"), "pending: missing_en a.md");
        blog.ack_all("en");
        assert_eq!(blog.gist("en"), "pending: (missing_en a.md)");
    };
    lose_mirror();
    blog.push("docs/en/notes/a.md", "");
    blog.ack_all("en");
    lose_mirror();
    blog.push("docs/notes/a.md", "edit");
    assert_eq!(blog.gist("en"), "pending: modified a.md");
    blog.ack_all("en");
    assert_eq!(blog.gist("en"), "pending: missing_en a.md");
}

#[test]
fn no_path_or_title_can_break_or_forge_a_line() {
    let blog = Blog::unseeded();
    blog.edit_rules(|rules| rules["consumers"]["wiki"]["include"][0] = "**".into());
    blog.shell.ok("watch seed");
    for path in [
        &b"ERROR x.md"[..],
        b"idle",
        b"a\tb\nidle\n.md",
        b"\"q@1\\.md",
        b"caf\xe9.md",
        "a\u{2028}b.md".as_bytes(),
    ] {
        blog.repo
            .file(path, "---\ntitle: \"a\\tb\\nWARN c\"\n---\n");
    }
    blog.repo.commit();
    let output = blog.shell.ok("watch status --consumer wiki");
    let lines = output.trim_end().split(['\n', '\u{2028}']).collect_vec();
    assert_eq!(
        lines
            .iter()
            .map(|line| line.split('\t').count())
            .collect_vec(),
        [7, 7, 7, 7, 7, 7, 1]
    );
    assert!(lines.iter().all(|line| {
        !["ERROR", "WARN", "idle"]
            .iter()
            .any(|word| line.starts_with(word))
    }));
    blog.ack_all("wiki");
    assert_eq!(blog.gist("wiki"), "idle");
}

#[test]
fn the_detector_follows_the_branch_whatever_the_cache_holds() {
    let blog = Blog::new();
    blog.repo.file("docs/diary/e.md", "").force_push();
    assert_eq!(blog.gist("wiki"), "pending: new e.md");
    for (name, (_, mut content)) in files_in(&blog.shell.path(".headwater-cache")) {
        for byte in content.iter_mut().filter(|byte| **byte == b'e').take(12) {
            *byte = b'f';
        }
        blog.shell
            .write(&format!(".headwater-cache/{name}"), content);
    }
    assert_eq!(blog.gist("wiki"), "pending: new e.md");
    fs::remove_dir_all(blog.shell.path(".headwater-cache")).unwrap();
    assert_eq!(blog.gist("wiki"), "pending: new e.md");
}

#[test]
fn what_was_not_seen_is_not_deleted() {
    let blog = Blog::new();
    blog.push("docs/diary/e.md", "");
    let repair = blog.repo.damage("docs/diary");
    assert_eq!(blog.gist("wiki"), "degraded");
    repair();
    blog.repo.remove("docs/diary").commit();
    blog.edit_rules(|rules| {
        rules["consumers"]["wiki"]["exclude"] = serde_json::json!(["docs/diary/"])
    });
    assert_eq!(blog.gist("wiki"), "idle");
}

#[test]
fn a_named_branch_of_a_local_or_private_repository_is_followed() {
    let mut blog = Blog::unseeded();
    let host = headwater_testkit::Github::start();
    let repo = Repo::default();
    host.host("team/blog", &repo);
    host.set_private("team/blog", true);
    host.refuse_filters();
    blog.shell.variables.insert(
        "HEADWATER_GIT_TOKEN",
        headwater_testkit::Github::TOKEN.into(),
    );
    blog.publish(&[]);
    for (n, address) in [
        repo.path().display().to_string(),
        format!("{}/team/blog.git", host.url()),
    ]
    .into_iter()
    .enumerate()
    {
        blog.edit_rules(|rules| {
            rules["sources"]["tree"] =
                serde_json::json!({ "repo": address, "branch": "release/v2" })
        });
        repo.git(&["symbolic-ref", "HEAD", "refs/heads/release/v2"]);
        repo.commit();
        blog.shell.ok("watch seed --force");
        repo.file(format!("docs/diary/{n}.md"), "").commit();
        repo.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
        assert_eq!(blog.gist("wiki"), format!("pending: new {n}.md"));
    }
}
