//! Tests what is particular to Streamable HTTP: headers, streams and statuses.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;
use crate::oauth::Provider;
use crate::support::{Mock, ReceivedRequest, Socket, respond};

pub const JSON: &str = "Content-Type: application/json\r\n";
const EVENTS: &str = "Content-Type: text/event-stream\r\n";

/// A legacy server whose sessions are numbered from 1. `serve` gets whatever is not a handshake.
pub fn bare_server(
    serve: impl Fn(&ReceivedRequest, &mut dyn Socket) -> io::Result<()> + Send + Sync + 'static,
) -> Mock {
    let sessions = AtomicUsize::new(1);
    Mock::new(move |request, socket| match method_of(request).as_str() {
        "server/discover" => respond(socket, 405, "", ""),
        "notifications/initialized" => respond(socket, 202, "", ""),
        "initialize" => {
            let id = sessions.fetch_add(1, SeqCst);
            let result = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
            let answer = json!({ "jsonrpc": "2.0", "id": request.json()["id"], "result": result });
            let headers = format!("{JSON}Mcp-Session-Id: {id}\r\n");
            respond(socket, 200, &headers, answer.to_string())
        }
        _ => serve(request, socket),
    })
}

/// Returns the JSON-RPC method, or the HTTP method if there is none.
pub fn method_of(request: &ReceivedRequest) -> String {
    let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    message["method"].as_str().unwrap_or(&request.method).into()
}

pub fn done(id: &Value) -> String {
    let result = json!({ "content": [{ "type": "text", "text": "done" }] });
    json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string()
}

pub fn error(id: &Value, message: &str) -> String {
    let error = json!({ "code": -32000, "message": message });
    json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()
}

pub fn serve_bare(mock: &Mock, keys: &str) -> (Server, Client) {
    let keys = format!("mcp: 'http://{}/mcp', {keys}", mock.address);
    serve_map(&map_of(&[("s", keys)]))
}

pub fn calls_of(mock: &Mock) -> Vec<ReceivedRequest> {
    let mut requests = mock.take();
    requests.retain(|request| method_of(request) == "tools/call");
    requests
}

#[test]
fn a_ping_on_the_standalone_stream_is_answered() {
    let mock = bare_server(|request, socket| match method_of(request).as_str() {
        "GET" => respond(
            socket,
            200,
            EVENTS,
            "data: {\"id\":\"p\",\"method\":\"ping\"}\n\n",
        ),
        "tools/call" => respond(socket, 200, JSON, done(&request.json()["id"])),
        _ => respond(socket, 202, "", ""),
    });
    let (_server, anna) = serve_bare(&mock, "");
    post(&anna, "read/echo");
    let answer = eventually("the answer", || {
        mock.take().into_iter().find(|it| method_of(it) == "POST")
    });
    assert_eq!(
        answer.json(),
        json!({ "jsonrpc": "2.0", "id": "p", "result": {} })
    );
}

#[test]
fn a_stream_that_ends_without_an_answer_fails_its_call() {
    let mock = bare_server(|_, socket| respond(socket, 200, EVENTS, "id: 1\ndata:\n\n"));
    let (_server, anna) = serve_bare(&mock, "");
    let response = post(&anna, "write/echo");
    response.fails(502, "UPSTREAM_ERROR");
    assert!(may_have_been_made(&response), "{}", response.text);
}

#[test]
fn a_stream_that_invites_it_is_resumed_without_repeating_the_call() {
    let mock = bare_server(|request, socket| match request.header("last-event-id") {
        Some(id) => {
            let event = format!("data: {}\r\n\r\n", done(&id.parse().unwrap()));
            respond(socket, 200, EVENTS, event)
        }
        None if request.method == "GET" => respond(socket, 405, "", ""),
        None => {
            let priming = format!("id: {}\nretry: 1\ndata:\n\n", request.json()["id"]);
            respond(socket, 200, EVENTS, priming)
        }
    });
    let (_server, anna) = serve_bare(&mock, "");
    assert_eq!(post(&anna, "write/echo").text, "done");
    assert_eq!(calls_of(&mock).len(), 1);
}

