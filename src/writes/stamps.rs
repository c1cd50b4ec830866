//! Remembers, for one undo, what triggers have written while it took back versions.
//!
//! A recorded call from before such a write finds its row changed in these columns, and that is no
//! reason to skip it.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

/// The name and the text of each column of a row's key, sorted.
type Key = Vec<(String, String)>;

/// The stamped columns, by the title of their table and the key of their row.
#[derive(Default)]
pub struct Stamps(HashMap<(String, Key), HashSet<String>>);

impl Stamps {
    pub fn add(
        &mut self,
        table: String,
        key: &Map<String, Value>,
        columns: impl Iterator<Item = String>,
    ) {
        self.0
            .entry((table, texts_of(key)))
            .or_default()
            .extend(columns);
    }

    /// Whether all these columns of the row are stamped.
    pub fn cover(&self, table: &str, key: &Map<String, Value>, columns: &[String]) -> bool {
        let stamped = self.0.get(&(table.into(), texts_of(key)));
        stamped.is_some_and(|stamped| {
            !columns.is_empty() && columns.iter().all(|column| stamped.contains(column))
        })
    }
}

/// A large number is a number in a version, and may be text in a recorded row.
fn texts_of(key: &Map<String, Value>) -> Key {
    let entry = |(name, value): (&String, &Value)| {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        (name.clone(), text)
    };
    let mut texts: Vec<_> = key.iter().map(entry).collect();
    texts.sort_unstable();
    texts
}
