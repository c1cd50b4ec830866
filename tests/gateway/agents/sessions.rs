//! Tests `mcp.sessions`: confirmations and list changes for clients of 2025 over HTTP.

use serde_json::{Value, json};

use super::{MAP, logged_writes, modern_rpc, result, shop};
use crate::support::{
    Client, Database, Engine, EventStream, Project, Response, Server, ToolResult, eventually,
    signal,
};

pub const STREAMS: &str = "Accept: application/json, text/event-stream\r\n";

pub fn with_sessions(map: &str) -> String {
    map.replacen("enabled: true", "enabled: true\n  sessions: true", 1)
}

pub fn serve(map: &str) -> Server {
    shop().with("routes.yaml", with_sessions(map)).serve()
}

/// Returns two gateways with one state, and the database of that state if it is on a server.
pub fn replicas(engine: Engine, map: &str) -> ([Server; 2], Option<Database>) {
    if engine.key() == "sqlite" {
        let one = serve(map);
        let two = shop().with("routes.yaml", with_sessions(map));
        std::os::unix::fs::symlink(one.path(".routegate"), two.path(".routegate")).unwrap();
        return ([one, two.serve()], None);
    }
    let state = Database::new(engine, "SELECT 1");
    let map = format!("{map}\nstate: {{ postgres: '{}' }}", state.address());
    ([serve(&map), serve(&map)], Some(state))
}

fn initialize(client: &Client, revision: &str, capabilities: Value) -> Response {
    let params = json!({ "protocolVersion": revision, "capabilities": capabilities });
    client.rpc("initialize", params)
}

/// A client of 2025 that shows forms.
pub struct Session {
    pub token: &'static str,
    pub id: String,
}

impl Session {
    pub fn open(server: &Server, token: &'static str) -> Self {
        Self::open_in(server, token, "2025-11-25")
    }

    pub fn open_in(server: &Server, token: &'static str, revision: &str) -> Self {
        let response = initialize(
            &server.bearer(token),
            revision,
            json!({ "elicitation": {} }),
        );
        let id = response.header("mcp-session-id").unwrap().into();
        Self { token, id }
    }

    pub fn client(&self, server: &Server) -> Client {
        server.bearer(self.token).header("Mcp-Session-Id", &self.id)
    }

    pub fn begin(&self, server: &Server, method: &str, params: Value) -> std::net::TcpStream {
        let headers = format!("{STREAMS}Mcp-Session-Id: {}\r\n", self.id);
        begin_rpc(server, self.token, &headers, method, params)
    }

    pub fn call(&self, server: &Server, name: &str, arguments: Value) -> EventStream {
        let params = json!({ "name": name, "arguments": arguments });
        EventStream::read(self.begin(server, "tools/call", params))
    }

    /// Calls `cancel_order`, and returns its stream and its question.
    pub fn ask(&self, server: &Server) -> (EventStream, Value) {
        let mut stream = self.call(server, "cancel_order", json!({ "id": 7 }));
        let question = stream.next_event().unwrap();
        (stream, question)
    }

    pub fn answer(&self, server: &Server, question: &Value, answer: Value) {
        let response = self
            .client(server)
            .post("/mcp", response_to(question, answer));
        assert_eq!(response.status, 202, "{response:?}");
    }
}

/// Sends a request with the id 1, and does not wait for the response.
pub fn begin_rpc(
    server: &Server,
    token: &str,
    headers: &str,
    method: &str,
    params: Value,
) -> std::net::TcpStream {
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
    let headers = format!("{headers}Content-Length: {}\r\n", body.len());
    server.begin_request(token, "POST /mcp", &headers, &body)
}

pub fn response_to(question: &Value, answer: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer })
}

pub fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

pub fn yes() -> Value {
    accept(json!({ "ok": true }))
}

pub fn no() -> Value {
    json!({ "action": "decline" })
}

