//! The lines that wait to be written to a process, and the calls that wait for its answers.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce, mpsc, oneshot};

use crate::call::ProgressUpdate;
use crate::sources::mcp::Response;

/// A process that does not read its input gets no more notifications and answers than this.
const MAX_QUEUED_NOTES: usize = 1024;

#[derive(Default)]
pub struct Mailbox {
    state: Mutex<State>,
    has_lines: Notify,
    /// This is set, to the cause, when the process will answer nothing more.
    pub ended: SetOnce<String>,
}

#[derive(Default)]
struct State {
    /// Each line has the id of its call, if it has one. A call is unsent while its line is here.
    lines: VecDeque<(Option<u64>, Vec<u8>)>,
    calls: HashMap<u64, Waiter>,
}

/// A call that waits. If it is dropped, the process has ended.
pub struct Waiter {
    /// `None` stands for an answer that is too large.
    pub answer: oneshot::Sender<Option<Response>>,
    pub progress: Option<mpsc::Sender<ProgressUpdate>>,
    pub max_bytes: usize,
}

impl Mailbox {
    pub fn post_call(&self, id: u64, mut line: Vec<u8>, waiter: Waiter) {
        line.push(b'\n');
        let mut state = self.state.lock();
        state.lines.push_back((Some(id), line));
        if !self.ended.initialized() {
            state.calls.insert(id, waiter);
        }
        drop(state);
        self.has_lines.notify_one();
    }

    /// Queues a message that no call waits on.
    pub fn post_note(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        let mut state = self.state.lock();
        if state.lines.len() < state.calls.len() + MAX_QUEUED_NOTES {
            state.lines.push_back((None, line));
            self.has_lines.notify_one();
        }
    }

    /// Forgets a call, and returns whether the process may have got it.
    pub fn withdraw(&self, id: u64) -> bool {
        let mut state = self.state.lock();
        state.calls.remove(&id);
        let position = state.lines.iter().position(|(it, _)| *it == Some(id));
        position.and_then(|at| state.lines.remove(at)).is_none()
    }

    pub async fn next_line(&self) -> (Option<u64>, Vec<u8>) {
        loop {
            if let Some(line) = self.state.lock().lines.pop_front() {
                return line;
            }
            self.has_lines.notified().await;
        }
    }

    /// Whether any call waits whose line the process may have got.
    pub fn awaits_answer(&self) -> bool {
        let state = self.state.lock();
        let unsent = state.lines.iter().filter(|(id, _)| id.is_some()).count();
        state.calls.len() > unsent
    }

    /// Takes back a call of which no byte could be written.
    pub fn mark_unsent(&self, id: u64) {
        self.state.lock().lines.push_front((Some(id), Vec::new()));
    }

    /// `size` is that of the whole message. It returns whether a call was waiting.
    pub fn answer(&self, id: u64, size: usize, response: Option<Response>) -> bool {
        let Some(waiter) = self.state.lock().calls.remove(&id) else {
            return false;
        };
        let response = response.filter(|_| size <= waiter.max_bytes);
        waiter.answer.send(response).is_ok()
    }

    /// Drops the update if its call is not keeping up.
    pub fn report(&self, id: u64, update: ProgressUpdate) {
        let state = self.state.lock();
        if let Some(progress) = state.calls.get(&id).and_then(|it| it.progress.as_ref()) {
            let _ = progress.try_send(update);
        }
    }

    /// Returns the size of the largest answer that any call would accept now.
    pub fn max_answer_bytes(&self) -> usize {
        let state = self.state.lock();
        let limits = state.calls.values().map(|waiter| waiter.max_bytes);
        limits.max().unwrap_or_default()
    }

    /// Fails every waiting call at once. The first cause stays.
    pub fn end(&self, cause: String) {
        let mut state = self.state.lock();
        let _ = self.ended.set(cause);
        state.calls.clear();
    }
}
