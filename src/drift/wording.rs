//! Puts a server's text into a finding. That text is not trusted, and a person must see all that an
//! agent would read in it.

use serde_json::{Value, json};

use crate::call::{abridged, items};
use crate::import::visible;
use crate::plan::fingerprint;
use crate::sources::mcp::Server;

/// The most differences that are reported for one `forward`.
pub const MAX_DIFFERENCES: usize = 20;
const MAX_NAME_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 600;
/// Of a long text, this much is shown before the first difference.
const CONTEXT_BYTES: usize = 40;

/// Holds the servers whose credentials are masked.
#[derive(Clone, Copy)]
pub struct Wording<'a>(pub &'a [Server]);

impl Wording<'_> {
    pub fn name(self, name: &str) -> String {
        format!(
            "`{}`",
            visible(&abridged(&self.masked(name), MAX_NAME_BYTES))
        )
    }

    pub fn text(self, text: &str) -> String {
        visible(&abridged(&self.masked(text), MAX_VALUE_BYTES))
    }

    /// Shows both sides. Long ones start just before they differ, so an addition at the end is seen.
    pub fn sides(self, in_map: Option<&Value>, on_server: Option<&Value>) -> String {
        let [ours, theirs] = [in_map, on_server]
            .map(|value| value.map_or("nothing".into(), |it| self.masked(&it.to_string())));
        let same = ours.bytes().zip(theirs.bytes()).take_while(|(a, b)| a == b);
        let start = match ours.len().max(theirs.len()) {
            0..=MAX_VALUE_BYTES => 0,
            _ => ours.floor_char_boundary(same.count().saturating_sub(CONTEXT_BYTES)),
        };
        let cut = if start > 0 { "…" } else { "" };
        let [ours, theirs] =
            [ours, theirs].map(|text| visible(&abridged(&text[start..], MAX_VALUE_BYTES)));
        format!("the map has {cut}{ours}, and the server has {cut}{theirs}")
    }

    /// Describes each place where two values differ, as in ``at `/type`: the map has …``.
    pub fn differences(self, in_map: Option<&Value>, on_server: Option<&Value>) -> Vec<String> {
        let mut found = Vec::new();
        find_differences(String::new(), in_map, on_server, &mut found);
        let describe = |(pointer, ours, theirs): Difference| match pointer.as_str() {
            "" => format!(": {}", self.sides(ours, theirs)),
            _ => format!(" at {}: {}", self.name(&pointer), self.sides(ours, theirs)),
        };
        found
            .into_iter()
            .take(MAX_DIFFERENCES + 1)
            .map(describe)
            .collect()
    }

    /// Lists each part of the server's value that `kept` does not have.
    pub fn parts_beyond(self, kept: &Value, on_server: &Value) -> Option<String> {
        let mut found = Vec::new();
        find_differences(String::new(), Some(kept), Some(on_server), &mut found);
        found.retain(|(pointer, _, theirs)| theirs.is_some() && !pointer.ends_with("/$schema"));
        let describe = |(pointer, _, theirs): &Difference| {
            let value = json!(theirs).to_string();
            format!("{} is {}", self.name(pointer), self.text(&value))
        };
        let mut parts = Vec::from_iter(found.iter().take(MAX_DIFFERENCES).map(describe));
        if found.len() > MAX_DIFFERENCES {
            parts.push(format!("and {} more", found.len() - MAX_DIFFERENCES));
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    fn masked(self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.into(), |text, server| server.redact_in(&text))
    }
}

/// A JSON pointer, and what each side has there.
type Difference<'a> = (String, Option<&'a Value>, Option<&'a Value>);

fn find_differences<'a>(
    pointer: String,
    ours: Option<&'a Value>,
    theirs: Option<&'a Value>,
    found: &mut Vec<Difference<'a>>,
) {
    let is_set = ["/required", "/enum", "/type"]
        .iter()
        .any(|key| pointer.ends_with(key));
    match (ours, theirs) {
        _ if ours == theirs => {}
        (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
            let added = theirs.keys().filter(|key| !ours.contains_key(*key));
            for key in ours.keys().chain(added) {
                find_differences(
                    format!("{pointer}/{key}"),
                    ours.get(key),
                    theirs.get(key),
                    found,
                );
            }
        }
        (Some(ours), Some(theirs)) if is_set && sorted(ours) == sorted(theirs) => {}
        (Some(Value::Array(ours)), Some(Value::Array(theirs)))
            if !is_set && ours.len() == theirs.len() =>
        {
            for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                find_differences(
                    format!("{pointer}/{index}"),
                    Some(ours),
                    Some(theirs),
                    found,
                );
            }
        }
        _ => found.push((pointer, ours, theirs)),
    }
}

fn sorted(set: &Value) -> Value {
    fingerprint::unordered(items(set).iter().cloned())
}
