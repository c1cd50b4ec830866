//! Warns when the licence ends soon or has ended. From the next day, every MCP route returns 503.

use jiff::Timestamp;
use jiff::tz::Offset;

use crate::diagnostic::Report;
use crate::plan::{Gate, License};

const NOTICE_IN_DAYS: i32 = 30;

/// This is the only rule that needs a clock, so the compiler does not run it with the others.
pub fn check(gate: &Gate, now: Timestamp, report: &mut Report) {
    let Gate::Enabled(License {
        expires: Some(last_day),
        ..
    }) = gate
    else {
        return;
    };
    let message = match (**last_day - Offset::UTC.to_datetime(now).date()).get_days() {
        ..0 => "the licence has expired, so every MCP route answers 503".into(),
        0 => "the licence ends today".into(),
        days @ 1..=NOTICE_IN_DAYS => format!(
            "the licence has {days} more day{}",
            if days == 1 { "" } else { "s" }
        ),
        _ => return,
    };
    report
        .warning("license-expiry", last_day.span, message)
        .hint("renew it, and move the date");
}
