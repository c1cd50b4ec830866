//! Tests that no argument, secret or row reaches a collector.

use serde_json::json;

use super::collector::{Collector, PARENT, traced_agent};
use super::{NOTE, project};
use crate::servers::mock::MockServer;
use crate::support::{Mock, respond};

const ROUTES: &str = "
  POST /notes/{text}:
    <<: *tool
    mcp: { code: add_note, description: Add a note }
    sql:
      source: db
      query: \"INSERT INTO notes (text) VALUES (:text || 'planted-literal') /* planted-comment */\"
  GET /deals/{text}:
    <<: *tool
    mcp: { code: get_deal, description: Get a deal }
    params: { text: string, filter: string }
    http: { source: crm, path: '/deals/{text}' }
  POST /desk/{text}: { <<: *tool, forward: { source: desk, tool: fail } }
  POST /check/{text}:
    <<: *tool
    steps: [{ require: 'false', else: 'No {{ args.text }}' }]
data:
  source: db
  read: [AUTHENTICATED]
  objects: { Catalog.Notes: { table: notes } }";

#[test]
fn no_span_holds_what_a_caller_a_source_or_the_map_has_planted() {
    let mock = Mock::new(|_, socket| respond(socket, 500, "", "planted-answer"));
    let desk = MockServer::http(json!({}));
    let sources = format!(
        "crm: {{ http: '${{WEBHOOK}}', headers: {{ X-Key: '${{KEY}}' }} }}\n  desk: {{ mcp: {} }}",
        desk.address()
    );
    let webhook = format!(
        "http://planted-user:planted-password@{}/rest/1/planted-hook/?key=planted-key",
        mock.address
    );
    let project = project(&sources, ROUTES)
        .env("WEBHOOK", &webhook)
        .env("KEY", "planted-header");
    let collector = Collector::start();
    let mut server = collector.serve(project);
    let agent = traced_agent(&server)
        .header("User-Agent", "planted-agent")
        .header("baggage", "user=planted-baggage");
    let text = json!({ "text": "planted-argument" });
    for path in ["/notes", "/notes", "/desk", "/check", "/planted-path"] {
        agent.post(&format!("{path}/planted-argument"), json!({}));
    }
    agent.get("/deals/planted-argument?filter=planted-query");
    server.bearer("planted-token").get("/deals/1");
    agent.call("add_note", text.clone());
    agent.call("get_deal", text);
    let query = "SELECT text AS planted_alias FROM Catalog.Notes WHERE text <> 'planted-sql'";
    let olga = server.bearer("olga");
    olga.call("query", json!({ "text": query })).json();
    agent.rpc("tools/call", json!({ "name": "planted-tool" }));
    agent.rpc("resources/read", json!({ "uri": "notes://planted-uri" }));
    agent.rpc("planted/method", json!({}));

    let exported = collector.after_stop_of(&mut server);
    for name in [
        "INSERT notes",
        "GET",
        "tools/call fail",
        "step 1",
        "SELECT db",
    ] {
        assert!(!exported.all(name).is_empty(), "{name}");
    }
    assert!(exported.holds("INSERT INTO notes (text) VALUES (? || ?)"));
    assert!(!exported.holds("planted"), "{:#?}", exported.spans);
}

#[test]
fn a_long_state_or_id_is_left_out() {
    let collector = Collector::start();
    let mut server = collector.serve(project("", NOTE));
    let long = "x".repeat(200);
    let state = format!("a={long},b={long},c={long}");
    let ping = json!({ "jsonrpc": "2.0", "id": long, "method": "ping" });
    let agent = traced_agent(&server).header("tracestate", &state);
    agent.post("/mcp", ping).json();
    let exported = collector.after_stop_of(&mut server);
    assert_eq!(exported.tree(PARENT), ["POST /api/mcp", "  ping"]);
    assert!(!exported.holds(&long));
}
