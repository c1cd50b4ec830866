//! Tests a source's `pins`.

use serde_json::{Value, json};

use crate::agents::modern_rpc;
use crate::support::{Client, Mock, Project, Server, respond};

const ACCOUNT: &str = "AC-marked-4471";
const PINNED_VARIABLE: &str = "account: '${ACCOUNT}'";
const MESSAGES: &str = "
  GET /accounts/{account}/messages:
    <<: *tool
    mcp: { code: list, description: Lists the messages }
    http: {}";

fn map(source: &str, pins: &str, routes: &str) -> String {
    format!(
        "version: 1
mcp: {{ enabled: true, read_only: false, builtin_tools: false }}
users:
  agent: {{ groups: [NATIVE_MCP_CLIENT], token: '${{AGENT}}', attrs: {{ region: EU }} }}
  guest: {{ groups: [NATIVE_MCP_CLIENT], token: '${{GUEST}}' }}
sources:
  main: {{ {source}, pins: {{ {pins} }} }}
x-tool: &tool {{ type: mcp, groups: [AUTHENTICATED] }}
routes:{routes}"
    )
}

fn project(source: &str, pins: &str, routes: &str) -> Project {
    Project::new(&map(source, pins, routes))
        .env("AGENT", "agent")
        .env("GUEST", "guest")
        .env("ACCOUNT", ACCOUNT)
}

fn offline(pins: &str, routes: &str) -> Project {
    project("http: 'http://sms.invalid'", pins, routes)
}

fn serve(mock: &Mock, pins: &str, routes: &str) -> (Server, Client) {
    let server = project(&format!("http: 'http://{}'", mock.address), pins, routes).serve();
    let agent = server.bearer("agent");
    (server, agent)
}

fn errors(project: &Project) -> Vec<String> {
    let is_error = |found: &&Value| found["severity"] == "error";
    let describe =
        |found: &Value| format!("{}: {}", found["line"], found["message"].as_str().unwrap());
    project
        .diagnostics()
        .iter()
        .filter(is_error)
        .map(describe)
        .collect()
}

#[test]
fn a_pin_fills_every_place_of_a_request() {
    let mock = Mock::always_ok();
    let (_server, agent) = serve(
        &mock,
        "account: '${ACCOUNT}', version: 2, x-region: caller.region, shop: 7, zone: a",
        "
  POST /messages:
    <<: *tool
    params:
      text: string
      version: { type: integer, in: query, default: 1 }
      region: { in: header, as: X-Region }
      shop: { type: integer, required: true }
    http: { path: '/accounts/{account}/messages', headers: { X-Zone: 'zone-{{ args.zone }}' } }",
    );
    agent.post("/messages", json!({ "text": "hi" })).json();
    let sent = mock.take_one();
    assert_eq!(
        sent.target,
        format!("/accounts/{ACCOUNT}/messages?version=2")
    );
    assert_eq!(sent.json(), json!({ "text": "hi", "shop": 7 }));
    assert_eq!(sent.header("x-region"), Some("EU"));
    assert_eq!(sent.header("x-zone"), Some("zone-a"));
}

#[test]
fn a_list_gets_the_pin_as_its_only_item() {
    let mock = Mock::always_ok();
    let (_server, agent) = serve(
        &mock,
        "shop: 7",
        "
  POST /search: { <<: *tool, params: { shop: { type: array, items: integer } }, http: {} }
  POST /whole:
    <<: *tool
    params: { body: { type: object, in: whole_body, properties: { shop: { type: array, items: integer } } } }
    http: {}",
    );
    for path in ["/search", "/whole"] {
        agent.post(path, json!({})).json();
        assert_eq!(mock.take_one().json(), json!({ "shop": [7] }), "{path}");
    }
}

#[test]
fn a_batch_whose_items_need_a_pinned_name_is_an_error() {
    let route = "
  POST /{shop}/a:
    <<: *tool
    params: { all: { type: array, in: whole_body, items: { properties: { shop: integer }, required: [shop] } } }
    http: {}";
    let found = errors(&offline("shop: 7", route)).concat();
    assert!(found.contains("needs the pinned `shop`"), "{found}");
}

