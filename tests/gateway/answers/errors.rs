//! Tests the rules of `errors`.

use serde_json::{Value, json};

use crate::support::{Client, HEAD, Mock, Project, Server, respond};

const RULES: &str = r#"
      - { when: "result.error == 'MISSING'", code: NOT_FOUND, message: "{{ result.text }}" }
      - { when: "result.error == 'SLOW_DOWN'", code: RATE_LIMITED }
      - { when: "result.error.code == 'BROKEN'", code: UPSTREAM_ERROR, message: "{{ result.text }}" }
      - { when: result.Fault is defined, code: CONFLICT, message: "{{ result.Fault.text }}" }
      - { when: result.count is defined and result.count + 1 > 5, code: TOO_LARGE }
      - { when: result.error is defined, code: INVALID_ARGUMENT }"#;

const ROUTES: &str = r#"
x-params: &params { status: integer, body: string, pin: { type: string, secret: true } }
routes:
  GET /x: { <<: *tool, params: *params, http: {}, cache: 1h }
  POST /x: { <<: *tool, params: *params, http: {}, limits: { max_response: 10KiB } }
  GET /own:
    <<: *tool
    params: *params
    http:
      errors:
        - when: response.status == 403
          code: FORBIDDEN
          message: "{{ result.message }}, {{ caller.name }}""#;

/// A gateway over a service that answers with the `status` and the `body` that it is sent.
struct Echo {
    mock: Mock,
    server: Server,
    agent: Client,
}

impl Echo {
    fn new() -> Self {
        let mock = Mock::new(|request, socket| {
            let sent = match request.target.split_once('?') {
                Some((_, query)) => url::form_urlencoded::parse(query.as_bytes())
                    .map(|(name, value)| {
                        (name, value.parse::<u16>().map_or(json!(value), Value::from))
                    })
                    .collect(),
                None => request.json(),
            };
            let status = sent["status"].as_u64().unwrap() as u16;
            let body = sent["body"].as_str().unwrap_or_default();
            respond(socket, status, "Retry-After: 7\r\n", body)
        });
        let source = format!(
            "  up:\n    http: http://{}\n    headers: {{ X-Key: '${{KEY}}' }}\n    errors:{RULES}",
            mock.address
        );
        let head = HEAD.replace("  db: { sqlite: data.db, init: data.sql }", &source);
        let project = Project::new(&(head + ROUTES)).env("KEY", "sesame-street");
        let server = project.serve();
        let agent = server.bearer("agent");
        Self {
            mock,
            server,
            agent,
        }
    }

    /// Returns the status of the call, and its `error` if it has failed.
    fn read(&self, path: &str, status: u16, body: impl ToString) -> (u16, Value) {
        let query = url::form_urlencoded::Serializer::new(format!("status={status}"))
            .append_pair("body", &body.to_string())
            .finish();
        let response = self.agent.get(&format!("{path}?{query}"));
        let error = (response.status >= 400).then(|| response.json()["error"].take());
        (response.status, error.into())
    }
}

#[test]
fn the_first_rule_that_holds_decides_for_any_status() {
    let echo = Echo::new();
    for status in [200, 302, 400, 500] {
        let body = json!({ "error": "MISSING", "text": "No deal", "other": "hidden" });
        let error = json!({
            "code": "NOT_FOUND",
            "message": "No deal",
            "details": { "status": status },
            "hint": "Try again later (Retry-After: 7).",
        });
        assert_eq!(echo.read("/x", status, body), (404, error));
    }
}

#[test]
fn the_rules_of_a_route_come_before_those_of_its_source() {
    let echo = Echo::new();
    let body = json!({ "error": "MISSING", "message": "The project is archived" });
    let (status, error) = echo.read("/own", 403, &body);
    assert_eq!(status, 403);
    assert_eq!(error["message"], "The project is archived, agent");
    assert_eq!(echo.read("/own", 400, &body).0, 404);
}

#[test]
fn a_member_that_is_empty_or_zero_is_defined() {
    let echo = Echo::new();
    for error in [json!(""), json!(0)] {
        assert_eq!(echo.read("/x", 200, json!({ "error": error })).0, 400);
    }
}

