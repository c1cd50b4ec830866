//! Generates maps with every kind of route, object and caller, and defines their database. A map is
//! built from a list of random bytes, called genes.

use serde_json::{Value, json};

/// This is more genes than a map uses.
pub const GENES: usize = 130;
/// This many genes at the start describe the users.
pub const USER_GENES: usize = 18;
/// The last gene decides whether `POST /send` is read-only.
pub const READ_ONLY_GENE: usize = GENES - 1;
pub const USERS: [&str; 3] = ["u0", "u1", "u2"];
#[rustfmt::skip]
const TOOLS: [&str; 15] = [
    "query", "getObject", "getEventLog", "listMetadata", "getMetadata", "listObjectHistory", "postObject", "putObject",
    "setDeletionMark", "setDocumentPosted", "writeInformationRegister", "setConstant", "restoreObjectVersion",
    "callExportFunction", "callExportProcedure",
];

pub const TABLES: &str = "
PRAGMA journal_mode = WAL;
CREATE TABLE customers (id INTEGER PRIMARY KEY, region TEXT, name TEXT, card TEXT, deleted INTEGER DEFAULT 0);
CREATE VIEW clients AS SELECT id, region, 'mark_view_' || region AS name, card, deleted FROM customers;
CREATE TRIGGER add_client INSTEAD OF INSERT ON clients BEGIN
  INSERT INTO customers (id, region) VALUES (new.id, new.region);
END;
CREATE TRIGGER edit_client INSTEAD OF UPDATE ON clients BEGIN
  UPDATE customers SET deleted = new.deleted WHERE id = old.id;
END;
CREATE TABLE orders (id INTEGER PRIMARY KEY, number INTEGER UNIQUE, region TEXT, posted INTEGER, deleted INTEGER DEFAULT 0);
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER, item TEXT);
CREATE TABLE stock (order_id INTEGER, depot INTEGER, item TEXT, qty INTEGER);
CREATE TABLE visits (order_id INTEGER, region TEXT, note TEXT);
CREATE TABLE prices (product INTEGER PRIMARY KEY, region TEXT, price TEXT, cost TEXT, buyer INTEGER DEFAULT 1 REFERENCES customers);
CREATE TABLE settings (region TEXT, currency TEXT, motto TEXT);
";

/// Each value that starts with `mark_` is stored only once, so a response that contains it shows
/// what the call has read.
pub const ROWS: &str = "
PRAGMA synchronous = OFF;
BEGIN;
DELETE FROM prices; DELETE FROM orders; DELETE FROM lines; DELETE FROM stock; DELETE FROM visits;
DELETE FROM customers; DELETE FROM settings;
INSERT INTO customers VALUES (1, 'north', 'mark_name_1', 'mark_card_1', 0), (2, 'south', 'mark_name_2', 'mark_card_2', 0);
INSERT INTO orders VALUES (1, 2, 'north', 1, 0), (2, 1, 'south', 1, 0);
INSERT INTO lines VALUES (1, 1, 'mark_line_1'), (2, 2, 'mark_line_2');
INSERT INTO stock VALUES (1, 1, 'mark_stock_1', 1), (2, 2, 'mark_stock_2', 1);
INSERT INTO visits VALUES (1, 'north', 'mark_visit_1'), (2, 'south', 'mark_visit_2');
INSERT INTO prices VALUES (1, 'north', 'mark_price_1', 'mark_cost_1', 2), (2, 'south', 'mark_price_2', 'mark_cost_2', 1);
INSERT INTO settings VALUES ('north', 'mark_currency', 'mark_motto');
COMMIT;
";

struct Genes<'a>(std::slice::Iter<'a, u8>);

/// Each gene picks one of a few values for one key. The permissive values are repeated, or most
/// calls would be refused.
pub fn map(genes: &[u8]) -> Value {
    let is_read_only = genes[READ_ONLY_GENE].is_multiple_of(2);
    let mut genes = Genes(genes[..READ_ONLY_GENE].iter());
    let mut users: Value = USERS
        .into_iter()
        .map(|name| (name, genes.user(name)))
        .collect();
    users["witness"] = json!({ "token": "witness" });
    let jwt = |read_only| json!({ "jwt": { "issuer": "https://id.example", "audience": crate::jwt::AUDIENCE, "jwks_file": "keys.json", "read_only": read_only } });
    let mut map = json!({
        "version": 1,
        "api": { "service_routes": genes.mostly(true, false) },
        "mcp": {
            "enabled": genes.mostly(true, false),
            "read_only": genes.mostly(false, true),
            "license": { "active": genes.mostly(true, false) },
        },
        "auth": genes.pick(json!([jwt(false), jwt(false), jwt(true), null])),
        "groups": {
            "A": { "profiles": genes.pick(json!([["user"], ["admin", "export_functions"], ["user", "export_functions"]])) },
            "B": { "profiles": genes.pick(json!([["user"], ["admin"], ["export_functions"], []])) },
            "C": {},
            "HR": {},
        },
        "sources": { "db": { "sqlite": "data.db" }, "crm": { "http": "${UPSTREAM}" } },
        "users": users,
        "routes": genes.routes(),
        "data": genes.data(),
    });
    // This route has no other gene, so that an edit of this gene is always seen.
    map["routes"]["POST /send"] =
        json!({ "groups": ["AUTHENTICATED"], "read_only": is_read_only, "http": {} });
    without_nulls(&map)
}

