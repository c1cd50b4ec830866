//! The rules by which a map merges with its base.

use serde_json::{Value, json};

use super::{NONE, findings, layered, merged};

const BASE: &str = "\
mcp: { enabled: true, server_name: base, ignore_arguments: [a, b] }
groups: { SALES: , SUPPORT: }
users:
  ann: { groups: [SALES], token: '${ANN}', attrs: { store: 1, desk: { floor: 2 } } }
  bob: { groups: [SUPPORT] }
sources:
  crm: { http: 'http://crm.invalid', headers: { X-Mode: live, Accept: text/csv } }
  db: { sqlite: shop.db }
routes:
  GET /deals/{id}:
    type: mcp
    groups: [SALES]
    mcp: { code: deal, description: One deal, output: { properties: { a: string } } }
    limits: { timeout: 5s, rate: 1/s }
    params:
      id: integer
      store: { from: caller.store }
      owner: { type: string, default: all }
      filter: { type: object, properties: { a: string, b: integer } }
    http: { path: '/d/{id}', headers: { X-A: b } }
  GET /report: { groups: [SALES], profile: admin, http: {}, respond: { text: short } }
  GET /mcp/module: { groups: [SALES] }
data:
  read: [SALES]
  objects:
    Catalog.People: { table: people, hide: [password, email] }
";
const DEAL: &str = "/routes/GET ~1deals~1{id}";

fn merged_at(top: &str, pointer: &str) -> Value {
    let map = merged(&layered(BASE, top));
    map.pointer(pointer).cloned().unwrap_or("absent".into())
}

fn deal(keys: &str) -> String {
    format!("routes:\n  GET /deals/{{id}}: {{ {keys} }}")
}

#[test]
fn sections_merge_and_values_replace_and_null_removes() {
    for (top, pointer, expected) in [
        (
            "mcp: { read_only: false, server_name: null, ignore_arguments: [c] }",
            "/mcp",
            json!({ "enabled": true, "ignore_arguments": ["c"], "read_only": false }),
        ),
        ("users: { bob: ~ }", "/users/bob", json!("absent")),
        ("users: null", "/users", json!("absent")),
        (
            "users: { ann: { groups: [SUPPORT] } }",
            "/users/ann/token",
            json!("${ANN}"),
        ),
        (
            "users: { ann: { attrs: { desk: { room: 3 } } } }",
            "/users/ann/attrs",
            json!({ "store": 1, "desk": { "room": 3 } }),
        ),
        (
            "sources: { crm: { headers: { x-mode: '${MODE}' } } }",
            "/sources/crm/headers",
            json!({ "x-mode": "${MODE}", "Accept": "text/csv" }),
        ),
        (
            "sources: { db: { sqlite: null, postgres: '${DB}' } }",
            "/sources/db",
            json!({ "postgres": "${DB}" }),
        ),
        (
            "routes: { GET /report: null }",
            "/routes/GET ~1report",
            json!("absent"),
        ),
        (
            "routes: null",
            "/routes",
            json!({ "GET /mcp/module": { "groups": ["SALES"] } }),
        ),
    ] {
        assert_eq!(merged_at(top, pointer), expected, "{top}");
    }
}

#[test]
fn a_route_merges_as_an_override_does() {
    for (keys, pointer, expected) in [
        ("profile: admin", "/groups", json!("absent")),
        ("groups: [SUPPORT]", "/groups", json!(["SUPPORT"])),
        (
            "http: { path: '/e/{id}' }",
            "/http",
            json!({ "path": "/e/{id}" }),
        ),
        ("sql: { query: 'SELECT :id' }", "/http", json!("absent")),
        (
            "mcp: { description: Other, output: { type: object } }",
            "/mcp",
            json!({ "code": "deal", "description": "Other", "output": { "type": "object" } }),
        ),
        ("mcp: null", "/mcp", json!("absent")),
        (
            "limits: { rate: 2/s }",
            "/limits",
            json!({ "timeout": "5s", "rate": "2/s" }),
        ),
        (
            "params: { id: { minimum: 1 } }",
            "/params/id",
            json!({ "type": "integer", "minimum": 1 }),
        ),
        (
            "params: { owner: { from: caller.name } }",
            "/params/owner",
            json!({ "type": "string", "from": "caller.name" }),
        ),
        (
            "params: { filter: { properties: { a: { maxLength: 3 }, b: null } } }",
            "/params/filter/properties",
            json!({ "a": { "type": "string", "maxLength": 3 } }),
        ),
    ] {
        assert_eq!(
            merged_at(&deal(keys), &format!("{DEAL}{pointer}")),
            expected,
            "{keys}"
        );
    }
}

