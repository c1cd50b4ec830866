//! Tests the indirect ways to learn a hidden value: constraints, the order of rows, and old
//! versions.

use serde_json::{Value, json};

use super::gateway::Gateway;
use super::object_args;
use super::read_back::incomplete_row_message;
use crate::support::Engine;

on_both_engines!(
    lint_warns_of_what_reveals_a_hidden_value,
    lint_accepts_constraints_that_reveal_nothing,
    rows_are_never_ordered_by_a_hidden_column,
    a_view_keeps_an_order_that_no_hidden_column_decides,
    lines_are_never_ordered_by_a_hidden_column,
    a_value_stays_hidden_when_a_visible_column_takes_its_name,
    an_old_value_stays_hidden_after_its_column_is_unhidden,
    a_format_1_version_survives_renamed_and_added_columns,
    an_undo_puts_no_hidden_value_into_a_visible_column,
);

const REVEALED: &str = "hidden-value-revealed";

fn lint_warns_of_what_reveals_a_hidden_value(engine: Engine) {
    let script = "
        CREATE TABLE checked (id int PRIMARY KEY, price int, cost int, CHECK (price >= cost));
        CREATE TABLE indexed (id int PRIMARY KEY, price int, cost int); CREATE UNIQUE INDEX one ON indexed (price) WHERE cost > 5;
        CREATE TABLE paired (id int PRIMARY KEY, price int, cost int, UNIQUE (price, cost));
        CREATE TABLE referring (id int PRIMARY KEY, price int, cost int, FOREIGN KEY (price, cost) REFERENCES paired (price, cost));
        CREATE TABLE generated (id int PRIMARY KEY, price int, cost int, margin int GENERATED ALWAYS AS (price - cost) STORED CHECK (margin > 0));
        CREATE VIEW inner_view AS SELECT id, price, cost AS outlay FROM checked;
        CREATE VIEW outer_view AS SELECT v.id, price, outlay AS cost FROM inner_view v;
        CREATE VIEW computing AS SELECT id, cost, cost * 2 AS twice FROM checked;";
    for (object, cause) in [
        ("table: checked, hide: cost", "of `checked` ties `cost`"),
        (
            "table: indexed, hide: cost",
            "the unique key `one` of `indexed` ties `cost`",
        ),
        ("table: paired, hide: cost", "of `paired` ties `cost`"),
        ("table: referring, hide: cost", "of `referring` ties `cost`"),
        (
            "table: generated, hide: [cost, margin]",
            "of `generated` ties `cost`",
        ),
        (
            "table: generated, hide: cost, write: []",
            "`margin` is worked out from `cost`",
        ),
        (
            "table: outer_view, key: id, hide: cost",
            "of `outer_view` ties `cost`",
        ),
        (
            "table: computing, key: id, hide: cost",
            "`twice` is worked out from `cost`",
        ),
    ] {
        let warnings =
            Gateway::open(engine, script, &format!("Catalog.P: {{ {object} }}")).warnings(REVEALED);
        assert_eq!(
            warnings
                .iter()
                .map(|item| item.contains(cause))
                .collect::<Vec<_>>(),
            [true],
            "{object}: {warnings:?}"
        );
    }
}

fn lint_accepts_constraints_that_reveal_nothing(engine: Engine) {
    let script = "
        CREATE TABLE apart (id int PRIMARY KEY, price int CHECK (price > 0), note text CHECK (note <> 'cost'), cost int UNIQUE CHECK (cost > 0));
        CREATE INDEX by_cost ON apart (cost, price);
        CREATE TABLE checked (id int PRIMARY KEY, price int, cost int, CHECK (price >= cost));";
    let objects = "Catalog.Apart: { table: apart, hide: cost }
        Catalog.Unwritten: { table: checked, hide: cost, write: [] }";
    assert_eq!(
        Gateway::open(engine, script, objects).warnings(REVEALED),
        [""; 0]
    );
}

