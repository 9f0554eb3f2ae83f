use axum::response::IntoResponse;
use headwater_testkit::Github;

use super::{WEEK, ids, normalize, plan, saved_forms};
use crate::program::{Shell, case};

fn plan_of_polls(name: &str, options: &str) -> String {
    let shell = Shell::new();
    for (poll, day) in [("poll1", 1), ("poll2", 2)] {
        let file = case(name).join(format!("{poll}.xml"));
        normalize(
            &shell,
            poll,
            &format!(
                "feed --input {} {WEEK} --captured-at 2026-10-0{day}T00:00:00Z {options}",
                file.display()
            ),
        );
    }
    plan(&shell, "poll1", "poll2").replace("https://blog.example/", "")
}

#[test]
fn a_compressed_feed_gives_the_same_rows() {
    let shell = Shell::new();
    shell.write(
        "rss.xml",
        std::fs::read(case("09-feed-shared-guid/poll1.xml")).unwrap(),
    );
    shell.bash("gzip -k rss.xml").exits(0);
    let rows = |input| normalize(&shell, "rows", &format!("feed --input {input} {WEEK}")).rows;
    assert_eq!(
        (rows("rss.xml.gz").len(), rows("rss.xml.gz")),
        (2, rows("rss.xml"))
    );
}

#[test]
fn items_with_one_guid_are_told_apart_by_link() {
    assert_eq!(
        plan_of_polls("09-feed-shared-guid", ""),
        "added: leeks; unchanged: beans peas"
    );
    assert_eq!(
        plan_of_polls("09-feed-shared-guid", "--key guid"),
        "added: garden#leeks; unchanged: garden#beans garden#peas"
    );
    let line = format!(
        "normalize feed --input {}",
        case("09-feed-shared-guid/poll1.xml").display()
    );
    assert_eq!(
        Shell::new()
            .run(&line)
            .says("warning: several items have the guid")
            .stdout
            .lines()
            .count(),
        2
    );
}

#[test]
fn a_rewritten_guid_is_an_edit_by_link_and_never_a_deletion() {
    assert_eq!(
        plan_of_polls("10-feed-guid-churn", "--key link"),
        "changed: p/7"
    );
    assert_eq!(
        plan_of_polls("10-feed-guid-churn", "--key guid"),
        "added: 7-sowing-beans; unresolved_missing: 7-sowing-bens"
    );
}

fn rss(encoding: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="{encoding}"?>
<rss version="2.0"><channel><link>https://blog.example/</link>
<item><title>Thé</title><link>/undated</link><description>one
two</description></item>
<item><link>/future</link><pubDate>Thu, 01 Jan 2099 00:00:00 GMT</pubDate></item>
<item><link>/old</link><pubDate>Thu, 01 Jan 2015 00:00:00 GMT</pubDate></item>
</channel></rss>
"#
    )
}

#[test]
fn undated_and_future_items_are_kept_in_any_charset() {
    let shell = Shell::new();
    let rows = |content: &[u8]| {
        shell.write("feed", content);
        normalize(&shell, "rows", &format!("feed --input feed {WEEK}")).rows
    };
    let expected = rows(rss("UTF-8").as_bytes());
    assert_eq!(
        ids(&expected),
        "https://blog.example/undated https://blog.example/future"
    );
    let latin1 = rss("ISO-8859-1").chars().map(|c| c as u8).collect();
    let [utf16, ..] = saved_forms(&rss("UTF-16"));
    for form in saved_forms(&rss("UTF-8")).into_iter().chain([
        latin1,
        utf16,
        format!("\n {}", rss("UTF-8")).into(),
    ]) {
        assert_eq!(rows(&form), expected);
    }

    let json = r#"{"version": "https://jsonfeed.org/version/1.1", "title": "t",
        "home_page_url": "https://blog.example/", "items": [{"id": "1", "content_text": "x"}]}"#;
    let atom = r#"<feed xmlns="http://www.w3.org/2005/Atom">
        <id>urn:f</id><entry><id>1</id></entry></feed>"#;
    assert!(
        [json, atom]
            .iter()
            .flat_map(|clean| saved_forms(clean))
            .all(|form| ids(&rows(&form)) == "1")
    );
    shell.write("feed", &rss("UTF-8")[..200]);
    shell
        .run("normalize feed --input feed")
        .exits(1)
        .says("not a whole");
}

