//! The versions that the state keeps for a 1C base, and undo.

use serde_json::{Value, json};

use super::base::Fault;
use super::base::trade::{
    self, ALPHA, BETA, MAIN_WAREHOUSE, NORTH, NORTH_SALE, PARTNERS, SALES, STOCK, TEA,
};
use super::gateway::{ALL_OBJECTS, Gateway, PARTNER, SALE, map, project};
use crate::support::{Database, Engine, eventually, own_file};

on_both_engines!(a_days_work_is_undone);

/// The position of the PATCH among the requests of a change that has no new reference.
const PATCH: usize = 3;

fn region(gateway: &Gateway, key: &str) -> Value {
    gateway.base.get(PARTNERS, key).unwrap()["Регион"].take()
}

fn actions(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|row| row["action"].as_str().unwrap())
        .collect()
}

fn reason(rows: &[Value]) -> &str {
    rows[0]["reason"].as_str().unwrap()
}

fn lose_a_change(gateway: &Gateway, fault: Fault) {
    gateway.base.fail_and_stay_down(PATCH, fault);
    let response = gateway.put(PARTNER, ALPHA, json!({ "Регион": "Тверь" }));
    assert_eq!(
        response.json()["error"]["details"]["unknown"],
        json!(["update"])
    );
    gateway.base.restore();
}

fn a_days_work_is_undone(engine: Engine) {
    let state = (engine == Engine::Postgres).then(|| Database::new(engine, ""));
    let address = state.as_ref().map(Database::address).unwrap_or_default();
    let map = format!("{}state: {{ postgres: '${{STATE:-}}' }}", map(ALL_OBJECTS));
    let base = trade::start();
    let server = project(&base, &map).env("STATE", &address).serve();
    let gateway = Gateway {
        base,
        north: server.bearer("north"),
        server,
    };
    let tea = || {
        gateway
            .base
            .total(STOCK, json!({ "Номенклатура_Key": TEA }), "Количество")
    };
    let before = tea();
    let lines = |count: u32| json!([{ "Номенклатура_Key": TEA, "Количество": count, "Цена": 150 }]);
    let data = json!({ "Организация_Key": NORTH, "Склад_Key": MAIN_WAREHOUSE, "Товары": lines(3) });
    let created = gateway.call("postObject", json!({ "name": SALE, "data": data }));
    let id = created["id"].as_str().unwrap();
    gateway.call(
        "setDocumentPosted",
        json!({ "name": SALE, "id": id, "posted": true }),
    );
    gateway.put(SALE, id, json!({ "Товары": lines(4) }));
    gateway.get(PARTNER, ALPHA);
    lose_a_change(&gateway, Fault::CutAfter);
    assert_eq!(tea(), before - 4.0);

    gateway.take_writes();
    let preview = gateway.undo(&[]);
    assert_eq!(actions(&preview), ["revert", "revert", "revert", "mark"]);
    assert!(gateway.take_writes().is_empty());
    assert_eq!(gateway.undo(&["--apply"]), preview);
    assert_eq!((tea(), region(&gateway, ALPHA)), (before, json!("Москва")));
    assert_eq!(gateway.base.get(SALES, id).unwrap()["DeletionMark"], true);
    assert!(
        gateway
            .take_writes()
            .iter()
            .all(|request| request.method != "DELETE")
    );
    assert!(gateway.undo(&[]).is_empty());
}

#[test]
fn undo_leaves_what_was_changed_since_but_not_what_was_only_saved_again() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for key in [ALPHA, BETA] {
        gateway.put(PARTNER, key, json!({ "Регион": "Тверь" }));
    }
    gateway.base.put(PARTNERS, json!({ "Ref_Key": ALPHA }));
    gateway
        .base
        .put(PARTNERS, json!({ "Ref_Key": BETA, "КредитныйЛимит": 1 }));
    let rows = gateway.undo(&["--apply"]);
    assert_eq!(actions(&rows), ["skip", "revert"]);
    assert!(reason(&rows).contains("Another program"));
    assert_eq!(
        [ALPHA, BETA].map(|key| region(&gateway, key)),
        ["Москва", "Тверь"]
    );
}

