//! Feeds in old and sloppy forms give all their items, or an error.

use std::fs;

use serde_json::Value;

use super::{ids, normalize, text};
use crate::program::{Shell, case};

const READ: &str = "feed --input feed.xml --source-key k";

#[track_caller]
fn rows_of(feed: impl AsRef<[u8]>) -> Vec<Value> {
    let shell = Shell::new();
    shell.write("feed.xml", feed);
    normalize(&shell, "rows", READ).rows
}

#[track_caller]
fn payload_of_case(name: &str) -> Value {
    let rows = rows_of(fs::read(case(name)).unwrap());
    assert_eq!(ids(&rows), "https://blog.example/clay", "{name}");
    rows[0]["payload"].clone()
}

fn rss(items: &str) -> String {
    format!(r#"<rss version="2.0"><channel>{items}</channel></rss>"#)
}

#[test]
fn old_formats_and_odd_namespaces_give_their_items() {
    for name in ["atom03", "atom-https", "rss090", "rss2-namespace"] {
        let payload = payload_of_case(&format!("29-feed-silently-empty/{name}.xml"));
        assert_eq!(payload["title"], "Clay");
    }
}

#[test]
fn atom_0_3_keeps_its_dates_and_its_content() {
    let rows = rows_of(
        r#"<feed version="0.3" xmlns="http://purl.org/atom/ns#"><entry><id>1</id>
           <title type="text/plain">Clay</title><issued>2004-05-06T07:08:09Z</issued>
           <content type="application/xhtml+xml"><div>Fire <b>it</b></div></content>
           </entry></feed>"#,
    );
    assert_eq!(rows[0]["occurred_at"], "2004-05-06T07:08:09.000Z");
    assert_eq!(rows[0]["payload"]["title"], "Clay");
    assert_eq!(rows[0]["payload"]["content"], "Fire <b>it</b>");
}

#[test]
fn markup_that_belongs_in_an_atom_entry_is_left_alone() {
    let rows = rows_of(
        r#"<feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/">
           <entry><id>1</id><content type="html"><p>Fire &amp; cool</p></content>
           <media:content url="https://blog.example/clay.jpg">
           <media:description>A pot</media:description></media:content></entry></feed>"#,
    );
    assert_eq!(rows[0]["payload"]["content"], "<p>Fire &amp; cool</p>");
    assert_eq!(rows[0]["payload"]["summary"], "A pot");
}

#[test]
fn an_rss_1_item_needs_no_link() {
    let rows = rows_of(
        r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
                    xmlns="http://purl.org/rss/1.0/"><channel><title>Studio</title></channel>
           <item rdf:about="https://blog.example/clay"><title>Clay</title></item>
           <item><title>Glaze</title><link></link></item></rdf:RDF>"#,
    );
    assert_eq!(rows.len(), 2);
    assert_eq!(rows[0]["id"], "https://blog.example/clay");
    assert!(text(&rows[1]["id"]).starts_with("sha256:"));
}

#[test]
fn sloppy_text_is_read_whole() {
    for (name, field, expected) in [
        ("markup", "summary", "Fire it slowly today"),
        ("ampersand", "title", "salt & pepper"),
        ("entity", "title", "café"),
        ("no-version", "title", "Clay"),
    ] {
        let payload = payload_of_case(&format!("30-feed-sloppy-text/{name}.xml"));
        assert_eq!(payload[field], expected);
    }
    let rows = rows_of(rss(
        r#"<item xmlns:content="http://purl.org/rss/1.0/modules/content/">
           <description>one<br>two&nbsp;</description>
           <content:encoded>See <a href="/kiln">this</a></content:encoded></item>"#,
    ));
    assert_eq!(rows[0]["payload"]["summary"], "one\ntwo&nbsp;");
    assert_eq!(
        rows[0]["payload"]["content"],
        r#"See <a href="/kiln">this</a>"#
    );
}

#[test]
fn items_that_cannot_be_read_are_an_error() {
    let shell = Shell::new();
    let item = "<item><title>Clay</title></item>";
    let unclosed_title = "<item><title>a < b</title></item>";
    let undeclared_latin_1 = fs::read(case("30-feed-sloppy-text/latin1.xml")).unwrap();
    for (feed, cause) in [
        (
            rss(&format!("<items>{item}</items>")).into(),
            "1 of its 1 items",
        ),
        (
            rss(&format!("{item}<ITEM></ITEM>")).into(),
            "1 of its 2 items",
        ),
        (
            rss(&format!("</channel>{item}<channel>")).into(),
            "1 of its 1 items",
        ),
        (
            rss(&format!("{unclosed_title}{item}")).into(),
            "not a whole",
        ),
        (undeclared_latin_1, "declare its real encoding"),
    ] {
        shell.write("feed.xml", feed);
        shell.run(&format!("normalize {READ}")).exits(1).says(cause);
    }
}

#[test]
fn an_interval_that_misses_every_item_is_pointed_out() {
    let shell = Shell::new();
    let feed = case("24-feed-shared-link/both.xml");
    let before = "--before 2020-01-01T00:00:00Z";
    shell
        .run(&format!(
            "normalize feed --input {} {before}",
            feed.display()
        ))
        .exits(0)
        .says("the input has items (2), but none from");
}
