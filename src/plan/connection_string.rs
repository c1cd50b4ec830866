//! Splits a database's address that is written as `key=value` words.
//!
//! The driver, `lint` and `export map` all read it here, so they agree about where a password is.

use std::ops::Range;

/// One `key=value` of a connection string.
pub struct ConnectionOption<'a> {
    pub written: &'a str,
    pub key: &'a str,
    /// The value without its quotes and escapes.
    pub value: String,
    /// Where the value is written in the whole string, without its quotes.
    pub range: Range<usize>,
}

/// The options of a connection string.
pub struct ConnectionString<'a> {
    /// A malformed string has options too, because it may still hold a real password.
    pub options: Vec<ConnectionOption<'a>>,
    pub is_well_formed: bool,
}

impl<'a> ConnectionString<'a> {
    /// Returns `None` if the text is a URL, or has no option.
    pub fn parse(text: &'a str) -> Option<Self> {
        if text.split_once('=')?.0.contains("://") {
            return None;
        }
        let mut options = Vec::new();
        let mut is_well_formed = true;
        let mut rest = text.trim_start();
        while let Some((key, after_key)) = rest.split_once('=') {
            let key = key.trim_end();
            let after_key = after_key.trim_start();
            let quoted = after_key.strip_prefix('\'');
            let start = text.len() - quoted.unwrap_or(after_key).len();
            let (value, length) = first_value(&text[start..], quoted.is_some());
            let range = start..start + length;
            let after_quote = quoted.and(text[range.end..].strip_prefix('\''));
            let after = after_quote.unwrap_or(&text[range.end..]);
            is_well_formed &= quoted.is_some() == after_quote.is_some()
                && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
            options.push(ConnectionOption {
                written: &rest[..rest.len() - after.len()],
                key,
                value,
                range,
            });
            rest = after.trim_start();
        }
        Some(Self {
            options,
            is_well_formed: is_well_formed && rest.is_empty(),
        })
    }
}

/// Returns the value that the text starts with, and the length that it has there.
fn first_value(text: &str, is_quoted: bool) -> (String, usize) {
    let mut value = String::new();
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => value.extend(characters.next().map(|(_, escaped)| escaped)),
            '\'' if is_quoted => return (value, at),
            _ if character.is_whitespace() && !is_quoted => return (value, at),
            _ => value.push(character),
        }
    }
    (value, text.len())
}
