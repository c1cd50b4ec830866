//! An access token, and how long it may be used.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A token is renewed a tenth of its life before its end, but no earlier than this.
const MAX_MARGIN_MS: i64 = 60_000;
/// However short its life is said to be, a token is not renewed for each call.
const MIN_USE_MS: i64 = 1_000;
/// A token of unknown life that is older than this may have expired unseen.
const RECENT_MS: i64 = 60_000;

/// The times are milliseconds since 1970, because replicas share them.
#[derive(Clone, Serialize, Deserialize)]
pub struct AccessToken {
    pub value: String,
    received: i64,
    /// This is `None` if the server did not say when the token expires.
    expires: Option<i64>,
}

impl AccessToken {
    /// The token's life counts from `requested`, because the answer may have been slow to come.
    pub fn new(value: String, requested: Timestamp, expires_in: Option<f64>) -> Self {
        // Some servers write 0 for a token that does not expire.
        let life = expires_in.filter(|seconds| *seconds > 0.0);
        let end = |seconds: f64| {
            let requested = requested.as_millisecond();
            requested.saturating_add((seconds * 1000.0) as i64)
        };
        Self {
            value,
            received: now(),
            expires: life.map(end),
        }
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= now())
    }

    /// Whether the token is so near its end that it could expire on the way to the service.
    pub fn is_due(&self) -> bool {
        self.expires.is_some_and(|expires| {
            let margin = ((expires - self.received) / 10).clamp(0, MAX_MARGIN_MS);
            (expires - margin).max(self.received + MIN_USE_MS) <= now()
        })
    }

    /// Whether a call that has one try left can spend it on this token.
    pub fn is_surely_alive(&self) -> bool {
        self.expires.is_some() || now() - self.received < RECENT_MS
    }
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}
