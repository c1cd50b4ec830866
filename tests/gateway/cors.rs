//! Tests requests from web pages on other origins.

use serde_json::json;

use crate::support::{Client, Project, Response, Server};

const APP: &str = "https://app.example";

fn serve(cors: &str) -> Server {
    Project::new(&format!(
        "
version: 1
api: {{ cors: {cors} }}
mcp: {{ enabled: true }}
users: {{ agent: {{ groups: [NATIVE_MCP_CLIENT], token: agent, password: word }} }}
routes:
  GET /plain: {{ public: true, respond: {{ text: hi }} }}
  POST /plain: {{ groups: [AUTHENTICATED], respond: {{ text: written }} }}"
    ))
    .serve()
}

fn preflight(client: &Client, method: &str, path: &str) -> Response {
    client
        .header("Access-Control-Request-Method", method)
        .send("OPTIONS", path, "")
}

#[test]
fn only_mcp_routes_allow_and_expose_the_mcp_headers() {
    let server = serve("{ origins: ['HTTPS://App.example:443/'], headers: [X-Trace] }");
    let page = server.anonymous().header("Origin", APP);
    for (method, path, is_mcp) in [
        ("POST", "/mcp", true),
        ("GET", "/mcp/project", true),
        ("POST", "/plain", false),
        ("GET", "/up", false),
    ] {
        let response = preflight(&page, method, path);
        assert_eq!(response.status, 204);
        assert_eq!(response.header("access-control-allow-origin"), Some(APP));
        assert!(
            response
                .header("access-control-allow-methods")
                .unwrap()
                .contains(method)
        );
        let allowed = response.header("access-control-allow-headers").unwrap();
        assert!(allowed.contains("Authorization"));
        assert!(allowed.contains("X-Trace"));
        assert_eq!(
            allowed.contains("MCP-Protocol-Version, Mcp-Method, Mcp-Name"),
            is_mcp
        );
        let actual = page.send(method, path, "");
        assert_eq!(actual.header("access-control-allow-origin"), Some(APP));
        assert_eq!(actual.header("vary"), Some("Origin"));
        let exposed = actual.header("access-control-expose-headers").unwrap();
        assert!(exposed.contains("WWW-Authenticate"));
        assert_eq!(exposed.contains("MCP-Protocol-Version"), is_mcp);
    }
    assert_eq!(
        server
            .bearer("agent")
            .header("Origin", APP)
            .get("/mcp")
            .header("allow"),
        Some("POST, OPTIONS")
    );
}

#[test]
fn a_foreign_origin_is_refused_before_credentials_are_read() {
    let server = serve("{}");
    for origin in [
        APP,
        "null",
        "http://localhost.example",
        "http://127.0.0.1.example:80",
    ] {
        for caller in [server.bearer("agent"), server.anonymous()] {
            let page = caller
                .header("Origin", origin)
                .header("Host", origin.rsplit('/').next().unwrap());
            for response in [
                page.rpc("ping", json!({})),
                page.get("/mcp"),
                preflight(&page, "POST", "/mcp"),
            ] {
                response.fails(403, "FORBIDDEN");
                assert_eq!(response.header("access-control-allow-origin"), None);
            }
        }
    }
}

#[test]
fn by_default_local_pages_may_call_only_the_endpoint() {
    let server = serve("{}");
    for origin in [
        "http://localhost:6274",
        "http://127.0.0.1",
        "http://[::1]:3000",
    ] {
        let page = server.bearer("agent").header("Origin", origin);
        let response = page.rpc("ping", json!({}));
        assert_eq!(response.status, 200);
        assert_eq!(response.header("access-control-allow-origin"), Some(origin));
        assert_eq!(
            page.get("/plain").header("access-control-allow-origin"),
            None
        );
    }
}

#[test]
fn an_unlisted_site_cannot_write_with_a_remembered_password() {
    let server = serve(&format!("{{ origins: ['*', '{APP}'] }}"));
    let post = |client: Client, origin| client.header("Origin", origin).send("POST", "/plain", "");
    post(server.basic("agent", "word"), "https://other.example").fails(403, "FORBIDDEN");
    assert_eq!(post(server.basic("agent", "word"), APP).text, "written");
    assert_eq!(
        post(server.bearer("agent"), "https://other.example").text,
        "written"
    );
}
