//! A body counts from its first byte, and by what it will take once it is parsed.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use super::*;
use crate::support::{Mock, Usage, respond, status_of};

fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count - 1))
}

fn begin_body(server: &Server, token: &str, length: usize) -> TcpStream {
    let headers = format!("Content-Length: {length}\r\n");
    server.begin_request(token, "POST /count", &headers, "{")
}

#[test]
fn tiny_values_are_refused_before_they_are_parsed_in_every_form() {
    let server = project("", "").serve();
    let caller = server.bearer("greedy");
    let as_form = caller.header("Content-Type", "application/x-www-form-urlencoded");
    let items = zeros(MIB);
    let call = |arguments: &str| {
        let params = format!(r#"{{"name":"count","arguments":{arguments}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
    };
    let [as_list, as_text] = [
        format!(r#"{{"items":{items}}}"#),
        format!(r#"{{"items":"{items}"}}"#),
    ];
    let before = server.process.peak_data_mib();
    let responses = [
        caller.send("POST", "/count", &as_list),
        caller.send("POST", "/count", &as_text),
        as_form.send("POST", "/count", format!("items={items}")),
        as_form.send("POST", "/count", "items=0&".repeat(MIB / 4)),
        caller.send("POST", "/mcp", call(&as_list)),
        caller.send("POST", "/mcp", call(&as_text)),
        caller.send("POST", "/mcp", &items),
    ];
    for (index, response) in responses.iter().enumerate() {
        let text = &response.text;
        assert!(text.contains("TOO_LARGE"), "{index}: {text}");
        assert!(text.contains("`limits.memory`"), "{index}: {text}");
    }
    // Parsed, each of them would take 72 MiB.
    assert!(server.process.peak_data_mib() - before < 48.0);
    assert_eq!(used(&server), 0);
}

#[test]
fn the_largest_body_of_tiny_values_fits_the_default_budget() {
    let project = with_limits("");
    let count = 2 * MIB - 8;
    let body = format!(r#"{{"items":{}}}"#, zeros(count));
    let response = project
        .serve()
        .bearer("greedy")
        .send("POST", "/count", body);
    assert_eq!(response.json(), json!({ "items": count }));
}

#[test]
fn bodies_that_are_arriving_use_up_only_their_callers_share() {
    let server = project("", "").serve();
    let arriving = [0; 4].map(|_| begin_body(&server, "greedy", 3 * MIB));
    eventually("the bodies to count", || {
        (used(&server) > SHARE - MIB).then_some(())
    });
    assert_eq!(status_of(&begin_body(&server, "greedy", MIB)), 429);
    assert_eq!(status_of(&begin_body(&server, "other", 4 * MIB)), 503);
    let text = json!({ "text": "x".repeat(MIB) });
    assert_eq!(server.bearer("other").post("/count", text).status, 200);
    drop(arriving);
    wait_until_all_is_free(&server);
}

#[test]
fn a_body_in_chunks_counts_as_it_arrives() {
    let server = project("", "").serve();
    let chunk = format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB));
    let headers = "Transfer-Encoding: chunked\r\n";
    let mut stream = server.begin_request("greedy", "POST /count", headers, &chunk);
    eventually("the chunk to count", || {
        (used(&server) > MIB / 2).then_some(())
    });
    stream.write_all(b"2\r\n{}\r\n0\r\n\r\n").unwrap();
    assert_eq!(status_of(&stream), 200);
    wait_until_all_is_free(&server);
}

#[test]
fn a_large_call_is_recorded_and_repeated_as_a_small_one_is() {
    let route = "POST /notes:
    <<: *tool
    mcp: { code: note, description: Add a note }
    limits: { rate: 4/h }
    params: { text: { type: string, required: true } }
    sql: { query: 'INSERT INTO notes (text) VALUES (:text)' }";
    let server = project("", route).serve();
    let caller = server.bearer("greedy").header("Idempotency-Key", "once");
    let note = json!({ "text": "x".repeat(MIB / 4) });
    let mut with_progress = tool_call(1, "note", note.clone());
    with_progress["params"]["_meta"] = json!({ "progressToken": 1 });
    let responses = [
        caller.post("/notes", note.clone()),
        caller.post("/notes", note.clone()),
        caller.post("/mcp", tool_call(1, "note", note.clone())),
        caller.post("/mcp", with_progress),
        caller.post("/mcp", tool_call(1, "note", note)),
    ];
    assert_eq!(server.count("notes"), 4);
    assert!(responses[4].header("retry-after").is_some());
    let records = server.wait_for_journal(5);
    assert_eq!(records.len(), 5);
    for (response, outcome) in responses
        .iter()
        .zip(["ok", "ok", "ok", "ok", "RATE_LIMITED"])
    {
        let id = response.header("x-request-id").unwrap();
        let record = records.iter().find(|it| it["id"] == id).unwrap();
        let fields = ["user", "address", "event", "outcome"].map(|it| record[it].as_str().unwrap());
        assert_eq!(fields, ["greedy", "127.0.0.1", "note", outcome]);
    }
}

#[test]
fn one_user_can_have_eight_ordinary_uploads_under_way() {
    static ARRIVED: std::sync::Barrier = std::sync::Barrier::new(8);
    let upstream = Mock::new(|_, socket| {
        ARRIVED.wait();
        respond(socket, 200, "", "")
    });
    let source = format!("api: {{ http: 'http://{}' }}", upstream.address);
    let route = "POST /rows: { <<: *tool, params: { rows: { type: array, items: {} } }, http: {} }";
    let project = project(&source, route);
    let map = project.read("routes.yaml").replace("memory: 16MiB", "");
    let server = project.with("routes.yaml", map).serve();
    let rows = vec![json!({ "id": 12345, "name": "abc", "n": 1 }); 30_000];
    let body = json!({ "rows": rows }).to_string();
    let uploads = [0; 8].map(|_| send_unread(&server, "greedy", "POST /rows", &body));
    assert_eq!(uploads.each_ref().map(status_of), [200; 8]);
}

#[test]
fn a_large_call_ends_when_its_caller_leaves() {
    let upstream = Mock::new(|_, socket| {
        socket.read(&mut [0]).map(drop)?;
        respond(socket, 200, "", "")
    });
    let source = format!("api: {{ http: 'http://{}' }}", upstream.address);
    let route =
        "POST /slow: { <<: *tool, read_only: true, params: { text: { type: string } }, http: {} }";
    let server = project(&source, route).serve();
    let body = json!({ "text": "x".repeat(MIB) }).to_string();
    let stream = send_unread(&server, "greedy", "POST /slow", &body);
    eventually("the upstream to be asked", || upstream.take().pop());
    drop(stream);
    assert_eq!(server.wait_for_journal(1)[0]["outcome"], "ABANDONED");
    wait_until_all_is_free(&server);
}
