//! The ways in which nothing happening could pass for nothing to do.

use std::fs;

use serde_json::{Value, json};

use super::Blog;

#[track_caller]
fn assert_error(blog: &Blog, reason: &str) {
    let output = blog
        .shell
        .run("watch status --consumer wiki")
        .exits(3)
        .stdout;
    assert!(
        output.starts_with(&format!("ERROR {reason}")) && output.lines().count() == 1,
        "{output}"
    );
    assert_eq!(
        blog.shell
            .run("watch status --consumer wiki --json")
            .exits(3)
            .json()["status"],
        "error"
    );
}

#[test]
fn a_missing_or_damaged_cursor_is_an_error_that_blocks_no_other_consumer() {
    let blog = Blog::unseeded();
    assert_error(&blog, "cursor-not-seeded");
    blog.shell.ok("watch seed");
    blog.push("docs/notes/b.md", "");
    for content in [
        "",
        "{}",
        &blog.shell.read("cursors/wiki.json")[..150],
        &blog.shell.read("cursors/en.json"),
    ] {
        blog.shell.write("cursors/wiki.json", content);
        assert_error(&blog, "cursor-unreadable");
    }
    blog.shell
        .run("watch status")
        .exits(3)
        .says("docs/notes/b.md\tnew");
}

#[test]
fn an_emptied_cursor_is_suspicious_and_a_bulk_import_is_delivered_in_turns() {
    let blog = Blog::new();
    for n in 0..70 {
        blog.repo.file(format!("docs/diary/{n}.md"), "");
    }
    blog.repo.commit();
    for (shown, ending) in [
        (30, "MORE 40 wiki\nPENDING 70 "),
        (30, "MORE 10 wiki\nPENDING 40 "),
        (10, "wiki\nPENDING 10 "),
    ] {
        assert_eq!(
            blog.shell
                .run("watch status --consumer wiki")
                .says(ending)
                .stdout
                .matches("\tnew\t")
                .count(),
            shown
        );
        blog.ack_all("wiki");
    }
    let mut cursor: Value = blog.shell.read("cursors/wiki.json").parse().unwrap();
    cursor["entries"] = Value::from_iter(
        cursor["entries"]
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .take(7),
    );
    blog.shell.write("cursors/wiki.json", cursor.to_string());
    assert_error(&blog, "suspicious-volume");
    blog.shell
        .run("watch ack --consumer wiki docs/diary/1.md@deleted")
        .exits(1)
        .says("--force");
    blog.shell.ok("watch seed --consumer wiki --empty --force");
    blog.shell
        .run("watch status --consumer wiki")
        .exits(0)
        .says("PENDING 72 ");
}

#[test]
fn one_source_down_warns_anew_each_time_and_both_down_is_an_error() {
    let blog = Blog::new();
    blog.take_tree_down();
    let [first, second] = [(); 2].map(|()| blog.shell.ok("watch status"));
    assert!(
        first.starts_with("WARN tree: ") && !first.contains("idle") && first != second,
        "{first}{second}"
    );
    fs::remove_file(blog.shell.path("rss.xml")).unwrap();
    assert_error(&blog, "no-source");
}

#[test]
fn waiting_work_changes_the_output_so_that_a_monitor_retries() {
    let blog = Blog::new();
    assert_eq!(blog.shell.ok("watch status"), blog.shell.ok("watch status"));
    blog.push("docs/notes/b.md", "");
    assert_ne!(blog.shell.ok("watch status"), blog.shell.ok("watch status"));
}

#[test]
fn a_repository_that_is_gone_empty_or_silent_is_never_idle() {
    let blog = Blog::new();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let empty = headwater_testkit::Repo::default();
    for (repo, why) in [
        ("./nowhere".into(), "no folder"),
        (empty.path().display().to_string(), "has no commit"),
        (
            format!("http://me:secret@{}/blog", silent.local_addr().unwrap()),
            "no answer within 1s",
        ),
    ] {
        blog.edit_rules(|rules| rules["sources"]["tree"]["repo"] = json!(repo));
        let output = blog
            .shell
            .run("watch status --timeout 1")
            .exits(0)
            .says(why)
            .stdout;
        assert!(
            output.starts_with("WARN") && output.lines().count() == 1 && !output.contains("secret"),
            "{output}"
        );
    }
}

#[test]
fn a_cursor_follows_a_rename_and_refuses_another_repository_or_branch() {
    let blog = Blog::new();
    blog.github.rename("acme/blog", "acme/journal");
    blog.push("docs/diary/e.md", "");
    assert_eq!(blog.gist("wiki"), "pending: new e.md");
    blog.github
        .create("acme/blog")
        .file("README.md", "")
        .commit();
    assert_error(&blog, "cursor-mismatch");

    blog.edit_rules(|rules| rules["sources"]["tree"]["repo"] = "acme/journal".into());
    assert_eq!(blog.gist("wiki"), "pending: new e.md");
    blog.repo.git(&["branch", "-m", "trunk"]);
    assert_error(&blog, "cursor-mismatch");
    blog.shell
        .ok("watch seed --consumer wiki --force --from cursors/wiki.json");
    assert_eq!(blog.gist("wiki"), "pending: new e.md");
}

#[test]
fn rules_that_could_blind_a_consumer_are_an_error() {
    let blog = Blog::new();
    for (key, value, why) in [
        ("incude", json!([]), "unknown field `incude`"),
        ("include", json!(["docs/{a"]), "unclosed"),
        ("act", json!(["missing_en"]), "its kinds are"),
        ("merge", json!([]), "would see nothing"),
    ] {
        blog.edit_rules(|rules| rules["consumers"]["wiki"][key] = value);
        assert_error(&blog, "rules.json: ");
        blog.shell.run("watch status").says(why);
    }
    blog.edit_rules(|rules| rules["consumers"]["wiki"]["include"][0] = "doc".into());
    assert_error(&blog, "rules-match-nothing");
    blog.shell.write(
        "rules.json",
        super::rules().to_string().replace("\"en\":{", "\"wiki\":{"),
    );
    assert_error(&blog, "rules.json: there are two consumers");
    blog.shell.write(
        "rules.json",
        format!("\u{feff}{:#}", super::rules()).replace('\n', "\r\n"),
    );
    assert_eq!(blog.gist("all"), "idle");
    blog.shell
        .run("watch status --consumer wiky")
        .exits(2)
        .says("en, wiki");
}
