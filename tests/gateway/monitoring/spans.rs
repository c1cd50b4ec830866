//! Tests which spans a call has, and how its context comes in and goes on.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use serde_json::{Value, json};

use super::collector::{Collector, ENDPOINT, PARENT, TRACE, traced_agent, traceparent};
use super::{NOTE, PING, crm, project};
use crate::oauth::{Provider, REFRESHING};
use crate::odata::base::trade;
use crate::odata::gateway;
use crate::servers::mock::MockServer;
use crate::support::{Database, Mock, NOTES, Project, SERVER_ENGINES, eventually, respond};

const OTHER_TRACE: &str = "33333333333333333333333333333333";
const OTHER_PARENT: &str = "4444444444444444";

const ORDER: &str = "
  POST /order:
    <<: *tool
    mcp: { code: order, description: Order }
    steps:
      - { id: saved, sql: { source: db, query: \"INSERT INTO notes (text) VALUES ('new')\" } }
      - { when: 'false', http: { source: crm, method: POST, path: /never } }
      - http: { source: crm, method: POST, path: /pay }";

fn get_note(meta: Value) -> Value {
    json!({ "name": "get_note", "arguments": { "id": 1 }, "_meta": meta })
}

fn request(id: u32, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}

#[test]
fn a_request_continues_the_trace_in_its_header() {
    let collector = Collector::start();
    let mut server = collector.serve(project("", NOTE));
    let response = traced_agent(&server).get("/notes/1");
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(
        exported.tree(PARENT),
        ["GET /api/notes/{id}", "  SELECT db"]
    );
    let span = exported.only("GET /api/notes/{id}");
    assert_eq!((span.kind, &*span.trace), (SpanKind::Server, TRACE));
    assert_eq!(
        span.values([
            "http.request.method",
            "http.route",
            "http.response.status_code",
            "routegate.request.id"
        ]),
        [
            "GET",
            "/api/notes/{id}",
            "200",
            response.header("x-request-id").unwrap()
        ]
    );
    let query = exported.only("SELECT db");
    assert_eq!(
        query.values(["db.system.name", "routegate.source", "db.query.text"]),
        ["sqlite", "db", "SELECT text FROM notes WHERE id = ?"]
    );
}

#[test]
fn a_request_with_no_valid_context_begins_a_trace() {
    let collector = Collector::start();
    let mut server = collector.serve(project("", NOTE));
    let agent = server.bearer("agent");
    agent.get("/notes/1").json();
    for wrong in ["nonsense", &traceparent(&"0".repeat(32), PARENT)] {
        agent.header("traceparent", wrong).get("/notes/1").json();
    }
    assert_eq!(
        collector.after_stop_of(&mut server).tree(""),
        ["GET /api/notes/{id}", "  SELECT db"].repeat(3)
    );
}

#[test]
fn the_context_in_meta_wins_and_the_http_request_is_linked() {
    let collector = Collector::start();
    let mut server = collector.serve(project("", NOTE));
    let meta =
        json!({ "traceparent": traceparent(OTHER_TRACE, OTHER_PARENT), "tracestate": "a=b" });
    traced_agent(&server).rpc("tools/call", get_note(meta));
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(exported.tree(PARENT), ["POST /api/mcp"]);
    assert_eq!(
        exported.tree(OTHER_PARENT),
        ["tools/call get_note", "  SELECT db"]
    );
    let call = exported.only("tools/call get_note");
    assert_eq!((&*call.trace, &*call.state), (OTHER_TRACE, "a=b"));
    assert_eq!(call.links, [&*exported.only("POST /api/mcp").id]);
    assert_eq!(
        call.values(["mcp.method.name", "gen_ai.tool.name", "routegate.route"]),
        ["tools/call", "get_note", "GET /notes/{id}"]
    );
    let line = server.wait_for_log("tool=get_note");
    assert!(line.contains(&format!("trace_id={OTHER_TRACE}")), "{line}");
}

#[test]
fn each_member_of_a_batch_has_its_own_parent() {
    let collector = Collector::start();
    let mut server = collector.serve(project("", NOTE));
    let meta = json!({ "traceparent": traceparent(OTHER_TRACE, OTHER_PARENT) });
    let batch = json!([request(1, get_note(meta)), request(2, get_note(json!({})))]);
    traced_agent(&server).post("/mcp", batch).json();
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(
        exported.tree(OTHER_PARENT),
        ["tools/call get_note", "  SELECT db"]
    );
    assert_eq!(
        exported.tree(PARENT),
        ["POST /api/mcp", "  tools/call get_note", "    SELECT db"]
    );
}

#[test]
fn stdio_exports_its_spans_and_prints_only_the_protocol() {
    let collector = Collector::start();
    let meta = json!({ "traceparent": traceparent(TRACE, PARENT) });
    let input = format!("{}\n", request(1, get_note(meta)));
    let project = project("", NOTE).env(ENDPOINT, &collector.url());
    let run = project.run_with_input(&["stdio", "--as", "agent"], &input);
    assert_eq!(run.json()["id"], 1);
    assert_eq!(
        collector.take().tree(PARENT),
        ["tools/call get_note", "  SELECT db"]
    );
}

#[test]
fn a_conversation_has_a_span_for_each_step_that_runs_on_another_thread() {
    let (collector, mock) = (Collector::start(), Mock::always_ok());
    let mut server = collector.serve(project(&crm(&mock, ""), ORDER));
    let agent = traced_agent(&server).header("Accept", "text/event-stream");
    let params = json!({ "name": "order", "_meta": { "progressToken": 1 } });
    agent.rpc("tools/call", params);
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(
        exported.tree(PARENT),
        [
            "POST /api/mcp",
            "  tools/call order",
            "    step saved",
            "      INSERT notes",
            "    step 3",
            "      POST",
            "    COMMIT db",
        ]
    );
    assert_eq!(exported.tree(""), [""; 0]);
}

#[test]
fn an_approved_call_and_its_undo_belong_to_the_traces_of_their_requests() {
    let routes = "
  POST /pay:
    <<: *tool
    approve: { by: [ADMINS] }
    http: { source: crm, method: POST, path: /pay }
    undo: { http: { source: crm, method: DELETE, path: /pay } }";
    let (collector, mock) = (Collector::start(), Mock::always_ok());
    let mut server = collector.serve(project(&crm(&mock, ""), routes));
    let pending = server.bearer("agent").post("/pay", json!({})).text;
    let pending: Value = serde_json::from_str(&pending).unwrap();
    let olga = |parent| {
        let olga = server.bearer("olga");
        olga.header("traceparent", &traceparent(TRACE, parent))
    };
    let approve = format!("/requests/{}/approve", pending["request"].as_str().unwrap());
    olga(PARENT).post(&approve, json!({})).json();
    let undo = json!({ "user": "agent", "since": "1h", "apply": true });
    olga(OTHER_PARENT).post("/console/api/undo", undo).json();
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(
        exported.tree(PARENT),
        [
            "POST /api/requests/{id}/approve",
            "  approved POST /pay",
            "    POST"
        ]
    );
    assert_eq!(
        exported.tree(OTHER_PARENT),
        ["POST /api/console/api/undo", "  step 1", "    DELETE"]
    );
}

#[test]
fn each_retry_and_redirect_is_a_span_and_the_parent_of_its_request() {
    let count = AtomicUsize::new(0);
    let mock = Mock::new(move |_, socket| match count.fetch_add(1, SeqCst) {
        0 => respond(socket, 503, "Retry-After: 0\r\n", ""),
        1 => respond(socket, 307, "Location: /ping/\r\n", ""),
        _ => respond(socket, 200, "", ""),
    });
    let collector = Collector::start();
    let mut server = collector.serve(project(&crm(&mock, "retry: 1"), PING));
    assert_eq!(traced_agent(&server).get("/ping").status, 200);
    let exported = collector.after_stop_of(&mut server);
    let spans = exported.all("GET");
    let keys = [
        "http.response.status_code",
        "http.request.resend_count",
        "error.type",
    ];
    assert_eq!(
        Vec::from_iter(spans.iter().map(|span| span.values(keys))),
        [["503", "", "503"], ["307", "1", ""], ["200", "2", ""]]
    );
    let sent = mock.take();
    assert_eq!(
        Vec::from_iter(sent.iter().map(|it| it.header("traceparent").unwrap())),
        Vec::from_iter(spans.iter().map(|span| traceparent(TRACE, &span.id)))
    );
}

#[test]
fn a_service_gets_the_state_of_the_trace_but_no_baggage() {
    let (collector, mock) = (Collector::start(), Mock::always_ok());
    let server = collector.serve(project(&crm(&mock, ""), PING));
    let agent = traced_agent(&server).header("baggage", "user=ann");
    agent.header("tracestate", "a=b,c=d").get("/ping");
    let sent = mock.take_one();
    assert_eq!(
        ["tracestate", "baggage"].map(|name| sent.header(name)),
        [Some("a=b,c=d"), None]
    );
}

#[test]
fn a_header_of_the_map_is_kept() {
    let (collector, mock) = (Collector::start(), Mock::always_ok());
    let source = crm(&mock, "headers: { Traceparent: own }");
    let server = collector.serve(project(&source, PING));
    let agent = traced_agent(&server).header("tracestate", "a=b");
    agent.get("/ping");
    let sent = mock.take_one();
    assert_eq!(
        ["traceparent", "tracestate"].map(|name| sent.header(name)),
        [Some("own"), None]
    );
}

#[test]
fn every_kind_of_mcp_server_gets_the_context_in_meta() {
    let route = "  POST /echo: { <<: *tool, forward: { source: desk, tool: echo } }";
    for mock in MockServer::of_every_kind(json!({})) {
        let collector = Collector::start();
        let source = format!("desk: {{ mcp: {} }}", mock.address());
        let mut server = collector.serve(project(&source, route));
        traced_agent(&server).post("/echo", json!({})).json();
        let exported = collector.after_stop_of(&mut server);
        let mut expected = vec!["POST /api/echo", "  tools/call echo"];
        expected.extend(mock.http.as_ref().map(|_| "    POST"));
        assert_eq!(exported.tree(PARENT), expected);
        assert_eq!(
            mock.calls()[0]["_meta"]["traceparent"],
            traceparent(TRACE, &exported.only("tools/call echo").id)
        );
    }
}

#[test]
fn the_requests_of_an_odata_write_belong_to_its_call() {
    let (collector, base) = (Collector::start(), trade::start());
    let map = gateway::map(gateway::ALL_OBJECTS);
    let mut server = collector.serve(gateway::project(&base, &map));
    base.take_requests();
    let north = server.bearer("north");
    let north = north.header("traceparent", &traceparent(TRACE, PARENT));
    let partner =
        json!({ "name": gateway::PARTNER, "id": trade::ALPHA, "data": { "Description": "New" } });
    north.call("putObject", partner).json();
    let exported = collector.after_stop_of(&mut server);
    let call = exported.only("tools/call putObject");
    assert_eq!(
        exported.tree(&call.id),
        Vec::from_iter(base.take_requests().iter().map(|it| it.method.clone()))
    );
    assert_eq!(
        exported.only("PATCH").values(["routegate.source"]),
        ["base"]
    );
}

#[test]
fn a_failure_is_recorded_by_its_code() {
    let collector = Collector::start();
    let routes = "
  GET /gone: { <<: *tool, mcp: { code: gone, description: Gone }, http: { source: crm, path: /a } }";
    let mock = Mock::new(|_, _| Err(std::io::ErrorKind::Other.into()));
    let mut server = collector.serve(project(&crm(&mock, ""), routes));
    let agent = traced_agent(&server);
    agent.get("/gone");
    agent.call("gone", json!({}));
    agent.rpc("tools/call", json!({ "name": "unknown" }));
    let exported = collector.after_stop_of(&mut server);
    let errors = exported.spans.iter().map(|span| {
        let [class] = span.values(["error.type"]);
        assert_eq!(span.has_failed, !class.is_empty());
        (&*span.name, class)
    });
    assert_eq!(
        Vec::from_iter(errors),
        [
            ("GET /api/gone", "502"),
            ("GET", "UPSTREAM_ERROR"),
            ("POST /api/mcp", ""),
            ("tools/call gone", "tool_error"),
            ("GET", "UPSTREAM_ERROR"),
            ("POST /api/mcp", ""),
            ("tools/call", ""),
        ]
    );
}

#[test]
fn a_call_whose_caller_leaves_ends_its_spans() {
    let (collector, silent) = (Collector::start(), Mock::new(|_, _| Ok(())));
    let mut server = collector.serve(project(&crm(&silent, ""), PING));
    let header = format!("traceparent: {}\r\n", traceparent(TRACE, PARENT));
    let socket = server.begin_request("agent", "GET /ping", &header, "");
    eventually("the request", || silent.take().pop());
    drop(socket);
    server.wait_for_log(&format!("outcome=ABANDONED trace_id={TRACE}"));
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(
        ["GET /api/ping", "GET"].map(|name| exported.only(name).values(["error.type"])),
        [["cancelled"]; 2]
    );
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn each_job_on_a_database_server_has_one_span() {
    let routes = "
  GET /notes: { <<: *tool, sql: { query: 'SELECT id FROM notes' } }
  POST /notes: { <<: *tool, sql: { query: 'UPDATE notes SET id = 7 WHERE id = 1; DELETE FROM notes WHERE id = 2' } }";
    for (engine, system) in SERVER_ENGINES.into_iter().zip(["postgresql", "mysql"]) {
        let database = Database::new(engine, &NOTES.replace("TEXT", "VARCHAR(20)"));
        let collector = Collector::start();
        let project = Project::new(&database.map(routes)).env("DB", &database.address());
        let mut server = collector.serve(project);
        traced_agent(&server).get("/notes").json();
        traced_agent(&server).post("/notes", json!({})).json();
        let exported = collector.after_stop_of(&mut server);
        assert_eq!(
            exported.tree(PARENT),
            [
                "GET /api/notes",
                "  SELECT db",
                "POST /api/notes",
                "  BATCH db",
                "  COMMIT db"
            ]
        );
        let batch = exported.only("BATCH db");
        assert_eq!(
            batch.values(["db.system.name", "db.operation.batch.size"]),
            [system, "2"]
        );
    }
}

#[test]
fn a_token_request_has_a_span_under_the_call_that_needed_it() {
    let (collector, provider) = (Collector::start(), Provider::start());
    let mut server = collector.serve(provider.project(REFRESHING));
    traced_agent(&server).get("/items");
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(
        exported.tree(PARENT),
        ["GET /api/items", "  GET", "    POST"]
    );
}

#[test]
fn the_revision_of_a_client_of_2025_is_recorded_if_it_is_known() {
    let collector = Collector::start();
    let mut server = collector.serve(project("", NOTE));
    let agent = traced_agent(&server);
    agent.rpc("initialize", json!({ "protocolVersion": "2025-03-26" }));
    agent
        .header("MCP-Protocol-Version", "2025-11-25")
        .rpc("tools/list", json!({}));
    agent.rpc("ping", json!({}));
    let exported = collector.after_stop_of(&mut server);
    let revision = |name| exported.only(name).values(["mcp.protocol.version"])[0];
    assert_eq!(
        ["initialize", "tools/list", "ping"].map(revision),
        ["2025-03-26", "2025-11-25", ""]
    );
}