#[test]
fn episodes_that_share_the_sites_link_stay_apart_and_a_signature_is_no_edit() {
    let shell = Shell::new();
    for (poll, day) in [("old", 1), ("new", 2)] {
        let item = |n| {
            format!(
                r#"<item><guid>{n}</guid><link>https://pod.example/</link>
                   <enclosure url="https://pod.example/get?file={n}&amp;token={poll}"/></item>"#
            )
        };
        shell.write(
            "feed",
            format!(
                r#"<rss version="2.0"><channel>
                   <link>https://pod.example</link>{}{}</channel></rss>"#,
                item(day),
                item(day + 1)
            ),
        );
        normalize(
            &shell,
            poll,
            &format!("feed --input feed --captured-at 2026-10-0{day}T00:00:00Z"),
        );
    }
    assert_eq!(
        plan(&shell, "old", "new"),
        "added: 3; unchanged: 2; unresolved_missing: 1"
    );
}

#[test]
fn a_private_feeds_secrets_reach_no_page() {
    let shell = Shell::new();
    let host = Github::start();
    host.intercept(|request| {
        request
            .header("authorization")
            .map(|_| rss("UTF-8").into_response())
    });
    let url = host.url().replace("://", "://me:secret1@") + "/secret2/rss?key=secret3";
    normalize(&shell, "rows", &format!("feed --input {url}"));
    shell.ok("journal init");
    shell.ok("journal record --input rows.jsonl");
    let pages = crate::program::files_in(&shell.path("journal/sources"));
    assert_eq!(pages.len(), 3);
    for (name, (_, content)) in pages {
        assert!(!format!("{name}{}", String::from_utf8_lossy(&content)).contains("secret"));
    }
}

#[test]
fn episodes_that_share_a_link_keep_their_ids_whatever_else_is_in_the_feed() {
    let shell = Shell::new();
    shell.ok("journal init");
    for (name, day) in [("poll1", 1), ("poll2", 2), ("both", 3)] {
        let file = case(&format!("24-feed-shared-link/{name}.xml"));
        let captured = format!("--captured-at 2026-10-0{day}T00:00:00Z");
        normalize(
            &shell,
            "rows",
            &format!("feed --input {} {captured}", file.display()),
        );
        shell.ok("journal record --input rows.jsonl");
    }
    let pending = shell.json("journal pending --consumer ingest");
    assert_eq!(
        ids(pending["items"].as_array().unwrap()),
        "https://pod.example/show/#ep-1 https://pod.example/show/#ep-2"
    );
}

#[test]
fn a_link_is_the_whole_id_only_if_something_ties_it_to_the_item() {
    let shell = Shell::new();
    let id_of = |path: &str, guid: &str| {
        let feed = format!(
            r#"<rss version="2.0"><channel><title>Kiln talk</title>
               <link>https://blog.example/</link><item><title>Kiln talk: Clay</title>
               <link>{path}</link><guid>{guid}</guid></item></channel></rss>"#
        );
        shell.write("feed.xml", feed);
        ids(&normalize(&shell, "rows", "feed --input feed.xml").rows)
            .replace("https://blog.example", "")
    };
    for (path, guid) in [
        ("/p/7", "a"),
        ("/on-clay/", "a"),
        ("/kak-obzhigat-glinu", "a"),
        ("/glina/", "https://blog.example/?p=7"),
        ("/glina.html", "tag:blog.example,2026:/glina"),
    ] {
        assert_eq!(id_of(path, guid), path);
    }
    assert_eq!(id_of("/kiln-talk/", "a"), "/kiln-talk/#a");
}
