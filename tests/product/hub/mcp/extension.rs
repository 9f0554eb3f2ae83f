//! The skills extension: entries that a strict host takes, and files byte for byte.

use headwater_core::Digest;
use headwater_testkit::skill_md;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Agent;
use crate::hub::search::publish;
use crate::hub::world::World;
use crate::program::assert_has;

fn uris(list: &Value) -> Vec<&str> {
    let all = list.as_array().unwrap().iter();
    all.map(|one| one["uri"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn an_entry_names_every_file_and_each_reads_back_as_it_is() {
    let world = World::new().await;
    world
        .repo
        .file("a/deep/er/50% #1?.md", "\u{feff}One\r\n")
        .file("a/raw", b"\xff\0");
    world.push("a", "Body").await;
    world.approve_all().await;
    let guest = world.visitor();
    let agent = Agent::of(&guest);
    let ask = async |method, uri: &str| agent.ask(method, json!({ "uri": uri })).await;

    let listed = agent.ask("skills/list", json!({})).await.unwrap();
    let entry = &listed["skills"][0];
    assert_eq!(
        entry["frontmatter"],
        json!({ "name": "a", "description": "Explains a." })
    );
    assert_eq!(
        &ask("skills/get", "skill://github/a/SKILL.md")
            .await
            .unwrap()["skill"],
        entry
    );
    let odd = "skill://github/a/deep/er/50%25%20%231%3F.md";
    assert_eq!(
        uris(&entry["resources"]),
        ["skill://github/a/SKILL.md", odd, "skill://github/a/raw"]
    );
    let digest = format!("sha256:{}", Digest::of(skill_md("a", "Body")));
    assert_eq!(entry["resources"][0]["digest"], digest);

    assert_eq!(
        ask("resources/read", odd).await.unwrap()["contents"][0]["text"],
        "\u{feff}One\r\n"
    );
    let raw = ask("resources/read", "skill://github/a/raw").await.unwrap();
    assert_eq!(raw["contents"][0]["blob"], "/wA=");
    let top = ask("resources/directory/read", "skill://github/a")
        .await
        .unwrap();
    assert_eq!(uris(&top["resources"])[1], "skill://github/a/deep");
    assert_eq!(top["resources"][1]["mimeType"], "inode/directory");

    for (method, uri) in [
        ("resources/read", "skill://github/a/deep"),
        ("resources/read", "skill://github/a/../a/SKILL.md"),
        ("resources/read", "file:///etc/passwd"),
        ("resources/directory/read", "skill://github/a/raw"),
        ("skills/get", "skill://github/a/raw"),
    ] {
        assert_eq!(ask(method, uri).await.unwrap_err()["code"], -32602, "{uri}");
    }

    let installs = async || {
        let name = "@github/a".parse().unwrap();
        world.client.installs(&name).await.unwrap().installs.len()
    };
    assert_eq!(installs().await, 0);
    ask("resources/read", "skill://github/a/SKILL.md")
        .await
        .unwrap();
    assert_eq!(installs().await, 1);
}

#[tokio::test]
async fn the_folder_has_the_skills_name_and_what_a_host_would_refuse_is_left_to_the_tools() {
    let world = World::new().await;
    publish(&world, "one/s", None, &[("a", "First.", "")]).await;
    let skills = [
        ("a", "Second.", ""),
        ("loose", "For: tea", ""),
        ("Green Tea", "Spaced.", ""),
    ];
    publish(&world, "two/s", None, &skills).await;
    let guest = world.visitor();
    let agent = Agent::of(&guest);
    let listed = agent.ask("skills/list", json!({})).await.unwrap();
    assert_eq!(
        uris(&listed["skills"]),
        [
            "skill://github/a/SKILL.md",
            "skill://github/a-two/a/SKILL.md"
        ],
    );
    let read = agent.ask(
        "resources/read",
        json!({ "uri": listed["skills"][1]["uri"] }),
    );
    assert_has(read.await.unwrap(), "Second.");
    for slug in ["loose", "green-tea"] {
        let uri = format!("skill://github/{slug}/SKILL.md");
        let refused = agent.ask("skills/get", json!({ "uri": uri })).await;
        assert_has(refused.unwrap_err(), "load_skill");
        agent.load(slug).await.unwrap();
    }
}

#[tokio::test]
async fn the_list_goes_on_to_the_last_skill() {
    let names = (0..120).map(|number| format!("s{number:03}")).collect_vec();
    let world = World::with(&names.iter().map(String::as_str).collect_vec()).await;
    world.sync().await;
    world.approve_all().await;
    let guest = world.visitor();
    let mut listed = Vec::new();
    let mut page = json!({});
    while listed.is_empty() || page["nextCursor"].is_string() {
        let params = json!({ "cursor": page["nextCursor"] });
        page = Agent::of(&guest).ask("skills/list", params).await.unwrap();
        let skills = page["skills"].as_array().unwrap().iter();
        listed.extend(skills.map(|skill| skill["frontmatter"]["name"].clone()));
    }
    assert_eq!(listed, names);
}

#[tokio::test]
async fn a_lost_archive_costs_the_list_only_its_own_skill() {
    let world = World::with(&["a", "b"]).await;
    world.sync().await;
    world.approve_all().await;
    let skills = world.client.skills(&Default::default()).await.unwrap();
    let lost = world.path(&format!("objects/{}", skills[0].archive_digest));
    std::fs::remove_file(lost).unwrap();
    world.expect_damage();
    let guest = world.visitor();
    let listed = Agent::of(&guest).ask("skills/list", json!({})).await;
    assert_eq!(
        uris(&listed.unwrap()["skills"]),
        ["skill://github/b/SKILL.md"]
    );
}