#[test]
fn a_pinned_placeholder_leaves_the_path_that_callers_use() {
    let mock = Mock::always_ok();
    let (_server, agent) = serve(&mock, PINNED_VARIABLE, MESSAGES);
    assert_eq!(agent.get("/accounts/other/messages").status, 404);
    agent.get("/accounts/messages").json();
    assert_eq!(
        mock.take_one().target,
        format!("/accounts/{ACCOUNT}/messages")
    );
}

#[test]
fn no_caller_sees_or_sends_a_pinned_argument() {
    for pin in [
        "tenant: acme",
        "tenant: '${ACCOUNT}'",
        "tenant: caller.region",
    ] {
        let mock = Mock::always_ok();
        let routes = MESSAGES.replace("{account}", "{tenant}");
        let (_server, agent) = serve(&mock, pin, &routes);
        let shown = format!(
            "{}{}",
            agent.tool("list"),
            agent.get("/openapi.json").json()
        );
        assert!(!shown.contains("tenant"), "{shown}");
        agent
            .call("list", json!({ "tenant": "other" }))
            .fails_with("INVALID_ARGUMENT");
        agent
            .get("/accounts/messages?tenant=other")
            .fails(400, "INVALID_ARGUMENT");
        assert!(mock.take().is_empty());
    }
}

#[test]
fn an_object_cannot_carry_a_pinned_name() {
    let mock = Mock::always_ok();
    let (_server, agent) = serve(
        &mock,
        "account_id: acme",
        "
  POST /{account_id}/messages:
    <<: *tool
    mcp: { code: send, description: Sends a message }
    params:
      body: { type: object, in: whole_body }
      filter: { type: object, in: query }
    http: {}",
    );
    for argument in ["body", "filter"] {
        for key in [
            "account_id",
            "Account-Id",
            "account_id[0]",
            "[account_id]",
            "account.id",
            "account id",
            "account[id",
            "account_id\0a",
        ] {
            agent
                .call("send", json!({ argument: { key: "other" } }))
                .fails_with("INVALID_ARGUMENT");
        }
    }
    assert!(mock.take().is_empty());
    agent
        .call("send", json!({ "body": { "account_idle": true } }))
        .json();
}

#[test]
fn a_batch_or_a_template_cannot_carry_a_pinned_name() {
    let mock = Mock::always_ok();
    let (_server, agent) = serve(
        &mock,
        "shop: 7",
        "
  POST /{shop}/batch: { <<: *tool, params: { all: { type: array, in: whole_body } }, http: {} }
  POST /{shop}/one: { <<: *tool, params: { order: object }, http: { body: '{{ args.order | default({}) }}' } }
  POST /{shop}/list: { <<: *tool, params: { order: object }, http: { body: ['{{ args.order }}'] } }",
    );
    for (path, body) in [
        ("/batch", json!([{}, { "shop": 8 }])),
        ("/batch", json!([{ "ſhop": 8 }])),
        ("/one", json!({ "order": { "shop": 8 } })),
        ("/list", json!({ "order": { "shop": 8 } })),
    ] {
        agent.post(path, body).fails(400, "INVALID_ARGUMENT");
    }
    assert!(mock.take().is_empty());
    agent.post("/batch", json!([{ "item": 1 }])).json();
    agent.post("/one", json!({ "order": { "item": 1 } })).json();
}

#[test]
fn a_field_with_a_pinned_name_cannot_take_a_callers_argument() {
    let errors_of = |keys: &str| {
        let route = format!("\n  POST /{{shop}}/a: {{ <<: *tool, params: {keys} }}");
        errors(&offline("shop: 7", &route))
    };
    for keys in [
        "{ a: string }, http: { query: { shop: '{{ args.a }}' } }",
        "{ a: string }, http: { headers: { Shop: 'no. {{ args.a }}' } }",
        "{ a: string }, http: { body: { shop: '{{ args.a }}' } }",
        "{ a: string }, http: { body: [{ shop: '{{ args.a }}' }] }",
        "{ a: { type: string, in: query, as: 'shop[]' } }, http: {}",
    ] {
        let found = errors_of(keys).concat();
        assert!(found.contains("past the pin `shop`"), "{keys}: {found}");
    }
    let own = "{ a: string }, http: { body: { shop: '{{ args.shop }}', b: '{{ args.a }}' } }";
    assert_eq!(errors_of(own), [""; 0]);
}

