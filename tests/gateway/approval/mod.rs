//! Tests `approve`. In the shop, `ann` and `bob` are clerks, `max` is a manager, and `meg` is both.

mod conditions;
mod data;
mod deciding;
mod disclosure;
mod doors;
mod failures;
mod jwt_users;
mod official;
mod replicas;
mod spelling;
mod toolchain;

use serde_json::{Value, json};

use crate::support::{Client, Database, Engine, Mock, Project, Response, Server};

const MAP: &str = include_str!("shop.yaml");
const TABLES: &str = "
CREATE TABLE refunds (amount INTEGER NOT NULL CHECK (amount < 5000), store INTEGER, pin TEXT);
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, pay INTEGER, store INTEGER);
INSERT INTO staff VALUES (1, 'Ida', 777, 1);";
const NO_ROWS: [&str; 0] = [];

struct Shop {
    server: Server,
    database: Database,
    /// This is `None` on SQLite, where the state is in the project's folder.
    state: Option<Database>,
    bank: Mock,
}

impl Shop {
    fn open() -> Self {
        Self::with_map(MAP)
    }

    fn with_map(map: &str) -> Self {
        Self::new(Engine::Sqlite, map, Mock::always_ok(), |project| project)
    }

    fn on(engine: Engine) -> Self {
        Self::new(engine, MAP, Mock::always_ok(), |project| project)
    }

    fn new(engine: Engine, map: &str, bank: Mock, set_up: impl FnOnce(Project) -> Project) -> Self {
        let database = Database::new(engine, TABLES);
        let state = (engine == Engine::Postgres).then(|| Database::new(engine, ""));
        let project = project(map, &database, state.as_ref(), &bank);
        Self {
            server: set_up(project).serve(),
            database,
            state,
            bank,
        }
    }

    /// Starts another process on the same data and the same state.
    fn replica(&self) -> Server {
        let map = self.server.read("routes.yaml");
        let project = project(&map, &self.database, self.state.as_ref(), &self.bank);
        let folder = self.server.path(".routegate");
        Server::start(project, &["--state", folder.to_str().unwrap()])
    }

    fn user(&self, name: &str) -> Client {
        self.server.bearer(name)
    }

    /// Asks for a refund as `ann`, and returns the request.
    #[track_caller]
    fn ask(&self, amount: i64) -> String {
        ask(&self.user("ann"), amount)
    }

    #[track_caller]
    fn approve(&self, id: &str) -> Value {
        let response = decide(&self.user("max"), id, "approve");
        assert_eq!(response.status, 200, "{response:?}");
        response.json()
    }

    fn request(&self, user: &str, id: &str) -> Value {
        self.user(user).get(&format!("/requests/{id}")).json()
    }

    fn waiting(&self, user: &str) -> Vec<Value> {
        let list = self.user(user).get("/requests").json();
        let rows = list["rows"].as_array().unwrap().iter();
        rows.map(|row| row["id"].clone()).collect()
    }

    fn refunds(&self) -> Vec<String> {
        self.database
            .rows("SELECT amount FROM refunds ORDER BY amount")
    }

    /// Reloads the map with one edit.
    #[track_caller]
    fn edit(&self, old: &str, new: &str) {
        self.server
            .reload_map(&edited(&self.server.read("routes.yaml"), old, new));
    }

    fn change_state(&self, script: &str) {
        match &self.state {
            Some(database) => drop(database.run(script)),
            None => self.server.state().execute_batch(script).unwrap(),
        }
    }
}

fn project(map: &str, database: &Database, state: Option<&Database>, bank: &Mock) -> Project {
    Project::new(&map.replace("ENGINE", database.engine.key()))
        .env("DB", &database.address())
        .env("STATE", &state.map(Database::address).unwrap_or_default())
        .env("BANK", &format!("http://{}", bank.address))
        .env("ANN", "ann")
}

#[track_caller]
fn edited(map: &str, old: &str, new: &str) -> String {
    assert!(map.contains(old), "the map has no `{old}`");
    map.replacen(old, new, 1)
}

#[track_caller]
fn ask(client: &Client, amount: i64) -> String {
    pending(client.post("/refunds", json!({ "amount": amount })))
}

/// Returns the request of a response that must be a pending one.
#[track_caller]
fn pending(response: Response) -> String {
    assert_eq!(response.status, 202, "{response:?}");
    request_in(&response.json())
}

#[track_caller]
fn request_in(answer: &Value) -> String {
    let id = answer["request"].as_str().unwrap_or_default();
    assert_eq!(*answer, json!({ "status": "pending", "request": id }));
    id.into()
}

fn decide(client: &Client, id: &str, decision: &str) -> Response {
    client.send("POST", &format!("/requests/{id}/{decision}"), "")
}
