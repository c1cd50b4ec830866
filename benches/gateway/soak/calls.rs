//! The gateway that the soak runs against, and its calls.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::json;

use crate::cost::upstream;
use crate::odata::base::Base;
use crate::odata::base::trade::{self, ADMINISTRATOR, ALPHA, PARTNERS};
use crate::sample_map::{self, TOKEN};
use crate::sign_in::URL;
use crate::sign_in::actors::{App, Browser, Tokens};
use crate::support::{Client, Daemon, Server};

const TOOLS: usize = 500;
const TABLES: &str = "
CREATE TABLE sales (id INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, product INTEGER);
CREATE TABLE refunds (id INTEGER);";

const USERS: &str = "groups: { MANAGERS: {}, NATIVE_MCP_CLIENT: { profiles: [user] } }
users:
  manager: { groups: [MANAGERS], token: manager }
  person: { groups: [NATIVE_MCP_CLIENT], password: person-password }
";

const ROUTES: &str = "  POST /sales:
    groups: [NATIVE_MCP_CLIENT]
    params: { id: integer }
    sql: { query: 'INSERT INTO sales VALUES (:id)' }
  GET /card/{id}:
    groups: [NATIVE_MCP_CLIENT]
    cache: 2s
    params: { id: integer }
    sql: { query: 'SELECT name FROM products WHERE id = :id', result: row }
    respond: { text: '# {{ result.name }}' }
  POST /orders:
    groups: [NATIVE_MCP_CLIENT]
    params: { id: integer }
    steps:
      - { id: remote, http: { source: api, method: GET, path: /products/42 } }
      - { id: placed, sql: { query: 'INSERT INTO orders (product) VALUES (:id) RETURNING product', result: row } }
      - { require: args.id > 0, else: No such product }
    respond: { json: { product: '{{ steps.placed.product }}', remote: '{{ steps.remote.id }}' } }
  POST /refunds:
    groups: [NATIVE_MCP_CLIENT]
    params: { id: integer }
    approve: { by: [MANAGERS] }
    sql: { query: 'INSERT INTO refunds VALUES (:id)' }
  GET /echo/{id}:
    type: mcp
    groups: [NATIVE_MCP_CLIENT]
    mcp: { code: ask_child, description: Asks another MCP server }
    params: { id: { type: integer, description: Any number } }
    read_only: true
    forward: { tool: echo }
";

const DATA: &str = "data:
  source: base
  read: [NATIVE_MCP_CLIENT]
  write: [NATIVE_MCP_CLIENT]
  objects: { Catalog.Контрагенты: {} }
";

const CHILD: &str = "
version: 1
mcp: { enabled: true }
journal: { enabled: false }
users: { parent: { groups: [NATIVE_MCP_CLIENT] } }
routes:
  GET /echo/{id}:
    type: mcp
    groups: [NATIVE_MCP_CLIENT]
    mcp: { code: echo, description: Repeats a number }
    params: { id: { type: integer, description: Any number } }
    respond: { text: 'Echo {{ args.id }}' }
";

pub struct Gateway {
    pub server: Server,
    upstream: Daemon,
    base: Base,
    app: App,
    tools: usize,
    /// Two writes to one object at once would conflict.
    partner: Mutex<()>,
    turns: AtomicU64,
    sales: AtomicU64,
    orders: AtomicU64,
    refunds: AtomicU64,
    sign_ins: AtomicU64,
}

fn map(upstream: &Daemon, base: &Base, edit: u32) -> String {
    let (user, password) = ADMINISTRATOR;
    let odata = json!({ "odata": base.url(), "user": user, "password": password });
    let program = env!("CARGO_BIN_EXE_routegate");
    let child = json!({ "mcp": [program, "stdio", "--as", "parent", "-c", "child/routes.yaml"] });
    let head = sample_map::mixed_map(TOOLS, upstream.port)
        .replace(
            "builtin_tools: false",
            "builtin_tools: false, read_only: false",
        )
        .replace("http: { path:", "http: { source: api, path:")
        .replace(
            "sources:\n",
            &format!("sources:\n  base: {odata}\n  child: {child}\n"),
        )
        .replace(
            "users:\n",
            &format!("auth: {{ sign_in: {{ url: '{URL}' }} }}\n{USERS}"),
        );
    format!(
        "{head}{ROUTES}  GET /edit{edit}: {{ public: true, respond: {{ json: {edit} }} }}\n{DATA}"
    )
}

impl Gateway {
    pub fn start() -> Self {
        let (upstream, base) = (upstream(), trade::start());
        let server = sample_map::project(&map(&upstream, &base, 0))
            .with("data.sql", format!("{}{TABLES}", sample_map::PRODUCTS))
            .with("child/routes.yaml", CHILD)
            .serve();
        let tools = server.bearer(TOKEN).tools().len();
        assert!(tools > TOOLS);
        Self {
            app: App::register(&server),
            server,
            upstream,
            base,
            tools,
            partner: Mutex::default(),
            turns: AtomicU64::default(),
            sales: AtomicU64::default(),
            orders: AtomicU64::default(),
            refunds: AtomicU64::default(),
            sign_ins: AtomicU64::default(),
        }
    }

    pub fn map(&self, edit: u32) -> String {
        map(&self.upstream, &self.base, edit)
    }

