//! Keeps credentials out of excerpts, which end up in server and CI logs.

use std::ops::Range;

use super::source::SourceLine;
use super::{Span, nearest};

const SECRET_KEYS: [&str; 4] = ["token", "password", "secret", "authorization"];
/// These must match exactly. They are too short to tell a typo of them from a different word.
const SHORT_SECRET_KEYS: [&str; 5] = ["pass", "pwd", "key", "apikey", "cookie"];

/// Returns the line with each byte of a credential replaced by `*`, so that spans still fit it.
///
/// `known_secrets` are the credentials that the map reader recognised. Keys that look like a
/// secret's key are matched as well, because after a misspelt key or a syntax error the reader
/// recognises nothing. `plain_keys` are the keys that it recognised as holding no secret.
pub(super) fn redact_line(
    line: &SourceLine,
    known_secrets: &[Span],
    plain_keys: &[Span],
) -> String {
    let within_line =
        |span: &Span| span.start.saturating_sub(line.start)..span.end.saturating_sub(line.start);
    let follows_a_plain_key = |value: &Range<usize>| {
        let colon = line.start + value.start - 1;
        plain_keys.iter().any(|key| key.end == colon)
    };
    let hidden: Vec<Range<usize>> = known_secrets
        .iter()
        .map(within_line)
        .filter(|range| range.start < line.text.len() && range.end > 0)
        .chain(values_of_secret_keys(line.text).filter(|value| !follows_a_plain_key(value)))
        .chain(url_user_info(line.text))
        .collect();
    let mut shown = String::with_capacity(line.text.len());
    for (at, character) in line.text.char_indices() {
        if character != ' ' && hidden.iter().any(|range| range.contains(&at)) {
            shown.extend(std::iter::repeat_n('*', character.len_utf8()));
        } else {
            shown.push(character);
        }
    }
    shown
}

fn values_of_secret_keys(line: &str) -> impl Iterator<Item = Range<usize>> {
    line.match_indices([':', '=']).filter_map(|(colon, _)| {
        let before = line[..colon].trim_end_matches([' ', '"', '\'']);
        let key = before
            .rsplit(|character: char| !character.is_alphanumeric())
            .next()?;
        let is_secret = nearest(key, SECRET_KEYS).is_some()
            || SHORT_SECRET_KEYS
                .iter()
                .any(|short| key.eq_ignore_ascii_case(short));
        let names_a_secret = before.ends_with("${secret") && !line[colon..].starts_with(":-");
        if !is_secret || names_a_secret {
            return None;
        }
        let rest = &line[colon + 1..];
        let value = &rest[..next_flow_key(rest).unwrap_or(rest.len())];
        (!is_harmless(value)).then_some(colon + 1..colon + 1 + value.len())
    })
}

/// Finds the part of a URL between the scheme and the host, which can contain a password.
fn url_user_info(line: &str) -> Option<Range<usize>> {
    let start = line.find("://")? + "://".len();
    let end = line.rfind('@')?;
    Some(start..end)
}

/// Finds the comma before the next `key: ` of a `{ }` mapping.
fn next_flow_key(text: &str) -> Option<usize> {
    text.match_indices(", ").map(|(at, _)| at).find(|at| {
        let after_word =
            text[at + 2..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        after_word.starts_with(": ")
    })
}

/// Returns whether the value is only a boolean, a variable, a file or the name of a secret.
fn is_harmless(value: &str) -> bool {
    let value = value.trim_matches([' ', '"', '\'', '}', ',']);
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_reference = |inside: &str| match inside.split_once(':') {
        Some(("file" | "secret", name)) => !name.contains('}') && !inside.contains(":-"),
        _ => is_variable(inside),
    };
    matches!(value, "true" | "false") || value.strip_prefix("${").is_some_and(is_reference)
}
