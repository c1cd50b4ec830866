//! Tests `import openapi --pin`.

use serde_json::json;

use super::{import, imported_map, project_with_description};
use crate::support::{Mock, Project};

fn project() -> Project {
    project_with_description(
        "
paths:
  /accounts/{account}: { get: { operationId: account } }
  /accounts: { get: { operationId: accounts } }
  /accounts/{account}/messages/{id}: { get: { operationId: message } }
  /search:
    get: { operationId: search, parameters: [{ name: account, in: query, schema: { type: string } }] }
    post:
      operationId: save
      requestBody: { content: { application/json: { schema: { properties: { account: { type: string } } } } } }",
    )
}

#[test]
fn each_kind_of_value_fills_the_path_the_query_and_the_body() {
    for (value, expected) in [
        ("AC1", "AC1"),
        ("${ACCOUNT}", "AC2"),
        ("caller.name", "agent"),
    ] {
        let mock = Mock::always_ok();
        let project = project().env("ACCOUNT", "AC2").env("AGENT_TOKEN", "agent");
        let url = format!("http://{}", mock.address);
        import(
            &project,
            &["--url", &url, "--pin", &format!("account={value}")],
        );
        let server = project.serve();
        let agent = server.bearer("agent");
        agent.call("message", json!({ "id": "7" })).json();
        assert_eq!(
            mock.take_one().target,
            format!("/accounts/{expected}/messages/7")
        );
        agent.call("search", json!({})).json();
        assert_eq!(
            mock.take_one().target,
            format!("/search?account={expected}")
        );
        agent.call("save", json!({})).json();
        assert_eq!(mock.take_one().json(), json!({ "account": expected }));
        agent
            .call("search", json!({ "account": "other" }))
            .fails_with("`account`");
    }
}

#[test]
fn a_route_that_loses_its_placeholder_takes_no_other_routes_path() {
    let map = imported_map(&project(), &["--pin", "account=AC1"]);
    let keys: Vec<_> = map["routes"].as_object().unwrap().keys().collect();
    assert_eq!(
        keys[..3],
        [
            "GET /-/account",
            "GET /accounts",
            "GET /accounts/messages/{id}"
        ]
    );
}

#[test]
fn a_new_operation_never_gets_the_key_of_a_pinned_one() {
    let keys = |paths: &str| {
        let project = project_with_description(&format!("paths: {{ {paths} }}"));
        let map = imported_map(&project, &["--pin", "account=AC1"]);
        let routes = map["routes"].as_object().unwrap();
        routes.keys().cloned().collect::<Vec<_>>()
    };
    for (old, added, expected) in [
        ("/{account}/a", "/a", ["GET /-/added", "GET /-/old"]),
        ("/{account}/a", "/a/", ["GET /-/added", "GET /-/old"]),
        (
            "/{account}/a/b",
            "/a/{account}/b",
            ["GET /-/added", "GET /-/old"],
        ),
        ("/a/{account}", "/a", ["GET /a", "GET /-/old"]),
    ] {
        let old = format!("'{old}': {{ get: {{ operationId: old }} }}");
        let after = keys(&format!(
            "'{added}': {{ get: {{ operationId: added }} }}, {old}"
        ));
        assert_eq!(after, expected);
        assert_ne!(after[0], keys(&old)[0], "{old}");
    }
}

#[test]
fn the_operations_that_a_pin_does_not_limit_are_counted() {
    let notes = import(&project(), &["--pin", "account=AC1"]).stderr;
    assert!(notes.contains("pinned in 4 of 5 operations"), "{notes}");
}

#[test]
fn only_the_sources_that_use_a_pin_get_it() {
    let project = project_with_description(
        "
servers: [{ url: 'https://shop.example' }]
paths:
  /{account}/a: { get: {} }
  /b: { get: { servers: [{ url: 'https://files.example' }] } }",
    );
    let map = imported_map(&project, &["--pin", "account=010"]);
    let sources = map["sources"].as_object().unwrap().values();
    let pins: Vec<_> = sources.map(|source| source.get("pins")).collect();
    assert_eq!(pins, [Some(&json!({ "account": "010" })), None]);
}

#[test]
fn a_wrong_pin_prints_no_map() {
    let cases: [(&[&str], &str); 6] = [
        (&["--pin", "acount=1"], "did you mean `account`?"),
        (
            &["--pin", "account=1", "--path", "/nothing"],
            "no imported operation",
        ),
        (
            &["--pin", "account=1", "--pin", "Account=2"],
            "pinned twice",
        ),
        (&["--pin", "account"], "NAME=VALUE"),
        (&["--pin", "account="], "single quotes"),
        (&["--pin", "account=${A"], "is not closed"),
    ];
    for (flags, expected) in cases {
        let run = project().run(&[&["import", "openapi", "api.yaml"], flags].concat());
        assert_ne!(run.status, 0, "{flags:?}");
        assert_eq!(run.stdout, "", "{flags:?}");
        assert!(!run.stderr.contains("skipped GET"), "{}", run.stderr);
        assert!(run.stderr.contains(expected), "{flags:?}: {}", run.stderr);
    }
}

/// Returns a project whose API has the operation `save` with this body, and one other operation.
fn with_body(schema: &str) -> Project {
    project_with_description(&format!(
        "
paths:
  /a:
    get: {{ operationId: list, parameters: [{{ name: account, in: query, schema: {{ type: string }} }}] }}
    post: {{ operationId: save, requestBody: {{ required: true, content: {{ application/json: {{ schema: {schema} }} }} }} }}"
    ))
}

const NEEDS_ACCOUNT: &str =
    "{ type: object, required: [account], properties: { account: { type: integer } } }";

#[test]
fn a_pin_fills_a_body_that_has_several_forms() {
    let other = "{ type: object, required: [account, z], properties: { account: { type: integer }, z: { type: string } } }";
    let types = "{ oneOf: [{ type: integer }, { type: integer, minimum: 5 }] }";
    for (schema, arguments) in [
        (
            format!("{{ oneOf: [{NEEDS_ACCOUNT}, {other}] }}"),
            json!({ "body": { "z": "a" } }),
        ),
        (
            format!("{{ properties: {{ account: {types}, z: {{ type: string }} }} }}"),
            json!({ "z": "a" }),
        ),
    ] {
        let mock = Mock::always_ok();
        let project = with_body(&schema).env("AGENT_TOKEN", "agent");
        let url = format!("http://{}", mock.address);
        let flags = ["--url", &url, "--pin", "account=42", "--method", "POST"];
        import(&project, &flags);
        let server = project.serve();
        let agent = server.bearer("agent");
        assert!(!agent.tool("save").to_string().contains("account"));
        agent.call("save", arguments).json();
        assert_eq!(mock.take_one().json(), json!({ "z": "a", "account": 42 }));
    }
}

#[test]
fn an_operation_that_a_pin_cannot_fill_is_skipped() {
    for schema in [
        format!("{{ oneOf: [{NEEDS_ACCOUNT}, {{ type: array, items: {NEEDS_ACCOUNT} }}] }}"),
        format!(
            "{{ type: array, items: {{ oneOf: [{NEEDS_ACCOUNT}, {{ required: [account, z] }}] }} }}"
        ),
    ] {
        let notes = import(&with_body(&schema), &["--pin", "account=42"]).stderr;
        assert!(notes.contains("skipped POST /a"), "{notes}");
    }
}
