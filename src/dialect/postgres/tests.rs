//! The SQL that the dialect writes for given inputs.

use serde_json::json;

use super::{Postgres, array_text};
use crate::dialect::examples::{column, table};
use crate::dialect::{DataDialect, Dialect, Filler, Kind, QueryDialect, StoreDialect};

#[test]
fn types_are_classified_as_the_server_prints_them() {
    for (declared, kind) in [
        ("numeric(10,2)", Kind::Decimal),
        ("real", Kind::Float32),
        ("double precision", Kind::Number),
        ("character varying(20)", Kind::Text),
        ("timestamp(3) with time zone", Kind::ZonedDateTime),
        ("timestamp without time zone", Kind::LocalDateTime),
        ("integer[]", Kind::List),
        ("jsonb[]", Kind::Other),
        // SQLite would take these for integers, because they contain "int".
        ("point", Kind::Other),
        ("int4range", Kind::Other),
    ] {
        assert_eq!(Postgres.column_kind(declared), kind, "{declared}");
    }
}

#[test]
fn markers_are_numbered_from_one() {
    assert_eq!(
        Postgres.convert_markers("a = ? AND b IN (?,?)".into()),
        "a = $1 AND b IN ($2,$3)"
    );
    assert_eq!(Postgres.list_marker(2, false).unwrap(), " = ANY($2");
    assert_eq!(Postgres.list_marker(2, true).unwrap(), " <> ALL($2");
}

#[test]
fn a_backslash_cannot_end_a_literal() {
    assert_eq!(Postgres.string_literal("it's"), "'it''s'");
    assert_eq!(Postgres.string_literal(r"\' OR true"), r"E'\\'' OR true'");
}

#[test]
fn an_array_quotes_every_item_but_null() {
    let items = [json!("a,\"b\\"), json!(null), json!("NULL"), json!([1])];
    assert_eq!(
        array_text(&items, false),
        r#"{"a,\"b\\",NULL,"NULL",{"1"}}"#
    );
    assert_eq!(
        array_text(&[json!([1]), json!("a")], true),
        r#"{"[1]","\"a\""}"#
    );
}

#[test]
fn the_next_counter_value_binds_its_names() {
    let mut id = column(&Postgres, "Id", "integer");
    id.filler = Some(Filler::Counter);
    let mut bound = Vec::new();
    let mut bind = |text| {
        bound.push(text);
        format!("${}", bound.len())
    };
    let next = Postgres.next_default(&table("shop", "Orders"), &id, &mut bind);
    assert!(
        next.unwrap()
            .contains("nextval(pg_catalog.pg_get_serial_sequence($1, $2))")
    );
    // The function parses its first argument as SQL, and takes the second as it is.
    assert_eq!(bound, [r#""shop"."Orders""#, "Id"]);
}

#[test]
fn an_owner_of_another_type_may_merge_keys() {
    for (key, owner, expected) in [
        ("integer", "bigint", false),
        ("integer", "real", true),
        ("text", "integer", true),
        ("text", "character(8)", true),
        ("uuid", "text", false),
        ("numeric(10,2)", "numeric(12,2)", false),
    ] {
        let merges = Postgres.conversion_merges_keys(
            &column(&Postgres, "key", key),
            &column(&Postgres, "owner", owner),
        );
        assert_eq!(merges, expected, "{key} in {owner}");
    }
}

#[test]
fn a_sized_column_may_round_a_number_or_drop_trailing_spaces() {
    for (declared, value, expected) in [
        ("numeric(5,1)", json!(1.25), true),
        ("numeric", json!(1.25), false),
        ("character varying(2)", json!("ab "), true),
        ("character varying(2)", json!("abc"), false),
    ] {
        let owner = column(&Postgres, "owner", declared);
        assert_eq!(
            Postgres.may_alter_silently(&owner, &value),
            expected,
            "{value} in {declared}"
        );
    }
}

#[test]
fn a_comment_search_escapes_the_signs_of_a_regular_expression() {
    assert_eq!(Postgres.contains_pattern("я 1.*"), r"[яяЯ] 1\.\*");
}

#[test]
fn an_upgrade_takes_the_lock_first_and_keeps_its_code_block_whole() {
    let statements = Postgres.upgrade_statements("ALTER a;ALTER b", 3);
    let first_words: Vec<_> = statements
        .iter()
        .filter_map(|text| text.split_whitespace().next())
        .collect();
    assert_eq!(
        first_words,
        ["SELECT", "SET", "ALTER", "ALTER", "UPDATE", "DO"]
    );
    assert!(statements[0].contains("pg_advisory_xact_lock"));
}

#[test]
fn an_imported_table_has_its_schema() {
    assert_eq!(
        Postgres.import().table_name(&table("shop", "a\"b")),
        r#""shop"."a""b""#
    );
}
