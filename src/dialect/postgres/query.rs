//! What the query guard allows and prints on PostgreSQL.

use serde_json::Value;
use sqlparser::keywords::Keyword;

use super::Postgres;
use super::array::array_text;
use crate::dialect::standard::{self, has_word};
use crate::dialect::{Kind, QueryDialect, SyntaxForm};

const FUNCTIONS: &str = "age array_agg array_length array_position array_to_string ascii bool_and \
    bool_or btrim cardinality cbrt char_length character_length chr corr covar_pop covar_samp date \
    date_bin date_part date_trunc div every format initcap isfinite json_agg json_build_array \
    json_build_object json_extract_path_text json_object_agg json_typeof jsonb_agg \
    jsonb_array_length jsonb_build_array jsonb_build_object jsonb_extract_path_text \
    jsonb_object_agg jsonb_typeof justify_days justify_hours justify_interval left lpad make_date \
    make_time make_timestamp md5 mode now percentile_cont percentile_disc regexp_match \
    regexp_replace regr_intercept regr_slope reverse right row_to_json rpad split_part starts_with \
    stddev stddev_pop stddev_samp string_to_array strpos timezone to_char to_date to_json to_jsonb \
    to_number to_timestamp translate var_pop var_samp variance width_bucket";

impl QueryDialect for Postgres {
    fn allows_function(&self, name: &str) -> bool {
        has_word(standard::FUNCTIONS, name) || has_word(FUNCTIONS, name)
    }

    fn keyword_functions(&self) -> &'static [&'static str] {
        &["coalesce", "nullif", "greatest", "least", "grouping", "row"]
    }

    fn clock_functions(&self) -> &'static [&'static str] {
        standard::CLOCKS
    }

    fn table_functions(&self) -> &'static [&'static str] {
        &["generate_series", "unnest"]
    }

    fn allowed_types(&self) -> &'static [&'static str] {
        standard::TYPES
    }

    fn allowed_operators(&self) -> &'static [&'static str] {
        standard::OPERATORS
    }

    fn alternative_to(&self, form: SyntaxForm) -> Option<&'static str> {
        match form {
            SyntaxForm::Interval
            | SyntaxForm::TypedString
            | SyntaxForm::Extract
            | SyntaxForm::Position
            | SyntaxForm::DoubleColonCast => None,
        }
    }

    fn has_array_constructor(&self) -> bool {
        true
    }

    fn costly_operators(&self) -> &'static [Keyword] {
        &[]
    }

    fn fold_unquoted_name(&self, name: &str) -> String {
        name.to_ascii_lowercase()
    }

    fn builtin_function(&self, name: &str) -> String {
        format!("pg_catalog.{name}")
    }

    fn trim_function(&self) -> &'static str {
        "btrim"
    }

    fn string_literal(&self, text: &str) -> String {
        let literal = standard::string_literal(text);
        if text.contains('\\') {
            // Only in this form does a backslash mean the same under every setting of the server.
            format!("E{}", literal.replace('\\', "\\\\"))
        } else {
            literal
        }
    }

    fn array_text(&self, items: &[Value]) -> Option<String> {
        Some(array_text(items, false))
    }

    /// PostgreSQL has no `IN ()`.
    fn empty_list_test(&self, is_negated: bool) -> &'static str {
        if is_negated {
            " <> ALL('{}')"
        } else {
            " = ANY('{}')"
        }
    }

    fn common_tables_are_always_recursive(&self) -> bool {
        false
    }

    fn names_columns_after_expressions(&self) -> bool {
        false
    }

    /// OFFSET is the fence. The union keeps the planner from trying a caller's conditions on the
    /// values in its statistics.
    fn fenced_subquery(&self, rows: &str, condition: &str, order: &str) -> String {
        format!("(({rows} WHERE {condition}{order}) UNION ALL {rows} WHERE false OFFSET 0)")
    }

    fn no_index_hint(&self) -> Option<&'static str> {
        None
    }

    fn keeps_subquery_order(&self) -> bool {
        true
    }

    fn sorting_cast(&self, kind: Kind) -> &'static str {
        if matches!(kind, Kind::Json | Kind::Other) {
            "::text"
        } else {
            ""
        }
    }

    fn exact_collation(&self) -> &'static str {
        "\"C\""
    }
}
