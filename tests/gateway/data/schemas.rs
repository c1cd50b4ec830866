//! Tests tables that are built differently from the shop's.

use serde_json::{Value, json};

use super::{Shop, object_args};
use crate::support::{Engine, ToolResult};

on_both_engines!(
    a_key_that_repeats_across_scopes_reaches_no_lines,
    an_update_never_cascades_and_never_changes_a_primary_key,
    a_total_that_triggers_keep_is_right_after_an_undo,
    hidden_values_follow_their_lines,
    numbered_lines_can_be_swapped_and_restored,
    a_period_is_the_same_in_any_spelling,
    a_view_that_cannot_be_written_is_reported_as_such,
    an_index_on_a_hidden_column_does_not_order_the_rows,
);

fn put(shop: &Shop, data: Value) -> ToolResult {
    shop.eva.call(
        "putObject",
        object_args("Catalog.D", 1, json!({ "data": data })),
    )
}

fn a_key_that_repeats_across_scopes_reaches_no_lines(engine: Engine) {
    let script = "CREATE TABLE d (r TEXT, no INTEGER, PRIMARY KEY (r, no)); CREATE TABLE l (no INTEGER, note TEXT);
        INSERT INTO d VALUES ('US', 1), ('EU', 1), ('US', 2); INSERT INTO l VALUES (1, 'SECRET'), (2, 'SECRET');";
    let shop = Shop::extended(
        engine,
        script,
        "    Catalog.D: { table: d, key: no, scope: { r: caller.region }, sections: { L: { table: l, owner: no } } }",
    );
    put(&shop, json!({ "L": [] })).fails_with("More than one row");
    shop.eva
        .call("getObject", object_args("Catalog.D", 1, json!({})))
        .fails_with("More than one row");
    shop.eva
        .call(
            "postObject",
            json!({ "name": "Catalog.D", "data": { "no": 2 } }),
        )
        .fails_with("More than one row");
    assert_eq!(
        shop.eva
            .call("query", json!({ "text": "SELECT * FROM l" }))
            .json()["rows"],
        json!([])
    );
    assert_eq!(shop.database.count("l"), 2);
}

fn an_update_never_cascades_and_never_changes_a_primary_key(engine: Engine) {
    let script = "CREATE TABLE d (id INTEGER PRIMARY KEY, no INTEGER, code TEXT UNIQUE);
        CREATE TABLE other (code TEXT REFERENCES d (code) ON UPDATE CASCADE);
        INSERT INTO d VALUES (5, 1, 'a'); INSERT INTO other VALUES ('a');";
    let shop = Shop::extended(engine, script, "    Catalog.D: { table: d, key: no }");
    put(&shop, json!({ "code": null })).fails_with("Other rows refer");
    put(&shop, json!({ "id": 9 })).fails_with("cannot be set or changed");
    assert_eq!(shop.database.rows("SELECT * FROM other"), ["a"]);
}

fn a_total_that_triggers_keep_is_right_after_an_undo(engine: Engine) {
    let triggers = match engine {
        Engine::Sqlite => "CREATE TRIGGER adds AFTER INSERT ON l BEGIN UPDATE d SET total = total + new.sum; END;
            CREATE TRIGGER takes AFTER DELETE ON l BEGIN UPDATE d SET total = total - old.sum; END;",
        _ => "CREATE FUNCTION adds() RETURNS trigger LANGUAGE plpgsql AS
            $$BEGIN UPDATE d SET total = total + coalesce(new.sum, 0) - coalesce(old.sum, 0); RETURN NULL; END$$;
            CREATE TRIGGER adds AFTER INSERT OR DELETE ON l FOR EACH ROW EXECUTE FUNCTION adds();
            CREATE FUNCTION agrees() RETURNS trigger LANGUAGE plpgsql AS
            $$BEGIN IF (SELECT total FROM d) <> (SELECT sum(sum) FROM l) THEN RAISE 'unbalanced'; END IF; RETURN NULL; END$$;
            CREATE CONSTRAINT TRIGGER agrees AFTER UPDATE ON d INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION agrees();",
    };
    let script = "CREATE TABLE d (id INTEGER PRIMARY KEY, total INTEGER); CREATE TABLE l (d INTEGER, sum INTEGER);
        INSERT INTO d VALUES (1, 100); INSERT INTO l VALUES (1, 100);";
    let shop = Shop::extended(
        engine,
        &[script, triggers].concat(),
        "    Catalog.D: { table: d, sections: { L: { table: l, owner: d } } }",
    );
    assert_eq!(
        put(&shop, json!({ "L": [{ "sum": 100 }, { "sum": 30 }] })).json()["data"]["total"],
        130
    );
    shop.undo("eva", &["--apply"]);
    assert_eq!(shop.database.rows("SELECT total FROM d"), ["100"]);
    assert_eq!(
        shop.eva
            .call(
                "restoreObjectVersion",
                object_args("Catalog.D", 1, json!({ "version": 2 }))
            )
            .json()["data"]["total"],
        130
    );
}