    pub fn agent(&self) -> Client {
        self.server.bearer(TOKEN)
    }

    pub fn call(&self, agent: &Client) {
        let turn = self.turns.fetch_add(1, Relaxed);
        let id = turn % 9000 + 1;
        let arguments = json!({ "id": id });
        let name = format!("Product {id}");
        match turn % 30 {
            0 => assert_eq!(agent.tools().len(), self.tools),
            1 => self.sell(agent, turn, id),
            2 => agent
                .call("get_product_1", json!({ "id": "x" }))
                .fails_with("INVALID_ARGUMENT"),
            3 => assert_eq!(self.server.bearer("wrong").get("/card/1").status, 401),
            4 => assert_eq!(
                self.agent().get(&format!("/products7/{id}")).json()["name"],
                name
            ),
            5..8 => assert_eq!(agent.get(&format!("/card/{id}")).text, format!("# {name}")),
            8..10 => assert_eq!(
                agent.call("list_products", arguments).json()["rows"][99]["id"],
                id + 100
            ),
            10..14 => assert_eq!(agent.call("fetch_product", arguments).json()["id"], 42),
            14 => self.order(agent, id),
            15 => self.refund(agent, id, (turn / 30).is_multiple_of(2)),
            16 => self.use_partner(agent, turn),
            17..20 => assert_eq!(
                agent.call("ask_child", arguments).text(),
                format!("Echo {id}")
            ),
            _ => {
                let tool = format!("get_product_{}", turn % TOOLS as u64);
                assert_eq!(agent.call(&tool, arguments).json()["name"], name);
            }
        }
    }

    fn sell(&self, agent: &Client, turn: u64, id: u64) {
        let keyed = agent.header("Idempotency-Key", &turn.to_string());
        for _ in 0..2 {
            let sold = keyed.post("/sales", json!({ "id": id }));
            assert_eq!(sold.json(), json!({ "affected": 1 }));
        }
        self.sales.fetch_add(1, Relaxed);
    }

    /// The second order is refused after its write, which must be rolled back.
    fn order(&self, agent: &Client, id: u64) {
        let placed = agent.post("/orders", json!({ "id": id }));
        assert_eq!(placed.json(), json!({ "product": id, "remote": 42 }));
        self.orders.fetch_add(1, Relaxed);
        let refused = agent.post("/orders", json!({ "id": 0 }));
        assert_eq!(refused.status, 409, "{}", refused.text);
    }

    fn refund(&self, agent: &Client, id: u64, is_approved: bool) {
        let held = agent.post("/refunds", json!({ "id": id }));
        assert_eq!(held.status, 202, "{}", held.text);
        let request = format!("/requests/{}", held.json()["request"].as_str().unwrap());
        let (decision, status) = if is_approved {
            ("approve", "done")
        } else {
            ("reject", "rejected")
        };
        let manager = self.server.bearer("manager");
        let decided = manager.post(&format!("{request}/{decision}"), json!({}));
        assert_eq!(decided.json()["status"], status, "{}", decided.text);
        assert_eq!(agent.get(&request).json()["status"], status);
        self.refunds.fetch_add(is_approved.into(), Relaxed);
    }

    fn use_partner(&self, agent: &Client, turn: u64) {
        let _turn = self.partner.lock();
        let description = format!("Partner {turn}");
        let mut object = json!({ "name": "Catalog.Контрагенты", "id": ALPHA });
        let read = object.clone();
        object["data"] = json!({ "Description": description });
        assert_eq!(
            agent.call("putObject", object).json()["data"]["Description"],
            description
        );
        assert_eq!(
            self.base.get(PARTNERS, ALPHA).unwrap()["Description"],
            description
        );
        assert_eq!(
            agent.call("getObject", read).json()["data"]["Description"],
            description
        );
        // The stand-in would keep every request.
        self.base.take_requests();
    }

    /// Signs in, refreshes, and uses both access tokens. Every other grant is then revoked.
    pub fn sign_in(&self) {
        let works = |tokens: &Tokens| {
            let person = self.server.bearer(&tokens.access);
            let product = person.call("get_product_7", json!({ "id": 42 }));
            assert_eq!(product.json()["name"], "Product 42");
        };
        let code = Browser::new(&self.server).allow(&self.app, "person", "write");
        let first = Tokens::of(&self.app.redeem(&code, &[]));
        works(&first);
        let second = Tokens::of(&self.app.refresh(&first.refresh, &[]));
        works(&second);
        if self.sign_ins.fetch_add(1, Relaxed).is_multiple_of(2) {
            assert_eq!(self.app.revoke(&second.refresh).status, 200);
            assert_eq!(self.app.refresh(&second.refresh, &[]).status, 400);
        }
    }

    pub fn check_and_print_totals(&self) {
        let tables = [
            ("sales", &self.sales),
            ("orders", &self.orders),
            ("refunds", &self.refunds),
        ];
        for (table, expected) in tables {
            let count = self.server.count(table) as u64;
            assert_eq!(
                count,
                expected.load(Relaxed),
                "each write to {table} was made once"
            );
            print!("{count} {table}, ");
        }
        let [turns, sign_ins] = [&self.turns, &self.sign_ins].map(|count| count.load(Relaxed));
        println!("{sign_ins} sign-ins, and {turns} turns of one to three calls.");
    }
}
