//! Tests how arguments are read from a request, converted and checked.

use serde_json::{Value, json};

use crate::support::{Client, Server, serve_routes};

fn serve() -> (Server, Client) {
    serve_routes(
        "",
        "
  GET /echo:
    <<: *tool
    mcp: { code: echo, description: Echo }
    params: &params
      n: integer
      price: number
      flag: boolean
      text: string
      day: { type: string, format: date }
      ids: { type: array, items: integer }
      words: { type: array, items: string }
      size: { type: integer, default: 10, maximum: 20 }
      note: { type: [string, 'null'], default: none }
      level: { enum: [1, 2] }
      region: { from: caller.region }
    respond: &echo { json: '{{ args }}' }
  POST /echo: { <<: *tool, params: *params, respond: *echo }
  PUT /файлы/{name}/v{version}.json:
    <<: *tool
    mcp: { code: put, description: Put }
    params:
      version: integer
      x-trace: { type: string, in: header, required: true }
      force: { type: boolean, in: query }
      lines: { type: array, items: integer, in: whole_body }
    respond: *echo
  GET /items/{id}: { public: true, respond: *echo }
  POST /items/new: { public: true, respond: *echo }",
    )
}

#[test]
fn unambiguous_near_misses_are_accepted() {
    let (_server, agent) = serve();
    let cases = [
        ("n", json!("890"), json!(890)),
        ("n", json!(5.0), json!(5)),
        ("n", json!("9007199254740993"), json!(9007199254740993_i64)),
        ("n", json!(null), json!(null)),
        ("n", json!(""), json!(null)),
        ("price", json!("1.5"), json!(1.5)),
        ("flag", json!("true"), json!(true)),
        ("text", json!(""), json!("")),
        ("text", json!("007"), json!("007")),
        ("day", json!("31.01.2025"), json!("2025-01-31")),
        ("day", json!(""), json!(null)),
        ("ids", json!("[1,2]"), json!([1, 2])),
        ("ids", json!(["1", 2]), json!([1, 2])),
        ("size", json!(null), json!(10)),
        ("note", json!(null), json!(null)),
        ("level", json!("2"), json!(2)),
    ];
    for (name, sent, bound) in cases {
        assert_eq!(
            agent.call("echo", json!({ name: sent })).json()[name],
            bound,
            "{name}: {sent}"
        );
        assert_eq!(
            agent.post("/echo", json!({ name: sent })).json()[name],
            bound,
            "{name}: {sent}"
        );
    }
}

#[test]
fn a_wrong_argument_is_refused_by_name() {
    let (_server, agent) = serve();
    let cases = [
        ("n", json!("89x"), "must be an integer"),
        ("n", json!(1.5), "must be an integer"),
        ("n", json!("1,000"), "must be an integer"),
        (
            "n",
            json!(u64::MAX),
            "must be an integer that fits in 64 bits",
        ),
        ("price", json!("NaN"), "must be a number"),
        ("flag", json!(1), "must be a boolean"),
        ("text", json!(7), "must be a string"),
        ("day", json!("01/02/2025"), "must be a date"),
        ("day", json!("01.02.25"), "must be a date"),
        ("ids", json!("1,2"), "must be an array"),
        ("size", json!(21), "must be <= 20"),
        ("level", json!(3), "must be one of [1,2]"),
        ("region", json!("US"), "is not a known argument"),
        (
            "txet",
            json!(""),
            "is not a known argument (did you mean `text`?)",
        ),
    ];
    for (name, sent, error_message) in cases {
        agent
            .call("echo", json!({ name: sent }))
            .fails_with(&format!("`{name}` {error_message}"));
    }
}

