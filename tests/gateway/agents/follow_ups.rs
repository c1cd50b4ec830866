//! Tests that answers and cancellations reach their calls over HTTP, and in their order.

use serde_json::json;

use super::long_calls::{SlowService, cancel, cancellation, was_cancelled};
use super::sessions::{Session, no, outcome, replicas, response_to, serve, yes};
use super::{MAP, logged_writes};
use crate::support::{Engine, EventStream};

#[track_caller]
fn assert_form_is_cancelled(mut stream: EventStream) {
    let last = std::iter::from_fn(|| stream.next_event()).last().unwrap();
    assert_eq!(last["error"]["code"], -32800, "{last}");
}

fn a_later_yes_overtakes_no_refusal_and_no_cancellation(engine: Engine) {
    let ([one, two], _state) = replicas(engine, MAP);
    let session = Session::open(&one, "anna");
    for (first, second) in [(&two, &one), (&two, &two), (&one, &two)] {
        let (stream, question) = session.ask(&one);
        session.answer(first, &question, no());
        session.answer(second, &question, yes());
        outcome(stream).fails_with("declined");

        let (stream, question) = session.ask(&one);
        cancel(&session.client(first));
        session.answer(second, &question, yes());
        assert_form_is_cancelled(stream);
    }
    assert_eq!(logged_writes(&one), [""; 0]);
}

fn a_cancellation_ends_every_call_with_its_id(engine: Engine) {
    let ([one, two], _state) = replicas(engine, MAP);
    let session = Session::open(&one, "anna");
    let calls = [&one, &one, &two, &two].map(|server| session.ask(server).0);
    cancel(&session.client(&one));
    calls.into_iter().for_each(assert_form_is_cancelled);
}

on_both_engines!(
    a_later_yes_overtakes_no_refusal_and_no_cancellation,
    a_cancellation_ends_every_call_with_its_id
);

#[test]
fn the_endpoints_limits_stop_no_answer() {
    let limits = "  POST /mcp: { limits: { concurrent: 1, rate: 11/h } }";
    let server = serve(&format!("{MAP}{limits}"));
    let session = Session::open(&server, "anna");
    // With the handshake, these calls use up the rate.
    let calls: Vec<_> = (0..10).map(|_| session.ask(&server)).collect();
    assert_eq!(session.client(&server).rpc("ping", json!({})).status, 429);
    for (_, question) in &calls {
        session.answer(&server, question, yes());
    }
    for (stream, _) in calls {
        outcome(stream).json();
    }
    assert_eq!(logged_writes(&server).len(), 10);
}

#[test]
fn only_a_small_body_of_follow_ups_passes_a_full_endpoint() {
    let service = SlowService::start();
    let server = serve(&(service.map() + "  POST /mcp: { limits: { concurrent: 1 } }"));
    let session = Session::open(&server, "anna");
    let call = session.begin(&server, "tools/call", json!({ "name": "read" }));
    service.wait_for_request();
    let ping = json!({ "jsonrpc": "2.0", "id": 2, "method": "ping" });
    let mut large = cancellation();
    large["params"]["reason"] = "x".repeat(66 << 10).into();
    for refused in [json!([cancellation(), ping]), ping, json!([]), large] {
        assert_eq!(session.client(&server).post("/mcp", refused).status, 429);
    }
    cancel(&session.client(&server));
    assert!(was_cancelled(call));
}

#[test]
fn a_confirmed_call_waits_for_its_turn() {
    let service = SlowService::start();
    let server = serve(&(service.map() + "limits: { concurrent: 1 }"));
    let session = Session::open(&server, "anna");
    let (stream, question) = session.ask(&server);
    let _running = session.begin(&server, "tools/call", json!({ "name": "read" }));
    service.wait_for_request();
    session.answer(&server, &question, yes());
    server.wait_for_journal(1);
    assert_eq!(logged_writes(&server), [""; 0]);
    service.release();
    outcome(stream).json();
    assert_eq!(logged_writes(&server), ["cancelled 7"]);
}

#[test]
fn a_call_that_waits_for_its_turn_is_checked_under_the_map_of_that_moment() {
    let service = SlowService::start();
    let map = service.map() + "limits: { concurrent: 1 }";
    let server = serve(&map);
    let session = Session::open(&server, "anna");
    let (stream, question) = session.ask(&server);
    let _running = session.begin(&server, "tools/call", json!({ "name": "read" }));
    service.wait_for_request();
    session.answer(&server, &question, yes());
    let served = server.read("routes.yaml");
    server.reload_map(&served.replacen("read_only: false", "read_only: true", 1));
    service.release();
    outcome(stream).fails_with("read-only mode is on");
    assert_eq!(logged_writes(&server), [""; 0]);
}

#[test]
fn a_call_that_ends_while_it_waits_is_journalled_as_abandoned() {
    let server = serve(MAP);
    let session = Session::open(&server, "anna");
    let (stream, _) = session.ask(&server);
    cancel(&session.client(&server));
    assert_form_is_cancelled(stream);
    drop(session.ask(&server));
    let records = server.wait_for_journal(4);
    let abandoned = records.iter().filter(|it| it["outcome"] == "ABANDONED");
    let calls: Vec<_> = abandoned
        .map(|it| json!([it["user"], it["event"]]))
        .collect();
    assert_eq!(calls, vec![json!(["anna", "cancel_order"]); 2]);
}

#[test]
fn a_batch_can_answer_and_cancel() {
    let server = serve(MAP);
    let session = Session::open(&server, "anna");
    let send = |message| {
        session
            .client(&server)
            .post("/mcp", json!([message]))
            .status
    };
    let (stream, question) = session.ask(&server);
    assert_eq!(send(response_to(&question, yes())), 202);
    outcome(stream).json();

    let (stream, _) = session.ask(&server);
    assert_eq!(send(cancellation()), 202);
    assert_form_is_cancelled(stream);
}

#[test]
fn an_answer_with_no_session_is_refused_and_can_be_sent_again() {
    let server = serve(MAP);
    let session = Session::open(&server, "anna");
    let (stream, question) = session.ask(&server);
    let status = |message| server.bearer("anna").post("/mcp", message).status;
    let answer = response_to(&question, yes());
    assert_eq!(status(json!([answer])), 400);
    assert_eq!(status(answer.clone()), 400);
    assert_eq!(status(response_to(&json!({ "id": 5 }), yes())), 202);
    session.answer(&server, &question, yes());
    outcome(stream).json();

    server.reload_map(MAP);
    assert_eq!(status(answer), 202);
}

#[test]
fn a_reload_that_turns_sessions_off_ends_the_waiting_calls() {
    let server = serve(MAP);
    let (mut stream, _) = Session::open(&server, "anna").ask(&server);
    server.reload_map(MAP);
    assert_eq!(stream.next_method(), "notifications/cancelled");
    outcome(stream).fails_with("Nothing was run");
}