/// Reads the response, which must end the stream.
pub fn outcome(mut stream: EventStream) -> ToolResult {
    let mut response = stream.next_event().unwrap();
    assert_eq!(response["id"], 1, "{response}");
    assert_eq!(stream.next_event(), None);
    ToolResult(response["result"].take())
}

fn listen(server: &Server, token: &str, query: &str) -> EventStream {
    EventStream::read(server.begin_request(token, &format!("GET /mcp{query}"), STREAMS, ""))
}

fn announces_changes(server: &Server) -> Value {
    let response = initialize(&server.bearer("anna"), "2025-11-25", json!({}));
    result(response)["capabilities"]["tools"]["listChanged"].take()
}

#[test]
fn only_a_client_that_shows_forms_gets_a_session() {
    let server = serve(MAP);
    for (revision, capabilities, expected) in [
        ("2025-11-25", json!({ "elicitation": {} }), true),
        ("2025-11-25", json!({ "elicitation": { "form": {} } }), true),
        ("2025-06-18", json!({ "elicitation": {} }), true),
        ("2025-11-25", json!({ "elicitation": { "url": {} } }), false),
        ("2025-11-25", json!({ "sampling": {} }), false),
        ("2025-11-25", json!(7), false),
        ("2025-03-26", json!({ "elicitation": {} }), false),
    ] {
        let response = initialize(&server.bearer("anna"), revision, capabilities.clone());
        let has_id = response.header("mcp-session-id").is_some();
        assert_eq!(has_id, expected, "{revision} {capabilities}");
    }
}

#[test]
fn without_the_key_there_is_no_session_and_no_stream() {
    let server = serve(MAP);
    let session = Session::open(&server, "anna");
    server.reload_map(MAP);
    let anna = session
        .client(&server)
        .header("Accept", "text/event-stream");
    let response = initialize(&anna, "2025-11-25", json!({ "elicitation": {} }));
    assert_eq!(response.header("mcp-session-id"), None);
    assert_eq!(announces_changes(&server), false);
    anna.call("cancel_order", json!({ "id": 7 }))
        .fails_with("mcp.sessions");
    assert_eq!(anna.get("/mcp").header("allow"), Some("POST"));
    let forger = server.bearer("anna").header("Mcp-Session-Id", "x");
    assert_eq!(forger.rpc("ping", json!({})).status, 200);
}

#[test]
fn an_id_that_was_not_given_to_the_caller_gets_404() {
    let server = serve(MAP);
    let id = Session::open(&server, "anna").id;
    let edited = id.replace("2025-11-25", "2025-06-18");
    for (token, id) in [
        ("carl", &*id),
        ("anna", &edited),
        ("anna", "1.2025-11-25.a.b"),
        ("anna", &id[..id.len() - 1]),
    ] {
        let client = server.bearer(token).header("Mcp-Session-Id", id);
        client.rpc("ping", json!({})).fails(404, "NOT_FOUND");
        client.get("/mcp").fails(404, "NOT_FOUND");
        client.send("DELETE", "/mcp", "").fails(404, "NOT_FOUND");
        // A new handshake and a modern request do not look at it.
        assert_eq!(initialize(&client, "2025-11-25", json!({})).status, 200);
        assert_eq!(modern_rpc(&client, "tools/list", json!({})).status, 200);
    }
}

#[test]
fn a_value_that_is_not_an_id_names_no_session() {
    let server = serve(MAP);
    for value in ["", "None", "null", "undefined", "."] {
        let client = server.bearer("anna").header("Mcp-Session-Id", value);
        assert_eq!(client.rpc("tools/list", json!({})).status, 200, "{value}");
    }
}

#[test]
fn a_session_is_no_credential_and_cannot_be_deleted() {
    let server = serve(MAP);
    let session = Session::open(&server, "anna");
    let anonymous = server.anonymous().header("Mcp-Session-Id", &session.id);
    anonymous.rpc("ping", json!({})).fails(401, "UNAUTHORIZED");
    let refused = session.client(&server).send("DELETE", "/mcp", "");
    assert_eq!(refused.status, 405);
    assert_eq!(refused.header("allow"), Some("POST, GET"));
}

