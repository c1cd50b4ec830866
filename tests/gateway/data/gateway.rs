//! Starts a gateway over tables that one test defines. Every user may read and write every object.

use serde_json::{Value, json};

use super::{object_args, project};
use crate::support::{Client, Database, Engine, Project, Server, ToolResult};

const HEAD: &str = "
version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups: { STAFF: { profiles: [user] }, ADMINS: { profiles: [admin] } }
users:
  north: { groups: [NATIVE_MCP_CLIENT, STAFF], token: north, attrs: { region: north } }
  south: { groups: [NATIVE_MCP_CLIENT, STAFF], token: south, attrs: { region: south } }
  clerk: { groups: [NATIVE_MCP_CLIENT, STAFF], token: clerk, attrs: { region: north } }
  admin: { groups: [STAFF, ADMINS], token: admin, attrs: { region: north } }
sources:
  db: { ENGINE: '${DB}' }
data:
  read: [STAFF]
  write: [STAFF]
  objects:
";

/// PostgreSQL's counterpart of SQLite's collation of this name.
const NOCASE: &str =
    "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);";

pub struct Gateway {
    pub server: Server,
    pub north: Client,
    pub database: Database,
    project: Project,
}

impl Gateway {
    /// `objects` has one object on each line. If `script` grants anything to `{role}`, the gateway
    /// connects as that role.
    pub fn open(engine: Engine, script: &str, objects: &str) -> Self {
        let needs_nocase = engine == Engine::Postgres && script.contains("COLLATE nocase");
        let database = Database::new(engine, if needs_nocase { NOCASE } else { "" });
        let mut project = project(&database, &map(objects));
        if script.contains("{role}") {
            let role = &database.name;
            database
                .run(&format!("CREATE ROLE {role} LOGIN PASSWORD 'secret'; GRANT CREATE ON SCHEMA public TO {role}"));
            project = project.env("DB", &database.address().replace("tester", role));
        }
        database.run(&script.replace("{role}", &database.name));
        let server = project.clone().serve();
        Self {
            north: server.bearer("north"),
            server,
            database,
            project,
        }
    }

    pub fn reload(&self, objects: &str) {
        self.server
            .reload_map(&map(objects).replace("ENGINE", self.database.engine.key()));
    }

    pub fn get(&self, name: &str, id: impl Into<Value>) -> ToolResult {
        self.north
            .call("getObject", object_args(name, id, json!({})))
    }

    pub fn post(&self, name: &str, data: Value) -> ToolResult {
        self.north
            .call("postObject", json!({ "name": name, "data": data }))
    }

    pub fn put(&self, name: &str, id: impl Into<Value>, data: Value) -> ToolResult {
        self.north
            .call("putObject", object_args(name, id, json!({ "data": data })))
    }

    pub fn query(&self, user: &str, text: &str) -> Value {
        self.server
            .bearer(user)
            .call("query", json!({ "text": text }))
            .json()["rows"]
            .take()
    }

    pub fn rows(&self, query: &str) -> Vec<String> {
        self.database.rows(query)
    }

    /// Undoes the user's writes, and returns the report's lines.
    pub fn undo(&self, user: &str) -> Vec<Value> {
        let run = self
            .server
            .run(&["undo", "--json", "--user", user, "--since", "1h", "--apply"]);
        run.json()["rows"].as_array().unwrap().clone()
    }

    /// Undoes the writes of `north`, and returns each line's action with its reason after it.
    pub fn undo_summary(&self) -> Vec<String> {
        let line = |step: &Value| {
            [&step["action"], &step["reason"]]
                .map(Value::as_str)
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(": ")
        };
        self.undo("north").iter().map(line).collect()
    }

    /// Returns the messages that `lint --connect` reports for one rule.
    pub fn warnings(&self, rule: &str) -> Vec<String> {
        let run = self.project.run(&["lint", "--connect", "--format", "json"]);
        assert_eq!(run.status, 0, "{}", run.stdout);
        let all = run.json()["diagnostics"].take();
        let item = all
            .as_array()
            .unwrap()
            .iter()
            .filter(|found| found["rule"] == rule);
        item.map(|found| found["message"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn map(objects: &str) -> String {
    objects.lines().fold(HEAD.to_owned(), |map, object| {
        format!("{map}    {}\n", object.trim())
    })
}

/// Returns SQL for a row-level trigger on an event such as `BEFORE DELETE ON customers`. The
/// trigger's name is made from its event.
pub fn trigger(engine: Engine, event: &str, sqlite: &str, postgres: &str) -> String {
    let name = event.to_lowercase().replace(' ', "_");
    match engine {
        Engine::Sqlite => format!("CREATE TRIGGER {name} {event} BEGIN {sqlite}; END;"),
        _ => format!(
            "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {postgres}; END$$;
            CREATE TRIGGER {name} {event} FOR EACH ROW EXECUTE FUNCTION {name}();"
        ),
    }
}

/// Returns SQL for a view of these columns of a table. The view is writable on both engines, and
/// its first column is its key.
pub fn view(engine: Engine, name: &str, table: &str, columns: &[&str]) -> String {
    let list = |each: &dyn Fn(&str) -> String| {
        columns
            .iter()
            .map(|item| each(item))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let names = columns.join(", ");
    let view = format!("CREATE VIEW {name} AS SELECT {names} FROM {table};");
    if engine == Engine::Postgres {
        return view;
    }
    let values = list(&|column| format!("new.{column}"));
    let assignments = list(&|column| format!("{column} = new.{column}"));
    let row = format!("{0} = old.{0}", columns[0]);
    let instead = |event: &str, body: String| {
        trigger(engine, &format!("INSTEAD OF {event} ON {name}"), &body, "")
    };
    view + &instead(
        "INSERT",
        format!("INSERT INTO {table} ({names}) VALUES ({values})"),
    ) + &instead(
        "UPDATE",
        format!("UPDATE {table} SET {assignments} WHERE {row}"),
    ) + &instead("DELETE", format!("DELETE FROM {table} WHERE {row}"))
}
