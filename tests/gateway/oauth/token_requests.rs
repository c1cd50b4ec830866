//! Tests what a token request has, how its answer is read, and where the token is sent.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::provider::{Answer, Provider};
use super::{CLIENT, REFRESHING, agent, item, map, read};
use crate::support::{Mock, ReceivedRequest, respond};

/// Returns the token request of a source with these keys, whose secret needs encoding.
fn token_request(keys: &str) -> ReceivedRequest {
    let provider = Provider::start();
    let server = provider.project(keys).env("SECRET", "a+b:c d").serve();
    assert_eq!(read(&server), 200);
    provider.endpoint.take_one()
}

#[test]
fn client_credentials_are_encoded_and_sent_as_basic() {
    let request = token_request(CLIENT);
    let basic = format!("Basic {}", BASE64_STANDARD.encode("gateway:a%2Bb%3Ac%20d"));
    assert_eq!(request.method, "POST");
    assert_eq!(request.header("authorization"), Some(&*basic));
    assert_eq!(request.text(), "grant_type=client_credentials");
    assert_eq!(
        request.header("content-type"),
        Some("application/x-www-form-urlencoded")
    );
}

#[test]
fn client_credentials_can_be_sent_in_the_body() {
    let request = token_request(&format!("{CLIENT}, client_auth: body"));
    assert_eq!(request.header("authorization"), None);
    assert_eq!(
        request.text(),
        "grant_type=client_credentials&client_id=gateway&client_secret=a%2Bb%3Ac%20d"
    );
}

#[test]
fn scopes_and_params_are_fields_of_the_request() {
    let keys = "scopes: [a.read, b], params: { audience: 'https://crm', unset: '${NONE:-}' }";
    assert_eq!(
        token_request(&format!("{CLIENT}, {keys}")).text(),
        "grant_type=client_credentials&scope=a.read%20b&audience=https%3A%2F%2Fcrm"
    );
}

#[test]
fn a_get_has_every_field_in_its_query() {
    let request = token_request(&format!("{REFRESHING}, method: GET"));
    assert_eq!(request.method, "GET");
    assert_eq!(request.header("authorization"), None);
    assert_eq!(
        request.target,
        "/token?grant_type=refresh_token&refresh_token=refresh-token-0\
         &client_id=gateway&client_secret=a%2Bb%3Ac%20d"
    );
}

#[test]
fn a_public_client_sends_only_its_id() {
    let request = token_request("client_id: gateway, refresh_token: '${REFRESH}'");
    assert_eq!(request.header("authorization"), None);
    assert_eq!(
        request.text(),
        "grant_type=refresh_token&refresh_token=refresh-token-0&client_id=gateway"
    );
}

#[test]
fn the_token_can_be_sent_in_the_query_where_no_argument_replaces_it() {
    let provider = Provider::start();
    let keys = format!("{CLIENT}, query_param: auth");
    let server = provider.project(&keys).serve();
    let filter = r#"{"AUTH":"mine","auth[0]":"mine","author":"me"}"#;
    let filter: String = url::form_urlencoded::byte_serialize(filter.as_bytes()).collect();
    agent(&server).get(&format!("/items?filter={filter}"));
    let request = provider.api.take_one();
    assert_eq!(request.target, "/items?author=me&auth=access-token-1");
    assert_eq!(request.header("authorization"), None);
}

#[test]
fn a_route_with_its_own_authorization_needs_no_token() {
    let provider = Provider::start();
    agent(&provider.project(CLIENT).serve()).get("/own");
    let request = provider.api.take_one();
    assert_eq!(request.header("authorization"), Some("Anonymous"));
    assert_eq!(provider.token_requests(), 0);
}

#[test]
fn a_source_whose_credentials_are_all_empty_sends_no_token() {
    let provider = Provider::start();
    let keys = "client_id: '${NO_ID:-}', client_secret: '${NO_SECRET:-}'";
    read(&provider.project(keys).serve());
    assert_eq!(provider.api.take_one().header("authorization"), None);
    assert_eq!(provider.token_requests(), 0);
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let provider = Provider::start();
    let with = |name, value| provider.project(CLIENT).env(name, value);
    for (project, problem) in [
        (with("SECRET", ""), "needs `SECRET`, which is not set"),
        (
            with("SECRET", " "),
            "no `client_secret` and no `refresh_token`",
        ),
        (
            with("TOKEN_URL", "id.example"),
            "in `token_url`, it is not a URL",
        ),
        (
            with("API", "http://me:pass@localhost"),
            "a user and a password",
        ),
    ] {
        let run = project.run(&["call", "add_item", "{}", "--as", "agent"]);
        assert!(run.stderr.contains(problem), "{problem}: {}", run.stderr);
    }
}

