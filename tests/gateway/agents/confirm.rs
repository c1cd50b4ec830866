//! Tests calls that a person must confirm.

use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use super::{MAP, error_code, logged_writes, modern_rpc, result, shop};
use crate::support::{Client, Database, Engine, Response, ToolResult};

fn cancel(id: i64) -> Value {
    json!({ "name": "cancel_order", "arguments": { "id": id } })
}

fn ask(client: &Client, call: &Value) -> Value {
    result(modern_rpc(client, "tools/call", call.clone()))
}

fn send_answer(client: &Client, call: &Value, question: &Value, answer: Value) -> Response {
    let mut params = call.clone();
    params["requestState"] = question["requestState"].clone();
    params["inputResponses"] = json!({ "confirm": answer });
    modern_rpc(client, "tools/call", params)
}

fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

fn yes() -> Value {
    accept(json!({ "ok": true }))
}

fn form(question: &Value) -> &Value {
    assert_eq!(question["resultType"], "input_required", "{question}");
    &question["inputRequests"]["confirm"]["params"]
}

#[test]
fn an_accepted_call_runs_once_and_a_declined_one_never() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let call = cancel(7);
    let question = ask(&anna, &call);
    assert_eq!(form(&question)["message"], json!("Cancel order 7?"));
    assert_eq!(question.get("ttlMs"), None);
    for unclear in [
        accept(json!({ "ok": "true" })),
        json!({ "action": "accept" }),
        json!({}),
    ] {
        form(&result(send_answer(&anna, &call, &question, unclear)));
    }
    form(&result(send_answer(&anna, &call, &json!({}), yes())));
    assert_eq!(
        error_code(send_answer(&anna, &call, &question, json!(true))),
        -32602
    );
    for no in [
        json!({ "action": "decline" }),
        json!({ "action": "cancel" }),
        accept(json!({ "ok": false })),
    ] {
        let question = ask(&anna, &call);
        ToolResult(result(send_answer(&anna, &call, &question, no))).fails_with("declined");
        assert_eq!(
            error_code(send_answer(&anna, &call, &question, yes())),
            -32602
        );
    }
    assert!(logged_writes(&server).is_empty());

    let responses: Vec<_> = std::thread::scope(|threads| {
        let calls: Vec<_> = (0..8)
            .map(|_| threads.spawn(|| send_answer(&anna, &call, &question, yes()).json()))
            .collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!(
        responses
            .iter()
            .filter(|response| response["error"]["code"] == -32602)
            .count(),
        7
    );
    assert_eq!(logged_writes(&server), ["cancelled 7"]);
}

#[test]
fn an_answer_to_a_question_that_a_reload_has_removed_runs_nothing() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let question = ask(&anna, &cancel(7));
    server.reload_map(&MAP.replace(", confirm: \"Cancel order {{ args.id }}?\"", ""));
    let response = send_answer(&anna, &cancel(7), &question, json!({ "action": "decline" }));
    assert_eq!(error_code(response), -32602);
    ask(&anna, &cancel(8));
    assert_eq!(logged_writes(&server), ["cancelled 8"]);
}

#[test]
fn a_request_state_is_valid_only_for_its_own_call() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let call = cancel(7);
    let question = ask(&anna, &call);
    let (payload, signature) = question["requestState"]
        .as_str()
        .unwrap()
        .split_once('.')
        .unwrap();
    let mut ticket: Value = serde_json::from_slice(&BASE64.decode(payload).unwrap()).unwrap();
    ticket["nonce"] = "another".into();
    let elsewhere = shop().serve();
    for forged in [
        json!(format!("{}.{signature}", BASE64.encode(ticket.to_string()))),
        json!(format!("{payload}.")),
        json!(""),
        json!(7),
        ask(&elsewhere.bearer("anna"), &call)["requestState"].take(),
    ] {
        assert_eq!(
            error_code(send_answer(
                &anna,
                &call,
                &json!({ "requestState": forged }),
                yes()
            )),
            -32602
        );
    }
    assert_eq!(
        error_code(send_answer(&server.bearer("carl"), &call, &question, yes())),
        -32602
    );
    assert_eq!(
        error_code(send_answer(&anna, &cancel(8), &question, yes())),
        -32602
    );
    assert_eq!(
        error_code(send_answer(
            &anna,
            &json!({ "name": "refund", "arguments": { "id": 7 } }),
            &question,
            yes()
        )),
        -32602
    );

    server.reload_map(&MAP.replace("Cancel order", "Destroy order"));
    assert_eq!(
        error_code(send_answer(&anna, &call, &question, yes())),
        -32602
    );
    server.reload_map(&MAP.replace("read_only: false", "read_only: true"));
    ToolResult(result(send_answer(&anna, &call, &question, yes()))).fails_with("read-only");
    server.reload_map(&MAP.replace("SALES], token: anna", "STOCK], token: anna"));
    ToolResult(result(send_answer(&anna, &call, &question, yes()))).fails_with("FORBIDDEN");
    server.reload_map(&MAP.replace(
        "read_only: false",
        "read_only: false\n  confirm_timeout: 50ms",
    ));
    let brief = ask(&anna, &call);
    std::thread::sleep(Duration::from_millis(60));
    assert_eq!(error_code(send_answer(&anna, &call, &brief, yes())), -32602);
    assert!(logged_writes(&server).is_empty());

    ToolResult(result(send_answer(&anna, &call, &question, yes()))).json();
    assert_eq!(logged_writes(&server), ["cancelled 7"]);
}