#[test]
fn a_pin_fills_a_member_of_a_whole_body() {
    let mock = Mock::always_ok();
    let (_server, agent) = serve(
        &mock,
        "shop: 7",
        "
  POST /{shop}/orders:
    <<: *tool
    mcp: { code: order, description: Places an order }
    params:
      body: { type: object, in: whole_body, required: [shop], properties: { shop: integer, item: string } }
    http: {}",
    );
    assert!(!agent.tool("order").to_string().contains("shop"));
    agent
        .call("order", json!({ "body": { "item": "tea" } }))
        .json();
    assert_eq!(mock.take_one().json(), json!({ "item": "tea", "shop": 7 }));
}

#[test]
fn a_pin_fills_a_member_wherever_the_schema_names_it() {
    for (schema, expected) in [
        ("type: object, required: [shop]", json!("7")),
        (
            "type: object, properties: { shop: integer }, allOf: [{ required: [shop] }]",
            json!(7),
        ),
        (
            "anyOf: [{ allOf: [{ properties: { shop: { enum: [7] } }, required: [shop] }] }]",
            json!(7),
        ),
    ] {
        let mock = Mock::always_ok();
        let route = format!(
            "\n  POST /{{shop}}/a: {{ <<: *tool, params: {{ body: {{ in: whole_body, {schema} }} }}, http: {{}} }}"
        );
        let (_server, agent) = serve(&mock, "shop: 7", &route);
        agent
            .post("/a", json!({ "shop": 8 }))
            .fails(400, "INVALID_ARGUMENT");
        agent.post("/a", json!({})).json();
        assert_eq!(mock.take_one().json(), json!({ "shop": expected }));
    }
}

#[test]
fn an_argument_that_always_needs_a_pinned_name_is_an_error() {
    let count = |schema: &str| {
        let route = format!(
            "\n  POST /{{shop}}/a: {{ <<: *tool, params: {{ it: {{ {schema} }} }}, http: {{}} }}"
        );
        let found = errors(&offline("shop: 7", &route)).concat();
        found.matches("needs the pinned `shop`").count()
    };
    let batch = |other: &str| {
        format!(
            "in: whole_body, type: array, items: {{ anyOf: [{{ required: [shop] }}, {{ required: [{other}] }}] }}"
        )
    };
    assert_eq!(count("in: query, type: object, required: [shop]"), 1);
    assert_eq!(
        count(
            "in: whole_body, $ref: '#/$defs/a', $defs: { a: { type: object, required: [shop] } }"
        ),
        1
    );
    assert_eq!(count(&batch("shop, item")), 1);
    assert_eq!(count(&batch("item")), 0);
}

#[test]
fn a_pin_may_not_take_the_member_that_chooses_a_branch() {
    let route = "
  POST /a:
    <<: *tool
    http: {}
    params: { it: { in: whole_body, oneOf: [{ properties: { shop: { const: 7 } } }, { properties: { shop: { const: 8 } } }] } }";
    let found = errors(&offline("shop: 7", route)).concat();
    assert!(found.contains("to choose a branch"), "{found}");
}

#[test]
fn branches_that_lose_a_pinned_member_still_exclude_each_other() {
    let mock = Mock::always_ok();
    let route = "
  POST /a:
    <<: *tool
    http: {}
    params: { it: { in: whole_body, oneOf: [{ required: [shop, a] }, { required: [shop, b] }] } }";
    let (_server, agent) = serve(&mock, "shop: 7", route);
    agent
        .post("/a", json!({ "a": 1, "b": 2 }))
        .fails(400, "INVALID_ARGUMENT");
    agent.post("/a", json!({ "a": 1 })).json();
    assert_eq!(mock.take_one().json(), json!({ "a": 1, "shop": "7" }));
}

