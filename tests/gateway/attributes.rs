//! Tests attributes whose values a route cannot use.

use serde_json::{Value, json};

use crate::jwt::{AUDIENCE, Key};
use crate::support::{Mock, Project, Server};

const EMPTY_VALUES: &str =
    r#"[[], {}, [null], [[]], ["north", ""], "", " ", { "id": "" }, { "id": [], "kind": "shop" }]"#;

const ROUTES: &str = "
  GET /from: { <<: *tool, mcp: { code: from, description: Rows }, params: { region: { from: caller.region } }, http: {} }
  GET /header: { <<: *tool, params: { region: { from: caller.region, in: header } }, http: {} }
  GET /path: { <<: *tool, params: { region: { from: caller.region } }, http: { path: '/in/{region}' } }
  POST /form: { <<: *tool, params: { region: { from: caller.region } }, http: { form: true } }
  GET /template: { <<: *tool, http: { query: { region: '{{ caller.region }}' } } }
  GET /subscript: { <<: *tool, http: { query: { region: \"{{ caller['region'] }}\" } } }
  GET /default: { <<: *tool, http: { query: { region: \"{{ caller.region | default('all') }}\" } } }
  GET /joined: { <<: *tool, http: { headers: { X-Region: \"{{ caller.region | join(',') }}\" } } }
  GET /loop: { <<: *tool, http: { query: { region: '{% for name in caller.region %}{{ name }},{% endfor %}' } } }
  GET /fallback: { <<: *tool, http: { query: { region: \"{{ caller.region or 'nowhere' }}\" } } }
  GET /omitted: { <<: *tool, http: { query: { region: '{{ caller.region or none }}' } } }
  POST /json: { <<: *tool, params: { region: { from: caller.region } }, http: {} }
";

const DEPOTS: &str = "
version: 1
users:
  agent: { token: '${TOKEN}', attrs: { depot: [1, 2] } }
routes:
  GET /stock: { groups: [AUTHENTICATED], params: { depot: { type: integer, from: caller.depot } }, respond: { json: '{{ args.depot }}' } }
";

fn map(upstream: &Mock, region: &Value) -> String {
    format!(
        "
version: 1
mcp: {{ enabled: true, read_only: false, builtin_tools: false }}
auth: {{ jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json }} }}
users:
  agent: {{ groups: [NATIVE_MCP_CLIENT], token: agent, attrs: {{ region: {region} }} }}
sources:
  crm: {{ http: 'http://{}' }}
x-tool: &tool {{ type: mcp, groups: [AUTHENTICATED] }}
routes:{ROUTES}",
        upstream.address
    )
}

fn serve(region: Value) -> (Server, Mock, Key) {
    let upstream = Mock::always_ok();
    let key = Key::new("only");
    (
        Project::new(&map(&upstream, &region))
            .with("keys.json", key.key_set())
            .serve(),
        upstream,
        key,
    )
}

#[test]
fn an_empty_attribute_never_drops_a_filter() {
    let (server, upstream, _) = serve(json!("north"));
    let agent = server.bearer("agent");
    for empty in serde_json::from_str::<Vec<Value>>(EMPTY_VALUES).unwrap() {
        server.reload_map(&map(&upstream, &empty));
        let responses = [
            "/from",
            "/header",
            "/path",
            "/template",
            "/subscript",
            "/default",
        ]
        .map(|path| agent.get(path));
        for response in responses
            .into_iter()
            .chain([agent.post("/form", json!({}))])
        {
            assert!(
                response.fails(403, "FORBIDDEN").contains("`region`"),
                "{empty}"
            );
        }
    }
    assert_eq!(upstream.take().len(), 0);
}

#[test]
fn a_template_that_renders_an_empty_list_as_nothing_is_refused() {
    let (server, upstream, _) = serve(json!([]));
    for path in ["/joined", "/loop"] {
        server.bearer("agent").get(path).fails(403, "FORBIDDEN");
    }
    assert_eq!(upstream.take().len(), 0);
}

#[test]
fn a_field_is_refused_only_if_the_empty_value_would_be_sent() {
    let cases = [
        (
            json!({ "id": null }),
            "{{ caller.region.id | default('nowhere') }}",
            403,
        ),
        (
            json!({ "id": null }),
            "{{ caller.region.id if caller.name == 'agent' else 'all' }}",
            403,
        ),
        (json!([null]), "{{ caller.region | first }}", 403),
        (
            json!([]),
            "{{ caller.region | join(',') if caller.region }}",
            403,
        ),
        (
            json!([]),
            "{{ caller.region | map(attribute='id') | join(',') }}",
            403,
        ),
        (
            json!([]),
            "{{ 'all' if caller.name == 'x' else caller.region | select('in', ['north']) | join(',') }}",
            403,
        ),
        (
            json!(""),
            "{{ 'all' if caller.name == 'x' else caller.region[:2] }}",
            403,
        ),
        (
            json!([]),
            "{% for name in caller.region if name in ['north'] %}{{ name }},{% endfor %}",
            403,
        ),
        (
            json!({ "id": null }),
            "{{ none if caller.name == 'x' else caller.region.id }}",
            403,
        ),
        (
            json!({ "id": "north", "note": "" }),
            "{{ caller.region.id == 'north' and '' }}",
            200,
        ),
        (
            json!([]),
            "{{ 'all' if caller.name == 'x' else caller.region | default([]) }}",
            403,
        ),
        (
            json!(""),
            "{% if caller.region is defined %}{{ caller.region }}{% endif %}",
            403,
        ),
        (
            json!({ "id": null }),
            "{{ caller.region.id if caller.name == 'agent' else none }}",
            403,
        ),
        (
            json!([]),
            "{{ caller.region if caller.region else none }}",
            200,
        ),
        (json!("[]"), "{{ args.list | join(',') }}", 403),
        (
            json!({ "id": "north", "note": "" }),
            "{% if caller.region.id == 'south' %}yes{% endif %}",
            200,
        ),
        (json!([]), "{% if caller.region %}on{% endif %}", 200),
        (
            json!(""),
            "{% if caller.name == 'manager' %}{{ caller.region }}{% endif %}",
            200,
        ),
    ];
    let (server, upstream, _) = serve(json!("north"));
    for (region, template, status) in cases {
        let params = if template.contains("args.") {
            "{ list: { type: array, from: caller.region } }"
        } else {
            "{}"
        };
        let route = format!(
            "  GET /case: {{ <<: *tool, params: {params}, http: {{ query: {{ a: \"{template}\" }} }} }}"
        );
        server.reload_map(&(map(&upstream, &region) + &route));
        assert_eq!(
            server.bearer("agent").get("/case").status,
            status,
            "{region} {template}"
        );
    }
}

#[test]
fn an_empty_claim_is_refused_like_an_empty_attribute() {
    let (server, upstream, key) = serve(json!("north"));
    server
        .bearer(&key.sign(json!({ "region": [] })))
        .get("/from")
        .fails(403, "FORBIDDEN");
    server
        .bearer(&key.sign(json!({ "region": ["north"] })))
        .get("/from");
    assert_eq!(upstream.take_one().target, "/from?region=north");
}

#[test]
fn a_tool_is_listed_only_for_a_usable_value() {
    let (server, _upstream, key) = serve(json!("north"));
    let names = |region| {
        server
            .bearer(&key.sign(json!({ "region": region })))
            .tool_names()
    };
    assert_eq!(
        [json!(["north"]), json!([])].map(names),
        [vec!["from"], vec![]]
    );
}

#[test]
fn a_map_can_choose_what_to_send_for_an_empty_attribute() {
    let (server, upstream, _) = serve(json!([]));
    let agent = server.bearer("agent");
    agent.get("/fallback");
    assert_eq!(upstream.take_one().target, "/fallback?region=nowhere");
    agent.get("/omitted");
    assert_eq!(upstream.take_one().target, "/omitted");
    agent.post("/json", json!({}));
    assert_eq!(upstream.take_one().json(), json!({ "region": [] }));
}

#[test]
fn a_value_of_the_wrong_type_is_refused_by_its_name() {
    let server = Project::new(DEPOTS).env("TOKEN", "agent").serve();
    let message = server.bearer("agent").get("/stock").fails(403, "FORBIDDEN");
    assert!(message.contains("`depot`"), "{message}");
}

#[test]
fn lint_reports_a_value_of_the_wrong_type_on_its_line() {
    let diagnostics = Project::new(DEPOTS).diagnostics();
    let lines: Vec<_> = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic["rule"] == "unusable-attribute")
        .map(|diagnostic| &diagnostic["line"])
        .collect();
    assert_eq!(lines, [4]);
}
