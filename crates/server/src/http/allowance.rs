//! The part of the budget that request bodies may hold.

use std::sync::Arc;
use std::time::Duration;

use headwater_core::{Budget, Busy, Share};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MOST_BYTES: u32 = 32 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

/// A body stays in memory while its handler runs, and the handler may ask the budget for more.
/// Bodies therefore get only so much of it together, and the rest is there for their handlers.
pub(super) struct Allowance {
    free_bytes: Arc<Semaphore>,
}

/// A share of the budget that counts against an [`Allowance`].
pub(crate) struct Payment {
    _share: Share,
    _allowed: OwnedSemaphorePermit,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            free_bytes: Arc::new(Semaphore::new(MOST_BYTES as usize)),
        }
    }
}

impl Allowance {
    /// What needs more than the allowance takes all of it, and runs alone.
    pub async fn pay(&self, budget: &Budget, bytes: u64) -> Result<Payment, Busy> {
        let bytes = bytes.min(MOST_BYTES.into());
        let allowed = self.free_bytes.clone().acquire_many_owned(bytes as u32);
        let Ok(Ok(allowed)) = tokio::time::timeout(PATIENCE, allowed).await else {
            return Err(Busy);
        };
        Ok(Payment {
            _share: budget.request(bytes).await?,
            _allowed: allowed,
        })
    }
}
