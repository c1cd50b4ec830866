//! Runs the tools on a server of OData version 4 that shares nothing with this project: SAP's
//! `@sap/cds`, with the model in `tests/cds`. That server gives at most 20 rows in one answer.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, Daemon, Project, Response, Server, free_port, required_env};

const ORDER: &str = "Document.Orders";
const CUSTOMER: &str = "Catalog.Customers";
const HARBOUR: &str = "aaaaaaaa-0000-0000-0000-000000000001";
const DINER: &str = "aaaaaaaa-0000-0000-0000-000000000002";
const TEA: &str = "bbbbbbbb-0000-0000-0000-000000000001";
const NORTH_ORDER: &str = "cccccccc-0000-0000-0000-000000000001";
const SOUTH_ORDER: &str = "cccccccc-0000-0000-0000-000000000002";
const NORTH_LINE: &str = "dddddddd-0000-0000-0000-000000000001";
const SOUTH_LINE: &str = "dddddddd-0000-0000-0000-000000000002";

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups: { STAFF: { profiles: [user] } }
users:
  north: { groups: [NATIVE_MCP_CLIENT, STAFF], token: north, attrs: { region: north } }
sources:
  trade: { odata: '${SERVICE}' }
data:
  read: [STAFF]
  write: [STAFF]
  objects:
    Catalog.Customers: { table: Customers, deletion_mark: blocked, hide: [card], scope: { region: caller.region } }
    Catalog.Products: { table: Products }
    Document.Orders: { table: Orders, hide: [cost], scope: { customer_ID.region: caller.region } }
    AccumulationRegister.Stock: { table: Stock }
    InformationRegister.Prices: { table: Prices }
";

struct Service {
    url: String,
    client: Client,
    _daemon: Daemon,
}

struct Gateway {
    service: Service,
    server: Server,
}

impl Service {
    fn start() -> Self {
        let port = free_port();
        let mut node = Command::new(required_env("NODE_22"));
        node.args(["--no-warnings", "serve.mjs", &port.to_string()])
            .current_dir(required_env("CDS_DIR"));
        let url = format!("http://127.0.0.1:{port}/odata/v4/trade");
        let service = Self {
            client: Client::new(&url),
            url,
            _daemon: Daemon::start(&mut node, port, Project::empty()),
        };
        service.add("Products", json!({ "ID": TEA, "name": "Tea" }));
        service.add("Stock", json!({ "product_ID": TEA, "quantity": 100 }));
        for (customer, name, region, order, line) in [
            (HARBOUR, "Harbour Cafe", "north", NORTH_ORDER, NORTH_LINE),
            (DINER, "Harbour Diner", "south", SOUTH_ORDER, SOUTH_LINE),
        ] {
            let fields =
                json!({ "ID": customer, "name": name, "region": region, "card": "SECRET" });
            service.add("Customers", fields);
            let line =
                json!({ "ID": line, "product_ID": TEA, "quantity": 1, "price": 5, "cost": 777 });
            let fields = json!({ "ID": order, "customer_ID": customer, "lines": [line] });
            service.add("Orders", fields);
        }
        service
    }

    fn add(&self, set: &str, entity: Value) {
        let response = self.client.post(&format!("/{set}"), entity);
        assert_eq!(response.status, 201, "{}", response.text);
    }

    fn get(&self, set: &str, key: &str) -> Value {
        self.client.get(&format!("/{set}({key})")).json()
    }

    fn change_order(&self, key: &str, version: Option<&str>, fields: Value) -> u16 {
        let mut client = self.client.header("Content-Type", "application/json");
        if let Some(version) = version {
            client = client.header("If-Match", version);
        }
        let path = format!("/Orders({key})");
        client.send("PATCH", &path, fields.to_string()).status
    }
}

impl Gateway {
    fn open() -> Self {
        let service = Service::start();
        let server = Project::new(MAP).env("SERVICE", &service.url).serve();
        Self { service, server }
    }