#[test]
fn the_found_state_is_stored_before_the_write_is_sent() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let hold = gateway.base.hold(PATCH);
    std::thread::scope(|scope| {
        scope.spawn(|| gateway.put(PARTNER, ALPHA, json!({ "Регион": "Тверь" })));
        eventually("the PATCH", || hold.is_reached().then_some(()));
        let history = gateway.history(PARTNER, ALPHA);
        let rows = gateway.undo(&["--apply"]);
        drop(hold);
        assert_eq!(history, ["initial"]);
        assert!(reason(&rows).contains("still running"));
    });
}

#[test]
fn nothing_is_sent_if_the_found_state_cannot_be_stored() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let refusal = "CREATE TRIGGER full BEFORE INSERT ON routegate_history
        BEGIN SELECT RAISE(FAIL, 'the disk is full'); END";
    gateway.server.state().execute_batch(refusal).unwrap();
    let change = json!({ "Регион": "Тверь" });
    gateway
        .put(PARTNER, ALPHA, change.clone())
        .fails(503, "SOURCE_UNAVAILABLE");
    assert!(gateway.take_writes().is_empty());

    // If only the write's own version cannot be stored, the answer says that the write stands.
    let drop_refusal = || {
        gateway
            .server
            .state()
            .execute_batch("DROP TRIGGER full")
            .unwrap()
    };
    drop_refusal();
    gateway.get(PARTNER, ALPHA);
    gateway.server.state().execute_batch(refusal).unwrap();
    let message = gateway
        .put(PARTNER, ALPHA, change)
        .fails(503, "SOURCE_UNAVAILABLE");
    assert!(message.contains("Done: saving its changes."), "{message}");
    drop_refusal();
    end_running_writes(&gateway);
    assert_eq!(actions(&gateway.undo(&["--apply"])), ["revert"]);
}

/// Has the effect of waiting until the locks have run out.
fn end_running_writes(gateway: &Gateway) {
    let statement = "UPDATE routegate_open_writes SET running_until = time";
    assert_eq!(gateway.server.state().execute(statement, []), Ok(1));
}

#[test]
fn a_write_whose_gateway_was_killed_is_undone() {
    let mut gateway = Gateway::open(ALL_OBJECTS);
    let hold = gateway.base.hold(PATCH + 1);
    let body = json!({ "name": SALE, "id": NORTH_SALE, "mark": true }).to_string();
    let _call = begin(&gateway, "setDeletionMark", &body);
    eventually("the read after Unpost", || hold.is_reached().then_some(()));
    gateway.server.process.kill().unwrap();
    drop(hold);
    let is_posted =
        |gateway: &Gateway| gateway.base.get(SALES, NORTH_SALE).unwrap()["Posted"].take();
    assert_eq!(is_posted(&gateway), false);
    assert_eq!(gateway.server.journal(&[])[0]["write_outcome"], "unknown");

    end_running_writes(&gateway);
    assert_eq!(actions(&gateway.undo(&["--apply"])), ["revert"]);
    assert_eq!(is_posted(&gateway), true);
}

fn begin(gateway: &Gateway, tool: &str, body: &str) -> std::net::TcpStream {
    let headers = format!(
        "Content-Type: application/json\r\nContent-Length: {}\r\n",
        body.len()
    );
    let request = format!("POST /data/{tool}");
    gateway
        .server
        .begin_request("north", &request, &headers, body)
}

#[test]
fn a_write_goes_on_when_its_caller_leaves() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let hold = gateway.base.hold(PATCH);
    let lines = json!([{ "Номенклатура_Key": TEA, "Количество": 7 }]);
    let body = json!({ "name": SALE, "id": NORTH_SALE, "data": { "Товары": lines } });
    let call = begin(&gateway, "putObject", &body.to_string());
    eventually("the PATCH", || hold.is_reached().then_some(()));
    drop(call);
    gateway.server.wait_for_log("putObject");
    drop(hold);
    eventually("the version", || {
        (gateway.history(SALE, NORTH_SALE).len() == 2).then_some(())
    });
    assert_eq!(
        gateway.base.movements(STOCK, NORTH_SALE)[0]["Количество"],
        7
    );
}