#[test]
fn a_body_without_the_member_leaves_the_decision_to_the_status() {
    let echo = Echo::new();
    for body in [
        "",
        "<html>error<br></html>",
        "[\"error\"]",
        "{}",
        "null",
        "{\"error",
    ] {
        assert_eq!(echo.read("/x", 200, body).0, 200, "{body}");
        assert_eq!(echo.read("/x", 409, body).0, 409, "{body}");
    }
}

#[test]
fn a_rule_reads_xml() {
    let body = "<?xml version='1.0'?><s:Fault xmlns:s='u'><text>Locked</text></s:Fault>";
    let (status, error) = Echo::new().read("/x", 500, body);
    assert_eq!((status, &error["message"]), (409, &json!("Locked")));
}

#[test]
fn a_careless_body_does_not_hide_an_error() {
    let cases: [(_, _, &[u8], _); 5] = [
        (200, "text/html", b"\n{\"error\":1}", 409),
        (200, "application/json", b"{\"error\":\"\xd7\"}", 409),
        (200, "application/json", b"{\"error\":1,\"n\":1e999}", 500),
        (200, "text/xml", b"<error/>", 409),
        (404, "application/json", b"{\"error\":1,", 409),
    ];
    for (status, content_type, body, expected) in cases {
        let header = format!("Content-Type: {content_type}\r\n");
        let mock = Mock::new(move |_, socket| respond(socket, status, &header, body));
        let rule = "{ when: \"result is mapping or response.status == 404\", code: CONFLICT }";
        let route = format!("\n  GET /x: {{ <<: *tool, http: {{ errors: [{rule}] }} }}");
        let (_server, agent) = mock.serve(&route);
        assert_eq!(agent.get("/x").status, expected, "{body:?}");
    }
}

#[test]
fn a_notice_before_the_json_does_not_hide_its_error() {
    let mock = Mock::new(|_, socket| {
        let body = "Warning: undefined index\n{\"error\":\"NOPE\"}";
        respond(socket, 200, "Content-Type: application/json\r\n", body)
    });
    let (_server, agent) = mock.serve(
        "\n  POST /x: { <<: *tool, http: { errors: [{ when: result.error, code: CONFLICT }] } }",
    );
    let response = agent.post("/x", json!({}));
    response.fails(500, "INTERNAL");
    assert!(response.text.contains("may have been made"), "{response:?}");
}

#[test]
fn half_an_emoji_does_not_break_the_json() {
    let body = r#"{"text":"\ud83d\ude00 \\ud83d \ude00 \"\ud83d"}"#;
    let mock = Mock::new(move |_, socket| {
        respond(socket, 200, "Content-Type: application/json\r\n", body)
    });
    let (_server, agent) = mock.serve(
        "
  GET /passed: { <<: *tool, http: { errors: [{ when: result.error, code: CONFLICT }] } }
  GET /read:
    <<: *tool
    http: { errors: [{ when: result.text, code: CONFLICT, message: '{{ result.text }}' }] }",
    );
    assert_eq!(agent.get("/passed").text, body);
    assert_eq!(
        agent.get("/read").fails(409, "CONFLICT"),
        "\u{1f600} \\ud83d \u{fffd} \"\u{fffd}"
    );
}

#[test]
fn a_rule_that_fails_never_lets_an_answer_succeed() {
    let echo = Echo::new();
    let body = json!({ "count": "many" });
    assert_eq!(echo.read("/x", 200, &body).1["code"], "INTERNAL");
    echo.server.wait_for_log("errors[4].when");
    assert_eq!(echo.read("/x", 404, &body).1["code"], "NOT_FOUND");
    let unreadable = "<?xml version='1.0'?><Fault>&x;</Fault>";
    assert_eq!(echo.read("/x", 200, unreadable).1["code"], "UPSTREAM_ERROR");
}

#[test]
fn a_message_that_fails_keeps_the_code_and_shows_no_body() {
    let echo = Echo::new();
    let (status, error) = echo.read("/x", 200, json!({ "error": "MISSING" }));
    assert_eq!(status, 404);
    assert_eq!(
        error["message"],
        "The service `up` reported an error, with status 200."
    );
    echo.server.wait_for_log("errors[0].message");
}

