//! Tests what the asker and each approver see of a call's outcome.

use serde_json::{Value, json};

use super::{MAP, Shop, edited, pending, request_in};
use crate::support::{Engine, Mock, respond};

const DATA: &str = "
  POST /data/putObject: { approve: { by: [MANAGERS] } }
  POST /data/query: { approve: { by: [MANAGERS] } }
data:
  source: db
  read: [CLERKS]
  write: [CLERKS]
  objects:
    Catalog.Staff: { table: staff, scope: { store: caller.store } }
";

/// `max` may not read the staff, `sue` reads another store, and `meg` reads the same one.
fn shop_with_data() -> Shop {
    let sue = "  sue: { groups: [MANAGERS, CLERKS], token: sue, attrs: { store: 2 } }\n  olga:";
    Shop::with_map(&(edited(MAP, "  olga:", sue) + DATA))
}

/// Approves the request, and returns those who then read this text in it.
fn readers(shop: &Shop, id: &str, users: &[&'static str], text: &str) -> Vec<&'static str> {
    shop.approve(id);
    let reads = |user: &&str| shop.request(user, id).to_string().contains(text);
    users.iter().copied().filter(reads).collect()
}

fn with_route(route: &str) -> String {
    format!(
        "{MAP}  POST /x:\n    groups: [CLERKS]\n    approve: {{ by: [MANAGERS] }}\n    params: {{ pin: {{ type: string, secret: true }} }}\n    {route}\n"
    )
}

fn ask_with_pin(shop: &Shop) -> String {
    pending(shop.user("ann").post("/x", json!({ "pin": "tulip" })))
}

#[test]
fn the_result_of_a_write_needs_the_approvers_own_read_and_scope() {
    let shop = shop_with_data();
    let call = json!({ "name": "Catalog.Staff", "id": 1, "data": { "pay": 1 } });
    let id = request_in(&shop.user("ann").call("putObject", call).json());
    assert_eq!(
        readers(&shop, &id, &["ann", "max", "sue", "meg"], "Ida"),
        ["ann", "meg"]
    );
}

#[test]
fn the_error_of_a_tool_needs_the_approvers_own_read_and_scope() {
    let shop = shop_with_data();
    let call = json!({ "text": "SELECT json_extract('{}', name) FROM Catalog.Staff" });
    let id = request_in(&shop.user("ann").call("query", call).json());
    assert_eq!(
        readers(&shop, &id, &["ann", "max", "sue", "meg"], "Ida"),
        ["ann", "meg"]
    );
    assert_eq!(
        shop.request("max", &id)["error"]["code"],
        "INVALID_ARGUMENT"
    );
}

#[test]
fn the_words_of_a_database_go_only_to_an_approver_who_could_make_the_call() {
    let shop = Shop::open();
    let id = shop.ask(6000);
    assert_eq!(
        readers(&shop, &id, &["ann", "max", "meg"], "amount < 5000"),
        ["ann", "meg"]
    );
    assert_eq!(shop.request("max", &id)["error"]["code"], "CONFLICT");
}

#[test]
fn an_else_text_goes_to_approvers_unless_the_call_has_a_secret() {
    let steps = "steps: [{ id: pay, http: { method: POST, path: /pay } }, { require: steps.pay.never is defined, else: Not allowed }]";
    let shop = Shop::with_map(&with_route(steps));
    let plain = pending(shop.user("ann").post("/x", json!({})));
    assert_eq!(
        readers(&shop, &plain, &["ann", "max"], "Not allowed"),
        ["ann", "max"]
    );
    let id = ask_with_pin(&shop);
    assert_eq!(
        readers(&shop, &id, &["ann", "max", "meg"], "Not allowed"),
        ["ann"]
    );
    for user in ["ann", "max"] {
        assert_eq!(
            shop.request(user, &id)["error"]["details"]["made"],
            json!(["pay"])
        );
    }
}

#[test]
fn a_secret_is_masked_in_the_names_of_a_result() {
    let shop = Shop::with_map(&with_route(
        "respond: { json: \"{{ {args.pin: 1, args.pin | upper: 2} }}\" }",
    ));
    assert_eq!(
        shop.approve(&ask_with_pin(&shop))["result"],
        json!({ "***": 1, "*** (2)": 2 })
    );
}

#[test]
fn a_file_with_a_secret_is_masked() {
    let bank =
        Mock::new(|_, socket| respond(socket, 200, "Content-Type: image/png\r\n", "PIN tulip"));
    let shop = Shop::new(
        Engine::Sqlite,
        &with_route("http: { path: /card }"),
        bank,
        |project| project,
    );
    assert_eq!(shop.approve(&ask_with_pin(&shop))["result"]["blob"], "***");
}

#[test]
fn an_approved_page_loses_no_row() {
    let route = "  GET /staff:
    type: mcp
    groups: [CLERKS]
    mcp: { code: staff, description: List the staff }
    approve: { by: [MANAGERS] }
    page: { key: id }
    sql: { query: 'SELECT id, name FROM staff' }
";
    let shop =
        Shop::with_map(&(edited(MAP, "enabled: true", "enabled: true, max_result: 2KiB") + route));
    shop.database.run(
        "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 120) \
         INSERT INTO staff (id, name) SELECT i, printf('%030d', i) FROM n",
    );
    let ann = shop.user("ann");
    let (mut arguments, mut ids) = (json!({}), Vec::new());
    loop {
        let id = request_in(&ann.call("staff", arguments).json());
        shop.approve(&id);
        let page = ann.call("request_status", json!({ "id": id })).json()["result"].take();
        ids.extend(
            page["rows"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["id"].clone()),
        );
        if page["next"].is_null() {
            break;
        }
        arguments = json!({ "cursor": page["next"] });
    }
    assert_eq!(ids, (1..=120).map(Value::from).collect::<Vec<_>>());
}

#[test]
fn a_dry_run_as_a_user_shows_counts_and_no_result() {
    let shop = Shop::open();
    let dry_run = |arguments| {
        shop.server
            .run(&["call", "refund", arguments, "--as", "ann", "--dry-run"])
    };
    assert_eq!(
        dry_run(r#"{"amount":50}"#).stdout,
        "The result is not shown, because the call needs approval.\nChanged rows in refunds: 1\n"
    );
    assert_eq!(dry_run(r#"{"amount":5}"#).json()["amount"], 5);
    let failed = dry_run(r#"{"amount":6000}"#).stderr;
    assert!(
        failed.contains("CONFLICT") && !failed.contains("5000"),
        "{failed}"
    );
}

#[test]
fn a_message_with_a_rows_value_goes_only_to_those_who_could_make_the_call() {
    let lookup = "sql: { source: db, result: row, query: SELECT name FROM staff WHERE id = 1 }";
    for route in [
        format!(
            "steps: [{{ id: s, {lookup} }}, {{ require: 'false', else: '{{{{ steps.s.name }}}}' }}]"
        ),
        format!("{lookup}\n    read_only: true\n    respond: {{ status: 409 }}"),
    ] {
        let shop = Shop::with_map(&with_route(&route));
        let id = pending(shop.user("ann").post("/x", json!({})));
        let readers = readers(&shop, &id, &["ann", "max", "meg"], "Ida");
        assert_eq!(readers, ["ann", "meg"], "{route}");
    }
}
