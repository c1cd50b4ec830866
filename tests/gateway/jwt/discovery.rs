//! What a client is told about the resource and its scopes.

use serde_json::{Value, json};

use super::{AUDIENCE, Key, project, serve};
use crate::support::{Client, Project, Response, Server};

const PATH: &str = "/.well-known/oauth-protected-resource";
const POINTER: &str =
    "Bearer resource_metadata=\"https://gw.example/.well-known/oauth-protected-resource/api/mcp\"";
const APPLICATION_ID: &str = "6e74172b-be56-4843-9ff4-e66a39bb12e3";
const SIGN_IN: &str = "sign_in: { url: 'https://gw.example' }";

fn metadata(server: &Server, rest: &str) -> Response {
    Client::new(&format!("http://{}{PATH}", server.address)).get(rest)
}

fn challenge(client: &Client) -> String {
    let response = client.rpc("ping", json!({}));
    response.header("www-authenticate").unwrap().into()
}

fn with_auth(auth: &str) -> Project {
    Project::new(&format!(
        "
version: 1
mcp: {{ enabled: true }}
auth: {{ {auth} }}
users: {{ ann: {{ groups: NATIVE_MCP_CLIENT, password: '${{PASSWORD}}' }} }}
"
    ))
    .env("PASSWORD", "ann")
}

fn jwt_for_application(settings: &str) -> String {
    let issuer = "issuer: 'https://id.example', jwks_file: keys.json";
    format!("jwt: {{ {issuer}, audience: {APPLICATION_ID}, {settings} }}")
}

fn rules(project: &Project) -> Vec<Value> {
    let found = project.diagnostics().into_iter();
    found.map(|found| found["rule"].clone()).collect()
}

#[test]
fn a_challenge_leads_to_the_metadata_that_names_the_issuer() {
    let (server, _) = serve("");
    assert_eq!(challenge(&server.anonymous()), POINTER);
    let expected = json!({ "resource": AUDIENCE, "authorization_servers": ["https://id.example"], "bearer_methods_supported": ["header"] });
    assert_eq!(metadata(&server, "").json(), expected);
    assert_eq!(metadata(&server, "/api/mcp").json(), expected);
    assert_eq!(metadata(&server, "/other").status, 404);
}

#[test]
fn the_metadata_and_each_401_name_the_scopes() {
    let (server, _) = serve("scopes: [mcp, 'orders:read']");
    let scopes = json!(["mcp", "orders:read"]);
    assert_eq!(metadata(&server, "").json()["scopes_supported"], scopes);
    let expected = format!("{POINTER}, scope=\"mcp orders:read\"");
    assert_eq!(challenge(&server.anonymous()), expected);
    assert_eq!(
        challenge(&server.bearer("wrong")),
        expected + ", error=\"invalid_token\""
    );
}

#[test]
fn a_token_that_lacks_a_scope_is_told_which_to_ask_for() {
    let (server, key) = serve("scopes: [mcp, orders]");
    let client = server.bearer(&key.sign(json!({ "scope": "mcp" })));
    let expected = format!("{POINTER}, scope=\"mcp orders\", error=\"insufficient_scope\"");
    for response in [client.get("/me"), client.rpc("ping", json!({}))] {
        let message = response.fails(403, "FORBIDDEN");
        assert_eq!(message, "The token lacks the scope `orders`.");
        assert_eq!(response.header("www-authenticate"), Some(&*expected));
    }
}

#[test]
fn every_scope_must_be_in_scope_or_scp() {
    let (server, key) = serve("scopes: [mcp, orders]");
    for (claims, status) in [
        (json!({ "scope": "openid orders mcp" }), 200),
        (json!({ "scp": "mcp orders" }), 200),
        (json!({ "scp": ["orders", 7, "mcp"] }), 200),
        (json!({ "scope": ["orders", "mcp"] }), 200),
        (json!({ "scope": "mcp", "scp": ["orders"] }), 200),
        (json!({}), 403),
        (json!({ "scope": "mcp orders:read" }), 403),
        (json!({ "scope": "MCP orders" }), 403),
        (json!({ "scp": ["mcp orders"] }), 403),
        (json!({ "scope": { "mcp": true, "orders": true } }), 403),
        (json!({ "scope": "mcp", "exp": 1 }), 401),
    ] {
        let response = server.bearer(&key.sign(claims.clone())).get("/me");
        assert_eq!(response.status, status, "{claims}");
    }
}

