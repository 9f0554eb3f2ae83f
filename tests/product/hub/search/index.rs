//! The index is derived: every process finds it current, whatever has become of its files.

use std::fs;

use headwater_client::Client;
use headwater_server::{App, Config};
use itertools::Itertools;
use tempfile::TempDir;

use super::{publish, slugs};
use crate::hub::database::Schema;
use crate::hub::desk::{DATA, Desk, desk, desk_on, serve};
use crate::hub::steps::{block, take_back, yank};
use crate::hub::world::{World, github_at};
use crate::program::files_in;

const SECRET: &str = "hunter2";

/// It shares the database and the archives, and has a cache of its own.
async fn second_hub(world: &World, cache: &TempDir) -> Client {
    let mut store = world.open_store().await.unwrap();
    store.cache = cache.path().into();
    let app = App::new(store, github_at(&world.github), Config::default());
    Client::in_process(app.in_process_router())
}

/// Tantivy packs its words, so no search of the bytes would find one.
fn holds_the_secret(cache: &TempDir) -> bool {
    let folder = cache.path().join("search/live");
    let index = tantivy::Index::open_in_dir(&folder).unwrap();
    let searcher = index.reader().unwrap().searcher();
    let files = files_in(&folder).into_keys();
    let dictionaries = files.filter(|name| name.ends_with(".term"));
    assert_eq!(dictionaries.count(), searcher.segment_readers().len());
    let text = index.schema().get_field("text").unwrap();
    let secret = tantivy::Term::from_field_text(text, SECRET);
    searcher.doc_freq(&secret).unwrap() > 0
}

#[tokio::test]
async fn another_hub_is_current_straight_after_each_decision() {
    let world = World::new().await;
    let cache = TempDir::new().unwrap();
    let other = second_hub(&world, &cache).await;
    let finds = async |word| slugs(&other, word).await == "a";
    assert!(!finds("apples").await);

    for fruit in ["apples", "plums"] {
        world.push("a", fruit).await;
        assert!(!finds(fruit).await);
        world.approve_all().await;
        assert!(finds(fruit).await);
    }
    assert!(!finds("apples").await);
    yank(&world, "1.0.1").await;
    assert_eq!((finds("apples").await, finds("plums").await), (true, false));

    block(&world, "@github/a").await;
    assert_eq!(
        other
            .search(&super::asking("apples"))
            .await
            .unwrap()
            .matches,
        0
    );
    world.client.unblock(&take_back("@github/a")).await.unwrap();
    assert!(finds("apples").await);
}

#[tokio::test]
async fn a_purge_leaves_no_word_in_another_hubs_index_even_of_an_earlier_version() {
    let world = World::with(&["b", "c", "d"]).await;
    let cache = TempDir::new().unwrap();
    let other = second_hub(&world, &cache).await;
    for body in [SECRET, "Clean"] {
        world.push("a", body).await;
        world.approve_all().await;
        assert_eq!(slugs(&other, body).await, "a");
    }
    assert!(holds_the_secret(&cache));
    world
        .client
        .purge(&take_back("@github/a@1.0.0"))
        .await
        .unwrap();
    assert_eq!(slugs(&other, "clean").await, "a");
    assert!(!holds_the_secret(&cache));
}

#[tokio::test]
async fn an_index_of_many_small_changes_ranks_as_a_new_one_does() {
    let world = World::new().await;
    for round in 0..9 {
        let body = "tea ".repeat(round % 4 + 1) + &"water ".repeat(round % 3);
        world.push(&format!("s{}", round % 6), &body).await;
        world.approve_all().await;
        slugs(&world.client, "tea").await;
    }
    let cache = TempDir::new().unwrap();
    let new = second_hub(&world, &cache).await;
    for query in ["tea", "tea watr", "explains"] {
        let found = slugs(&world.client, query).await;
        assert_eq!(found.split(' ').count(), 6);
        assert_eq!(found, slugs(&new, query).await);
    }
}

#[tokio::test]
async fn a_skill_whose_archive_is_lost_is_found_by_its_name_and_stops_no_other() {
    let world = World::new().await;
    let skills = [("lost", "Gone.", "Apples"), ("kept", "Here.", "Apples")];
    publish(&world, "acme/s", None, &skills).await;
    let lost = world.client.skill(&"@github/lost".parse().unwrap()).await;
    let digest = lost.unwrap().skill.archive_digest;
    fs::remove_file(world.path(&format!("objects/{digest}"))).unwrap();
    world.expect_damage();
    assert_eq!(slugs(&world.client, "apples").await, "kept");
    assert_eq!(slugs(&world.client, "lost").await, "lost");
}