#[test]
fn a_write_that_arrives_after_its_timeout_gets_its_version() {
    let limits = "routes: { POST /data/putObject: { limits: { timeout: 2s } } }";
    let gateway = Gateway::over(trade::start(), &(map(ALL_OBJECTS) + limits));
    let hold = gateway.base.hold(PATCH);
    let response = gateway.put(PARTNER, ALPHA, json!({ "Регион": "Тверь" }));
    assert!(
        response
            .fails(504, "TIMEOUT")
            .contains("Not known to be done")
    );
    assert!(reason(&gateway.undo(&["--apply"])).contains("may yet arrive"));
    drop(hold);
    eventually("the PATCH", || {
        (region(&gateway, ALPHA) == "Тверь").then_some(())
    });
    assert_eq!(gateway.history(PARTNER, ALPHA), ["initial", "putObject"]);
}

#[test]
fn a_lost_write_is_not_undone_together_with_later_work() {
    let gateway = Gateway::open(ALL_OBJECTS);
    lose_a_change(&gateway, Fault::CutAfter);
    gateway
        .base
        .put(PARTNERS, json!({ "Ref_Key": ALPHA, "КредитныйЛимит": 1 }));
    for _ in 0..2 {
        let rows = gateway.undo(&["--apply"]);
        assert_eq!(
            (actions(&rows), &rows[0]["id"]),
            (vec!["skip"], &json!(ALPHA))
        );
        assert!(reason(&rows).contains("take it back by hand"));
    }
    assert_eq!(region(&gateway, ALPHA), "Тверь");
}

#[test]
fn another_programs_change_before_the_read_back_is_not_undone() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let change = json!({ "Ref_Key": ALPHA, "КредитныйЛимит": 1 });
    gateway
        .base
        .before(PATCH + 1, move |base| base.put(PARTNERS, change.clone()));
    let written = gateway
        .put(PARTNER, ALPHA, json!({ "Регион": "Тверь" }))
        .json();
    assert_eq!(
        (&written["version"], &written["data"]["КредитныйЛимит"]),
        (&json!(3), &json!(1))
    );
    assert_eq!(
        gateway.history(PARTNER, ALPHA),
        ["initial", "putObject", "external"]
    );
    assert_eq!(actions(&gateway.undo(&["--apply"])), ["skip"]);
}

#[test]
fn another_programs_change_is_not_taken_for_a_lost_write() {
    let gateway = Gateway::open(ALL_OBJECTS);
    for (lost, set, name, key, field, step) in [
        (PATCH, PARTNERS, PARTNER, ALPHA, "Регион", "update"),
        (PATCH + 2, SALES, SALE, NORTH_SALE, "Комментарий", "repost"),
    ] {
        let change = json!({ "Ref_Key": key, field: "Омск" });
        gateway.base.fail(lost, Fault::CutBefore);
        gateway
            .base
            .before(lost + 1, move |base| base.put(set, change.clone()));
        let response = gateway.put(name, key, json!({ field: "Тверь" }));
        assert_eq!(
            response.json()["error"]["details"]["unknown"],
            json!([step])
        );
    }
    assert!(
        actions(&gateway.undo(&["--apply"]))
            .iter()
            .all(|action| *action == "skip")
    );
}

#[test]
fn the_start_of_a_lost_value_may_be_another_persons() {
    let gateway = Gateway::open(ALL_OBJECTS);
    lose_a_change(&gateway, Fault::CutBefore);
    gateway
        .base
        .put(PARTNERS, json!({ "Ref_Key": ALPHA, "Регион": "Твер" }));
    assert_eq!(actions(&gateway.undo(&["--apply"])), ["skip"]);
}

#[test]
fn a_lost_write_does_not_keep_its_object_locked() {
    let gateway = Gateway::open(ALL_OBJECTS);
    lose_a_change(&gateway, Fault::CutBefore);
    assert_eq!(
        gateway
            .put(PARTNER, ALPHA, json!({ "Регион": "Омск" }))
            .status,
        200
    );
    // The first request may still arrive, so it is not forgotten.
    assert_eq!(actions(&gateway.undo(&[])), ["revert", "skip"]);
}

#[test]
fn what_was_stored_in_format_5_is_undone() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let rows = own_file("tests/state/history_5.sql");
    gateway.server.state().execute_batch(&rows).unwrap();
    gateway
        .base
        .put(PARTNERS, json!({ "Ref_Key": ALPHA, "Регион": "Тверь" }));
    let undone = gateway.undo_since("2025-01-01", &["--apply"]);
    assert_eq!(actions(&undone), ["revert", "revert"]);
    assert_eq!(region(&gateway, ALPHA), "Москва");
}
