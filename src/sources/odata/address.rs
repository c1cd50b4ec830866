//! The address of a set, an entity or an action, with its query options.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{EntitySet, Filter, Protocol, Row};
use crate::call::{Failure, Problem, url_encoded};
use crate::plan::Method;
use crate::sources::http::Request;

const MAX_SEGMENT_LENGTH: usize = 260;

/// Both parts are already percent-encoded.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    path: String,
    query: Vec<String>,
}

impl Address {
    pub fn of_set(name: &str) -> Self {
        Self {
            path: format!("/{}", url_encoded(name)),
            query: Vec::new(),
        }
    }

    /// `row` has at least the entity's key.
    pub fn of_entity(set: &EntitySet, row: &Row, protocol: Protocol) -> Result<Self, Failure> {
        let mut parts = Vec::new();
        for name in &set.row.key {
            let literal = set.row.property(name).and_then(|property| {
                let value = row.get(name).unwrap_or(&Value::Null);
                protocol.literal(&protocol.stored(value, property.edm), property.edm)
            });
            let literal = literal.ok_or_else(|| Failure::invalid(name, Problem::Missing))?;
            parts.push((name.as_str(), literal));
        }
        let mut address = Self::of_set(&set.name);
        address.path += &match &parts[..] {
            [(_, only)] => format!("({})", encoded_literal(only)),
            several => arguments(several),
        };
        Ok(address)
    }

    /// Appends the name of an action.
    pub fn action(mut self, name: &str) -> Self {
        self.path += &format!("/{}", url_encoded(name));
        self
    }

    /// Appends the call of a function. Each argument is a name and a literal.
    pub fn function(self, name: &str, literals: &[(&str, String)]) -> Self {
        let mut address = self.action(name);
        address.path += &arguments(literals);
        address
    }

    /// Whether a web server lets the last segment of the path through. IIS limits its length and
    /// refuses some characters, however they are encoded. A slash would end the segment.
    pub fn has_safe_path(&self) -> bool {
        let segment = self.path.rsplit('/').next().unwrap_or_default();
        let segment = percent_decode_str(segment).decode_utf8_lossy();
        segment.encode_utf16().count() <= MAX_SEGMENT_LENGTH
            && !segment.contains(|letter: char| "?+\\/%#".contains(letter) || letter.is_control())
    }

    pub fn query_bytes(&self) -> usize {
        self.query.iter().map(|option| option.len() + 1).sum()
    }

    pub(super) fn is_of_set(&self) -> bool {
        !self.path.contains('(')
    }

    /// The name is sent as it is, because not every service reads `%24` as `$`.
    pub fn option(mut self, name: &'static str, value: &str) -> Self {
        self.query.push(format!("{name}={}", url_encoded(value)));
        self
    }

    pub fn filter(self, filter: Option<&Filter>) -> Self {
        match filter {
            Some(filter) => self.option("$filter", filter.text()),
            None => self,
        }
    }

    /// Returns the address of a next page. Only the query of the link is used, so that a service
    /// cannot send its credentials anywhere else.
    pub(super) fn with_query_of(&self, link: &str) -> Option<Self> {
        Some(Self {
            path: self.path.clone(),
            query: vec![link.split_once('?')?.1.to_owned()],
        })
    }

    pub(super) fn request(&self, method: Method, source_query: &str) -> Request {
        let own = self.query.iter().map(String::as_str);
        let query: Vec<_> = [source_query].into_iter().chain(own).collect();
        Request {
            method,
            path: self.path.clone(),
            is_path_absolute: false,
            query: query.join("&").trim_start_matches('&').into(),
            headers: Vec::new(),
            body: None,
        }
    }
}

/// Writes `(name=literal,…)`.
fn arguments(pairs: &[(&str, String)]) -> String {
    let pair = |(name, literal): &(&str, String)| {
        format!("{}={}", url_encoded(name), encoded_literal(literal))
    };
    format!("({})", pairs.iter().map(pair).collect::<Vec<_>>().join(","))
}

/// Quotes and colons mean the same either way, and are left as services usually get them.
fn encoded_literal(literal: &str) -> String {
    url_encoded(literal).replace("%27", "'").replace("%3A", ":")
}
