//! How business objects are read and written on PostgreSQL.

use serde_json::Value;

use super::Postgres;
use crate::dialect::data::collate_like;
use crate::dialect::{
    Column, DataDialect, Filler, Kind, ReferrerWatch, Savepoint, Table, full_name, quoted, standard,
};

/// PostgreSQL counts the rows that a transaction updates and deletes in each table, and reading the
/// counts needs no privilege. The query returns no rows if the server keeps no counts.
const CHANGED_ROWS: &str = "SELECT id::text, (
                SELECT sum(pg_catalog.pg_stat_get_xact_tuples_updated(part) + pg_catalog.pg_stat_get_xact_tuples_deleted(part))
                FROM (SELECT id UNION SELECT relid::oid FROM pg_catalog.pg_partition_tree(id)) parts (part))::bigint AS changed
            FROM pg_catalog.unnest(pg_catalog.string_to_array($1, ',')::oid[]) id
            WHERE pg_catalog.current_setting('track_counts')::boolean";

/// Matches a text that can be cast to `numeric`.
const NUMBER_PATTERN: &str =
    "^[[:space:]]*[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[[:space:]]*$";

impl DataDialect for Postgres {
    fn display_name(&self) -> &'static str {
        "PostgreSQL"
    }

    fn numbered_marker(&self, number: usize) -> String {
        format!("${number}")
    }

    /// The server reads text into the column's own type, whatever that is.
    fn bound_value(&self, value: &Value) -> Value {
        match value {
            Value::Number(_) | Value::Bool(_) => value.to_string().into(),
            other => other.clone(),
        }
    }

    fn bytes_from_hex(&self, marker: &str) -> String {
        format!("pg_catalog.decode({marker}, 'hex')")
    }

    fn stored_boolean(&self, flag: bool) -> Value {
        flag.into()
    }

    fn stores_numbers_in_time_columns(&self) -> bool {
        false
    }

    fn time_normalizer(&self) -> Option<&'static str> {
        None
    }

    fn lossless_column(&self, column: &Column) -> String {
        let name = quoted(&column.name);
        if matches!(column.kind, Kind::Json | Kind::Other) {
            format!("{name}::text AS {name}")
        } else {
            name
        }
    }

    fn cast_like(&self, value: &str, column: &Column) -> String {
        format!("CAST({value} AS {})", column.declared)
    }

    fn mixed_comparison_cast(&self) -> &'static str {
        "::text"
    }

    fn counter_override(&self) -> &'static str {
        " OVERRIDING SYSTEM VALUE"
    }

    fn reuses_counter_values(&self) -> bool {
        false
    }

    fn reset_value(&self, _column: &Column) -> String {
        "DEFAULT".into()
    }

    fn next_default(
        &self,
        table: &Table,
        column: &Column,
        bind: &mut dyn FnMut(String) -> String,
    ) -> Option<String> {
        match column.filler {
            Some(Filler::Counter | Filler::StrictCounter) => {
                let table = bind(full_name(table));
                let column = bind(column.name.clone());
                let sequence = format!("pg_catalog.pg_get_serial_sequence({table}, {column})");
                let may_use =
                    format!("pg_catalog.has_sequence_privilege({sequence}, 'USAGE, UPDATE')");
                Some(format!(
                    "CASE WHEN {may_use} THEN pg_catalog.nextval({sequence}) END"
                ))
            }
            Some(Filler::Formula) => None,
            None => column.default.clone(),
        }
    }

    fn row_lock(&self) -> &'static str {
        " FOR NO KEY UPDATE"
    }

    fn referrer_lock(&self) -> Option<&'static str> {
        Some(" FOR UPDATE")
    }

    fn named_lock(&self) -> Option<&'static str> {
        Some("SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended($1, 0))")
    }

    fn savepoint(&self, action: Savepoint, name: &str) -> String {
        standard::savepoint(action, name)
    }

    fn deferred_constraint_checks(&self) -> &'static [&'static str] {
        &[
            "SET CONSTRAINTS ALL IMMEDIATE",
            "SET CONSTRAINTS ALL DEFERRED",
        ]
    }

    fn referrer_watch(&self) -> ReferrerWatch {
        ReferrerWatch::Counts {
            query: CHANGED_ROWS,
        }
    }

    fn conversion_merges_keys(&self, key: &Column, owner: &Column) -> bool {
        if key.kind == Kind::Integer {
            return owner.kind == Kind::Float32;
        }
        let keeps_any_text = ["text", "character varying"].contains(&owner.base_type());
        key.base_type() != owner.base_type() && !keeps_any_text
    }

    fn equal_as_owner(&self, key: &Column, owner: &Column, _value: &Value, marker: &str) -> String {
        let name = quoted(&key.name);
        if key.kind == Kind::Text && matches!(owner.kind, Kind::Integer | Kind::Decimal) {
            // A key that is not a number would fail the cast.
            return format!(
                "CASE WHEN {name} ~ '{NUMBER_PATTERN}' \
                 THEN CAST({name} AS numeric) END = CAST({marker} AS numeric)"
            );
        }
        let declared = &owner.declared;
        let collate = collate_like(owner);
        format!("CAST({name} AS {declared}){collate} = CAST({marker} AS {declared})")
    }

    fn may_alter_silently(&self, owner: &Column, value: &Value) -> bool {
        let has_size = owner.declared.contains('(');
        // The server refuses a text that is too long, unless it only has to remove spaces.
        let ends_with_space = value.as_str().is_some_and(|text| text.ends_with(' '));
        has_size && (owner.kind != Kind::Text || ends_with_space)
    }
}
