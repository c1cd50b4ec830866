//! The lines that wait to be written to a process, and the calls that wait for its answers.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce, oneshot};

use crate::call::{ProgressSender, ProgressUpdate};
use crate::sources::mcp::Response;

/// A process that does not read its input gets no more notifications and answers than this.
const MAX_QUEUED_NOTES: usize = 1024;
/// How long a write may go on in the process after its call has been given up.
const WRITE_GRACE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Mailbox {
    state: Mutex<State>,
    has_lines: Notify,
    /// This grows whenever the process prints to its standard output.
    outputs: AtomicU64,
    pub has_printed: Notify,
    has_missed_call: Notify,
    /// This is set, to the cause, when the process will answer nothing more.
    pub ended: SetOnce<String>,
}

#[derive(Default)]
struct State {
    /// Each line has the id of its call, if it has one. A call is unsent while its line is here.
    lines: VecDeque<(Option<u64>, Vec<u8>)>,
    calls: HashMap<u64, Waiter>,
    /// No line is written while this is set.
    is_held: bool,
    /// The call whose line is only partly written, and whether it is a write that was given up.
    unfinished: Option<(u64, bool)>,
    /// When a write that the process may be running was last given up.
    write_given_up: Option<Instant>,
    /// The value that `outputs` had from the start of a call until that call was given up.
    missed_at: Option<u64>,
}

/// A call that waits. If it is dropped, the process has ended.
pub struct Waiter {
    /// `None` stands for an answer that is too large.
    pub answer: oneshot::Sender<Option<Response>>,
    pub progress: Option<ProgressSender>,
    pub max_bytes: usize,
    pub writes: bool,
    /// The gateway reads lists for itself, and that must not keep a hung process alive.
    pub is_listing: bool,
    pub outputs_before: u64,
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
        let waiter = state.calls.remove(&id);
        if let Some(at) = state.lines.iter().position(|(it, _)| *it == Some(id)) {
            state.lines.remove(at);
            return false;
        }
        let Some(waiter) = waiter else {
            return true;
        };
        if state.unfinished == Some((id, false)) {
            state.unfinished = Some((id, waiter.writes));
        } else if waiter.writes {
            state.write_given_up = Some(Instant::now());
        }
        if waiter.outputs_before == self.outputs() {
            state.missed_at = Some(waiter.outputs_before);
            self.has_missed_call.notify_one();
        }
        true
    }

    /// The line before must have been written in full.
    pub async fn next_line(&self) -> (Option<u64>, Vec<u8>) {
        loop {
            if let Some(line) = self.state.lock().take_line() {
                return line;
            }
            self.has_lines.notified().await;
        }
    }

    /// Stops or resumes the writing of lines.
    pub fn hold(&self, is_held: bool) {
        self.state.lock().is_held = is_held;
        self.has_lines.notify_one();
    }

    /// Whether a call that the process may have got still waits, or a write still has its grace.
    pub fn may_be_working(&self) -> bool {
        let state = self.state.lock();
        let is_call = |waiter: &&Waiter| !waiter.is_listing;
        let queued = state.lines.iter();
        let unsent = queued.filter_map(|(id, _)| state.calls.get(id.as_ref()?));
        state.calls.values().filter(is_call).count() > unsent.filter(is_call).count()
            || (state.write_given_up).is_some_and(|at| at.elapsed() < WRITE_GRACE)
    }

    pub fn outputs(&self) -> u64 {
        self.outputs.load(SeqCst)
    }

    pub fn note_output(&self) {
        self.outputs.fetch_add(1, SeqCst);
        self.has_printed.notify_waiters();
    }

    /// Waits until a call has been given up, and the process has printed nothing since it began.
    pub async fn missed_call(&self) {
        while self.state.lock().missed_at != Some(self.outputs()) {
            self.has_missed_call.notified().await;
        }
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
            progress.send(update);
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

impl State {
    fn take_line(&mut self) -> Option<(Option<u64>, Vec<u8>)> {
        if let Some((_, true)) = self.unfinished.take() {
            self.write_given_up = Some(Instant::now());
        }
        let line = self.lines.pop_front_if(|_| !self.is_held)?;
        self.unfinished = line.0.map(|id| (id, false));
        Some(line)
    }
}
