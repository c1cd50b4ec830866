//! An undo brings every value back, whatever the call did and however the tables are keyed.

use serde_json::json;

use super::{Recorded, assert_comes_back, route};
use crate::support::Engine;

on_both_engines!(
    a_row_that_changes_several_times_comes_back,
    cascades_come_back,
    a_changed_key_comes_back_with_its_referrers,
    swapped_unique_values_come_back,
    swapped_keys_come_back_with_their_referrers,
    shifted_unique_values_come_back,
    new_rows_that_refer_to_each_other_are_removed,
    deleted_rows_that_refer_to_each_other_come_back,
    a_row_leaves_its_new_parent_before_that_is_removed,
    odd_names_work,
    a_column_that_starts_as_null_may_be_added,
    the_report_names_each_row_and_shows_no_other_value,
    a_preview_changes_nothing,
    the_steps_of_a_call_are_undone_together,
);

const SEATS: &str = "
CREATE TABLE seats (id int PRIMARY KEY, place int NOT NULL UNIQUE, guest text);
INSERT INTO seats VALUES (1, 1, 'ann'), (2, 2, 'ben'), (3, 3, NULL);";

const ORDERS: &str = "
CREATE TABLE orders (id int PRIMARY KEY, note text);
CREATE TABLE lines (o int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, n int, qty int, PRIMARY KEY (o, n));
CREATE TABLE calls (id int PRIMARY KEY, o int REFERENCES orders ON DELETE SET NULL ON UPDATE CASCADE);
INSERT INTO orders VALUES (1, 'a'), (2, 'b');
INSERT INTO lines VALUES (1, 1, 5), (1, 2, 6), (2, 1, 7);
INSERT INTO calls VALUES (1, 1);";
const ORDER_TABLES: [&str; 3] = ["orders", "lines", "calls"];

