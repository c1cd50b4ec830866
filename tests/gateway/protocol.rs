//! Tests JSON-RPC and both eras of MCP, message by message.

use serde_json::{Value, json};

use crate::support::{Client, Response, Server, serve_routes};

const MODERN: &str = "2026-07-28";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

fn serve() -> (Server, Client) {
    serve_routes("", "")
}

fn meta() -> Value {
    json!({ VERSION_KEY: MODERN, "io.modelcontextprotocol/clientCapabilities": {} })
}

fn modern_rpc(client: &Client, method: &str, mut params: Value) -> Response {
    params["_meta"] = meta();
    client
        .header("MCP-Protocol-Version", MODERN)
        .header("Mcp-Method", method)
        .rpc(method, params)
}

fn status_and_code(response: &Response) -> (u16, i64) {
    (
        response.status,
        response.json()["error"]["code"]
            .as_i64()
            .unwrap_or_default(),
    )
}

#[test]
fn initialize_agrees_on_a_legacy_revision() {
    let (_server, agent) = serve();
    let agreed = |params| {
        agent
            .header("MCP-Protocol-Version", "1999")
            .rpc("initialize", params)
            .json()["result"]
            .take()
    };
    for revision in ["2025-03-26", "2025-06-18", "2025-11-25"] {
        assert_eq!(
            agreed(json!({ "protocolVersion": revision }))["protocolVersion"],
            revision
        );
    }
    assert_eq!(
        agreed(json!({ "protocolVersion": MODERN }))["protocolVersion"],
        "2025-11-25"
    );
    assert_eq!(
        agreed(json!(null)),
        json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": { "listChanged": false } },
            "serverInfo": { "name": "routegate", "version": env!("CARGO_PKG_VERSION") },
        })
    );
}

#[test]
fn notifications_and_stray_responses_get_an_empty_202() {
    let (_server, agent) = serve();
    for mut message in [
        json!({ "method": "notifications/initialized" }),
        json!({ "method": "tools/call" }),
        json!({ "id": 4, "result": null }),
    ] {
        message["jsonrpc"] = json!("2.0");
        let response = agent
            .header("MCP-Protocol-Version", "1999")
            .post("/mcp", message);
        assert_eq!(response.status, 202);
        assert_eq!(response.text, "");
    }
}

#[test]
fn accept_content_type_and_session_headers_are_not_checked() {
    let (_server, agent) = serve();
    for (name, value) in [
        ("Accept", "application/json"),
        ("Accept", ""),
        ("Content-Type", "text/plain"),
        ("Mcp-Session-Id", "old"),
    ] {
        let response = agent.header(name, value).send(
            "POST",
            "/mcp/",
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null}"#,
        );
        assert_eq!(
            response.json()["result"]["tools"][0]["name"],
            "project_info"
        );
        assert_eq!(
            response.header("content-type"),
            Some("application/json; charset=utf-8")
        );
        assert_eq!(response.header("mcp-session-id"), None);
    }
}

#[test]
fn other_methods_get_405_after_the_access_checks() {
    let (server, agent) = serve();
    for method in ["GET", "DELETE", "PUT", "HEAD", "OPTIONS"] {
        let response = agent.send(method, "/mcp?client=x", "");
        assert_eq!(response.status, 405);
        assert_eq!(response.header("allow"), Some("POST"));
        assert_eq!(server.anonymous().send(method, "/mcp", "").status, 401);
    }
    let root = Client::new(&format!("http://{}", server.address));
    root.get("/.well-known/oauth-protected-resource")
        .fails(404, "NOT_FOUND");
}

#[test]
fn an_id_is_echoed_as_it_came() {
    let (_server, agent) = serve();
    for id in [
        "0",
        "-7",
        "\"7\"",
        "\"\\u0041\"",
        "123456789012345678901234567890",
    ] {
        let response = agent.send(
            "POST",
            "/mcp",
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#),
        );
        assert_eq!(
            response.text,
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#)
        );
    }
}

#[test]
fn each_bad_message_has_its_code_and_status() {
    let (_server, agent) = serve();
    let cases = [
        ("", 400, -32700, false),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping"} x"#,
            400,
            -32700,
            false,
        ),
        ("7", 400, -32600, false),
        (r#"{"id":1,"method":"ping"}"#, 400, -32600, true),
        (
            r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
            400,
            -32600,
            false,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#,
            400,
            -32600,
            false,
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, 400, -32600, true),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#,
            400,
            -32600,
            true,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}"#,
            400,
            -32600,
            false,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"resources/read"}"#,
            200,
            -32601,
            true,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"server/discover"}"#,
            200,
            -32601,
            true,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#,
            200,
            -32602,
            true,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"nope"}}"#,
            200,
            -32602,
            true,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"module_info","arguments":[]}}"#,
            200,
            -32602,
            true,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"x"}}"#,
            200,
            -32602,
            true,
        ),
    ];
    for (body, status, code, has_id) in cases {
        let response = agent.send("POST", "/mcp", body);
        assert_eq!(status_and_code(&response), (status, code), "{body}");
        assert_eq!(response.json().get("id").is_some(), has_id, "{body}");
    }
    assert_eq!(
        status_and_code(&agent.send("POST", "/mcp", b"\"\xff\"")),
        (400, -32700)
    );
}

