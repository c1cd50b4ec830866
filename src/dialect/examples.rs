//! Tables and columns for the dialects' unit tests.

use serde_json::json;

use super::{Column, Dialect, Table};

pub fn table(schema: &str, name: &str) -> Table {
    let fields = json!({ "id": name, "schema": schema, "name": name, "is_visible": true });
    serde_json::from_value(fields).unwrap()
}

pub fn column(dialect: &dyn Dialect, name: &str, declared: &str) -> Column {
    let fields = json!({ "table": "t", "name": name, "declared": declared, "key": 0 });
    Column {
        kind: dialect.column_kind(declared),
        ..serde_json::from_value(fields).unwrap()
    }
}
