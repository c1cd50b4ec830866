//! Tests the console's page of connected clients, and its own sign-in through the provider.

use serde_json::{Value, json};

use super::{MAP, URL, connect, project, serve};
use crate::jwt::{AUDIENCE, Key};
use crate::support::{Client, CompanyProvider, Mock, Response, Server, respond, run_script};

fn task(client: &Client, name: &str, values: Value) -> Response {
    client.post(&format!("/console/api/{name}"), values)
}

fn person(server: &Server, name: &str) -> Client {
    server.basic(name, &format!("{name}-password"))
}

/// Returns one field of each grant that the caller sees, the latest first.
fn seen(client: &Client, key: &str) -> Value {
    let list = task(client, "grants", json!({})).json();
    let grants = list["grants"]
        .as_array()
        .unwrap_or_else(|| panic!("{list}"));
    grants.iter().map(|grant| grant[key].clone()).collect()
}

fn revoke(client: &Client, id: &Value) -> u16 {
    task(client, "revoke_grant", json!({ "id": id })).status
}

#[test]
fn a_person_with_no_profile_sees_and_revokes_only_their_own_clients() {
    let server = serve();
    let (_, others) = connect(&server, "anna", "read");
    let (_, own) = connect(&server, "boris", "read");
    assert_eq!(own.status_at(&server), 200);
    let boris = person(&server, "boris");
    assert_eq!(seen(&boris, "user"), json!(["boris"]));

    let ids = seen(&person(&server, "anna"), "id");
    let statuses = [&ids[1], &json!("000000000000"), &ids[0]].map(|id| revoke(&boris, id));
    assert_eq!(statuses, [404, 404, 200]);
    assert_eq!(own.status_at(&server), 401);
    assert_eq!(others.status_at(&server), 200);
}

#[test]
fn a_person_with_no_profile_gets_no_other_page() {
    let server = serve();
    let boris = person(&server, "boris");
    let overview = task(&boris, "overview", json!({})).json();
    let shown = ["has_grants", "has_inbox", "revision"].map(|key| overview[key].clone());
    assert_eq!(json!(shown), json!([true, false, null]));
    for name in ["catalogue", "journal", "call", "tokens", "revoke_token"] {
        task(&boris, name, json!({})).fails(403, "FORBIDDEN");
    }
    task(&server.anonymous(), "grants", json!({})).fails(401, "UNAUTHORIZED");
}

#[test]
fn an_admin_revokes_anyones_client_and_the_journal_says_whose() {
    let server = serve();
    let (_, tokens) = connect(&server, "boris", "write");
    let anna = person(&server, "anna");
    let id = &seen(&anna, "id")[0];
    assert_eq!(revoke(&anna, id), 200);
    assert_eq!(tokens.status_at(&server), 401);
    let records = server.journal(&["--user", "anna"]);
    let record = records.last().unwrap();
    assert_eq!(record["event"], "POST /console/api/revoke_grant");
    let comment = format!("grant {} of boris to Notes App", id.as_str().unwrap());
    assert_eq!(record["comment"], comment);
}

#[test]
fn a_read_only_admin_revokes_only_their_own_clients() {
    let map = MAP
        .replace("read_only: false", "read_only: true")
        .replace("anna-password", "anna-password, read_only: true");
    let server = project(&map).serve();
    connect(&server, "boris", "read");
    connect(&server, "anna", "read");
    let anna = person(&server, "anna");
    assert_eq!(seen(&anna, "can_revoke"), json!([true, false]));
    let ids = seen(&anna, "id");
    assert_eq!([0, 1].map(|index| revoke(&anna, &ids[index])), [200, 404]);
    assert_eq!(seen(&anna, "user"), json!(["boris"]));
}

#[test]
fn a_read_only_token_revokes_no_client() {
    let server = project(MAP).serve();
    connect(&server, "boris", "read");
    let token = server
        .run(&["token", "create", "boris", "--read-only"])
        .stdout;
    let agent = server.bearer(token.trim());
    assert_eq!(seen(&agent, "can_revoke"), json!([false]));
    assert_eq!(revoke(&agent, &seen(&agent, "id")[0]), 403);
}

#[test]
fn a_person_who_can_allow_no_client_has_no_page() {
    let server = serve();
    task(&person(&server, "clerk"), "overview", json!({})).fails(403, "FORBIDDEN");
}

#[test]
fn the_jwt_of_an_admin_user_creates_no_stored_token() {
    let key = Key::new("one");
    let jwt = format!(
        "auth:\n  jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json, user_claim: sub }}"
    );
    let server = project(&MAP.replace("auth:", &jwt))
        .with("keys.json", key.key_set())
        .serve();
    let agent = server.bearer(&key.sign(json!({ "sub": "anna" })));
    assert_eq!(task(&agent, "tokens", json!({})).status, 200);
    task(&agent, "create_token", json!({ "user": "anna" })).fails(403, "FORBIDDEN");
}

#[test]
fn a_restricted_console_has_no_page_for_others() {
    let server = project(&format!("{MAP}  GET /console: {{ profile: admin }}")).serve();
    for name in ["overview", "grants", "revoke_grant"] {
        task(&person(&server, "boris"), name, json!({})).fails(403, "FORBIDDEN");
    }
    assert_eq!(seen(&person(&server, "anna"), "id"), json!([]));
}

