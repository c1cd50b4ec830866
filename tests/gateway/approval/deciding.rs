//! Tests a request from its call to its decision, and who may see or decide it.

use serde_json::{Value, json};

use super::{NO_ROWS, Shop, ask, decide, pending};
use crate::support::Engine;

on_both_engines!(
    an_approved_call_runs_once_as_its_asker,
    a_rejected_call_never_runs,
    the_same_call_gives_the_same_request_while_it_waits,
    an_approver_is_shown_what_waits_for_them,
    a_call_that_fails_ends_its_request_with_the_error,
);

fn an_approved_call_runs_once_as_its_asker(engine: Engine) {
    let shop = Shop::on(engine);
    let id = ask(&shop.user("bob"), 50);
    assert_eq!(shop.request("bob", &id)["status"], "pending");
    assert_eq!(shop.refunds(), NO_ROWS);
    let done = shop.approve(&id);
    assert_eq!(done["status"], "done");
    assert_eq!(done["result"], json!({ "amount": 50, "pin": null }));
    assert_eq!(done["decided_by"], "max");
    assert_eq!(shop.request("bob", &id), done);
    assert_eq!(shop.approve(&id), done);
    assert_eq!(decide(&shop.user("meg"), &id, "reject").json(), done);
    assert_eq!(shop.database.rows("SELECT store FROM refunds"), ["2"]);
}

fn a_rejected_call_never_runs(engine: Engine) {
    let shop = Shop::on(engine);
    let id = shop.ask(50);
    let path = format!("/requests/{id}/reject");
    let rejected = shop
        .user("meg")
        .post(&path, json!({ "reason": "Уже оплачено" }))
        .json();
    assert_eq!(rejected["status"], "rejected");
    assert_eq!(shop.request("ann", &id)["reason"], "Уже оплачено");
    assert_eq!(shop.approve(&id)["status"], "rejected");
    assert_eq!(shop.refunds(), NO_ROWS);
}

fn the_same_call_gives_the_same_request_while_it_waits(engine: Engine) {
    let shop = Shop::on(engine);
    let id = shop.ask(50);
    assert_eq!(shop.ask(50), id);
    assert_ne!(shop.ask(51), id);
    assert_ne!(ask(&shop.user("bob"), 50), id);
    shop.approve(&id);
    assert_ne!(shop.ask(50), id);
}

fn an_approver_is_shown_what_waits_for_them(engine: Engine) {
    let shop = Shop::on(engine);
    let [first, decided] = [50, 60].map(|amount| shop.ask(amount));
    let of_meg = ask(&shop.user("meg"), 70);
    shop.approve(&decided);
    assert_eq!(shop.waiting("max"), [&*first, &*of_meg]);
    assert_eq!(shop.waiting("meg"), [&*first]);
    shop.user("ann").get("/requests").fails(403, "FORBIDDEN");
}

fn a_call_that_fails_ends_its_request_with_the_error(engine: Engine) {
    let shop = Shop::on(engine);
    let failed = shop.approve(&shop.ask(9000));
    assert_eq!(failed["status"], "failed");
    assert_eq!(failed["error"]["code"], "CONFLICT");
}

#[test]
fn a_call_below_the_condition_runs_at_once() {
    let shop = Shop::open();
    assert_eq!(
        shop.user("ann")
            .post("/refunds", json!({ "amount": 20 }))
            .status,
        200
    );
    assert_eq!(shop.refunds(), ["20"]);
}

#[test]
fn a_request_does_not_exist_for_anyone_else() {
    let shop = Shop::open();
    let id = shop.ask(50);
    for user in ["bob", "olga"].map(|name| shop.user(name)) {
        let unknown = user.get("/requests/0123").fails(404, "NOT_FOUND");
        assert_eq!(
            user.get(&format!("/requests/{id}")).fails(404, "NOT_FOUND"),
            unknown
        );
        decide(&user, &id, "approve").fails(404, "NOT_FOUND");
        decide(&user, &id, "reject").fails(404, "NOT_FOUND");
    }
    decide(&shop.server.anonymous(), &id, "approve").fails(401, "UNAUTHORIZED");
    assert_eq!(shop.request("ann", &id)["status"], "pending");
}

#[test]
fn nobody_decides_their_own_request() {
    let shop = Shop::open();
    let id = ask(&shop.user("meg"), 50);
    for meg in [shop.user("meg"), shop.server.basic("meg", "meg")] {
        decide(&meg, &id, "approve").fails(403, "FORBIDDEN");
        decide(&meg, &id, "reject").fails(403, "FORBIDDEN");
    }
    assert_eq!(shop.server.run(&["approve", &id, "--as", "meg"]).status, 1);
    assert_eq!(shop.request("meg", &id)["status"], "pending");
}

#[test]
fn a_read_only_token_decides_nothing() {
    let shop = Shop::open();
    let id = shop.ask(50);
    let token = shop
        .server
        .run(&["token", "create", "max", "--read-only"])
        .stdout;
    for decision in ["approve", "reject"] {
        decide(&shop.user(token.trim()), &id, decision).fails(403, "READ_ONLY");
    }
}

