//! What the query guard allows and prints on PostgreSQL.

use serde_json::Value;
use sqlparser::keywords::Keyword;

use super::Postgres;
use super::array::array_text;
use crate::dialect::standard::{self, has_word};
use crate::dialect::{Kind, LiteralKind, QueryDialect, SyntaxForm, TableFunction};

const FUNCTIONS: &str = "acos age any_value array_agg array_append array_cat array_length \
    array_lower array_position array_positions array_prepend array_remove array_replace \
    array_to_json array_to_string array_upper ascii asin atan atan2 bit_and bit_length bit_or \
    bool_and bool_or btrim cardinality cbrt char_length character_length chr corr cos covar_pop \
    covar_samp date date_bin date_part date_trunc decode degrees div encode every format gcd \
    initcap isfinite json_agg json_build_array json_build_object json_extract_path \
    json_extract_path_text json_object_agg json_strip_nulls json_typeof jsonb_agg \
    jsonb_array_length jsonb_build_array jsonb_build_object jsonb_extract_path \
    jsonb_extract_path_text jsonb_object_agg jsonb_path_exists jsonb_path_query_array \
    jsonb_path_query_first jsonb_set jsonb_strip_nulls jsonb_typeof justify_days justify_hours \
    justify_interval lcm left lpad make_date make_interval make_time make_timestamp \
    make_timestamptz md5 mode now num_nonnulls num_nulls percentile_cont percentile_disc \
    phraseto_tsquery pi plainto_tsquery radians regexp_count regexp_like regexp_match \
    regexp_replace regexp_split_to_array regexp_substr regr_count regr_intercept regr_r2 \
    regr_slope reverse right row_to_json rpad scale setweight sin split_part starts_with stddev \
    stddev_pop stddev_samp string_to_array strpos tan timezone to_char to_date to_hex to_json \
    to_jsonb to_number to_timestamp to_tsquery to_tsvector translate trim_scale ts_headline \
    ts_rank ts_rank_cd var_pop var_samp variance websearch_to_tsquery width_bucket";

const TABLE_FUNCTIONS: &[(&str, TableFunction)] = &[
    ("generate_series", TableFunction::Values),
    ("generate_subscripts", TableFunction::Values),
    ("json_array_elements", TableFunction::NamedValues),
    ("json_array_elements_text", TableFunction::NamedValues),
    ("json_each", TableFunction::Rows),
    ("json_each_text", TableFunction::Rows),
    ("json_object_keys", TableFunction::Values),
    ("jsonb_array_elements", TableFunction::NamedValues),
    ("jsonb_array_elements_text", TableFunction::NamedValues),
    ("jsonb_each", TableFunction::Rows),
    ("jsonb_each_text", TableFunction::Rows),
    ("jsonb_object_keys", TableFunction::Values),
    ("jsonb_path_query", TableFunction::Values),
    ("regexp_matches", TableFunction::Values),
    ("regexp_split_to_table", TableFunction::Values),
    ("string_to_table", TableFunction::Values),
    ("unnest", TableFunction::Values),
];

impl QueryDialect for Postgres {
    fn allows_function(&self, name: &str) -> bool {
        has_word(standard::FUNCTIONS, name)
            || has_word(FUNCTIONS, name)
            || TABLE_FUNCTIONS.iter().any(|(listed, _)| *listed == name)
    }

    fn keyword_functions(&self) -> &'static [&'static str] {
        &["coalesce", "nullif", "greatest", "least", "grouping", "row"]
    }

    fn clock_functions(&self) -> &'static [&'static str] {
        standard::CLOCKS
    }

    fn table_functions(&self) -> &'static [(&'static str, TableFunction)] {
        TABLE_FUNCTIONS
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

    fn has_arrays(&self) -> bool {
        true
    }

    fn costly_operators(&self) -> &'static [Keyword] {
        &[]
    }

    fn like_folding(&self) -> Option<&'static str> {
        None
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

    fn allows_ungrouped_columns(&self) -> bool {
        false
    }

    /// OFFSET is the fence. The union keeps the planner from trying a caller's conditions on the
    /// values in its statistics.
    fn fenced_subquery(&self, rows: &str, condition: &str, order: &str) -> String {
        format!("(({rows} WHERE {condition}{order}) UNION ALL {rows} WHERE false OFFSET 0)")
    }

    /// With any other pair, a cast that someone has made implicit could be applied to the column.
    fn compares_safely(&self, column: Kind, literal: LiteralKind) -> bool {
        match literal {
            LiteralKind::Text => true,
            LiteralKind::Number => matches!(
                column,
                Kind::Integer | Kind::Number | Kind::Float32 | Kind::Decimal
            ),
            LiteralKind::Boolean => column == Kind::Boolean,
            LiteralKind::Time => matches!(
                column,
                Kind::Date | Kind::LocalDateTime | Kind::ZonedDateTime
            ),
        }
    }

    /// PostgreSQL gathers statistics by itself.
    fn likely(&self, condition: &str) -> String {
        condition.into()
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
