//! Where it can, a test runs the dialect's SQL on a database in memory and checks the result.

use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde_json::json;

use super::Sqlite;
use crate::dialect::examples::{column, table};
use crate::dialect::{
    DataDialect, Dialect, Kind, QueryDialect, Reference, ReferrerWatch, SchemaDialect,
    StoreDialect, WatchTrigger,
};

fn database(script: &str) -> Connection {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(script).unwrap();
    connection
}

fn value<T: FromSql>(connection: &Connection, query: &str) -> T {
    connection.query_row(query, [], |row| row.get(0)).unwrap()
}

#[test]
fn an_unknown_type_is_classified_by_its_parts() {
    for (declared, kind) in [
        ("", Kind::Untyped),
        ("DECIMAL(10,2)", Kind::Number),
        ("UNSIGNED BIG INT", Kind::Integer),
        ("NVARCHAR(20)", Kind::Text),
        ("JSON_TEXT", Kind::Other),
        ("MONEY", Kind::TextForm),
    ] {
        assert_eq!(Sqlite.column_kind(declared), kind, "{declared}");
    }
}

#[test]
fn a_quoted_name_and_a_literal_come_back_unchanged() {
    let text = r#"a'b"c\d"#;
    let name = Sqlite.quote_name(text);
    let query = format!(
        "SELECT {name} FROM (SELECT {} AS {name})",
        Sqlite.string_literal(text)
    );
    assert_eq!(value::<String>(&database(""), &query), text);
}

#[test]
fn a_reset_column_gets_what_a_new_row_would() {
    for default in ["new", "\"it's\"", "'x'", "true", "-1", "(1 + 2 -- three\n)"] {
        let connection = database(&format!(
            "CREATE TABLE t (c DEFAULT {default}); INSERT INTO t DEFAULT VALUES"
        ));
        let mut column = column(&Sqlite, "c", "");
        column.default = value(&connection, "SELECT dflt_value FROM pragma_table_info('t')");
        let query = format!("SELECT c IS {} FROM t", Sqlite.reset_value(&column));
        assert!(value::<bool>(&connection, &query), "{default}");
    }
}

#[test]
fn the_probe_finds_each_loose_collation() {
    for (collation, expected) in [
        ("BINARY", None),
        ("NOCASE", Some("NOCASE")),
        ("RTRIM", Some("RTRIM")),
    ] {
        let connection = database(&format!("CREATE TABLE t (c TEXT COLLATE {collation})"));
        let probe = Sqlite
            .collation_probe(&table("main", "t"), &column(&Sqlite, "c", "TEXT"))
            .unwrap();
        let rows: u32 = value(
            &connection,
            &format!("SELECT count(*) FROM ({})", probe.query),
        );
        assert_eq!((probe.loose_collation)(rows as usize), expected);
    }
}

#[test]
fn an_integer_owner_merges_text_keys_that_spell_one_number() {
    let key = column(&Sqlite, "code", "TEXT");
    let owner = column(&Sqlite, "owner", "INTEGER");
    assert!(Sqlite.conversion_merges_keys(&key, &owner));
    assert!(!Sqlite.conversion_merges_keys(&owner, &key));

    let connection = database(
        "CREATE TABLE t (code TEXT); INSERT INTO t VALUES ('1001'), ('01001'), ('1001x'), ('7')",
    );
    let condition = Sqlite.equal_as_owner(&key, &owner, &json!("1001"), "'1001'");
    let query = format!("SELECT group_concat(code) FROM t WHERE {condition}");
    assert_eq!(value::<String>(&connection, &query), "1001,01001");
}

#[test]
fn only_an_integer_past_the_precision_of_a_float_may_be_rounded() {
    let owner = column(&Sqlite, "owner", "REAL");
    assert!(!Sqlite.may_alter_silently(&owner, &json!(9_007_199_254_740_992_i64)));
    assert!(Sqlite.may_alter_silently(&owner, &json!(9_007_199_254_740_993_i64)));
}

#[test]
fn the_watch_trigger_stops_a_delete_only_of_a_referred_row() {
    let connection = database(
        "CREATE TABLE parent (id); CREATE TABLE child (parent_id);
         INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1)",
    );
    let reference = Reference {
        from: "child".into(),
        to: "parent".into(),
        columns: vec![("parent_id".into(), "id".into())],
        name: None,
        cascades: true,
        acts_on_delete: true,
        acts_on_update: false,
        is_readable: true,
        is_filtered: false,
    };
    let ReferrerWatch::Triggers { create, drop } = Sqlite.referrer_watch() else {
        panic!("SQLite watches with triggers");
    };
    let trigger = WatchTrigger {
        name: "watch",
        error: "referred",
        reference: &reference,
        updated_columns: None,
    };
    let delete = |id: i64| connection.execute("DELETE FROM parent WHERE id = ?", [id]);

    connection.execute_batch(&create(&trigger)).unwrap();
    assert_eq!(delete(2), Ok(1));
    assert_eq!(delete(1).unwrap_err().to_string(), "referred");
    connection.execute_batch(&drop("watch")).unwrap();
    assert_eq!(delete(1), Ok(1));
}

#[test]
fn a_comment_search_ignores_case_and_has_no_wildcards() {
    let connection = database("");
    let query = format!(
        "SELECT {} FROM (SELECT ?2 AS comment)",
        Sqlite.comment_matches()
    );
    for (part, comment, expected) in [
        ("заказ", "Новый ЗАКАЗ 7", true),
        ("a*[?", "xA*[?y", true),
        ("a*c", "abc", false),
        ("a?c", "abc", false),
    ] {
        let values = [&Sqlite.contains_pattern(part), comment];
        let found = connection.query_row(&query, values, |row| row.get(0));
        assert_eq!(found, Ok(expected), "{part} in {comment}");
    }
}

#[test]
fn a_table_has_one_name_in_any_case_and_with_its_schema() {
    assert_eq!(Sqlite.normalize_table_name("Main.Orders"), "orders");
    assert!(Sqlite.is_same_name("Orders", "ORDERS"));
    assert!(!Sqlite.is_same_name("Заказ", "ЗАКАЗ"));
}
