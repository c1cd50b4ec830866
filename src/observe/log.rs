//! The log on standard error: a line for each request, and the server's own notices.
//!
//! A dedicated thread writes the log in batches. So a request costs no system call, and a slow
//! reader of the log delays no caller.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::diagnostic::Report;

const BATCH_DELAY: Duration = Duration::from_millis(10);
/// When the buffer is larger than this, new lines are counted and dropped.
const MAX_BUFFER_BYTES: usize = 8 << 20;
const MAX_FIELD_BYTES: usize = 500;

/// The server's log, as text or as JSON lines.
#[derive(Default)]
pub struct Log {
    is_json: bool,
    is_silent: bool,
    buffer: Mutex<LogBuffer>,
    filled: Condvar,
    drained: Condvar,
}

#[derive(Default)]
struct LogBuffer {
    text: String,
    dropped_lines: u64,
    being_written: bool,
}

impl Log {
    /// Creates a log and starts the thread that writes it.
    pub fn start(is_json: bool) -> Arc<Self> {
        let log = Arc::new(Self {
            is_json,
            ..Self::default()
        });
        let writer = log.clone();
        std::thread::spawn(move || writer.write_forever());
        log
    }

    /// Creates a log that discards everything.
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
        if self.is_json {
            for diagnostic in report.to_json() {
                self.write(&json_line(diagnostic));
            }
        } else {
            self.write(&report.to_text(&io::stderr()));
        }
    }

    /// Logs one request. Fields without a value are left out.
    pub fn request(&self, fields: &[(&str, Option<&str>)], duration: Duration) {
        let fields = fields.iter().filter_map(|(name, value)| {
            value.map(|value| (*name, &value[..value.floor_char_boundary(MAX_FIELD_BYTES)]))
        });
        let micros = duration.as_micros();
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
        let mut buffer = self.buffer.lock();
        if buffer.text.len() > MAX_BUFFER_BYTES {
            buffer.dropped_lines += 1;
        } else if !self.is_silent {
            buffer.text.push_str(text);
            self.filled.notify_one();
        }
    }

    /// Waits until everything is written, but for at most one second.
    pub fn flush(&self) {
        let is_pending = |buffer: &mut LogBuffer| buffer.being_written || !buffer.text.is_empty();
        self.drained
            .wait_while_for(&mut self.buffer.lock(), is_pending, Duration::from_secs(1));
    }

    fn write_forever(&self) {
        let mut batch = String::new();
        let mut buffer = self.buffer.lock();
        loop {
            self.filled
                .wait_while(&mut buffer, |buffer| buffer.text.is_empty());
            MutexGuard::unlocked(&mut buffer, || std::thread::sleep(BATCH_DELAY));
            std::mem::swap(&mut batch, &mut buffer.text);
            let dropped_lines = std::mem::take(&mut buffer.dropped_lines);
            if dropped_lines > 0 {
                batch += &self.notice_line(&format!(
                    "dropped {dropped_lines} lines: standard error is read too slowly"
                ));
            }
            buffer.being_written = true;
            // If standard error is closed, there is nowhere to report that.
            let _ = MutexGuard::unlocked(&mut buffer, || io::stderr().write_all(batch.as_bytes()));
            buffer.being_written = false;
            batch.clear();
            self.drained.notify_all();
        }
    }
}

fn json_line(mut fields: Value) -> String {
    fields["time"] = json!(format!("{:.3}", Timestamp::now()));
    format!("{fields}\n")
}

/// Appends a field's value, in quotes if it could be mistaken for another field or line.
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
