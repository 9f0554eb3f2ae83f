//! How long things wait.

use std::time::Duration;

use headwater_protocol::Result;
use headwater_store::{Store, Topic};
use tokio::time::{Instant, timeout};

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

/// The longest that a call is held open for something to happen.
const LONG_POLL: Duration = Duration::from_secs(10);

/// How long to wait after `failures` in a row: a minute, doubling up to six hours.
///
/// Up to a quarter is added at random, so that what failed together does not return together.
pub(crate) fn back_off(failures: u32) -> Duration {
    let doublings = failures.saturating_sub(1);
    let wait = MINUTE.saturating_mul(2u32.saturating_pow(doublings));
    wait.min(6 * HOUR).mul_f64(1.0 + fastrand::f64() / 4.0)
}

/// Repeats `look` until it finds something or the time is up.
///
/// It looks after each step that this process makes, and every `interval` for those of others.
pub(crate) async fn long_poll<T, F>(
    store: &Store,
    interval: Duration,
    look: impl Fn() -> F,
) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    let mut progress = store.db.subscribe(Topic::Progress);
    let deadline = Instant::now() + LONG_POLL;
    loop {
        let found = look().await?;
        if found.is_some() || Instant::now() >= deadline {
            return Ok(found);
        }
        let _ = timeout(interval, progress.changed()).await;
    }
}
