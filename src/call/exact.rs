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