#[test]
fn schemas_that_all_refer_to_each_other_are_each_read_once() {
    // Following every path through these would not end.
    let all = vec!["{ $ref: '#/$defs/a' }"; 300].join(", ");
    let route = format!(
        "\n  POST /a: {{ <<: *tool, http: {{}}, params: {{ it: {{ in: whole_body, properties: {{ shop: integer }},
      $ref: '#/$defs/a', $defs: {{ a: {{ allOf: [{all}] }} }} }} }} }}"
    );
    let found = errors(&offline("shop: 7", &route)).concat();
    assert!(!found.contains("pin"), "{found}");
}

#[test]
fn a_pin_fills_a_parameter_of_a_statement() {
    let routes = "
  GET /notes: { <<: *tool, sql: { query: 'SELECT id FROM notes WHERE shop = :shop AND region = :region' } }";
    let server = project(
        "sqlite: data.db, init: data.sql",
        "shop: 7, region: caller.region",
        routes,
    )
    .with(
        "data.sql",
        "CREATE TABLE notes (id, shop INTEGER, region TEXT);
             INSERT INTO notes VALUES (1, 7, 'EU'), (2, 8, 'EU'), (3, 7, 'US');",
    )
    .serve();
    let found = server.bearer("agent").get("/notes").json();
    assert_eq!(found["rows"], json!([{ "id": 1 }]));
}

#[test]
fn a_caller_without_the_pinned_attribute_is_not_shown_the_route() {
    let mock = Mock::always_ok();
    let (server, agent) = serve(&mock, "account: caller.region", MESSAGES);
    assert_eq!(agent.tool_names(), ["list"]);
    assert_eq!(server.bearer("guest").tool_names(), [""; 0]);
}

#[test]
fn a_pin_to_an_attribute_means_the_same_as_from() {
    let with_from = "
  GET /accounts/messages:
    <<: *tool
    mcp: { code: list, description: Lists the messages }
    params: { account: { from: caller.region } }
    http: { path: '/accounts/{account}/messages' }";
    let project = offline("account: caller.region", MESSAGES).with(
        "from.yaml",
        map("http: 'http://sms.invalid'", "", with_from),
    );
    assert_eq!(changes(&project, "from.yaml"), [""; 0]);
    assert_eq!(
        project.run(&["rights"]).stdout,
        project.run(&["rights", "-c", "from.yaml"]).stdout
    );
}

