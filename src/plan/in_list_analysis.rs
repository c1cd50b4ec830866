//! Decides whether a shorter list in `IN (...)` is sure to give a statement fewer rows.
//!
//! The analysis reads only the words around the list. If they do not show the list's effect, the
//! list is treated like any other value.

use super::ValueUse;

/// Each of these words ends the operand of an earlier `NOT`.
const OPERAND_ENDS: [&str; 6] = ["AND", "OR", "WHERE", "ON", "HAVING", ","];
/// Each of these words starts a clause.
const CLAUSES: [&str; 7] = ["WHERE", "ON", "HAVING", "SELECT", "SET", "BY", "RETURNING"];
/// Each of these words can follow the list without changing the outcome of `IN`.
const NEUTRAL_NEXT_WORDS: [&str; 9] = [
    "AND",
    "OR",
    "GROUP",
    "ORDER",
    "LIMIT",
    "UNION",
    "RETURNING",
    "FOR",
    ";",
];

/// Returns how a statement uses the list whose marker is at the offset `at`. On PostgreSQL, the
/// compiler has put `= ANY(` or `<> ALL(` at that offset.
pub fn use_of_list(text: &str, at: usize) -> ValueUse {
    let Some((before, after)) = text.split_at_checked(at) else {
        return ValueUse::Unknown;
    };
    let before = before.trim_end();
    let is_rewritten = after.starts_with(" = ANY");
    let before_list = match before.strip_suffix('(') {
        Some(rest) if !is_rewritten => rest,
        _ => before,
    };
    let outer = enclosing_words(before_list);
    if after.starts_with(" <> ALL") || is_negated(&outer) {
        return ValueUse::Unknown;
    }
    let has = |wanted: &str| outer.iter().any(|word| word == wanted);
    let is_in_where = outer
        .iter()
        .find(|word| CLAUSES.contains(&word.as_str()))
        .is_some_and(|word| word == "WHERE");
    let next_word = words(after)
        .into_iter()
        .skip_while(|word| word != ")")
        .nth(1);
    let only_filters_rows = is_in_where
        && !has("(")
        && !has("CASE")
        && next_word.is_none_or(|word| NEUTRAL_NEXT_WORDS.contains(&word.as_str()));
    if only_filters_rows {
        ValueUse::Listed
    } else {
        ValueUse::Written
    }
}

/// Whether `NOT` or `EXCEPT` applies to the list. `outer` is the result of `enclosing_words`.
fn is_negated(outer: &[String]) -> bool {
    let mut is_in_operand = true;
    for word in outer {
        match word.as_str() {
            "EXCEPT" => return true,
            "NOT" if is_in_operand => return true,
            "(" => is_in_operand = true,
            other if OPERAND_ENDS.contains(&other) => is_in_operand = false,
            _ => {}
        }
    }
    false
}

/// Returns the words of the text from its end to its start. Each closed pair of brackets is left
/// out, together with its contents.
fn enclosing_words(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let mut outer = Vec::new();
    for word in words(text).into_iter().rev() {
        match word.as_str() {
            ")" => depth += 1,
            "(" if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => outer.push(word),
        }
    }
    outer
}

/// Splits SQL into upper-case words and single punctuation characters. Comments and quoted text are
/// left out.
fn words(mut text: &str) -> Vec<String> {
    const SKIPPED: [(&str, &str); 5] = [
        ("'", "'"),
        ("\"", "\""),
        ("`", "`"),
        ("--", "\n"),
        ("/*", "*/"),
    ];
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        if let Some((rest, end)) = SKIPPED
            .iter()
            .find_map(|(start, end)| Some((text.strip_prefix(start)?, end)))
        {
            text = rest.split_once(end).map_or("", |(_, rest)| rest);
            continue;
        }
        let length = if is_letter(first) {
            text.find(|c| !is_letter(c)).unwrap_or(text.len())
        } else {
            first.len_utf8()
        };
        let (word, rest) = text.split_at(length);
        if !first.is_whitespace() {
            words.push(word.to_ascii_uppercase());
        }
        text = rest;
    }
    words
}