#[test]
fn no_edit_drops_a_from_that_it_does_not_name() {
    for keys in [
        "params: { owner: { description: Whose } }",
        "params: { store: { description: Which } }",
        "params: { store: integer }",
        "params: { added: string }",
        "params: {}",
        "http: {}",
        "groups: [SUPPORT], params: { owner: string }, sql: { query: 'SELECT :store' }",
    ] {
        let from = merged_at(&deal(keys), &format!("{DEAL}/params/store/from"));
        assert_eq!(from, "caller.store", "{keys}");
    }
}

#[test]
fn a_key_with_no_value_removes_nothing() {
    let unchanged = merged(&layered(BASE, ""));
    let project = layered(BASE, "routes:\nusers:\nmcp:\ngroups:\n  SALES:");
    assert_eq!(merged(&project), unchanged);
    for top in [
        "routes:\n  GET /report:",
        "routes:\n  GET /deals/{id}: { params: }",
        "data:\n  objects: { Catalog.People: { hide: } }",
    ] {
        assert_eq!(
            findings(&layered(BASE, top)),
            ["routes.yaml:4 invalid-override"],
            "{top}"
        );
    }
}

#[test]
fn an_exception_for_one_column_keeps_the_others_hidden() {
    let top = "data: { objects: { Catalog.People: { hide: { EMAIL: { except: [SALES] }, pin: null } } } }";
    assert_eq!(
        merged_at(top, "/data/objects/Catalog.People/hide"),
        json!({ "password": null, "email": { "except": ["SALES"] }, "pin": null })
    );
}

#[test]
fn null_switches_off_a_built_in_route() {
    for key in ["GET /mcp/module", "GET /metrics"] {
        let map = merged(&layered(BASE, &format!("routes: {{ {key}: null }}")));
        assert_eq!(map["routes"][key], json!({ "enabled": false }));
    }
}

#[test]
fn an_override_that_takes_more_than_it_names_is_reported() {
    let report = |keys| format!("routes:\n  GET /report: {{ {keys} }}");
    for top in [
        report("groups: [SUPPORT]"),
        report("profile: user"),
        report("http: { path: /other }"),
        report("respond: { text: long }"),
        deal("params: null, http: { path: /d }"),
        "data:\n  objects: { Catalog.People: { hide: [email] } }".into(),
    ] {
        assert_eq!(
            findings(&layered(BASE, &top)),
            ["routes.yaml:4 dropped-key"],
            "{top}"
        );
    }
    for top in [
        report("groups: [SUPPORT], profile: null"),
        report("public: true"),
        report("respond: { text: long }, http: null"),
        report("sql: { query: SELECT 1 }, respond: { text: long }"),
        report("respond: null"),
    ] {
        assert_eq!(findings(&layered(BASE, &top)), NONE, "{top}");
    }
}

#[test]
fn an_override_of_something_that_has_gone_is_reported_on_its_line() {
    let gone = |route| format!("routes:\n  GET /gone: {route}");
    let member = |edit: &str| {
        deal(&format!(
            "params: {{ filter: {{ properties: {{ gone: {edit} }} }} }}"
        ))
    };
    for (top, rule) in [
        (gone("{ groups: [SALES] }"), "invalid-override"),
        (gone("{ http: {} }"), "invalid-override"),
        (gone("{ mcp: { description: Other } }"), "invalid-override"),
        (gone("{ enabled: false }"), "invalid-override"),
        (
            gone("{ public: true, respond: { text: stub }, http: null }"),
            "invalid-override",
        ),
        (gone("null"), "invalid-override"),
        (
            deal("params: { gone: { description: Old } }"),
            "invalid-override",
        ),
        (deal("params: { gone: null }"), "invalid-override"),
        (
            deal("params: { gone: { from: caller.name } }"),
            "new-argument",
        ),
        (deal("params: { gone: { enum: [a] } }"), "new-argument"),
        (deal("params: { gone: { const: a } }"), "new-argument"),
        (member("{ maxLength: 3 }"), "invalid-override"),
        (member("null"), "invalid-override"),
        (member("{ enum: [a] }"), "new-argument"),
        ("users:\n  bobb: null".into(), "ignored-override"),
    ] {
        assert_eq!(
            findings(&layered(BASE, &top)),
            [format!("routes.yaml:4 {rule}")],
            "{top}"
        );
    }
    for top in [
        gone("{ groups: [SALES], http: {} }"),
        deal("params: { new: { type: string, from: caller.name } }"),
        member("{ type: string, enum: [a] }"),
        "routes:\n  GET /metrics: { groups: [SALES] }".into(),
    ] {
        assert_eq!(findings(&layered(BASE, &top)), NONE, "{top}");
    }
}