#[test]
fn all_argument_errors_are_reported_at_once() {
    let (_server, agent) = serve();
    let response = agent.post("/echo", json!({ "n": "x", "ids": [1, "y"], "extra": 1 }));
    response.fails(400, "INVALID_ARGUMENT");
    let arguments: Vec<Value> = response.json()["error"]["details"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["argument"].clone())
        .collect();
    assert_eq!(arguments, ["extra", "n", "ids[1]"]);
    agent
        .call("put", json!({}))
        .fails_with("`name` is required; `version` is required; `x-trace` is required");
}

#[test]
fn an_argument_listed_in_ignore_arguments_is_dropped() {
    let (server, agent) = serve();
    agent
        .call("echo", json!({ "toolCallId": "a" }))
        .fails_with("`toolCallId`");
    server.reload_map(&server.read("routes.yaml").replace(
        "enabled: true",
        "enabled: true, ignore_arguments: toolCallId",
    ));
    assert_eq!(
        agent
            .call("echo", json!({ "toolCallId": "a" }))
            .json()
            .get("toolCallId"),
        None
    );
}

#[test]
fn a_query_string_and_a_form_repeat_a_key_for_an_array() {
    let (_server, agent) = serve();
    let pairs = "ids=1&ids=2&words=a+b%26c&text=%D1%87%D0%B0%D0%B9&n=";
    let form = agent.header("Content-Type", "application/x-www-form-urlencoded");
    for args in [
        agent.get(&format!("/echo?{pairs}")).json(),
        form.send("POST", "/echo", pairs).json(),
    ] {
        assert_eq!(
            json!([
                args["ids"],
                args["words"],
                args["text"],
                args["n"],
                args["region"]
            ]),
            json!([[1, 2], ["a b&c"], "чай", null, "EU"])
        );
    }
    assert_eq!(form.send("POST", "/echo", r#"{"n":1}"#).json()["n"], 1);
    for (query, error_message) in [
        ("n=1&n=2", "more than once"),
        ("text=%F7%E0%E9", "not UTF-8"),
        ("region=US", "not a known"),
    ] {
        assert!(
            agent
                .get(&format!("/echo?{query}"))
                .fails(400, "INVALID_ARGUMENT")
                .contains(error_message),
            "{query}"
        );
    }
}

#[test]
fn an_unreadable_body_is_refused_with_the_reason() {
    let (_server, agent) = serve();
    let error_message = |client: &Client, path, body| {
        client
            .send("POST", path, body)
            .fails(400, "INVALID_ARGUMENT")
    };
    assert!(error_message(&agent, "/echo", "{\"n\":").contains("not valid JSON"));
    assert!(error_message(&agent, "/echo", "[1]").contains("must be a JSON object"));
    assert!(error_message(&agent, "/echo?n=1", "").contains("`n` belongs in the body"));
    assert!(
        error_message(
            &agent.header("Content-Type", "multipart/form-data"),
            "/echo",
            "--x"
        )
        .contains("multipart")
    );
}

#[test]
fn rest_reads_arguments_by_location_and_a_tool_by_name() {
    let (_server, agent) = serve();
    let expected =
        json!({ "name": "a/b c%2F", "version": 2, "x-trace": "t", "force": true, "lines": [1, 2] });
    let path = "/%d1%84%D0%B0%D0%B9%D0%BB%D1%8B/a%2Fb%20c%252F/v2.json?force=true";
    assert_eq!(
        agent
            .header("X-Trace", "t")
            .send("PUT", path, "[1,2]")
            .json(),
        expected
    );
    assert_eq!(agent.call("put", expected.clone()).json(), expected);
}

#[test]
fn a_path_is_matched_for_its_method_alone() {
    let (_server, agent) = serve();
    assert_eq!(agent.get("/items/new/").json(), json!({ "id": "new" }));
    assert_eq!(agent.send("HEAD", "/items/7", "").status, 200);
    let refused = agent.send("DELETE", "/items/new", "");
    refused.fails(405, "METHOD_NOT_ALLOWED");
    assert_eq!(refused.header("allow"), Some("GET, POST"));
}
