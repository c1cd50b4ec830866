//! Tests the progress and the cancellation of calls over HTTP.

use std::net::TcpStream;
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use super::sessions::{STREAMS, Session, begin_rpc, replicas, serve};
use super::{MAP, shop, with_meta};
use crate::support::{Client, Engine, EventStream, Mock, Server, eventually, own_file, respond};

pub const STEPS: &str = "
  GET /steps:
    <<: *sales
    mcp: { code: steps, description: d }
    steps: [{ sql: { query: SELECT 1 } }, { sql: { query: SELECT 2 } }]
    respond: { text: done }
";

/// A service that responds to one request at each `release`.
pub struct SlowService {
    mock: Mock,
    releases: mpsc::Sender<()>,
}

impl SlowService {
    pub fn start() -> Self {
        let (releases, released) = mpsc::channel();
        let released = Mutex::new(released);
        let mock = Mock::new(move |_, socket| {
            let _ = released.lock().unwrap().recv();
            respond(socket, 200, "Content-Type: application/json\r\n", "{\r\n}")
        });
        Self { mock, releases }
    }

    pub fn map(&self) -> String {
        let source = format!(
            "sources:\n  slow: {{ http: 'http://{}' }}\n",
            self.mock.address
        );
        MAP.replace("sources:\n", &source)
            + "  GET /slow: { <<: *sales, mcp: { code: read, description: d, output: object }, http: { source: slow, path: / } }
  POST /slow: { <<: *sales, mcp: { code: write, description: d }, http: { source: slow, path: / } }\n"
    }

    pub fn wait_for_request(&self) {
        eventually("the request", || self.mock.take().pop());
    }

    pub fn release(&self) {
        self.releases.send(()).unwrap();
    }
}

fn with_token(name: &str, token: Value) -> Value {
    json!({ "name": name, "_meta": { "progressToken": token } })
}

pub fn cancellation() -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } })
}

pub fn cancel(client: &Client) {
    assert_eq!(client.post("/mcp", cancellation()).status, 202);
}

/// Reads a response that is one JSON body, and tells whether it says that the call was cancelled.
pub fn was_cancelled(socket: TcpStream) -> bool {
    EventStream::read(socket).json_body()["error"]["code"] == -32800
}

pub fn wait_for_abandoned_call(server: &Server) {
    eventually("the call to stop", || {
        let records = server.journal(&[]);
        records.into_iter().find(|it| it["outcome"] == "ABANDONED")
    });
}

#[test]
fn each_step_is_reported_before_the_result_in_both_eras() {
    let server = shop().with("routes.yaml", format!("{MAP}{STEPS}")).serve();
    let mut modern = with_meta(json!({ "name": "steps" }));
    modern["_meta"]["progressToken"] = "t".into();
    let headers =
        "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: steps\r\n";
    for (headers, params) in [("", with_token("steps", json!(0))), (headers, modern)] {
        let token = params["_meta"]["progressToken"].clone();
        let headers = format!("{STREAMS}{headers}");
        let mut stream =
            EventStream::read(begin_rpc(&server, "anna", &headers, "tools/call", params));
        for done in 0..=2 {
            let update = stream.next_event().unwrap();
            assert_eq!(update["method"], "notifications/progress");
            assert_eq!(update["params"]["progressToken"], token);
            assert_eq!(update["params"]["progress"], done);
            assert_eq!(update["params"]["total"], 2);
        }
        assert_eq!(
            stream.next_event().unwrap()["result"]["content"][0]["text"],
            "done"
        );
        assert_eq!(stream.next_event(), None);
    }
}

