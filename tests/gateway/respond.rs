//! Tests the `respond` key of a route: templates, JSON, files and statuses.

use serde_json::json;

use crate::support::{HEAD, NOTES, Project, Response, serve_routes};

const AWKWARD: &str = "=1,\"a\"\n<b>{{ 7*7 }}";

fn render(name: &str, template: &str) -> Response {
    let route = format!(
        "routes:\n  POST /r: {{ <<: *tool, params: {{ x: string, no: string }}, respond: {{ template: {name} }} }}"
    );
    let project = Project::new(&format!("{HEAD}{route}"))
        .with("data.sql", "")
        .with(&format!("templates/{name}"), template);
    project
        .with("templates/parts/part.html.j2", "[{{ args.x }}]")
        .serve()
        .bearer("agent")
        .post("/r", json!({ "x": AWKWARD }))
}

#[test]
fn escaping_and_the_content_type_follow_the_templates_name() {
    let cases = [
        (
            "a.json.j2",
            "{\"x\": {{ args.x }}}",
            "application/json",
            format!("{{\"x\": {}}}", json!(AWKWARD)),
        ),
        (
            "a.html.j2",
            "{% include 'parts/part.html.j2' %}",
            "text/html",
            "[=1,&quot;a&quot;\n&lt;b&gt;{{ 7*7 }}]".into(),
        ),
        (
            "a.csv.j2",
            "{{ args.x }},{{ -1 }},{{ args.no }}",
            "text/csv",
            "\"'=1,\"\"a\"\"\n<b>{{ 7*7 }}\",-1,".into(),
        ),
        (
            "a.md.j2",
            "{{ args.x }} {{ true }} {{ [none] }}\r\n",
            "text/markdown",
            format!("{AWKWARD} true [null]"),
        ),
    ];
    for (name, template, content_type, body) in cases {
        let response = render(name, template);
        assert_eq!(response.text, body);
        assert_eq!(
            response.header("content-type").unwrap(),
            format!("{content_type}; charset=utf-8")
        );
    }
}

#[test]
fn a_template_error_fails_the_call() {
    let wrong = [
        ("a.md.j2", "{{ args.typo }}"),
        ("a.json.j2", "{{ {'a': [args.typo]} }}"),
        ("a.json.j2", "\"hi {{ args.x }}\""),
        ("a.md.j2", "{% include args.x %}"),
    ];
    for (name, template) in wrong {
        render(name, template).fails(500, "INTERNAL");
    }
}

#[test]
fn json_keeps_the_type_of_a_lone_expression() {
    let (_server, agent) = serve_routes(
        NOTES,
        "
  POST /r:
    <<: *tool
    params: { x: string }
    sql: { query: SELECT id FROM notes ORDER BY id }
    respond:
      status: 202
      json:
        count: '{{ result.rows | length }}'
        first: '{{ result.rows[0] }}'
        said: '{{ caller.name }} of {{ caller.region }} said {{ args.x }}'
        fixed: [1, true, null, '{x}', '{{ project.name }}']",
    );
    let response = agent.post("/r", json!({ "x": AWKWARD }));
    let text = format!("agent of EU said {AWKWARD}");
    let expected = json!({ "count": 3, "first": { "id": 1 }, "said": text, "fixed": [1, true, null, "{x}", "routegate"] });
    assert_eq!(response.status, 202);
    assert_eq!(response.json(), expected);
}

#[test]
fn a_fixed_response_is_sent_as_the_map_gives_it() {
    let routes = "routes:
  GET /file: { public: true, respond: { file: terms.txt } }
  GET /typed: { public: true, respond: { text: 'a;b', content_type: text/csv } }
  GET /empty: { public: true, respond: { status: 204 } }
  GET /gone: { <<: *tool, mcp: { code: gone, description: Gone }, respond: { status: 410, text: Use another tool } }";
    let server = Project::new(&format!("{HEAD}{routes}"))
        .with("data.sql", "")
        .with("terms.txt", "{{ raw }}\r\n")
        .serve();
    let agent = server.bearer("agent");
    assert_eq!(agent.get("/file").text, "{{ raw }}\r\n");
    assert_eq!(agent.get("/typed").header("content-type"), Some("text/csv"));
    assert_eq!(agent.get("/empty").status, 204);
    agent.call("gone", json!({})).fails_with("Use another tool");
}
