//! Random turns on a real hub, in two kinds of run: [`collecting`] and [`review`].
//!
//! `HEADWATER_TEST_SEEDS=FIRST..END` chooses the seeds of both.

mod collecting;
mod hub;
mod oracle;
mod review;
mod sequences;
mod upstream;
mod worker;

use std::ops::Range;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use self::hub::Simulation;

/// How many seeds a sabotage has to be noticed in.
const SEEDS_FOR_A_SABOTAGE: u64 = 40;

fn chosen_seeds(default: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var("HEADWATER_TEST_SEEDS") else {
        return default;
    };
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// What a run panics with, if it does.
async fn complaint(run: impl Future<Output = ()>) -> Option<String> {
    let panic = AssertUnwindSafe(Box::pin(run)).catch_unwind().await.err()?;
    let written = panic.downcast_ref::<&str>().map(|text| text.to_string());
    let formatted = panic.downcast_ref::<String>().cloned();
    Some(formatted.or(written).unwrap_or_default())
}

async fn assert_no_complaint(seeds: Range<u64>, run: impl AsyncFn(u64)) {
    let mut failures = Vec::new();
    for seed in seeds {
        if let Some(complaint) = complaint(run(seed)).await {
            let end = seed + 1;
            failures.push(format!("HEADWATER_TEST_SEEDS={seed}..{end}: {complaint}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

async fn assert_noticed(expected: &str, run: impl AsyncFn(u64)) {
    for seed in 0..SEEDS_FOR_A_SABOTAGE {
        let complaint = complaint(run(seed)).await;
        if complaint.is_some_and(|complaint| complaint.contains(expected)) {
            return;
        }
    }
    panic!("no run complained that {expected}");
}

async fn assert_collecting_notices(sabotage: collecting::Sabotage, expected: &str) {
    let run = async |seed| collecting::simulate(seed, Some(sabotage)).await;
    assert_noticed(expected, run).await;
}

async fn assert_review_notices(sabotage: review::Sabotage, expected: &str) {
    let run = async |seed| review::simulate(seed, Some(sabotage)).await;
    assert_noticed(expected, run).await;
}

#[tokio::test]
async fn the_laws_hold_whatever_is_lost_repeated_or_late() {
    let run = async |seed| collecting::simulate(seed, None).await;
    assert_no_complaint(chosen_seeds(0..8), run).await;
}

#[tokio::test]
async fn only_what_was_accepted_is_served_whatever_reviewers_do() {
    let run = async |seed| review::simulate(seed, None).await;
    assert_no_complaint(chosen_seeds(0..3), run).await;
}

#[tokio::test]
async fn it_notices_broken_fencing_and_broken_admission() {
    assert_collecting_notices(collecting::Sabotage::Fencing, "a stale lease").await;
    assert_collecting_notices(collecting::Sabotage::Admission, "a watermark").await;
}

#[tokio::test]
async fn it_notices_a_cache_that_a_stray_parameter_poisons() {
    let expected = "index.json served something other";
    assert_review_notices(review::Sabotage::PoisonedCache, expected).await;
}

#[tokio::test]
async fn it_notices_automatic_approval_after_a_yank() {
    let expected = "it descends from a refusal";
    assert_review_notices(review::Sabotage::ForgetfulPolicy, expected).await;
}

#[tokio::test]
async fn it_notices_an_approval_against_another_base() {
    let expected = "lines that nobody was shown";
    assert_review_notices(review::Sabotage::UncheckedBase, expected).await;
}

#[tokio::test]
async fn it_notices_yanked_bytes_under_another_number() {
    let expected = "served a version that is not on offer";
    assert_review_notices(review::Sabotage::SparedTwin, expected).await;
}

#[tokio::test]
async fn it_notices_blocked_bytes_under_another_name() {
    let expected = "served a version that is not on offer";
    assert_review_notices(review::Sabotage::SparedCopy, expected).await;
}
