//! How many connections the hub keeps, and for how long it waits on one.

use std::io;
use std::time::Duration;

const MOST_CONNECTIONS: u64 = 2048;
/// For the database, git's pipes and the worker.
const OTHER_FILES: u64 = 256;
/// Its socket, and the file that it reads or writes.
const FILES_PER_CONNECTION: u64 = 2;

/// The limits on a hub's connections.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// One more than this takes the place of the one that has waited longest.
    pub connections: usize,
    /// How long a connection may go without a request's whole head.
    pub idle: Duration,
    /// How far a peer may fall behind in sending a body or reading a reply.
    pub stall: Duration,
    /// The same, while others wait for a turn or for memory that it may hold.
    pub crowded_stall: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: MOST_CONNECTIONS as usize,
            // A proxy should be the one to close an idle connection, and most do so after a minute.
            idle: Duration::from_secs(75),
            stall: Duration::from_secs(30),
            crowded_stall: Duration::from_secs(2),
        }
    }
}

impl Limits {
    /// Raises this process's soft limit on open files, and keeps the connections within it.
    pub fn for_this_process() -> io::Result<Self> {
        let wanted = MOST_CONNECTIONS * FILES_PER_CONNECTION + OTHER_FILES;
        let files = rlimit::increase_nofile_limit(wanted)?.min(wanted);
        let for_connections = files - OTHER_FILES.min(files / 2);
        Ok(Self {
            connections: (for_connections / FILES_PER_CONNECTION) as usize,
            ..Self::default()
        })
    }
}