#[test]
fn placeholders_match_by_position() {
    let edit = "routes:\n  GET /deals/{number}: { params: { number: { minimum: 1 } }";
    let expected = json!({ "type": "integer", "minimum": 1 });
    assert_eq!(
        merged_at(&format!("{edit} }}"), &format!("{DEAL}/params/id")),
        expected
    );
    let with_handler = format!("{edit}, http: {{ path: '/e/{{number}}' }} }}");
    assert_eq!(
        merged_at(&with_handler, "/routes/GET ~1deals~1{number}/params/number"),
        expected
    );
}

#[test]
fn a_placeholder_that_is_renamed_away_from_its_pin_is_reported() {
    let base = "sources: { crm: { http: 'http://crm.invalid', pins: { account: acme } } }
routes:
  GET /{account}/a: { public: true, http: {} }
  GET /{account}/b: { public: true, http: {} }";
    let with = |keys| findings(&layered(base, &format!("routes:\n  GET /{{id}}/a: {keys}")));
    assert_eq!(with("{ http: {} }"), ["routes.yaml:4 dropped-key"]);
    assert_eq!(with("{ cache: 1m }"), NONE);
}

#[test]
fn a_placeholder_cannot_take_the_name_of_another_argument() {
    let found = findings(&layered(
        BASE,
        "routes:\n  GET /deals/{store}: { http: {} }",
    ));
    assert!(
        found.contains(&"routes.yaml:4 invalid-override".into()),
        "{found:?}"
    );
}

#[test]
fn a_finding_points_into_the_file_that_holds_its_cause() {
    let edit =
        deal("mcp: { title: Deal }, limits: { concurrent: 1 }, params: { id: { minimum: 1 } }");
    for (wrong, expected) in [
        (
            ("timeout: 5s", "timeout: soon"),
            "base.yaml:14 invalid-value",
        ),
        (
            ("'/d/{id}'", "'/d/{nope}'"),
            "base.yaml:20 unknown-parameter",
        ),
        (
            ("    groups: [SALES]\n", "\n"),
            "base.yaml:10 missing-access",
        ),
    ] {
        let base = BASE.replacen(wrong.0, wrong.1, 1);
        assert_eq!(findings(&layered(&base, &edit)), [expected]);
    }
    for (keys, rule) in [
        ("groups: [NOPE]", "unknown-group"),
        ("groups: null", "missing-access"),
        ("http: null", "missing-handler"),
        ("mcp: { code: null }", "missing-key"),
        ("limits: { timout: 1s }", "unknown-key"),
        ("params: { store: { default: 1 } }", "conflicting-keys"),
    ] {
        assert_eq!(
            findings(&layered(BASE, &deal(keys))),
            [format!("routes.yaml:4 {rule}")]
        );
    }
}

#[test]
fn a_base_may_allow_a_warning_that_an_override_removes() {
    let base = "users:\n  ann: { token: demo } # routegate-allow literal-secret: a demo";
    assert_eq!(
        findings(&layered(base, "users: { ann: { token: '${ANN}' } }")),
        NONE
    );
}

#[test]
fn an_excerpt_hides_a_secret_that_is_overridden() {
    let base = "sources:\n  crm: { http: 'https://crm.invalid/hook/marked', connections: many }";
    let run = layered(base, "sources: { crm: { http: '${CRM}' } }").run(&["lint"]);
    let shown = run.stdout + &run.stderr;
    assert!(shown.contains("connections: many"), "{shown}");
    assert!(!shown.contains("marked"), "{shown}");
}

#[test]
fn the_schema_for_editors_accepts_an_override_only_beside_extends() {
    let schema = layered("", "").run(&["export", "schema"]).json();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mut map = json!({
        "version": 1,
        "sources": { "db": { "postgres": null, "headers": { "X-A": null } } },
        "data": { "objects": { "Catalog.People": { "title": "People" } } },
    });
    assert!(!validator.is_valid(&map));
    map["extends"] = "base.yaml".into();
    assert!(validator.is_valid(&map));
    map["sources"]["db"]["postgress"] = "x".into();
    assert!(!validator.is_valid(&map));
}
