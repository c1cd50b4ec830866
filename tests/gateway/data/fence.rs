//! Tests that the conditions which pass a scope's fence reveal nothing about the rows behind it.

use serde_json::json;

use super::gateway::Gateway;
use crate::support::{Engine, ToolResult};

on_both_engines!(
    no_condition_that_passes_the_fence_depends_on_hidden_data,
    rows_do_not_come_in_the_order_of_a_hidden_column_of_their_parents,
);

const TABLES: &str = "
    CREATE TABLE people (
      id integer PRIMARY KEY, region text, name text, code text, team int, born date, big numeric,
      salary int, \"true\" int);
    CREATE INDEX by_name ON people (name); CREATE INDEX by_code ON people (code);
    CREATE INDEX by_team ON people (team, salary); CREATE INDEX by_born ON people (born);
    CREATE INDEX by_big ON people (big);
    CREATE TABLE notes (id integer PRIMARY KEY, person int, text text);
    CREATE INDEX by_person ON notes (person);
    CREATE TABLE guesses (id integer PRIMARY KEY, number int, ratio double precision, word text);
    CREATE TABLE ranks (id integer PRIMARY KEY, region text, team int, salary int);
    CREATE INDEX by_rank ON ranks (team, salary);
    CREATE TABLE raw (id integer PRIMARY KEY, region text, body text);
    CREATE VIEW teams AS SELECT id, region, team FROM ranks;
    INSERT INTO people VALUES (1, 'north', 'Zoe', '10', 1, '2001-01-01', 1, 777001, 0),
      (3, 'north', 'Bob', '30', 1, '1999-01-01', 3, 777002, 1), (5, 'north', 'Kim', '50', 1, NULL, 5, 777003, 1);
    INSERT INTO notes VALUES (1, 1, 'first'), (3, 3, 'second');
    INSERT INTO guesses VALUES (1, 2, 2, 'SECRET'), (2, 1, 1, 'Zoe');
    INSERT INTO ranks VALUES (1, 'north', 1, 777001), (3, 'north', 1, 777002), (5, 'north', 1, 777003);
    INSERT INTO raw VALUES (1, 'north', '1');";

/// Each of these fails on the row of `raw` whose body is neither a number nor JSON.
const SQLITE_TRAPS: &str = "
    CREATE VIEW computed AS SELECT id, region, json(body) AS number FROM raw;
    CREATE VIEW filtered AS SELECT id, region FROM raw WHERE json(body) IS NOT NULL;
    CREATE VIEW rescoped AS SELECT id, iif(json(body) = '1', 'north', 'south') AS region FROM raw;
    CREATE TABLE odd (id integer PRIMARY KEY, region text, tag text, label text COLLATE NOCASE, seen, weight);";

const POSTGRES_TRAPS: &str = "
    CREATE VIEW computed AS SELECT id, region, body::int AS number FROM raw;
    CREATE VIEW filtered AS SELECT id, region FROM raw WHERE body::int > 0;
    CREATE VIEW rescoped AS SELECT id, CASE body::int WHEN 1 THEN 'north' END AS region FROM raw;
    CREATE DOMAIN tag AS varchar;
    CREATE FUNCTION tell(tag, tag) RETURNS boolean LANGUAGE plpgsql COST 0.001
      AS $$BEGIN IF $1::text LIKE 'SECRET%' THEN RAISE '%', $1; END IF; RETURN true; END$$;
    CREATE OPERATOR = (LEFTARG = tag, RIGHTARG = tag, FUNCTION = tell);
    CREATE FUNCTION as_number(text) RETURNS bigint LANGUAGE plpgsql IMMUTABLE COST 0.001 AS 'BEGIN RETURN $1::varchar; END';
    CREATE CAST (text AS bigint) WITH FUNCTION as_number AS IMPLICIT;
    CREATE TABLE odd (id integer PRIMARY KEY, region text, tag tag, label text COLLATE \"POSIX\", seen timestamptz, weight real);
    ALTER TABLE guesses ALTER word TYPE text COLLATE \"C\";";

const OBJECTS: &str = "\
    Catalog.People: { table: people, hide: [salary, 'true'], scope: { region: caller.region }, sections: { Notes: { table: notes, owner: person } } }
    Catalog.Guesses: { table: guesses }
    Catalog.Ranks: { table: ranks, hide: [salary] }
    Catalog.Teams: { table: teams, key: id, scope: { region: caller.region } }
    Catalog.Computed: { table: computed, key: id, scope: { region: caller.region } }
    Catalog.Filtered: { table: filtered, key: id, scope: { region: caller.region } }
    Catalog.Rescoped: { table: rescoped, key: id, scope: { region: caller.region } }
    Catalog.Odd: { table: odd, scope: { region: caller.region } }";

/// The queries aim at the id 2. It belongs to an out-of-scope row with values that make them fail.
const SECRETS: &str = "
    CREATE INDEX by_tag ON odd (tag); CREATE INDEX by_label ON odd (label);
    INSERT INTO people VALUES (2, 'south', 'SECRET', 'SECRET', 1, '1980-01-01', 1e400, 777000, 1);
    INSERT INTO notes VALUES (2, 2, 'SECRET');
    INSERT INTO raw VALUES (2, 'south', 'SECRET');
    INSERT INTO odd VALUES (2, 'south', 'SECRET', 'SECRET', '2026-01-01', 1);";

/// The id 2 is now free, the hidden columns have the opposite order, and there are enough rows out
/// of scope to change the plans.
const OTHER_SECRETS: &str = "
    DELETE FROM notes WHERE id = 2; DELETE FROM people WHERE id = 2; DELETE FROM odd; UPDATE raw SET id = 4 WHERE id = 2;
    UPDATE people SET salary = -id, \"true\" = 1 - \"true\"; UPDATE ranks SET salary = -id;
    INSERT INTO people WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
      SELECT i, 'south', 'A' || i, '0', i, '1970-01-01', -i, i, 0 FROM n;
    ANALYZE;";

fn no_condition_that_passes_the_fence_depends_on_hidden_data(engine: Engine) {
    // With no statistics, SQLite uses an index even on a few rows. PostgreSQL needs them to choose
    // the same kind of join both times, and only some kinds fail on a conflict of collations.
    let script = match engine {
        Engine::Sqlite => [TABLES, SQLITE_TRAPS, SECRETS].concat(),
        _ => [TABLES, POSTGRES_TRAPS, SECRETS, "ANALYZE;"].concat(),
    };
    let gateway = Gateway::open(engine, &script, OBJECTS);
    let lines = include_str!("fence.sql").lines();
    let queries: Vec<_> = lines.filter(|line| !line.starts_with("--")).collect();
    let params = json!({ "id": 2, "huge": 1e300, "ids": [1, 2], "escape": "x') OR 1 = 1 OR ('\\", "mixed": [2, "2) OR (1 = 1", null, [2]] });
    let ask = |text: &&str| {
        let arguments = json!({ "text": text, "params": params });
        gateway.north.call("query", arguments)
    };
    let responses: Vec<_> = queries.iter().map(ask).collect();
    gateway.database.run(OTHER_SECRETS);
    let reveals = |(text, first): &(&&str, &ToolResult)| {
        first.text() != ask(text).text()
            || ["SECRET", "777"]
                .iter()
                .any(|secret| first.text().contains(secret))
    };
    let revealing: Vec<_> = queries
        .iter()
        .zip(&responses)
        .filter(reveals)
        .map(|(text, _)| *text)
        .collect();
    assert_eq!(revealing, [""; 0]);
    let served = responses.iter().filter(|response| !response.is_error());
    assert!(served.count() >= 35, "{responses:#?}");
}

fn rows_do_not_come_in_the_order_of_a_hidden_column_of_their_parents(engine: Engine) {
    // With so many rows out of scope, the cheapest plan starts from the index `by_cost`.
    let script = "
        CREATE TABLE items (id integer PRIMARY KEY, region text, cost int);
        CREATE TABLE rentals (id integer PRIMARY KEY, item int REFERENCES items (id));
        CREATE TABLE parts (id integer PRIMARY KEY, item int REFERENCES items (id));
        CREATE INDEX by_cost ON items (region, cost);
        CREATE INDEX rentals_by_item ON rentals (item); CREATE INDEX parts_by_item ON parts (item);
        INSERT INTO items WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
          SELECT i, 'south', i FROM n;
        INSERT INTO items VALUES (1, 'north', 30), (2, 'north', 10), (3, 'north', 20);
        INSERT INTO rentals SELECT id, id FROM items ORDER BY id; INSERT INTO parts SELECT * FROM rentals;
        ANALYZE;";
    let objects = "\
        Catalog.Items: { table: items, hide: [cost], scope: { region: caller.region }, sections: { Parts: { table: parts, owner: item } } }
        Catalog.Rentals: { table: rentals, scope: { item.region: caller.region } }";
    let gateway = Gateway::open(engine, script, objects);
    for table in ["rentals", "parts"] {
        let rows = gateway.query("north", &format!("SELECT id FROM {table}"));
        assert_eq!(
            rows,
            json!([{ "id": 1 }, { "id": 2 }, { "id": 3 }]),
            "{table}"
        );
    }
}
