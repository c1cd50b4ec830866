//! Tests the calls that a handler takes back.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::{Desk, MAP, NO_ANSWER, assert_skipped, column};
use crate::support::{Database, Engine, eventually, own_file};

const DELETE: &str = "/tickets/7?by=agent&pin=none";
const NONE: [&str; 0] = [];

fn with_ticket() -> (Desk, String) {
    let desk = Desk::open();
    let id = desk.write("/tickets", json!({}));
    (desk, id)
}

#[test]
fn the_handler_sees_the_calls_arguments_result_and_caller() {
    let desk = Desk::open();
    let id = desk.write("/tickets", json!({ "pin": "4711" }));
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.deletes(), ["/tickets/7?by=agent&pin=4711"]);
}

#[test]
fn a_preview_shows_the_request_and_sends_nothing() {
    let (desk, id) = with_ticket();
    let run = desk.server.run(&["undo", "--call", &id]);
    assert_eq!(
        (run.status, run.stdout.contains(DELETE)),
        (0, true),
        "{}",
        run.stdout
    );
    assert_eq!(desk.deletes(), NONE);
}

#[test]
fn a_call_is_undone_with_no_journal_and_no_data_section_after_a_crash() {
    let map = &MAP[..MAP.find("\ndata:").unwrap()];
    let mut desk = Desk::with(
        Engine::Sqlite,
        &format!("{map}\njournal: {{ enabled: false }}"),
    );
    desk.write("/tickets", json!({}));
    desk.server.process.kill().unwrap();
    assert_eq!(desk.undo_agent(&["--apply"]).status, 0);
    assert_eq!(desk.deletes(), [DELETE]);
}

#[test]
fn a_call_whose_outcome_is_unknown_is_listed_for_a_person() {
    let map = MAP.replace(
        "http: { source: help, path: /tickets }\n    respond",
        "http: { source: help, path: /tickets, method: DELETE }\n    respond",
    );
    let desk = Desk::with(
        Engine::Sqlite,
        &format!("{map}journal: {{ enabled: false }}"),
    );
    desk.delete_status.store(500, Relaxed);
    desk.server.bearer("agent").post("/tickets", json!({}));
    desk.deletes();
    let report = desk.undo_agent(&["--apply"]).json();
    assert_eq!(column(&report, "write_outcome"), json!(["unknown"]));
    assert_eq!(desk.deletes(), NONE);
}

#[test]
fn a_record_that_is_missing_or_edited_is_never_guessed() {
    for (damage, reason) in [
        ("DELETE FROM routegate_undo_records", "is missing"),
        (
            "UPDATE routegate_undo_records SET data = replace(data, '1:', '1:AAAA')",
            "cannot be read",
        ),
        (
            "UPDATE routegate_undo_records SET format = 2",
            "upgrade routegate",
        ),
    ] {
        let (desk, id) = with_ticket();
        desk.server.state().execute_batch(damage).unwrap();
        assert_skipped(desk.undo_call(&id), reason);
        assert_eq!(column(&desk.undo_agent(&[]).json(), "call"), json!([id]));
        assert_eq!(desk.deletes(), NONE);
    }
}

#[test]
fn a_call_that_is_too_large_to_record_is_listed() {
    let desk = Desk::with(
        Engine::Sqlite,
        &format!("{MAP}limits: {{ max_body: 16MiB }}"),
    );
    let id = desk.write("/tickets", json!({ "pin": "x".repeat(9 << 20) }));
    assert_skipped(desk.undo_call(&id), "is missing");
}

#[test]
fn undos_at_the_same_time_run_the_handler_once() {
    let (desk, id) = with_ticket();
    let undo = || {
        let values = json!({ "call": id, "apply": true });
        desk.console("owner", "undo", values).json()["rows"][0]["action"] == "revert"
    };
    let undone = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(undo)).collect();
        let results = threads.into_iter().map(|thread| thread.join().unwrap());
        results.filter(|is_undone| *is_undone).count()
    });
    assert_eq!((undone, desk.deletes().len()), (1, 1));
}

#[test]
fn an_undo_that_was_killed_is_not_run_again() {
    let (desk, id) = with_ticket();
    desk.delete_status.store(NO_ANSWER, Relaxed);
    let mut command = desk.server.command(&["undo", "--call", &id, "--apply"]);
    let mut undo = command.spawn().unwrap();
    eventually("the request", || desk.deletes().pop());
    undo.kill().unwrap();
    undo.wait().unwrap();
    desk.delete_status.store(200, Relaxed);
    assert_skipped(desk.undo_call(&id), "may have been made");
    assert_eq!(desk.deletes(), NONE);
}

