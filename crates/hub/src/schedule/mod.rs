//! When each source is read, and by whom: tasks, lanes, quotas, the backlog, workers and the pause.

pub(crate) mod backlog;
pub(crate) mod gate;
pub(crate) mod lane;
pub(crate) mod next;
pub mod pause;
pub mod push;
pub(crate) mod quotas;
pub mod sync;
pub(crate) mod task;
pub(crate) mod team;
pub(crate) mod workers;