#[test]
fn an_accepted_call_runs_and_is_charged_once() {
    let limited =
        "    params: { id: integer }\n    limits: { rate: 1/h }\n    sql: { query: \"INSERT";
    let server = serve(&MAP.replace(
        "    params: { id: integer }\n    sql: { query: \"INSERT",
        limited,
    ));
    let session = Session::open(&server, "anna");
    let (stream, question) = session.ask(&server);
    assert_eq!(question["method"], "elicitation/create");
    assert_eq!(question["params"]["mode"], "form");
    assert_eq!(question["params"]["message"], "Cancel order 7?");
    session.answer(&server, &question, yes());
    session.answer(&server, &question, yes());
    outcome(stream).json();
    assert_eq!(logged_writes(&server), ["cancelled 7"]);
    let mut outcomes: Vec<_> = server
        .wait_for_journal(2)
        .iter()
        .map(|it| it["outcome"].to_string())
        .collect();
    outcomes.sort();
    assert_eq!(outcomes, ["\"CONFIRMATION_REQUIRED\"", "\"ok\""]);

    let again = session
        .client(&server)
        .header("Accept", "text/event-stream");
    let refused = again.rpc(
        "tools/call",
        json!({ "name": "cancel_order", "arguments": { "id": 8 } }),
    );
    assert!(refused.header("retry-after").is_some(), "{refused:?}");
}

#[test]
fn a_refusal_or_an_error_runs_nothing() {
    let server = serve(MAP);
    let session = Session::open_in(&server, "anna", "2025-06-18");
    let (stream, question) = session.ask(&server);
    assert_eq!(question["params"].get("mode"), None);
    session.answer(&server, &question, no());
    outcome(stream).fails_with("declined");

    let (stream, question) = session.ask(&server);
    let error = json!({ "jsonrpc": "2.0", "id": question["id"], "error": { "code": -32601, "message": "no" } });
    session.client(&server).post("/mcp", error);
    outcome(stream).fails_with("No usable answer");

    let (mut stream, mut question) = session.ask(&server);
    for _ in 1..5 {
        session.answer(&server, &question, accept(json!({})));
        question = stream.next_event().unwrap();
    }
    session.answer(&server, &question, accept(json!({})));
    outcome(stream).fails_with("No usable answer");

    let without_stream = session.client(&server);
    without_stream
        .call("cancel_order", json!({ "id": 7 }))
        .fails_with("cannot ask");
    assert_eq!(logged_writes(&server), [""; 0]);
}

#[test]
fn questions_come_in_turn_in_search_mode_too() {
    let server = serve(&MAP.replace("read_only: false", "read_only: false\n  search: true"));
    let session = Session::open(&server, "anna");
    let call = json!({ "name": "refund", "arguments": { "id": 3 } });
    let mut stream = session.call(&server, "call_write_tool", call);
    for (words, content) in [
        ("How much of order 3?", json!({ "amount": 7 })),
        ("`amount`", json!({ "amount": 10 })),
        ("Pay 10 back?", json!({ "ok": true })),
    ] {
        let question = stream.next_event().unwrap();
        let message = question["params"]["message"].as_str().unwrap();
        assert!(message.contains(words), "{message}");
        session.answer(&server, &question, accept(content));
    }
    outcome(stream).json();
    assert_eq!(logged_writes(&server), ["3 refunded 10 late"]);
}