/// Returns the changes from `routes.yaml` to the other map.
fn changes(project: &Project, other: &str) -> Vec<String> {
    let diff = project
        .run(&["diff", "routes.yaml", other, "--format", "json"])
        .json();
    let describe = |change: &Value| format!("{} {}", change["kind"], change["message"]);
    diff["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn diff_reports_a_changed_value_once_and_does_not_print_it() {
    let project = offline("account: first", MESSAGES);
    project.write(
        "new.yaml",
        project.read("routes.yaml").replace("first", "second"),
    );
    assert_eq!(
        changes(&project, "new.yaml"),
        [r#""review" "the value of its pin `account` has changed""#]
    );
}

#[test]
fn diff_counts_a_removed_pin_as_widened() {
    let route = "
  GET /messages: { <<: *tool, params: { account: string }, http: {} }";
    for pin in ["account: acme", PINNED_VARIABLE, "account: caller.name"] {
        let project = offline(pin, route);
        project.write("new.yaml", project.read("routes.yaml").replace(pin, ""));
        let status = |old, new| {
            project
                .run(&["diff", old, new, "--fail-on", "widened"])
                .status
        };
        assert_eq!(status("routes.yaml", "new.yaml"), 1, "{pin}");
        assert_eq!(status("new.yaml", "routes.yaml"), 0, "{pin}");
    }
}

#[test]
fn a_pinned_variable_is_masked() {
    let mock = Mock::new(|request, socket| {
        let status = request.target.rsplit('/').next().unwrap();
        respond(
            socket,
            status.parse().unwrap(),
            "",
            format!("echo {}", request.target),
        )
    });
    let (server, agent) = serve(
        &mock,
        PINNED_VARIABLE,
        "
  POST /{account}/{status}:
    <<: *tool
    mcp: { code: send, description: Sends a message }
    http: {}
    respond: { json: '{{ args }}' }",
    );
    let mut shown: Vec<_> = ["/200", "/404"]
        .map(|path| agent.post(path, json!({})).text)
        .into();
    agent.post("/500", json!({})).fails(502, "UPSTREAM_ERROR");
    shown.push(json!(server.wait_for_journal(3)).to_string());
    shown.push(server.wait_for_log("echo /***/500"));
    let dry_run = server.run(&[
        "call",
        "send",
        r#"{"status":"200"}"#,
        "--as",
        "agent",
        "--dry-run",
    ]);
    shown.push(dry_run.stdout);
    for text in shown {
        assert!(text.contains("***"), "{text}");
        assert!(!text.contains(ACCOUNT), "{text}");
    }
}

#[test]
fn serve_refuses_a_variable_that_cannot_fill_its_argument() {
    let route = "
  GET /messages: { <<: *tool, params: { account: integer }, http: {} }";
    for (pin, problem) in [
        ("account: '${UNSET}'", "needs `UNSET`, which is not set"),
        ("account: '${UNSET:-}'", "the pin `account` is empty"),
        (PINNED_VARIABLE, "is not of the type \"integer\""),
    ] {
        let project = offline(pin, route);
        assert_eq!(errors(&project), [""; 0]);
        let refused = project.run(&["serve", "--listen", "127.0.0.1:0"]);
        assert!(refused.stderr.contains(problem), "{}", refused.stderr);
    }
}

#[test]
fn a_pin_that_conflicts_with_its_routes_is_an_error() {
    let route = |keys: &str| format!("\n  GET /a: {{ {keys}, http: {{}} }}");
    for (pin, routes, expected) in [
        (
            "acount: acme",
            MESSAGES.to_owned(),
            "7: no route of `main` has a placeholder or parameter `acount`",
        ),
        (
            "id: acme",
            route("<<: *tool, params: { id: integer }"),
            "7: the value that is pinned to `id` is not of the type \"integer\"",
        ),
        (
            "id: acme",
            route("<<: *tool, params: { id: { from: caller.name } }"),
            "10: `from` and the pin `id` give this two values",
        ),
        (
            "id: caller.name",
            route("public: true, params: { id: string }"),
            "10: the pin `id` needs a caller, and the public route `GET /a` may have none",
        ),
        (
            "id: acme",
            route("<<: *tool") + &route("<<: *tool").replace("/a", "/a/{id}"),
            "11: `GET /a` would answer the same requests as another route",
        ),
        (
            "id: ''",
            route("<<: *tool"),
            "7: a pin cannot be empty or a template",
        ),
    ] {
        assert_eq!(errors(&offline(pin, &routes)), [expected]);
    }
}

#[test]
fn a_test_sends_the_name_of_a_pinned_variable() {
    let routes = MESSAGES.replace("http: {}", "params: { account: integer }\n    http: {}");
    let project = offline(PINNED_VARIABLE, &routes).with(
        "routes.test.yaml",
        "
upstream:
  GET /accounts/ACCOUNT/messages: { json: { count: 2 } }
tests:
  lists: { as: agent, call: list, result: { count: 2 } }",
    );
    let run = project.run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_question_masks_a_pinned_variable() {
    let confirm = "description: Lists the messages, confirm: 'Open {{ args.account }}?'";
    let routes = MESSAGES.replace("description: Lists the messages", confirm);
    let server = offline(PINNED_VARIABLE, &routes).serve();
    let asked = modern_rpc(
        &server.bearer("agent"),
        "tools/call",
        json!({ "name": "list" }),
    )
    .json();
    let question = &asked["result"]["inputRequests"]["confirm"]["params"];
    assert_eq!(question["message"], "Open ***?");
}