#[test]
fn it_is_made_again_when_missing_or_damaged_even_beside_a_running_hub() {
    let desk @ Desk { shell, .. } = &desk();
    let folder = shell.path(DATA).join("cache/search");
    let cut_short = |ending: &str| {
        for name in files_in(&folder)
            .keys()
            .filter(|name| name.ends_with(ending))
        {
            // A new file, as a hub has the old one mapped.
            fs::remove_file(folder.join(name)).unwrap();
            fs::write(folder.join(name), "{").unwrap();
        }
    };
    desk.publish("Apples");
    let (_hub, remote) = serve(shell, "--no-worker");
    let harms: [(&str, &dyn Fn()); 4] = [
        ("pears", &|| fs::remove_dir_all(&folder).unwrap()),
        ("plums", &|| cut_short("meta.json")),
        ("figs", &|| cut_short(".term")),
        ("dates", &|| cut_short(".fast")),
    ];
    for (fruit, harm) in harms {
        // After this the hub has nothing to write.
        remote.ok("skill search pdf");
        harm();
        assert_eq!(shell.json("skill search pdf")[0]["slug"], "pdf");
        harm();
        desk.publish(fruit);
        for caller in [&remote, shell] {
            assert_eq!(
                caller.json(&format!("skill search {fruit}"))[0]["slug"],
                "pdf"
            );
        }
    }
}

#[test]
fn damage_within_a_file_is_noticed() {
    let desk @ Desk { shell, .. } = &desk();
    let folder = shell.path(DATA).join("cache/search");
    desk.publish("Apples");
    for ending in [".idx", ".fast", ".term", ".fieldnorm"] {
        shell.ok("skill search pdf");
        for (name, (_, mut bytes)) in files_in(&folder) {
            if name.ends_with(ending) {
                let first_quarter = bytes.len() / 4;
                bytes[..first_quarter].fill(0xff);
                fs::write(folder.join(name), bytes).unwrap();
            }
        }
        let found = shell.json("skill search apples pdf");
        assert_eq!(found[0]["matched"]["text"][0], "apples", "{ending}");
    }
}

#[test]
fn the_index_of_another_hub_or_of_one_before_a_restore_is_not_believed() {
    let [first, second] = [desk(), desk()];
    first.publish("Apples");
    second.publish("Plums");
    first.shell.ok("skill search apples");
    let [from, to] = [&first, &second].map(|desk| desk.shell.path(DATA).join("cache"));
    fs::rename(from, to).unwrap();
    assert_eq!(second.shell.json("skill search plums")[0]["slug"], "pdf");

    first.shell.ok("backup kept");
    let empty = desk();
    drop(serve_without_a_token(&empty));
    empty.shell.ok("skill search apples");
    empty
        .shell
        .ok(&format!("restore {}", first.shell.path("kept").display()));
    assert_eq!(empty.shell.json("skill search apples")[0]["slug"], "pdf");
}

/// It makes a hub that holds nothing, not even a line of the audit log.
fn serve_without_a_token(desk: &Desk) -> crate::program::Running {
    let mut hub = desk
        .shell
        .start("serve --listen 127.0.0.1:0 --json --no-worker");
    hub.json();
    hub
}

#[test]
#[ignore = "needs a PostgreSQL server, named by HEADWATER_TEST_POSTGRES"]
fn both_databases_give_the_same_order() {
    let orders = [None, Some(Schema::if_on_postgres().unwrap())].map(|schema| {
        let desk = desk_on(schema);
        let repo = headwater_testkit::corpus::skills(5, 60, 0);
        desk.shell.ok(&format!("sync {}", repo.path().display()));
        desk.shell.ok("review approve --all --reason read");
        ["skill 7", "explains", "skil 12 explain"].map(|query| {
            let hits = desk
                .shell
                .json(&format!("skill search {query} --limit 100"));
            let hits = hits.as_array().unwrap().iter();
            hits.map(|hit| format!("{} {}", hit["slug"], hit["matched"]))
                .collect_vec()
        })
    });
    assert!(orders[0].iter().all(|order| order.len() == 60));
    assert_eq!(orders[0], orders[1]);
}
