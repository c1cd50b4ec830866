//! Tests what the report tells a person about the part that is left to do.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::{Desk, assert_skipped, id_of};
use crate::support::Engine;

const SELL: &str = "sql: { source: db, query: UPDATE goods SET stock = 8 WHERE id = 1 }";
const SEND: &str = "http: { source: help, method: POST, path: /tickets }";
const DELETE: &str = "http: { source: help, method: DELETE, path: /tickets/7 }";

fn recorded(request: &str) -> Desk {
    let keys = format!("steps: [{{ {SELL} }}, {{ {request} }}], undo: {{ tables: [goods] }}");
    Desk::with_route(Engine::Sqlite, &keys)
}

#[test]
fn the_row_of_recorded_tables_says_that_requests_stay() {
    let remark = "The requests that its steps sent are not taken back";
    let desk = recorded(SEND);
    let id = desk.write("/it", json!({}));
    let of_admin = desk.console("owner", "undo", json!({ "call": id })).json();
    let text = desk.server.run(&["undo", "--call", &id]).stdout;
    desk.edit_map(&format!(", {{ {SEND} }}"), "");
    let after_edit = desk.undo_call(&id).1;
    for report in [of_admin.to_string(), text, after_edit.to_string()] {
        assert!(report.contains(remark), "{report}");
    }
}

#[test]
fn an_unknown_outcome_is_told_after_the_route_has_lost_its_undo() {
    let desk = recorded(DELETE);
    desk.delete_status.store(500, Relaxed);
    let id = id_of(&desk.server.bearer("agent").post("/it", json!({})));
    desk.edit_map(", undo: { tables: [goods] }", "");
    assert_skipped(desk.undo_call(&id), "may have been made");
}

#[test]
fn a_half_made_undo_does_not_speak_of_repeating() {
    let keys = format!("{SELL}, undo: {{ steps: [{{ {SEND} }}, {{ {DELETE} }}] }}");
    let desk = Desk::with_route(Engine::Sqlite, &keys);
    let id = desk.write("/it", json!({}));
    desk.delete_status.store(409, Relaxed);
    let row = desk.undo_call(&id).1;
    let found = (&row["failed"], row.to_string().contains("repeat"));
    assert_eq!(found, (&json!("made"), false), "{row}");
}

#[test]
fn the_ids_of_a_held_call_and_of_its_approval_lead_to_the_call_that_ran() {
    let keys = format!("{SELL}, approve: {{ by: [MANAGERS] }}, undo: {{ tables: [goods] }}");
    let desk = Desk::with_route(Engine::Sqlite, &keys);
    let held = desk.server.bearer("agent").post("/it", json!({}));
    let reason_of = |id: &str| {
        let report = desk
            .console("manager", "undo", json!({ "call": id }))
            .json();
        report["rows"][0]["reason"].to_string()
    };
    let reason = reason_of(&id_of(&held));
    assert!(reason.contains("has not run (pending)"), "{reason}");
    let path = format!(
        "/requests/{}/approve",
        held.json()["request"].as_str().unwrap()
    );
    let approval = desk.server.bearer("manager").post(&path, json!({}));
    let ran = approval.json()["call"].as_str().unwrap().to_owned();
    for id in [id_of(&held), id_of(&approval)] {
        assert_skipped(desk.undo_call(&id), &format!("ran as call {ran}."));
    }
    assert_eq!(desk.undo_call(&ran).0, 0);
}
