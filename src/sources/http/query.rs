//! Splits a query string, and keeps how each parameter is written.

use std::borrow::Cow;

use url::form_urlencoded;

/// One parameter of a query, as it is written and decoded.
pub struct Pair<'q> {
    pub text: &'q str,
    pub name: Cow<'q, str>,
    pub value: Cow<'q, str>,
}

/// Two pairs are equal if they mean the same, however they are encoded.
impl PartialEq for Pair<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.value == other.value
    }
}

pub fn pairs(query: &str) -> impl Iterator<Item = Pair<'_>> {
    query.split('&').filter_map(|text| {
        let (name, value) = form_urlencoded::parse(text.as_bytes()).next()?;
        Some(Pair { text, name, value })
    })
}
