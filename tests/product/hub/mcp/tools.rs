//! The three tools, and whom they give what.

use headwater_protocol::api::*;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Agent;
use crate::hub::search::publish;
use crate::hub::steps::{block, yank};
use crate::hub::world::{World, noise};
use crate::program::assert_has;

#[tokio::test]
async fn an_agent_finds_loads_and_reads_a_skill_and_that_counts_as_one_install() {
    let world = World::new().await;
    world.repo.file("a/references/odd 名.md", "More");
    world
        .repo
        .file("a/logo.png", noise(1, 2000))
        .skill("plain", "Talk");
    world.repo.file("a/scripts/fill.py", "print()");
    world.push("a", "Fill the form").await;
    world.approve_all().await;
    let reader = world.user("reader", None).await;
    let agent = Agent::of(&reader);
    assert_has(
        agent.search("filling in a from").await,
        "@github/a, from acme/tea\\nExplains a.",
    );
    assert_has(agent.search("*").await, "@github/plain");
    assert_has(agent.search("zebra").await, "No approved skill matches");

    let loaded = agent.load("@github/a").await.unwrap();
    assert!(loaded.ends_with("---\nFill the form\n"), "{loaded}");
    assert_has(&loaded, "needs installing: `headwater install @github/a");
    assert_has(&loaded, "- references/odd 名.md (4 B)");
    assert!(!agent.load("plain").await.unwrap().contains("install"));

    let read = async |path: &str| {
        let arguments = json!({ "skill": "@github/a", "path": path });
        agent.call("read_skill_file", arguments).await
    };
    assert_eq!(read("./references/odd 名.md").await.unwrap(), "More");
    assert_eq!(read("references/Odd%20名.md").await.unwrap(), "More");
    assert_eq!(read("scripts/").await.unwrap(), "- scripts/fill.py (7 B)");
    assert_has(read("logo.png").await.unwrap_err(), "not text");
    assert_has(read("../plain/SKILL.md").await.unwrap_err(), "has no file");
    assert_has(
        agent.call("load_skill", json!({})).await.unwrap_err(),
        "`skill`",
    );
    assert_has(
        agent.load("Not A Name").await.unwrap_err(),
        "@NAMESPACE/NAME",
    );

    let fetched = world.client.installs(&"@github/a".parse().unwrap()).await;
    let fetched = fetched
        .unwrap()
        .installs
        .into_iter()
        .exactly_one()
        .unwrap()
        .fetches;
    assert_eq!(
        (fetched.who().to_string(), &*fetched.client, fetched.count),
        ("reader".into(), "mcp", 1)
    );
}

#[tokio::test]
async fn a_path_into_another_skill_is_answered_with_the_call_that_reads_it() {
    let world = World::new().await;
    world.repo.skill("b", "Other").file("b/guide.md", "Guide");
    world.push("a", "Read [this](../b/guide.md).").await;
    world.approve_all().await;
    let guest = world.visitor();
    let agent = Agent::of(&guest);
    let arguments = json!({ "skill": "a", "path": "../b/guide.md" });
    let refusal = agent.call("read_skill_file", arguments).await.unwrap_err();
    let arguments = serde_json::from_str(refusal.split_once(" with ").unwrap().1).unwrap();
    let read = agent.call("read_skill_file", arguments).await;
    assert_eq!(read.unwrap(), "Guide");
}

#[tokio::test]
async fn an_empty_query_lists_the_skills_in_pages() {
    let names = (0..20).map(|number| format!("s{number:02}")).collect_vec();
    let world = World::with(&names.iter().map(String::as_str).collect_vec()).await;
    world.sync().await;
    world.approve_all().await;
    let guest = world.visitor();
    let page = async |number: u32| {
        let arguments = json!({ "query": "", "page": number });
        Agent::of(&guest).call("search_skills", arguments).await
    };
    assert_has(page(1).await.unwrap(), "Explains s15.\\n\\nPage 2 has more");
    let second = page(2).await.unwrap();
    assert!(second.starts_with("@github/s16"), "{second}");
    assert!(second.ends_with("no more."), "{second}");
    assert_eq!(page(3).await.unwrap(), "There is no page 3.");
    assert_has(page(u32::MAX).await.unwrap_err(), "Give a query");
}

