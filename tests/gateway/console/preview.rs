//! Tests what an approver is shown of the changes that a request would make.

use serde_json::{Value, json};

use super::{DESK, DESK_DATA, ask, desk, run_task};
use crate::support::{Database, Engine, Mock, Project, Server};

fn preview(server: &Server, approver: &str, id: &Value) -> Value {
    run_task(&server.bearer(approver), "preview", id.clone()).json()
}

fn change_staff(server: &Server, data: Value) -> Value {
    let arguments = json!({ "name": "Catalog.Staff", "id": 1, "data": data });
    ask(server, "/data/putObject", arguments)
}

fn anna(name: &str) -> Value {
    json!({ "id": 1, "name": name, "region": "north" })
}

#[test]
fn an_object_is_shown_through_the_approvers_own_rights() {
    let server = desk(&Mock::always_ok()).serve();
    let id = change_staff(&server, json!({ "name": "Anya", "salary": 200 }));
    assert_eq!(
        preview(&server, "maria", &id),
        json!({
            "kind": "object", "object": "Catalog.Staff", "id": 1,
            "before": anna("Anna"), "after": anna("Anya"),
        })
    );
    let whole = preview(&server, "olga", &id);
    assert_eq!(
        [&whole["before"]["salary"], &whole["after"]["salary"]],
        [100, 200]
    );
    for approver in ["south", "blind"] {
        assert_eq!(preview(&server, approver, &id), json!({ "kind": "hidden" }));
    }
    assert_eq!(server.count("staff WHERE name = 'Anna'"), 1);
}

#[test]
fn a_previewed_creation_can_then_be_approved() {
    let server = desk(&Mock::always_ok()).serve();
    let arguments = json!({ "name": "Catalog.Staff", "data": { "name": "Vera" } });
    let id = ask(&server, "/data/postObject", arguments);
    let shown = preview(&server, "maria", &id);
    assert_eq!(shown["before"], Value::Null);
    assert_eq!(shown["after"]["name"], "Vera");
    assert_eq!(server.count("staff"), 2);
    let approved = run_task(&server.bearer("maria"), "approve", id.clone()).json();
    assert_eq!(approved["status"], "done");
    assert_eq!(preview(&server, "maria", &id)["reason"], "not_waiting");
}

#[test]
fn a_tools_error_is_shown_only_to_an_approver_who_would_get_it_too() {
    let server = desk(&Mock::always_ok()).serve();
    let id = change_staff(&server, json!({ "name": "Boris" }));
    for approver in ["maria", "south"] {
        assert_eq!(
            preview(&server, approver, &id),
            json!({ "kind": "fails", "code": "CONFLICT", "message": null })
        );
    }
    assert!(preview(&server, "olga", &id)["message"].is_string());
}

#[test]
fn a_routes_result_is_shown_only_to_an_approver_who_could_make_the_same_call() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    let mut counts =
        json!({ "kind": "rows", "tables": [{ "table": "refunds", "rows": 1 }], "requests": 0 });
    for approver in ["maria", "south"] {
        assert_eq!(preview(&server, approver, &id), counts);
    }
    counts["result"] = json!({ "amount": 50, "pin": null });
    assert_eq!(preview(&server, "olga", &id), counts);
    assert_eq!(server.count("refunds"), 0);
}

#[test]
fn a_databases_error_is_shown_only_to_an_approver_who_could_make_the_same_call() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 5000 }));
    for approver in ["maria", "south"] {
        assert_eq!(
            preview(&server, approver, &id),
            json!({ "kind": "fails", "code": "CONFLICT", "message": null })
        );
    }
    let message = preview(&server, "olga", &id)["message"].to_string();
    assert!(message.contains("at_most_1000"), "{message}");
}

#[test]
fn a_secret_is_in_neither_the_request_nor_its_preview() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 50, "pin": "hush" }));
    for task in ["request", "preview"] {
        let response = run_task(&server.bearer("olga"), task, id.clone());
        assert_eq!(response.status, 200);
        assert!(!response.text.contains("hush"), "{}", response.text);
    }
}

#[test]
fn a_preview_sends_nothing_to_a_service() {
    let sms = Mock::always_ok();
    let server = desk(&sms).serve();
    let shown = |path| preview(&server, "olga", &ask(&server, path, json!({})));
    let none = json!({ "kind": "unavailable", "reason": "service" });
    assert_eq!(shown("/messages"), none);
    assert_eq!(shown("/lookups"), none);
    assert_eq!(
        shown("/raises"),
        json!({ "kind": "rows", "tables": [{ "table": "staff", "rows": 2 }], "requests": 1 })
    );
    assert_eq!(sms.total_connections(), 0);
    assert_eq!(server.count("staff WHERE salary = 100"), 2);
}

