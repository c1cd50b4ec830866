//! Reads what a child process prints, with bounded memory and a bounded share of the processor.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout};

use super::mailbox::Mailbox;
use crate::sources::mcp::message::{EDGE_BYTES, Incoming, id_in_end, id_in_start};
use crate::sources::mcp::throttle::{TIME_PER_LINE, TIME_PER_MESSAGE, Throttle};

const BUFFER_BYTES: usize = 64 << 10;
/// A line of this size is always read, and a longer one only if a call would accept it.
const SHORT_LINE_BYTES: usize = 64 << 10;
/// A process whose line goes on for this much beyond every call's limit is ended.
const MAX_SKIPPED_BYTES: usize = 128 << 20;
/// More of the errors is kept than is shown, so that a secret at the cut is still recognized.
const KEPT_ERROR_BYTES: usize = 8 << 10;
const SHOWN_ERROR_BYTES: usize = 1000;

struct Reader<'a> {
    stdout: BufReader<ChildStdout>,
    mailbox: &'a Mailbox,
    throttle: Throttle,
}

/// The end of what a process has written to its standard error.
#[derive(Default)]
pub struct ErrorTail(Vec<u8>);

/// Passes each message to the call that it belongs to. It returns when the output ends.
pub async fn read_messages(stdout: ChildStdout, mailbox: &Mailbox, changes: &AtomicU64) {
    let mut reader = Reader {
        stdout: BufReader::with_capacity(BUFFER_BYTES, stdout),
        mailbox,
        throttle: Throttle::default(),
    };
    while let Some(line) = reader.next_line().await {
        let message = Incoming::parse(&line);
        let cost = match message {
            Some(_) => TIME_PER_MESSAGE,
            None => TIME_PER_LINE,
        };
        match message {
            Some(Incoming::Response(Some(id), response)) => {
                if mailbox.answer(id, line.len(), Some(response)) {
                    continue;
                }
            }
            Some(Incoming::Request(answer)) => mailbox.post_note(answer),
            Some(Incoming::Progress(id, update)) => mailbox.report(id, update),
            Some(Incoming::ListChanged) => _ = changes.fetch_add(1, Relaxed),
            Some(Incoming::Response(None, _) | Incoming::Other) | None => {}
        }
        reader.throttle.charge(line.len(), cost).await;
    }
}

impl Reader<'_> {
    /// A line that is too long for every call comes back empty.
    async fn next_line(&mut self) -> Option<Bytes> {
        let mut line = Vec::new();
        while !self.read_more(&mut line).await? {
            if line.len() > SHORT_LINE_BYTES && line.len() > self.mailbox.max_answer_bytes() {
                self.skip_rest(line).await?;
                return Some(Bytes::new());
            }
        }
        Some(line.into())
    }

    /// Fails the call that the line answers, if one of the line's ends names it.
    async fn skip_rest(&mut self, mut line: Vec<u8>) -> Option<()> {
        self.refuse(id_in_start(&line[..EDGE_BYTES]));
        let mut skipped = 0;
        let mut is_whole = false;
        self.throttle.charge(line.len(), Duration::ZERO).await;
        while !is_whole {
            line = line[line.len() - EDGE_BYTES..].to_vec();
            is_whole = self.read_more(&mut line).await?;
            skipped += line.len() - EDGE_BYTES;
            if skipped > MAX_SKIPPED_BYTES {
                self.mailbox.end("it has printed an endless line".into());
                return None;
            }
            self.throttle.charge(line.len(), TIME_PER_LINE).await;
        }
        self.refuse(id_in_end(&line[line.len() - EDGE_BYTES..]));
        Some(())
    }

    fn refuse(&self, id: Option<u64>) {
        if let Some(id) = id {
            self.mailbox.answer(id, usize::MAX, None);
        }
    }

    /// Adds what has arrived of the line, and returns whether the line is whole.
    async fn read_more(&mut self, line: &mut Vec<u8>) -> Option<bool> {
        let arrived = self.stdout.fill_buf().await.ok();
        let arrived = arrived.filter(|bytes| !bytes.is_empty())?;
        self.mailbox.note_output();
        let end = memchr::memchr(b'\n', arrived);
        let length = end.unwrap_or(arrived.len());
        line.extend(&arrived[..length]);
        self.stdout.consume(length + usize::from(end.is_some()));
        Some(end.is_some())
    }
}

impl ErrorTail {
    /// Returns when the stream ends.
    pub async fn follow(tail: &RefCell<Self>, mut stderr: ChildStderr) {
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut throttle = Throttle::default();
        while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
            tail.borrow_mut().push(&buffer[..length]);
            throttle.charge(length, TIME_PER_MESSAGE).await;
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
        let surplus = self.0.len().saturating_sub(KEPT_ERROR_BYTES);
        self.0.drain(..surplus);
    }

    /// Returns the end of a cause, on one line. It is empty if the process has printed no error.
    pub fn describe(&self, masked: impl Fn(&str) -> String) -> String {
        let text = masked(&String::from_utf8_lossy(&self.0));
        let start = text.ceil_char_boundary(text.len().saturating_sub(SHOWN_ERROR_BYTES));
        let lines = text[start..].lines().map(str::trim);
        let lines = Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" | ");
        match lines.replace(char::is_control, " ") {
            lines if lines.is_empty() => lines,
            lines => format!("; its last errors: {lines}"),
        }
    }
}