#[tokio::test]
async fn a_long_file_comes_in_small_parts_that_make_up_the_whole_of_one_version() {
    let world = World::new().await;
    let body = "Line of text.\n".repeat(3000) + &"茶".repeat(20_000);
    world.push("a", &body).await;
    world.approve_all().await;
    let guest = world.visitor();
    let agent = Agent::of(&guest);
    let loaded = agent.load("@github/a").await.unwrap();
    world.push("a", "Another").await;
    world.approve_all().await;

    let mut part = loaded.split_once("follows.\n\n").unwrap().1.to_owned();
    let mut whole = String::new();
    while let Some((text, notice)) = part.split_once("\n\n[Cut at") {
        assert!(part.len() < 25 << 10);
        whole += text;
        let arguments = notice
            .split_once(" with ")
            .unwrap()
            .1
            .trim_end_matches(".]");
        let arguments: Value = serde_json::from_str(arguments).unwrap();
        part = agent.call("read_skill_file", arguments).await.unwrap();
    }
    assert_eq!(whole + &part, headwater_testkit::skill_md("a", &body));
    let past = json!({ "skill": "a", "path": "SKILL.md", "offset": u64::MAX });
    assert_has(
        agent.call("read_skill_file", past).await.unwrap_err(),
        "has only",
    );
}

#[tokio::test]
async fn only_what_is_approved_and_not_taken_back_is_given() {
    let world = World::new().await;
    let guest = world.visitor();
    let agent = Agent::of(&guest);
    for body in ["Apples", "Pears"] {
        world.push("a", body).await;
        assert!(!agent.load("a").await.unwrap_or_default().contains(body));
        world.approve_all().await;
        assert_has(agent.load("a").await.unwrap(), body);
    }
    assert_has(
        agent.load("github/a@1.0.0").await.unwrap(),
        "not the latest",
    );
    yank(&world, "1.0.1").await;
    assert_has(
        agent.load("@github/a@1.0.1").await.unwrap_err(),
        "was yanked: harmful",
    );
    assert_has(agent.load("@github/a").await.unwrap(), "Apples");
    block(&world, "@github/a").await;
    assert_has(agent.load("@github/a").await.unwrap_err(), "is blocked");
    assert_has(agent.search("apples").await, "No approved skill");
}

/// What each way in gives of the two skills: `open`, `inside`, both or neither.
async fn reach_of(agent: &Agent<'_>) -> String {
    let mut lists = vec![agent.search("tea").await, agent.search("").await];
    for method in ["skills/list", "resources/list"] {
        lists.push(agent.ask(method, json!({})).await.unwrap().to_string());
    }
    let mut reached = Vec::new();
    for (namespace, slug) in [("github", "open"), ("team", "inside")] {
        let name = format!("@{namespace}/{slug}");
        let folder = format!("skill://{namespace}/{slug}");
        let manifest = json!({ "uri": format!("{folder}/SKILL.md") });
        let file = json!({ "skill": name, "path": "SKILL.md" });
        let mut ways = vec![
            agent.load(&name).await.is_ok(),
            agent.load(slug).await.is_ok(),
            agent.call("read_skill_file", file).await.is_ok(),
            agent.ask("skills/get", manifest.clone()).await.is_ok(),
            agent.ask("resources/read", manifest).await.is_ok(),
            agent
                .ask("resources/directory/read", json!({ "uri": folder }))
                .await
                .is_ok(),
        ];
        ways.extend(lists.iter().map(|list| list.contains(&name[1..])));
        assert!(ways.iter().all_equal(), "{name}: {ways:?}");
        reached.extend(ways[0].then_some(slug));
    }
    reached.join(" ")
}

#[tokio::test]
async fn every_way_in_obeys_the_token_and_the_narrowing() {
    let world = World::new().await;
    publish(&world, "one/s", None, &[("open", "Green tea.", "")]).await;
    publish(
        &world,
        "two/s",
        Some("team"),
        &[("inside", "Black tea.", "")],
    )
    .await;
    let change = CollectionChange {
        add: vec!["@github/open".into()],
        ..CollectionChange::default()
    };
    let kit = "@team/kit".parse().unwrap();
    world.client.change_collection(&kit, &change).await.unwrap();
    let guest = world.visitor();
    let member = world.user("member", Some(("team", Role::Member))).await;
    let member = member.with_token(NewToken::default()).await;
    for (visitor, address, expected) in [
        (&guest, "/mcp", "open"),
        (&member, "/mcp", "open inside"),
        (&member, "/mcp?namespace=@team", "inside"),
        (&member, "/mcp?collection=@team/kit", "open"),
        (&member, "/mcp?collection=team/kit&namespace=team", ""),
    ] {
        assert_eq!(
            reach_of(&Agent { visitor, address }).await,
            expected,
            "{address}"
        );
    }

    let refusal = async |address: &str| {
        let visitor = &guest;
        let agent = Agent { visitor, address };
        let reply = agent.send("server/discover", json!({})).await;
        format!("{} {:?}", reply.status, reply.body)
    };
    for address in ["/mcp?namespace=team", "/mcp?collection=@team/kit"] {
        let absent = refusal(&address.replace("team", "nowhere")).await;
        assert_has(&absent, "401");
        assert_eq!(refusal(address).await, absent.replace("nowhere", "team"));
    }
    assert_has(refusal("/mcp?namspace=team").await, "namspace");
}
