//! How often the right skill is first, and in the top ten, beside the baselines.

use std::path::Path;

use headwater_client::Client;
use headwater_protocol::api::SearchFilter;
use headwater_testkit::Repo;
use itertools::Itertools;

use super::Hub;
use super::baseline::{Bm25, Mixed};
use super::pool::{self, Member};
use super::queries::{self, Query};
use crate::Args;
use crate::timing::time;

pub async fn run(repositories: &Path, args: &Args) {
    let pool = pool::read(repositories);
    let hub = Hub::new(args).await;
    let repo = Repo::default();
    for (number, member) in pool.iter().enumerate() {
        repo.file(format!("{number}/{}/SKILL.md", member.folder), &member.text);
    }
    repo.commit();
    time(hub.command("sync").arg(repo.path()));
    time(&mut hub.command("review approve --all --include-flagged --reason bench"));
    let served = hub.serve();

    // The baselines get the very skills that the hub has published.
    let published = served.client.skills(&Default::default()).await.unwrap();
    let numbers = published
        .iter()
        .map(|skill| skill.path.split('/').next().unwrap());
    let numbers = numbers.map(|number| number.parse::<usize>().unwrap());
    let members = numbers.sorted().map(|number| &pool[number]).collect_vec();
    let sets = queries::sets(repositories, &pool).map(|(name, all)| {
        let half = all.into_iter().skip(usize::from(!args.tuning)).step_by(2);
        (name, half.collect_vec())
    });

    let mut by_words = Vec::new();
    for (_, queries) in &sets {
        by_words.push(ours(&served.client, queries, false).await);
    }
    drop(served);
    let embedding = time(hub.command("config set search.model").arg(&args.model));
    let served = hub.serve();
    let bm25 = Bm25::of(members.iter().copied());
    // A folder's whole path replaces what it is joined to.
    let mixed = Mixed::of(
        &hub.data.path().join("cache/models").join(&args.model),
        &members,
    );

    println!(
        "\n| Percent first / in the top ten, of {} skills | Headwater | BM25 | With the model | Mixed |",
        members.len(),
    );
    println!("|---|--:|--:|--:|--:|");
    for ((name, queries), by_words) in sets.iter().zip(by_words) {
        let plain = |query: &str| bm25.best(query, 10).into_iter().map(|hit| hit.0).collect();
        println!(
            "| {name} ({}) | {by_words} | {} | {} | {} |",
            queries.len(),
            theirs(&members, queries, plain),
            ours(&served.client, queries, true).await,
            theirs(&members, queries, |query| mixed.top_ten(&bm25, query)),
        );
    }
    println!(
        "\nThe model's download and the vectors took {:.1} s.",
        embedding.seconds
    );
}

/// A right skill that is folded under another name counts as a miss.
async fn ours(client: &Client, queries: &[Query], by_meaning: bool) -> String {
    let mut places = Vec::new();
    for query in queries {
        let filter = SearchFilter {
            q: query.text.clone(),
            limit: Some(10),
            ..SearchFilter::default()
        };
        let found = client.search(&filter).await.unwrap();
        assert_eq!((found.by_meaning, found.notices), (by_meaning, Vec::new()));
        let mut folders = found
            .hits
            .iter()
            .map(|hit| hit.skill.path.rsplit('/').next().unwrap());
        places.push(folders.position(|folder| query.is_answered_by(folder)));
    }
    shares(&places)
}

fn theirs(members: &[&Member], queries: &[Query], top_ten: impl Fn(&str) -> Vec<usize>) -> String {
    let place_of = |query: &Query| {
        let mut numbers = top_ten(&query.text).into_iter();
        numbers.position(|number| query.is_answered_by(&members[number].folder))
    };
    shares(&queries.iter().map(place_of).collect_vec())
}

fn shares(places: &[Option<usize>]) -> String {
    let percent = |count: usize| 100.0 * count as f64 / places.len() as f64;
    let first = places.iter().filter(|place| **place == Some(0)).count();
    format!(
        "{:.1} / {:.1}",
        percent(first),
        percent(places.iter().flatten().count())
    )
}
