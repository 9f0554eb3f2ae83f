//! Slow work for a process that goes on running: keeping search ready, so that no search has to
//! wait for it, and asking the identity provider about people.
//!
//! A hub serves well without this, so a failure here is logged and does not make it unready.

use std::time::Duration;

use headwater_core::Secret;
use headwater_protocol::Result;
use headwater_store::Store;
use strum::VariantArray;
use tokio::task::JoinSet;

use super::health::without_panic;
use super::settings::values::Settings;
use crate::catalogue::search::shelf::Shelf;
use crate::catalogue::search::{index, model, vectors};
use crate::jobs::runner;
use crate::waiting::{MINUTE, SECOND};

/// It ends when this is dropped.
#[must_use]
pub struct Warming {
    _tasks: JoinSet<()>,
}

/// Each has a task of its own, as a download or a catalogue's vectors can take many minutes.
pub fn start(store: &Store, oidc_secret: Option<Secret>) -> Warming {
    let mut tasks = JoinSet::new();
    tasks.spawn(repeat(store.clone(), renew_indexes, 10 * SECOND));
    tasks.spawn(repeat(store.clone(), load_model, MINUTE));
    let embed = |store| async move { runner::embed_due(&store, None).await };
    tasks.spawn(repeat(store.clone(), embed, SECOND));
    let recheck = move |store| {
        let secret = oidc_secret.clone();
        async move { runner::recheck_due(&store, secret.as_ref()).await }
    };
    tasks.spawn(repeat(store.clone(), recheck, SECOND));
    Warming { _tasks: tasks }
}

async fn repeat<F>(store: Store, step: impl Fn(Store) -> F, after_a_failure: Duration)
where
    F: Future<Output = Result<()>>,
{
    let mut last_failure = None;
    loop {
        let failure = without_panic(step(store.clone())).await.err();
        let failure = failure.map(|error| error.message);
        if let Some(message) = failure.as_ref().filter(|_| failure != last_failure) {
            tracing::warn!("{message}");
        }
        tokio::time::sleep(failure.as_ref().map_or(SECOND, |_| after_a_failure)).await;
        last_failure = failure;
    }
}

/// This also erases what another hub has purged.
async fn renew_indexes(store: Store) -> Result<()> {
    for &shelf in Shelf::VARIANTS {
        index::current(&store, shelf).await?;
    }
    Ok(())
}

/// Only one hub may have done the job that needed it, but each needs it for queries.
async fn load_model(store: Store) -> Result<()> {
    let settings = Settings::load(&mut store.db.read().await?).await?;
    let Some(name) = settings.search_model else {
        model::unload(&store).await;
        vectors::unload(&store).await;
        return Ok(());
    };
    let model = model::prepare(&store, &name).await?;
    vectors::current(&store, model.fingerprint())
        .await
        .map(drop)
}
