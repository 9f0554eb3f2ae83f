use std::fs;

use serde_json::json;

use super::Blog;
use crate::program::case;

#[test]
fn a_post_found_while_the_tree_is_down_is_taken_once_and_its_edits_still_count() {
    let blog = Blog::new();
    blog.publish(&[
        "/notes/a.html",
        "/notes/b_c.html",
        "/diary/never-lands.html",
        "/wiki/other.html",
    ]);
    blog.take_tree_down();
    assert_eq!(
        [blog.gist("wiki"), blog.gist("en")],
        ["degraded: new never-lands.md, new b_c.md", "degraded"]
    );
    blog.shell
        .ok("watch ack --consumer wiki https://blog.example/notes/b_c.html");
    blog.ack_all("wiki");

    blog.github.stop_intercepting();
    blog.push("docs/notes/b&c.md", "first");
    assert_eq!(blog.gist("wiki"), "idle");
    blog.push("docs/notes/b&c.md", "second");
    assert_eq!(blog.gist("wiki"), "pending: (modified b&c.md)");
}

#[test]
fn a_published_post_that_the_tree_lacks_is_noted_and_is_new_when_it_lands() {
    let blog = Blog::new();
    blog.publish(&["/notes/b.html"]);
    assert_eq!(
        [blog.gist("en"), blog.gist("en --source tree")],
        ["pending: (rss_only b.md)", "idle"]
    );
    blog.shell.ok("watch ack --consumer wiki --advisory");
    assert_eq!(blog.gist("wiki"), "idle");
    blog.push("docs/notes/b.md", "# Own title");
    let item = &blog.shell.json("watch status --consumer wiki")["items"][0];
    assert_eq!(
        ["kind", "source", "title", "time"].map(|key| &item[key]),
        ["new", "tree+rss", "Post", "2026-09-21T08:00:00Z"]
    );
}

#[test]
fn a_deleted_page_that_the_feed_still_lists_does_not_come_back() {
    let blog = Blog::new();
    blog.repo.remove("docs/notes").commit();
    assert_eq!(blog.gist("wiki"), "pending: (deleted a.md)");
    blog.ack_all("wiki");
    blog.take_tree_down();
    assert_eq!(blog.gist("wiki"), "degraded");
}

#[test]
fn shared_and_rewritten_guids_make_each_post_new_once() {
    for (name, first, second) in [
        (
            "09-feed-shared-guid",
            "new beans.md, new peas.md",
            "pending: new leeks.md",
        ),
        ("10-feed-guid-churn", "new 7.md", "idle"),
    ] {
        let blog = Blog::new();
        blog.edit_rules(|rules| rules["consumers"]["wiki"]["include"][0] = "docs/**/*.md".into());
        let poll = |file| fs::copy(case(name).join(file), blog.shell.path("rss.xml")).unwrap();
        poll("poll1.xml");
        assert_eq!(blog.gist("wiki --source rss"), format!("pending: {first}"));
        blog.shell
            .pipe(
                &blog.shell.ok("watch status --consumer wiki --source rss"),
                "watch ack --consumer wiki",
            )
            .exits(0);
        poll("poll2.xml");
        assert_eq!(blog.gist("wiki --source rss"), second);
    }
}

#[test]
fn relative_encoded_and_folder_links_meet_their_files() {
    let blog = Blog::unseeded();
    fs::remove_file(blog.shell.path("rules.json")).unwrap();
    blog.repo
        .copy_of(&case("12-feed-relative-links/repo"))
        .commit();
    blog.shell.ok(&format!(
        "watch init acme/blog --feed {}",
        case("12-feed-relative-links/feed.xml").display()
    ));
    blog.shell.ok("watch seed --empty");
    let output = blog.shell.ok("watch status");
    assert_eq!(
        (
            output.matches("\tnew\ttree+rss\t").count(),
            output.lines().count()
        ),
        (4, 5),
        "{output}"
    );
}

#[test]
fn a_blogwatcher_database_stands_in_for_the_feed() {
    let blog = Blog::new();
    blog.edit_rules(|rules| {
        rules["sources"]["rss"] =
            json!({ "blogwatcher": "b.db", "site": "https://blog.example", "root": "docs" })
    });
    blog.shell.run("watch status").exits(0).says("WARN rss");
    let db = rusqlite::Connection::open(blog.shell.path("b.db")).unwrap();
    db.execute_batch(
        "CREATE TABLE articles (
             id INTEGER PRIMARY KEY, title, url, published_date, discovered_date, is_read
         );
         INSERT INTO articles
         VALUES (1, 'Other', 'https://other.example/notes/x.html', NULL, NULL, 0)",
    )
    .unwrap();
    blog.shell
        .run("watch status")
        .says("none of its posts is on `site`");
    db.execute_batch(
        "INSERT INTO articles
         VALUES (2, 'B', 'https://blog.example/notes/b', NULL, '2026-09-21 08:00:00', 1)",
    )
    .unwrap();
    let before = fs::read(blog.shell.path("b.db")).unwrap();
    blog.take_tree_down();
    blog.shell.run("watch status").exits(0).says(
        "docs/notes/b.md\tnew\trss\t2026-09-21T08:00:00Z\tB\thttps://blog.example/notes/b\twiki",
    );
    assert_eq!(fs::read(blog.shell.path("b.db")).unwrap(), before);
}

#[test]
fn a_feed_that_has_items_is_never_idle_for_want_of_reading_them() {
    let blog = Blog::new();
    blog.edit_rules(|rules| rules["consumers"]["wiki"]["include"][0] = "docs/**/*.md".into());
    let old_format = fs::read(case("29-feed-silently-empty/atom03.xml")).unwrap();
    blog.shell.write("rss.xml", old_format);
    assert_eq!(blog.gist("wiki --source rss"), "pending: new clay.md");

    let no_links = r#"<rss version="2.0"><channel><item><title>A</title></item></channel></rss>"#;
    blog.shell.write("rss.xml", no_links);
    blog.shell
        .run("watch status --consumer wiki")
        .says("WARN rss: none of its items has a link");
}
