//! Tests reading a journal that has more records than one query looks at.

use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use super::State;
use crate::support::Engine;

on_both_engines!(
    a_rare_comment_is_found_in_every_slice,
    large_records_are_printed_once_and_in_order,
);

fn a_rare_comment_is_found_in_every_slice(engine: Engine) {
    let state = State::new(engine, "");
    // Some of these are at the edges of slices, and share their time.
    let rare = [
        1, 9_999, 10_000, 10_001, 29_998, 29_999, 30_000, 30_001, 50_000,
    ];
    let listed = rare.map(|number| number.to_string()).join(",");
    let comment = format!("CASE WHEN i IN ({listed}) THEN 'Rare ' || i END");
    state.insert_records(50_000, &format!("0, NULL, {comment}, NULL"));
    let server = state.serve();
    let comments = |filter: Value| {
        let log = server
            .bearer("owner")
            .post("/data/getEventLog", filter)
            .json();
        let rows = log["rows"].as_array().unwrap().iter();
        rows.map(|row| row["comment"].clone()).collect::<Value>()
    };
    let all = rare.map(|number| format!("Rare {number}"));
    assert_eq!(comments(json!({ "comment": "rare" })), json!(all));
    let latest = json!({ "comment": "rare", "user": "agent", "limit": 6 });
    assert_eq!(comments(latest), json!(all[3..]));
    assert_eq!(comments(json!({ "comment": "absent" })), json!([]));
}

#[test]
fn undo_finds_a_write_behind_many_reads() {
    let state = State::new(Engine::Sqlite, "");
    let is_write = "CASE WHEN i IN (1, 20001, 45000) THEN";
    state.insert_records(
        45_000,
        &format!("{is_write} 1 ELSE 0 END, {is_write} 'made' END, NULL, NULL"),
    );
    state.serve();
    let rows = |flags: &[&str]| {
        let report = state.project.run(&[&["undo", "--json"], flags].concat());
        report.json()["rows"].as_array().unwrap().len()
    };
    assert_eq!(rows(&["--user", "agent", "--since", "1d"]), 3);
    assert_eq!(rows(&["--call", "id-1"]), 1);
}

fn large_records_are_printed_once_and_in_order(engine: Engine) {
    let state = State::new(engine, "");
    state.insert_records(50, &format!("0, NULL, NULL, '\"{}\"'", "x".repeat(100_000)));
    let records = state.project.journal(&[]);
    let ids: Vec<_> = records.iter().map(|record| &record["id"]).collect();
    let expected: Vec<_> = (1..=50).map(|number| format!("id-{number}")).collect();
    assert_eq!(json!(ids), json!(expected));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let state = State::new(Engine::Sqlite, "");
    state.insert_records(5000, "0, NULL, NULL, NULL");
    for flags in [&["journal"][..], &["journal", "--json", "--follow"]] {
        let mut command = state.project.command(flags);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut reader = command.spawn().unwrap();
        reader.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = reader.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}
