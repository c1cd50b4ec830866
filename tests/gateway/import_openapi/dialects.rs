//! Tests the many ways in which real descriptions are written.

use serde_json::json;

use super::{import, project_with_description, serve_imported};
use crate::support::{Mock, Project};

#[test]
fn schemas_become_self_contained_and_fit_for_any_client() {
    let project = project_with_description(
        "
paths:
  /users/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: integer, minimum: 0, exclusiveMinimum: true } }
      - { name: имя, in: query, schema: { type: [string, 'null'], pattern: '(' } }
      - { name: tags, in: query, explode: false, schema: { type: array, nullable: true } }
    put:
      operationId: put
      requestBody: { $ref: 'parts/user.yaml#/body' }
    post:
      operationId: either
      requestBody:
        required: true
        content: { application/merge-patch+json: { schema: { oneOf: [{ $ref: '#/components/schemas/Node' }, { type: string }] } } }
components:
  schemas:
    Node:
      required: [name]
      additionalProperties: false
      properties: { name: { type: string }, children: { type: array, items: { $ref: '#/components/schemas/Node' } } }",
    );
    let user = "
body: { content: { application/xml: {}, application/json: { schema: { $ref: '#/User' } } } }
User:
  allOf:
    - { required: [id, made], properties: { id: { type: string }, made: { readOnly: true } } }
    - properties: { role: { enum: [a], nullable: true, default: a }, tree: { $ref: '../api.yaml#/components/schemas/Node' } }";
    let mock = Mock::always_ok();
    let (_server, agent, _) = serve_imported(project.with("parts/user.yaml", user), &mock);
    let node = json!({ "type": "object", "properties": { "name": { "type": "string" } }, "required": ["name"], "description": "Also takes: children" });
    let expected = json!({
        "id": { "type": "integer", "exclusiveMinimum": 0 },
        "imia": { "type": "string" },
        "tags": { "type": "array", "items": {} },
        "body_id": { "type": "string" },
        "role": { "enum": ["a", null], "description": "Default: \"a\"" },
        "tree": node,
    });
    assert_eq!(
        agent.tool("put")["inputSchema"],
        json!({ "type": "object", "properties": expected, "required": ["id", "body_id"] })
    );

    let tree = json!({ "name": "a", "children": [{ "name": "b", "children": [] }] });
    agent
        .call(
            "put",
            json!({ "id": 1, "body_id": "x", "imia": "я", "tags": ["a", "b"], "tree": tree }),
        )
        .json();
    let sent = mock.take_one();
    assert_eq!(sent.target, "/users/1?%D0%B8%D0%BC%D1%8F=%D1%8F&tags=a,b");
    assert_eq!(sent.json(), json!({ "id": "x", "tree": tree }));

    assert_eq!(
        agent.tool("either")["inputSchema"]["properties"]["body"],
        json!({ "anyOf": [node, { "type": "string" }] })
    );
    agent.call("either", json!({ "id": 1, "body": "7" })).json();
    let sent = mock.take_one();
    assert_eq!(sent.text(), "\"7\"");
    assert_eq!(
        sent.header("content-type"),
        Some("application/merge-patch+json")
    );
}

#[test]
fn swagger_forms_lists_and_credentials_arrive_as_described() {
    let description = "
swagger: '2.0'
info: { title: Shop }
consumes: [application/x-www-form-urlencoded]
securityDefinitions:
  key: { type: apiKey, in: query, name: api_key }
  user: { type: basic }
paths:
  /items/:
    post:
      operationId: add
      parameters:
        - { name: api_key, in: query, type: string }
        - { name: ids, in: query, type: array, items: { type: integer } }
        - { name: x-trace, in: header, type: string }
        - { name: 'item[tags]', in: formData, required: true, type: array, collectionFormat: multi }
        - { name: photo, in: formData, type: file }";
    let project = Project::empty()
        .with("api.yaml", description)
        .env("SHOP_KEY", "k&y")
        .env("SHOP_USER", "dTpw");
    let mock = Mock::always_ok();
    let (_server, agent, stderr) = serve_imported(project, &mock);
    assert!(stderr.contains("`photo` is left out"), "{stderr}");
    assert!(stderr.contains("SHOP_KEY"), "{stderr}");
    agent
        .call(
            "add",
            json!({ "ids": [1, 2], "x-trace": "t", "item_tags": ["a", "b"] }),
        )
        .json();
    let sent = mock.take_one();
    assert_eq!(sent.target, "/items/?api_key=k%26y&ids=1,2");
    assert_eq!(sent.text(), "item%5Btags%5D=a&item%5Btags%5D=b");
    assert_eq!(
        ["authorization", "x-trace"].map(|name| sent.header(name)),
        [Some("Basic dTpw"), Some("t")]
    );
}

