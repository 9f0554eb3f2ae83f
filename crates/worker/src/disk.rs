//! The disk that a worker may use. Only downloaded packs reach it: there is no checkout, and zips
//! are made in memory.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;
use tokio::sync::Notify;

use crate::slots::{Host, SHARE};

/// How much disk a worker may use, and how much it does at once.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub total: u64,
    pub per_repository: u64,
    /// What is left to the rest of the system.
    pub min_free: u64,
    /// How many repositories are read at once.
    pub workspaces: usize,
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            total: 4 << 30,
            per_repository: 2 << 30,
            min_free: 100 << 20,
            workspaces: 32,
        }
    }
}

/// Hands out room for downloads before they start.
pub(crate) struct Disk {
    folder: PathBuf,
    capacity: Capacity,
    reserved: Mutex<Vec<Reserved>>,
    freed: Notify,
}

/// Whose budgets a reservation counts against.
#[derive(Clone, PartialEq)]
pub(crate) struct Holder {
    pub run: i64,
    pub host: Host,
}

#[derive(Clone, PartialEq)]
struct Reserved {
    holder: Holder,
    bytes: u64,
}

/// Room for one download. It is freed when dropped.
pub(crate) struct Reservation {
    disk: Arc<Disk>,
    reserved: Reserved,
}

impl Disk {
    pub fn new(folder: &Path, capacity: Capacity) -> Arc<Self> {
        Arc::new(Self {
            folder: folder.into(),
            capacity,
            reserved: Mutex::default(),
            freed: Notify::new(),
        })
    }

    fn free(&self) -> u64 {
        #[cfg(unix)]
        if let Ok(system) = rustix::fs::statvfs(&self.folder) {
            return system
                .f_bavail
                .saturating_mul(system.f_frsize)
                .saturating_sub(self.capacity.min_free);
        }
        u64::MAX
    }

    fn budget(&self) -> u64 {
        self.capacity.total.min(self.capacity.per_repository)
    }

    /// The most that one repository can have, as far as can be told now.
    pub fn room(&self) -> u64 {
        // Free space is rounded down, or every byte freed would look like a reason to try again.
        let free = self.free();
        let coarse = free.checked_ilog2().map_or(0, |top| {
            free >> top.saturating_sub(3) << top.saturating_sub(3)
        });
        self.budget().min(coarse)
    }

    fn reserved(&self) -> MutexGuard<'_, Vec<Reserved>> {
        self.reserved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for `most` bytes, or as many as can ever be had. `None` if that is under `least`.
    pub async fn reserve(
        self: &Arc<Self>,
        holder: &Holder,
        least: u64,
        most: u64,
    ) -> Option<Reservation> {
        if least > self.budget() {
            return None;
        }
        loop {
            let freed = self.freed.notified();
            {
                let mut all = self.reserved();
                let bytes = self.available(&all, holder).min(most);
                // With nothing reserved, waiting would bring no more.
                if all.is_empty() && bytes < least {
                    return None;
                }
                if all.is_empty() || bytes == most.min(self.budget()) {
                    let reserved = Reserved {
                        holder: holder.clone(),
                        bytes,
                    };
                    all.push(reserved.clone());
                    return Some(Reservation {
                        disk: self.clone(),
                        reserved,
                    });
                }
            }
            freed.await;
        }
    }

    /// The most that `holder` can be given now.
    fn available(&self, all: &[Reserved], holder: &Holder) -> u64 {
        let sum = |counts: &dyn Fn(&Holder) -> bool| -> u64 {
            let counted = all.iter().filter(|one| counts(&one.holder));
            counted.map(|one| one.bytes).sum()
        };
        let of_run = sum(&|other| other.run == holder.run);
        let of_host = sum(&|other| other.host == holder.host);
        // What is reserved may not be written yet, so it is taken off the free space too.
        let unreserved = self
            .capacity
            .total
            .min(self.free())
            .saturating_sub(sum(&|_| true));
        let for_host = match of_host {
            0 => unreserved,
            // The host then holds no more than its share times what stays unreserved.
            _ => unreserved.saturating_mul(SHARE).saturating_sub(of_host) / (SHARE + 1),
        };
        for_host.min(self.capacity.per_repository.saturating_sub(of_run))
    }

    /// Says with numbers why something does not fit.
    pub fn shortage(&self, what: &str) -> String {
        format!(
            "capacity blocked: {what}, and the worker has {} for it \
             (--repository-budget {}, --disk-budget {}, --min-free {})",
            ByteSize(self.budget().min(self.free())),
            ByteSize(self.capacity.per_repository),
            ByteSize(self.capacity.total),
            ByteSize(self.capacity.min_free),
        )
    }
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.reserved.bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut all = self.disk.reserved();
        if let Some(place) = all.iter().position(|one| *one == self.reserved) {
            all.swap_remove(place);
        }
        self.disk.freed.notify_waiters();
    }
}
