//! Decides the type of a scalar. It is text, unless it is an unquoted word that YAML reads as a
//! number, a boolean or null.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{ScalarStyle, Tag};
use serde_json::Number;
use serde_yaml::Value;

use super::NodeKind;
use super::syntax::UNICODE_BREAKS;

const TYPED_TAGS: [&str; 4] = ["bool", "int", "float", "null"];

/// Resolves scalars, and caches the results because a map repeats the same few words.
#[derive(Default)]
pub struct ScalarResolver(HashMap<Rc<str>, NodeKind>);

impl ScalarResolver {
    /// Returns `None` if the text is not valid for its tag.
    pub fn resolve(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
    ) -> Option<NodeKind> {
        if let Some(name) = tag
            .and_then(Tag::core_suffix)
            .filter(|name| TYPED_TAGS.contains(name))
        {
            return parse_word(&format!("!!{name}"), text);
        }
        if tag.is_some() || !matches!(style, ScalarStyle::Plain { .. }) {
            return Some(NodeKind::Text(text.into()));
        }
        let text = text.trim_matches(UNICODE_BREAKS);
        // A longer word that starts with a letter cannot be a boolean, a number or null.
        if text.len() > "false".len() && text.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Some(NodeKind::Text(text.into()));
        }
        if !self.0.contains_key(text) {
            let kind = parse_word("", text).unwrap_or_else(|| NodeKind::Text(text.into()));
            self.0.insert(text.into(), kind);
        }
        self.0.get(text).cloned()
    }
}

/// Asks serde_yaml what a word means. A number that JSON cannot represent exactly stays text.
fn parse_word(tag: &str, word: &str) -> Option<NodeKind> {
    let is_word_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.~".contains(&byte);
    if !word.bytes().all(is_word_byte) {
        return None;
    }
    // The word is parsed as a list item, so that `---` does not start a document.
    let [value]: [Value; 1] = serde_yaml::from_str(&format!("- {tag} {word}")).ok()?;
    Some(match value {
        Value::Null => NodeKind::Null,
        Value::Bool(flag) => NodeKind::Bool(flag, word.into()),
        Value::Number(number) if let Some(number) = to_json_number(&number) => {
            NodeKind::Number(number, word.into())
        }
        _ => NodeKind::Text(word.into()),
    })
}

fn to_json_number(number: &serde_yaml::Number) -> Option<Number> {
    let integer = number
        .as_u64()
        .map(Number::from)
        .or(number.as_i64().map(Number::from));
    integer.or_else(|| Number::from_f64(number.as_f64()?))
}