#[test]
fn every_path_gets_a_route_and_every_operation_a_stable_code() {
    let long = "a".repeat(79);
    let project = project_with_description(&format!(
        "
paths:
  /up: {{ get: {{ operationId: {long}1, tags: [ops] }} }}
  /files/{{name}}.{{type}}: {{ get: {{ operationId: {long}2 }} }}
  /a/{{x}}: {{ get: {{ operationId: 'repos/get one' }} }}
  /a/{{y}}#other: {{ get: {{}} }}
  /a/{{x}}:cancel?alt=json&q={{q}}: {{ post: {{ operationId: same }}, delete: {{ operationId: same }} }}"
    ));
    let codes = |flags| {
        import(&project, flags);
        project
            .run(&["tools"])
            .stdout
            .lines()
            .map(|line| line.split(' ').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let all = codes(&[]);
    assert_eq!(all[2..4], ["repos_get_one", "get_a_y_other"]);
    assert_eq!(codes(&["--tag", "OPS"]), all[..1]);
    assert_eq!(
        codes(&["--path", "/a", "--method", "post,delete"]),
        all[4..]
    );

    let mock = Mock::always_ok();
    let (_server, agent, _) = serve_imported(project, &mock);
    let calls = [
        (json!({}), "/up"),
        (json!({ "name": "n", "type": "t" }), "/files/n.t"),
        (json!({ "x": "1" }), "/a/1"),
        (json!({ "y": "2" }), "/a/2"),
        (json!({ "x": "3", "q": "4" }), "/a/3:cancel?alt=json&q=4"),
    ];
    for (code, (arguments, target)) in all.iter().zip(calls) {
        agent.call(code, arguments).json();
        assert_eq!(mock.take_one().target, target);
    }
    assert_eq!(agent.get("/up").json()["status"], "ok");
}

#[test]
fn a_skipped_operation_is_named_with_its_reason() {
    let project = project_with_description(
        "
servers: [{ url: 'https://${HOME}.example' }]
paths:
  /fine: { get: {}, head: {} }
  /upload: { post: { requestBody: { content: { multipart/related: {} } } } }
  /header: { get: { parameters: [{ name: Upgrade, in: header, required: true }] } }
  /lost: { get: { parameters: [{ $ref: '#/components/parameters/Lost' }] } }
  /remote: { get: { parameters: [{ $ref: 'https://other.example/p.yaml' }] } }
  /nameless: { get: { parameters: [{ in: query }] } }
  /loop: { $ref: '#/paths/~1loop' }
  /../out: { get: {} }",
    );
    let run = import(&project, &[]);
    let reasons = [
        "HEAD /fine: a route cannot have this method",
        "POST /upload: the gateway sends multipart/form-data, and not",
        "GET /header: it needs `Upgrade`",
        "GET /lost: `api.yaml` has nothing at `#/components/parameters/Lost`",
        "GET /remote: `https://other.example/p.yaml` is not a local file",
        "GET /nameless: `parameters[0]` lacks `name`",
        "/loop: a `$ref` leads back",
        "GET /../out: ",
    ];
    for reason in reasons.iter() {
        assert!(
            run.stderr.contains(&format!("skipped {reason}")),
            "{reason}\n{}",
            run.stderr
        );
    }
    assert!(run.stderr.contains("Tools imported: 1."), "{}", run.stdout);
    assert!(!run.stdout.contains("HOME"), "{}", run.stdout);
}

#[test]
fn schemas_that_multiply_stay_small() {
    let level = |n: usize| {
        format!(
            "    S{n}: {{ required: [a, b], properties: {{ a: &r{n} {{ $ref: '#/components/schemas/S{}' }}, b: *r{n}, c: *r{n} }} }}\n",
            n + 1
        )
    };
    let body = "{ content: { application/json: { schema: { $ref: '#/components/schemas/S0' } } } }";
    let schemas: String = (0..60).map(level).collect();
    let project = project_with_description(&format!(
        "paths: {{ /x: {{ post: {{ requestBody: {body} }} }} }}\ncomponents:\n  schemas:\n{schemas}    S60: {{}}"
    ));
    assert!(import(&project, &[]).stdout.len() < 4 << 20);
}

#[test]
fn a_malformed_description_gets_an_error_with_its_position() {
    let cases = [
        (
            "{\n  \"openapi\": \"3.1.0\",\n  \"paths\": {,}\n}",
            "api.yaml:3:13",
        ),
        ("openapi: 3.1.0\npaths:\n  /a: [\n", "api.yaml:"),
        ("openapi: 3.1.0\npaths:\n  /a: {}\n  /a: {}", "api.yaml:4:3"),
        (
            "openapi: 3.1.0\npaths: []",
            "`paths` is missing, or is not a mapping",
        ),
        ("version: 1", "not an OpenAPI description"),
    ];
    for (text, stderr) in cases {
        let run = Project::empty()
            .with("api.yaml", text)
            .run(&["import", "openapi", "api.yaml"]);
        assert_eq!(run.status, 1, "{}", run.stderr);
        assert!(run.stdout.is_empty(), "{}", run.stderr);
        assert!(run.stderr.contains(stderr), "{}", run.stderr);
    }
}
