//! Finds numbers that parsing would round. They are refused, because a changed amount is worse than
//! an error.

use std::borrow::Cow;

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

/// Returns the parts of a JSON text that may be numbers, and are long enough to be rounded.
fn long_numbers(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut in_string = false;
    let mut escaped = false;
    let ends_a_number = move |byte: &u8| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        in_string || !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
    };
    json.split(ends_a_number)
        .filter(|number| number.len() > MAX_DIGITS)
}

/// Whether every number in a JSON text can be parsed without loss.
pub fn are_all_exact(json: &[u8]) -> bool {
    long_numbers(json).all(|number| str::from_utf8(number).is_ok_and(is_exact))
}

/// Puts quotes around each integer that has more than 64 bits. It may be the id of what a later
/// request changes.
pub fn with_long_integers_quoted(json: &str) -> Cow<'_, str> {
    let mut quoted = String::new();
    let mut copied = 0;
    for number in long_numbers(json.as_bytes()) {
        let start = number.as_ptr().addr() - json.as_ptr().addr();
        let number = &json[start..start + number.len()];
        let is_integer = !number.contains(['.', 'e', 'E']);
        if is_integer && number.parse::<i64>().is_err() && number.parse::<u64>().is_err() {
            quoted.extend([&json[copied..start], "\"", number, "\""]);
            copied = start + number.len();
        }
    }
    match copied {
        0 => json.into(),
        _ => (quoted + &json[copied..]).into(),
    }
}

/// Returns the value with each number such as `25.0` written as `25`.
pub fn without_zero_fractions(value: &serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Object};
    match (value, value.as_f64()) {
        (Array(items), _) => items.iter().map(without_zero_fractions).collect(),
        (Object(members), _) => {
            let members = members.iter();
            members
                .map(|(name, value)| (name, without_zero_fractions(value)))
                .collect()
        }
        (_, Some(number)) if number.fract() == 0.0 && number.abs() < MAX_EXACT_INTEGER as f64 => {
            (number as i64).into()
        }
        _ => value.clone(),
    }
}
