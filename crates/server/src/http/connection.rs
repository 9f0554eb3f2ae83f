//! What a connection holds, and for how long its peer has kept the hub waiting.
//!
//! Time that the hub spends on a request never counts against the peer, so a long poll is safe.

use std::mem;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use headwater_core::Share;

use super::turns::Turn;

/// In bytes a second. A peer that is slower falls behind, so a trickle ends as a stall does.
const SLOWEST_PACE: f64 = 8192.0;

/// One connection's state, which its task writes and the listener reads.
pub(super) struct Connection {
    /// An IPv6 host can use any address of its /64 network, so only that part is kept.
    pub address: IpAddr,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// From a request's head until its reply has been handed to the socket's buffer.
    open_requests: u32,
    /// Set while there is no request, or only a part of its head.
    idle_since: Option<Instant>,
    queued_since: Option<Instant>,
    awaiting_body_since: Option<Instant>,
    awaiting_reader_since: Option<Instant>,
    /// The waits that have ended, less the time that the bytes moved have earned.
    behind: Duration,
    /// For the open request.
    held: Vec<Held>,
    /// For replies that are whole, but not yet written.
    held_until_written: Vec<Held>,
}

/// Something that a request keeps until the last byte of its reply is written.
pub(super) enum Held {
    Turn(Turn),
    Memory(#[expect(dead_code, reason = "it is only dropped")] Share),
}

/// Which way bytes move.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Request,
    Reply,
}

/// A connection at one moment, as the listener judges it.
pub(super) struct Standing {
    pub idle: Option<Duration>,
    /// How long its request has waited for a turn.
    pub queued: Option<Duration>,
    /// How far its peer is behind, if the hub is waiting for it in the middle of a request.
    pub stalled: Option<Duration>,
}

impl Connection {
    pub fn new(peer: IpAddr) -> Self {
        let address = match peer.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let state = State {
            idle_since: Some(Instant::now()),
            ..State::default()
        };
        Self {
            address,
            state: Mutex::new(state),
        }
    }

    pub fn begin_request(&self) {
        let mut state = self.state();
        state.open_requests += 1;
        state.idle_since = None;
    }

    pub fn end_request(&self) {
        let state = &mut *self.state();
        state.open_requests -= 1;
        state.held_until_written.append(&mut state.held);
    }

    /// All that the hub had to send is with the operating system.
    pub fn flushed(&self) {
        let mut state = self.state();
        if state.open_requests == 0 && state.idle_since.is_none() {
            state.idle_since = Some(Instant::now());
            state.behind = Duration::ZERO;
        }
        let released = mem::take(&mut state.held_until_written);
        drop(state);
        drop(released);
    }

    pub fn hold(&self, held: Held) {
        self.state().held.push(held);
    }

    /// Counts the connection as queued until `turn` is ready.
    pub async fn queue_for<T>(&self, turn: impl Future<Output = T>) -> T {
        self.state().queued_since = Some(Instant::now());
        let turn = turn.await;
        self.state().queued_since = None;
        turn
    }

    /// The hub can go no further until the peer sends or reads.
    pub fn wait_for_peer(&self, direction: Direction) {
        let mut state = self.state();
        state.since(direction).get_or_insert_with(Instant::now);
    }

    /// The wait for the peer is over, and `bytes` have moved.
    pub fn moved(&self, direction: Direction, bytes: usize) {
        let mut state = self.state();
        if let Some(since) = state.since(direction).take() {
            state.behind += since.elapsed();
        }
        if !state.behind.is_zero() {
            let earned = Duration::from_secs_f64(bytes as f64 / SLOWEST_PACE);
            state.behind = state.behind.saturating_sub(earned);
        }
    }

    pub fn has_unread_reply(&self) -> bool {
        self.state().awaiting_reader_since.is_some()
    }

    pub fn holds_a_wanted_turn(&self) -> bool {
        let state = self.state();
        let mut held = state.held.iter().chain(&state.held_until_written);
        held.any(|held| matches!(held, Held::Turn(turn) if turn.is_wanted()))
    }

    pub fn standing(&self, now: Instant) -> Standing {
        let state = self.state();
        let age = |since: Option<Instant>| since.map(|since| now.duration_since(since));
        let wait = age(state.awaiting_body_since).max(age(state.awaiting_reader_since));
        Standing {
            idle: age(state.idle_since),
            queued: age(state.queued_since),
            stalled: wait.map(|wait| wait + state.behind),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn since(&mut self, direction: Direction) -> &mut Option<Instant> {
        match direction {
            Direction::Request => &mut self.awaiting_body_since,
            Direction::Reply => &mut self.awaiting_reader_since,
        }
    }
}
