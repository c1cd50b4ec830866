//! Tests `undo` over every kind of write: the business-data tools, `tables` and handlers.

mod calls;
mod changes;
mod handlers;
mod large;
mod mixed;
mod remarks;
mod rights;

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::{Database, Engine, Mock, Project, Response, Run, Server, respond};

const MAP: &str = include_str!("desk.yaml");
const GOODS: &str = "
CREATE TABLE goods (id INTEGER PRIMARY KEY, name TEXT, store INTEGER, stock INTEGER CHECK (stock BETWEEN 0 AND 100));
INSERT INTO goods VALUES (1, 'tea', 1, 10), (2, 'pot', 1, 10)";
/// With this in place of a status, the help desk never answers.
const NO_ANSWER: u16 = 0;

/// A gateway in front of a database and a help desk, whose tickets all have the number 7.
struct Desk {
    server: Server,
    database: Database,
    help: Mock,
    /// The status with which the help desk answers a DELETE.
    delete_status: Arc<AtomicU16>,
    map: String,
}

impl Desk {
    fn open() -> Self {
        Self::with(Engine::Sqlite, MAP)
    }

    fn with(engine: Engine, map: &str) -> Self {
        let delete_status = Arc::new(AtomicU16::new(200));
        let status = delete_status.clone();
        let help = Mock::new(move |request, socket| {
            let json = "Content-Type: application/json\r\n";
            match (request.method.as_str(), status.load(Relaxed)) {
                ("DELETE", NO_ANSWER) => Read::read_exact(socket, &mut [0]),
                ("DELETE", status) => {
                    respond(socket, status, json, json!([request.target]).to_string())
                }
                _ if request.target == "/located" => {
                    respond(socket, 201, "Location: /tickets/9\r\n", "")
                }
                _ => respond(socket, 200, json, r#"{"id":7}"#),
            }
        });
        let database = Database::new(engine, GOODS);
        let map = map.replace("ENGINE", engine.key());
        let project = Project::new(&map)
            .env("DB", &database.address())
            .env("HELP", &format!("http://{}", help.address));
        if engine == Engine::Postgres {
            database.run(&project.run(&["export", "triggers"]).stdout);
        }
        Self {
            server: project.serve(),
            database,
            help,
            delete_status,
            map,
        }
    }

    /// Adds `POST /it`, which has these keys.
    fn with_route(engine: Engine, keys: &str) -> Self {
        let route = format!("routes:\n  POST /it: {{ groups: [STAFF], {keys} }}\n");
        // Without `data` and `tables`, the map works on every engine.
        let map =
            MAP[..MAP.find("\ndata:").unwrap()].replace("    undo: { tables: [goods] }\n", "");
        Self::with(engine, &map.replace("routes:\n", &route))
    }

    fn edit_map(&self, old: &str, new: &str) {
        assert!(self.map.contains(old), "{old}");
        self.server.reload_map(&self.map.replace(old, new));
    }

    /// Makes a write as the agent, and returns its id.
    fn write(&self, path: &str, body: Value) -> String {
        self.write_as("agent", path, body)
    }

    fn write_as(&self, user: &str, path: &str, body: Value) -> String {
        let response = self.server.bearer(user).post(path, body);
        assert_eq!(response.status, 200, "{}", response.json());
        id_of(&response)
    }

    /// Sets the stock of a product with a business-data tool, and returns the call's id.
    fn put(&self, id: u8, stock: u8) -> String {
        let arguments = json!({ "name": "Catalog.Goods", "id": id, "data": { "stock": stock } });
        let call = json!({ "name": "putObject", "arguments": arguments });
        id_of(&self.server.bearer("agent").rpc("tools/call", call))
    }

    fn undo(&self, arguments: &[&str]) -> Run {
        self.server.run(&[&["undo", "--json"], arguments].concat())
    }

    /// Applies the undo of one call. Returns the exit code and the call's row.
    fn undo_call(&self, id: &str) -> (i32, Value) {
        let run = self.undo(&["--call", id, "--apply"]);
        (run.status, run.json()["rows"][0].clone())
    }

    fn undo_agent(&self, flags: &[&str]) -> Run {
        self.undo(&[&["--user", "agent", "--since", "1h"], flags].concat())
    }

    fn console(&self, user: &str, task: &str, values: Value) -> Response {
        let client = self.server.bearer(user);
        client.post(&format!("/console/api/{task}"), values)
    }

    fn stock(&self) -> Vec<String> {
        self.database.rows("SELECT stock FROM goods ORDER BY id")
    }

    /// Returns the targets of the DELETE requests since this was last called.
    fn deletes(&self) -> Vec<String> {
        let requests = self.help.take().into_iter();
        let deletes = requests.filter(|request| request.method == "DELETE");
        deletes.map(|request| request.target).collect()
    }
}

fn id_of(response: &Response) -> String {
    response.header("x-request-id").unwrap().into()
}

fn column(report: &Value, key: &str) -> Value {
    let rows = report["rows"].as_array();
    let rows = rows.unwrap_or_else(|| panic!("{report}"));
    rows.iter().map(|row| row[key].clone()).collect()
}

/// Checks that the command has failed, and has skipped its call for this reason.
#[track_caller]
fn assert_skipped((status, row): (i32, Value), reason: &str) {
    let has_reason = row["reason"].as_str().is_some_and(|it| it.contains(reason));
    let found = (status, &row["action"], has_reason);
    assert_eq!(found, (1, &json!("skip"), true), "{row}");
}
