//! What a running call tells its caller about how far it has come.

use tokio::sync::mpsc;

/// The most updates that wait for a slow caller.
const QUEUE_LENGTH: usize = 32;

pub struct ProgressUpdate {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// Carries updates towards the caller.
#[derive(Clone)]
pub struct ProgressSender(mpsc::Sender<ProgressUpdate>);

impl ProgressSender {
    pub fn channel() -> (Self, mpsc::Receiver<ProgressUpdate>) {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        (Self(sender), receiver)
    }

    /// Drops the update if the queue is full, so that a slow caller never delays a write.
    pub fn send(&self, update: ProgressUpdate) {
        let _ = self.0.try_send(update);
    }
}