    fn send(&self, tool: &str, arguments: Value) -> Response {
        let north = self.server.bearer("north");
        north.post(&format!("/data/{tool}"), arguments)
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Value {
        self.server.bearer("north").call(tool, arguments).json()
    }

    fn put(&self, name: &str, id: &str, data: Value) -> Response {
        self.send("putObject", json!({ "name": name, "id": id, "data": data }))
    }

    #[track_caller]
    fn query(&self, text: &str) -> Value {
        self.call("query", json!({ "text": text }))["rows"].take()
    }

    /// Undoes the writes of `north`, and returns what was done about each.
    fn undo(&self) -> Vec<String> {
        let command = [
            "undo", "--json", "--user", "north", "--since", "1h", "--apply",
        ];
        let report = self.server.run(&command).json();
        let action = |row: &Value| row["action"].as_str().unwrap().to_owned();
        report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(action)
            .collect()
    }
}

fn line(quantity: u32) -> Value {
    json!({ "product_ID": TEA, "quantity": quantity, "price": 2.5 })
}

#[test]
#[ignore = "needs @sap/cds"]
fn the_imported_map_serves_the_service() {
    let service = Service::start();
    let import = Project::empty().run(&["import", "odata", &service.url]);
    assert_eq!(import.status, 0, "{}", import.stderr);
    let project = Project::new(&import.stdout);
    let lint = project.run(&["lint", "--connect"]);
    assert_eq!(lint.status, 0, "{}{}", import.stdout, lint.stdout);
    let order = json!({ "name": ORDER, "id": NORTH_ORDER }).to_string();
    let order = project.run(&["call", "getObject", &order]).json();
    assert_eq!(order["data"]["lines"][0]["ID"], NORTH_LINE);
}

/// The server sets `total` and `modifiedAt` at each write, and neither may stop the undo.
#[test]
#[ignore = "needs @sap/cds"]
fn an_order_goes_through_every_step() {
    let gateway = Gateway::open();
    let found = gateway.query("SELECT ID FROM Catalog.Customers WHERE name LIKE '%harb%'");
    assert_eq!(found, json!([{ "ID": HARBOUR }]));
    let data = json!({ "customer_ID": HARBOUR, "day": "05.03.2026", "lines": [line(3), line(1)] });
    let created = gateway.call("postObject", json!({ "name": ORDER, "data": data }));
    assert_eq!(created.get("warning"), None);
    assert_eq!(created["data"]["total"], 10);
    assert_eq!(created["data"]["day"], "2026-03-05");
    let id = created["id"].as_str().unwrap();

    let stock = || gateway.query("SELECT sum(quantity) AS n FROM Stock")[0]["n"].take();
    let step = |tool: &str, mut arguments: Value, left: i64| {
        arguments["name"] = ORDER.into();
        arguments["id"] = id.into();
        let response = gateway.call(tool, arguments);
        assert_eq!(response.get("warning"), None, "{tool}");
        assert_eq!(stock(), left, "after {tool}");
        response
    };
    let posted = step("setDocumentPosted", json!({ "posted": true }), 96);
    let mut kept = posted["data"]["lines"][0].clone();
    kept["quantity"] = 10.into();
    let data = json!({ "note": "Urgent", "lines": [kept, line(20)] });
    let changed = step("putObject", json!({ "version": 2, "data": data }), 70);
    assert_eq!(changed["data"]["total"], 75);
    assert_eq!(
        gateway
            .service
            .get("OrderLines", kept["ID"].as_str().unwrap())["quantity"],
        10
    );
    let marked = step("setDeletionMark", json!({ "mark": true }), 100);
    assert_eq!(
        [&marked["data"]["DeletionMark"], &marked["data"]["Posted"]],
        [true, false]
    );
    let history = step("listObjectHistory", json!({}), 100);
    let events = history["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["event"]);
    assert_eq!(
        Vec::from_iter(events),
        [
            "postObject",
            "setDocumentPosted",
            "putObject",
            "setDeletionMark"
        ]
    );
    let restored = step("restoreObjectVersion", json!({ "version": 2 }), 96);
    for field in ["lines", "note", "total", "Posted", "DeletionMark"] {
        assert_eq!(restored["data"][field], posted["data"][field], "{field}");
    }

    assert_eq!(
        gateway.undo(),
        ["revert", "revert", "revert", "revert", "mark"]
    );
    assert_eq!(stock(), 100);
    assert_eq!(gateway.service.get("Orders", id)["DeletionMark"], true);
}

#[test]
#[ignore = "needs @sap/cds"]
fn a_write_carries_the_version_that_the_server_demands() {
    let gateway = Gateway::open();
    let change = |version| {
        let note = json!({ "note": "Theirs" });
        gateway.service.change_order(NORTH_ORDER, version, note)
    };
    assert_eq!([change(None), change(Some("W/\"old\""))], [428, 412]);
    let read = gateway
        .put(ORDER, NORTH_ORDER, json!({ "note": "Ours" }))
        .json();
    assert_eq!(read["data"]["note"], "Ours");

    assert_eq!(change(Some("*")), 200);
    let stale = json!({ "name": ORDER, "id": NORTH_ORDER, "version": read["version"], "data": read["data"] });
    assert_ne!(gateway.send("putObject", stale).status, 200);
    assert_eq!(gateway.undo(), ["skip"]);
    assert_eq!(gateway.service.get("Orders", NORTH_ORDER)["note"], "Theirs");
}

#[test]
#[ignore = "needs @sap/cds"]
fn a_refusal_reaches_the_agent_in_the_words_of_the_server() {
    let gateway = Gateway::open();
    let refusal = gateway.put(CUSTOMER, HARBOUR, json!({ "rating": 9 }));
    let message = refusal.fails(400, "INVALID_ARGUMENT");
    assert_eq!(message, "Enter a value between 1 and 5.");
    assert_eq!(gateway.undo(), [""; 0]);

    gateway.put(ORDER, NORTH_ORDER, json!({ "lines": [line(130)] }));
    let posting = json!({ "name": ORDER, "id": NORTH_ORDER, "posted": true });
    let message = gateway
        .send("setDocumentPosted", posting)
        .fails(409, "CONFLICT");
    assert_eq!(message, "The stock is short by 30");
}

#[test]
#[ignore = "needs @sap/cds"]
fn no_total_and_no_section_is_cut_at_a_page() {
    let gateway = Gateway::open();
    let lines = Value::from_iter((1..=45).map(line));
    let written = gateway
        .put(ORDER, NORTH_ORDER, json!({ "lines": lines }))
        .json();
    assert_eq!(written["data"]["lines"].as_array().unwrap().len(), 45);
    let page = gateway.service.client.get("/OrderLines?$top=100").json();
    assert_eq!(page["value"].as_array().unwrap().len(), 20);
    assert!(page["@odata.nextLink"].is_string());

    assert_eq!(
        gateway.query("SELECT count(*) AS n, sum(quantity) AS total FROM Document.Orders.lines"),
        json!([{ "n": 45, "total": 1035 }])
    );
    for quantity in 1..=45 {
        gateway
            .service
            .add("Stock", json!({ "quantity": quantity }));
    }
    let top = gateway
        .query("SELECT quantity FROM Stock WHERE quantity < 100 ORDER BY quantity DESC LIMIT 30");
    assert_eq!(
        top,
        Value::from_iter(
            (16..=45)
                .rev()
                .map(|quantity| json!({ "quantity": quantity }))
        )
    );
}

#[test]
#[ignore = "needs @sap/cds"]
fn scope_and_hide_hold() {
    let gateway = Gateway::open();
    for (name, id) in [(CUSTOMER, DINER), (ORDER, SOUTH_ORDER)] {
        let read = gateway.send("getObject", json!({ "name": name, "id": id }));
        read.fails(404, "NOT_FOUND");
        gateway.put(name, id, json!({})).fails(404, "NOT_FOUND");
    }
    let moved = gateway.put(ORDER, NORTH_ORDER, json!({ "customer_ID": DINER }));
    moved.fails(403, "FORBIDDEN");
    let lines = gateway.query("SELECT * FROM Document.Orders.lines");
    assert_eq!(lines.as_array().unwrap().len(), 1);
    assert_eq!(
        (&lines[0]["ID"], lines[0].get("cost")),
        (&json!(NORTH_LINE), None)
    );

    let renamed = gateway
        .put(CUSTOMER, HARBOUR, json!({ "name": "Pier" }))
        .json();
    assert_eq!(
        (&renamed["data"]["name"], renamed["data"].get("card")),
        (&json!("Pier"), None)
    );
    assert_eq!(gateway.service.get("Customers", HARBOUR)["card"], "SECRET");
    let changed = json!({ "lines": [{ "ID": NORTH_LINE, "quantity": 2 }] });
    let changed = gateway.put(ORDER, NORTH_ORDER, changed);
    assert!(!changed.text.contains("cost"), "{}", changed.text);
    let line = gateway.service.get("OrderLines", NORTH_LINE);
    assert_eq!(
        (&line["quantity"], &line["cost"]),
        (&json!(2), &json!("777.00"))
    );
    assert_eq!(
        line["price"], "0.00",
        "a field that is left out gets its default"
    );

    gateway.put(ORDER, NORTH_ORDER, json!({ "lines": [] }));
    assert_eq!(gateway.undo(), ["revert"; 3]);
    assert_eq!(
        gateway.service.get("OrderLines", NORTH_LINE)["cost"],
        "777.00"
    );
}

#[test]
#[ignore = "needs @sap/cds"]
fn a_line_of_another_order_cannot_be_taken() {
    let gateway = Gateway::open();
    let before = gateway.service.get("OrderLines", SOUTH_LINE);
    let taking = json!([{ "ID": SOUTH_LINE, "order_ID": SOUTH_ORDER, "quantity": 9 }]);
    let new = json!({ "name": ORDER, "data": { "customer_ID": HARBOUR, "lines": taking } });
    for response in [
        gateway.put(ORDER, NORTH_ORDER, json!({ "lines": taking })),
        gateway.send("postObject", new),
    ] {
        let line = response.json()["data"]["lines"][0].take();
        assert_eq!(line["quantity"], 9, "{}", response.text);
        assert_ne!(line["ID"], SOUTH_LINE);
    }
    assert_eq!(gateway.service.get("OrderLines", SOUTH_LINE), before);

    // The first version has a line whose id another program has since given to the southern order.
    let moved = json!({ "ID": NORTH_LINE, "order_ID": SOUTH_ORDER, "quantity": 4 });
    gateway.service.add("OrderLines", moved);
    let before = gateway.service.get("OrderLines", NORTH_LINE);
    let first = json!({ "name": ORDER, "id": NORTH_ORDER, "version": 1 });
    let line = gateway.call("restoreObjectVersion", first)["data"]["lines"][0].take();
    assert_eq!(gateway.service.get("OrderLines", NORTH_LINE), before);
    assert_eq!(line["quantity"], 1);
}

#[test]
#[ignore = "needs @sap/cds"]
fn a_record_keeps_any_text_in_its_key() {
    let gateway = Gateway::open();
    let names = [
        "retail",
        "it's",
        "a',since=2020-01-01)",
        "a+b %27&$top=0#?",
        "../Orders",
    ];
    for name in names {
        for price in [1.5, 2.5] {
            let record = json!({ "name": name, "since": "2026-01-01", "price": price });
            let arguments = json!({ "name": "InformationRegister.Prices", "record": record });
            assert_eq!(
                gateway.call("writeInformationRegister", arguments)["data"],
                record
            );
        }
        let search = json!({ "text": "SELECT price FROM Prices WHERE name = :name", "params": { "name": name } });
        assert_eq!(
            gateway.call("query", search)["rows"],
            json!([{ "price": 2.5 }])
        );
    }
    assert_eq!(gateway.undo(), ["revert", "remove"].repeat(names.len()));
    assert_eq!(gateway.service.client.get("/Prices/$count").text, "0");
}
