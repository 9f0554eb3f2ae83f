//! What is found, in which order, and what is said of it.

use headwater_protocol::api::*;
use itertools::Itertools;

use super::{Text, asking, publish, slugs, slugs_of, submit};
use crate::hub::desk::desk;
use crate::hub::steps::{essay, page};
use crate::hub::world::World;
use crate::program::assert_has;

const SKILLS: [Text; 9] = [
    (
        "archive",
        "Keeps things.",
        "Converts a PDF first, with ghostscript.",
    ),
    ("forms", "Fills in PDF forms.", "Open it."),
    ("pdf-merger", "Joins documents.", "Open it."),
    ("pdf", "Reads documents.", "Open it."),
    ("stripe", "Takes payments by card.", "Use a webhook."),
    ("ledger", "Records payments.", "Accept no others."),
    ("kubernetes", "Runs containers at a café.", "Apply it."),
    ("templates", "Generic code in C++.", "Compile it."),
    (
        "tea",
        "泡一壶绿茶的方法。お茶を淹れる。녹차를 우리다",
        "Pour.",
    ),
];

async fn with_skills() -> World {
    let world = World::new().await;
    publish(&world, "acme/all", None, &SKILLS).await;
    world
}

#[tokio::test]
async fn any_word_finds_a_skill_and_names_count_most() {
    let world = with_skills().await;
    for (query, expected) in [
        ("PDF", "pdf pdf-merger forms archive"),
        ("accept payments with stripe", "stripe ledger"),
        ("how to fill a form", "forms"),
        ("converting", "archive"),
        ("cafe", "kubernetes"),
        ("cafe\u{301}", "kubernetes"),
        ("ＳＴＲＩＰＥ", "stripe"),
        ("c++", "templates"),
        ("绿茶", "tea"),
        ("怎么泡绿茶呢", "tea"),
        ("茶", "tea"),
        ("お茶", "tea"),
        ("녹차", "tea"),
        ("红酒", ""),
        ("\" OR ' & * :", ""),
        ("", ""),
    ] {
        assert_eq!(slugs(&world.client, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn typos_and_unfinished_words_are_mended() {
    let world = with_skills().await;
    for (query, expected, reason) in [
        ("stirpe", "stripe", "name: stripe (for stirpe)"),
        (
            "stripr card",
            "stripe",
            "name: stripe (for stripr); description: card",
        ),
        (
            "kubrnetis",
            "kubernetes",
            "name: kubernetes (for kubrnetis)",
        ),
        ("kuber", "kubernetes", "name: kubernetes"),
        (
            "contaners",
            "kubernetes",
            "description: containers (for contaners)",
        ),
        (
            "ghostscirpt",
            "archive",
            "text: ghostscript (for ghostscirpt)",
        ),
        ("ghosts", "archive", "text: ghostscript"),
    ] {
        let found = world.client.search(&asking(query)).await.unwrap();
        assert_eq!(slugs_of(&found), expected, "{query}");
        assert_eq!(found.hits[0].matched.to_string(), reason);
    }
    // A short word is a slip away from too many others.
    assert_eq!(slugs(&world.client, "pdx").await, "");
}

#[tokio::test]
async fn a_word_that_a_skill_has_is_not_taken_for_a_typo() {
    let world = World::new().await;
    let skills = [
        ("stride", "Models threats.", "List them."),
        ("billing", "Sends invoices.", "Use Stripe."),
    ];
    publish(&world, "acme/all", None, &skills).await;
    assert_eq!(slugs(&world.client, "stripe").await, "billing");
}

#[tokio::test]
async fn the_longest_slug_is_found_by_its_name() {
    let world = World::new().await;
    let name = "x".repeat(64);
    publish(&world, "acme/all", None, &[(&name, "Long.", "")]).await;
    assert_eq!(slugs(&world.client, &name).await, name);
}

#[tokio::test]
async fn a_whole_task_is_a_query_and_what_is_too_long_is_cut_visibly() {
    let world = with_skills().await;
    let task = "Our shop has to take payments from customers who pay by card.\n\
                When one fails, we should hear of it through a webhook, and keep a record.";
    assert!(slugs(&world.client, task).await.starts_with("stripe "));

    let long = format!("stripe {} kubernetes", "é".repeat(LONGEST_QUERY / 2));
    let found = world.client.search(&asking(&long)).await.unwrap();
    assert_eq!(slugs_of(&found), "stripe");
    assert_has(found.notices, "first 8 KiB");
}

#[tokio::test]
async fn an_exact_name_or_reference_comes_first() {
    let world = World::new().await;
    let skills = [
        ("code-review", "Reads.", "Read."),
        ("review-code", "Code review: review code.", "Code review."),
    ];
    publish(&world, "acme/one", None, &skills).await;
    let own = [("code-review", "Ours.", "Something else.")];
    publish(&world, "acme/two", Some("team"), &own).await;
    let first = async |query: &str| {
        let found = world.client.search(&asking(query)).await.unwrap();
        assert!(found.hits[0].matched.exact, "{query}");
        found.hits[0].skill.name().to_string()
    };
    assert!(first("Code Review").await.ends_with("/code-review"));
    for team in ["github", "team"] {
        let name = format!("@{team}/code-review");
        for typed in [&name, &name[1..], &format!(" {name}@1.0.0\n")] {
            assert_eq!(first(typed).await, name);
        }
    }
    let rename = Rename {
        slug: "inspect".into(),
        ..Rename::default()
    };
    let own = "@team/code-review".parse().unwrap();
    world.client.rename(&own, &rename).await.unwrap();
    for typed in ["inspect", "@team/code-review"] {
        assert_eq!(first(typed).await, "@team/inspect");
    }
}

#[tokio::test]
async fn copies_are_folded_under_their_original_and_skills_of_one_template_are_not() {
    let world = World::new().await;
    let (text, other) = (essay("tea"), essay("coffee"));
    let edited = format!("{text} and sugar");
    for (source, skill) in [
        ("first/s", ("brew", "Makes tea.", &*text)),
        ("same/s", ("brew", "Makes tea.", &text)),
        (
            "edited/s",
            ("brew", "Makes tea, more tea and tea.", &edited),
        ),
        ("renamed/s", ("steep", "Makes tea.", &text)),
        ("namesake/s", ("brew", "Not for tea.", &other)),
        ("template/s", ("infuse", "Soaks tea.", &text)),
    ] {
        publish(&world, source, None, &[skill]).await;
    }
    let groups = async |query: &str| {
        let found = world.client.search(&asking(query)).await.unwrap();
        let describe = |hit: &SearchHit| {
            let copies = hit.copies.iter().map(|copy| format!(" {}", copy.source));
            format!("{}{}", hit.skill.source, copies.format(""))
        };
        (
            found.matches,
            found.hits.iter().map(describe).sorted().join(", "),
        )
    };
    assert_eq!(
        groups("makes tea").await,
        (
            6,
            "first/s same/s edited/s renamed/s, namesake/s, template/s".into()
        ),
    );
    // A copy leads if it is named, or if its original lacks a word that it has.
    assert_has(groups("makes tea sugar").await.1, "edited/s first/s");
    assert_eq!(groups("sugar").await, (1, "edited/s".into()));
    let named = world.client.search(&asking("@github/brew-same")).await;
    assert_eq!(named.unwrap().hits[0].skill.source, "same/s");

    assert_has(
        page(&world.visitor(), "/?q=makes+tea").await,
        "and 3 copies",
    );
    let each = SkillFilter {
        q: Some("tea".into()),
        ..SkillFilter::default()
    };
    assert_eq!(world.client.skills(&each).await.unwrap().len(), 6);
}

#[tokio::test]
async fn every_match_is_on_one_page() {
    let world = World::new().await;
    // The better ones are more than a ranking sorts at first.
    let better = (0..520).map(|number| format!("s{number}")).collect_vec();
    let worse = (0..100).map(|number| format!("a{number}")).collect_vec();
    let mut skills = Vec::new();
    for (names, text) in [(&better, "Common, common."), (&worse, "Common, once.")] {
        skills.extend(names.iter().map(|name| (&**name, &**name, text)));
    }
    publish(&world, "acme/many", None, &skills).await;

    let mut filter = asking("common");
    let mut paged = Vec::new();
    while paged.is_empty() || filter.page.is_some() {
        let found = world.client.search(&filter).await.unwrap();
        assert_eq!(found.matches, 620);
        paged.extend(found.hits.into_iter().map(|hit| hit.skill.slug));
        filter.page = found.next_page;
    }
    let in_order = better.iter().sorted().chain(worse.iter().sorted());
    assert_eq!(paged.iter().collect_vec(), in_order.collect_vec());

    let rest = SkillFilter {
        q: Some("common".into()),
        after: Some(format!("github/{}", paged[499])),
        ..SkillFilter::default()
    };
    let rest = world.client.skills(&rest).await.unwrap();
    assert!(rest.iter().map(|skill| &skill.slug).eq(&paged[500..]));

    let guest = world.visitor();
    assert_has(page(&guest, "/?q=common").await, "page=2");
    assert!(!page(&guest, "/?q=common&page=31").await.contains("page=32"));
    let far = guest.get("/api/v1/search?q=common&page=4294967295").await;
    assert_eq!(far.json()["hits"], serde_json::json!([]));
    assert_eq!(guest.get("/api/v1/search?q=a&page=0").await.status, 400);
}

#[tokio::test]
async fn a_search_is_narrowed_to_a_namespace_a_source_or_a_collection() {
    let world = with_skills().await;
    publish(
        &world,
        "acme/more",
        Some("team"),
        &[("pdf-ours", "Ours.", "")],
    )
    .await;
    let change = CollectionChange {
        add: vec!["@github/forms".into()],
        ..CollectionChange::default()
    };
    let kit = "@team/kit".parse().unwrap();
    world.client.change_collection(&kit, &change).await.unwrap();
    let admin = world.admin().await;
    for (narrowed, expected) in [
        ("namespace=@team", "pdf-ours"),
        ("source=acme/more", "pdf-ours"),
        ("collection=@team/kit", "forms"),
        ("namespace=team&source=acme/all", ""),
    ] {
        let reply = admin.get(&format!("/api/v1/search?q=pdf&{narrowed}")).await;
        let found = serde_json::from_value(reply.json()).unwrap();
        assert_eq!(slugs_of(&found), expected, "{narrowed}");
    }
    let mistyped = admin.get("/api/v1/search?q=pdf&namespace=taem").await;
    assert_eq!(mistyped.status, 404);
}

#[tokio::test]
async fn what_awaits_review_is_found_in_the_same_way_by_most_of_the_words() {
    let world = World::new().await;
    submit(&world, "acme/all", None, &SKILLS).await;
    let names = async |query: &str| {
        let filter = UnapprovedFilter::beside(&asking(query)).unwrap();
        let found = world.client.unapproved(&filter).await.unwrap();
        found.iter().map(|one| &one.name).join(" ")
    };
    assert_eq!(names("take payments with stirpe").await, "stripe");
    assert_eq!(names("ghostscript").await, "");
    world.approve_all().await;
    assert_eq!(names("stripe").await, "");
}

#[test]
fn the_command_line_shows_the_source_the_copies_and_the_reason() {
    let desk = desk();
    desk.repo.skill("skills/pdf-tools", "Other").commit();
    desk.shell.ok("sync acme/tea --namespace team");
    desk.shell.ok("review approve --all --reason read");
    desk.shell.ok("sync acme/tea --namespace other");
    desk.shell.ok("review approve --all --reason read");
    assert_eq!(
        desk.shell.ok("skill search explians pdf --limit 1"),
        "@team/pdf 1.0.0, from acme/tea, and 1 copy: @other/pdf\n    Explains pdf.\n    \
         Matched by name: pdf; description: explains (for explians)\n\n4 skills match. `--page 2` shows more.\n",
    );
    let second = desk.shell.json("skill search pdf --limit 1 --page 2");
    assert_eq!(second[0]["slug"], "pdf-tools");
    let past_the_end = desk.shell.run("skill search pdf --page 9");
    past_the_end.exits(0).says("no page 9");
}