#[test]
fn a_message_is_cut_and_masked() {
    let padding = "x".repeat(980);
    let text = format!("sesame-street {padding}sesame-street");
    let (_, error) = Echo::new().read("/x", 200, json!({ "error": "MISSING", "text": text }));
    assert_eq!(error["message"], format!("*** {padding}***…"));
}

#[test]
fn with_a_secret_argument_only_the_caller_sees_the_message() {
    let echo = Echo::new();
    for error in [json!("MISSING"), json!({ "code": "BROKEN" })] {
        let body = json!({ "error": error, "text": "Wrong 8841, or ODg0MQ" }).to_string();
        let arguments = json!({ "status": 200, "body": body, "pin": "8841" });
        let response = echo.agent.post("/x", arguments).json();
        assert_eq!(response["error"]["message"], "Wrong ***, or ODg0MQ");
    }
    for record in echo.server.wait_for_journal(2) {
        let comment = record["comment"].as_str().unwrap();
        assert!(
            comment.starts_with("The service `up` reported"),
            "{comment}"
        );
    }
    let log = echo.server.wait_for_log("UPSTREAM_ERROR");
    assert!(!log.contains("ODg0MQ"), "{log}");
}

#[test]
fn retry_after_is_passed_on() {
    let body = json!({ "error": "SLOW_DOWN" }).to_string();
    let echo = Echo::new();
    let response = echo
        .agent
        .post("/x", json!({ "status": 503, "body": body }));
    response.fails(429, "RATE_LIMITED");
    assert_eq!(response.header("retry-after"), Some("7"));
}

#[test]
fn a_failure_in_a_200_is_not_cached() {
    let echo = Echo::new();
    for (body, requests) in [("{\"error\":1}", 2), ("{}", 1)] {
        echo.read("/x", 200, body);
        echo.read("/x", 200, body);
        assert_eq!(echo.mock.take().len(), requests, "{body}");
    }
}

#[test]
fn only_a_write_that_was_refused_can_be_sent_again_under_its_key() {
    let echo = Echo::new();
    let cases = [
        (200, json!({ "error": "MISSING" }), "not_made"),
        (400, json!({ "error": "OTHER" }), "not_made"),
        (503, json!({ "error": "SLOW_DOWN" }), "not_made"),
        (303, json!({ "error": "OTHER" }), "unknown"),
        (500, json!({ "error": "OTHER" }), "unknown"),
        (500, json!({ "error": "SLOW_DOWN" }), "unknown"),
        (200, json!({ "error": { "code": "BROKEN" } }), "unknown"),
        (200, json!({ "count": "many" }), "unknown"),
        (200, json!({ "error": "x".repeat(20_000) }), "unknown"),
        (200, json!({}), "made"),
    ];
    for (index, (status, body, outcome)) in cases.into_iter().enumerate() {
        let keyed = echo.agent.header("Idempotency-Key", &index.to_string());
        let arguments = json!({ "status": status, "body": body.to_string() });
        let first = keyed.post("/x", arguments.clone());
        let is_doubtful = first.text.contains("may have been made");
        assert_eq!(is_doubtful, outcome == "unknown", "case {index}");
        let journal = echo.server.wait_for_journal(2 * index + 1);
        assert_eq!(
            journal.last().unwrap()["write_outcome"],
            outcome,
            "case {index}"
        );
        keyed.post("/x", arguments);
        let requests = if outcome == "not_made" { 2 } else { 1 };
        assert_eq!(echo.mock.take().len(), requests, "case {index}");
    }
}

#[test]
fn retry_follows_the_code_of_the_rule_and_not_the_status() {
    for (status, code, requests) in [(200, "RATE_LIMITED", 2), (503, "FORBIDDEN", 1)] {
        let mock = Mock::new(move |_, socket| respond(socket, status, "Retry-After: 0\r\n", ""));
        let map = format!(
            "version: 1
sources: {{ up: {{ http: 'http://{}', retry: 1, errors: [{{ when: 'true', code: {code} }}] }} }}
routes: {{ GET /x: {{ public: true, http: {{}} }} }}",
            mock.address
        );
        Project::new(&map).serve().anonymous().get("/x");
        assert_eq!(mock.take().len(), requests, "{code}");
    }
}