#[test]
fn a_prompt_and_a_resource_can_ask() {
    let map = MAP
        .replace("code: terms,", "code: terms, confirm: Read?,")
        .replace("code: letter", "code: letter\n      confirm: Write?");
    let server = serve(&map);
    let session = Session::open(&server, "anna");
    let letter = json!({ "name": "letter", "arguments": { "customer": "Inn" } });
    for (method, params, place, text) in [
        ("prompts/get", letter, "/messages/1/content/text", "Dear"),
        (
            "resources/read",
            json!({ "uri": "shop://условия" }),
            "/contents/0/text",
            "Pay in 30 days",
        ),
    ] {
        let mut stream = EventStream::read(session.begin(&server, method, params));
        session.answer(&server, &stream.next_event().unwrap(), yes());
        assert_eq!(outcome(stream).0.pointer(place), Some(&json!(text)));
    }
}

#[test]
fn an_answer_counts_under_the_map_of_its_moment() {
    let server = serve(MAP);
    let session = Session::open(&server, "anna");
    for (old, new, answer, words) in [
        ("read_only: false", "read_only: true", yes(), "read-only"),
        (
            "SALES], token: anna",
            "STOCK], token: anna",
            yes(),
            "FORBIDDEN",
        ),
        (
            "Cancel order",
            "Destroy order",
            yes(),
            "The question has changed",
        ),
        (
            ", confirm: \"Cancel order {{ args.id }}?\"",
            "",
            no(),
            "The question has changed",
        ),
    ] {
        let (stream, question) = session.ask(&server);
        server.reload_map(&with_sessions(&MAP.replace(old, new)));
        session.answer(&server, &question, answer);
        outcome(stream).fails_with(words);
        server.reload_map(&with_sessions(MAP));
    }
    assert_eq!(logged_writes(&server), [""; 0]);
}

#[test]
fn the_timeout_closes_the_form_and_ends_the_call() {
    let server = serve(&MAP.replace(
        "read_only: false",
        "read_only: false\n  confirm_timeout: 50ms",
    ));
    let (mut stream, question) = Session::open(&server, "anna").ask(&server);
    let closing = stream.next_event().unwrap();
    assert_eq!(closing["method"], "notifications/cancelled");
    assert_eq!(closing["params"]["requestId"], question["id"]);
    outcome(stream).fails_with("No usable answer");
}

