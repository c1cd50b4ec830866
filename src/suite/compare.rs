//! Compares a value with the part of it that a test expects.

use serde_json::Value;

use crate::call::abridged;
use crate::diagnostic::{Span, quoted_list};
use crate::map::{Node, NodeKind};

const MAX_EXCERPT_BYTES: usize = 600;

/// Why a step failed, with the span of the expectation in the file of tests.
pub struct Mismatch {
    pub span: Span,
    pub message: String,
    pub hint: String,
}

impl Mismatch {
    pub fn new(span: Span, message: String, hint: impl Into<String>) -> Self {
        Self {
            span,
            message,
            hint: hint.into(),
        }
    }
}

/// An object may have more members than `expected` lists, but a list must have exactly as many
/// items. `path` names the value in messages.
pub fn compare(expected: &Node, found: &Value, path: &str) -> Result<(), Mismatch> {
    let differs = |message| {
        Err(Mismatch::new(
            expected.span,
            message,
            format!("`{path}` is {}", excerpt(&found.to_string())),
        ))
    };
    match (&expected.kind, found) {
        (NodeKind::Map(entries), Value::Object(members)) => entries.iter().try_for_each(|entry| {
            let Some(member) = members.get(&*entry.key) else {
                let has = format!("it has {}", quoted_list(members.keys().map(String::as_str)));
                return Err(Mismatch::new(
                    entry.span,
                    format!("`{path}` has no `{}`", entry.key),
                    has,
                ));
            };
            compare(&entry.value, member, &format!("{path}.{}", entry.key))
        }),
        (NodeKind::List(items), Value::Array(found)) if items.len() == found.len() => {
            for (index, (item, found)) in items.iter().zip(found).enumerate() {
                compare(item, found, &format!("{path}[{index}]"))?;
            }
            Ok(())
        }
        (NodeKind::List(items), Value::Array(found)) => differs(format!(
            "expected {} items in `{path}`, found {}",
            items.len(),
            found.len()
        )),
        (NodeKind::Number(number, _), Value::Number(actual))
            if number == actual
                || (number.is_f64() || actual.is_f64()) && number.as_f64() == actual.as_f64() =>
        {
            Ok(())
        }
        // Text is compared by spelling, because YAML guesses a value's type and a query string has
        // only text.
        (_, Value::String(text)) if expected.text() == Some(text) => Ok(()),
        _ if expected.to_json() == *found => Ok(()),
        _ => differs(format!(
            "expected {}, found {}",
            excerpt(&expected.to_json().to_string()),
            excerpt(&found.to_string())
        )),
    }
}

/// Truncates text for a message.
pub fn excerpt(text: &str) -> String {
    abridged(text, MAX_EXCERPT_BYTES)
}