#[test]
fn a_status_says_whether_a_write_may_have_been_made() {
    for (status, expected) in [
        (401, (502, false)),
        (429, (429, false)),
        (302, (502, true)),
        (202, (502, true)),
        (503, (502, true)),
    ] {
        let mock = bare_server(move |_, socket| respond(socket, status, "Location: /mcp/\r\n", ""));
        let (_server, anna) = serve_bare(&mock, "retry: 3");
        let response = post(&anna, "write/echo");
        assert_eq!((response.status, may_have_been_made(&response)), expected);
        assert_eq!(calls_of(&mock).len(), 1);
    }
}

#[test]
fn a_read_is_repeated_as_often_as_retry_says() {
    let mock = bare_server(|_, socket| respond(socket, 503, "Retry-After: 0\r\n", ""));
    let (_server, anna) = serve_bare(&mock, "retry: 2");
    post(&anna, "read/echo").fails(502, "UPSTREAM_ERROR");
    assert_eq!(calls_of(&mock).len(), 3);
}

#[test]
fn with_oauth_a_write_is_repeated_only_if_the_refusal_blames_the_token() {
    let blame = "WWW-Authenticate: Bearer error=\"invalid_token\"\r\n";
    for (headers, expected) in [("", (502, 1)), (blame, (200, 2))] {
        let provider = Provider::start();
        let mock = bare_server(
            move |request, socket| match request.header("authorization") {
                _ if request.method != "POST" => respond(socket, 405, "", ""),
                Some("Bearer access-token-1") => respond(socket, 401, headers, ""),
                _ => respond(socket, 200, JSON, done(&request.json()["id"])),
            },
        );
        let oauth = format!(
            "oauth: {{ token_url: 'http://{}/token', client_id: a, client_secret: '${{S:-secret}}' }}",
            provider.endpoint.address
        );
        let (_server, anna) = serve_bare(&mock, &oauth);
        let status = post(&anna, "write/echo").status;
        assert_eq!((status, calls_of(&mock).len()), expected);
    }
}

#[test]
fn a_connection_is_used_again_after_a_stream() {
    let mock = MockServer::http(json!({ "sse": true }));
    let server = Server::start(Project::new(&map(&mock, "")), &["--workers", "1"]);
    let anna = server.bearer("anna");
    for _ in 0..50 {
        read(&anna, "echo");
    }
    let connections = mock.http.as_ref().unwrap().total_connections();
    assert!(connections < 10, "{connections}");
}

#[test]
fn a_modern_call_repeats_its_marked_arguments_in_headers() {
    let marked = |header| json!({ "x-mcp-header": header });
    let properties = json!({ "key": marked("Region"), "text": marked("Note"), "bytes": marked("Size"), "line": marked("Absent") });
    let tools = json!([{ "name": "other" }, { "name": "echo", "inputSchema": { "properties": properties } }]);
    let mock = MockServer::http(json!({ "generation": "modern", "tools": tools, "page_size": 1 }));
    let (_server, anna) = serve(&mock, "");
    let arguments = json!({ "key": "eu west", "text": "é\r\n", "bytes": 7 });
    assert_eq!(anna.post("/s/write/echo", arguments).status, 200);
    let mut call = mock.entries("tools/call").remove(0);
    let headers = call["headers"].as_object_mut().unwrap();
    headers.retain(|name, _| name.starts_with("mcp-"));
    assert_eq!(
        json!(headers),
        json!({
            "mcp-protocol-version": "2026-07-28",
            "mcp-method": "tools/call",
            "mcp-name": "echo",
            "mcp-param-region": "eu west",
            "mcp-param-note": "=?base64?w6kNCg==?=",
            "mcp-param-size": "7",
        })
    );
}