#[test]
fn a_page_of_another_site_cannot_use_a_remembered_password() {
    let shop = Shop::open();
    let id = shop.ask(50);
    let meg = shop.server.basic("meg", "meg");
    decide(
        &meg.header("Origin", "https://other.example"),
        &id,
        "approve",
    )
    .fails(403, "FORBIDDEN");
    assert_eq!(decide(&meg, &id, "approve").json()["status"], "done");
}

#[test]
fn only_the_status_is_a_tool() {
    assert_eq!(
        Shop::open().user("ann").tool_names(),
        ["refund", "request_status"]
    );
}

#[test]
fn a_secret_reaches_the_handler_and_nothing_else() {
    let shop = Shop::open();
    let secret = "tulip-4711";
    let id = pending(
        shop.user("ann")
            .post("/refunds", json!({ "amount": 50, "pin": secret })),
    );
    let shown = shop.request("max", &id);
    assert_eq!(shown["summary"], "Refund 50 with ***");
    assert_eq!(
        shown["arguments"],
        json!({ "amount": 50, "pin": "***", "store": 1 })
    );
    assert_eq!(shop.approve(&id)["result"]["pin"], "***");
    assert_eq!(shop.database.rows("SELECT pin FROM refunds"), [secret]);
    let mut stored = shop.server.log().into_bytes();
    for file in std::fs::read_dir(shop.server.path(".routegate")).unwrap() {
        stored.extend(std::fs::read(file.unwrap().path()).unwrap());
    }
    assert!(!String::from_utf8_lossy(&stored).contains(secret));
    let kept = "SELECT count(call_data) FROM routegate_requests";
    assert_eq!(
        shop.server.state().query_row(kept, [], |row| row.get(0)),
        Ok(0)
    );
}

#[test]
fn the_journal_has_the_held_call_the_decision_and_the_write() {
    let shop = Shop::open();
    let id = shop.ask(50);
    let done = shop.approve(&id);
    let mut records = shop.server.wait_for_journal(3);
    records.sort_by_key(|record| record["time"].to_string());
    let facts = |record: &Value| {
        json!([
            record["user"],
            record["event"],
            record["outcome"],
            record["write_outcome"]
        ])
    };
    assert_eq!(
        records.iter().map(facts).collect::<Value>(),
        json!([
            ["ann", "refund", "PENDING", "not_made"],
            ["max", "POST /requests/{id}/approve", "ok", "made"],
            ["ann", "refund", "ok", "made"],
        ])
    );
    assert_eq!(records[2]["id"], done["call"]);
    let comment = records[2]["comment"].as_str().unwrap();
    assert!(
        comment.starts_with(&format!("Request {id}, approved by max.")),
        "{comment}"
    );
}

#[test]
fn an_asker_who_has_lost_the_right_gets_no_result() {
    for (old, new) in [
        (
            "ann: { groups: [NATIVE_MCP_CLIENT, CLERKS]",
            "ann: { groups: [NATIVE_MCP_CLIENT]",
        ),
        (
            "password: ann, attrs: { store: 1 }",
            "password: ann, attrs: { store: 3 }",
        ),
    ] {
        let shop = Shop::open();
        let id = shop.ask(50);
        shop.approve(&id);
        shop.edit(old, new);
        let request = shop.request("ann", &id);
        assert_eq!(request["status"], "done");
        assert_eq!(request.get("result"), None, "{new}");
    }
}

#[test]
fn the_commands_list_approve_and_reject() {
    let shop = Shop::open();
    let [first, second] = [50, 60].map(|amount| shop.ask(amount));
    let run = |arguments: &[&str]| shop.server.run(arguments);
    let listed = run(&["requests"]).stdout;
    assert!(listed.starts_with(&first), "{listed}");
    assert!(
        listed.contains("ann: Refund 60 with\n  refund {\"amount\":60,\"store\":1}\n"),
        "{listed}"
    );
    assert_eq!(
        run(&["requests", "--as", "max", "--json"]).json(),
        shop.user("max").get("/requests").json()
    );
    assert_eq!(
        run(&["approve", &first, "--as", "max"]).json()["status"],
        "done"
    );
    assert_eq!(
        run(&["reject", &second, "--as", "max", "--reason", "No"]).json()["reason"],
        "No"
    );
    assert_eq!(run(&["approve", &second, "--as", "max"]).status, 1);
    assert_eq!(shop.refunds(), ["50"]);
}

#[test]
fn a_command_without_the_askers_token_leaves_the_request_waiting() {
    let shop = Shop::open();
    let id = shop.ask(50);
    let run = shop
        .server
        .clone()
        .env("ANN", "")
        .run(&["approve", &id, "--as", "max"]);
    assert!(
        run.stderr.contains("run this with the server's variables"),
        "{}",
        run.stderr
    );
    assert_eq!(shop.approve(&id)["status"], "done");
}
