//! The log on standard error: a line for each request, and the server's own notices.
//!
//! A thread of its own writes it in batches, so a request costs no system call and a reader
//! that stalls holds up no caller.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::call::Failure;
use crate::plan::Caller;

const BATCH_DELAY: Duration = Duration::from_millis(10);
/// Past this backlog lines are counted and dropped.
const LARGEST_BACKLOG: usize = 8 << 20;
const LONGEST_FIELD: usize = 500;

#[derive(Default)]
pub struct Log {
    backlog: Mutex<Backlog>,
    filled: Condvar,
    drained: Condvar,
}

#[derive(Default)]
struct Backlog {
    text: String,
    dropped: u64,
    being_written: bool,
}

impl Log {
    pub(super) fn start() -> Arc<Self> {
        let log = Arc::<Self>::default();
        let writer = log.clone();
        std::thread::spawn(move || writer.write_forever());
        log
    }

    pub fn notice(&self, message: &str) {
        self.write(&format!("{:.3} {message}\n", Timestamp::now()));
    }

    pub fn write(&self, text: &str) {
        let mut backlog = self.backlog.lock();
        if backlog.text.len() > LARGEST_BACKLOG {
            backlog.dropped += 1;
        } else {
            backlog.text.push_str(text);
            self.filled.notify_one();
        }
    }

    /// Waits, for a second at most, until all is written.
    pub fn flush(&self) {
        let is_pending = |backlog: &mut Backlog| backlog.being_written || !backlog.text.is_empty();
        self.drained.wait_while_for(&mut self.backlog.lock(), is_pending, Duration::from_secs(1));
    }

    fn write_forever(&self) {
        let mut batch = String::new();
        let mut backlog = self.backlog.lock();
        loop {
            self.filled.wait_while(&mut backlog, |backlog| backlog.text.is_empty());
            MutexGuard::unlocked(&mut backlog, || std::thread::sleep(BATCH_DELAY));
            std::mem::swap(&mut batch, &mut backlog.text);
            if let dropped @ 1.. = std::mem::take(&mut backlog.dropped) {
                let _ = writeln!(
                    batch,
                    "{:.3} dropped {dropped} lines: standard error is read too slowly",
                    Timestamp::now()
                );
            }
            backlog.being_written = true;
            // With standard error closed there is nowhere left to complain.
            let _ = MutexGuard::unlocked(&mut backlog, || std::io::stderr().write_all(batch.as_bytes()));
            backlog.being_written = false;
            batch.clear();
            self.drained.notify_all();
        }
    }
}

/// One request's line. It is written when dropped, so a caller who leaves is logged too.
///
/// It has no field for arguments or headers, which is what keeps secrets out of the log.
pub struct Entry<'a> {
    log: &'a Log,
    started: Instant,
    pub caller: Option<Arc<Caller>>,
    pub route: Cow<'a, str>,
    pub rpc: Option<Cow<'a, str>>,
    pub tool: Option<Cow<'a, str>>,
    outcome: Option<&'static str>,
    cause: Option<String>,
}

impl<'a> Entry<'a> {
    pub fn begin(log: &'a Log) -> Self {
        let started = Instant::now();
        Self { log, started, caller: None, route: "".into(), rpc: None, tool: None, outcome: None, cause: None }
    }

    /// The first outcome stands: a tool that fails is still answered with HTTP 200.
    pub fn conclude(&mut self, outcome: &'static str) {
        self.outcome.get_or_insert(outcome);
    }

    pub fn succeed(&mut self) {
        self.conclude("ok");
    }

    pub fn fail(&mut self, failure: &Failure) {
        self.conclude(failure.code());
        self.cause = failure.cause().map(str::to_owned);
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let mut line = String::with_capacity(160);
        let _ = write!(line, "{:.3}", Timestamp::now());
        let fields = [
            ("caller", Some(self.caller.as_ref().and_then(|caller| caller.name.as_deref()).unwrap_or("-"))),
            ("route", Some(&*self.route)),
            ("rpc", self.rpc.as_deref()),
            ("tool", self.tool.as_deref()),
            ("outcome", Some(self.outcome.unwrap_or("ABANDONED"))),
            ("cause", self.cause.as_deref()),
        ];
        for (name, value) in fields.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            line.extend([" ", name, "="]);
            push_value(&mut line, &value[..value.floor_char_boundary(LONGEST_FIELD)]);
        }
        let micros = self.started.elapsed().as_micros();
        let _ = writeln!(line, " time={}.{:03}ms", micros / 1000, micros % 1000);
        self.log.write(&line);
    }
}

/// Quotes whatever could pass for another field or line.
fn push_value(line: &mut String, value: &str) {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/' | '@' | '{' | '}');
    if !value.is_empty() && value.chars().all(is_plain) {
        line.push_str(value);
    } else if value.chars().all(|c| c == ' ' || is_plain(c)) {
        line.extend(["\"", value, "\""]);
    } else {
        let _ = write!(line, "{value:?}");
    }
}
