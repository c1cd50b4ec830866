//! Times are stored as microseconds since 1970, in UTC.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use crate::plan::parse_duration;

pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

pub fn micros(time: Duration) -> i64 {
    time.as_micros().try_into().unwrap_or(i64::MAX)
}

pub fn iso_time(micros: i64) -> String {
    format!(
        "{:.6}",
        Timestamp::from_microsecond(micros).unwrap_or_default()
    )
}

pub fn iso_second(micros: i64) -> String {
    format!(
        "{:.0}",
        Timestamp::from_microsecond(micros).unwrap_or_default()
    )
}

/// Parses an ISO 8601 time, which is in UTC unless it has a zone, or an age such as `1h`.
pub fn parse_time(text: &str) -> Option<i64> {
    let in_utc = || {
        text.parse::<civil::DateTime>()
            .and_then(|time| TimeZone::UTC.to_timestamp(time))
    };
    let time = text
        .parse::<Timestamp>()
        .or_else(|_| in_utc())
        .map(Timestamp::as_microsecond)
        .ok();
    time.or_else(|| Some(now() - micros(parse_duration(text)?)))
}
