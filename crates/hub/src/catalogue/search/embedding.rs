//! The job that gives every live skill a vector.

use headwater_core::blocking;
use headwater_protocol::Result;
use headwater_search::{Model, Vector};
use headwater_store::{Store, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::shelf::Shelf;
use super::{index, model, vectors};
use crate::operations::settings::values::Settings;

const IN_A_BATCH: usize = 64;

#[derive(Deserialize)]
struct Summary {
    content: i64,
    name: String,
    description: String,
}

/// It goes on until none is left, or the model is turned off.
pub(crate) async fn make_vectors(store: &Store) -> Result<()> {
    loop {
        let settings = Settings::load(&mut store.db.read().await?).await?;
        let Some(name) = settings.search_model else {
            return Ok(());
        };
        let model = model::prepare(store, &name).await?;
        let summaries = some_without_a_vector(store, model.fingerprint()).await?;
        if summaries.is_empty() {
            return Ok(());
        }
        let fingerprint = model.fingerprint().to_owned();
        let made = blocking(move || embed(&model, &summaries)).await?;
        vectors::save(store, &fingerprint, &made).await?;
    }
}

/// They are chosen at random, so that several hubs share the work with no need to agree on it.
async fn some_without_a_vector(store: &Store, model: &str) -> Result<Vec<Summary>> {
    let live = index::current(store, Shelf::Live).await?;
    let lacking = vectors::current(store, model).await?.with(|known| {
        let lacking = live
            .entries()
            .filter(|one| !known.contains_key(&one.content));
        fastrand::choose_multiple(lacking.map(|entry| entry.id), IN_A_BATCH)
    });
    let query = "
        SELECT c.id AS content, i.name, c.description
        FROM skills k
        CROSS JOIN items i
        CROSS JOIN contents c
        WHERE k.id IN ({rows}) AND i.id = k.live_item AND c.id = i.content_id";
    let summaries: Vec<Summary> = store
        .db
        .read()
        .await?
        .all(sql!(query).list(lacking))
        .await?;
    Ok(summaries.into_iter().unique_by(|one| one.content).collect())
}

fn embed(model: &Model, summaries: &[Summary]) -> Result<Vec<(i64, Vector)>> {
    let embed_one = |one: &Summary| {
        let text = format!("{}: {}", one.name, one.description);
        Ok((one.content, model.embed(&text).map_err(model::failed)?))
    };
    summaries.iter().map(embed_one).collect()
}
