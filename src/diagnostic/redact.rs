//! Keeps credentials out of excerpts, which end up in server and CI logs.

use std::ops::Range;

use super::source::SourceLine;
use super::{Span, nearest};

const SECRET_KEYS: [&str; 4] = ["token", "password", "secret", "authorization"];
/// Too short for a slip in them to be told from another word.
const SHORT_SECRET_KEYS: [&str; 5] = ["pass", "pwd", "key", "apikey", "cookie"];

/// The line with each credential starred out byte for byte, so that spans still fit it.
///
/// `known` holds what the map reader recognised. Keys are matched by their look as well, because
/// a misspelt key or a syntax error is just when the reader recognises nothing.
pub(super) fn redact_line(line: &SourceLine, known_secrets: impl Iterator<Item = Span>) -> String {
    let within_line =
        |span: Span| span.start.saturating_sub(line.start)..span.end.saturating_sub(line.start);
    let hidden: Vec<Range<usize>> = known_secrets
        .map(within_line)
        .filter(|range| range.start < line.text.len() && range.end > 0)
        .chain(values_of_secret_keys(line.text))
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
        nearest(key, SECRET_KEYS).or(SHORT_SECRET_KEYS
            .into_iter()
            .find(|short| key.eq_ignore_ascii_case(short)))?;
        let rest = &line[colon + 1..];
        let value = &rest[..next_flow_key(rest).unwrap_or(rest.len())];
        (!is_harmless(value)).then_some(colon + 1..colon + 1 + value.len())
    })
}

/// From a URL's scheme to its host, where the password stands.
fn url_user_info(line: &str) -> Option<Range<usize>> {
    Some(line.find("://")? + "://".len()..line.rfind('@')?)
}

/// The comma before the next `key: ` of a `{ }` mapping.
fn next_flow_key(text: &str) -> Option<usize> {
    text.match_indices(", ").map(|(at, _)| at).find(|at| {
        let after_word =
            text[at + 2..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        after_word.starts_with(": ")
    })
}

fn is_harmless(value: &str) -> bool {
    let value = value.trim_matches([' ', '"', '\'', '}', ',']);
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    matches!(value, "true" | "false") || value.strip_prefix("${").is_some_and(is_variable)
}
