//! The disk that a worker may use. Only downloaded packs reach it: there is no checkout, and zips are
//! made in memory.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytesize::ByteSize;
use tokio::sync::Notify;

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
            workspaces: 24,
        }
    }
}

pub(crate) struct Disk {
    folder: PathBuf,
    capacity: Capacity,
    /// Each reservation's run and size.
    reserved: Mutex<Vec<(i64, u64)>>,
    freed: Notify,
}

/// Freed when dropped.
pub(crate) struct Reservation {
    disk: Arc<Disk>,
    run: i64,
    pub bytes: u64,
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

    /// Waits for `most` bytes, or as many of them as can ever be had. `None` if that is under `least`.
    pub async fn reserve(self: &Arc<Self>, run: i64, least: u64, most: u64) -> Option<Reservation> {
        loop {
            let freed = self.freed.notified();
            {
                let mut reserved = self.reserved.lock().unwrap_or_else(PoisonError::into_inner);
                let sum = |only: Option<i64>| {
                    reserved
                        .iter()
                        .filter(|one| only.is_none_or(|run| run == one.0))
                        .map(|one| one.1)
                        .sum::<u64>()
                };
                // What is reserved may not be written yet, so it is taken off the free space too.
                let limits = [
                    (self.capacity.total, sum(None)),
                    (self.free(), sum(None)),
                    (self.capacity.per_repository, sum(Some(run))),
                ];
                let available = limits
                    .iter()
                    .map(|(limit, used)| limit.saturating_sub(*used))
                    .min()
                    .unwrap_or(0);
                let bytes = available.min(most);
                if least > self.budget() || (reserved.is_empty() && bytes < least) {
                    return None;
                } else if bytes == most.min(self.budget()) || reserved.is_empty() {
                    reserved.push((run, bytes));
                    return Some(Reservation {
                        disk: self.clone(),
                        run,
                        bytes,
                    });
                }
            }
            freed.await;
        }
    }

    /// Says with numbers why something does not fit.
    pub fn shortage(&self, what: &str) -> String {
        let Capacity {
            total,
            per_repository,
            min_free,
            ..
        } = self.capacity;
        let [room, total, each, min_free] = [
            self.budget().min(self.free()),
            total,
            per_repository,
            min_free,
        ]
        .map(ByteSize);
        format!(
            "capacity blocked: {what}, and the worker has {room} for it \
             (--repository-budget {each}, --disk-budget {total}, --min-free {min_free})"
        )
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut reserved = self
            .disk
            .reserved
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = reserved
            .iter()
            .position(|one| *one == (self.run, self.bytes))
        {
            reserved.swap_remove(place);
        }
        self.disk.freed.notify_waiters();
    }
}
