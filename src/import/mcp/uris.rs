//! Chooses the URI that agents see for another server's resource.
//!
//! It is the server's own where it can be, so that the links in a tool's result work. Otherwise the
//! source's name goes before the scheme, as in `docs+file:///a.md`.

use crate::call::url_encoded;

/// The URIs and templates of all sources, each with the name of its source.
pub struct Uris<'a>(pub Vec<(&'a str, &'a str)>);

impl Uris<'_> {
    pub fn published(&self, source: &str, uri: &str) -> String {
        let (scheme, rest) = uri.split_once(':').unwrap_or(("", uri));
        let matchable = format!("{}:{}", as_scheme(scheme), matchable(rest));
        // Neither of two servers keeps a URI, or a link from one would lead to the other's data.
        let clashes = |(other_source, other): &(&str, &str)| {
            *other_source != source && (may_match(uri, other) || may_match(other, uri))
        };
        if matchable == uri && !self.0.iter().any(clashes) {
            return matchable;
        }
        format!("{}+{matchable}", as_scheme(source))
    }
}

/// Whether `template` may stand for a URI that `other` also stands for.
fn may_match(template: &str, other: &str) -> bool {
    match template.split_once('{') {
        Some((start, _)) => other.starts_with(start),
        None => template == other,
    }
}

fn as_scheme(name: &str) -> String {
    let is_refused = |c: char| !c.is_ascii_alphanumeric() && !"+.-".contains(c);
    name.to_ascii_lowercase().replace(is_refused, ".")
}

/// Encodes the characters that `mcp.uri` cannot have outside its variables.
fn matchable(text: &str) -> String {
    let mut encoded = String::new();
    for c in text.chars() {
        if c.is_whitespace() || c == '#' || c == '?' && !encoded.ends_with('{') {
            encoded += &url_encoded(&c.to_string());
        } else {
            encoded.push(c);
        }
    }
    encoded
}
