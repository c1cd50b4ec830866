//! Holds back the next start of a program that keeps failing.

use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_millis(250);
const MAX_WAIT: Duration = Duration::from_secs(10);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

/// How far a program came before it failed.
#[derive(Clone, Copy)]
pub enum Stage {
    Starting,
    Started,
    HasAnswered,
}

pub struct Backoff {
    /// The failures since the last answer to a call.
    failures: u32,
    until: Instant,
    has_wait: bool,
    cause: String,
}

impl Backoff {
    /// One crash of a program that could start causes no wait.
    pub fn after(earlier: Option<Self>, stage: Stage, cause: &str) -> Self {
        let earlier = earlier.filter(|earlier| !earlier.is_forgotten());
        let earlier_failures = match stage {
            Stage::HasAnswered => 0,
            Stage::Starting | Stage::Started => earlier.map_or(0, |earlier| earlier.failures),
        };
        let doublings = match stage {
            Stage::Starting => Some(earlier_failures),
            Stage::Started | Stage::HasAnswered => earlier_failures.checked_sub(1),
        };
        let wait = doublings.map(|count| (FIRST_WAIT * (1 << count.min(8))).min(MAX_WAIT));
        Self {
            failures: earlier_failures.saturating_add(1),
            until: Instant::now() + wait.unwrap_or_default(),
            has_wait: wait.is_some(),
            cause: cause.into(),
        }
    }

    /// Fails with the last cause while the program may not be started.
    pub fn check(&self) -> Result<(), String> {
        match self.until.checked_duration_since(Instant::now()) {
            Some(wait) if !wait.is_zero() => Err(format!(
                "{}; the next start is in {:.1} s",
                self.cause,
                wait.as_secs_f64()
            )),
            _ => Ok(()),
        }
    }

    pub fn is_failing(&self) -> bool {
        self.has_wait && !self.is_forgotten()
    }

    pub fn is_forgotten(&self) -> bool {
        self.until.elapsed() > FORGOTTEN_AFTER
    }
}
