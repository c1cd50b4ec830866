//! Turns a comparison of a time's text into a range of times.
//!
//! SQL compares the texts, so `Date <= '2025-02-01'` excludes all of that day. A later time never
//! has a lesser text, so a search finds the exact bound for any string.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use crate::sources::odata::{Comparison, Edm};

const FIRST: DateTime = date(1, 1, 1).at(0, 0, 0, 0);
const LAST: DateTime = date(9999, 12, 31).at(23, 59, 59, 0);
/// 1C refuses later years.
const MAX_YEAR: i16 = 3999;
const DATE_LENGTH: usize = "2025-01-31".len();
const TIME_LENGTH: usize = "2025-01-31T09:00:00".len();

/// Returns the bounds that a time meets if the first `length` characters of its text compare so
/// with `text`. Returns `None` if no time does.
pub fn bounds(
    edm: Edm,
    length: Option<usize>,
    comparison: Comparison,
    text: &str,
) -> Option<Vec<(Comparison, String)>> {
    let whole = if edm == Edm::Date {
        DATE_LENGTH
    } else {
        TIME_LENGTH
    };
    // An instant's text goes on with a fraction, so its second is only known not to be too far out.
    let is_rounded = edm == Edm::DateTimeOffset && length.is_none_or(|length| length > whole);
    let text = if is_rounded {
        &text[..text.floor_char_boundary(whole)]
    } else {
        text
    };
    let length = length.map_or(whole, |length| length.min(whole));
    let reaches = || first(|time| time[..length] >= *text);
    let passes = || first(|time| time[..length] > *text);
    let (from, before) = match comparison {
        Comparison::Equal => (reaches()?, passes()),
        Comparison::NotEqual => (FIRST, None),
        Comparison::Greater if !is_rounded => (passes()?, None),
        Comparison::Greater | Comparison::AtLeast => (reaches()?, None),
        Comparison::Less if !is_rounded => (FIRST, reaches()),
        Comparison::Less | Comparison::AtMost => (FIRST, passes()),
    };
    if before.is_some_and(|before| before <= from) {
        return None;
    }
    let from = (from > FIRST).then_some((Comparison::AtLeast, from));
    let bounds = from
        .into_iter()
        .chain(before.map(|time| (Comparison::Less, time)));
    let bounds = bounds.filter(|(_, time)| time.year() <= MAX_YEAR);
    Some(
        bounds
            .map(|(side, time)| (side, time.to_string()[..whole].into()))
            .collect(),
    )
}

/// Returns the first second whose text passes a test that every later one passes too.
fn first(passes: impl Fn(&str) -> bool) -> Option<DateTime> {
    let time = |seconds| FIRST.saturating_add(SignedDuration::from_secs(seconds));
    let end = LAST.duration_since(FIRST).as_secs() + 1;
    let (mut low, mut high) = (0, end);
    while low < high {
        let middle = low.midpoint(high);
        if passes(&time(middle).to_string()) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    (low < end).then(|| time(low))
}