fn rows_are_never_ordered_by_a_hidden_column(engine: Engine) {
    const PLAIN: &str =
        "CREATE TABLE staff (id int PRIMARY KEY, name text, salary int, note text);";
    const INDEX: &str = "CREATE INDEX by_salary ON staff (salary, name, id);";
    let mut schemas = vec![
        (
            "people",
            format!("{PLAIN} {INDEX} CREATE VIEW people AS SELECT * FROM staff;"),
        ),
        (
            "people",
            format!("{PLAIN} CREATE VIEW people AS SELECT * FROM staff ORDER BY salary;"),
        ),
        (
            "people",
            format!(
                "{PLAIN} CREATE VIEW people AS SELECT id, name, salary * 2 AS salary FROM staff ORDER BY staff.salary;"
            ),
        ),
        (
            "people",
            format!(
                "{PLAIN} CREATE VIEW people (id, name, salary) AS SELECT id, name, salary AS pay FROM staff ORDER BY pay;"
            ),
        ),
        (
            "people",
            format!(
                "{PLAIN} CREATE VIEW v AS SELECT * FROM staff ORDER BY 3; CREATE VIEW people AS SELECT * FROM v;"
            ),
        ),
    ];
    let generated = PLAIN.replace(
        "note text",
        "yearly int GENERATED ALWAYS AS (salary * 12) STORED",
    );
    schemas.push((
        "people",
        format!(
            "{generated} CREATE VIEW people AS SELECT id, name, salary FROM staff ORDER BY yearly;"
        ),
    ));
    let counted = "SELECT id, name, count(*) AS salary FROM staff JOIN steps ON step <= salary GROUP BY id, name ORDER BY count(*)";
    let steps = "CREATE TABLE steps (step int); INSERT INTO steps VALUES (100), (500), (900);";
    schemas.push((
        "people",
        format!("{PLAIN} {steps} CREATE VIEW people AS {counted};"),
    ));
    if engine == Engine::Postgres {
        let score = "CREATE FUNCTION score(staff) RETURNS int LANGUAGE sql AS 'SELECT $1.salary';";
        schemas.push((
            "people",
            format!(
                "{PLAIN} {score} CREATE VIEW people AS SELECT * FROM staff s ORDER BY score(s);"
            ),
        ));
    }
    let item: &[&str] = match engine {
        Engine::Sqlite => &[
            "CREATE TABLE staff (id int, name text, salary int, PRIMARY KEY (salary, id)) WITHOUT ROWID;",
            "CREATE TABLE staff (id int, name text, salary integer PRIMARY KEY);",
            "CREATE TABLE staff (id int PRIMARY KEY, name text, salary int, note text) WITHOUT ROWID; CREATE INDEX i ON staff (salary, name);",
        ],
        _ => &[
            "CREATE TABLE staff (id int, name text, salary int) PARTITION BY RANGE (salary);
            CREATE TABLE low PARTITION OF staff FOR VALUES FROM (0) TO (200);
            CREATE TABLE middle PARTITION OF staff FOR VALUES FROM (200) TO (600);
            CREATE TABLE high PARTITION OF staff DEFAULT;",
        ],
    };
    schemas.extend(item.iter().map(|script| ("staff", (*script).to_owned())));
    for (table, schema) in schemas {
        let rows = "INSERT INTO staff (id, name, salary) VALUES (1, 'a', 900), (2, 'b', 100), (3, 'c', 500)";
        let object = format!("Catalog.Staff: {{ table: {table}, key: id, hide: salary }}");
        let gateway = Gateway::open(engine, &format!("{schema} {rows}"), &object);
        for text in [
            "SELECT name FROM Catalog.Staff",
            "SELECT name FROM Catalog.Staff ORDER BY length(name)",
            "SELECT name FROM (SELECT 1 AS one) o CROSS JOIN Catalog.Staff",
        ] {
            assert_eq!(
                field(&gateway.query("north", text), "name"),
                ["a", "b", "c"],
                "{text} over {schema}"
            );
        }
    }
}

fn a_view_keeps_an_order_that_no_hidden_column_decides(engine: Engine) {
    let script = "CREATE TABLE teams (id int PRIMARY KEY, title text); INSERT INTO teams VALUES (1, 't');
        CREATE TABLE staff (id int PRIMARY KEY, name text, salary int, team int);
        INSERT INTO staff VALUES (1, 'c', 900, 1), (2, 'a', 100, 1), (3, 'b', 500, 1);
        CREATE VIEW people AS SELECT s.id, name, salary, title FROM staff s JOIN teams t ON t.id = s.team ORDER BY name;";
    let gateway = Gateway::open(
        engine,
        script,
        "Catalog.Staff: { table: people, key: id, hide: salary }",
    );
    assert_eq!(
        field(
            &gateway.query("north", "SELECT name FROM Catalog.Staff"),
            "name"
        ),
        ["a", "b", "c"]
    );
}

