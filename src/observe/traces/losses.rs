//! Tells the log once that spans are being lost, however many are.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::observe::Log;

/// Losses that are closer together than this count as one outage.
const QUIET_TIME: Duration = Duration::from_secs(30);

pub struct Losses {
    log: Arc<Log>,
    /// The time of the latest loss, while an outage lasts.
    latest: Mutex<Option<Instant>>,
}

impl Losses {
    pub fn new(log: Arc<Log>) -> Self {
        Self {
            log,
            latest: Mutex::default(),
        }
    }

    pub fn note_loss(&self, cause: &str) {
        if self.latest.lock().replace(Instant::now()).is_none() {
            self.log.warn(&format!("spans are being lost: {cause}"));
        }
    }

    pub fn note_export(&self) {
        let is_over = |latest: &mut Instant| latest.elapsed() > QUIET_TIME;
        if self.latest.lock().take_if(is_over).is_some() {
            self.log.notice("spans are no longer being lost");
        }
    }
}

/// The SDK wants this of everything that it holds.
impl std::fmt::Debug for Losses {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Losses")
    }
}
