//! When each token was last used. It is written behind the request, which may only be reading.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_store::{Store, sql};

/// How long the token of a login lasts unused.
pub(crate) const LOGIN_LASTS: Duration = Duration::from_secs(90 * 24 * 3600);
/// A token costs one write in this time, however busy it is.
const PRECISION: Duration = Duration::from_secs(60);

/// The uses that are being written, by the token's id.
#[derive(Default)]
struct Unwritten(Mutex<HashMap<i64, Time>>);

impl Unwritten {
    fn lock(&self) -> MutexGuard<'_, HashMap<i64, Time>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Notes that the token is being used now. `written` is the last use that the database has.
pub(crate) fn note(store: &Store, token: i64, written: Option<Time>) {
    let now = store.clock.now();
    let is_recent = |at: Time| now.since(at).max(at.since(now)) < PRECISION;
    if written.is_some_and(is_recent) {
        return;
    }
    let unwritten = store.kept::<Unwritten>();
    if unwritten.lock().insert(token, now).is_none() {
        tokio::spawn(write_latest(store.clone(), token, now));
    }
}

/// Goes on until no use has come that is later by more than the precision.
async fn write_latest(store: Store, token: i64, mut at: Time) {
    let unwritten = store.kept::<Unwritten>();
    loop {
        if let Err(error) = write(&store, token, at).await {
            tracing::warn!("the use of token {token} was not recorded: {error}");
        }
        let mut uses = unwritten.lock();
        match uses
            .get(&token)
            .filter(|latest| latest.since(at) >= PRECISION)
        {
            Some(latest) => at = *latest,
            None => {
                uses.remove(&token);
                return;
            }
        }
    }
}

/// Take this before reading the database, so that no use falls between the two.
pub(crate) fn unwritten(store: &Store) -> HashMap<i64, Time> {
    store.kept::<Unwritten>().lock().clone()
}

async fn write(store: &Store, token: i64, at: Time) -> Result<()> {
    let update = "
        UPDATE tokens
        SET last_used_at = $2, expires_at = CASE kind WHEN 'login' THEN $3 ELSE expires_at END
        WHERE id = $1";
    let mut tx = store.db.begin().await?;
    tx.execute(sql!(update, token, at, at + LOGIN_LASTS))
        .await?;
    Ok(tx.commit().await?)
}
