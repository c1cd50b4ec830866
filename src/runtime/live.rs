//! The snapshot that is being served, and notifications of its changes.

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::watch;

use super::Snapshot;

/// The current snapshot, which a reload replaces atomically.
pub struct LiveSnapshot {
    current: ArcSwap<Snapshot>,
    /// This is also sent, unchanged, at each reload. Sending never waits for a receiver.
    is_stopping: watch::Sender<bool>,
}

impl LiveSnapshot {
    pub fn new(snapshot: Snapshot) -> Arc<Self> {
        Arc::new(Self {
            current: ArcSwap::from_pointee(snapshot),
            is_stopping: watch::Sender::new(false),
        })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.current.load_full()
    }

    pub fn replace(&self, snapshot: Arc<Snapshot>) {
        self.current.store(snapshot);
        self.is_stopping.send_modify(|_| {});
    }

    pub fn stop(&self) {
        self.is_stopping.send_replace(true);
    }

    /// Returns a receiver that wakes at each reload. Its value becomes `true` when the process is
    /// stopping.
    pub fn changes(&self) -> watch::Receiver<bool> {
        self.is_stopping.subscribe()
    }
}
