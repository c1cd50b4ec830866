//! Tests `undo --call`, and what the console offers.

use serde_json::json;

use super::{Desk, MAP, assert_skipped, column, id_of};
use crate::support::Engine;

on_both_engines!(
    only_the_named_call_of_a_tool_is_undone,
    a_recorded_call_is_undone,
    no_call_is_undone_twice,
    the_journal_page_offers_the_calls_that_can_still_be_undone,
);

/// Makes a write of each kind that can be undone, and returns their ids.
fn write_each_way(desk: &Desk) -> [String; 3] {
    [
        desk.put(2, 3),
        desk.write("/counts", json!({ "stock": 4 })),
        desk.write("/tickets", json!({})),
    ]
}

fn only_the_named_call_of_a_tool_is_undone(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    // Both writes make version 2, of different objects.
    let first = desk.put(1, 3);
    desk.put(2, 4);
    assert_eq!(desk.undo_call(&first).0, 0);
    assert_eq!(desk.stock(), ["10", "4"]);
}

fn a_recorded_call_is_undone(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    let id = desk.write("/counts", json!({ "stock": 4 }));
    assert_eq!(desk.undo(&["--call", &id]).status, 0);
    assert_eq!(desk.stock(), ["4", "10"]);
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
}

fn no_call_is_undone_twice(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    for id in write_each_way(&desk) {
        assert_eq!(desk.undo_call(&id).0, 0);
        assert_skipped(desk.undo_call(&id), "already been undone");
    }
    assert_eq!(column(&desk.undo_agent(&[]).json(), "action"), json!([]));
}

fn the_journal_page_offers_the_calls_that_can_still_be_undone(engine: Engine) {
    let desk = Desk::with(engine, MAP);
    let offered = |user| {
        let page = desk.console(user, "journal", json!({})).json();
        let records = page["records"].as_array().unwrap().iter().rev();
        let offered = records.filter(|record| record["can_undo"] == true);
        Vec::from_iter(offered.map(|record| record["id"].as_str().unwrap().to_owned()))
    };
    let ids = write_each_way(&desk);
    desk.write("/notes", json!({}));
    desk.database
        .run("UPDATE goods SET name = 'pot' WHERE id = 2");
    assert_eq!(offered("owner"), ids);
    assert_eq!(offered("outsider"), [""; 0]);
    assert_eq!(offered("agent"), [""; 0]);
    desk.undo_agent(&["--apply"]);
    assert_eq!(offered("owner"), [""; 0]);
}

#[test]
fn a_call_that_cannot_be_undone_says_why() {
    let desk = Desk::open();
    let agent = desk.server.bearer("agent");
    let keyed = agent.header("Idempotency-Key", "k");
    keyed.post("/sales", json!({ "count": 1 }));
    let cases = [
        (agent.get("/stock"), "It is a read"),
        (
            agent.post("/sales", json!({ "count": 50 })),
            "It wrote nothing",
        ),
        (keyed.post("/sales", json!({ "count": 1 })), "only repeated"),
        (agent.post("/notes", json!({})), "take it back by hand"),
    ];
    desk.server.wait_for_journal(5);
    for (response, reason) in cases {
        assert_skipped(desk.undo_call(&id_of(&response)), reason);
    }
    assert_eq!(desk.stock(), ["9", "10"]);
}

#[test]
fn an_unknown_id_is_an_error() {
    let desk = Desk::open();
    desk.put(1, 3);
    let run = desk.undo(&["--call", "nothing", "--apply"]);
    assert_eq!(
        (run.status, run.stderr.contains("No call with this id")),
        (1, true)
    );
    let response = desk.console("owner", "undo", json!({ "call": "no\0thing" }));
    response.fails(404, "NOT_FOUND");
}

#[test]
fn a_call_is_found_far_back_in_a_long_journal() {
    let desk = Desk::open();
    let id = desk.put(1, 3);
    let renumber = "UPDATE routegate_journal SET seq = -500000";
    desk.server.state().execute_batch(renumber).unwrap();
    desk.put(2, 3);
    assert_eq!(desk.undo_call(&id).0, 0);
}

#[test]
fn a_call_excludes_a_user_and_a_time() {
    let desk = Desk::open();
    for flags in [
        &["--call", "a", "--user", "agent"][..],
        &["--call", "a", "--since", "1h"],
        &["--user", "agent"],
        &[],
    ] {
        assert_eq!(desk.undo(flags).status, 2, "{flags:?}");
    }
    for values in [
        json!({ "call": "a", "since": "1h" }),
        json!({ "user": "agent" }),
    ] {
        let error = desk.console("owner", "undo", values).json();
        assert_eq!(error["error"]["details"][0]["argument"], "since");
    }
}

#[test]
fn a_test_of_a_map_can_undo_its_calls() {
    let desk = Desk::open();
    let tests = |stock: u8| {
        format!(
            r#"
data: {{ db: {{ sql: "{}" }} }}
upstream:
  POST /tickets: {{ json: {{ id: 7 }} }}
  DELETE /tickets/7: {{ json: {{}} }}
tests:
  undone:
    as: agent
    steps:
      - {{ call: POST /counts, args: {{ stock: 4 }} }}
      - {{ call: POST /tickets }}
      - {{ call: GET /stock, result: {{ stock: 4 }} }}
      - {{ undo: true, sent: {{ method: DELETE, path: /tickets/7 }} }}
      - {{ undo: true }}
      - {{ call: GET /stock, result: {{ stock: {stock} }} }}
      - {{ call: POST /notes }}
      - {{ undo: true, expect: CONFLICT, contains: [by hand] }}
"#,
            super::GOODS
        )
    };
    for (stock, status) in [(10, 0), (4, 1)] {
        desk.server.write("routes.test.yaml", tests(stock));
        let run = desk.server.run(&["test"]);
        assert_eq!(run.status, status, "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn a_recorded_call_waits_for_its_route_to_record_again() {
    let desk = Desk::open();
    let id = desk.write("/counts", json!({ "stock": 4 }));
    desk.edit_map("    undo: { tables: [goods] }\n", "");
    assert_skipped(desk.undo_call(&id), "Put that back");
    desk.server.reload_map(&desk.map);
    assert_eq!(desk.undo_call(&id).0, 0);
}

#[test]
fn a_write_with_an_undo_method_of_a_later_release_is_listed() {
    let desk = Desk::open();
    let id = desk.write("/notes", json!({}));
    let edit = "UPDATE routegate_journal SET reversal = 'later'";
    desk.server.state().execute_batch(edit).unwrap();
    assert_skipped(desk.undo_call(&id), "take it back by hand");
}