#[test]
fn a_name_that_is_not_ascii_is_sent_in_base64() {
    let mock = MockServer::http(json!({ "generation": "modern", "behaviours": { "эхо": "echo" } }));
    let (_server, anna) = serve_map(&map(&mock, "").replace("tool: echo", "tool: эхо"));
    read(&anna, "echo");
    let call = &mock.entries("tools/call")[0];
    assert_eq!(call["headers"]["mcp-name"], "=?base64?0Y3RhdC+?=");
}

#[test]
fn a_write_that_is_refused_for_its_headers_is_not_sent_again() {
    let errors = json!({ "echo": { "code": -32020, "message": "Header mismatch" } });
    let mock = MockServer::http(json!({ "generation": "modern", "errors": errors }));
    let (_server, anna) = serve(&mock, "");
    post(&anna, "write/echo").fails(503, "SOURCE_UNAVAILABLE");
    read(&anna, "count");
    let listed_call = ["tools/list", "tools/call"];
    assert_eq!(methods(&mock)[1..], [listed_call, listed_call].concat());
}

#[test]
fn an_endless_list_does_not_stop_a_modern_call() {
    let mock = MockServer::http(json!({ "generation": "modern", "endless_pages": true }));
    let (_server, anna) = serve(&mock, "");
    assert_eq!(read(&anna, "count"), 1);
}

#[test]
fn a_slow_list_stops_no_call_and_counts_once_it_has_come() {
    let properties = json!({ "key": { "x-mcp-header": "Region" } });
    let tools = json!([{ "name": "echo", "inputSchema": { "properties": properties } }]);
    let mock =
        MockServer::http(json!({ "generation": "modern", "tools": tools, "hold": ["tools/list"] }));
    let (_server, anna) = serve_map(&map(&mock, "").replace("300ms", "4s"));
    assert_eq!(post(&anna, "hasty/count").json(), 1);
    mock.release("hold");
    anna.post("/s/write/echo", json!({ "key": "eu" }));
    let call = &mock.entries("tools/call")[1];
    assert_eq!(call["headers"]["mcp-param-region"], "eu");
}

/// A modern server that has no tool list. `call` gets the id of each call, and answers it.
pub fn modern_server(call: impl Fn(&Value) -> (u16, String) + Send + Sync + 'static) -> Mock {
    Mock::new(move |request, socket| {
        let id = &request.json()["id"];
        let discovered = json!({ "id": id, "result": { "supportedVersions": ["2026-07-28"] } });
        let (status, body) = match method_of(request).as_str() {
            "server/discover" => (200, discovered.to_string()),
            "tools/list" => (429, String::new()),
            _ => call(id),
        };
        respond(socket, status, JSON, body)
    })
}

#[test]
fn a_refused_list_does_not_stop_a_modern_call() {
    let mock = modern_server(|id| (200, done(id)));
    let (_server, anna) = serve_bare(&mock, "");
    assert_eq!(post(&anna, "write/echo").text, "done");
}

#[test]
fn a_refusal_with_the_id_of_a_write_does_not_prove_that_it_was_not_made() {
    for status in [400, 403, 404, 429] {
        let mock = modern_server(move |id| (status, error(id, "Saved, but the session is over")));
        let (_server, anna) = serve_bare(&mock, "");
        let response = post(&anna, "write/echo");
        assert!(may_have_been_made(&response), "{}", response.text);
    }
}

#[test]
fn a_malformed_answer_in_a_stream_fails_its_call() {
    let mock = bare_server(|request, socket| {
        if method_of(request) != "tools/call" {
            return respond(socket, 405, "", "");
        }
        let id = &request.json()["id"];
        let events = format!(
            "data: {{\"id\":{id},\"result\":null}}\n\ndata: {}\n\n",
            done(id)
        );
        respond(socket, 200, EVENTS, events)
    });
    let (_server, anna) = serve_bare(&mock, "");
    post(&anna, "read/echo").fails(502, "UPSTREAM_ERROR");
}
