//! The memory that a process may spend on work whose size its callers choose.
//!
//! Waiters are served in order, so a large one holds up all that come after it. A quarter of the
//! budget is therefore kept for small requests, and background work queues by itself for half.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const KIB: u64 = 1 << 10;
/// With what a hub needs at rest, this keeps it under 256 MiB.
const DEFAULT_BYTES: u64 = 128 << 20;
/// How long a request waits for its share.
const PATIENCE: Duration = Duration::from_secs(10);

/// Memory that is taken before the work starts, and given back when it really ends.
///
/// Never wait for a share while holding one: if all holders did, none could go on.
#[derive(Clone, Debug)]
pub struct Budget {
    /// Only for requests of at most `largest_small` bytes.
    reserve: Pool,
    largest_small: u64,
    common: Pool,
    /// How much of the common pool background work may hold or wait for.
    background: Pool,
}

/// A part of a [`Budget`], given back when it is dropped.
///
/// Move it into the thread or the body that holds the memory. A request that is abandoned drops
/// its future, but the work that it started goes on.
#[derive(Debug)]
#[must_use]
pub struct Share {
    _memory: OwnedSemaphorePermit,
    _background: Option<OwnedSemaphorePermit>,
}

/// The budget had no room in time.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the hub is busy")]
pub struct Busy;

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Self {
            reserve: Pool::new(bytes / 4),
            largest_small: bytes / 32,
            common: Pool::new(bytes - bytes / 4),
            background: Pool::new(bytes / 2),
        }
    }

    /// For a caller who is waiting, and can be told to come back.
    pub async fn request(&self, bytes: u64) -> Result<Share, Busy> {
        let take = async {
            tokio::select! {
                biased;
                memory = self.reserve.take(bytes), if bytes <= self.largest_small => memory,
                memory = self.common.take(bytes) => memory,
            }
        };
        let memory = tokio::time::timeout(PATIENCE, take).await;
        Ok(Share {
            _memory: memory.map_err(|_| Busy)?,
            _background: None,
        })
    }

    /// For background work. What needs more than there is runs beside small requests only.
    pub async fn wait_for(&self, bytes: u64) -> Share {
        let background = self.background.take(bytes).await;
        Share {
            _memory: self.common.take(bytes).await,
            _background: Some(background),
        }
    }

    /// As [`Self::wait_for`], on a thread that may block.
    pub fn wait_blocking(&self, bytes: u64) -> Share {
        tokio::runtime::Handle::current().block_on(self.wait_for(bytes))
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(DEFAULT_BYTES)
    }
}

/// Bytes that are handed out in the order in which they were asked for.
#[derive(Clone, Debug)]
struct Pool {
    free_kib: Arc<Semaphore>,
    total_kib: u32,
}

impl Pool {
    fn new(bytes: u64) -> Self {
        let total_kib = u32::try_from(bytes / KIB).unwrap_or(u32::MAX);
        Self {
            free_kib: Arc::new(Semaphore::new(total_kib as usize)),
            total_kib,
        }
    }

    async fn take(&self, bytes: u64) -> OwnedSemaphorePermit {
        let kib = bytes.div_ceil(KIB).min(self.total_kib.into()) as u32;
        let permit = self.free_kib.clone().acquire_many_owned(kib).await;
        permit.expect("the semaphore is never closed")
    }
}
