//! Whether a shorter list in `IN (...)` gives a statement fewer rows, or more.
//!
//! It looks only at the words around the list. Where they do not tell, the list is a value like any other.

use super::ValueUse;

/// These end the operand that a `NOT` before them applies to.
const BOUNDARIES: [&str; 6] = ["AND", "OR", "WHERE", "ON", "HAVING", ","];
const CLAUSES: [&str; 7] = ["WHERE", "ON", "HAVING", "SELECT", "SET", "BY", "RETURNING"];
/// After the list, each of these leaves the outcome of `IN` as it is.
const SEQUELS: [&str; 9] = [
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

/// `at` is the place of the list's marker. On PostgreSQL the compiler has put `= ANY(` or `<> ALL(` there.
pub fn use_of_list(text: &str, at: usize) -> ValueUse {
    let Some((before, after)) = text.split_at_checked(at) else {
        return ValueUse::Unknown;
    };
    let before = before.trim_end();
    let is_rewritten = after.starts_with(" = ANY");
    let outer = enclosing_words(
        before
            .strip_suffix('(')
            .filter(|_| !is_rewritten)
            .unwrap_or(before),
    );
    if after.starts_with(" <> ALL") || is_negated(&outer) {
        return ValueUse::Unknown;
    }
    let has = |wanted: &str| outer.iter().any(|word| word == wanted);
    let is_in_where = outer
        .iter()
        .find(|word| CLAUSES.contains(&word.as_str()))
        .is_some_and(|word| word == "WHERE");
    let sequel = words(after)
        .into_iter()
        .skip_while(|word| word != ")")
        .nth(1);
    let is_plain = is_in_where
        && !has("(")
        && !has("CASE")
        && sequel.is_none_or(|word| SEQUELS.contains(&word.as_str()));
    if is_plain {
        ValueUse::Listed
    } else {
        ValueUse::Written
    }
}

fn is_negated(outer: &[String]) -> bool {
    let mut is_in_operand = true;
    for word in outer {
        match word.as_str() {
            "EXCEPT" => return true,
            "NOT" if is_in_operand => return true,
            "(" => is_in_operand = true,
            other if BOUNDARIES.contains(&other) => is_in_operand = false,
            _ => {}
        }
    }
    false
}

/// The words of the text from its end to its start, without the brackets that it closes and what is in them.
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

/// Each word in capitals, and each other sign by itself. Comments and quoted text are left out.
fn words(mut text: &str) -> Vec<String> {
    const SKIPPED: [(&str, &str); 5] = [
        ("'", "'"),
        ("\"", "\""),
        ("`", "`"),
        ("--", "\n"),
        ("/*", "*/"),
    ];
    let is_letter = |own: char| own.is_alphanumeric() || own == '_';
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
            text.find(|own| !is_letter(own)).unwrap_or(text.len())
        } else {
            first.len_utf8()
        };
        let (word, rest) = text.split_at(length);
        words.extend((!first.is_whitespace()).then(|| word.to_ascii_uppercase()));
        text = rest;
    }
    words
}
