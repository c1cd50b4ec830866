//! Makes the connections that move much data take turns, so that a small request never waits for
//! more than one of those turns.
//!
//! If they only yielded, a thousand of them would all be ahead of it in the worker's queue.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::sync::{mpsc, oneshot};

thread_local! {
    static QUEUE: mpsc::UnboundedSender<oneshot::Sender<()>> = start_queue();
}

fn start_queue() -> mpsc::UnboundedSender<oneshot::Sender<()>> {
    let (queue, mut waiting) = mpsc::unbounded_channel::<oneshot::Sender<()>>();
    tokio::task::spawn_local(async move {
        while let Some(next) = waiting.recv().await {
            let _ = next.send(());
            // The worker looks for new requests before it comes back here.
            tokio::task::yield_now().await;
        }
    });
    queue
}

/// Counts what a connection has moved in one direction without a pause.
#[derive(Default)]
pub struct Turn {
    moved: usize,
    next: Option<oneshot::Receiver<()>>,
}

impl Turn {
    /// Waits for the next turn, if this one has moved `max_bytes`.
    pub fn poll_go_on(&mut self, cx: &mut Context, max_bytes: usize) -> Poll<()> {
        if self.moved >= max_bytes {
            let next = self.next.get_or_insert_with(|| {
                let (start, started) = oneshot::channel();
                let _ = QUEUE.with(|queue| queue.send(start));
                started
            });
            let _ = ready!(Pin::new(next).poll(cx));
            self.restart();
        }
        Poll::Ready(())
    }

    pub fn count(&mut self, bytes: usize) {
        self.moved += bytes;
    }

    pub fn restart(&mut self) {
        *self = Self::default();
    }
}
