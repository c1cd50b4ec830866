//! Tests scopes that follow relations, and `hide` with exceptions, in a chain of rental stores.
//!
//! `ann` is a clerk of store 1, and `bob` of store 2. `meg` manages both. `root` is an admin in
//! store 1, and is no manager.

mod adoption;
mod exceptions;
mod format_3;
mod paths;
mod random_moves;
mod relations;

use serde_json::{Value, json};

use super::{object_args, project};
use crate::support::{Database, Engine, Project, Server, ToolResult};

const HEAD: &str = "
version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups: { STAFF: { profiles: [user] }, MANAGERS: {}, ADMINS: { profiles: [admin] } }
users:
  ann: { groups: [NATIVE_MCP_CLIENT, STAFF], token: ann, attrs: { store: 1, region: north } }
  bob: { groups: [NATIVE_MCP_CLIENT, STAFF], token: bob, attrs: { store: 2, region: south } }
  meg: { groups: [NATIVE_MCP_CLIENT, STAFF, MANAGERS], token: meg, attrs: { store: [1, 2], region: [north, south] } }
  root: { groups: [STAFF, ADMINS], token: root, attrs: { store: 1, region: north } }
sources:
  db: { ENGINE: '${DB}' }
data:
  read: [STAFF]
  write: [STAFF]
  objects:
";
const RENTAL: &str = "Document.Rental";
const RENTALS: &str = "Document.Rental: { table: rental, posted: posted, deletion_mark: deleted, \
    scope: { inventory_id.store_id: caller.store }, sections: { Extras: { table: extra, owner: rental_id } } }";
const OUT_OF_SCOPE: &str = "outside your scope";

struct Stores {
    server: Server,
    database: Database,
    project: Project,
}

impl Stores {
    /// `script` adds to the tables, and `objects` has one object on each line.
    fn open(engine: Engine, script: &str, objects: &str) -> Self {
        let database = Database::new(engine, &[include_str!("schema.sql"), script].concat());
        let project = project(&database, &map(objects));
        Self {
            server: project.clone().serve(),
            database,
            project,
        }
    }

    fn reload(&self, map: &str) {
        let engine = self.database.engine.key();
        self.server.reload_map(&map.replace("ENGINE", engine));
    }

    fn call(&self, user: &str, tool: &str, arguments: Value) -> ToolResult {
        self.server.bearer(user).call(tool, arguments)
    }

    fn get(&self, user: &str, name: &str, id: impl Into<Value>) -> ToolResult {
        self.call(user, "getObject", object_args(name, id, json!({})))
    }

    fn post(&self, user: &str, name: &str, data: Value) -> ToolResult {
        self.call(user, "postObject", json!({ "name": name, "data": data }))
    }

    fn put(&self, user: &str, name: &str, id: i64, data: Value) -> ToolResult {
        self.call(
            user,
            "putObject",
            object_args(name, id, json!({ "data": data })),
        )
    }

    fn restore(&self, user: &str, name: &str, id: i64, version: i64) -> ToolResult {
        let arguments = object_args(name, id, json!({ "version": version }));
        self.call(user, "restoreObjectVersion", arguments)
    }

    /// Returns one field of each version that the user sees.
    fn history(&self, user: &str, name: &str, id: i64, field: &str) -> Value {
        let history = self.call(user, "listObjectHistory", object_args(name, id, json!({})));
        let versions = history.json()["rows"].take();
        let versions = versions.as_array().unwrap().iter();
        versions
            .map(|version| version["data"][field].clone())
            .collect()
    }

    /// Returns the column `x` of the query's rows.
    fn query(&self, user: &str, text: &str) -> Value {
        super::column(
            &self.call(user, "query", json!({ "text": text })).json(),
            "x",
        )
    }

    /// Undoes the user's writes as `root`, and returns the action of each step.
    fn undo_in_console(&self, user: &str) -> Value {
        let arguments = json!({ "user": user, "since": "2020-01-01", "apply": true });
        let report = self
            .server
            .bearer("root")
            .post("/console/api/undo", arguments);
        super::column(&report.json(), "action")
    }

    /// Runs a script that leaves references with no parent, as another program can.
    fn run_unchecked(&self, script: &str) {
        let no_checks = match self.database.engine {
            Engine::Sqlite => "PRAGMA foreign_keys = OFF",
            _ => "SET session_replication_role = replica",
        };
        self.database.run(&format!("{no_checks}; {script}"));
    }

    /// Returns what `lint --connect` says of these objects under one rule.
    fn lint(&self, objects: &str, rule: &str) -> Vec<String> {
        let map = map(objects).replace("ENGINE", self.database.engine.key());
        self.project.write("other.yaml", &map);
        let run = self
            .project
            .run(&["lint", "other.yaml", "--connect", "--format", "json"]);
        let all = run.json()["diagnostics"].take();
        let of_rule = all
            .as_array()
            .unwrap()
            .iter()
            .filter(|found| found["rule"] == rule);
        of_rule
            .map(|found| found["message"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn map(objects: &str) -> String {
    let lines = objects
        .lines()
        .map(|object| format!("    {}\n", object.trim()));
    HEAD.to_owned() + &lines.collect::<String>()
}
