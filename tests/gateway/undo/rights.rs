//! Tests what an admin may undo through the console.

use serde_json::{Value, json};

use super::{Desk, MAP, column};
use crate::support::Engine;

/// Returns a desk with a call that `tables` has recorded, and a later one that has a handler.
fn with_calls(map: &str) -> Desk {
    let desk = Desk::with(Engine::Sqlite, map);
    desk.write("/counts", json!({ "stock": 4 }));
    desk.write("/tickets", json!({}));
    desk
}

fn undo_as(desk: &Desk, admin: &str, user: &str) -> Value {
    let values = json!({ "user": user, "since": "1h", "apply": true });
    column(&desk.console(admin, "undo", values).json(), "action")
}

#[test]
fn an_admin_must_be_able_to_make_the_same_call() {
    let desk = with_calls(MAP);
    for admin in ["outsider", "neighbour"] {
        assert_eq!(undo_as(&desk, admin, "agent"), json!(["skip", "skip"]));
    }
    assert_eq!((desk.stock()[0].as_str(), desk.deletes().len()), ("4", 0));
    assert_eq!(
        undo_as(&desk, "owner", "agent"),
        json!(["revert", "revert"])
    );
}

#[test]
fn the_values_that_count_are_those_of_the_call() {
    let desk = with_calls(MAP);
    desk.edit_map(
        "token: agent, attrs: { store: 1 }",
        "token: agent, attrs: { store: 2 }",
    );
    assert_eq!(
        undo_as(&desk, "neighbour", "agent"),
        json!(["skip", "skip"])
    );
}

#[test]
fn a_callers_value_that_is_not_on_record_matches_nobody() {
    let desk = with_calls(&format!("{MAP}journal: {{ enabled: false }}"));
    assert_eq!(undo_as(&desk, "owner", "agent"), json!(["revert", "skip"]));
}

#[test]
fn a_read_only_admin_undoes_nothing() {
    let desk = with_calls(MAP);
    let values = json!({ "user": "agent", "since": "1h", "apply": true });
    desk.console("viewer", "undo", values)
        .fails(403, "READ_ONLY");
}

#[test]
fn read_only_mode_stops_an_admin_and_not_the_operator() {
    let desk = Desk::open();
    let id = desk.write("/tickets", json!({}));
    desk.edit_map("read_only: false", "read_only: true");
    assert_eq!(undo_as(&desk, "owner", "agent"), json!(["skip"]));
    assert_eq!(desk.undo_call(&id).0, 0);
}

#[test]
fn only_an_approver_undoes_another_users_call_of_a_route_with_approve() {
    let desk = with_calls(MAP);
    desk.put(2, 5);
    desk.write_as("manager", "/tickets", json!({}));
    let approve = "approve: { by: [MANAGERS] }";
    let map = desk
        .map
        .replace("    undo:", &format!("    {approve}\n    undo:"));
    let tool = format!("routes:\n  POST /data/putObject: {{ {approve} }}\n");
    desk.server.reload_map(&map.replace("routes:\n", &tool));
    assert_eq!(undo_as(&desk, "owner", "agent"), json!(vec!["skip"; 3]));
    assert_eq!(undo_as(&desk, "manager", "manager"), json!(["skip"]));
    assert_eq!(undo_as(&desk, "manager", "agent"), json!(vec!["revert"; 3]));
}

#[test]
fn an_approved_call_of_a_tool_is_undone_by_its_id() {
    let tool = "routes:\n  POST /data/putObject: { approve: { by: [MANAGERS] } }\n";
    let desk = Desk::with(Engine::Sqlite, &MAP.replace("routes:\n", tool));
    desk.put(1, 5);
    let manager = desk.server.bearer("manager");
    let request = manager.get("/requests").json()["rows"][0]["request"].take();
    manager.post(
        &format!("/requests/{}/approve", request.as_str().unwrap()),
        json!({}),
    );
    assert_eq!(desk.stock(), ["5", "10"]);
    let records = desk.server.journal(&["--user", "agent"]);
    let made = records.iter().find(|it| it["write_outcome"] == "made");
    assert_eq!(desk.undo_call(made.unwrap()["id"].as_str().unwrap()).0, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
}

#[test]
fn an_admin_does_not_use_another_users_secret() {
    let map = MAP
        .replace(
            "\"${HELP}\" }",
            "\"${HELP}\", headers: { X-Key: \"${secret:help}\" } }",
        )
        .replace("token: agent,", "token: agent, secrets: { help: a-key },")
        .replace("token: owner,", "token: owner, secrets: { help: o-key },");
    let desk = Desk::with(Engine::Sqlite, &map);
    let id = desk.write("/tickets", json!({}));
    assert_eq!(undo_as(&desk, "owner", "agent"), json!(["skip"]));
    desk.help.take();
    desk.undo_call(&id);
    assert_eq!(desk.help.take_one().header("x-key"), Some("a-key"));
}

#[test]
fn an_admin_is_shown_no_value_of_a_call() {
    let desk = with_calls(MAP);
    let values = json!({ "user": "agent", "since": "1h" });
    let preview = desk.console("owner", "undo", values).json();
    assert_eq!(column(&preview, "details"), json!([null, null]));
    let restored = json!([{ "table": "goods", "key": null, "action": "update" }]);
    assert_eq!(preview["rows"][1]["restored"], restored);
}

#[test]
fn an_admin_needs_the_attributes_that_only_the_undo_handler_reads() {
    let keys = "http: { source: help, path: /tickets }, undo: { http: \
        { source: help, method: DELETE, path: '/stores/{{ caller.attrs.store }}' } }";
    let desk = Desk::with_route(Engine::Sqlite, keys);
    desk.write("/it", json!({}));
    assert_eq!(undo_as(&desk, "neighbour", "agent"), json!(["skip"]));
    assert_eq!(undo_as(&desk, "owner", "agent"), json!(["revert"]));
    assert_eq!(desk.deletes(), ["/stores/1"]);
}
