//! Recognizes a value that looks like a recent time, in any form that a column may use for one.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::row::to_number;

const SECONDS_PER_DAY: f64 = 86_400.0;
/// The Julian day at the start of 1970.
const JULIAN_DAY_OF_1970: f64 = 2_440_587.5;
/// Only the date of a text is read, and its zone is unknown, so a time may be this far off.
const TOLERANCE_SECONDS: f64 = 2.0 * SECONDS_PER_DAY;

/// Returns whether the value could be the current time.
pub fn is_current_time(value: &Value) -> bool {
    is_time_since(value, Timestamp::now().as_microsecond())
}

/// Returns whether the value could be a time between `start`, in microseconds since 1970, and now.
///
/// It may be a date or a time in any zone, a Julian day, or a count of seconds, milliseconds or
/// microseconds since 1970.
pub fn is_time_since(value: &Value, start: i64) -> bool {
    let earliest = start as f64 / 1e6 - TOLERANCE_SECONDS;
    let latest = Timestamp::now().as_second() as f64 + TOLERANCE_SECONDS;
    let is_in_range = |seconds: f64| (earliest..latest).contains(&seconds);
    if let Some(count) = to_number(value).and_then(|number| number.as_f64()) {
        let as_julian_day = (count - JULIAN_DAY_OF_1970) * SECONDS_PER_DAY;
        let readings = [count, count / 1e3, count / 1e6, as_julian_day];
        return readings.into_iter().any(is_in_range);
    }
    let day = value.as_str().and_then(start_of_day);
    day.is_some_and(|day| is_in_range(day.as_second() as f64))
}

/// Returns the start of the day in UTC, or `None` if the text is neither a date nor a time.
fn start_of_day(text: &str) -> Option<Timestamp> {
    let (date, rest) = text.split_at_checked(10)?;
    // A note may start with a date too, so the rest must look like a time of day.
    let is_time_of_day = rest
        .trim_end_matches("UTC")
        .chars()
        .all(|character| "0123456789:.,+- TZ".contains(character));
    if !is_time_of_day {
        return None;
    }
    let date: Date = date.parse().ok()?;
    TimeZone::UTC.to_timestamp(date.into()).ok()
}
