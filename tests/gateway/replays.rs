//! Tests that a stored response is replayed only to a caller who has the rights that it was made
//! with.

use serde_json::{Value, json};

use crate::jwt::{AUDIENCE, Key};
use crate::support::{Client, Database, Engine, Mock, Project, Response, Server};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { STAFF: { profiles: [user, export_functions] }, HR: {} }
users:
  agent: { groups: [STAFF, HR], token: agent, attrs: { region: [north, west], depot: 1, phone: 111 } }
sources:
  db: { ENGINE: '${DB}' }
  bank: { http: '${BANK}' }
auth: { jwt: { issuer: 'https://id.example', audience: '${AUDIENCE}', jwks_file: keys.json } }
state: { postgres: '${STATE:-}' }
x-staff: &staff { groups: [STAFF] }
routes:
  POST /sent: { <<: *staff, http: { source: bank, headers: { X-Depot: '{{ caller.depot }}' } } }
  POST /shown: { <<: *staff, http: { source: bank }, respond: { text: \"{{ caller['depot'] }}\" } }
  POST /whole: { <<: *staff, http: { source: bank }, respond: { text: '{{ caller | tojson }}' } }
  GET /cached: { <<: *staff, cache: 1h, respond: { text: '{{ caller.depot }} {{ caller.groups | length }}' } }
data:
  source: db
  read: [STAFF]
  write: [STAFF]
  procedures:
    Depot.Pay: { description: Pays, http: { source: bank, path: '/pay', query: { depot: '{{ caller.depot }}' } } }
  objects:
    Catalog.Customers: { table: customers, hide: [card], scope: { region: caller.region } }
";
const TABLES: &str = "
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region TEXT, card TEXT, email TEXT);
INSERT INTO customers VALUES (1, 'a', 'north', '4111', 'a@north.example')";
const TO_BANK: [&str; 4] = ["/sent", "/shown", "/whole", "/data/callExportProcedure"];

struct Shop {
    server: Server,
    map: String,
    database: Database,
    bank: Mock,
    key: Key,
}

impl Shop {
    fn open(engine: Engine) -> Self {
        let database = Database::new(engine, TABLES);
        let bank = Mock::always_ok();
        let map = MAP.replace("ENGINE", engine.key());
        let key = Key::new("one");
        let server = Project::new(&map)
            .with("keys.json", key.key_set())
            .env("AUDIENCE", AUDIENCE)
            .env("DB", &database.address())
            .env(
                "STATE",
                &if engine == Engine::Postgres {
                    database.address()
                } else {
                    String::new()
                },
            )
            .env("BANK", &format!("http://{}", bank.address))
            .serve();
        Self {
            server,
            map,
            database,
            bank,
            key,
        }
    }

    /// Serves the first map with one edit.
    fn edit(&self, from: &str, to: &str) {
        assert!(self.map.contains(from), "{from}");
        self.server.reload_map(&self.map.replace(from, to));
    }

    fn agent(&self) -> Client {
        self.server.bearer("agent")
    }

    /// Returns a client with a JWT that always has the same subject, with these claims changed.
    fn jwt_client(&self, changes: Value) -> Client {
        let mut claims = json!({ "groups": ["STAFF", "HR"], "region": "north", "depot": 1, "jti": "first", "iat": 1 });
        claims
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        self.server.bearer(&self.key.sign(claims))
    }

    /// A write that ran again would overwrite this name.
    fn rename_by_hand(&self) {
        self.database.run("UPDATE customers SET name = 'by hand'");
    }

    fn name(&self) -> String {
        self.database.rows("SELECT name FROM customers").remove(0)
    }
}

fn put(client: &Client) -> Response {
    let arguments = json!({ "name": "Catalog.Customers", "id": 1, "data": { "name": "b" } });
    client
        .header("Idempotency-Key", "k")
        .post("/data/putObject", arguments)
}

fn pay_each_way(client: &Client) -> [u16; 4] {
    TO_BANK.map(|path| {
        let arguments = if path.starts_with("/data") {
            json!({ "name": "Depot.Pay" })
        } else {
            json!({})
        };
        client
            .header("Idempotency-Key", path)
            .post(path, arguments)
            .status
    })
}

fn check_that_changed_rights_are_refused(engine: Engine) {
    let shop = Shop::open(engine);
    assert_eq!(put(&shop.agent()).status, 200);
    shop.rename_by_hand();
    for (from, to, status) in [
        ("region: [north, west]", "region: south", 409),
        ("groups: [STAFF, HR]", "groups: [STAFF]", 409),
        ("hide: [card]", "hide: [card, email]", 409),
        ("region: caller.region", "region: caller.phone", 409),
        ("region: caller.region", "name: caller.region", 409),
        ("region: [north, west], ", "", 403),
        ("read: [STAFF]", "read: [NATIVE_MCP_CLIENT]", 403),
        ("write: [STAFF]", "write: []", 403),
    ] {
        shop.edit(from, to);
        assert_eq!(put(&shop.agent()).status, status, "{from} -> {to}");
    }
    assert_eq!(shop.name(), "by hand");
}

#[test]
fn a_repeat_with_changed_rights_is_refused() {
    check_that_changed_rights_are_refused(Engine::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_repeat_with_changed_rights_is_refused_on_postgres() {
    check_that_changed_rights_are_refused(Engine::Postgres);
}

#[test]
fn an_edit_that_keeps_the_rights_keeps_the_replay() {
    let shop = Shop::open(Engine::Sqlite);
    let first = put(&shop.agent()).text;
    shop.rename_by_hand();
    for (from, to) in [
        ("phone: 111", "phone: 222"),
        ("[north, west]", "[west, north]"),
        ("groups: { STAFF", "groups: { FIRST: {}, STAFF"),
        ("write: [STAFF]", "write: [HR]"),
    ] {
        shop.edit(from, to);
        assert_eq!(put(&shop.agent()).text, first, "{from} -> {to}");
    }
    assert_eq!(shop.name(), "by hand");
}

#[test]
fn a_refused_repeat_replays_again_once_the_rights_are_back() {
    let shop = Shop::open(Engine::Sqlite);
    let first = put(&shop.agent()).text;
    shop.edit("[north, west]", "south");
    assert!(
        put(&shop.agent())
            .fails(409, "CONFLICT")
            .starts_with("Your rights have changed")
    );
    shop.server.reload_map(&shop.map);
    assert_eq!(put(&shop.agent()).text, first);
}

#[test]
fn an_attribute_that_a_template_reads_is_one_of_the_rights() {
    let shop = Shop::open(Engine::Sqlite);
    assert_eq!(pay_each_way(&shop.agent()), [200; 4]);
    shop.edit("depot: 1", "depot: 2");
    assert_eq!(pay_each_way(&shop.agent()), [409; 4]);
    shop.edit("phone: 111", "phone: 222");
    assert_eq!(pay_each_way(&shop.agent()), [200, 200, 409, 200]);
    assert_eq!(shop.bank.take().len(), 4);
}

#[test]
fn a_jwt_of_the_same_subject_with_other_rights_is_refused() {
    let shop = Shop::open(Engine::Sqlite);
    assert_eq!(put(&shop.jwt_client(json!({}))).status, 200);
    shop.rename_by_hand();
    let changes = [
        json!({ "region": "south" }),
        json!({ "groups": ["STAFF"] }),
        json!({ "region": null }),
    ];
    assert_eq!(
        changes.map(|claims| put(&shop.jwt_client(claims)).status),
        [409, 409, 403]
    );
    assert_eq!(shop.name(), "by hand");
}

#[test]
fn a_refreshed_jwt_gets_the_first_response() {
    let shop = Shop::open(Engine::Sqlite);
    let first = put(&shop.jwt_client(json!({}))).text;
    let later = jsonwebtoken::get_current_timestamp() + 9000;
    let refreshed = json!({ "exp": later, "iat": 2, "jti": "second", "sid": "new", "groups": ["HR", "STAFF", "unheard of"] });
    assert_eq!(put(&shop.jwt_client(refreshed)).text, first);
}

#[test]
fn a_refreshed_jwt_replays_even_if_a_template_reads_all_claims() {
    let shop = Shop::open(Engine::Sqlite);
    pay_each_way(&shop.jwt_client(json!({})));
    let later = jsonwebtoken::get_current_timestamp() + 9000;
    assert_eq!(
        pay_each_way(
            &shop.jwt_client(json!({ "exp": later, "iat": 2, "nbf": 2, "jti": "second" }))
        ),
        [200; 4]
    );
    assert_eq!(shop.bank.take().len(), 4);
}

#[test]
fn the_cache_separates_the_jwts_of_one_subject() {
    let shop = Shop::open(Engine::Sqlite);
    let changes = [
        json!({}),
        json!({ "depot": 2 }),
        json!({ "groups": ["STAFF"] }),
    ];
    assert_eq!(
        changes.map(|claims| shop.jwt_client(claims).get("/cached").text),
        ["1 3", "2 3", "1 2"]
    );
}
