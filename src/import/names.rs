//! Turns any name into one that MCP clients, SQL and environment variables accept.

use std::collections::HashSet;

use crate::plan::digest;

const MAX_KEY_LENGTH: usize = 64;

/// The first path segments that are reserved for the gateway's own routes.
pub const RESERVED_SEGMENTS: [&str; 5] = ["mcp", "up", "openapi.json", "metrics", "console"];

/// Transliterates a name to ASCII letters, digits, `_` and `extra_chars`. Each run of other
/// characters becomes one `_`.
pub fn to_ascii(name: &str, extra_chars: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || extra_chars.contains(c);
    let ascii = deunicode::deunicode(name).replace('\'', "");
    ascii
        .split(|c| !is_allowed(c))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

/// Converts a name to snake case: `InvoiceLine` becomes `invoice_line`.
pub fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut follows_lower = false;
    for letter in to_ascii(name, "").chars() {
        if follows_lower && letter.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
        follows_lower = letter.is_ascii_lowercase();
    }
    snake
}

/// Appends a short hash of `identity` to `name`, which is truncated to fit `max_length`.
pub fn with_hash_suffix(name: &str, identity: &str, max_length: usize) -> String {
    let hash = hex::encode(&digest(identity)[..4]);
    let end = name.floor_char_boundary(max_length - hash.len() - 1);
    format!("{}_{hash}", &name[..end])
}

/// Returns a valid, unique code for each pair of a preferred code and an identity. The codes do not
/// depend on the order of the pairs, so a later import gives the same codes.
pub fn unique_codes(preferred: &[(String, String)], max_length: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    let repeated: HashSet<_> = preferred
        .iter()
        .map(|(name, _)| name)
        .filter(|name| !seen.insert(*name))
        .collect();
    let choose = |(name, identity): &(String, String)| match name.len() {
        length if (1..=max_length).contains(&length) && !repeated.contains(name) => name.clone(),
        _ => with_hash_suffix(name, identity, max_length),
    };
    preferred.iter().map(choose).collect()
}

/// The keys of one tool's arguments.
#[derive(Default)]
pub struct ArgumentKeys(HashSet<String>);

impl ArgumentKeys {
    /// Takes `preferred` if it is free. Otherwise it prefixes `qualifier`, and adds a number if
    /// that is taken too.
    pub fn claim(&mut self, preferred: &str, qualifier: &str) -> String {
        let qualified = format!("{qualifier}_{preferred}");
        let numbered = (2..).map(|number| format!("{qualified}_{number}"));
        let candidates = [preferred.to_owned(), qualified.clone()]
            .into_iter()
            .chain(numbered);
        let mut fitted = candidates.map(|key| {
            if key.len() > MAX_KEY_LENGTH {
                with_hash_suffix(&key, &key, MAX_KEY_LENGTH)
            } else {
                key
            }
        });
        fitted
            .find(|key| !key.is_empty() && self.0.insert(key.clone()))
            .unwrap_or_default()
    }
}
