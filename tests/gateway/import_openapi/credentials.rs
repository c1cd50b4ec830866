//! Tests how an imported source gets its cookies and its OAuth tokens.

use serde_json::{Value, json};

use super::{import, imported_map, project_with_description, serve_imported};
use crate::support::{Mock, Project, ReceivedRequest, respond};

/// An API whose token endpoint is at its own server.
fn with_flows(flows: &str) -> Project {
    project_with_description(&format!(
        "
components: {{ securitySchemes: {{ auth: {{ type: oauth2, flows: {flows} }} }} }}
paths: {{ /a: {{ get: {{ operationId: a, security: [{{ auth: [read] }}] }} }} }}"
    ))
}

const CLIENT_FLOW: &str =
    "{ clientCredentials: { tokenUrl: /token, scopes: { read: '', admin: '' } } }";

/// Calls the tool `a`, and returns the requests that the API received.
fn requests(project: Project) -> Vec<ReceivedRequest> {
    let mock = Mock::new(|_, socket| {
        let token = r#"{"access_token":"fresh-token","token_type":"Bearer","expires_in":3600}"#;
        respond(socket, 200, "Content-Type: application/json\r\n", token)
    });
    let (_server, agent, _) = serve_imported(project, &mock);
    agent.call("a", json!({})).json();
    mock.take()
}

fn with_client(project: Project) -> Project {
    project
        .env("SHOP_CLIENT_ID", "id")
        .env("SHOP_CLIENT_SECRET", "secret")
}

#[test]
fn client_credentials_ask_only_for_the_scopes_that_operations_need() {
    let sent = requests(with_client(with_flows(CLIENT_FLOW)));
    assert_eq!(sent[0].target, "/token");
    assert_eq!(sent[0].text(), "grant_type=client_credentials&scope=read");
    assert_eq!(sent[1].header("authorization"), Some("Bearer fresh-token"));
}

#[test]
fn an_authorization_code_flow_uses_a_refresh_token() {
    let project = with_flows("{ authorizationCode: { tokenUrl: /token, refreshUrl: /refresh } }");
    let sent = requests(with_client(project).env("SHOP_REFRESH_TOKEN", "old"));
    assert_eq!(sent[0].target, "/refresh");
    assert_eq!(sent[0].text(), "grant_type=refresh_token&refresh_token=old");
}

#[test]
fn a_ready_made_token_is_sent_without_asking_for_one() {
    let sent = requests(with_flows(CLIENT_FLOW).env("SHOP_AUTH", "ready"));
    let headers: Vec<_> = sent
        .iter()
        .map(|sent| sent.header("authorization"))
        .collect();
    assert_eq!(headers, [Some("Bearer ready")]);
}

#[test]
fn with_no_variable_set_no_credential_is_sent() {
    let sent = requests(with_flows(CLIENT_FLOW));
    let headers: Vec<_> = sent
        .iter()
        .map(|sent| sent.header("authorization"))
        .collect();
    assert_eq!(headers, [None]);
}

#[test]
fn a_ready_made_token_beside_a_client_is_refused() {
    let project = with_client(with_flows(CLIENT_FLOW)).env("SHOP_AUTH", "ready");
    import(&project, &[]);
    let run = project.run(&["call", "a", "--dry-run"]);
    assert!(run.stderr.contains("has a value too"), "{}", run.stderr);
}

#[test]
fn the_flows_of_swagger_become_oauth() {
    let oauth = |flow: &str| {
        let description = format!(
            "
swagger: '2.0'
info: {{ title: Shop }}
securityDefinitions: {{ auth: {{ type: oauth2, flow: {flow}, tokenUrl: 'https://id.example/t' }} }}
paths: {{ /a: {{ get: {{}} }} }}"
        );
        let project = Project::empty().with("api.yaml", description);
        imported_map(&project, &[])["sources"]["shop"]["oauth"].take()
    };
    let mut expected = json!({
        "token_url": "https://id.example/t",
        "client_id": "${SHOP_CLIENT_ID:-}",
        "client_secret": "${SHOP_CLIENT_SECRET:-}",
    });
    assert_eq!(oauth("application"), expected);
    expected["refresh_token"] = json!("${SHOP_REFRESH_TOKEN:-}");
    assert_eq!(oauth("accessCode"), expected);
    assert_eq!(oauth("implicit"), Value::Null);
}

#[test]
fn a_token_url_cannot_read_a_variable() {
    let project = with_flows("{ clientCredentials: { tokenUrl: 'https://id.example/?${HOME}' } }");
    let map = import(&project, &[]).stdout;
    assert!(!map.contains("HOME"), "{map}");
}

#[test]
fn required_cookies_and_keys_in_cookies_come_from_variables() {
    let project = project_with_description(
        "
components: { securitySchemes: { key: { type: apiKey, in: cookie, name: k } } }
paths:
  /a:
    get:
      operationId: a
      parameters:
        - { name: session, in: cookie, required: true, schema: { type: string } }
        - { name: k, in: cookie, required: true }
        - { name: theme, in: cookie }",
    );
    let sent = requests(project.env("SHOP_KEY", "1").env("SHOP_COOKIE_SESSION", "2"));
    assert_eq!(sent[0].header("cookie"), Some("k=1; session=2"));
}

#[test]
fn a_required_cookie_header_comes_from_a_variable() {
    let project = project_with_description(
        "paths: { /a: { get: { operationId: a, parameters: [{ name: cookie, in: header, required: true }] } } }",
    );
    let sent = requests(project.env("SHOP_COOKIE", "a=1; b=2"));
    assert_eq!(sent[0].header("cookie"), Some("a=1; b=2"));
}

#[test]
fn a_clients_scopes_never_go_with_a_refresh_token() {
    let flows =
        "{ clientCredentials: { tokenUrl: /token }, authorizationCode: { tokenUrl: /token } }";
    let oauth = imported_map(&with_flows(flows), &[])["sources"]["shop"]["oauth"].take();
    assert_eq!(
        [&oauth["scopes"], &oauth["refresh_token"]],
        [&json!(["read"]), &Value::Null]
    );
}

#[test]
fn a_key_named_like_a_client_id_does_not_switch_oauth_on() {
    let project = project_with_description(&format!(
        "
components:
  securitySchemes:
    auth: {{ type: oauth2, flows: {CLIENT_FLOW} }}
    clientId: {{ type: apiKey, in: header, name: Client-Id }}
paths: {{ /a: {{ get: {{ operationId: a }} }} }}"
    ));
    let sent = requests(project.env("SHOP_CLIENT_ID", "key"));
    let headers: Vec<_> = sent.iter().map(|sent| sent.header("client-id")).collect();
    assert_eq!(headers, [Some("key")]);
}
