//! A pause that doubles, so that something which keeps failing is not tried for every call.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Backoff {
    pause: Duration,
    since: Option<Instant>,
}

impl Backoff {
    pub fn is_pausing(&self) -> bool {
        self.since.is_some_and(|since| since.elapsed() < self.pause)
    }

    /// Starts a pause that is longer than the last one.
    pub fn pause(&mut self) {
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.since = Some(Instant::now());
    }

    /// Like `pause`, but the first time it only takes note.
    pub fn pause_if_repeated(&mut self) {
        match self.since {
            Some(_) => self.pause(),
            None => self.since = Some(Instant::now()),
        }
    }
}
