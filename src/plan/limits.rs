//! The limits on the time, size, rate and concurrency of calls.

use std::time::{Duration, Instant};

use crate::call::Failure;

/// The time and size limits that apply to one call.
#[derive(Clone, Copy, PartialEq)]
pub struct Limits {
    pub timeout: Duration,
    pub max_body: usize,
    pub max_response: usize,
}

/// The limits that one `limits` section sets.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LimitOverrides {
    pub timeout: Option<Duration>,
    pub max_body: Option<usize>,
    pub max_response: Option<usize>,
    pub quota: Quota,
}

/// A number of calls that are allowed in a period.
#[derive(Clone, Copy, PartialEq)]
pub struct Rate {
    pub calls: u32,
    pub per: Duration,
}

/// The limits on the rate of calls and on the number of concurrent calls.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Quota {
    pub rate: Option<Rate>,
    pub concurrent: Option<u32>,
}

impl Quota {
    pub fn is_set(self) -> bool {
        self.rate.is_some() || self.concurrent.is_some()
    }
}

impl Limits {
    pub const DEFAULT: Self = Self {
        timeout: Duration::from_secs(30),
        max_body: 4 << 20,
        max_response: 4 << 20,
    };

    pub fn overridden_by(self, overrides: LimitOverrides) -> Self {
        Self {
            timeout: overrides.timeout.unwrap_or(self.timeout),
            max_body: overrides.max_body.unwrap_or(self.max_body),
            max_response: overrides.max_response.unwrap_or(self.max_response),
        }
    }
}

impl LimitOverrides {
    /// Combines the time and size limits of both. Where both set a limit, the stricter one applies.
    /// The result has no quota.
    pub fn stricter(self, other: Self) -> Self {
        fn min_of<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).min()
        }
        Self {
            timeout: min_of(self.timeout, other.timeout),
            max_body: min_of(self.max_body, other.max_body),
            max_response: min_of(self.max_response, other.max_response),
            quota: Quota::default(),
        }
    }
}

/// The moment at which a call times out.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    limit: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self {
            at: Instant::now() + limit,
            limit,
        }
    }

    /// The same limit, counted from now.
    pub fn renewed(self) -> Self {
        Self::after(self.limit)
    }

    pub fn has_passed(self) -> bool {
        Instant::now() >= self.at
    }

    /// The latest moment to send a request that has had to wait, so that its answer can still arrive.
    pub fn with_a_tenth_to_spare(self) -> Instant {
        self.at - self.limit / 10
    }

    pub fn is_near(self) -> bool {
        Instant::now() >= self.with_a_tenth_to_spare()
    }

    pub fn time_left(self) -> Duration {
        self.at.saturating_duration_since(Instant::now())
    }

    pub fn failure(self) -> Failure {
        Failure::Timeout { limit: self.limit }
    }

    /// Runs `work` until the deadline, then drops it and returns a timeout failure. `work` must
    /// stop when it is dropped.
    pub async fn bound<T>(
        self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::time::timeout_at(self.at.into(), work)
            .await
            .unwrap_or_else(|_| Err(self.failure()))
    }
}
