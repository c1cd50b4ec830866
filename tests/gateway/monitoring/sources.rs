//! Tests the metric `routegate_source_up`.

use std::net::TcpListener;

use serde_json::json;

use super::{NOTE, PING, crm, project};
use crate::servers::mock::MockServer;
use crate::support::{Mock, Server, eventually, free_port, respond};

const ECHO: &str = "  POST /echo: { <<: *tool, forward: { source: desk, tool: echo } }";

fn gauge(server: &Server, source: &str) -> u8 {
    let metrics = server.bearer("olga").get("/metrics").text;
    let start = format!("routegate_source_up{{source=\"{source}\"}} ");
    let value = metrics.lines().find_map(|line| line.strip_prefix(&start));
    value.unwrap().parse().unwrap()
}

fn wait_for(server: &Server, source: &str, value: u8) {
    eventually(source, || (gauge(server, source) == value).then_some(()));
}

#[test]
fn a_service_and_a_server_go_down_and_up_without_a_request() {
    let port = free_port();
    let url = format!("'http://127.0.0.1:{port}'");
    let sources = format!("crm: {{ http: {url}, rate: 1/h }}\n  desk: {{ mcp: {url} }}");
    let server = project(&sources, PING).serve();
    let wait_for_both = |value| ["crm", "desk"].map(|name| wait_for(&server, name, value));
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    wait_for_both(1);
    drop(listener);
    wait_for_both(0);
    let mock = Mock::at(port, None, |_, socket| respond(socket, 200, "", ""));
    wait_for_both(1);
    assert_eq!(mock.take().len(), 0);
    assert_eq!(server.bearer("agent").get("/ping").status, 200);
}

#[test]
fn a_database_is_down_while_its_file_is_away() {
    let server = project("", NOTE).serve();
    assert_eq!(gauge(&server, "db"), 1);
    std::fs::rename(server.path("data.db"), server.path("away.db")).unwrap();
    wait_for(&server, "db", 0);
    server.wait_for_log("the source `db` is down: ");
    std::fs::rename(server.path("away.db"), server.path("data.db")).unwrap();
    wait_for(&server, "db", 1);
}

#[test]
fn no_source_is_checked_until_an_admin_asks() {
    let mock = Mock::always_ok();
    let server = project(&crm(&mock, ""), PING).serve();
    server.anonymous().get("/ready");
    server.bearer("agent").get("/ready");
    server.bearer("agent").get("/metrics");
    server.bearer("agent").get("/ping");
    assert_eq!(mock.total_connections(), 1);
}

#[test]
fn a_source_that_hangs_is_down_and_the_others_are_reported() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!(
        "crm: {{ http: 'https://{}' }}",
        silent.local_addr().unwrap()
    );
    let server = project(&source, PING).serve();
    assert_eq!(["crm", "db"].map(|name| gauge(&server, name)), [0, 1]);
}

#[test]
fn a_source_is_down_while_a_call_waits_for_its_only_connection() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let source = format!("crm: {{ http: 'https://{address}', connections: 1 }}");
    let server = project(&source, PING).serve();
    let agent = server.bearer("agent");
    let call = std::thread::spawn(move || agent.get("/ping").status);
    let connecting = silent.accept().unwrap();
    assert_eq!(gauge(&server, "crm"), 0);
    drop((silent, connecting));
    assert_eq!(call.join().unwrap(), 503);
}

#[test]
fn a_check_leaves_the_only_connection_to_the_calls() {
    let mock = Mock::always_ok();
    let server = project(&crm(&mock, "connections: 1"), PING).serve();
    server.bearer("agent").get("/ping").json();
    assert_eq!(gauge(&server, "crm"), 1);
    server.bearer("agent").get("/ping").json();
    assert_eq!(mock.total_connections(), 1);
    drop(mock);
    wait_for(&server, "crm", 0);
}

#[test]
fn a_program_is_up_without_being_started() {
    let mock = MockServer::stdio(json!({}));
    let sources = format!(
        "desk: {{ mcp: {} }}\n  found: {{ mcp: [sh] }}\n  missing: {{ mcp: [./missing] }}",
        mock.address()
    );
    let server = project(&sources, ECHO).serve();
    assert_eq!(
        ["desk", "found", "missing"].map(|name| gauge(&server, name)),
        [1, 1, 0]
    );
    assert_eq!(mock.started().len(), 0);
}

#[test]
fn a_program_that_fails_to_start_is_down() {
    let server = project("desk: { mcp: [sh, -c, 'exit 1'] }", ECHO).serve();
    let response = server.bearer("agent").post("/echo", json!({}));
    response.fails(503, "SOURCE_UNAVAILABLE");
    assert_eq!(gauge(&server, "desk"), 0);
}
