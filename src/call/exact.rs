//! Finds numbers that parsing would round. They are refused, because a changed amount is worse than
//! an error.

/// Above this value, a double cannot tell one integer from the next. JavaScript, which most clients
/// use, rounds such integers.
pub const MAX_EXACT_INTEGER: u128 = 1 << 53;
/// A number that a program printed from a double has at most this many significant digits.
const MAX_DIGITS: usize = 17;

/// Whether a JSON number can be parsed without loss.
fn is_exact(number: &str) -> bool {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    let digits = || {
        mantissa
            .trim_matches(['-', '0', '.'])
            .bytes()
            .filter(u8::is_ascii_digit)
            .count()
    };
    number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() || digits() <= MAX_DIGITS
}

/// Whether every number in a JSON text can be parsed without loss.
pub fn are_all_exact(json: &[u8]) -> bool {
    let mut in_string = false;
    let mut escaped = false;
    let ends_a_number = |byte: &u8| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        in_string || !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
    };
    json.split(ends_a_number)
        .all(|number| number.len() <= MAX_DIGITS || str::from_utf8(number).is_ok_and(is_exact))
}
