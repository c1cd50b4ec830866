//! Any name into one that clients, SQL and the environment accept.

use std::collections::HashSet;

use crate::plan::digest;

const LONGEST: usize = 64;

/// The first segments of paths that the gateway keeps for its own routes.
pub const RESERVED_SEGMENTS: [&str; 5] = ["mcp", "up", "openapi.json", "metrics", "console"];

/// Latin letters, digits, `_` and the signs in `kept`. Each run of anything else becomes one `_`.
pub fn latin(name: &str, kept: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || c == '_' || kept.contains(c);
    let spelt = deunicode::deunicode(name).replace('\'', "");
    spelt
        .split(|c| !is_kept(c))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

/// `InvoiceLine` as `invoice_line`.
pub fn snake(name: &str) -> String {
    let mut snake = String::new();
    let mut follows_lower = false;
    for letter in latin(name, "").chars() {
        snake.extend((follows_lower && letter.is_ascii_uppercase()).then_some('_'));
        snake.push(letter.to_ascii_lowercase());
        follows_lower = letter.is_ascii_lowercase();
    }
    snake
}

/// `name`, cut to leave room for a mark that depends on `identity` alone.
pub fn marked(name: &str, identity: &str, longest: usize) -> String {
    let mark = hex::encode(&digest(identity)[..4]);
    format!(
        "{}_{mark}",
        &name[..name.floor_char_boundary(longest - mark.len() - 1)]
    )
}

/// A legal code for each `(wanted, identity)`. None depends on the order, so a later import gives the same ones.
pub fn distinct(wanted: &[(String, String)], longest: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    let repeated: HashSet<_> = wanted
        .iter()
        .map(|(name, _)| name)
        .filter(|name| !seen.insert(*name))
        .collect();
    let settle = |(name, identity): &(String, String)| match name.len() {
        length if (1..=longest).contains(&length) && !repeated.contains(name) => name.clone(),
        _ => marked(name, identity, longest),
    };
    wanted.iter().map(settle).collect()
}

/// The keys of one tool's arguments.
#[derive(Default)]
pub struct Keys(HashSet<String>);

impl Keys {
    /// `wanted` if it is free, or else that after `qualifier`, with a number if need be.
    pub fn claim(&mut self, wanted: &str, qualifier: &str) -> String {
        let qualified = format!("{qualifier}_{wanted}");
        let numbered = (2..).map(|number| format!("{qualified}_{number}"));
        let candidates = [wanted.to_owned(), qualified.clone()]
            .into_iter()
            .chain(numbered);
        let mut fitted = candidates.map(|key| {
            if key.len() > LONGEST {
                marked(&key, &key, LONGEST)
            } else {
                key
            }
        });
        fitted
            .find(|key| !key.is_empty() && self.0.insert(key.clone()))
            .unwrap_or_default()
    }
}
