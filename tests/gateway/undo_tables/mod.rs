//! Tests `undo: { tables }`: recording the rows of a call, and taking the call back.

mod format_1;
mod other_rows;
mod random_calls;
mod recording;
mod restoring;
mod skipping;
mod toolchain;
mod triggers;
mod vetoes;

use serde_json::{Value, json};

use crate::support::{Database, Engine, Project, Response, Server};

const USERS: &str = "
version: 1
users:
  anna: { token: anna }
  bob: { token: bob }
";

/// A gateway over a database that is ready to record.
pub struct Recorded {
    pub server: Server,
    pub database: Database,
}

/// Returns a route at `/NAME` that runs these statements and records these tables, if any.
pub fn route(name: &str, tables: &[&str], statements: &[&str]) -> String {
    let mut route = json!({ "groups": ["AUTHENTICATED"], "sql": { "query": statements } });
    for param in ["a", "b"] {
        if statements.concat().contains(&format!(":{param}")) {
            route["params"][param] = "integer".into();
        }
    }
    if !tables.is_empty() {
        route["undo"] = json!({ "tables": tables });
    }
    format!("\n  POST /{name}: {route}")
}

/// Returns a trigger in the engine's own syntax. `event` is such as `AFTER INSERT ON t`.
pub fn trigger(engine: Engine, name: &str, event: &str, body: &str) -> String {
    if engine == Engine::Sqlite {
        return format!("CREATE TRIGGER {name} {event} BEGIN {body}; END;");
    }
    format!(
        "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$;
        CREATE TRIGGER {name} {event} FOR EACH ROW EXECUTE FUNCTION {name}();"
    )
}

/// Returns a trigger that raises the column `revision` at each update of a row with an `id`.
pub fn revision_trigger(engine: Engine, table: &str) -> String {
    let (time, body) = match engine {
        Engine::Sqlite => (
            "AFTER",
            format!("UPDATE {table} SET revision = revision + 1 WHERE id = NEW.id"),
        ),
        _ => ("BEFORE", "NEW.revision = OLD.revision + 1".into()),
    };
    trigger(
        engine,
        "revise",
        &format!("{time} UPDATE ON {table}"),
        &body,
    )
}

pub fn project(database: &Database, routes: &str) -> Project {
    let source = format!(
        "sources: {{ db: {{ {}: '${{DB}}' }} }}",
        database.engine.key()
    );
    Project::new(&format!("{USERS}{source}\nroutes:{routes}\n")).env("DB", &database.address())
}

pub fn install_triggers(project: &Project, database: &Database) {
    let export = project.run(&["export", "triggers"]);
    assert_eq!(export.status, 0, "{}", export.stderr);
    database.run(&export.stdout);
}

impl Recorded {
    pub fn new(engine: Engine, script: &str, routes: &str) -> Self {
        let database = Database::new(engine, script);
        let project = project(&database, routes);
        install_triggers(&project, &database);
        Self {
            server: project.serve(),
            database,
        }
    }

    /// Serves the one route `/call`.
    pub fn one(engine: Engine, script: &str, tables: &[&str], statements: &[&str]) -> Self {
        Self::new(engine, script, &route("call", tables, statements))
    }

    pub fn send(&self, name: &str, arguments: Value) -> Response {
        self.server
            .bearer("anna")
            .post(&format!("/{name}"), arguments)
    }

    /// Makes a call that must succeed, and returns its id.
    pub fn call(&self, name: &str, arguments: Value) -> String {
        let response = self.send(name, arguments);
        assert_eq!(
            response.status,
            200,
            "{}\n{}",
            response.text,
            self.server.log()
        );
        response.header("X-Request-Id").unwrap().into()
    }

    pub fn undo_with(&self, flags: &[&str]) -> Vec<Value> {
        let report = self
            .server
            .run(&[&["undo", "--json"], flags].concat())
            .json();
        report["rows"].as_array().unwrap().clone()
    }

    /// Returns the call's row of the report.
    pub fn undo(&self, id: &str) -> Value {
        self.undo_with(&["--call", id, "--apply"]).remove(0)
    }

    #[track_caller]
    pub fn assert_undone(&self, id: &str) -> Value {
        let row = self.undo(id);
        assert_eq!(row["action"], "revert", "{row}");
        row
    }

    /// Checks that the call is skipped for this reason, and that these tables stay as they are.
    #[track_caller]
    pub fn assert_skipped(&self, id: &str, reason: &str, tables: &[&str]) {
        let before = self.contents(tables);
        let row = self.undo(id);
        assert_eq!(row["action"], "skip", "{row}");
        assert!(row["reason"].as_str().unwrap().contains(reason), "{row}");
        assert_eq!(self.contents(tables), before);
    }

    /// Returns every value of these tables, in a form that shows every difference.
    pub fn contents(&self, tables: &[&str]) -> Vec<String> {
        let mut rows = Vec::new();
        for table in tables {
            let name = format!("\"{}\"", table.replace('"', "\"\"").replace('.', "\".\""));
            if self.database.engine == Engine::Postgres {
                let query = format!("SELECT x::text FROM {name} x ORDER BY 1");
                rows.extend(self.database.rows(&query));
                continue;
            }
            let connection = rusqlite::Connection::open(self.database.address()).unwrap();
            let mut query = connection
                .prepare(&format!("SELECT _rowid_, * FROM {name}"))
                .or_else(|_| connection.prepare(&format!("SELECT * FROM {name}")))
                .unwrap();
            let width = query.column_count();
            let line = |row: &rusqlite::Row| {
                let values: Vec<_> = (0..width).map(|at| row.get_ref_unwrap(at)).collect();
                Ok(format!("{table} {values:?}"))
            };
            rows.extend(query.query_map([], line).unwrap().map(Result::unwrap));
        }
        rows
    }
}

/// Checks that the statements change the tables, and that an undo leaves every value as it was.
#[track_caller]
pub fn assert_comes_back(engine: Engine, script: &str, tables: &[&str], statements: &[&str]) {
    let gateway = Recorded::one(engine, script, tables, statements);
    let before = gateway.contents(tables);
    let id = gateway.call("call", json!({}));
    assert_ne!(gateway.contents(tables), before);
    gateway.assert_undone(&id);
    assert_eq!(gateway.contents(tables), before);
}