#[test]
fn a_shutdown_ends_the_waiting_calls_and_the_streams() {
    let mut server = serve(MAP);
    let (mut stream, _) = Session::open(&server, "anna").ask(&server);
    let mut changes = listen(&server, "anna", "");
    signal(&server.process, "-TERM");
    assert_eq!(stream.next_method(), "notifications/cancelled");
    outcome(stream).fails_with("Nothing was run");
    assert_eq!(changes.next_event(), None);
    drop(changes);
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn waiting_calls_hold_no_permit_and_are_limited_for_each_caller() {
    let server = serve(&format!(
        "{MAP}  POST /mcp: {{ limits: {{ concurrent: 1 }} }}\nlimits: {{ concurrent: 1 }}"
    ));
    let session = Session::open(&server, "anna");
    let mut waiting: Vec<_> = (0..100).map(|_| session.ask(&server)).collect();
    let anna = session
        .client(&server)
        .header("Accept", "text/event-stream");
    anna.call("cancel_order", json!({ "id": 8 }))
        .fails_with("Too many of your calls");
    let (_, question) = Session::open(&server, "carl").ask(&server);
    assert_eq!(question["method"], "elicitation/create");

    // A client that disconnects frees its place.
    waiting.pop();
    eventually("a free place", || {
        let stream = session.call(&server, "cancel_order", json!({ "id": 9 }));
        stream.head.contains("text/event-stream").then_some(())
    });
}

fn only_the_asked_session_can_answer_on_another_replica(engine: Engine) {
    let ([one, two], _state) = replicas(engine, MAP);
    let session = Session::open(&two, "anna");
    let (stream, question) = session.ask(&one);
    for server in [&one, &two] {
        Session::open(server, "anna").answer(server, &question, yes());
        Session::open(server, "carl").answer(server, &question, yes());
        let answer = response_to(&question, yes());
        assert_eq!(
            server.bearer("anna").post("/mcp", answer.clone()).status,
            400
        );
        let thief = server.bearer("carl").header("Mcp-Session-Id", &session.id);
        assert_eq!(thief.post("/mcp", answer).status, 404);
    }
    session.answer(&two, &question, no());
    session.answer(&two, &question, yes());
    outcome(stream).fails_with("declined");

    let (stream, question) = session.ask(&one);
    session.answer(&two, &question, yes());
    outcome(stream).json();
    assert_eq!(logged_writes(&one), ["cancelled 7"]);
}

on_both_engines!(only_the_asked_session_can_answer_on_another_replica);

fn mail(project: &Project) -> Vec<String> {
    let state = project.state();
    let query = "SELECT value FROM routegate_meta WHERE name LIKE 'mail:%'";
    let mut rows = state.prepare(query).unwrap();
    let values = rows.query_map([], |row| row.get(0)).unwrap();
    values.map(Result::unwrap).collect()
}

#[test]
fn stored_answers_are_encrypted_bounded_and_deleted() {
    let server = serve(&format!("{MAP}journal: {{ keep: 1s }}"));
    let session = Session::open(&server, "anna");
    let send = |id: usize, text: &str| {
        let answer = response_to(&json!({ "id": id }), accept(json!({ "name": text })));
        session.client(&server).post("/mcp", answer).status
    };
    assert_eq!(send(0, &"x".repeat(64 << 10)), 413);
    assert_eq!(send(0, "Harbour Cafe"), 202);
    assert!(!mail(&server)[0].contains("Harbour"));
    assert!((1..2000).any(|id| send(id, "") == 429));

    let aging = "UPDATE routegate_meta SET value = '00000' || substr(value, 1, 15) WHERE name LIKE 'mail:%'";
    server.state().execute(aging, []).unwrap();
    eventually("the pruning", || mail(&server).is_empty().then_some(()));
}

#[test]
fn a_get_streams_the_changes_of_the_callers_own_lists() {
    let server = serve(MAP);
    assert_eq!(announces_changes(&server), true);
    let mut anna = listen(&server, "anna", "");
    let mut boris = listen(&server, "boris", "");
    server.reload_map(&with_sessions(&MAP.replace("Cancels an order", "Cancels")));
    assert_eq!(
        anna.next_event().unwrap(),
        json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": {} })
    );
    server.reload_map(&with_sessions(&MAP.replace("A letter to a", "A note to a")));
    assert_eq!(boris.next_method(), "notifications/prompts/list_changed");
    server.reload_map(&with_sessions(&MAP.replace("token: boris", "token: other")));
    assert_eq!(boris.next_event(), None);
}

#[test]
fn a_get_has_the_access_rules_of_the_endpoint() {
    let server = serve(&format!("{MAP}  POST /mcp: {{ groups: [STOCK] }}"));
    let status = |token, query| listen(&server, token, query).head[9..12].to_owned();
    assert_eq!(status("boris", ""), "200");
    assert_eq!(status("anna", ""), "403");
    assert_eq!(status("nobody", ""), "401");
    assert_eq!(status("boris", "?toolset=none"), "404");
    for accept in ["*/*", "text/event-stream;q=0"] {
        let response = server.bearer("boris").header("Accept", accept).get("/mcp");
        assert_eq!(response.status, 405);
    }
    server.reload_map(&with_sessions(&format!(
        "{MAP}  POST /mcp: {{ groups: [STOCK] }}\n  GET /mcp: {{ groups: [SALES] }}"
    )));
    assert_eq!(status("anna", ""), "403");
}

#[test]
fn no_changes_are_announced_if_the_map_has_no_get() {
    let server = serve(&format!("{MAP}  GET /mcp: {{ enabled: false }}"));
    assert_eq!(announces_changes(&server), false);
    assert_eq!(&listen(&server, "anna", "").head[9..12], "405");
}
