//! A search tells nothing of what its caller may not see.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::Value;

use super::{publish, submit};
use crate::hub::http::Visitor;
use crate::hub::steps::essay;
use crate::hub::world::World;

/// Many are a slip or an ending away from each other.
const WORDS: [&str; 12] = [
    "merge", "merger", "marge", "budget", "budge", "gadget", "table", "cable", "tables", "plan",
    "planet", "plant",
];

fn words(rng: &mut Rng, among: &[&str], most: usize) -> String {
    let count = rng.usize(1..=most);
    (0..count).map(|_| rng.choice(among).unwrap()).join(" ")
}

async fn add_skills(
    world: &World,
    source: &str,
    team: Option<&str>,
    among: &[&str],
    approve: bool,
) {
    let mut rng = Rng::with_seed(among.len() as u64 + u64::from(approve));
    let texts = (0..15).map(|number| {
        let name = format!("{}-{number}", words(&mut rng, among, 1));
        (name, words(&mut rng, among, 6), words(&mut rng, among, 40))
    });
    let mut texts = texts.collect_vec();
    texts.push(("copied".into(), "A table.".into(), essay("tea")));
    let skills = texts.iter().map(|(a, b, c)| (&**a, &**b, &**c));
    match approve {
        true => publish(world, source, team, &skills.collect_vec()).await,
        false => submit(world, source, team, &skills.collect_vec()).await,
    }
}

async fn answers(visitor: &Visitor, route: &str) -> Vec<Value> {
    let mut rng = Rng::with_seed(1);
    let mut queries = (0..40).map(|_| words(&mut rng, &WORDS, 3)).collect_vec();
    queries.extend(["mer", "gadgte", "copied", "@team/copied"].map(String::from));
    let mut answers = Vec::new();
    for query in queries {
        let path = format!("/api/v1/{route}?q={}", query.replace(' ', "+"));
        answers.push(visitor.get(&path).await.json());
    }
    answers
}

#[tokio::test]
async fn no_hit_order_count_copy_or_mended_word_changes_with_what_is_hidden() {
    let world = World::new().await;
    let some = WORDS.into_iter().step_by(2).collect_vec();
    add_skills(&world, "open/s", None, &some, true).await;
    let guest = world.visitor();
    let before = answers(&guest, "search").await;
    assert!(before.iter().any(|found| found["matches"] == 16));

    add_skills(&world, "hush/s", Some("team"), &WORDS, true).await;
    assert_eq!(answers(&guest, "search").await, before);

    world.client.set_visibility("team", true).await.unwrap();
    assert_ne!(answers(&guest, "search").await, before);
    world.client.set_visibility("team", false).await.unwrap();
    assert_eq!(answers(&guest, "search").await, before);
}

#[tokio::test]
async fn nor_does_what_is_said_to_await_review() {
    let world = World::new().await;
    let some = WORDS.into_iter().step_by(2).collect_vec();
    add_skills(&world, "open/s", None, &some, false).await;
    let outsider = world.user("outsider", None).await;
    let before = answers(&outsider, "unapproved").await;
    assert!(before.iter().any(|found| found[3].is_object()));

    add_skills(&world, "hush/s", Some("team"), &WORDS, false).await;
    assert_eq!(answers(&outsider, "unapproved").await, before);
}
