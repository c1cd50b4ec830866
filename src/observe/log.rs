//! The log on standard error: a line for each request, and the server's own notices.
//!
//! A thread of its own writes it in batches, so a request costs no system call and a reader
//! that stalls holds up no caller.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::diagnostic::Report;

const BATCH_DELAY: Duration = Duration::from_millis(10);
/// Past this backlog lines are counted and dropped.
const LARGEST_BACKLOG: usize = 8 << 20;
const LONGEST_FIELD: usize = 500;

#[derive(Default)]
pub struct Log {
    is_json: bool,
    is_silent: bool,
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
    pub fn start(is_json: bool) -> Arc<Self> {
        let log = Arc::new(Self {
            is_json,
            ..Self::default()
        });
        let writer = log.clone();
        std::thread::spawn(move || writer.write_forever());
        log
    }

    pub fn silent() -> Arc<Self> {
        Arc::new(Self {
            is_silent: true,
            ..Self::default()
        })
    }

    pub fn notice(&self, message: &str) {
        self.write(&self.notice_line(message));
    }

    pub fn warn(&self, message: &str) {
        self.notice(&format!("warning: {message}"));
    }

    pub fn diagnostics(&self, report: &Report) {
        match self.is_json {
            true => report
                .to_json()
                .into_iter()
                .for_each(|found| self.write(&json_line(found))),
            false => self.write(&report.to_text(&io::stderr())),
        }
    }

    /// A request's line. Fields without a value are left out.
    pub fn request(&self, fields: &[(&str, Option<&str>)], took: Duration) {
        let fields = fields.iter().filter_map(|(name, value)| {
            value.map(|value| (*name, &value[..value.floor_char_boundary(LONGEST_FIELD)]))
        });
        let micros = took.as_micros();
        if self.is_json {
            let mut line: Value = fields.collect();
            line["duration_ms"] = json!(micros as f64 / 1000.0);
            return self.write(&json_line(line));
        }
        let mut line = String::with_capacity(192);
        let _ = write!(line, "{:.3}", Timestamp::now());
        for (name, value) in fields {
            line.extend([" ", name, "="]);
            push_value(&mut line, value);
        }
        let _ = writeln!(line, " time={}.{:03}ms", micros / 1000, micros % 1000);
        self.write(&line);
    }

    fn notice_line(&self, message: &str) -> String {
        if self.is_json {
            json_line(json!({ "message": message }))
        } else {
            format!("{:.3} {message}\n", Timestamp::now())
        }
    }

    fn write(&self, text: &str) {
        let mut backlog = self.backlog.lock();
        if backlog.text.len() > LARGEST_BACKLOG {
            backlog.dropped += 1;
        } else if !self.is_silent {
            backlog.text.push_str(text);
            self.filled.notify_one();
        }
    }

    /// Waits, for a second at most, until all is written.
    pub fn flush(&self) {
        let is_pending = |backlog: &mut Backlog| backlog.being_written || !backlog.text.is_empty();
        self.drained
            .wait_while_for(&mut self.backlog.lock(), is_pending, Duration::from_secs(1));
    }

    fn write_forever(&self) {
        let mut batch = String::new();
        let mut backlog = self.backlog.lock();
        loop {
            self.filled
                .wait_while(&mut backlog, |backlog| backlog.text.is_empty());
            MutexGuard::unlocked(&mut backlog, || std::thread::sleep(BATCH_DELAY));
            std::mem::swap(&mut batch, &mut backlog.text);
            if let dropped @ 1.. = std::mem::take(&mut backlog.dropped) {
                batch += &self.notice_line(&format!(
                    "dropped {dropped} lines: standard error is read too slowly"
                ));
            }
            backlog.being_written = true;
            // With standard error closed there is nowhere left to complain.
            let _ = MutexGuard::unlocked(&mut backlog, || io::stderr().write_all(batch.as_bytes()));
            backlog.being_written = false;
            batch.clear();
            self.drained.notify_all();
        }
    }
}

fn json_line(mut fields: Value) -> String {
    fields["time"] = json!(format!("{:.3}", Timestamp::now()));
    format!("{fields}\n")
}

/// Quotes whatever could pass for another field or line.
pub fn push_value(line: &mut String, value: &str) {
    let is_plain =
        |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/' | '@' | '{' | '}');
    if !value.is_empty() && value.chars().all(is_plain) {
        line.push_str(value);
    } else if value.chars().all(|c| c == ' ' || is_plain(c)) {
        line.extend(["\"", value, "\""]);
    } else {
        let _ = write!(line, "{value:?}");
    }
}
