//! Small parts of a model for unit tests.

use serde_json::{Value, json};

use super::{Capabilities, Column, Kind, Relation, Row};
use crate::dialect::Table;

/// A store with few types, which reuses ids.
pub const LOOSE_STORE: Capabilities = Capabilities {
    has_boolean_type: false,
    has_time_types: false,
    reuses_ids: true,
    line_number: None,
    narrow: |value, _| Ok(value),
    query_dialect: "loose",
};

/// A store that has every type, and never reuses an id.
pub const STRICT_STORE: Capabilities = Capabilities {
    has_boolean_type: true,
    has_time_types: true,
    reuses_ids: false,
    line_number: None,
    narrow: |value, _| Ok(value),
    query_dialect: "strict",
};

pub fn row(object: Value) -> Row {
    serde_json::from_value(object).unwrap()
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

pub fn column(name: &str, kind: Kind) -> Column {
    let fields = json!({ "table": "t", "name": name, "declared": "", "key": 0 });
    Column {
        kind,
        ..serde_json::from_value(fields).unwrap()
    }
}

/// Returns a table of text columns with no primary key.
pub fn relation(columns: &[&str], hidden: &[&str]) -> Relation {
    let fields = json!({ "id": "t", "schema": "", "name": "t", "is_visible": true });
    let table = Table {
        columns: columns
            .iter()
            .map(|name| column(name, Kind::Text))
            .collect(),
        ..serde_json::from_value(fields).unwrap()
    };
    Relation {
        table,
        hidden: names(hidden),
        ..Relation::default()
    }
}
