//! Tests the built-in tools, and how a map overrides them.

use serde_json::json;

use crate::support::{Client, Project, Server};

fn serve(mcp: &str, routes: &str) -> (Server, Client) {
    let server = Project::new(&format!(
        "
version: 1
project: {{ name: 'Tea \"Shop\"' }}
mcp: {{ enabled: true, {mcp} }}
groups: {{ OTHER: {{ profiles: [admin] }} }}
users:
  agent: {{ groups: [NATIVE_MCP_CLIENT, NATIVE_MCP_ORDER], token: agent }}
  other: {{ groups: [OTHER], token: other }}
routes:{routes}"
    ))
    .serve();
    let agent = server.bearer("agent");
    (server, agent)
}

#[test]
fn built_in_tools_respond_alike_as_tools_and_routes() {
    let (_server, agent) = serve("", "");
    assert_eq!(
        agent.tool_names(),
        ["project_info", "module_info", "orders_list"]
    );
    for (code, path) in [
        ("project_info", "/mcp/project"),
        ("module_info", "/mcp/module/"),
        ("orders_list", "/mcp/orders"),
    ] {
        assert_eq!(agent.call(code, json!({})).text(), agent.get(path).text);
    }
    assert_eq!(
        agent.get("/mcp/project").json(),
        json!({ "name": "Tea \"Shop\"" })
    );
    let module = agent.get("/mcp/module").json();
    assert_eq!(module["code"], json!("routegate"));
    assert_eq!(module["version"], json!(env!("CARGO_PKG_VERSION")));
    assert!(
        module["version_date"]
            .as_str()
            .unwrap()
            .parse::<jiff::civil::Date>()
            .is_ok()
    );
}

#[test]
fn demo_orders_are_counted_over_an_inclusive_period() {
    let (_server, agent) = serve("", "");
    assert_eq!(
        agent.get("/mcp/orders").json(),
        json!({ "count": 12, "demo": true })
    );
    assert_eq!(
        agent
            .get("/mcp/orders?date_from=2025-01-09&date_to=31.01.2025")
            .json()["count"],
        2
    );
    assert_eq!(
        agent
            .get("/mcp/orders?date_from=2026-01-01&date_to=")
            .json()["count"],
        4
    );
    agent
        .get("/mcp/orders?date_from=2025-02-30")
        .fails(400, "INVALID_ARGUMENT");
    agent
        .call(
            "orders_list",
            json!({ "date_from": "2025-02-01", "date_to": "31.01.2025" }),
        )
        .fails_with("must not be before");
}

#[test]
fn an_override_replaces_only_the_parts_that_it_names() {
    let (server, agent) = serve(
        "",
        "
  GET /own: { type: mcp, public: true, mcp: { code: own, description: Own }, respond: { text: own } }
  GET /mcp/orders: { mcp: { description: Ours }, respond: { json: { from: '{{ args.date_from }}' } } }
  GET /mcp/project: { profile: admin }
  GET /mcp/module: { enabled: false }",
    );
    assert_eq!(agent.tool_names(), ["orders_list", "own"]);
    assert_eq!(agent.tool("orders_list")["description"], "Ours");
    assert_eq!(
        agent.get("/mcp/orders?date_from=01.02.2025").json(),
        json!({ "from": "2025-02-01" })
    );
    agent
        .get("/mcp/orders?date_from=2025-02-01&date_to=2025-01-01")
        .fails(400, "INVALID_ARGUMENT");
    server
        .bearer("other")
        .get("/mcp/orders")
        .fails(403, "FORBIDDEN");
    assert_eq!(server.bearer("other").get("/mcp/project").status, 200);
    agent.get("/mcp/module").fails(404, "NOT_FOUND");
}

#[test]
fn the_endpoints_override_applies_at_any_path() {
    let (server, agent) = serve("path: rpc/", "\n  POST /mcp: { groups: [OTHER] }");
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    assert_eq!(
        server.bearer("other").post("/rpc", ping.clone()).status,
        200
    );
    server
        .bearer("other")
        .get("/rpc")
        .fails(405, "METHOD_NOT_ALLOWED");
    agent.post("/rpc", ping).fails(403, "FORBIDDEN");
}

#[test]
fn builtin_tools_false_removes_all_three_routes() {
    let (server, agent) = serve(
        "builtin_tools: false",
        "
  GET /mcp/project: { public: true, respond: { text: mine } }
  GET /mcp/orders: { respond: { text: override } }",
    );
    assert!(agent.tools().is_empty());
    assert_eq!(
        ["/mcp/project", "/mcp/module", "/mcp/orders"].map(|path| agent.get(path).status),
        [200, 404, 404]
    );
    server.wait_for_log("`GET /mcp/orders` is not served");
}
