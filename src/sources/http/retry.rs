//! Repeats a read that failed in a way that may pass.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

use crate::call::Failure;
use crate::plan::Deadline;
use crate::trace;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// Runs `attempt` again, up to `retries` times, after a first attempt has ended in `failure`.
pub async fn repeat<T, Attempt: Future<Output = Result<T, Failure>>>(
    mut failure: Failure,
    retries: u32,
    deadline: Deadline,
    attempt: impl Fn() -> Attempt,
) -> Result<T, Failure> {
    for retry in 0..retries {
        let asked = failure.retry_after().and_then(|text| parse_wait(&text));
        let wait = asked.unwrap_or_else(|| backoff(retry));
        let time_left = deadline
            .with_a_tenth_to_spare()
            .saturating_duration_since(Instant::now());
        if !may_pass(&failure) || wait >= time_left {
            break;
        }
        tokio::time::sleep(wait).await;
        match trace::resend(retry + 1, &attempt).await {
            // What the service last said tells the caller more.
            Err(Failure::NoTurn { .. }) => break,
            Err(next) => failure = next,
            success => return success,
        }
    }
    Err(failure)
}

fn may_pass(failure: &Failure) -> bool {
    let is_passing = |status: u16| matches!(status, 408 | 429 | 500 | 502..=504);
    match failure {
        // These have had their own wait.
        Failure::NoTurn { .. } | Failure::NoAccessToken { .. } => false,
        // The service has done its part, and would only do it again.
        Failure::NoMemory(_) => false,
        Failure::UpstreamFailed { status, .. } => status.is_none_or(is_passing),
        // A rule that gives `UPSTREAM_ERROR` says nothing about whether the failure will last.
        Failure::UpstreamReported(error) if failure.status() == 502 => is_passing(error.status),
        _ => matches!(failure.status(), 429 | 503),
    }
}

/// Reads `Retry-After`, which is a number of seconds or a date.
fn parse_wait(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.parse::<f64>() {
        return (seconds >= 0.0)
            .then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    let date = httpdate::parse_http_date(text).ok()?;
    // A date that has passed may come from a clock that is wrong.
    date.duration_since(SystemTime::now()).ok()
}

/// The random part keeps calls that failed together from returning together.
fn backoff(retry: u32) -> Duration {
    let longest = (FIRST_BACKOFF * 2_u32.pow(retry)).min(MAX_BACKOFF);
    let percent = 50 + RandomState::new().hash_one(()) % 51;
    longest * percent as u32 / 100
}
