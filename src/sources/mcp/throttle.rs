//! Slows the reading of a server's output, so that a flood takes only a small share of one core.

use std::time::{Duration, Instant};

/// This allows 50 MB a second.
const TIME_PER_BYTE: Duration = Duration::from_nanos(20);
/// This allows 5,000 messages a second.
pub const TIME_PER_MESSAGE: Duration = Duration::from_micros(200);
/// This allows 100,000 lines a second that are not JSON.
pub const TIME_PER_LINE: Duration = Duration::from_micros(10);
/// Output that costs less than this, after a quiet time, is not slowed at all.
const BURST: Duration = Duration::from_millis(250);
const MIN_PAUSE: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Throttle {
    /// The moment at which the output so far has been paid for.
    paid_at: Option<Instant>,
}

impl Throttle {
    /// Counts output that no call was waiting for, and pauses if there has been too much.
    pub async fn charge(&mut self, bytes: usize, time: Duration) {
        let now = Instant::now();
        let cost = time + TIME_PER_BYTE * u32::try_from(bytes).unwrap_or(u32::MAX);
        let paid_at = self.paid_at.map_or(now, |at| at.max(now)) + cost;
        self.paid_at = Some(paid_at);
        let pause = (paid_at - now).saturating_sub(BURST);
        if pause >= MIN_PAUSE {
            tokio::time::sleep(pause).await;
        }
    }
}
