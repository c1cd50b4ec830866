//! Tests `approve` in `lint`, `diff`, `rights`, `test`, OpenAPI and `extends`.

use serde_json::{Value, json};

use super::{MAP, NO_ROWS, Shop, TABLES, decide, edited, pending};
use crate::support::{Engine, Mock, Project};

/// Returns the shop's map with nothing for `lint` to report.
fn map() -> String {
    let map = MAP.replace("ENGINE", "sqlite");
    let with_variable = |map: String, name: &str| {
        map.replace(&format!("token: {name}"), &format!("token: '${{{name}}}'"))
            .replace(&format!("password: {name}"), "password: '${PASSWORD}'")
    };
    let map = ["ann", "bob", "meg", "max", "olga"]
        .into_iter()
        .fold(map, with_variable);
    let map = edited(&map, "{ $ref: \"#/$defs/sum\" }", "{ type: integer }");
    let map = edited(&map, ", $defs: { sum: { type: integer } }", "");
    edited(&map, "OWNERS: {}", "OWNERS: { profiles: [user] }")
}

fn rules(map: &str) -> Vec<Value> {
    let diagnostics = Project::new(map).diagnostics();
    diagnostics
        .iter()
        .map(|found| found["rule"].clone())
        .collect()
}

#[test]
fn approve_is_an_error_where_a_call_cannot_wait() {
    assert_eq!(rules(&map()), NO_ROWS);
    let approve = "approve: { by: [MANAGERS] }";
    let published = |mcp| {
        format!(
            "GET /a: {{ type: mcp, groups: [CLERKS], {approve}, respond: {{ text: a }}, mcp: {{ code: a, description: Says a, {mcp} }} }}"
        )
    };
    for route in [
        format!("GET /a: {{ public: true, {approve}, respond: {{ text: a }} }}"),
        published("kind: prompt"),
        published("kind: resource, uri: 'shop://a'"),
        format!("POST /mcp: {{ {approve} }}"),
        format!("GET /console: {{ {approve} }}"),
    ] {
        assert_eq!(
            rules(&format!("{}  {route}\n", map())),
            ["conflicting-keys"],
            "{route}"
        );
    }
}

#[test]
fn a_route_that_may_wait_suggests_no_values() {
    let routes = "
  GET /names: { groups: [CLERKS], approve: { by: [MANAGERS] }, sql: { query: SELECT name FROM staff } }
  GET /letter:
    type: mcp
    groups: [CLERKS]
    params: { name: { type: string, description: Whom it is for } }
    mcp: { code: letter, description: Drafts a letter, kind: prompt, complete: { name: { route: GET /names } } }
    respond: { text: '{{ args.name }}' }";
    assert_eq!(rules(&(map() + routes)), ["invalid-value"]);
}

#[test]
fn no_override_makes_a_decision_a_tool_or_a_read() {
    for keys in [
        "mcp: { code: yes, description: Approves }",
        "type: mcp",
        "read_only: true",
        "public: true",
    ] {
        for decision in ["approve", "reject"] {
            let map = format!(
                "{}  POST /requests/{{id}}/{decision}: {{ {keys} }}\n",
                map()
            );
            assert_eq!(rules(&map), ["invalid-override"], "{keys}");
        }
    }
}

#[test]
fn a_mistake_in_approve_is_reported() {
    for (old, new, rule) in [
        ("by: [MANAGERS]", "by: [MANAGER]", "unknown-group"),
        ("by: [MANAGERS]", "by: []", "invalid-value"),
        ("by: [MANAGERS]", "expires: 1h", "missing-key"),
        ("args.amount > 20", "args.amount >", "template-syntax"),
        (
            "args.amount > 20",
            "args.amuont > 20",
            "unknown-template-name",
        ),
        ("by: [MANAGERS]", "by: [CLERKS]", "agent-approver"),
    ] {
        let mut found = rules(&edited(&map(), old, new));
        found.dedup();
        assert_eq!(found, [rule], "{new}");
    }
}

#[test]
fn the_routes_exist_only_in_a_map_with_approve() {
    let shop = Shop::with_map(&MAP.replace("    approve:", "    x-approve:"));
    shop.user("max").get("/requests").fails(404, "NOT_FOUND");
    assert_eq!(shop.user("ann").tool_names(), ["refund"]);
}

#[test]
fn a_route_or_tool_of_the_map_wins_over_a_built_in_one() {
    let own = "
  GET /requests: { type: mcp, groups: [CLERKS], mcp: { code: request_status, description: Ours }, respond: { text: own list } }
  GET /{kind}/{id}: { groups: [CLERKS], respond: { text: own row } }";
    let shop = Shop::with_map(&format!("{MAP}{own}"));
    let (ann, id) = (shop.user("ann"), shop.ask(50));
    assert_eq!(ann.get("/requests").text, "own list");
    assert_eq!(ann.get("/requests/1").text, "own row");
    assert_eq!(ann.call("request_status", json!({})).text(), "own list");
    assert!(shop.server.run(&["requests"]).stdout.starts_with(&id));
}