#[test]
fn a_call_that_gets_no_token_sends_nothing_and_the_log_says_why() {
    let refusal = json!({ "error": "invalid_client", "error_description": "Unknown" });
    let huge = json!({ "access_token": "x".repeat(300_000) });
    let broken = json!({ "access_token": "a\r\nX-Admin: yes" });
    let cases: [(Answer, &str); 7] = [
        (
            (401, "", refusal.to_string()),
            "answered 401: invalid_client: Unknown",
        ),
        (
            (200, "", refusal.to_string()),
            "answered 200: invalid_client",
        ),
        ((503, "", "<h1>Down</h1>".into()), "answered 503"),
        (
            (200, "", "<h1>Sign in</h1>".into()),
            "not with JSON that has an `access_token`",
        ),
        (
            (200, "", "[]".into()),
            "not with JSON that has an `access_token`",
        ),
        ((200, "", huge.to_string()), "the token request failed"),
        ((200, "", broken.to_string()), "is not printable ASCII"),
    ];
    for (answer, cause) in cases {
        let provider = Provider::start();
        provider.state().failure = Some(answer);
        let server = provider.project(CLIENT).serve();
        let response = agent(&server).post("/items", item());
        let message = response.fails(503, "SOURCE_UNAVAILABLE");
        assert!(message.contains("so nothing was sent"), "{message}");
        assert_eq!(provider.api.take().len(), 0);
        assert_eq!(server.wait_for_journal(1)[0]["write_outcome"], "not_made");
        server.wait_for_log(cause);
    }
}

#[test]
fn a_token_request_follows_no_redirect() {
    let provider = Provider::start();
    let endpoint = Mock::new(|_, socket| respond(socket, 307, "Location: /token/\r\n", ""));
    let url = format!("http://{}/token", endpoint.address);
    let server = provider.project(CLIENT).env("TOKEN_URL", &url).serve();
    assert_eq!(read(&server), 503);
    assert_eq!(endpoint.take().len(), 1);
    server.wait_for_log("give `token_url` the final URL");
}

#[test]
fn a_token_request_uses_the_proxy_but_not_the_headers_of_its_source() {
    let provider = Provider::start();
    let proxy = Mock::new(|_, socket| respond(socket, 200, "", r#"{"access_token":"proxied"}"#));
    let keys = format!(
        "    proxy: http://{}\n    headers: {{ X-Team: tea }}\n    oauth:",
        proxy.address
    );
    let map = map(CLIENT).replace("    oauth:", &keys);
    read(&provider.project(CLIENT).with("routes.yaml", map).serve());
    let [token_request, call] = proxy.take().try_into().unwrap();
    let url = format!("http://{}/token", provider.endpoint.address);
    assert_eq!(token_request.target, url);
    assert_eq!(token_request.header("x-team"), None);
    assert_eq!(call.header("authorization"), Some("Bearer proxied"));
}

#[test]
fn a_token_request_over_tls_asks_the_proxy_for_a_tunnel() {
    let provider = Provider::start();
    let proxy = Mock::new(|_, socket| respond(socket, 407, "", ""));
    let keys = format!("    proxy: http://{}\n    oauth:", proxy.address);
    let map = map(CLIENT).replace("    oauth:", &keys);
    let endpoint = provider.endpoint.address.to_string();
    let project = provider.project(CLIENT).with("routes.yaml", map);
    let project = project.env("TOKEN_URL", &format!("https://{endpoint}/token"));
    assert_eq!(read(&project.serve()), 503);
    let request = proxy.take_one();
    assert_eq!((&*request.method, &request.target), ("CONNECT", &endpoint));
    assert_eq!(request.header("authorization"), None);
    assert_eq!(provider.endpoint.total_connections(), 0);
}

#[test]
fn a_token_in_the_query_follows_a_redirect() {
    let provider = Provider::start();
    let api = Mock::new(
        |request, socket| match request.target.starts_with("/items") {
            true => respond(socket, 302, "Location: /moved?page=2\r\n", ""),
            false => respond(socket, 200, "", "{}"),
        },
    );
    let keys = format!("{CLIENT}, query_param: auth");
    let map = map(&keys).replace("    oauth:", "    redirects: same_origin\n    oauth:");
    let project = provider.project(&keys).with("routes.yaml", map);
    read(
        &project
            .env("API", &format!("http://{}", api.address))
            .serve(),
    );
    assert_eq!(api.take()[1].target, "/moved?page=2&auth=access-token-1");
}

#[test]
fn a_redirect_that_adds_a_slash_may_repeat_the_token() {
    let provider = Provider::start();
    let api = Mock::new(|request, socket| match request.target.split_once("s?") {
        Some((_, query)) => respond(socket, 307, &format!("Location: /items/?{query}\r\n"), ""),
        None => respond(socket, 200, "", "{}"),
    });
    let project = provider.project(&format!("{CLIENT}, query_param: auth"));
    let url = format!("http://{}", api.address);
    assert_eq!(read(&project.env("API", &url).serve()), 200);
    assert_eq!(api.take()[1].target, "/items/?auth=access-token-1");
}
