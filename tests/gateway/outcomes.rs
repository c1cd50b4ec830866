//! Tests how the journal, `undo`, `getEventLog` and the console report the outcome of each write.

use std::io::Read;

use serde_json::{Value, json};

use crate::support::{
    Client, Database, Engine, Mock, NOTES, Project, Response, Server, eventually, free_port,
    respond,
};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { OWNERS: { profiles: [admin] }, STAFF: { profiles: [user, export_functions] } }
users:
  agent: { groups: [NATIVE_MCP_CLIENT, STAFF], token: agent }
  owner: { groups: [NATIVE_MCP_CLIENT, OWNERS], token: owner }
sources:
  db: { sqlite: data.db, init: data.sql }
  bank: { http: '${BANK}' }
  closed: { http: '${CLOSED}' }
x-pay: &pay { groups: [STAFF], http: { source: bank, path: /200 } }
routes:
  POST /pay: { <<: *pay, type: mcp, mcp: { code: pay, description: Pays } }
  POST /too-large: { <<: *pay, limits: { max_response: 4B } }
  POST /shaped-too-large: { <<: *pay, limits: { max_response: 9B }, respond: { text: a long receipt } }
  POST /bad-template: { <<: *pay, respond: { text: '{{ 1 // 0 }}' } }
  POST /answered/{status}: { <<: *pay, http: { source: bank, path: '/{status}' } }
  POST /unreachable: { <<: *pay, http: { source: closed } }
  POST /rolled-back: { groups: [STAFF], sql: { source: db, query: DELETE FROM notes }, respond: { text: '{{ 1 // 0 }}' } }
  GET /notes: { groups: [STAFF], sql: { source: db, query: SELECT * FROM notes } }
  DELETE /notes:
    type: mcp
    groups: [STAFF]
    mcp: { code: clear, description: Clears, confirm: Sure? }
    sql: { source: db, query: DELETE FROM notes }
data:
  source: db
  read: [STAFF]
  write: [STAFF]
  objects: { Catalog.Notes: { table: notes } }
  procedures: { Bank.Pay: { description: Pays, http: { source: bank, path: /200 } } }
";

struct Shop {
    server: Server,
    agent: Client,
    bank: Mock,
}

impl Shop {
    /// The shop's bank responds with the status in the path. For any other path it never responds.
    fn open() -> Self {
        let bank = Mock::new(|request, socket| match request.target[1..].parse() {
            Ok(status) => respond(socket, status, "", "12345678"),
            Err(_) => Read::read_exact(socket, &mut [0]),
        });
        let server = Project::new(MAP)
            .with("data.sql", NOTES)
            .env("BANK", &format!("http://{}", bank.address))
            .env("CLOSED", &format!("http://127.0.0.1:{}", free_port()))
            .serve();
        Self {
            agent: server.bearer("agent"),
            server,
            bank,
        }
    }

    fn post(&self, path: &str) -> Response {
        self.agent.post(path, json!({}))
    }

    fn console(&self, task: &str, values: Value) -> Response {
        self.server
            .bearer("owner")
            .post(&format!("/console/api/{task}"), values)
    }