#[test]
fn a_missing_right_does_not_ask_for_more_scopes() {
    let (server, key) = serve("scopes: [mcp]");
    let token = key.sign(json!({ "scope": "mcp", "groups": [] }));
    let refused = server.bearer(&token).get("/me");
    refused.fails(403, "FORBIDDEN");
    assert_eq!(refused.header("www-authenticate"), None);
}

#[test]
fn a_scope_that_would_break_the_challenge_is_an_error() {
    for scope in [r#""a b""#, r#"'a"b'"#, r"'a\b'", r#""a\nb""#, "чай", "''"] {
        let map = project(&format!("jwks_file: keys.json, scopes: [{scope}]"));
        assert!(rules(&map).contains(&json!("invalid-value")), "{scope}");
    }
}

#[test]
fn resource_gives_the_url_while_audience_is_still_checked() {
    let key = Key::new("one");
    let jwt = jwt_for_application(&format!("resource: '{AUDIENCE}'"));
    let server = with_auth(&jwt).with("keys.json", key.key_set()).serve();
    assert_eq!(metadata(&server, "/api/mcp").json()["resource"], AUDIENCE);
    assert_eq!(
        challenge(&server.anonymous()),
        format!("{POINTER}, Basic realm=\"routegate\", charset=\"UTF-8\"")
    );
    let status = |audience: &str| {
        let client = server.bearer(&key.sign(json!({ "aud": audience })));
        client.rpc("ping", json!({})).status
    };
    assert_eq!([status(APPLICATION_ID), status(AUDIENCE)], [200, 401]);
    assert!(!server.log().contains("unusable-resource"));
}

#[test]
fn a_resource_must_be_a_plain_url() {
    for resource in [
        "api://gateway",
        "gw.example/mcp",
        "https:gw.example",
        "https://gw.example/mcp#a",
        "https://gw.example/mcp?a=b",
        "https://ann@gw.example/mcp",
        "https://gw.example/my mcp",
    ] {
        let written = with_auth(&jwt_for_application(&format!("resource: '{resource}'")));
        assert_eq!(rules(&written), ["invalid-value"], "{resource}");
    }
    let variable = with_auth(&jwt_for_application("resource: '${URL}'")).env("URL", "gateway");
    let refused = variable.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(refused.stderr.contains("`resource` must be a URL"));
}

#[test]
fn an_audience_that_is_no_url_gets_one_warning_when_it_is_served() {
    for settings in ["", "scopes: [mcp]"] {
        let server = with_auth(&jwt_for_application(settings)).serve();
        assert_eq!(server.log().matches("`audience` is not a URL").count(), 1);
    }
}

#[test]
fn an_audience_that_is_no_url_still_passes_lint() {
    let linted = with_auth(&jwt_for_application("")).run(&["lint", "--deny-warnings"]);
    assert_eq!(linted.status, 0, "{}", linted.stderr);
}

#[test]
fn with_sign_in_the_gateway_is_the_authorization_server() {
    let server = with_auth(SIGN_IN).serve();
    assert!(challenge(&server.anonymous()).starts_with(&format!("{POINTER}, Basic")));
    assert_eq!(
        metadata(&server, "/api/mcp").json(),
        json!({
            "resource": AUDIENCE,
            "authorization_servers": ["https://gw.example"],
            "bearer_methods_supported": ["header"],
            "scopes_supported": ["read", "write"],
        })
    );
}

#[test]
fn sign_in_comes_before_the_issuer_of_jwts() {
    let jwt = jwt_for_application("resource: 'https://old.example/mcp', scopes: [mcp, read]");
    let server = with_auth(&format!("{SIGN_IN}, {jwt}")).serve();
    assert_eq!(
        metadata(&server, "").json(),
        json!({
            "resource": AUDIENCE,
            "authorization_servers": ["https://gw.example", "https://id.example"],
            "bearer_methods_supported": ["header"],
            "scopes_supported": ["read", "write", "mcp"],
        })
    );
    assert!(server.log().contains("unusable-resource"));
}

#[test]
fn with_sign_in_the_maps_own_metadata_wins() {
    let project = with_auth(SIGN_IN);
    let own = format!(
        "api: {{ base_path: / }}\nroutes: {{ GET {PATH}: {{ public: true, respond: {{ text: own }} }} }}"
    );
    project.write("routes.yaml", project.read("routes.yaml") + &own);
    assert_eq!(metadata(&project.serve(), "").text, "own");
}
