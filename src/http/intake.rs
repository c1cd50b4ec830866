//! Decides how far a connection may be read.
//!
//! actix-web reads up to 128 KiB ahead on each connection, before anyone knows who is calling. A few
//! thousand connections would fill the memory that way, so the socket asks here first.

use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use actix_web::web::Payload;

use crate::memory::{Account, BUDGET, Holder, SMALL_BYTES};
use crate::runtime::LiveSnapshot;

/// TLS gives up a head only with the whole of its record, which may have 16 KiB of the body.
const MAX_SHORT_HEAD_BYTES: usize = 2 * SMALL_BYTES;
const MAX_BUFFERED_BYTES: usize = 128 << 10;

/// What a connection's socket and its requests share.
#[derive(Default)]
pub struct Intake {
    phase: Cell<Phase>,
    /// What has been read in this phase.
    read_ahead: Cell<usize>,
    /// The connection keeps this, as it keeps the buffer that has grown.
    long_heads: OnceCell<Account>,
    paused: Cell<Option<Waker>>,
    refused_body: Cell<Option<Payload>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Phase {
    /// No request is being handled, so what arrives is the head of the next one.
    #[default]
    Head,
    /// A request is being handled, and is not reading its body.
    Working,
    /// A request is reading its body, and counts it itself.
    Body,
    /// The connection is about to close. What arrives is dropped, so that the caller can finish
    /// sending and read the refusal.
    Closing,
}

impl Intake {
    pub fn phase(&self) -> Phase {
        self.phase.get()
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.set(phase);
        self.read_ahead.set(0);
        if let Some(socket) = self.paused.take() {
            socket.wake();
        }
    }

    /// actix-web would read a dropped chunked body to its end, which need never come. While the body
    /// is kept, it closes the connection instead.
    pub fn close_with_unread(&self, body: Payload) {
        self.refused_body.set(Some(body));
        self.enter(Phase::Closing);
    }

    pub fn holds_memory(&self) -> bool {
        self.long_heads.get().is_some()
    }

    pub fn count(&self, bytes: usize) {
        self.read_ahead.set(self.read_ahead.get() + bytes);
    }

    /// Fails if a head is long, and the budget has no room for it.
    pub fn poll_may_read(&self, cx: &Context, live: &Arc<LiveSnapshot>) -> Poll<io::Result<()>> {
        let read_ahead = self.read_ahead.get();
        match self.phase() {
            Phase::Working if read_ahead >= SMALL_BYTES => {
                self.paused.set(Some(cx.waker().clone()));
                Poll::Pending
            }
            Phase::Head if read_ahead >= MAX_SHORT_HEAD_BYTES => {
                let open = || {
                    let budget_size = live.snapshot().plan.memory;
                    Account::open(&BUDGET, budget_size, Holder::Connections)
                };
                // The next read may double the buffer.
                let buffer = 2 * read_ahead.min(MAX_BUFFERED_BYTES);
                let taken = self.long_heads.get_or_init(open).take_up_to(buffer);
                Poll::Ready(taken.map_err(|_| io::ErrorKind::OutOfMemory.into()))
            }
            _ => Poll::Ready(Ok(())),
        }
    }
}
