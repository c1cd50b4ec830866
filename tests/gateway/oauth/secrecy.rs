//! Tests that secrets and tokens are shown nowhere, and that the tools fetch no token.

use serde_json::json;

use super::provider::Provider;
use super::{CLIENT, CLIENT_SECRET, REFRESHING, agent, item, map, read};
use crate::support::{Mock, Project, Server, respond};

/// The start of each secret and token in these tests.
const SECRETS: [&str; 4] = [
    CLIENT_SECRET,
    "access-token-",
    "refresh-token-",
    // This is the Base64 of the client's id and secret.
    "Z2F0ZXdheTpjbGllbnQtc2VjcmV0",
];

#[track_caller]
fn assert_no_secret_in(text: &str) {
    for secret in SECRETS {
        assert!(!text.contains(secret), "{secret} is in {text}");
    }
}

/// Checks the answer, the log and the journal of one write that fails.
fn assert_failure_has_no_secret(server: &Server) {
    let response = agent(server).post("/items", item());
    let line = server.wait_for_log("outcome=");
    let all = [
        response.text,
        line,
        json!(server.wait_for_journal(1)).to_string(),
    ]
    .concat();
    assert!(all.contains("***"), "{all}");
    assert_no_secret_in(&all);
}

/// A service that fails, and quotes the request as its reason.
fn echo(status: u16) -> Mock {
    Mock::new(move |request, socket| {
        let sent = [&request.target, request.text()].join(" ");
        let sent = format!("{sent} {:?}", request.header("authorization"));
        let body = json!({ "error": "invalid_request", "error_description": sent });
        respond(socket, status, "", body.to_string())
    })
}

#[test]
fn a_service_that_quotes_the_token_does_not_reveal_it() {
    for status in [400, 401, 500] {
        for place in ["", ", query_param: auth"] {
            let provider = Provider::start();
            let api = echo(status);
            let project = provider.project(&format!("{CLIENT}{place}"));
            let url = format!("http://{}", api.address);
            assert_failure_has_no_secret(&project.env("API", &url).serve());
        }
    }
}

#[test]
fn an_endpoint_that_quotes_its_request_reveals_nothing() {
    for way in ["", ", client_auth: body", ", method: GET"] {
        let provider = Provider::start();
        let project = provider.project(&format!("{REFRESHING}{way}"));
        // This rotates the refresh token, so the one that is quoted is not in the map.
        project.run(&["call", "add_item", "{}", "--as", "agent"]);
        project
            .state()
            .execute_batch("DELETE FROM routegate_journal")
            .unwrap();
        let endpoint = echo(400);
        let url = format!("http://{}", endpoint.address);
        assert_failure_has_no_secret(&project.env("TOKEN_URL", &url).serve());
    }
}

#[test]
fn a_variable_in_a_token_request_is_masked_whatever_its_name_is() {
    let provider = Provider::start();
    let keys = format!("{CLIENT}, params: {{ proof: '${{PROOF}}' }}");
    let map = map(&keys).replace("${TOKEN_URL}", "${TOKEN_URL}?code=${CODE}");
    let endpoint = echo(400);
    let project = (provider.project(&keys).with("routes.yaml", map))
        .env("TOKEN_URL", &format!("http://{}/", endpoint.address))
        .env("PROOF", "access-token-proof")
        .env("CODE", "access-token-code");
    assert_failure_has_no_secret(&project.serve());
}

#[test]
fn the_state_has_no_token_in_plain_text() {
    let provider = Provider::start();
    let server = provider.project(REFRESHING).serve();
    assert_eq!(read(&server), 200);
    for name in ["state.db", "state.db-wal"] {
        let bytes = std::fs::read(server.path(".routegate").join(name)).unwrap();
        assert_no_secret_in(&String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_dry_run_shows_the_place_of_the_token_and_fetches_none() {
    for (place, shown) in [
        ("", "authorization: ***"),
        (", query_param: auth", "/items?auth=***"),
    ] {
        let provider = Provider::start();
        let project = provider.project(&format!("{REFRESHING}{place}"));
        let run = project.run(&["call", "add_item", "{}", "--as", "agent", "--dry-run"]);
        assert!(run.stdout.contains(shown), "{}{}", run.stdout, run.stderr);
        assert_eq!(provider.token_requests(), 0);
    }
}

#[test]
fn the_tests_of_a_map_need_no_secret_and_fetch_no_token() {
    let provider = Provider::start();
    let tests = "
tests:
  it reads:
    as: agent
    upstream: { GET /items: { json: { n: 1 } } }
    call: GET /items
    result: { n: 1 }
";
    let project = provider.project(REFRESHING).env("SECRET", "");
    let run = project.with("routes.test.yaml", tests).run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert_eq!(provider.token_requests(), 0);
}

#[test]
fn diff_reports_a_change_of_oauth_without_its_values() {
    let written = "client_id: gateway, client_secret: client-secret";
    let project = Project::new(&map(CLIENT)).with("new.yaml", map(written));
    let run = project.run(&["diff", "routes.yaml", "new.yaml"]);
    let change = "its address or credentials have changed";
    assert!(run.stdout.contains(change), "{}", run.stdout);
    assert_no_secret_in(&(run.stdout + &run.stderr));
}

#[test]
fn lint_shows_no_secret_that_is_written_in_the_map() {
    let written =
        "client_id: gateway, client_secret: client-secret, refresh_token: refresh-token-0";
    let run = Project::new(&map(written)).run(&["lint"]);
    let output = run.stdout + &run.stderr;
    assert!(
        output.contains("a credential of the source `crm`"),
        "{output}"
    );
    assert_no_secret_in(&output);
}

#[test]
fn an_error_rule_that_quotes_the_token_does_not_reveal_it() {
    let provider = Provider::start();
    let api = echo(200);
    let rule = "    errors:
      - { when: result.error is defined, code: CONFLICT, message: '{{ result.error_description }}' }
    oauth:";
    let map = map(CLIENT).replace("    oauth:", rule);
    let project = provider.project(CLIENT).with("routes.yaml", map);
    let url = format!("http://{}", api.address);
    assert_failure_has_no_secret(&project.env("API", &url).serve());
}
