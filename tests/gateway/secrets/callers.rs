//! Tests `${secret:NAME}`: each caller reaches a service with the caller's own secrets, or not at all.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use crate::jwt::{AUDIENCE, Key};
use crate::support::{Mock, Project, Server, respond};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
x-agent: &agent [NATIVE_MCP_CLIENT]
users:
  ann: { groups: *agent, token: ann, secrets: { crm: '${ANN_CRM}' } }
  bob: { groups: *agent, token: bob, secrets: { crm: '${file:bob.crm}' } }
  eve: { groups: *agent, token: eve }
  ida: { groups: *agent, token: ida, secrets: { crm: '${IDA_CRM:-}' } }
sources:
  crm:
    http: 'http://ADDRESS/rest/${secret:crm}/?key=${secret:crm}'
    headers: { X-Key: 'Key ${secret:crm}' }
routes:
  GET /deals:
    type: mcp
    groups: [AUTHENTICATED]
    mcp: { code: deals, description: Lists the deals that are still open }
    http: {}
  GET /cached: { groups: [AUTHENTICATED], cache: 1h, http: {} }
  GET /open: { public: true, http: {} }
  POST /deals: { groups: [AUTHENTICATED], http: {} }
  GET /caller: { groups: [AUTHENTICATED], respond: { text: '{{ caller | tojson }}' } }
";

/// Responds with the length of the key, which tells the callers apart.
fn service() -> Mock {
    Mock::new(|request, socket| {
        let length = request.header("x-key").unwrap().len() - "Key ".len();
        respond(
            socket,
            200,
            "Content-Type: application/json\r\n",
            length.to_string(),
        )
    })
}

fn project(mock: &Mock, anns_secret: &str) -> Project {
    Project::new(&MAP.replace("ADDRESS", &mock.address.to_string()))
        .env("ANN_CRM", anns_secret)
        .with("bob.crm", "9/bobs-secret\r\n")
}

fn serve() -> (Mock, Server) {
    let mock = service();
    let server = project(&mock, "17/abc123").serve();
    (mock, server)
}

#[test]
fn each_caller_sends_their_own_secret() {
    let (mock, server) = serve();
    for (user, target, header) in [
        (
            "ann",
            "/rest/17/abc123/deals?key=17%2Fabc123",
            "Key 17/abc123",
        ),
        (
            "bob",
            "/rest/9/bobs-secret/deals?key=9%2Fbobs-secret",
            "Key 9/bobs-secret",
        ),
    ] {
        server.bearer(user).get("/deals");
        let request = mock.take_one();
        assert_eq!(request.target, target);
        assert_eq!(request.header("x-key"), Some(header));
    }
}

#[test]
fn a_secret_in_a_url_stays_text() {
    let mock = service();
    let server = project(&mock, r"a?b=c&d#e\%2e;f:g").serve();
    server.bearer("ann").get("/deals");
    assert_eq!(
        mock.take_one().target,
        "/rest/a%3Fb%3Dc%26d%23e%5C%252e%3Bf:g/deals?key=a%3Fb%3Dc%26d%23e%5C%252e%3Bf%3Ag"
    );
}

#[test]
fn blank_lines_after_a_secret_are_not_sent() {
    let mock = service();
    let server = project(&mock, "").with("bob.crm", "9/key \n\n").serve();
    server.bearer("bob").get("/deals");
    assert_eq!(mock.take_one().target, "/rest/9/key/deals?key=9%2Fkey");
}

#[test]
fn a_secret_that_cannot_be_sent_closes_the_source_to_its_user_alone() {
    for (secret, cause) in [
        ("..", "the segment `.` or `..`"),
        ("17/../../admin", "the segment `.` or `..`"),
        ("a\r\nX-Other: b", "a line break"),
    ] {
        let mock = service();
        let server = project(&mock, secret).serve();
        server.wait_for_log(cause);
        server.bearer("ann").get("/deals").fails(403, "FORBIDDEN");
        assert_eq!(server.bearer("ann").tool_names(), [""; 0]);
        assert!(mock.take().is_empty());
        assert_eq!(server.bearer("bob").get("/deals").status, 200);
    }
}