fn lines_are_never_ordered_by_a_hidden_column(engine: Engine) {
    let script = "CREATE TABLE d (id int PRIMARY KEY); INSERT INTO d VALUES (1);
        CREATE TABLE keyed (d int, name text, bid int, PRIMARY KEY (d, bid));
        CREATE TABLE keyless (d int, name text, bid int); CREATE INDEX by_bid ON keyless (d, bid);
        INSERT INTO keyed VALUES (1, 'b', 100), (1, 'c', 500), (1, 'a', 900); INSERT INTO keyless SELECT * FROM keyed;";
    let object = "Catalog.D: { table: d, hide: bid, sections: { A: { table: keyed, owner: d }, B: { table: keyless, owner: d } } }";
    let data = Gateway::open(engine, script, object)
        .get("Catalog.D", 1)
        .json()["data"]
        .take();
    assert_eq!(
        ["A", "B"].map(|section| field(&data[section], "name")),
        [["a", "b", "c"]; 2]
    );
}

const CARDS: &str = "CREATE TABLE customers (id int PRIMARY KEY, card text, name text);
    CREATE TABLE lines (customer int, card text, item text);
    INSERT INTO customers VALUES (1, 'SECRET', 'a'); INSERT INTO lines VALUES (1, 'SECRET', 'tea');";
const RENAME: &str =
    "ALTER TABLE customers RENAME card TO card_full; ALTER TABLE lines RENAME card TO card_full;";
const REUSE: &str = "ALTER TABLE customers ADD card text; ALTER TABLE lines ADD card text;";
/// Format 1 is format 2 without `hidden`.
const AS_FORMAT_1: &str =
    r#"UPDATE routegate_versions SET format = 1, data = replace(data, ',"hidden":["card"]', '');"#;

fn object_hiding(columns: &str) -> String {
    format!(
        "Catalog.C: {{ table: customers, hide: [{columns}], sections: {{ L: {{ table: lines, owner: customer }} }} }}"
    )
}

/// The customer gets a second version while `card` is hidden. Then the tables and the map change.
fn changed_gateway(engine: Engine, change: &str, hidden: &str) -> Gateway {
    let gateway = Gateway::open(engine, CARDS, &object_hiding("card"));
    gateway
        .put("Catalog.C", 1, json!({ "name": "b", "L": [] }))
        .json();
    gateway.database.run(change);
    gateway.reload(&object_hiding(hidden));
    gateway
}

fn first_version(gateway: &Gateway) -> Value {
    gateway
        .north
        .call("listObjectHistory", object_args("Catalog.C", 1, json!({})))
        .json()["rows"][0]["data"]
        .take()
}

fn a_value_stays_hidden_when_a_visible_column_takes_its_name(engine: Engine) {
    for format in ["", AS_FORMAT_1] {
        let gateway = changed_gateway(engine, &[format, RENAME, REUSE].concat(), "card_full");
        assert_eq!(
            first_version(&gateway),
            json!({ "id": 1, "name": "a", "L": [{ "item": "tea" }] })
        );
        let restored = gateway.north.call(
            "restoreObjectVersion",
            object_args("Catalog.C", 1, json!({ "version": 1 })),
        );
        assert_eq!(
            restored.json()["data"],
            json!({ "id": 1, "name": "a", "card": null, "L": [{ "item": "tea", "card": null }] })
        );
    }
}

fn an_old_value_stays_hidden_after_its_column_is_unhidden(engine: Engine) {
    assert_eq!(
        first_version(&changed_gateway(engine, "", "")),
        json!({ "id": 1, "name": "a", "L": [{ "item": "tea" }] })
    );
}

fn a_format_1_version_survives_renamed_and_added_columns(engine: Engine) {
    let gateway = changed_gateway(
        engine,
        &[AS_FORMAT_1, RENAME, "ALTER TABLE customers ADD pin text"].concat(),
        "card_full, pin",
    );
    assert_eq!(
        first_version(&gateway),
        json!({ "id": 1, "name": "a", "L": [{ "item": "tea" }] })
    );
}

fn an_undo_puts_no_hidden_value_into_a_visible_column(engine: Engine) {
    let change = "ALTER TABLE lines RENAME card TO card_full; ALTER TABLE lines ADD card text;";
    let gateway = Gateway::open(
        engine,
        &CARDS.replacen("card text", "other text", 1),
        &object_hiding("card"),
    );
    gateway.put("Catalog.C", 1, json!({ "L": [] })).json();
    gateway.database.run(change);
    gateway.reload(&object_hiding("card_full"));
    assert_eq!(gateway.undo_summary(), [incomplete_row_message("lines")]);
}

fn field(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| json!(row[name]))
        .collect()
}