#[test]
fn lists_with_nothing_published_are_empty() {
    let (_server, agent) = serve();
    for (method, key) in [
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
        ("prompts/list", "prompts"),
    ] {
        assert_eq!(
            agent.rpc(method, json!({})).json()["result"],
            json!({ key: [] })
        );
        let result = &modern_rpc(&agent, method, json!({})).json()["result"];
        assert_eq!(result[key], json!([]));
        assert_eq!(result["ttlMs"], json!(0));
    }
}

#[test]
fn modern_results_carry_their_type_and_the_server() {
    let (server, agent) = serve();
    server.reload_map(
        &server
            .read("routes.yaml")
            .replace("enabled: true", "enabled: true, instructions: Be kind"),
    );
    let info = json!({ "io.modelcontextprotocol/serverInfo": { "name": "routegate", "version": env!("CARGO_PKG_VERSION") } });
    assert_eq!(
        modern_rpc(&agent, "server/discover", json!({})).json()["result"],
        json!({
            "resultType": "complete",
            "supportedVersions": [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"],
            "capabilities": { "tools": { "listChanged": true } },
            "instructions": "Be kind",
            "ttlMs": 0,
            "cacheScope": "private",
            "_meta": info,
        })
    );
    assert_eq!(
        modern_rpc(&agent, "tools/list", json!({})).json()["result"]["cacheScope"],
        "private"
    );
    let refused = &modern_rpc(
        &agent.header("Mcp-Name", "orders_list"),
        "tools/call",
        json!({ "name": "orders_list" }),
    )
    .json()["result"];
    assert_eq!(refused["isError"], json!(true));
    assert_eq!(refused["resultType"], json!("complete"));
    assert_eq!(&refused["_meta"], &info);
}

#[test]
fn a_modern_request_must_agree_with_its_headers() {
    let (_server, agent) = serve();
    let versioned = agent.header("MCP-Protocol-Version", MODERN);
    let with_meta = json!({ "_meta": meta() });
    assert_eq!(
        status_and_code(&agent.rpc("tools/list", with_meta.clone())),
        (400, -32020)
    );
    assert_eq!(
        status_and_code(&versioned.rpc("tools/list", with_meta.clone())),
        (400, -32020)
    );
    assert_eq!(
        status_and_code(
            &versioned
                .header("Mcp-Method", "Tools/List")
                .rpc("tools/list", with_meta)
        ),
        (400, -32020)
    );
    assert_eq!(
        status_and_code(&versioned.rpc("tools/list", json!({}))),
        (400, -32602)
    );
    assert_eq!(
        status_and_code(&versioned.rpc("tools/list", json!({ "_meta": { VERSION_KEY: MODERN } }))),
        (400, -32602)
    );
    for gone in ["initialize", "ping", "logging/setLevel"] {
        assert_eq!(
            status_and_code(&modern_rpc(&agent, gone, json!({}))),
            (404, -32601)
        );
    }

    let call = |client: &Client| {
        status_and_code(&modern_rpc(
            client,
            "tools/call",
            json!({ "name": "module_info" }),
        ))
    };
    assert_eq!(call(&agent), (400, -32020));
    for (name, expected) in [
        ("module_info", (200, 0)),
        ("=?base64?bW9kdWxlX2luZm8=?=", (200, 0)),
        ("=?base64?bW9kdWxlX2luZm8?=", (400, -32020)),
        ("project_info", (400, -32020)),
    ] {
        assert_eq!(call(&agent.header("Mcp-Name", name)), expected, "{name}");
    }
}

#[test]
fn an_unknown_revision_gets_the_list_of_supported_ones() {
    let (_server, agent) = serve();
    let response = agent
        .header("MCP-Protocol-Version", "2099-01-01")
        .rpc("ping", json!({}));
    assert_eq!(status_and_code(&response), (400, -32022));
    assert_eq!(
        response.json()["error"]["data"],
        json!({ "requested": "2099-01-01", "supported": [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"] })
    );
}

#[test]
fn a_batch_gets_one_response_for_each_request() {
    let (_server, agent) = serve();
    let request = |id, method| json!({ "jsonrpc": "2.0", "id": id, "method": method });
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let batch = json!([
        request(1, "ping"),
        notification,
        request(2, "initialize"),
        7,
        request(3, "nope")
    ]);
    let responses = agent.post("/mcp", batch.clone()).json();
    let outcomes: Vec<_> = responses
        .as_array()
        .unwrap()
        .iter()
        .map(|member| json!([member["id"], member["error"]["code"]]))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([[1, null], [2, -32600], [null, -32600], [3, -32601]])
    );
    assert_eq!(agent.post("/mcp", json!([notification])).status, 202);
    assert_eq!(
        agent
            .post("/mcp", json!(vec![request(1, "ping"); 50]))
            .status,
        200
    );
    for refused in [
        agent.post("/mcp", json!([])),
        agent.post("/mcp", json!(vec![request(1, "ping"); 51])),
        agent
            .header("MCP-Protocol-Version", "2025-06-18")
            .post("/mcp", batch),
    ] {
        assert_eq!(status_and_code(&refused), (400, -32600));
    }
}
