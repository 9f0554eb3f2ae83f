//! How much of one kind of work a caller may have going at once.
//!
//! Each caller has a queue for each route, so a flood fills only its own. All anonymous callers
//! behind a proxy count as one. The newest waiter therefore goes first: a flood that came earlier
//! does not stand in the way of whoever comes next.

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use headwater_core::Busy;
use tokio::sync::oneshot;

/// With a wait for the budget after it, this is still within what clients wait for a reply.
const PATIENCE: Duration = Duration::from_secs(20);

/// A kind of work, and how many turns at it there are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Queue {
    pub name: Cow<'static, str>,
    pub turns: usize,
}

impl Queue {
    pub const fn new(name: &'static str, turns: usize) -> Self {
        Self {
            name: Cow::Borrowed(name),
            turns,
        }
    }
}

/// Who shares the turns of a [`Queue`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Among {
    Everyone,
    User(String),
    Address(IpAddr),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    queue: Queue,
    among: Among,
}

/// The queues that are in use.
#[derive(Default)]
pub(super) struct Turns {
    lines: Mutex<HashMap<Key, Line>>,
}

#[derive(Default)]
struct Line {
    taken: usize,
    waiters: Vec<oneshot::Sender<Turn>>,
}

/// Leave to go ahead. It passes to a waiter when it is dropped.
pub(super) struct Turn {
    turns: Arc<Turns>,
    key: Key,
}

impl Turns {
    pub async fn take(self: &Arc<Self>, queue: Queue, among: Among) -> Result<Turn, Busy> {
        let key = Key { queue, among };
        let passed_on = {
            let mut lines = self.lines();
            let line = lines.entry(key.clone()).or_default();
            if line.taken < key.queue.turns {
                line.taken += 1;
                let turns = self.clone();
                return Ok(Turn { turns, key });
            }
            let (waiter, passed_on) = oneshot::channel();
            line.waiters.retain(|waiter| !waiter.is_closed());
            line.waiters.push(waiter);
            passed_on
        };
        match tokio::time::timeout(PATIENCE, passed_on).await {
            Ok(Ok(turn)) => Ok(turn),
            _ => Err(Busy),
        }
    }

    /// With nobody waiting, the turn is free again.
    fn next_waiter(&self, key: &Key) -> Option<oneshot::Sender<Turn>> {
        let mut lines = self.lines();
        let line = lines.get_mut(key)?;
        while let Some(waiter) = line.waiters.pop() {
            if !waiter.is_closed() {
                return Some(waiter);
            }
        }
        line.taken -= 1;
        if line.taken == 0 {
            lines.remove(key);
        }
        None
    }

    fn lines(&self) -> MutexGuard<'_, HashMap<Key, Line>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn {
    /// Whether a request is waiting for it.
    pub fn is_wanted(&self) -> bool {
        let lines = self.turns.lines();
        let mut waiters = lines
            .get(&self.key)
            .into_iter()
            .flat_map(|line| &line.waiters);
        waiters.any(|waiter| !waiter.is_closed())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(waiter) = self.turns.next_waiter(&self.key) {
            // If the waiter has just left, this turn is dropped too, and so goes to the next.
            let _ = waiter.send(Self {
                turns: self.turns.clone(),
                key: self.key.clone(),
            });
        }
    }
}
