//! Tests routes with `steps`, on a shop that rents films.

mod compiling;
mod failures;
mod requests;
mod running;
mod tools;

use serde_json::{Value, json};

use crate::support::{Client, Database, Engine, Mock, Project, Response, Server, respond};

const TABLES: &str = "
CREATE TABLE copies (id INTEGER PRIMARY KEY, film INTEGER, store INTEGER, price DECIMAL(6, 2), lent INTEGER);
CREATE TABLE rentals (copy INTEGER PRIMARY KEY, customer INTEGER NOT NULL, paid DECIMAL(8, 2));
INSERT INTO copies VALUES (1, 10, 1, 9.5, 0), (2, 20, 1, 100.5, 0), (3, 30, 2, 3.5, 0), (4, 40, 1, NULL, 0);
";

const HEAD: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { CLERKS: {} }
users:
  clerk: { groups: [NATIVE_MCP_CLIENT, CLERKS], token: clerk, attrs: { store: 1 } }
sources:
  db: { ENGINE: '${DB}' }
  sms: { http: '${SMS}' }
x-clerks: &clerks { groups: [CLERKS] }
routes:";

const RENT: &str = "
  POST /rentals:
    type: mcp
    groups: [CLERKS]
    mcp: { code: rent, description: Rent a film to a customer }
    params: { film: integer, customer: integer, store: { from: caller.store } }
    steps:
      - id: copy
        sql: { result: row, query: 'SELECT id, price FROM copies WHERE film = :film AND store = :store AND lent = 0' }
        else: No copy of film {{ args.film }} is in stock
      - require: steps.copy.price < 20
        else: This film needs a deposit
      - id: lending
        sql: { query: 'UPDATE copies SET lent = 1 WHERE id = :copy.id' }
      - id: rental
        sql: { query: 'INSERT INTO rentals VALUES (:copy.id, :customer, :copy.price * 2)' }
      - id: message
        when: args.customer > 0
        http: { method: POST, path: /200, body: { text: 'Copy {{ steps.copy.id }}' } }
    respond: { json: { copy: '{{ steps.copy.id }}', rentals: '{{ steps.rental.affected }}' } }
";

struct Shop {
    database: Database,
    sms: Mock,
    server: Server,
    clerk: Client,
}

/// The service answers with the status that starts the path, and with the path in its body. It
/// closes the connection for any other path.
fn service() -> Mock {
    Mock::new(|request, socket| {
        let body = json!({ "id": 7, "path": request.target }).to_string();
        match request.target.get(1..4).map(str::parse) {
            Some(Ok(status)) => respond(socket, status, "Content-Type: application/json\r\n", body),
            _ => Err(std::io::ErrorKind::ConnectionReset.into()),
        }
    })
}

fn map(engine: Engine, routes: &str) -> String {
    HEAD.replace("ENGINE", engine.key()) + routes
}

impl Shop {
    fn open(routes: &str) -> Self {
        Self::on(Engine::Sqlite, routes)
    }

    fn on(engine: Engine, routes: &str) -> Self {
        Self::with(
            Database::new(engine, TABLES),
            service(),
            &map(engine, routes),
        )
    }

    fn with(database: Database, sms: Mock, map: &str) -> Self {
        let server = Project::new(map)
            .env("DB", &database.address())
            .env("SMS", &format!("http://{}", sms.address))
            .serve();
        Self {
            clerk: server.bearer("clerk"),
            database,
            sms,
            server,
        }
    }

    fn rent(&self, film: i64, customer: impl Into<Value>) -> Response {
        let body = json!({ "film": film, "customer": customer.into() });
        self.clerk.post("/rentals", body)
    }

    fn post(&self, path: &str) -> Response {
        self.clerk.post(path, json!({}))
    }

    /// Returns the method and the target of each request since the last call.
    fn sent(&self) -> Vec<String> {
        let requests = self.sms.take().into_iter();
        requests
            .map(|request| format!("{} {}", request.method, request.target))
            .collect()
    }

    fn is_unchanged(&self) -> bool {
        self.database.count("rentals") + self.database.count("copies WHERE lent <> 0") == 0
    }
}
