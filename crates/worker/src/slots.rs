//! Shares the worker's slots among hosts, so that a slow host cannot hold them all.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use headwater_protocol::work::GITHUB;
use tokio::sync::Notify;

/// A host may hold this many times what it leaves to all others.
pub(crate) const SHARE: u64 = 3;

/// Claims pause while this many leases wait for slots. One batch of head checks brings fewer.
const MOST_WAITING: usize = 128;

/// A host's name; `None` for this machine.
pub(crate) type Host = Option<String>;

/// One slot for each repository that is read at once.
pub(crate) struct Slots {
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    free: usize,
    hosts: BTreeMap<Host, Usage>,
    /// How many batches of head checks are under way.
    head_checks: usize,
}

#[derive(Default)]
struct Usage {
    held: usize,
    waiting: usize,
}

/// A lease's slot, or its place among those that wait for one. It is given back when dropped.
pub(crate) struct Slot {
    slots: Arc<Slots>,
    host: Host,
    is_held: bool,
}

/// Keeps GitHub full until it is dropped: its batches of head checks go one at a time.
pub(crate) struct HeadCheck {
    slots: Arc<Slots>,
}

impl State {
    fn has_room_for(&self, host: &Host) -> bool {
        match self.hosts.get(host).map_or(0, |usage| usage.held) {
            0 => self.free > 0,
            // The last slot is for a host that has none.
            held => self.free > 1 && held < self.free * SHARE as usize,
        }
    }

    fn full_hosts(&self) -> Vec<String> {
        let mut full = Vec::new();
        for (host, usage) in &self.hosts {
            if usage.waiting > 0 || !self.has_room_for(host) {
                full.extend(host.clone());
            }
        }
        if self.head_checks > 0 && !full.iter().any(|host| host == GITHUB) {
            full.push(GITHUB.into());
        }
        full
    }

    fn may_claim(&self) -> bool {
        let waiting: usize = self.hosts.values().map(|usage| usage.waiting).sum();
        self.free > 0 && waiting < MOST_WAITING
    }
}

impl Slots {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                free: count,
                hosts: BTreeMap::new(),
                head_checks: 0,
            }),
            changed: Notify::new(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts against `host` from this moment, whether or not a slot is free for it.
    pub fn request(self: &Arc<Self>, host: Host) -> Slot {
        self.state().hosts.entry(host.clone()).or_default().waiting += 1;
        let mut slot = Slot {
            slots: self.clone(),
            host,
            is_held: false,
        };
        slot.try_take();
        slot
    }

    pub fn start_head_check(self: &Arc<Self>) -> HeadCheck {
        self.state().head_checks += 1;
        HeadCheck {
            slots: self.clone(),
        }
    }

    /// Waits until a slot is free and the full hosts are `worth_a_claim`. Returns those hosts.
    pub async fn wait_to_claim(&self, worth_a_claim: impl Fn(&[String]) -> bool) -> Vec<String> {
        loop {
            let changed = self.changed.notified();
            let full_hosts = {
                let state = self.state();
                state.may_claim().then(|| state.full_hosts())
            };
            match full_hosts {
                Some(hosts) if worth_a_claim(&hosts) => return hosts,
                _ => changed.await,
            }
        }
    }
}

impl Slot {
    /// Waits until the host's share allows it.
    pub async fn take(&mut self) {
        let slots = self.slots.clone();
        loop {
            let changed = slots.changed.notified();
            if self.try_take() {
                return;
            }
            changed.await;
        }
    }

    fn try_take(&mut self) -> bool {
        let mut state = self.slots.state();
        if !self.is_held && state.has_room_for(&self.host) {
            state.free -= 1;
            let usage = state.hosts.entry(self.host.clone()).or_default();
            usage.waiting -= 1;
            usage.held += 1;
            self.is_held = true;
            // With no lease left waiting, the host may be full no longer.
            self.slots.changed.notify_waiters();
        }
        self.is_held
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.slots.state();
        state.free += usize::from(self.is_held);
        let usage = state.hosts.entry(self.host.clone()).or_default();
        if self.is_held {
            usage.held -= 1;
        } else {
            usage.waiting -= 1;
        }
        if usage.held + usage.waiting == 0 {
            state.hosts.remove(&self.host);
        }
        self.slots.changed.notify_waiters();
    }
}

impl Drop for HeadCheck {
    fn drop(&mut self) {
        self.slots.state().head_checks -= 1;
        self.slots.changed.notify_waiters();
    }
}
