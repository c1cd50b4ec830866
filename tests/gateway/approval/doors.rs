//! Tests that no way of making a call skips its approval.

use serde_json::{Value, json};

use super::{MAP, NO_ROWS, Shop, ask, decide, edited, pending, request_in};
use crate::support::{Engine, ToolResult};

on_both_engines!(a_repeat_with_its_key_gives_the_first_request_and_runs_nothing);

const REPORT: &str = "
  GET /pay:
    type: mcp
    groups: [CLERKS]
    mcp: { code: pay, description: What the staff are paid }
    approve: { by: [MANAGERS] }
    cache: 1h
    sql: { query: SELECT pay FROM staff }
";

fn tool_call(id: i64, amount: i64) -> Value {
    let params = json!({ "name": "refund", "arguments": { "amount": amount } });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}

#[test]
fn a_tool_gives_a_pending_result_and_says_how_to_go_on() {
    let shop = Shop::open();
    let ann = shop.user("ann");
    assert!(
        ann.tool("refund")["description"]
            .as_str()
            .unwrap()
            .ends_with("`request_status`.")
    );
    let result = ann.call("refund", json!({ "amount": 50 }));
    let id = request_in(&result.json());
    assert_eq!(result.0["structuredContent"], result.json());
    assert!(result.warning().unwrap().contains("call `request_status`"));
    assert_eq!(shop.ask(50), id);
    shop.approve(&id);
    assert_eq!(
        ann.call("request_status", json!({ "id": id })).json()["result"]["amount"],
        50
    );
}

#[test]
fn each_call_of_a_batch_waits() {
    let shop = Shop::open();
    let batch = shop
        .user("ann")
        .post("/mcp", json!([tool_call(1, 50), tool_call(2, 60)]))
        .json();
    let request = |index: usize| request_in(&ToolResult(batch[index]["result"].clone()).json());
    assert_eq!([request(0), request(1)], [shop.ask(50), shop.ask(60)]);
    assert_eq!(shop.refunds(), NO_ROWS);
}

#[test]
fn a_call_in_search_mode_waits() {
    let shop = Shop::with_map(&edited(
        MAP,
        "mcp: { enabled: true,",
        "mcp: { enabled: true, search: true,",
    ));
    let ann = shop.user("ann");
    let call = json!({ "name": "refund", "arguments": { "amount": 50 } });
    let id = request_in(&ann.call("call_write_tool", call).json());
    let status = json!({ "name": "request_status", "arguments": { "id": id } });
    assert_eq!(
        ann.call("call_read_tool", status).json()["status"],
        "pending"
    );
}

#[test]
fn a_toolset_with_a_tool_that_may_wait_has_the_status_tool() {
    let shop = Shop::with_map(&edited(
        MAP,
        "mcp: { enabled: true,",
        "mcp: { enabled: true, toolsets: { desk: [refund] },",
    ));
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    let list = shop.user("ann").post("/mcp?toolset=desk", list).json();
    assert_eq!(list["result"]["tools"][1]["name"], "request_status");
}

#[test]
fn a_call_over_stdio_waits_and_outlives_its_process() {
    let shop = Shop::open();
    let run = shop
        .server
        .run_with_input(&["stdio", "--as", "ann"], &tool_call(1, 50).to_string());
    let id = request_in(&ToolResult(run.json()["result"].clone()).json());
    assert_eq!(shop.refunds(), NO_ROWS);
    assert_eq!(shop.approve(&id)["status"], "done");
}

#[test]
fn a_confirmation_is_no_approval_and_its_answers_are_what_when_sees() {
    let confirm = "      code: refund\n      confirm: [{ message: How much?, ask: [amount] }]\n";
    let shop = Shop::with_map(&edited(MAP, "      code: refund\n", confirm));
    let call = |arguments| {
        shop.server
            .run(&["call", "refund", arguments, "--as", "ann", "--yes"])
            .json()
    };
    let id = request_in(&call(r#"{"amount":50}"#));
    assert_eq!(call(r#"{"amount":5}"#)["amount"], 5);
    assert_eq!(shop.approve(&id)["result"]["amount"], 50);
}

#[test]
fn the_operator_waits_too() {
    let shop = Shop::with_map(&format!("{MAP}{REPORT}"));
    let id = request_in(&shop.server.run(&["call", "pay", "--yes"]).json());
    assert_eq!(shop.approve(&id)["result"]["rows"][0]["pay"], 777);
}

#[test]
fn a_trial_in_the_console_waits() {
    let shop = Shop::open();
    let trial = json!({ "route": "POST /refunds", "arguments": { "amount": 50 } });
    assert_eq!(
        shop.user("ann").post("/console/api/call", trial).json()["status"],
        202
    );
    assert_eq!(shop.refunds(), NO_ROWS);
}

#[test]
fn the_cache_does_not_repeat_an_approved_read() {
    let shop = Shop::with_map(&format!("{MAP}{REPORT}"));
    let first = pending(shop.user("ann").get("/pay"));
    assert_eq!(shop.approve(&first)["status"], "done");
    assert_ne!(pending(shop.user("ann").get("/pay")), first);
}

#[test]
fn a_dry_run_of_a_write_stores_no_request() {
    let shop = Shop::open();
    let run = shop.server.run(&[
        "call",
        "refund",
        r#"{"amount":50}"#,
        "--as",
        "ann",
        "--dry-run",
    ]);
    assert!(
        run.stderr.contains("A real call would wait for approval."),
        "{}",
        run.stderr
    );
    assert_eq!(shop.waiting("max"), NO_ROWS);
    assert_eq!(shop.refunds(), NO_ROWS);
}

#[test]
fn a_dry_run_does_not_give_a_read_that_needs_approval() {
    let shop = Shop::with_map(&format!("{MAP}{REPORT}"));
    let run = shop
        .server
        .run(&["call", "pay", "--as", "ann", "--dry-run"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, ""));
    assert!(run.stderr.contains("needs approval"), "{}", run.stderr);
}

fn a_repeat_with_its_key_gives_the_first_request_and_runs_nothing(engine: Engine) {
    let shop = Shop::on(engine);
    let [first, second] = ["a", "b"].map(|key| shop.user("ann").header("Idempotency-Key", key));
    let id = ask(&first, 50);
    assert_eq!(ask(&second, 50), id);
    first
        .post("/refunds", json!({ "amount": 60 }))
        .fails(409, "CONFLICT");
    decide(&shop.user("max"), &id, "approve");
    assert_eq!([ask(&first, 50), ask(&second, 50)], [&*id, &*id]);
    shop.edit("args.amount > 20", "args.amount > 200");
    assert_eq!(ask(&first, 50), id);
    assert_eq!(shop.waiting("max"), NO_ROWS);
    assert_eq!(shop.refunds(), ["50"]);
}

#[test]
fn a_key_that_was_used_before_approval_was_needed_gives_its_answer() {
    let shop = Shop::open();
    let refund = || {
        shop.user("ann")
            .header("Idempotency-Key", "a")
            .post("/refunds", json!({ "amount": 9 }))
    };
    let first = refund();
    shop.edit("args.amount > 20", "args.amount > 2");
    assert_eq!(refund().text, first.text);
    assert_eq!(shop.waiting("max"), NO_ROWS);
}
