//! Tests that floods of refusals are counted in few records.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{State, calls};
use crate::support::{Engine, Server, eventually, own_file, signal};

on_both_engines!(
    a_flood_from_one_address_is_counted_in_few_records,
    activity_and_the_event_log_count_every_refusal,
    a_flood_from_many_addresses_is_counted_without_them,
    a_users_flood_of_limited_calls_is_counted,
    failed_writes_on_a_public_route_are_counted,
    a_stop_stores_the_counts,
    a_stored_counted_record_is_read,
);

/// A flood that crosses the end of a minute has ten whole records and a counted one in each.
const MAX_RECORDS_OF_A_KIND: usize = 22;

fn flood(server: &Server, count: usize) {
    let stranger = server.anonymous();
    for _ in 0..count {
        assert_eq!(stranger.get("/notes").status, 401);
    }
}

fn wait_for_calls(server: &Server, count: u64) -> Vec<Value> {
    let records = eventually("the counts", || {
        Some(server.journal(&[])).filter(|records| calls(records) >= count)
    });
    assert_eq!(calls(&records), count);
    records
}

fn a_flood_from_one_address_is_counted_in_few_records(engine: Engine) {
    let state = State::new(engine, "");
    let server = state.serve();
    let first = server.anonymous().get("/notes");
    flood(&server, 299);
    server.bearer("wrong").get("/rare");
    let records = wait_for_calls(&server, 301);
    assert!(records.len() <= MAX_RECORDS_OF_A_KIND + 1, "{records:?}");
    assert_eq!(records[0]["id"].as_str(), first.header("x-request-id"));
    assert_eq!(records.last().unwrap()["route"], "GET /rare");
}

fn activity_and_the_event_log_count_every_refusal(engine: Engine) {
    let state = State::new(engine, "");
    let server = state.serve();
    let owner = server.bearer("owner");
    for total in [50, 100] {
        flood(&server, 50);
        let of_route = json!({ "event": "GET /notes" });
        let activity = owner.post("/console/api/activity", of_route.clone()).json();
        let sums = &activity["by_event"][0];
        assert_eq!([&sums["calls"], &sums["refusals"]], [total; 2]);
        let log = owner.post("/data/getEventLog", of_route).json();
        assert_eq!(calls(log["rows"].as_array().unwrap()), total);
    }
}

fn a_flood_from_many_addresses_is_counted_without_them(engine: Engine) {
    let state = State::new(engine, "");
    let server = state.serve();
    let stranger = server.anonymous();
    for number in 0..1000 {
        let address = format!("2001:db8:{number:x}::1");
        stranger.header("X-Forwarded-For", &address).get("/notes");
    }
    let records = wait_for_calls(&server, 1000);
    assert!(records.len() < 600, "{}", records.len());
    assert_eq!(records[1]["address"], "2001:db8:1::1");
    let largest = records.iter().max_by_key(|record| record["count"].as_u64());
    let summary = ["address", "route", "outcome"].map(|field| &largest.unwrap()[field]);
    assert_eq!(json!(summary), json!([null, "GET /notes", "UNAUTHORIZED"]));
}

fn a_users_flood_of_limited_calls_is_counted(engine: Engine) {
    let state = State::new(engine, "");
    let server = state.serve();
    let agent = server.bearer("agent");
    for _ in 0..200 {
        agent.get("/rare");
    }
    let records = wait_for_calls(&server, 200);
    assert!(records.len() <= MAX_RECORDS_OF_A_KIND + 1, "{records:?}");
    assert_eq!(server.journal(&["--user", "agent"]), records);
}

fn failed_writes_on_a_public_route_are_counted(engine: Engine) {
    let state = State::new(engine, "");
    let server = state.serve();
    for _ in 0..40 {
        assert_eq!(server.anonymous().post("/open", json!({})).status, 409);
    }
    let records = wait_for_calls(&server, 40);
    assert!(records.len() <= MAX_RECORDS_OF_A_KIND, "{records:?}");
    assert_eq!(
        state.count("routegate_journal WHERE write_outcome <> 'not_made'"),
        0
    );
}

fn a_stop_stores_the_counts(engine: Engine) {
    let state = State::new(engine, "");
    let mut server = state.serve();
    flood(&server, 50);
    signal(&server.process, "-TERM");
    server.process.wait().unwrap();
    assert_eq!(calls(&server.journal(&[])), 50);
}

fn a_stored_counted_record_is_read(engine: Engine) {
    let state = State::new(engine, "journal: { keep: 36500d }");
    state.run(&own_file("tests/state/counted_1.sql"));
    let server = state.serve();
    assert_eq!(calls(&server.journal(&[])), 40);
    let period = json!({ "since": "2026-01-01", "event": "GET /notes" });
    let activity = server.bearer("owner").post("/console/api/activity", period);
    let sums = &activity.json()["by_event"][0];
    assert_eq!(
        ["calls", "mean", "slowest"].map(|sum| &sums[sum]),
        [40, 50, 90]
    );
}

#[test]
fn one_network_cannot_hide_the_details_of_other_refusals() {
    let state = State::new(Engine::Sqlite, "");
    let server = state.serve();
    let from = |address: &str| server.anonymous().header("X-Forwarded-For", address);
    for number in 0..700 {
        from(&format!("2001:db8::{number:x}")).get("/notes");
    }
    from("192.0.2.1").get("/rare");
    let records = wait_for_calls(&server, 701);
    let other = records
        .iter()
        .find(|it| it["route"] == "GET /rare")
        .unwrap();
    assert_eq!(
        [&other["address"], &other["comment"]],
        ["192.0.2.1", "Credentials are required."]
    );
}

#[test]
fn a_flood_loses_its_comments_before_its_address() {
    let state = State::new(Engine::Sqlite, "");
    let server = state.serve();
    for number in 0..200 {
        let unknown = json!({ format!("key{number}"): 1 });
        assert_eq!(server.anonymous().post("/echo", unknown).status, 400);
    }
    let records = wait_for_calls(&server, 200);
    let last = records.last().unwrap();
    assert_eq!(
        json!([last["address"], last["comment"]]),
        json!(["127.0.0.1", null])
    );
}

#[test]
fn follow_prints_each_counted_call_once() {
    let state = State::new(Engine::Sqlite, "");
    let server = state.serve();
    flood(&server, 30);
    let mut command = server.command(&["journal", "--follow", "--json"]);
    let mut follower = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut printed = Vec::new();
    for total in [30, 60, 90] {
        while calls(&printed) < total {
            printed.push(serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap());
        }
        assert_eq!(calls(&printed), total);
        flood(&server, 30);
    }
    follower.kill().and_then(|()| follower.wait()).unwrap();
}