#[test]
fn a_variable_cannot_move_a_secret_into_the_host() {
    let map = MAP.replace("http://ADDRESS/rest/", "${BASE}/");
    let run = Project::new(&map)
        .env("BASE", "http:/")
        .run(&["call", "deals"]);
    assert!(
        run.stderr
            .contains("a caller's secret is a part of its host"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_caller_without_the_secret_is_not_shown_the_tool() {
    let (_mock, server) = serve();
    assert_eq!(server.bearer("ann").tool_names(), ["deals"]);
    assert_eq!(server.bearer("eve").tool_names(), [""; 0]);
    assert_eq!(server.bearer("ida").tool_names(), [""; 0]);
}

#[test]
fn a_caller_without_the_secret_is_refused() {
    let (mock, server) = serve();
    for caller in [
        server.bearer("eve"),
        server.bearer("ida"),
        server.anonymous(),
    ] {
        assert_eq!(
            caller.get("/open").fails(403, "FORBIDDEN"),
            "You are not allowed to call this: your account has no secret `crm`."
        );
    }
    assert!(server.bearer("eve").call("deals", json!({})).is_error());
    assert!(mock.take().is_empty());
}

#[test]
fn a_jwt_with_a_users_name_has_no_secret() {
    let mock = service();
    let key = Key::new("one");
    let auth = format!(
        "auth: {{ jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json }} }}"
    );
    let project = project(&mock, "17/abc123").with("keys.json", key.key_set());
    let map = project.read("routes.yaml") + &auth;
    let server = project.with("routes.yaml", map).serve();
    let holder = server.bearer(&key.sign(json!({ "sub": "ann", "secrets": { "crm": "x" } })));
    assert_eq!(holder.tool_names(), [""; 0]);
    holder.get("/deals").fails(403, "FORBIDDEN");
}

#[test]
fn the_operator_does_not_get_the_secret_of_a_user_with_that_name() {
    let mock = service();
    let project = project(&mock, "17/abc123");
    project.write(
        "routes.yaml",
        project.read("routes.yaml").replace("  ann:", "  local:"),
    );
    let run = project.run(&["call", "deals"]);
    assert!(run.stderr.contains("has no secret `crm`"), "{}", run.stderr);
    assert!(mock.take().is_empty());
}

#[test]
fn a_stored_token_acts_with_its_users_secret() {
    let (mock, server) = serve();
    let run = server.run(&["token", "create", "ann", "--read-only"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    server.bearer(run.stdout.trim()).get("/deals");
    assert_eq!(mock.take_one().header("x-key"), Some("Key 17/abc123"));
}

#[test]
fn a_secret_in_a_route_is_ordinary_text() {
    let mock = Mock::always_ok();
    let map = "
version: 1
users:
  ann: { token: ann, secrets: { crm: hunter2 } }
sources:
  crm: { http: '${API}' }
routes:
  GET /deals:
    groups: [AUTHENTICATED]
    params: { key: { type: string, default: '${secret:crm}' } }
    http: { headers: { X-Own: 'Key ${secret:crm}' } }
";
    let project = Project::new(map).env("API", &format!("http://{}", mock.address));
    project.serve().bearer("ann").get("/deals");
    let request = mock.take_one();
    assert_eq!(request.target, "/deals?key=%24%7Bsecret%3Acrm%7D");
    assert_eq!(request.header("x-own"), Some("Key ${secret:crm}"));
}

#[test]
fn a_template_sees_no_secret() {
    let (_mock, server) = serve();
    assert_eq!(
        server.bearer("ann").get("/caller").json(),
        json!({ "name": "ann", "groups": ["AUTHENTICATED", "NATIVE_MCP_CLIENT"], "attrs": {} })
    );
}

#[test]
fn a_cached_answer_goes_only_to_the_caller_who_got_it() {
    let (mock, server) = serve();
    let answers = ["ann", "bob", "ann", "bob"].map(|user| server.bearer(user).get("/cached").text);
    assert_eq!(answers, ["9", "13", "9", "13"]);
    assert_eq!(mock.take().len(), 2);
}

#[test]
fn a_rotation_drops_what_was_cached_with_the_old_secret() {
    let (_mock, server) = serve();
    assert_eq!(server.bearer("bob").get("/cached").text, "13");
    server.reload(|project| project.write("bob.crm", "short"));
    assert_eq!(server.bearer("bob").get("/cached").text, "5");
}

#[test]
fn a_user_loses_the_tool_while_the_file_is_empty() {
    let (_mock, server) = serve();
    server.reload(|project| project.write("bob.crm", ""));
    assert_eq!(server.bearer("bob").tool_names(), [""; 0]);
    server.reload(|project| project.write("bob.crm", "again"));
    assert_eq!(server.bearer("bob").tool_names(), ["deals"]);
}

#[test]
fn a_cursor_works_only_with_the_secret_that_it_was_made_with() {
    let mock = Mock::new(|request, socket| {
        let next =
            (!request.target.contains("page=2")).then(|| format!("{}&page=2", request.target));
        let body = json!({ "items": [request.target.len()], "next": next });
        respond(
            socket,
            200,
            "Content-Type: application/json\r\n",
            body.to_string(),
        )
    });
    let project = project(&mock, "17/abc123");
    let route = "  GET /pages: { groups: [AUTHENTICATED], http: {}, page: { items: '{{ result.items }}', next: '{{ result.next }}' } }";
    let map = project.read("routes.yaml") + route;
    let server = project.with("routes.yaml", map).serve();
    let first = server.bearer("bob").get("/pages").json();
    let second = format!("/pages?cursor={}", first["next"].as_str().unwrap());
    let status = |user| server.bearer(user).get(&second).status;
    assert_eq!([status("bob"), status("ann")], [200, 400]);

    server.reload(|project| project.write("bob.crm", "9/rotated"));
    assert_eq!(status("bob"), 400);
}

#[test]
fn an_idempotency_key_replays_nothing_to_another_caller() {
    let (_mock, server) = serve();
    let post = |user| {
        let caller = server.bearer(user).header("Idempotency-Key", "same");
        caller.post("/deals", json!({})).text
    };
    assert_eq!([post("ann"), post("bob")], ["9", "13"]);
}

#[test]
fn callers_with_different_secrets_share_no_connection() {
    let mock = service();
    let server = Server::start(project(&mock, "17/abc123"), &["--workers", "1"]);
    for user in ["ann", "bob", "ann", "bob"] {
        server.bearer(user).get("/deals");
    }
    assert_eq!(mock.total_connections(), 2);
}

#[test]
fn the_limit_on_connections_is_for_all_callers_together() {
    let mock = service();
    let project = project(&mock, "17/abc123");
    let map = project
        .read("routes.yaml")
        .replace("    headers:", "    connections: 1\n    headers:");
    let server = project.with("routes.yaml", map).serve();
    for user in ["ann", "bob", "ann"] {
        assert_eq!(server.bearer(user).get("/deals").status, 200);
    }
    // Each call had to close the other caller's idle connection.
    assert_eq!(mock.total_connections(), 3);
}

#[test]
fn the_rate_is_for_all_callers_together() {
    let mock = service();
    let project = project(&mock, "17/abc123");
    let map = project
        .read("routes.yaml")
        .replace("    headers:", "    rate: 1/h\n    headers:");
    let server = project
        .with("routes.yaml", map + "limits: { timeout: 2s }")
        .serve();
    assert_eq!(server.bearer("ann").get("/deals").status, 200);
    assert_ne!(server.bearer("bob").get("/deals").status, 200);
    assert_eq!(mock.take().len(), 1);
}

#[test]
fn callers_with_different_secrets_share_no_oauth_token() {
    let mock = service();
    let issued = AtomicUsize::new(0);
    let issuer = Mock::new(move |_, socket| {
        let token = format!("token-{}", issued.fetch_add(1, Relaxed));
        let body = json!({ "access_token": token, "token_type": "Bearer", "expires_in": 3600 });
        respond(
            socket,
            200,
            "Content-Type: application/json\r\n",
            body.to_string(),
        )
    });
    let oauth = format!(
        "    oauth: {{ token_url: 'http://{}', client_id: app, client_secret: key }}\n    headers:",
        issuer.address
    );
    let project = project(&mock, "17/abc123");
    let map = project.read("routes.yaml").replace("    headers:", &oauth);
    let server = project.with("routes.yaml", map).serve();
    let sent = ["ann", "bob", "ann"].map(|user| {
        server.bearer(user).get("/deals");
        mock.take_one().header("authorization").unwrap().to_owned()
    });
    assert_eq!(sent, ["Bearer token-0", "Bearer token-1", "Bearer token-0"]);
}

#[test]
fn a_dry_run_masks_the_secret() {
    let mock = service();
    let run = project(&mock, "17/abc123").run(&["call", "deals", "--as", "ann", "--dry-run"]);
    let expected = format!(
        "GET http://{}/rest/***/deals?key=***\nx-key: ***\n",
        mock.address
    );
    assert_eq!(run.stdout, expected, "{}", run.stderr);
}

#[test]
fn a_diagnostic_shows_a_reference_but_not_a_written_secret() {
    let map = MAP
        .replace("${ANN_CRM}", "hunter2")
        .replace("token: eve", "token: '${secret:crm}'");
    let run = Project::new(&map).run(&["lint"]);
    let text = run.stdout + &run.stderr;
    assert!(
        text.contains("the secret `crm` of `ann` is written"),
        "{text}"
    );
    assert!(text.contains("token: '${secret:crm}'"), "{text}");
    assert!(!text.contains("hunter2"), "{text}");
}

#[test]
fn lint_connect_needs_no_secret() {
    let project = Project::new(&MAP.replace("ADDRESS", "127.0.0.1:1"));
    let run = project.run(&["lint", "--connect"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_test_of_the_map_needs_no_secret_and_keeps_the_refusal() {
    let tests = "
upstream:
  GET /deals: { json: [] }
tests:
  a user with the secret is served:
    { as: bob, call: deals, sent: { headers: { x-key: Key bob.crm } } }
  a user without it is refused:
    { as: eve, call: GET /deals, expect: FORBIDDEN }
";
    let project = Project::new(MAP).with("routes.test.yaml", tests);
    let run = project.run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn rights_names_the_secret_that_a_user_lacks() {
    let run = Project::new(MAP).run(&["rights", "--as", "eve"]);
    assert!(
        run.stdout.contains("without the secret crm"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

fn diff(edited: &str) -> (i32, String) {
    let project = Project::new(edited).with("old.yaml", MAP);
    let run = project.run(&["diff", "old.yaml", "routes.yaml", "--fail-on", "widened"]);
    (run.status, run.stdout + &run.stderr)
}

#[test]
fn diff_counts_a_new_secret_as_wider_access() {
    let (status, text) = diff(&MAP.replace("token: eve", "token: eve, secrets: { crm: '${E}' }"));
    assert_eq!(status, 1, "{text}");
    assert!(text.contains("eve"), "{text}");
}

#[test]
fn diff_asks_to_review_another_value_for_a_secret() {
    let (_, text) = diff(&MAP.replace("${ANN_CRM}", "${DIRECTORS_CRM}"));
    assert!(text.contains("its secret `crm` has changed"), "{text}");
}
