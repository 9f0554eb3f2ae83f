//! The memory that a process may spend on work whose size its callers choose.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const KIB: u64 = 1 << 10;
/// With what a hub needs at rest, this keeps it under 256 MiB.
const DEFAULT_BYTES: u64 = 128 << 20;
/// How long a request waits for its share.
const PATIENCE: Duration = Duration::from_secs(10);

/// Memory that is taken before the work starts, and given back when it really ends.
#[derive(Clone, Debug)]
pub struct Budget {
    free_kib: Arc<Semaphore>,
    total_kib: u32,
}

/// A part of a [`Budget`], given back when it is dropped.
///
/// Move it into the thread or the body that holds the memory. A request that is abandoned drops
/// its future, but the work that it started goes on.
#[derive(Debug)]
#[must_use]
pub struct Share {
    _permit: OwnedSemaphorePermit,
}

/// The budget had no room in time.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the hub is busy")]
pub struct Busy;

impl Budget {
    pub fn new(bytes: u64) -> Self {
        let total_kib = u32::try_from(bytes / KIB).unwrap_or(u32::MAX);
        Self {
            free_kib: Arc::new(Semaphore::new(total_kib as usize)),
            total_kib,
        }
    }

    /// For a caller who is waiting, and can be told to come back.
    pub async fn request(&self, bytes: u64) -> Result<Share, Busy> {
        tokio::time::timeout(PATIENCE, self.wait_for(bytes))
            .await
            .map_err(|_| Busy)
    }

    /// For background work. What needs more than the whole budget takes all of it, and runs alone.
    pub async fn wait_for(&self, bytes: u64) -> Share {
        let kib = bytes.div_ceil(KIB).min(self.total_kib.into()) as u32;
        let permit = self.free_kib.clone().acquire_many_owned(kib).await;
        Share {
            _permit: permit.expect("the semaphore is never closed"),
        }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(DEFAULT_BYTES)
    }
}