#[test]
fn the_token_is_echoed_byte_for_byte() {
    let server = shop().with("routes.yaml", format!("{MAP}{STEPS}")).serve();
    let anna = server.bearer("anna").header("Accept", "text/event-stream");
    for token in ["123456789012345678901234567890", r#""\u0061""#] {
        let params = format!(r#"{{"name":"steps","_meta":{{"progressToken":{token}}}}}"#);
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        let text = anna.send("POST", "/mcp", body).text;
        assert_eq!(
            text.matches(&format!("\"progressToken\":{token},")).count(),
            3
        );
    }
}

#[test]
fn the_response_is_json_unless_there_is_progress_that_can_be_streamed() {
    let server = shop().with("routes.yaml", format!("{MAP}{STEPS}")).serve();
    let call =
        |params| json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    for (accept, message) in [
        (
            "text/event-stream",
            call(with_token("find_order", json!(1))),
        ),
        ("text/event-stream", call(json!({ "name": "steps" }))),
        ("text/event-stream", call(with_token("steps", json!({})))),
        (
            "text/event-stream",
            json!([call(with_token("steps", json!(1)))]),
        ),
        ("*/*", call(with_token("steps", json!(1)))),
    ] {
        let response = server
            .bearer("anna")
            .header("Accept", accept)
            .post("/mcp", message);
        assert!(
            response.json().to_string().contains("\"isError\":false"),
            "{response:?}"
        );
    }
}

#[test]
fn a_call_with_a_token_has_one_record_under_its_request_id() {
    let server = shop().serve();
    let anna = server.bearer("anna").header("Accept", "text/event-stream");
    let response = anna.rpc("tools/call", with_token("find_order", json!(1)));
    let records = server.wait_for_journal(1);
    assert_eq!(records.len(), 1);
    assert_eq!(records[0]["id"].as_str(), response.header("x-request-id"));
    assert_eq!(records[0]["user"], "anna");
    assert_eq!(records[0]["address"], "127.0.0.1");
}

#[test]
fn a_silent_call_shows_that_it_is_alive_and_stops_when_its_client_leaves() {
    let service = SlowService::start();
    let server = shop().with("routes.yaml", service.map()).serve();
    let begin = || {
        begin_rpc(
            &server,
            "anna",
            STREAMS,
            "tools/call",
            with_token("read", json!(1)),
        )
    };
    let [mut staying, mut leaving] = [begin(), begin()].map(EventStream::read);
    assert_eq!(leaving.next_method(), "notifications/progress");
    drop(leaving);
    wait_for_abandoned_call(&server);

    let mut value = || staying.next_event().unwrap()["params"]["progress"].as_f64();
    assert_eq!([value(), value()], [Some(0.0), Some(0.000001)]);
    service.release();
    service.release();
    assert_eq!(
        staying.next_event().unwrap()["result"]["structuredContent"],
        json!({})
    );
}

fn a_session_cancels_only_its_own_call_on_any_replica(engine: Engine) {
    let service = SlowService::start();
    let ([one, two], _state) = replicas(engine, &service.map());
    let [first, second] = [(); 2].map(|()| Session::open(&one, "anna"));
    let begin = |session: &Session| {
        let socket = session.begin(&one, "tools/call", json!({ "name": "write" }));
        service.wait_for_request();
        socket
    };
    // This comes too early, so it is not meant for the call below.
    cancel(&second.client(&two));
    let untouched = begin(&second);
    for server in [&one, &two] {
        let call = begin(&first);
        cancel(&first.client(server));
        assert!(was_cancelled(call));
    }
    (0..3).for_each(|_| service.release());
    assert!(!was_cancelled(untouched));
}

on_both_engines!(a_session_cancels_only_its_own_call_on_any_replica);

#[test]
fn without_a_session_only_one_reading_call_of_the_same_credential_is_cancelled() {
    let service = SlowService::start();
    let server = serve(&service.map());
    let begin = |name: &str| {
        let socket = begin_rpc(&server, "anna", "", "tools/call", json!({ "name": name }));
        service.wait_for_request();
        socket
    };
    for (tools, canceller) in [
        (&["read"][..], "carl"),
        (&["write"], "anna"),
        (&["read", "read"], "anna"),
        (&["read", "write"], "anna"),
    ] {
        let calls: Vec<_> = tools.iter().map(|tool| begin(tool)).collect();
        cancel(&server.bearer(canceller));
        calls.iter().for_each(|_| service.release());
        assert!(!calls.into_iter().any(was_cancelled), "{tools:?}");
    }
    let call = begin("read");
    cancel(&server.bearer("anna"));
    assert!(was_cancelled(call));
    wait_for_abandoned_call(&server);
}

#[test]
fn a_session_id_and_a_stored_message_of_format_1_still_work() {
    let service = SlowService::start();
    let server = serve(&service.map());
    let fixture = own_file("tests/state/mail_1.sql");
    server.state().execute_batch(&fixture).unwrap();
    let id = fixture
        .lines()
        .find_map(|line| line.strip_prefix("-- Session: "));
    let session = Session {
        token: "anna",
        id: id.unwrap().into(),
    };
    assert!(was_cancelled(session.begin(
        &server,
        "tools/call",
        json!({ "name": "read" })
    )));
}
