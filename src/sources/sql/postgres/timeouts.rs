//! Makes the server itself end a transaction whose gateway has gone silent.
//!
//! The settings are local to the transaction, so they work behind a pooler.

use std::time::{Duration, Instant};

use super::error::Error;
use super::wire::Wire;
use crate::plan::Deadline;
use crate::sources::sql::link::silence_limit;

const IDLE: &str = "idle_in_transaction_session_timeout";
const STATEMENT: &str = "statement_timeout";
/// The server counts the idle time from the last statement, so the limit is corrected as the
/// deadline comes nearer.
const PRECISION: Duration = Duration::from_millis(500);

/// This follows another query in one message. It fails on a server that has no such settings.
pub fn probe() -> String {
    let set = |name| {
        format!("pg_catalog.set_config('{name}', pg_catalog.current_setting('{name}'), true)")
    };
    format!("SELECT {}, {}", set(IDLE), set(STATEMENT))
}

pub struct Timeouts {
    /// The session's own settings. The gateway only shortens them.
    max_idle: Duration,
    max_statement: Duration,
    /// The latest end that a job of the open transaction has needed, and the limit that was set.
    current: Option<(Instant, Duration)>,
}

impl Timeouts {
    /// Reads the answer to [`probe`]. Returns `None` if the server cannot set these timeouts.
    pub async fn receive(wire: &mut Wire) -> Result<Option<Self>, Error> {
        let values = match wire.rows().await {
            Err(Error::Server(_)) => Vec::new(),
            rows => rows?.concat(),
        };
        wire.settle().await?;
        let [idle, statement] = &values[..] else {
            return Ok(None);
        };
        let both = parse(idle).zip(parse(statement));
        Ok(both.map(|(max_idle, max_statement)| Self {
            max_idle,
            max_statement,
            current: None,
        }))
    }

    pub fn begin_transaction(&mut self) {
        self.current = None;
    }

    /// Returns the commands that the open transaction needs for a job with this deadline. A job
    /// never takes time away from an earlier one, whose call may still have to commit.
    pub fn commands(&mut self, deadline: Deadline) -> Vec<String> {
        let set = |name, limit: Duration| format!("SET LOCAL {name} = {}", limit.as_millis());
        let now = Instant::now();
        let mut limit = silence_limit(deadline);
        let mut commands = Vec::new();
        match self.current {
            None => commands.push(set(STATEMENT, limit.min(self.max_statement))),
            Some((end, earlier)) => {
                limit = limit.max(end.saturating_duration_since(now));
                if limit.abs_diff(earlier) < PRECISION {
                    return commands;
                }
            }
        }
        self.current = Some((now + limit, limit));
        commands.push(set(IDLE, limit.min(self.max_idle)));
        commands
    }
}

/// Reads a setting such as `90s`. Zero means that there is no limit.
fn parse(setting: &str) -> Option<Duration> {
    let unit = setting.trim_start_matches(|c: char| c.is_ascii_digit());
    let count: u32 = setting.strip_suffix(unit)?.parse().ok()?;
    let millis = match unit {
        _ if count == 0 => return Some(Duration::MAX),
        "" | "ms" => 1,
        "s" => 1000,
        "min" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    };
    Some(Duration::from_millis(millis) * count)
}
