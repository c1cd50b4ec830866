//! Tests the business-data tools. In the shop, every value that `eva` must never see contains
//! `SECRET` or `777`.

mod binding;
mod event_log;
mod fence;
mod functions;
mod gateway;
mod hidden;
mod indexes;
mod joined_views;
mod journey;
mod mixed_writes;
mod ordinary_sql;
mod owners;
mod pushdown;
mod queries;
mod read_back;
mod references;
mod reports;
mod restored_lines;
mod rights;
mod schemas;
mod sql_functions;
mod stamps;
mod stores;
mod undo;
mod values;
mod writable;
mod writes;

use serde_json::{Value, json};

use crate::support::{Client, Database, Engine, Project, Server};

const MAP: &str = include_str!("shop.yaml");
const TABLES: [&str; 8] = [
    "products",
    "customers",
    "quotes",
    "orders",
    "order_lines",
    "stock",
    "prices",
    "settings",
];

struct Shop {
    database: Database,
    server: Server,
    eva: Client,
}

impl Shop {
    fn open(engine: Engine) -> Self {
        Self::extended(engine, "", "")
    }

    /// Opens the shop with more tables, and more entries of `objects`.
    fn extended(engine: Engine, script: &str, objects: &str) -> Self {
        let database = shop_database(engine, script);
        let server = project(&database, &format!("{MAP}{objects}")).serve();
        Self {
            eva: server.bearer("eva"),
            database,
            server,
        }
    }

    fn user(&self, name: &str) -> Client {
        self.server.bearer(name)
    }

    /// Returns every business row, with its table's name in front.
    fn dump(&self) -> Vec<String> {
        let rows = |table| {
            self.database
                .rows(&format!("SELECT '{table}', t.* FROM {table} t"))
        };
        let mut all: Vec<_> = TABLES.into_iter().flat_map(rows).collect();
        all.sort();
        all
    }

    fn undo(&self, user: &str, flags: &[&str]) -> Vec<Value> {
        let run = self
            .server
            .run(&[&["undo", "--json", "--user", user, "--since", "1h"], flags].concat());
        run.json()["rows"].as_array().unwrap().clone()
    }
}

fn shop_database(engine: Engine, script: &str) -> Database {
    let counter = if engine == Engine::Sqlite {
        "INTEGER PRIMARY KEY"
    } else {
        "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    };
    Database::new(
        engine,
        &[include_str!("shop.sql"), script]
            .concat()
            .replace("{counter}", counter),
    )
}

fn project(database: &Database, map: &str) -> Project {
    Project::new(&map.replace("ENGINE", database.engine.key())).env("DB", &database.address())
}

/// Returns the arguments that name one object, together with `more`.
fn object_args(name: &str, id: impl Into<Value>, mut more: Value) -> Value {
    more["name"] = json!(name);
    more["id"] = id.into();
    more
}

/// Returns one field of each row of a response.
fn column(response: &Value, field: &str) -> Value {
    response["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[field].clone())
        .collect()
}

fn is_flag_set(flag: &Value) -> bool {
    *flag == true || *flag == 1
}
