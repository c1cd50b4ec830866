//! The target for a caller's values, where they become a part of some other language.

use serde_json::{Map, Value};

use crate::call::{redacted, without_lone_surrogates};
use crate::handlers::fuzz::bookmark;
use crate::plan::UriTemplate;
use crate::sources::odata::{Edm, Protocol};

const TYPES: [Edm; 10] = [
    Edm::String,
    Edm::Guid,
    Edm::Boolean,
    Edm::Integer,
    Edm::Int64,
    Edm::Double,
    Edm::Decimal,
    Edm::Date,
    Edm::DateTime,
    Edm::DateTimeOffset,
];

/// Checks that a value stays one value in an OData filter, a URI and a cursor, and that it is masked
/// if it is a secret. The input is JSON, or two texts with `|` between them.
pub fn values(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let json = serde_json::from_str::<Value>(&without_lone_surrogates(&text)).ok();
    if let Ok(strict) = serde_json::from_str::<Value>(&text) {
        assert_eq!(json, Some(strict));
    }
    for value in json.iter().chain([&Value::from(&*text)]) {
        for protocol in [Protocol::OneC, Protocol::V4] {
            for edm in TYPES {
                check_literal(value, edm, protocol);
            }
        }
    }
    let pair = text.split_once('|');
    if let Some((first, second)) = pair {
        check_uri(first, second);
        check_masking(first, second);
    }
    bookmark(input) || json.is_some() || pair.is_some()
}

fn check_literal(value: &Value, edm: Edm, protocol: Protocol) {
    let Some(literal) = protocol.literal(value, edm) else {
        return;
    };
    let normal = protocol.normalize(value, edm).ok();
    let again = normal
        .as_ref()
        .and_then(|it| protocol.normalize(it, edm).ok());
    assert_eq!(again, normal);
    let quoted = literal
        .split_once('\'')
        .and_then(|(_, rest)| rest.strip_suffix('\''));
    if edm == Edm::String {
        let inside = quoted.unwrap();
        assert!(!inside.replace("''", "").contains('\''), "{literal}");
        assert_eq!(Some(inside.replace("''", "'").into()), normal);
    } else {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-.:".contains(c);
        assert!(
            quoted.unwrap_or(&literal).chars().all(is_plain),
            "{literal}"
        );
    }
}

/// No value adds a query, an option or a fragment to what a harmless one gives.
fn check_uri(template: &str, value: &str) {
    let Some(template) = UriTemplate::parse(template) else {
        return;
    };
    let signs = |value: &str| {
        let values = Map::from_iter(template.variables().map(|name| (name.into(), value.into())));
        let uri = template.expand(&values).ok()?;
        Some(String::from_iter(uri.matches(['?', '&', '#', '='])))
    };
    if let Some(found) = signs(value) {
        assert_eq!(Some(found), signs("a"));
    }
}

fn check_masking(around: &str, secret: &str) {
    let masked = redacted(&format!("{around}{secret}{around}"), &[secret.into()]);
    // The mask itself may complete such a secret.
    if !secret.is_empty() && !secret.contains('*') {
        assert!(!masked.contains(secret), "{masked}");
    }
}
