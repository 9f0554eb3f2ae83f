//! Getting content in: sources, their tasks, and the intake that verifies what workers bring.
//!
//! Whatever changes a source, its task or its packages first locks the source's row.

mod announce;
mod backlog;
mod backoff;
mod check;
mod check_archives;
mod discovery;
mod external;
mod gate;
mod intake;
mod lane;
mod metrics;
mod package;
mod pause;
mod push;
mod run;
mod sarif;
mod schedule;
mod settings;
mod source;
mod status;
mod sweep;
mod sync;
mod task;
mod unpack;
mod upload;
mod verify;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::Result;
use headwater_store::Store;
use headwater_upstream::github::Github;
use tokio::sync::{Notify, watch};
pub use unpack::upload_too_large;

/// The longest that a call is held open waiting for something to happen.
const LONG_POLL: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Hub {
    store: Store,
    github: Arc<Github>,
    /// Wakes this process's waiters at once. Other processes find out by polling.
    changed: watch::Sender<()>,
    received: Arc<Notify>,
    /// Set while the intake keeps failing.
    intake_fault: watch::Sender<Option<headwater_protocol::Error>>,
}

impl Hub {
    pub fn new(store: Store, github: Github) -> Self {
        let github = Arc::new(github);
        Self {
            store,
            github,
            changed: watch::Sender::new(()),
            received: Arc::default(),
            intake_fault: watch::Sender::new(None),
        }
    }

    pub async fn is_ready(&self) -> Result<()> {
        settings::Settings::load(&mut self.store.db.read().await?).await?;
        Ok(self.store.objects.is_ready().await?)
    }

    /// The stable key of a repository on GitHub.
    fn identity(&self, repository: u64) -> String {
        format!("github:{}:{repository}", self.github.server.authority())
    }

    async fn commit(&self, tx: headwater_store::Tx) -> Result<()> {
        tx.commit().await?;
        self.changed.send_replace(());
        Ok(())
    }

    /// Repeats `look` after each change, and every `interval`, until it finds something or the time is up.
    async fn wait_for<T, F>(&self, interval: Duration, look: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let mut changes = self.changed.subscribe();
        let deadline = tokio::time::Instant::now() + LONG_POLL;
        loop {
            let found = look().await?;
            if found.is_some() || tokio::time::Instant::now() >= deadline {
                return Ok(found);
            }
            let _ = tokio::time::timeout(interval, changes.changed()).await;
        }
    }
}