#[test]
fn a_clients_token_opens_no_part_of_the_console() {
    // Anna is an admin and an approver. Boris is an approver with no profile.
    let held = "  POST /held: { groups: [SALES], approve: { by: [NATIVE_MCP_CLIENT] }, respond: { text: ran } }\n";
    let server = project(&format!("{MAP}{held}")).serve();
    let grants = ["anna", "boris"].map(|user| connect(&server, user, "write").1);
    let id = json!({ "id": seen(&person(&server, "anna"), "id")[0] });
    let tasks = "overview grants revoke_grant inbox request preview approve reject catalogue \
        journal call tokens create_token";
    for access in ["profile: user", "groups: [AUTHENTICATED]", "public: true"] {
        server.reload_map(&format!("{MAP}{held}  GET /console: {{ {access} }}"));
        for tokens in &grants {
            assert_eq!(tokens.status_at(&server), 200);
            for name in tasks.split(' ') {
                let status = task(&server.bearer(&tokens.access), name, id.clone()).status;
                assert_eq!(status, 403, "{name} with {access}");
            }
        }
    }
}

#[test]
fn a_jwt_with_no_profile_does_not_reach_its_users_clients() {
    let key = Key::new("one");
    let jwt = format!(
        "auth:\n  jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json }}"
    );
    let server = project(&MAP.replace("auth:", &jwt))
        .with("keys.json", key.key_set())
        .serve();
    let agent = server.bearer(&key.sign(json!({})));
    assert_eq!(agent.get("/me").status, 200);
    task(&agent, "grants", json!({})).fails(403, "FORBIDDEN");
}

#[test]
fn a_map_without_sign_in_has_no_such_page() {
    let section = format!("auth:\n  sign_in: {{ url: '{URL}' }}");
    let server = project(&MAP.replace(&section, "")).serve();
    let anna = person(&server, "anna");
    assert_eq!(
        task(&anna, "overview", json!({})).json()["has_grants"],
        false
    );
    task(&anna, "grants", json!({})).fails(404, "NOT_FOUND");
    task(&person(&server, "boris"), "overview", json!({})).fails(403, "FORBIDDEN");
}

#[test]
fn an_upstreams_page_is_sandboxed_even_with_no_console() {
    let html = "Content-Type: text/html\r\n";
    let mock = Mock::new(|_, socket| respond(socket, 200, html, "<script></script>"));
    let source = format!("sources:\n  site: {{ http: 'http://{}' }}", mock.address);
    let routes = "  GET /console: { enabled: false }\n  GET /page: { public: true, http: { source: site, path: /page } }";
    let server = project(&(MAP.replace("sources:", &source) + routes)).serve();
    let page = server.anonymous().get("/page");
    let policy = page.header("content-security-policy").unwrap_or_default();
    assert_eq!(policy.split(' ').next(), Some("sandbox"));
}

#[test]
fn the_sign_in_page_offers_no_provider_that_the_map_lacks() {
    let page = serve().anonymous().get("/console").text;
    assert!(page.contains("<html lang=\"en\">"), "{page}");
}

fn go_through_the_provider(language: &str, width: &str) {
    let map = format!(
        "
version: 1
project: {{ name: Desk, language: {language} }}
mcp: {{ enabled: true, read_only: false }}
groups: {{ MANAGERS: {{}}, OWNERS: {{ profiles: [user, admin] }} }}
users:
  agent: {{ token: agent }}
  olga: {{ groups: [OWNERS], token: olga }}
  max@example.com: {{ groups: [NATIVE_MCP_CLIENT, MANAGERS] }}
sources:
  db: {{ sqlite: data.db, init: data.sql }}
routes:
  POST /notes:
    groups: [AUTHENTICATED]
    approve: {{ by: [MANAGERS] }}
    sql: {{ query: \"INSERT INTO notes (text) VALUES ('approved')\" }}
"
    );
    let server = project(&map).serve();
    let url = format!("http://{}", server.address);
    let provider = CompanyProvider::start(&url);
    let keys = provider.keys();
    server.reload_map(&format!(
        "{map}auth: {{ sign_in: {{ url: '{url}', provider: {{ {keys}, user_claim: email }} }} }}"
    ));
    let pending = server.bearer("agent").post("/notes", json!({})).json();
    let request = pending["request"].as_str().unwrap();
    run_script(&[
        "console-provider.mjs",
        &server.url,
        language,
        width,
        request,
    ]);
    assert_eq!(server.count("notes WHERE text = 'approved'"), 1);
    assert_eq!(server.run(&["token", "list"]).stdout, "");
}

#[test]
#[ignore = "needs Chromium, Playwright and oidc-provider"]
fn a_person_signs_in_to_the_console_through_the_provider() {
    go_through_the_provider("en", "1280");
}

#[test]
#[ignore = "needs Chromium, Playwright and oidc-provider"]
fn a_person_signs_in_to_the_console_in_russian_on_a_phone() {
    go_through_the_provider("ru", "360");
}
