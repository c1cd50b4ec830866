//! Walks the pages of random tables under every sort, while other rows are written.

use std::collections::HashSet;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::ids;
use crate::support::{Client, Database, Engine};

const ROWS: i64 = 30;

/// A column's type, and the values that are hard to tell apart in it, separated by `|`. NULL is
/// added to each.
type Column = (&'static str, &'static str);

#[rustfmt::skip]
const SQLITE: &[Column] = &[
    ("INTEGER", "9007199254740992|9007199254740993|-9223372036854775808|0|'text'"),
    ("REAL", "0.1|0.30000000000000004|0.3|9e999|-9e999|5e-324|1e300|2"),
    ("TEXT COLLATE NOCASE", "'a'|'A'|'b'|'B '|''|'ё'|'?'|'a' @ char(0) @ 'b'"),
    ("", "1|1.0|1.5|'1'|'10'|x'31'|x''|9007199254740993|9007199254740992.0"),
    ("TEXT", "CAST(x'e9' AS TEXT)|CAST(x'e8' AS TEXT)|CAST(x'ff' AS TEXT)|char(65533)|'z'"),
    ("JSON", "'\"a\"'|'{ \"a\": 1}'|' [1]'|'7'|'not json'"),
    ("TEXT", "hex(zeroblob(3000)) @ 'b'|hex(zeroblob(3000)) @ 'a'|hex(zeroblob(3000))|'1'"),
];

#[rustfmt::skip]
const POSTGRES: &[Column] = &[
    ("bigint", "9007199254740992|9007199254740993|-9223372036854775807|0"),
    ("numeric", "1.0|1.00|0.100000000000000000000001|0.100000000000000000000002|'NaN'"),
    ("float8", "0.30000000000000004|0.3|'Infinity'|'-Infinity'|'NaN'|5e-324"),
    ("float4", "0.1|0.10000001|16777216|16777218"),
    ("timestamptz", "'2026-11-01 06:30:00.000001Z'|'2026-11-01 06:30:00.000002Z'|'2026-11-01 07:10Z'|'infinity'|'0044-03-15 BC'"),
    ("varchar(9) COLLATE folded", "'a'|'A'|'b'|'é'|'e'|''|'\"?\\'"),
    ("char(3)", "'a'|'a '|'ab'|''"),
    ("bytea", "'\\x00'|'\\x'|'\\xff'|'\\x0000'"),
    ("size", "'small'|'medium'|'large'"),
    ("boolean", "true|false"),
    ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'|'00000000-9c0b-4ef8-bb6d-6bb9bd380a12'"),
    ("int[]", "'{1,2}'|'{1}'|'{}'|'{1,NULL}'"),
    ("jsonb", "'\"a\"'|'1'|'null'|'{\"a\":1}'"),
    ("text", "repeat('0', 6000) @ 'b'|repeat('0', 6000) @ 'a'|repeat('0', 6000)|'1'"),
];

#[rustfmt::skip]
const MYSQL: &[Column] = &[
    ("bigint unsigned", "18446744073709551615|18446744073709551614|9007199254740993|0"),
    ("decimal(40, 24)", "1|0.100000000000000000000001|0.100000000000000000000002|-5"),
    ("double", "0.30000000000000004|0.3|1e300|1e-300"),
    ("float", "0.1|0.10000001|16777216|16777218"),
    ("datetime(6)", "'2026-01-01 00:00:00.000001'|'2026-01-01 00:00:00.000002'|'2026-01-01'"),
    ("time(6)", "'-100:00:00'|'-01:00:00.5'|'09:00:00'|'100:00:00'"),
    ("varchar(9)", "'a'|'A'|'a '|'é'|'e'|''|'?'"),
    ("varchar(9) CHARACTER SET latin1", "'a'|'Ä'|'z'|'Z'"),
    ("varbinary(9)", "x'00'|x''|x'ff'|x'0000'"),
    ("json", r#"'1'|'10'|'2.5'|'"a"'"#),
    ("set('z', 'a')", "'z'|'a'|'z,a'|''"),
    ("bit(9)", "0|1|256|300"),
    ("enum('small', 'medium', 'large', '1')", "'small'|'medium'|'large'|'1'"),
    ("enum('b', 'a')", "'a'|'b'"),
    ("year", "1999|2026|0"),
    ("text", "concat(repeat('0', 6000), 'b')|concat(repeat('0', 6000), 'a')|repeat('0', 6000)|'1'"),
];

struct Table {
    database: Database,
    columns: Vec<String>,
}

fn pick<T: Copy>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.next_u32() as usize % choices.len()]
}