#[test]
fn an_undo_with_an_unknown_outcome_says_so_and_is_not_run_again() {
    let (desk, id) = with_ticket();
    desk.delete_status.store(500, Relaxed);
    assert_eq!(desk.undo_call(&id).1["failed"], "unknown");
    let record = desk.server.journal(&["--user", "local"]).pop().unwrap();
    assert_eq!(record["write_outcome"], "unknown");
    desk.delete_status.store(200, Relaxed);
    assert_skipped(desk.undo_call(&id), "may have been made");
    assert_eq!(desk.deletes(), [DELETE]);
}

#[test]
fn an_undo_that_was_refused_can_be_tried_again() {
    let (desk, id) = with_ticket();
    desk.delete_status.store(409, Relaxed);
    assert_skipped(desk.undo_call(&id), "CONFLICT");
    let record = desk.server.journal(&["--user", "local"]).pop().unwrap();
    assert_eq!(record["write_outcome"], "not_made");
    desk.delete_status.store(200, Relaxed);
    assert_eq!(desk.undo_call(&id).0, 0);
}

#[test]
fn a_call_is_skipped_if_its_route_no_longer_means_the_same() {
    let desk = Desk::open();
    let id = desk.write("/tickets", json!({ "pin": "4711" }));
    let handler = "path: /tickets }\n    respond";
    let undo = &MAP[MAP.find("    undo:").unwrap()..MAP.find("  POST /sales").unwrap()];
    for (old, new, reason) in [
        ("POST /tickets:", "POST /cases:", "no longer has"),
        (undo, "", "no longer has"),
        (handler, "path: /cases }\n    respond", "has changed"),
        ("${HELP}", "${HELP}/v2", "has changed"),
        (
            "pin: { type: string,",
            "pin: { type: integer,",
            "has changed",
        ),
    ] {
        desk.edit_map(old, new);
        assert_skipped(desk.undo_call(&id), reason);
    }
    assert_eq!(desk.deletes(), NONE);
}

#[test]
fn a_corrected_undo_handler_takes_back_an_earlier_call() {
    let (desk, id) = with_ticket();
    desk.edit_map("\"/tickets/{{", "\"/closed/{{");
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.deletes(), ["/closed/7?by=agent&pin=none"]);
}

#[test]
fn a_secret_argument_is_neither_shown_nor_stored_as_text() {
    let desk = Desk::open();
    let id = desk.write("/tickets", json!({ "pin": "open-sesame" }));
    let mut texts = vec![desk.undo(&["--call", &id]).stdout];
    for status in [409, 500] {
        desk.delete_status.store(status, Relaxed);
        let run = desk.undo(&["--call", &id, "--apply"]);
        texts.extend([run.stdout, run.stderr]);
    }
    texts.push(desk.server.log());
    for file in std::fs::read_dir(desk.server.path(".routegate")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        texts.push(String::from_utf8_lossy(&bytes).into());
    }
    assert_eq!(desk.deletes().len(), 2);
    assert_eq!(texts.iter().position(|text| text.contains("sesame")), None);
}

#[test]
fn an_undo_expires_the_cache_of_each_source_that_it_writes() {
    let desk = Desk::open();
    desk.write("/tickets", json!({}));
    desk.write("/sales", json!({ "count": 2 }));
    let agent = desk.server.bearer("agent");
    let read = || {
        desk.help.take();
        agent.get("/tickets");
        (
            desk.help.take().len(),
            agent.get("/stock").json()["stock"].clone(),
        )
    };
    read();
    assert_eq!(read(), (0, json!(8)));
    let values = json!({ "user": "agent", "since": "1h", "apply": true });
    desk.console("owner", "undo", values);
    assert_eq!(read(), (1, json!(10)));
}

#[test]
fn a_record_is_removed_after_the_time_that_the_journal_keeps() {
    let map = format!("{MAP}journal: {{ enabled: false, keep: 2s }}");
    let desk = Desk::with(Engine::Sqlite, &map);
    desk.write("/tickets", json!({}));
    let count = || -> i64 {
        let query = "SELECT count(*) FROM routegate_undo_records";
        let state = desk.server.state();
        state.query_row(query, [], |row| row.get(0)).unwrap()
    };
    eventually("the removal", || (count() == 0).then_some(()));
}