    /// Waits until the journal has this many records. Then returns the steps of an undo of the
    /// agent's writes, the earliest first.
    fn undo(&self, records: usize) -> Vec<Value> {
        self.server.wait_for_journal(records);
        let response = self
            .server
            .run(&["undo", "--json", "--user", "agent", "--since", "1h"])
            .json();
        response["rows"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .cloned()
            .collect()
    }

    /// Makes one write with each outcome, and a read.
    fn call_each_way(&self) {
        let keyed = self.agent.header("Idempotency-Key", "k");
        keyed.post("/pay", json!({}));
        keyed.post("/pay", json!({}));
        self.post("/answered/400");
        self.post("/answered/500");
        self.agent.get("/notes");
    }

    fn request_confirmation(&self) {
        let asked = self.agent.post(
            "/console/api/call",
            json!({ "route": "DELETE /notes", "arguments": {} }),
        );
        assert_eq!(asked.json()["question"]["message"], "Sure?");
    }
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

fn each_outcome() -> Value {
    json!(["made", "replayed", "not_made", "unknown", null])
}

#[test]
fn undo_lists_a_write_that_was_made_whatever_failed_after_it() {
    let shop = Shop::open();
    let paths = ["/too-large", "/shaped-too-large", "/bad-template"];
    assert_eq!(paths.map(|path| shop.post(path).status), [413, 413, 500]);
    let steps = shop.undo(3);
    assert_eq!(
        column(&steps, "event"),
        json!(paths.map(|path| format!("POST {path}")))
    );
    assert_eq!(
        steps[0]["reason"],
        "TOO_LARGE. It has no versions: take it back by hand."
    );
}

#[test]
fn undo_lists_a_replayed_write_once() {
    let shop = Shop::open();
    let keyed = |key| shop.agent.header("Idempotency-Key", key);
    for _ in 0..2 {
        keyed("rest").post("/pay", json!({}));
        keyed("procedure").post("/data/callExportProcedure", json!({ "name": "Bank.Pay" }));
        shop.agent.rpc(
            "tools/call",
            json!({ "name": "pay", "_meta": { "routegate/idempotencyKey": "tool" } }),
        );
    }
    assert_eq!(shop.bank.take().len(), 3);
    assert_eq!(
        column(&shop.undo(6), "event"),
        json!(["pay", "callExportProcedure", "pay"])
    );
}

#[test]
fn undo_does_not_list_a_failure_that_changed_nothing() {
    let shop = Shop::open();
    assert_eq!(
        ["/unreachable", "/rolled-back", "/answered/403"].map(|path| shop.post(path).status),
        [503, 500, 502]
    );
    assert_eq!(column(&shop.undo(3), "event"), json!([]));
}

#[test]
fn undo_lists_an_abandoned_write_as_possibly_made() {
    let shop = Shop::open();
    let request = shop
        .server
        .begin_request("agent", "POST /answered/never", "", "");
    eventually("the request", || shop.bank.take().pop());
    drop(request);
    eventually("its end", || {
        (shop.server.journal(&[])[0]["outcome"] == "ABANDONED").then_some(())
    });
    assert_eq!(
        shop.undo(1)[0]["reason"],
        "ABANDONED. It may have been made, and has no versions: check, and take it back by hand."
    );
}

#[test]
fn undo_lists_a_write_by_what_its_route_did_at_the_time() {
    let shop = Shop::open();
    shop.post("/pay");
    shop.server.reload_map(&MAP.replace(
        "POST /pay: { <<: *pay,",
        "POST /pay: { groups: [STAFF], respond: { text: No },",
    ));
    shop.post("/pay");
    assert_eq!(column(&shop.undo(2), "event"), json!(["pay"]));
}

#[test]
fn the_journal_reports_each_outcome() {
    let shop = Shop::open();
    shop.call_each_way();
    assert_eq!(
        column(&shop.server.wait_for_journal(5), "write_outcome"),
        each_outcome()
    );
    let text = shop.server.run(&["journal"]).stdout;
    let ends: Value = text
        .lines()
        .map(|line| line.split_once(" write=").map(|(_, outcome)| outcome))
        .collect();
    assert_eq!(ends, each_outcome());
}

#[test]
fn the_event_log_reports_each_outcome() {
    let shop = Shop::open();
    shop.call_each_way();
    let log = shop.agent.call("getEventLog", json!({})).json();
    assert_eq!(
        column(log["rows"].as_array().unwrap(), "write_outcome"),
        each_outcome()
    );
}

#[test]
fn the_csv_reports_each_outcome() {
    let shop = Shop::open();
    shop.call_each_way();
    let csv = shop.console("journal_csv", json!({})).text;
    let outcomes: Vec<_> = csv
        .lines()
        .filter_map(|line| line.rsplit(',').nth(1))
        .collect();
    assert_eq!(
        outcomes,
        [
            "write_outcome",
            "made",
            "replayed",
            "not_made",
            "unknown",
            ""
        ]
    );
}

#[test]
fn the_console_finds_records_by_their_outcome() {
    let shop = Shop::open();
    shop.call_each_way();
    let found = shop
        .console("journal", json!({ "write_outcome": "unknown" }))
        .json();
    assert_eq!(
        column(found["records"].as_array().unwrap(), "outcome"),
        json!(["UPSTREAM_ERROR"])
    );
}

#[test]
fn activity_counts_no_question_or_made_write_as_a_refusal() {
    let shop = Shop::open();
    shop.call_each_way();
    shop.request_confirmation();
    shop.post("/too-large");
    let sums = &shop.console("activity", json!({})).json()["by_user"][0];
    assert_eq!(
        [
            "calls",
            "refusals",
            "failures",
            "questions",
            "made_writes",
            "unknown_writes"
        ]
        .map(|sum| &sums[sum]),
        [7, 1, 2, 1, 2, 1]
    );
}

#[test]
fn a_question_is_info_but_being_unable_to_ask_is_a_warning() {
    let shop = Shop::open();
    shop.request_confirmation();
    shop.agent
        .send("DELETE", "/notes", "")
        .fails(428, "CONFIRMATION_REQUIRED");
    assert_eq!(
        column(&shop.server.wait_for_journal(2), "level"),
        json!(["info", "warning"])
    );
}

#[test]
fn the_metrics_count_questions_separately() {
    let shop = Shop::open();
    shop.request_confirmation();
    shop.agent.send("DELETE", "/notes", "");
    assert!(
        shop.server
            .bearer("owner")
            .get("/metrics")
            .text
            .contains("\nroutegate_questions_total 1\n")
    );
}

#[test]
fn a_call_that_writes_nothing_is_recorded_as_not_made() {
    let shop = Shop::open();
    shop.server
        .anonymous()
        .post("/pay", json!({}))
        .fails(401, "UNAUTHORIZED");
    shop.request_confirmation();
    assert_eq!(shop.server.run(&["call", "pay", "--dry-run"]).status, 0);
    shop.undo(3);
    assert_eq!(
        column(&shop.server.journal(&[]), "write_outcome"),
        json!(["not_made", "not_made", "not_made", "not_made"])
    );
}

#[test]
#[ignore = "needs MariaDB"]
fn a_mysql_procedure_that_breaks_may_have_committed() {
    let procedure = "CREATE TABLE paid (n INT);
DELIMITER //
CREATE PROCEDURE pay() BEGIN INSERT INTO paid VALUES (1); COMMIT; INSERT INTO missing VALUES (1); END //";
    let database = Database::new(Engine::Mysql, procedure);
    let (server, agent) =
        database.serve("\n  POST /pay: { <<: *tool, sql: { query: CALL pay() } }");
    let keyed = agent.header("Idempotency-Key", "k");
    assert_eq!(
        [(); 2].map(|()| keyed.post("/pay", json!({})).status),
        [500, 409]
    );
    assert_eq!(database.count("paid"), 1);
    assert_eq!(server.journal(&[])[0]["write_outcome"], "unknown");
}

#[test]
#[ignore = "needs MariaDB"]
fn a_mysql_failure_is_unknown_only_if_a_change_may_remain() {
    let script = "CREATE TABLE paid (n INT); CREATE TABLE kept (n INT) ENGINE = MyISAM;
DELIMITER //
CREATE PROCEDURE commits() BEGIN INSERT INTO paid VALUES (1); COMMIT; END //
CREATE PROCEDURE stays_open() BEGIN INSERT INTO paid VALUES (1); END //
CREATE PROCEDURE refuses() BEGIN START TRANSACTION; ROLLBACK; SIGNAL SQLSTATE '45000'; END //
CREATE PROCEDURE cut() BEGIN INSERT INTO paid VALUES (1); COMMIT; KILL CONNECTION_ID(); DO sleep(1); END //";
    let misses = "{ query: 'UPDATE paid SET n = 2 WHERE n = 9', must_affect: true }";
    let cases = [
        (format!("[CALL commits(), {misses}]"), "unknown"),
        (format!("[CALL stays_open(), {misses}]"), "not_made"),
        ("[CALL commits(), CALL refuses()]".into(), "unknown"),
        ("CALL refuses()".into(), "not_made"),
        ("CALL cut()".into(), "unknown"),
        (
            format!("[INSERT INTO kept VALUES (1), {misses}]"),
            "unknown",
        ),
        (
            format!("[INSERT INTO paid VALUES (1), {misses}]"),
            "not_made",
        ),
        (
            "[INSERT INTO kept VALUES (1), SELECT sleep(9)] }, limits: { timeout: 500ms".into(),
            "unknown",
        ),
    ];
    let route = |(index, (query, _)): (usize, &(String, _))| {
        format!("\n  POST /{index}: {{ <<: *tool, sql: {{ query: {query} }} }}")
    };
    let database = Database::new(Engine::Mysql, script);
    let (server, agent) = database.serve(&cases.iter().enumerate().map(route).collect::<String>());
    for (index, (_, outcome)) in cases.iter().enumerate() {
        let response = agent.post(&format!("/{index}"), json!({}));
        assert_ne!(response.status, 200);
        assert_eq!(
            response.text.contains("Nothing was written"),
            *outcome == "not_made",
            "{response:?}"
        );
    }
    assert_eq!(
        column(&server.journal(&[]), "write_outcome"),
        json!(cases.map(|(_, outcome)| outcome))
    );
}
