//! Ranks one shelf for one caller. Every kind of search goes through here.

use std::sync::Arc;
use std::time::Duration;

use headwater_access::Caller;
use headwater_core::blocking;
use headwater_protocol::api::cut_query;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_search::{Entry, Query, Ranking, Snapshot, Vector};
use headwater_store::Store;

use super::index::{self, failed};
use super::model;
use super::reach::Reach;
use super::shelf::Shelf;
use super::vectors::{self, Vectors};
use crate::operations::settings::values::Settings;

/// How long a call over the network waits for an index that is being made.
const PATIENCE: Duration = Duration::from_secs(20);

/// What the search model added to a ranking.
pub(in crate::catalogue) enum Meaning {
    /// None is set, or there is nothing to use it for.
    Unused,
    Unavailable(Error),
    Used {
        without_a_vector: usize,
    },
}

/// A query, and where to look.
pub(in crate::catalogue) struct Search<'a> {
    pub caller: &'a Caller,
    pub typed: &'a str,
    pub shelf: Shelf,
    pub reach: Reach,
}

impl Search<'_> {
    /// `take` runs on a thread that may block.
    pub async fn rank<T: Send + 'static>(
        self,
        store: &Store,
        take: impl FnOnce(Ranking) -> headwater_search::Result<T> + Send + 'static,
    ) -> Result<(T, Meaning)> {
        let typed = cut_query(self.typed);
        let query = Query::parse(typed);
        let snapshot = self.snapshot(store).await?;
        let mut meaning = Meaning::Unused;
        let mut vectors = None;
        if self.shelf == Shelf::Live && !query.is_empty() {
            match vectors_for(store, typed).await {
                Ok(found) => vectors = found,
                Err(cause) => meaning = Meaning::Unavailable(cause),
            }
        }
        let share = store.budget.request(snapshot.memory_to_rank()).await?;
        let reach = self.reach;
        let ranked = blocking(move || {
            let _share = share;
            let includes = |entry: &Entry| reach.includes(entry);
            let Some((wanted, all)) = vectors else {
                return Ok((
                    take(Ranking::by_words(&snapshot, &query, includes)?)?,
                    meaning,
                ));
            };
            let similarities = all.similarities_to(&wanted);
            let similarity = |entry: &Entry| similarities.get(&entry.content).copied();
            let (ranking, without_a_vector) =
                Ranking::by_words_and_meaning(&snapshot, &query, includes, similarity)?;
            take(ranking).map(|taken| (taken, Meaning::Used { without_a_vector }))
        });
        ranked.await.map_err(failed)
    }

    async fn snapshot(&self, store: &Store) -> Result<Arc<Snapshot>> {
        let current = index::current(store, self.shelf);
        if self.caller.is_local() {
            return current.await;
        }
        tokio::time::timeout(PATIENCE, current).await.map_err(|_| {
            ErrorKind::Throttled
                .error("the hub is still making its search index")
                .retry_after(Duration::from_secs(5))
        })?
    }
}

/// The query's vector and the skills', if a model is set.
async fn vectors_for(store: &Store, typed: &str) -> Result<Option<(Vector, Arc<Vectors>)>> {
    let settings = Settings::load(&mut store.db.read().await?).await?;
    let Some(name) = settings.search_model else {
        return Ok(None);
    };
    let model = model::if_ready(store, &name).await?;
    let all = vectors::current(store, model.fingerprint()).await?;
    let typed = typed.to_owned();
    let wanted = blocking(move || model.embed(&typed)).await;
    Ok(Some((wanted.map_err(model::failed)?, all)))
}