impl Table {
    /// `originals` keeps the rows, so that each walk can start from them. The key `(shelf, slot)`
    /// has NULLs too.
    fn random(engine: Engine, random: &mut TestRng) -> Self {
        let (prelude, types) = match engine {
            Engine::Sqlite => ("", SQLITE),
            Engine::Postgres => (
                "CREATE TYPE size AS ENUM ('small', 'medium', 'large');
                 CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level1', deterministic = false);",
                POSTGRES,
            ),
            Engine::Mysql => ("", MYSQL),
        };
        let columns: Vec<_> = (0..types.len()).map(|index| format!("c{index}")).collect();
        let definitions: String = (columns.iter().zip(types))
            .map(|(name, (declared, _))| format!(", {name} {declared}"))
            .collect();
        let mut script = prelude.to_owned();
        for table in ["items", "originals"] {
            script += &format!(
                "CREATE TABLE {table} (id INTEGER PRIMARY KEY, shelf INTEGER, slot INTEGER{definitions});"
            );
        }
        // Some sorts are read from an index, and the others are not.
        for column in columns[..columns.len() - 1].iter().step_by(2) {
            script += &format!("CREATE INDEX by_{column} ON items ({column}, id);");
        }
        for id in 0..ROWS {
            let values = types.iter().map(|(_, values)| {
                let values: Vec<_> = values.split('|').chain(["NULL"]).collect();
                format!(", {}", pick(random, &values).replace('@', "||"))
            });
            script += &format!(
                "INSERT INTO originals VALUES ({id}, nullif({}, 1), nullif({}, 2){});",
                id % 4,
                id / 4,
                values.collect::<String>()
            );
        }
        let database = Database::new(engine, &script);
        if engine == Engine::Postgres {
            // Some hosts round floats like this.
            database.run(&format!(
                "ALTER DATABASE {} SET extra_float_digits = 0",
                database.name
            ));
        }
        Self { database, columns }
    }

    fn routes(&self) -> String {
        let columns = self.columns.join(", ");
        format!(
            "
  GET /id: {{ public: true, sql: {{ query: SELECT * FROM items }}, page: {{ key: id, sort: [id, {columns}] }} }}
  GET /shelf,slot: {{ public: true, sql: {{ query: SELECT * FROM items }}, page: {{ key: [shelf, slot], sort: [slot, {columns}] }} }}
  POST /reset: {{ public: true, sql: {{ query: [DELETE FROM items, INSERT INTO items SELECT * FROM originals] }} }}
  POST /write:
    public: true
    params: {{ id: integer, like: integer }}
    sql:
      query:
        - DELETE FROM items WHERE id = :id
        - INSERT INTO items SELECT :id, :id % 3, :id + 100, {columns} FROM originals WHERE id = :like"
        )
    }

    /// Returns the ids in the order in which the database itself sorts them.
    fn expected(&self, sort: &str, key: &str) -> Vec<i64> {
        let direction = if sort.starts_with('-') { " DESC" } else { "" };
        let order: Vec<_> = (std::iter::once(sort.trim_start_matches('-')).chain(key.split(',')))
            .filter(|column| !column.is_empty())
            .map(|column| format!("{column}{direction}"))
            .collect();
        let settings = match self.database.engine {
            Engine::Mysql => "SET max_sort_length = 65536, sort_buffer_size = 8388608;",
            _ => "",
        };
        let query = format!(
            "{settings}SELECT id FROM originals ORDER BY {}",
            order.join(", ")
        );
        let rows = self.database.rows(&query);
        rows.iter().map(|id| id.parse().unwrap()).collect()
    }
}

/// Returns the ids that were seen, and those that were written meanwhile. A write inserts, moves or
/// deletes a row. It is often the row that the cursor points to.
fn walk(client: &Client, path: &str, random: &mut TestRng) -> (Vec<i64>, HashSet<i64>) {
    let mut seen = Vec::new();
    let mut written = HashSet::new();
    let mut cursor = String::new();
    loop {
        let limit = pick(random, &[1, 2, 3, 5, 8]);
        let page = client
            .get(&format!("{path}&limit={limit}&cursor={cursor}"))
            .json();
        seen.extend(ids(&page));
        assert!(seen.len() < 1000, "{path} does not end");
        let Some(next) = page["next"].as_str() else {
            return (seen, written);
        };
        cursor = next.into();
        let any_id = i64::from(random.next_u32()) % (ROWS + 10);
        if let Some(id) = pick(random, &[seen.last().copied(), Some(any_id), None, None]) {
            let like = i64::from(random.next_u32()) % (ROWS + 10);
            assert_eq!(
                client
                    .post("/write", json!({ "id": id, "like": like }))
                    .status,
                200
            );
            written.insert(id);
        }
    }
}

fn each_unchanged_row_is_seen_once_and_in_order(engine: Engine) {
    let seeds = std::env::var("PAGE_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let table = Table::random(engine, &mut random);
        let (_server, client) = table.database.serve(&table.routes());
        for (key, key_column) in [("id", "id"), ("shelf,slot", "slot")] {
            let columns = table.columns.iter().map(String::as_str).chain([key_column]);
            let sorts = columns.flat_map(|column| [column.to_owned(), format!("-{column}")]);
            for sort in sorts.chain([String::new()]) {
                assert_eq!(client.post("/reset", json!({})).status, 200);
                let path = format!("/{key}?sort={sort}");
                let (mut seen, written) = walk(&client, &path, &mut random);
                let mut expected = table.expected(&sort, key);
                seen.retain(|id| !written.contains(id));
                expected.retain(|id| !written.contains(id));
                assert_eq!(seen, expected, "{path} with seed {seed}");
            }
        }
    }
}

#[test]
fn on_sqlite() {
    each_unchanged_row_is_seen_once_and_in_order(Engine::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres() {
    each_unchanged_row_is_seen_once_and_in_order(Engine::Postgres);
}

#[test]
#[ignore = "needs MySQL"]
fn on_mysql() {
    each_unchanged_row_is_seen_once_and_in_order(Engine::Mysql);
}