#[test]
fn requests_work_in_a_map_without_mcp() {
    let shop = Shop::with_map(&edited(
        MAP,
        "mcp: { enabled: true",
        "x-mcp: { enabled: true",
    ));
    let id = pending(shop.user("ann").post("/payments", json!({ "id": 1 })));
    shop.approve(&id);
    assert_eq!(shop.request("ann", &id)["status"], "done");
}

/// Returns the kind of each change that an edit makes.
fn impacts(old: &str, new: &str) -> Vec<String> {
    let project = Project::new(new).with("old.yaml", old);
    let printed = project
        .run(&["diff", "old.yaml", "routes.yaml", "--format", "json"])
        .stdout;
    let diff: Value = serde_json::from_str(&printed).unwrap();
    let has = |kind: &&str| diff["counts"][kind] != 0;
    let kinds = ["widened", "breaking", "narrowed", "review"].into_iter();
    kinds.filter(has).map(Into::into).collect()
}

#[test]
fn diff_counts_a_weaker_approval_as_a_widening() {
    for (old, new) in [
        ("    approve: { by: [MANAGERS] }\n", ""),
        ("{ by: [MANAGERS] }", "{ by: [MANAGERS, OWNERS] }"),
        (
            "{ by: [MANAGERS] }",
            "{ by: [MANAGERS], when: args.id > 1 }",
        ),
        (
            "olga: { groups: [OWNERS]",
            "olga: { groups: [OWNERS, MANAGERS]",
        ),
    ] {
        let weaker = edited(&map(), old, new);
        assert_eq!(impacts(&map(), &weaker), ["widened"], "{new}");
        assert_eq!(impacts(&weaker, &map()), ["narrowed"], "{new}");
    }
    assert_eq!(
        impacts(&map(), &edited(&map(), "> 20", "> 30")),
        ["widened"]
    );
}

#[test]
fn the_first_approval_of_a_map_widens_nothing() {
    assert_eq!(
        impacts(&map().replace("    approve:", "    x-approve:"), &map()),
        ["narrowed"]
    );
}

#[test]
fn rights_shows_who_may_approve() {
    let rights = Project::new(&map()).run(&["rights"]).stdout;
    assert!(
        rights.contains("MANAGERS must approve some calls: meg or max"),
        "{rights}"
    );
}

#[test]
fn openapi_has_the_pending_answer_and_the_routes_of_requests() {
    let paths = Project::new(&map()).run(&["export", "openapi"]).json()["paths"].take();
    let schema = |path: &str, method: &str, status: &str| {
        paths[path][method]["responses"][status]["content"]["application/json"]["schema"]["required"].clone()
    };
    assert_eq!(
        schema("/refunds", "post", "202"),
        json!(["status", "request"])
    );
    assert_eq!(schema("/requests", "get", "200"), json!(["rows"]));
    assert_eq!(
        schema("/requests/{id}/approve", "post", "200"),
        json!(["id", "status"])
    );
}

#[test]
fn a_map_on_top_changes_one_key_of_approve_and_limits_who_decides() {
    let top = "version: 1\nextends: base.yaml\nroutes:
  POST /refunds: { approve: { when: args.amount > 99 } }
  POST /requests/{id}/approve: { groups: [OWNERS] }";
    let with_base = |project: Project| project.with("base.yaml", MAP.replace("ENGINE", "sqlite"));
    let shop = Shop::new(Engine::Sqlite, top, Mock::always_ok(), with_base);
    assert_eq!(
        shop.user("ann")
            .post("/refunds", json!({ "amount": 99 }))
            .status,
        200
    );
    let id = shop.ask(100);
    decide(&shop.user("meg"), &id, "approve").fails(403, "FORBIDDEN");
    assert_eq!(shop.approve(&id)["summary"], "Refund 100 with");
}

#[test]
fn a_test_can_expect_a_pending_answer_and_decide_it() {
    let run = |steps: &str| {
        let tests = format!(
            "data: {{ db: {{ init: tables.sql }} }}\ntests:\n  a refund:\n    steps:{steps}"
        );
        let project = Project::new(&map()).with("tables.sql", TABLES);
        project.with("routes.test.yaml", tests).run(&["test"])
    };
    let passed = run("
      - { as: ann, call: refund, args: { amount: 50 }, expect: pending }
      - { as: ann, call: 'POST /requests/{request}/approve', expect: FORBIDDEN }
      - { as: max, call: 'POST /requests/{request}/approve', result: { status: done } }
      - { as: ann, call: request_status, args: { id: '{request}' }, result: { result: { amount: 50 } } }");
    assert_eq!(passed.status, 0, "{}{}", passed.stdout, passed.stderr);
    let failed = run("\n      - { as: ann, call: refund, args: { amount: 50 } }");
    assert!((failed.stdout + &failed.stderr).contains("expected ok, got pending"));
}