#[test]
fn a_record_of_format_1_is_undone() {
    let mut desk = Desk::open();
    // A server would remove records that are so old.
    desk.server.process.kill().unwrap();
    desk.undo_agent(&[]);
    let rows = own_file("tests/state/undo_records_1.sql");
    desk.server.state().execute_batch(&rows).unwrap();
    let flags = ["--user", "agent", "--since", "2026-01-01", "--apply"];
    assert_eq!(
        column(&desk.undo(&flags).json(), "action"),
        json!(["revert", "revert"])
    );
    assert_eq!(desk.deletes(), ["/tickets/7?by=agent&pin=4711"]);
    assert_eq!(desk.stock(), ["12", "10"]);
}

#[test]
fn a_record_under_another_key_is_reported_and_kept() {
    let desk = Desk::with(
        Engine::Sqlite,
        &format!("{MAP}state: {{ key: '${{KEY:-}}' }}\n"),
    );
    let id = desk.write("/tickets", json!({ "pin": "4711" }));
    let other = desk.server.clone().env("KEY", &"k".repeat(32));
    let printed = other.run(&["undo", "--call", &id, "--apply"]).stdout;
    assert!(printed.contains("another `state.key`"), "{printed}");
    assert_eq!(desk.undo_call(&id).0, 0);
}

#[test]
fn a_handler_of_several_steps_sees_the_steps_of_its_call() {
    let route = "routes:
  POST /returns:
    groups: [STAFF]
    steps:
      - { id: was, sql: { source: db, result: row, query: SELECT stock FROM goods WHERE id = 1 } }
      - sql: { source: db, query: UPDATE goods SET stock = 0 WHERE id = 1 }
      - { id: ticket, http: { source: help, method: POST, path: /tickets } }
    undo:
      steps:
        - sql: { source: db, query: 'UPDATE goods SET stock = :was.stock WHERE id = 1' }
        - http: { source: help, method: DELETE, path: '/tickets/{{ steps.ticket.id }}' }
";
    let desk = Desk::with(Engine::Sqlite, &MAP.replace("routes:\n", route));
    let id = desk.write("/returns", json!({}));
    desk.delete_status.store(409, Relaxed);
    assert_skipped(desk.undo_call(&id), "CONFLICT");
    assert_eq!(desk.stock(), ["0", "10"]);
    desk.delete_status.store(200, Relaxed);
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
    assert_eq!(desk.deletes(), ["/tickets/7"; 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_state_on_a_server_keeps_the_record_for_every_replica() {
    let state = Database::new(Engine::Postgres, "");
    let map = format!("{MAP}state: {{ postgres: '{}' }}", state.address());
    let desk = Desk::with(Engine::Sqlite, &map);
    let ids = [desk.put(1, 3), desk.write("/tickets", json!({}))];
    for id in ids {
        assert_eq!(desk.undo_call(&id).0, 0);
        assert_skipped(desk.undo_call(&id), "already been undone");
    }
    assert_eq!(desk.deletes(), [DELETE]);
}

const BY_LOCATION: &str = r#"undo: { http: { source: help, method: DELETE,
    path: "/tickets/{{ response.headers.location | split('/') | last }}" } }"#;

#[test]
fn the_handler_of_an_http_route_sees_the_calls_response() {
    let keys = format!("http: {{ source: help, path: /located }}, {BY_LOCATION}");
    let desk = Desk::with_route(Engine::Sqlite, &keys);
    let id = super::id_of(&desk.server.bearer("agent").post("/it", json!({})));
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.deletes(), ["/tickets/9"]);
}

#[test]
fn lint_knows_which_undo_handlers_see_a_response() {
    for (handler, warns) in [
        ("http: { source: help, path: /located }", false),
        (
            "sql: { source: db, query: DELETE FROM goods WHERE id = 2 }",
            true,
        ),
    ] {
        let desk = Desk::with_route(Engine::Sqlite, &format!("{handler}, {BY_LOCATION}"));
        let run = desk.server.run(&["lint"]);
        let text = run.stdout + &run.stderr;
        assert_eq!(text.contains("an undo handler sees"), warns, "{text}");
    }
}