#[test]
fn a_request_whose_asker_has_lost_the_right_would_fail_and_still_waits() {
    let server = desk(&Mock::always_ok()).serve();
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    server.reload_map(&DESK.replace("NATIVE_MCP_CLIENT, CLERKS,", "NATIVE_MCP_CLIENT,"));
    assert_eq!(preview(&server, "maria", &id)["code"], "FORBIDDEN");
    let shown = run_task(&server.bearer("maria"), "request", id).json();
    assert_eq!(shown["request"]["status"], "pending");
}

#[test]
fn a_record_that_would_be_deleted_has_no_state_after() {
    let register =
        "    InformationRegister.Rates: { table: rates, dimensions: [code], resources: [rate] }
routes:
  POST /data/writeInformationRegister: { approve: { by: [MANAGERS] } }";
    let table = "CREATE TABLE rates (code TEXT PRIMARY KEY, rate INTEGER); INSERT INTO rates VALUES ('a', 7)";
    let server = desk(&Mock::always_ok())
        .with("routes.yaml", DESK.replace("routes:", register))
        .with("data.sql", format!("{DESK_DATA}; {table}"))
        .serve();
    let arguments =
        json!({ "name": "InformationRegister.Rates", "record": { "code": "a" }, "delete": true });
    let id = ask(&server, "/data/writeInformationRegister", arguments);
    let shown = preview(&server, "maria", &id);
    assert_eq!(shown["before"], json!({ "code": "a", "rate": 7 }));
    assert_eq!(shown["after"], Value::Null);
    assert_eq!(server.count("rates"), 1);
}

#[test]
fn a_procedures_result_needs_the_right_to_its_tool() {
    let procedure = "  procedures:
    Staff.Raise: { description: Raises, groups: [CLERKS], sql: { query: UPDATE staff SET salary = 1 WHERE id = 1 } }
routes:
  POST /data/callExportProcedure: { groups: [PAYROLL], approve: { by: [MANAGERS] } }";
    let map = DESK
        .replace("routes:", procedure)
        .replace("[user]", "[user, export_functions]");
    let server = desk(&Mock::always_ok()).with("routes.yaml", map).serve();
    let arguments = json!({ "name": "Staff.Raise" });
    let id = ask(&server, "/data/callExportProcedure", arguments);
    let results = ["south", "olga"].map(|user| preview(&server, user, &id)["result"].take());
    assert_eq!(results, [Value::Null, json!({ "success": true })]);
}

#[test]
fn a_preview_has_a_time_limit_of_its_own() {
    let endless = "  POST /endless:
    groups: [CLERKS]
    approve: { by: [MANAGERS] }
    limits: { timeout: 10m }
    sql: { query: 'DELETE FROM staff WHERE id = (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n)' }";
    let server = desk(&Mock::always_ok())
        .with("routes.yaml", format!("{DESK}{endless}"))
        .serve();
    let id = ask(&server, "/endless", json!({}));
    run_task(&server.bearer("maria"), "preview", id).fails(504, "TIMEOUT");
}

fn serve_on(database: &Database, map: &str) -> Server {
    let source = format!("{}: '${{DB}}'", database.engine.key());
    let map = map
        .replace("sqlite: data.db, init: data.sql", &source)
        .replace("    undo: { tables: [refunds] }\n", "");
    Project::new(&map)
        .env("DB", &database.address())
        .env("SMS", &format!("http://{}", Mock::always_ok().address))
        .serve()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_preview_on_postgres_is_rolled_back() {
    let database = Database::new(
        Engine::Postgres,
        &DESK_DATA.replace("id INTEGER", "id SERIAL"),
    );
    let server = serve_on(&database, DESK);
    let id = change_staff(&server, json!({ "name": "Anya" }));
    let shown = preview(&server, "maria", &id);
    assert_eq!(
        [&shown["before"], &shown["after"]],
        [&anna("Anna"), &anna("Anya")]
    );
    let id = ask(&server, "/refunds", json!({ "amount": 50 }));
    assert_eq!(preview(&server, "maria", &id)["tables"][0]["rows"], 1);
    assert_eq!(database.count("staff WHERE name = 'Anna'"), 1);
    assert_eq!(database.count("refunds"), 0);
}

#[test]
#[ignore = "needs MySQL"]
fn a_database_that_cannot_roll_back_has_no_preview() {
    let script = "CREATE TABLE refunds (id INT) ENGINE=MyISAM; INSERT INTO refunds VALUES (0)";
    let database = Database::new(Engine::Mysql, script);
    let (head, _) = DESK.split_once("\ndata:").unwrap();
    let route = "{ groups: [CLERKS], approve: { by: [MANAGERS] }, sql: { query: DELETE FROM refunds WHERE id = 0 } }";
    let server = serve_on(
        &database,
        &format!("{head}\nroutes:\n  POST /clear: {route}"),
    );
    let id = ask(&server, "/clear", json!({}));
    assert_eq!(
        preview(&server, "olga", &id),
        json!({ "kind": "unavailable", "reason": "no_rollback" })
    );
    assert_eq!(database.count("refunds"), 1);
}
