//! Wakes this process's waiters as soon as a transaction commits. Other processes poll.

use std::sync::Arc;

use tokio::sync::watch;

/// Something that can be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A task, a run or a package has moved on.
    Progress,
    /// An upload awaits verification.
    Uploads,
    /// A job was queued.
    Jobs,
}

#[derive(Clone, Default)]
pub(crate) struct Signals(Arc<[watch::Sender<()>; 3]>);

impl Signals {
    pub fn send(&self, topic: Topic) {
        self.0[topic as usize].send_replace(());
    }

    pub fn subscribe(&self, topic: Topic) -> watch::Receiver<()> {
        self.0[topic as usize].subscribe()
    }
}
