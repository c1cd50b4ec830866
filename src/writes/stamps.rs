//! Remembers, for one undo, what triggers have written while it took back versions.
//!
//! A recorded call from before such a write finds its row changed in these columns, and that is no
//! reason to skip it.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::objects::model::is_current_time;

/// The name and the text of each column of a row's key, sorted.
type Key = Vec<(String, String)>;

/// The text that each stamped column had before the undone version, by the title of its table, the
/// key of its row and its name.
#[derive(Default)]
pub struct Stamps(HashMap<(String, Key, String), String>);

impl Stamps {
    /// Notes a column that did not get the value `wanted` back.
    pub fn add(&mut self, table: String, key: &Map<String, Value>, column: String, wanted: &Value) {
        self.0
            .insert((table, texts_of(key), column), text_of(wanted));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a stamp is the only reason why the column lacks the expected value. If the version
    /// found another value there, someone else had changed the column before it. A time is not
    /// compared, because versions and recorded rows spell it differently.
    pub fn cover(
        &self,
        table: &str,
        key: &Map<String, Value>,
        column: &str,
        expected: &Value,
        actual: &Value,
    ) -> bool {
        let wanted = self.0.get(&(table.into(), texts_of(key), column.into()));
        wanted.is_some_and(|wanted| *wanted == text_of(expected) || is_current_time(actual))
    }
}

fn texts_of(key: &Map<String, Value>) -> Key {
    let entry = |(name, value): (&String, &Value)| (name.clone(), text_of(value));
    let mut texts: Vec<_> = key.iter().map(entry).collect();
    texts.sort_unstable();
    texts
}

/// A large number is a number in a version, and may be text in a recorded row.
fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
