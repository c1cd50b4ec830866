//! Tests that `query` returns the same rows for ordinary reports as the database's own shell.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Database, Engine, Project};

const TABLES: [&str; 9] = [
    "album",
    "artist",
    "customer",
    "employee",
    "genre",
    "invoice",
    "invoice_line",
    "media_type",
    "track",
];

#[test]
#[ignore = "needs PostgreSQL, the sqlite3 shell and Chinook"]
fn reports_return_the_same_rows_as_the_databases_shell() {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let database = Database::chinook(engine);
        let countries = json!(database.rows("SELECT DISTINCT country FROM customer"));
        // Some tables are read through a view that hides and filters, as in real use.
        let guards = |table| match table {
            "customer" => ", hide: address, scope: { country: caller.countries }",
            "employee" => ", hide: birth_date",
            _ => "",
        };
        let objects: String = TABLES
            .map(|table| {
                format!(
                    "    Catalog.{table}: {{ table: {table}{} }}\n",
                    guards(table)
                )
            })
            .concat();
        let map = format!(
            "version: 1
mcp: {{ enabled: true }}
groups: {{ ALL: {{ profiles: [user] }} }}
users: {{ agent: {{ groups: [ALL, NATIVE_MCP_CLIENT], token: agent, attrs: {{ countries: {countries} }} }} }}
sources: {{ db: {{ {}: '${{DB}}' }} }}
data:\n  read: [ALL]\n  objects:\n{objects}",
            engine.key()
        );
        let server = Project::new(&spelt_for(engine, &map))
            .env("DB", &database.address())
            .serve();
        let other = if engine == Engine::Sqlite {
            "postgres: "
        } else {
            "sqlite: "
        };
        let lines = include_str!("reports.sql")
            .lines()
            .filter(|line| !line.starts_with("--") && !line.starts_with(other));
        let queries: Vec<_> = lines
            .map(|line| {
                spelt_for(
                    engine,
                    line.trim_start_matches(&format!("{}: ", engine.key())),
                )
            })
            .collect();
        assert!(queries.len() >= 35);
        for text in queries {
            let rows = server
                .bearer("agent")
                .call("query", json!({ "text": text, "limit": 1000 }))
                .json()["rows"]
                .take();
            assert!(rows[0].is_object(), "{text}");
            assert_eq!(
                comparable(rows),
                comparable(query_in_shell(&database, &text)),
                "{text}"
            );
        }
    }
}

/// On SQLite, Chinook has `InvoiceId` where PostgreSQL has `invoice_id`.
fn spelt_for(engine: Engine, text: &str) -> String {
    let parts = [
        "_id", "_name", "_date", "_line", "_type", "_country", "_state", "_to",
    ];
    parts
        .iter()
        .filter(|_| engine == Engine::Sqlite)
        .fold(text.into(), |text, part| text.replace(part, &part[1..]))
}

fn query_in_shell(database: &Database, query: &str) -> Value {
    let printed = match database.engine {
        Engine::Sqlite => {
            Command::new("sqlite3")
                .args(["-json", &database.address(), query])
                .output()
                .unwrap()
                .stdout
        }
        _ => database
            .run(&format!("SELECT json_agg(report) FROM ({query}\n) report"))
            .into(),
    };
    serde_json::from_slice(&printed).unwrap_or_else(|error| panic!("{query}: {error}"))
}

/// The gateway sends exact decimals as strings, and the shells print more digits than a double has.
fn comparable(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(comparable).collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(name, member)| json!([name, comparable(member)]))
            .collect(),
        other => other
            .as_f64()
            .or_else(|| other.as_str()?.parse().ok())
            .map_or(other, |number: f64| format!("{number:.9}").into()),
    }
}