#[test]
fn no_transport_skips_the_confirmation() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let call = cancel(7);
    anna.send("DELETE", "/orders/7", "")
        .fails(428, "CONFIRMATION_REQUIRED");
    let mut confirmed = call.clone();
    confirmed["requestState"] = ask(&anna, &call)["requestState"].take();
    confirmed["inputResponses"] = json!({ "confirm": yes() });
    ToolResult(result(anna.rpc("tools/call", confirmed.clone())))
        .fails_with("CONFIRMATION_REQUIRED");
    let batch = anna.post(
        "/mcp",
        json!([{ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": confirmed }]),
    );
    ToolResult(batch.json()[0]["result"].take()).fails_with("CONFIRMATION_REQUIRED");
    for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
        confirmed["_meta"] = json!({ "io.modelcontextprotocol/clientCapabilities": capabilities });
        let refused = modern_rpc(&anna, "tools/call", confirmed.clone());
        assert_eq!(refused.status, 400);
        assert_eq!(error_code(refused), -32021);
    }
    for flags in [&[][..], &["--dry-run"]] {
        let run = server.run(&[&["call", "cancel_order", r#"{"id":7}"#], flags].concat());
        assert_eq!(run.status, 1, "{}", run.stderr);
        assert!(run.stderr.contains("--yes"), "{}", run.stderr);
    }

    server.reload_map(&MAP.replace("read_only: false", "read_only: false\n  search: true"));
    anna.call("call_write_tool", call.clone())
        .fails_with("CONFIRMATION_REQUIRED");
    anna.call("call_read_tool", call.clone())
        .fails_with("call_write_tool");
    let wrapped = json!({ "name": "call_write_tool", "arguments": call });
    let question = ask(&anna, &wrapped);
    assert_eq!(form(&question)["message"], "Cancel order 7?");
    assert!(logged_writes(&server).is_empty());
    ToolResult(result(send_answer(&anna, &wrapped, &question, yes()))).json();
    assert_eq!(
        server
            .run(&["call", "refund", r#"{"id":8,"amount":5}"#, "--yes"])
            .status,
        0
    );
    assert_eq!(logged_writes(&server), ["cancelled 7", "8 refunded 5 late"]);
}

#[test]
fn a_person_fills_in_what_the_agent_cannot_send() {
    let server = shop().serve();
    let anna = server.bearer("anna");
    let call = json!({ "name": "refund", "arguments": { "id": 7 } });
    assert_eq!(
        anna.tool("refund")["inputSchema"]["properties"],
        json!({ "id": { "type": "integer" } })
    );
    ToolResult(ask(
        &anna,
        &json!({ "name": "refund", "arguments": { "id": 7, "amount": 5 } }),
    ))
    .fails_with("`amount`");

    let first = ask(&anna, &call);
    let reason = json!({ "enum": ["late", "broken"], "default": "late", "type": "string" });
    let properties = json!({ "amount": { "type": "integer", "maximum": 100 }, "reason": reason });
    assert_eq!(
        form(&first)["requestedSchema"],
        json!({ "type": "object", "properties": properties, "required": ["amount"] })
    );
    let again = result(send_answer(
        &anna,
        &call,
        &first,
        accept(json!({ "amount": 7 })),
    ));
    assert!(
        form(&again)["message"]
            .as_str()
            .unwrap()
            .contains("`amount`")
    );
    let second = result(send_answer(
        &anna,
        &call,
        &again,
        accept(json!({ "amount": 15, "reason": "broken", "id": 9 })),
    ));
    assert_eq!(form(&second)["message"], "Pay 15 back?");
    ToolResult(result(send_answer(
        &anna,
        &call,
        &second,
        accept(json!({ "ok": true, "amount": 100 })),
    )))
    .json();

    assert_eq!(
        error_code(send_answer(
            &anna,
            &call,
            &first,
            accept(json!({ "amount": 100 }))
        )),
        -32602
    );
    let second = result(send_answer(
        &anna,
        &call,
        &ask(&anna, &call),
        accept(json!({ "amount": 5 })),
    ));
    server.reload_map(
        &MAP.replace("How much of", "How many thousands of")
            .replace("required: true, maximum", "default: 5, maximum"),
    );
    assert_eq!(
        error_code(send_answer(&anna, &call, &second, yes())),
        -32602
    );
    let first = ask(&anna, &call);
    assert_eq!(
        form(&result(send_answer(
            &anna,
            &call,
            &first,
            accept(json!("junk"))
        ))),
        form(&first)
    );
    ToolResult(result(send_answer(
        &anna,
        &call,
        &first,
        accept(json!({ "ok": false })),
    )))
    .fails_with("declined");
    assert_eq!(logged_writes(&server), ["7 refunded 15 broken"]);
    let record = server
        .journal(&[])
        .into_iter()
        .find(|record| record["outcome"] == "ok")
        .unwrap();
    assert_eq!(
        record["arguments"],
        json!({ "id": 7, "amount": 15, "reason": "broken" })
    );
}

#[test]
fn a_question_redacts_a_secret_and_nothing_else() {
    let map = MAP.replace(
        "args.id }}?\" }\n    params: { id: integer }",
        "args.id }} {{ args.pin }}?\" }\n    params: { id: integer, pin: { type: string, secret: true } }",
    );
    let server = shop().with("routes.yaml", map).serve();
    let question = ask(
        &server.bearer("anna"),
        &json!({ "name": "cancel_order", "arguments": { "id": 1000, "pin": "000" } }),
    );
    assert_eq!(form(&question)["message"], "Cancel order 1000 ***?");
}

#[test]
fn a_test_of_a_map_says_whether_the_person_agrees() {
    let tests = "tests:
  unasked: { as: anna, call: cancel_order, args: { id: 1 }, expect: CONFIRMATION_REQUIRED }
  over HTTP: { as: anna, call: DELETE /orders/1, confirm: true, expect: 428 }
  agreed: { as: anna, call: refund, args: { id: 1, amount: 5 }, confirm: true, result: { affected: 1 } }
  a resource: { as: anna, call: order, args: { id: 1 }, result: { customer: Harbour Cafe } }";
    let run = shop().with("routes.test.yaml", tests).run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert!(
        run.stdout.contains("4 passed"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn a_business_data_tool_can_require_confirmation() {
    let sections = "
data:
  read: [SALES]
  objects: { Catalog.Orders: { table: orders } }
  procedures: { Sales.Close: { groups: [SALES], description: Closes the day, params: { day: integer, pin: { secret: true } }, sql: { query: \"INSERT INTO log VALUES ('closed')\" } } }
routes:
  POST /data/callExportProcedure: { mcp: { confirm: 'Run {{ args.args }}?' } }";
    let map = MAP
        .replace("\nroutes:", sections)
        .replace("SALES: {}", "SALES: { profiles: [user, export_functions] }");
    let server = shop().with("routes.yaml", map).serve();
    let anna = server.bearer("anna");
    let call = json!({ "name": "callExportProcedure", "arguments": { "name": "Sales.Close", "args": { "day": 1, "pin": "77" } } });
    let question = ask(&anna, &call);
    assert_eq!(form(&question)["message"], r#"Run {"day":1,"pin":"***"}?"#);
    assert!(logged_writes(&server).is_empty());
    ToolResult(result(send_answer(&anna, &call, &question, yes()))).json();
    assert_eq!(logged_writes(&server), ["closed"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_share_confirmations_and_spend_each_once() {
    let tables = include_str!("../../../src/store/format_1.sql").replace(
        "{counter}",
        "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    );
    let state = Database::new(
        Engine::Postgres,
        &format!("{tables}; CREATE TABLE routegate_format AS SELECT 1 AS version"),
    );
    let replica = || {
        let project = shop().with(
            "routes.yaml",
            format!("{MAP}state: {{ postgres: '${{STATE}}' }}"),
        );
        project.env("STATE", &state.address()).serve()
    };
    let [one, two] = std::thread::scope(|threads| {
        [(); 2]
            .map(|()| threads.spawn(replica))
            .map(|started| started.join().unwrap())
    });
    assert_eq!(state.rows("SELECT version FROM routegate_format"), ["7"]);
    let question = ask(&one.bearer("anna"), &cancel(7));
    ToolResult(result(send_answer(
        &two.bearer("anna"),
        &cancel(7),
        &question,
        yes(),
    )))
    .json();
    assert_eq!(
        error_code(send_answer(
            &one.bearer("anna"),
            &cancel(7),
            &question,
            yes()
        )),
        -32602
    );
    assert_eq!(logged_writes(&one).len(), 0);
    assert_eq!(logged_writes(&two).len(), 1);
}