impl Genes<'_> {
    fn pick(&mut self, options: Value) -> Value {
        options[usize::from(*self.0.next().unwrap()) % options.as_array().unwrap().len()].clone()
    }

    fn mostly(&mut self, usual: bool, rare: bool) -> bool {
        if self.0.next().unwrap().is_multiple_of(12) {
            rare
        } else {
            usual
        }
    }

    fn groups(&mut self) -> Value {
        self.pick(json!([
            ["A"],
            ["B"],
            ["A", "C"],
            ["AUTHENTICATED"],
            ["AUTHENTICATED"]
        ]))
    }

    fn own_groups(&mut self) -> Value {
        self.pick(json!([null, null, null, ["A"], ["B"], ["C"]]))
    }

    fn user(&mut self, name: &str) -> Value {
        let client = "NATIVE_MCP_CLIENT";
        let mut groups = self.pick(json!([
            ["A", client],
            ["B", client],
            ["A", "B", "C", client],
            ["A", "C"],
            ["A", "B"],
            [client]
        ]));
        // Only a template reads this group, and `role`.
        groups
            .as_array_mut()
            .unwrap()
            .push(self.pick(json!(["HR", "AUTHENTICATED"])));
        json!({
            "token": name,
            "groups": groups,
            "read_only": self.mostly(false, true),
            "attrs": {
                "region": self.pick(json!(["north", "north", "south", ["north", "south"], [], null])),
                "depot": self.pick(json!([1, 1, 2, [1, 2], null])),
                "role": self.pick(json!(["clerk", "manager", null])),
            },
        })
    }

    fn routes(&mut self) -> Value {
        let rows = |query: &str| json!({ "sql": { "query": query } });
        let filtered = |query: &str, name: &str, schema: Value| json!({ "params": { name: schema }, "sql": { "query": query } });
        let region = json!({ "from": "caller.region" });
        let depot = json!({ "from": "caller.depot", "type": "integer" });
        let remote = |value: &str| json!({ "http": { "query": { "region": value } } });
        let page = |conditions: [&str; 2]| {
            let parts = (1..)
                .zip(conditions)
                .map(|(part, test)| format!("{{% if {test} %}}mark_page_{part} {{% endif %}}"));
            json!({ "respond": { "text": parts.collect::<String>() } })
        };
        let handlers = json!({
            "GET /rows": [
                filtered("SELECT name FROM customers WHERE region IN (:region)", "region", json!({ "from": "caller.region", "type": ["string", "array"] })),
                filtered("SELECT item FROM stock WHERE depot = :depot", "depot", depot.clone()),
                filtered("SELECT item FROM stock WHERE depot <> :depot", "depot", depot.clone()),
                rows("SELECT name FROM customers"),
            ],
            "GET /remote": [
                { "params": { "region": region }, "http": {} },
                remote("{{ caller.region }}"),
                remote("{{ caller.region | default('all', true) }}"),
                remote("{{ caller['region'] | join(',') }}"),
                remote("{{ caller.attrs.region | default('all') }}"),
                remote("north"),
            ],
            "GET /page": [
                page(["'HR' in caller.groups", "caller.role | default('') == 'manager'"]),
                page(["'HR' not in caller.groups", "caller.role is undefined"]),
                page(["caller.groups | length > 3", "caller.name == 'u1'"]),
            ],
            "POST /write": [
                filtered("UPDATE stock SET qty = 2 WHERE depot = :depot RETURNING item", "depot", depot),
                rows("UPDATE stock SET qty = 2 WHERE true RETURNING item"),
            ],
        });
        let mut routes = json!({ "GET /witness": { "public": true, "respond": { "text": "ok" } } });
        for (key, options) in handlers.as_object().unwrap() {
            routes[key] = self.route(key, options.clone());
        }
        let mut is_on = true;
        for tool in TOOLS {
            // Neighbours are switched off together, so that an object is often left with only one
            // tool, or none.
            is_on = self.mostly(is_on, !is_on);
            let groups = self.pick(json!([null, null, null, null, ["A"], ["C"]]));
            if !is_on || !groups.is_null() {
                routes[format!("POST /data/{tool}")] =
                    json!({ "enabled": is_on, "groups": groups });
            }
        }
        routes
    }

    fn route(&mut self, key: &str, handlers: Value) -> Value {
        let mut route = self.pick(handlers);
        let mut access = self.pick(json!([
            { "groups": ["A"] }, { "groups": ["B", "C"] }, { "profile": "user" }, { "groups": ["B"], "profile": "admin" }, { "public": true },
        ]));
        if access["public"] == true && route["params"].is_object() {
            access = json!({ "groups": ["AUTHENTICATED"] });
        }
        route
            .as_object_mut()
            .unwrap()
            .append(access.as_object_mut().unwrap());
        route["type"] = self.pick(json!(["mcp", "mcp", "api"]));
        route["enabled"] = self.mostly(true, false).into();
        route["mcp"] = json!({ "code": key.rsplit('/').next(), "description": "Some rows" });
        route
    }

    fn data(&mut self) -> Value {
        let region = json!([{ "region": "caller.region" }, null]);
        let mut objects = json!({
            "Catalog.Customers": {
                "table": self.pick(json!(["customers", "clients"])),
                "key": "id",
                "deletion_mark": self.pick(json!(["deleted", null])),
                "hide": self.pick(json!([["card"], null, { "card": { "except": ["HR"] } }, { "card": { "except": ["B", "C"] } }])),
                "scope": self.pick(region.clone()),
            },
            "Document.Order": {
                "table": "orders",
                "posted": "posted",
                "deletion_mark": self.pick(json!(["deleted", null])),
                "sections": self.pick(json!([{ "Lines": { "table": "lines", "owner": "order_id" } }, { "Lines": { "table": "lines", "owner": "id" } }, null])),
                "key": self.pick(json!(["id", "id", "number"])),
                "scope": self.pick(region.clone()),
                "movements": {
                    "AccumulationRegister.Stock": "SELECT :id AS depot, 1 AS qty",
                    "InformationRegister.Visits": "SELECT region FROM orders WHERE id = :id",
                },
            },
            "AccumulationRegister.Stock": {
                "table": "stock",
                "recorder": "order_id",
                "dimensions": ["depot"],
                "resources": ["qty"],
                "scope": self.pick(json!([{ "depot": "caller.depot" }, null])),
            },
            "InformationRegister.Visits": {
                "table": "visits",
                "recorder": "order_id",
                "dimensions": ["region"],
                "scope": self.pick(region.clone()),
            },
            "InformationRegister.Prices": {
                "table": "prices",
                "dimensions": ["product"],
                "hide": self.pick(json!([["cost"], null, { "cost": { "except": ["HR"] } }])),
                "scope": self.pick(json!([{ "region": "caller.region" }, { "product": "caller.depot" }, { "buyer.region": "caller.region" }, null])),
            },
            "Constant.Currency": {
                "table": "settings",
                "column": self.pick(json!(["currency", "motto"])),
                "scope": self.pick(region),
            },
        });
        for object in objects.as_object_mut().unwrap().values_mut() {
            object["read"] = self.own_groups();
            object["write"] = self.own_groups();
        }
        let total = self.pick(json!([
            { "params": { "depot": { "from": "caller.depot", "type": "integer" } }, "sql": { "query": "SELECT item FROM stock WHERE depot = :depot" } },
            { "sql": { "query": "SELECT item FROM stock" } },
        ]));
        json!({
            "read": self.groups(),
            "write": self.groups(),
            "objects": objects,
            "functions": {
                "Stock.Total": { "description": "The stock", "groups": self.own_groups(), "params": total["params"], "sql": total["sql"] },
            },
            "procedures": {
                "Stock.Clear": { "description": "Clears it", "groups": self.own_groups(), "sql": { "query": "DELETE FROM stock WHERE true" } },
            },
        })
    }
}

fn without_nulls(value: &Value) -> Value {
    let Some(members) = value.as_object() else {
        return value.clone();
    };
    members
        .iter()
        .filter(|(_, member)| !member.is_null())
        .map(|(key, member)| (key, without_nulls(member)))
        .collect()
}