const PEOPLE: &str = "
CREATE TABLE people (id int PRIMARY KEY, partner int REFERENCES people ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO people VALUES (1, 2), (2, 1), (3, 3);";

fn a_row_that_changes_several_times_comes_back(engine: Engine) {
    let statements = [
        "UPDATE seats SET guest = 'x' WHERE id = 1",
        "UPDATE seats SET guest = NULL WHERE id = 1",
        "INSERT INTO seats VALUES (2, 9, 'y'), (4, 4, 'z') ON CONFLICT (id) DO UPDATE SET guest = excluded.guest",
        "UPDATE seats SET place = 5 WHERE id = 4",
        "DELETE FROM seats WHERE id = 3",
        "INSERT INTO seats VALUES (3, 7, ''), (8, 8, '')",
        "DELETE FROM seats WHERE id = 8",
    ];
    assert_comes_back(engine, SEATS, &["seats"], &statements);
}

fn cascades_come_back(engine: Engine) {
    let statements = ["DELETE FROM orders WHERE id = 1"];
    assert_comes_back(engine, ORDERS, &ORDER_TABLES, &statements);
}

fn a_changed_key_comes_back_with_its_referrers(engine: Engine) {
    let statements = [
        "UPDATE orders SET id = 7 WHERE id = 1",
        "INSERT INTO lines VALUES (7, 3, 1)",
        "UPDATE lines SET qty = 0 WHERE o = 7 AND n = 1",
    ];
    assert_comes_back(engine, ORDERS, &ORDER_TABLES, &statements);
    let statements = ["UPDATE people SET id = 9 WHERE id = 3"];
    assert_comes_back(engine, PEOPLE, &["people"], &statements);
}

fn swapped_unique_values_come_back(engine: Engine) {
    let statements = [
        "UPDATE seats SET place = -place WHERE id < 3",
        "UPDATE seats SET place = 3 + place WHERE id < 3",
    ];
    assert_comes_back(engine, SEATS, &["seats"], &statements);
    let statements = [
        "DELETE FROM seats WHERE id < 3",
        "INSERT INTO seats VALUES (1, 2, 'ann'), (2, 1, 'ben')",
    ];
    assert_comes_back(engine, SEATS, &["seats"], &statements);
}

fn swapped_keys_come_back_with_their_referrers(engine: Engine) {
    let statements = [
        "UPDATE orders SET id = 9 WHERE id = 1",
        "UPDATE orders SET id = 1 WHERE id = 2",
        "UPDATE orders SET id = 2 WHERE id = 9",
    ];
    assert_comes_back(engine, ORDERS, &ORDER_TABLES, &statements);
}

fn shifted_unique_values_come_back(engine: Engine) {
    let statements =
        [3, 2, 1].map(|id| format!("UPDATE seats SET place = place + 1 WHERE id = {id}"));
    let statements = statements.each_ref().map(String::as_str);
    assert_comes_back(engine, SEATS, &["seats"], &statements);
}

fn new_rows_that_refer_to_each_other_are_removed(engine: Engine) {
    let statements = ["INSERT INTO people VALUES (4, 5), (5, 4), (6, 6)"];
    assert_comes_back(engine, PEOPLE, &["people"], &statements);
    let required = PEOPLE.replace("partner int", "partner int NOT NULL");
    assert_comes_back(engine, &required, &["people"], &statements);
}

fn deleted_rows_that_refer_to_each_other_come_back(engine: Engine) {
    let statements = ["DELETE FROM people WHERE id IN (1, 3)"];
    assert_comes_back(engine, PEOPLE, &["people"], &statements);
}

fn a_row_leaves_its_new_parent_before_that_is_removed(engine: Engine) {
    let script = "
        CREATE TABLE shelves (id int PRIMARY KEY);
        CREATE TABLE books (id int PRIMARY KEY, shelf int REFERENCES shelves ON DELETE CASCADE);
        CREATE TABLE reviews (id int PRIMARY KEY, book int REFERENCES books ON DELETE CASCADE);
        INSERT INTO shelves VALUES (1); INSERT INTO books VALUES (1, 1); INSERT INTO reviews VALUES (1, 1);";
    let statements = [
        "INSERT INTO shelves VALUES (2)",
        "UPDATE books SET shelf = 2",
    ];
    let gateway = Recorded::one(engine, script, &["shelves", "books"], &statements);
    let all = ["shelves", "books", "reviews"];
    let before = gateway.contents(&all);
    gateway.assert_undone(&gateway.call("call", json!({})));
    assert_eq!(gateway.contents(&all), before);
}

fn odd_names_work(engine: Engine) {
    let script = r#"
        CREATE TABLE "Строки ""it's"" ?\" ("order" int PRIMARY KEY, "a ""b"" ?" text UNIQUE);
        INSERT INTO "Строки ""it's"" ?\" VALUES (1, 'x');"#;
    let statements = [r#"UPDATE "Строки ""it's"" ?\" SET "a ""b"" ?" = 'y'"#];
    assert_comes_back(engine, script, &[r#"Строки "it's" ?\"#], &statements);
}

fn a_column_that_starts_as_null_may_be_added(engine: Engine) {
    let gateway = Recorded::one(
        engine,
        SEATS,
        &["seats"],
        &["DELETE FROM seats WHERE id = 1"],
    );
    let id = gateway.call("call", json!({}));
    gateway
        .database
        .run("ALTER TABLE seats ADD COLUMN meal text");
    gateway.assert_undone(&id);
    let rows = gateway.database.rows("SELECT * FROM seats WHERE id = 1");
    assert_eq!(rows, ["1|1|ann|"]);
}

fn the_report_names_each_row_and_shows_no_other_value(engine: Engine) {
    let statements = [
        "INSERT INTO seats VALUES (4, 4, 'cat')",
        "DELETE FROM seats WHERE id = 1",
        "UPDATE seats SET guest = 'dan' WHERE id = 2",
    ];
    let gateway = Recorded::one(engine, SEATS, &["seats"], &statements);
    let row = gateway.assert_undone(&gateway.call("call", json!({})));
    let expected = json!([
        { "table": "seats", "key": { "id": 4 }, "action": "delete" },
        { "table": "seats", "key": { "id": 1 }, "action": "insert" },
        { "table": "seats", "key": { "id": 2 }, "action": "update", "columns": ["guest"] },
    ]);
    assert_eq!(row["restored"], expected);
}

fn a_preview_changes_nothing(engine: Engine) {
    let gateway = Recorded::one(
        engine,
        SEATS,
        &["seats"],
        &["DELETE FROM seats WHERE id = 1"],
    );
    let id = gateway.call("call", json!({}));
    assert_eq!(gateway.undo_with(&["--call", &id])[0]["action"], "revert");
    assert_eq!(gateway.database.count("seats"), 2);
    gateway.assert_undone(&id);
}

fn the_steps_of_a_call_are_undone_together(engine: Engine) {
    let routes = "
  POST /call:
    groups: [AUTHENTICATED]
    undo: { tables: [orders, lines] }
    steps:
      - id: made
        sql: { result: row, query: \"INSERT INTO orders VALUES (3, 'c') RETURNING id\" }
      - sql: { query: 'INSERT INTO lines VALUES (:made.id, 1, 1)' }";
    let gateway = Recorded::new(engine, ORDERS, routes);
    let before = gateway.contents(&ORDER_TABLES);
    gateway.assert_undone(&gateway.call("call", json!({})));
    assert_eq!(gateway.contents(&ORDER_TABLES), before);
}

#[test]
fn every_value_of_sqlite_keeps_its_storage_class() {
    let script = r#"
        CREATE TABLE cells (id INTEGER PRIMARY KEY, v, r REAL, twice AS (id * 2), kept AS (id + 1) STORED);
        INSERT INTO cells (v, r) VALUES (NULL, 1), (9223372036854775807, 0.1), (-9223372036854775808, 9e999),
          (1.0, -9e999), (-0.0, 5e-324), ('1', 1.7976931348623157e308), ('', NULL), (x'', 'text'), (x'00ff', x'01'),
          (CAST(x'ff61c3' AS TEXT), 0), (CAST(x'610062' AS TEXT), 0), ('a,"b"\ (é)', 0.30000000000000004);"#;
    for statement in ["DELETE FROM cells", "UPDATE cells SET v = 1, r = 2"] {
        assert_comes_back(Engine::Sqlite, script, &["cells"], &[statement]);
    }
}

#[test]
fn every_kind_of_sqlite_key_works() {
    let script = "
        CREATE TABLE bare (rowid TEXT, v);
        CREATE TABLE named (code TEXT COLLATE NOCASE PRIMARY KEY, v);
        CREATE TABLE packed (a BLOB, b REAL, v, PRIMARY KEY (b, a)) WITHOUT ROWID;
        INSERT INTO bare VALUES ('x', 1), ('x', 1), ('y', 2);
        INSERT INTO named VALUES ('a', 1), ('b', 2), ('c', 3);
        INSERT INTO packed VALUES (x'00', 0.1, 1), (x'01', 0.1, 2);";
    let statements = [
        "DELETE FROM bare WHERE _rowid_ = 1",
        "UPDATE bare SET v = 5 WHERE v = 2",
        "DELETE FROM named WHERE code = 'a'",
        "UPDATE named SET code = 'B' WHERE code = 'b'",
        "UPDATE packed SET b = 0.2 WHERE v = 1",
        "DELETE FROM packed WHERE v = 2",
    ];
    assert_comes_back(
        Engine::Sqlite,
        script,
        &["bare", "named", "packed"],
        &statements,
    );
}

#[test]
fn the_rows_that_replace_deletes_come_back() {
    let script = "
        CREATE TABLE users (code TEXT PRIMARY KEY, mail TEXT, nick TEXT, room INT NOT NULL DEFAULT 4 UNIQUE ON CONFLICT REPLACE);
        CREATE UNIQUE INDEX by_mail ON users (lower(mail) DESC) WHERE mail LIKE '%@%';
        CREATE UNIQUE INDEX by_nick ON users (nick COLLATE NOCASE);
        INSERT INTO users VALUES ('a', 'a@x', 'al', 1), ('b', 'b@x', 'bo', 2), ('c', 'c@x', 'cy', 3), ('d', 'd@x', 'di', 4);";
    for statement in [
        "INSERT OR REPLACE INTO users VALUES ('a', 'B@X', 'CY', NULL)",
        "UPDATE OR REPLACE users SET mail = 'B@x', code = 'c' WHERE code = 'a'",
        "INSERT INTO users VALUES ('e', '', '', 2)",
        "INSERT OR IGNORE INTO users VALUES ('a', '', '', 8), ('f', '', '', 9)",
    ] {
        assert_comes_back(Engine::Sqlite, script, &["users"], &[statement]);
    }
}

#[test]
fn an_index_is_not_computed_for_a_row_that_it_leaves_out() {
    let script = r#"
        CREATE TABLE docs (id INTEGER PRIMARY KEY, doc TEXT);
        CREATE UNIQUE INDEX by_k ON docs (json_extract(doc, '$.k')) WHERE json_valid(docs.doc);
        INSERT INTO docs VALUES (1, '{"k": 1}');"#;
    let statements = ["REPLACE INTO docs (doc) VALUES ('plain'), (json_object('k', 1))"];
    assert_comes_back(Engine::Sqlite, script, &["docs"], &statements);
}

#[test]
fn a_wide_sqlite_table_comes_back() {
    let columns: Vec<_> = (0..1200).map(|n| format!("c{n} DEFAULT {n}")).collect();
    let script = format!(
        "CREATE TABLE wide ({}); INSERT INTO wide DEFAULT VALUES;",
        columns.join(", ")
    );
    assert_comes_back(Engine::Sqlite, &script, &["wide"], &["DELETE FROM wide"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_value_of_postgresql_comes_back_under_any_settings() {
    let script = r#"
        CREATE TYPE mood AS ENUM ('ok');
        CREATE TYPE pair AS (a int, b text);
        CREATE DOMAIN code AS varchar(4) NOT NULL;
        CREATE TABLE cells (id bigint GENERATED ALWAYS AS IDENTITY, day date, PRIMARY KEY (id, day),
          twice bigint GENERATED ALWAYS AS (id * 2) STORED, n numeric, f float8, j json, b jsonb, list int[], words text[],
          at timestamptz, span interval, bytes bytea, m mood, p pair, c code, pad char(3), r daterange, spot point, bits bit(3));
        INSERT INTO cells (day, n, f, j, b, list, words, at, span, bytes, m, p, c, pad, r, spot, bits) VALUES
          ('2026-02-03', 1.500, '-0', '{"b":  1, "b": 2}', 'null', '[0:1]={1,NULL}', '{"a\"b",NULL,"NULL"}',
           '2026-02-03 04:05:06.789+07', '-1 day -2 hours', '\x00ff', 'ok', '(1,"x,y")', 'ab', 'a', '[2026-02-03,)', '(0.1,2)', '101'),
          ('0044-03-04 BC', 'NaN', 0.30000000000000004, NULL, NULL, '{}', NULL, 'infinity', '1 mon -1 sec', '', NULL, '(,)', '', NULL,
           'empty', NULL, NULL);"#;
    let strange = "SELECT set_config('DateStyle', 'SQL, DMY', true), set_config('IntervalStyle', 'sql_standard', true),
        set_config('TimeZone', 'Asia/Kolkata', true), set_config('extra_float_digits', '-3', true)";
    for statement in [
        "DELETE FROM cells",
        "UPDATE cells SET day = day + 1, n = 1.5, f = 0, j = '{\"b\": 2}', b = NULL, list = '{1,NULL}', span = -span",
    ] {
        assert_comes_back(Engine::Postgres, script, &["cells"], &[strange, statement]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_of_partitions_and_of_other_schemas_come_back() {
    let script = "
        CREATE SCHEMA sales;
        CREATE TABLE sales.deals (id int, region text, sum int, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
        CREATE TABLE sales.east PARTITION OF sales.deals FOR VALUES IN ('east');
        CREATE TABLE sales.west (sum int, region text NOT NULL, id int NOT NULL);
        ALTER TABLE sales.deals ATTACH PARTITION sales.west FOR VALUES IN ('west');
        INSERT INTO sales.deals VALUES (1, 'east', 10), (2, 'west', 20);";
    let statements = [
        "UPDATE sales.deals SET region = 'west' WHERE id = 1",
        "UPDATE sales.west SET sum = sum + 1",
    ];
    assert_comes_back(Engine::Postgres, script, &["sales.deals"], &statements);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_row_goes_back_to_the_table_that_inherits() {
    let script = "
        CREATE TABLE payments (id int NOT NULL UNIQUE, sum int);
        CREATE TABLE old_payments (note text) INHERITS (payments);
        INSERT INTO payments VALUES (1, 10); INSERT INTO old_payments VALUES (2, 20, 'kept');";
    let routes = route("call", &["payments"], &["DELETE FROM payments"]);
    let gateway = Recorded::new(Engine::Postgres, script, &routes);
    let before = gateway.contents(&["payments", "old_payments"]);
    gateway.assert_undone(&gateway.call("call", json!({})));
    assert_eq!(gateway.contents(&["payments", "old_payments"]), before);
}