fn hidden_values_follow_their_lines(engine: Engine) {
    let script = "CREATE TABLE d (id INTEGER PRIMARY KEY); INSERT INTO d VALUES (1);
        CREATE TABLE loose (d INTEGER, item TEXT, qty INTEGER, cost INTEGER);
        CREATE TABLE placed (d INTEGER, n INTEGER, item TEXT, cost INTEGER, PRIMARY KEY (d, n));
        INSERT INTO loose VALUES (1, 'A', 1, 10), (1, 'B', 1, 20); INSERT INTO placed VALUES (1, 1, 'A', 10), (1, 2, 'B', 20);";
    let objects = "    Catalog.D: { table: d, hide: cost, sections: { L: { table: loose, owner: d }, P: { table: placed, owner: d } } }";
    let shop = Shop::extended(engine, script, objects);
    put(
        &shop,
        json!({ "L": [{ "item": "B", "qty": 1 }, { "qty": 3 }], "P": [{ "n": 1, "item": "B" }] }),
    )
    .json();
    assert_eq!(
        shop.database
            .rows("SELECT qty, item, cost FROM loose UNION ALL SELECT n, item, cost FROM placed"),
        ["1|B|20", "3||", "1|B|20"]
    );
}

fn numbered_lines_can_be_swapped_and_restored(engine: Engine) {
    let script = "CREATE TABLE d (id INTEGER PRIMARY KEY); INSERT INTO d VALUES (1);
        CREATE TABLE l (id {counter}, d INTEGER, n INTEGER, cost INTEGER, UNIQUE (d, n));
        INSERT INTO l (d, n, cost) VALUES (1, 1, 10), (1, 2, 20), (1, 3, 30);";
    let shop = Shop::extended(
        engine,
        script,
        "    Catalog.D: { table: d, hide: cost, sections: { L: { table: l, owner: d } } }",
    );
    let lines = || shop.database.rows("SELECT id, n, cost FROM l ORDER BY id");
    let before = lines();
    put(
        &shop,
        json!({ "L": [{ "id": 2, "n": 1 }, { "id": 3, "n": 2 }] }),
    )
    .json();
    put(
        &shop,
        json!({ "L": [{ "id": 2, "n": 2 }, { "id": 3, "n": 1 }] }),
    )
    .json();
    put(
        &shop,
        json!({ "L": [{ "id": 2, "n": 1 }, { "id": 3, "n": 1 }] }),
    )
    .fails_with("CONFLICT");
    assert_eq!(lines(), ["2|2|20", "3|1|30"]);
    shop.undo("eva", &["--apply"]);
    assert_eq!(lines(), before);
}

fn a_period_is_the_same_in_any_spelling(engine: Engine) {
    let script = "CREATE TABLE rates (at TIMESTAMP PRIMARY KEY, rate INTEGER); INSERT INTO rates VALUES ('2025-01-31 00:00:00', 0);";
    let shop = Shop::extended(
        engine,
        script,
        "    InformationRegister.Rates: { table: rates, period: at }",
    );
    for (rate, at) in (1..).zip(["2025-01-31T00:00:00", "31.01.2025"]) {
        shop.eva
            .call(
                "writeInformationRegister",
                json!({ "name": "InformationRegister.Rates", "record": { "at": at, "rate": rate } }),
            )
            .json();
    }
    assert_eq!(
        shop.database.rows("SELECT * FROM rates"),
        ["2025-01-31 00:00:00|2"]
    );
}

fn a_view_that_cannot_be_written_is_reported_as_such(engine: Engine) {
    let script = "CREATE VIEW d AS SELECT product_id AS id, count(*) AS n FROM stock GROUP BY 1;";
    let shop = Shop::extended(engine, script, "    Catalog.D: { table: d, key: id }");
    put(&shop, json!({ "n": 2 })).fails_with("a view that the database cannot write");
    assert_eq!(
        shop.eva
            .call("getMetadata", json!({ "name": "Catalog.D" }))
            .json()["writable"],
        false
    );
}

fn an_index_on_a_hidden_column_does_not_order_the_rows(engine: Engine) {
    let script =
        "CREATE INDEX by_card ON customers (region, card_no); CREATE INDEX by_margin ON prices (margin, product_id);
        INSERT INTO prices VALUES (2, '2026-01-01', 1, '', 5);";
    let shop = Shop::extended(engine, script, "");
    let ask = |text| shop.eva.call("query", json!({ "text": text })).json()["rows"].take();
    assert_eq!(
        ask("SELECT id FROM customers"),
        json!([{ "id": 1 }, { "id": 3 }])
    );
    assert_eq!(
        ask("SELECT product_id AS id FROM prices"),
        json!([{ "id": 1 }, { "id": 2 }])
    );
}
