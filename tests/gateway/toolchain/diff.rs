//! Tests `diff` and `rights`, case by case.

mod arguments;
mod caller_values;
mod conditions;
mod edit;
mod harmless_edits;
mod needs_review;
mod object_edits;
mod paths_and_exceptions;
mod sign_in;

use serde_json::{Value, json};

use crate::support::{Project, tea_shop};

const MAP: &str = "version: 1
mcp: { enabled: true, read_only: true, builtin_tools: false }
groups:
  SALES: { profiles: [user] }
  BOSSES: {}
  EMPTY: {}
users:
  anna: { groups: [SALES], token: '${A}', attrs: { region: EU } }
  boris: { groups: [SALES, BOSSES], attrs: { region: [EU, US] } }
sources: { db: { sqlite: x.db } }
routes:
  GET /orders/{id}:
    type: mcp
    groups: [SALES]
    mcp: { code: get_order, description: One order, output: { required: [rows] } }
    params:
      region: { from: caller.region }
      size: { type: integer, maximum: 10, enum: [1, 2] }
    sql: { query: 'SELECT :size FROM orders WHERE id = :id AND region = :region' }
  GET /orders/payroll: { groups: [BOSSES], respond: { text: a } }
  POST /search: { groups: [BOSSES], read_only: true, sql: { query: SELECT 1 } }
  DELETE /drafts/{id}: { type: mcp, groups: [BOSSES], respond: { text: a } }
data:
  read: [SALES]
  objects:
    Catalog.Customers: { table: customers, hide: [card], scope: { region: caller.region } }
    Catalog.Pay: { table: pay, read: [BOSSES] }
";

/// Returns each change as `kind subject: message callers`.
fn changes(old: &str, new: &str) -> Vec<String> {
    let run = Project::new(new).with("old.yaml", old).run(&[
        "diff",
        "old.yaml",
        "routes.yaml",
        "--format",
        "json",
    ]);
    let text = |change: &Value, key: &str| change[key].as_str().unwrap().to_owned();
    let line = |change: &Value| {
        format!(
            "{} {}: {} {}",
            text(change, "kind"),
            text(change, "subject"),
            text(change, "message"),
            change["callers"]
        )
    };
    run.json()["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn each_edit_is_reported_with_the_callers_it_affects() {
    for (before, after, expected) in [
        (
            "anna: { groups: [SALES]",
            "anna: { groups: [SALES, BOSSES]",
            "widened reading Catalog.Pay: gained (in SALES and BOSSES) [\"anna\"]",
        ),
        (
            "BOSSES: {}",
            "BOSSES: { profiles: [admin] }",
            "widened GET /metrics: gained (in BOSSES, with the profile admin) [\"boris\"]",
        ),
        (
            "BOSSES: {}",
            "BOSSES: { profiles: [admin] }",
            "widened everyone's event log",
        ),
        (
            "payroll: { groups: [BOSSES]",
            "payroll: { public: true",
            "widened GET /orders/payroll: gained (it is public) [\"anyone\"]",
        ),
        (
            "read_only: true, builtin",
            "read_only: false, builtin",
            "widened DELETE /drafts/{id}: a write, gained (no longer read-only) [\"boris\"]",
        ),
        (
            "read_only: true, sql",
            "sql",
            "widened POST /search: it now writes [\"boris\"]",
        ),
        (
            "{ from: caller.region }",
            "string",
            "(tool get_order): no longer only where `region` is `caller.region` [\"anna\",\"boris\"]",
        ),
        (
            " AND region = :region",
            "",
            "widened GET /orders/{id} (tool get_order): no longer only where",
        ),
        (
            "region: EU }",
            "region: US }",
            "widened reading Catalog.Customers: rows gained, as `region` has changed [\"anna\"]",
        ),
        (
            " hide: [card],",
            "",
            "widened reading Catalog.Customers: `card` is no longer hidden [\"anna\",\"boris\"]",
        ),
        (
            ", scope: { region: caller.region }",
            "",
            "widened reading Catalog.Customers: no longer only where",
        ),
        (
            "table: pay,",
            "table: secrets,",
            "widened reading Catalog.Pay: it now has the table `secrets` [\"boris\"]",
        ),
        (
            "  GET /orders/payroll: { groups: [BOSSES], respond: { text: a } }\n",
            "",
            "it now answers `GET /orders/payroll`: gained (in SALES) [\"anna\"]",
        ),
        (
            "'${A}'",
            "'${B}'",
            "widened user anna: a new token signs in",
        ),
        (
            "sources:",
            "auth: { jwt: { issuer: a, audience: b, jwks_file: c } }\nsources:",
            "[\"a JWT with SALES and BOSSES\"]",
        ),
        (
            "code: get_order",
            "code: order",
            "breaking tool get_order: renamed to `order`",
        ),
        (
            "GET /orders/{id}",
            "GET /order/{id}",
            "breaking GET /orders/{id}: removed",
        ),
        (
            "enabled: true",
            "enabled: false",
            "breaking GET /orders/{id}: switched off",
        ),
        (
            "size: {",
            "size: { required: true,",
            "breaking GET /orders/{id}: the argument `size` is now required",
        ),
        (
            "      size:",
            "      day: { type: string, required: true }\n      size:",
            "breaking GET /orders/{id}: a new required argument, `day`",
        ),
        (
            "maximum: 10",
            "maximum: 5",
            "breaking GET /orders/{id}: the argument `size` takes less, by its `maximum`",
        ),
        ("[1, 2]", "[1]", "takes less, by its `enum`"),
        (
            "required: [rows]",
            "required: []",
            "breaking GET /orders/{id}: its `output` no longer promises `required`",
        ),
        (
            "    Catalog.Pay: { table: pay, read: [BOSSES] }\n",
            "",
            "breaking Catalog.Pay: removed",
        ),
    ] {
        let found = changes(MAP, &MAP.replacen(before, after, 1));
        assert!(
            found.iter().any(|change| change.contains(expected)),
            "{expected}: {found:#?}"
        );
    }
}

#[test]
fn switching_the_gate_on_is_a_gain() {
    let closed = MAP.replace("enabled: true", "enabled: false");
    assert!(changes(&closed, MAP).iter().any(|change| {
        change.contains("get_order): gained (no longer switched off) [\"anna\",\"boris\"]")
    }));
}

#[test]
fn a_missing_licence_file_hides_no_gain() {
    let with_file = MAP.replace(
        "enabled: true",
        "enabled: true, license: { file: absent.key }",
    );
    assert!(
        changes(&with_file, &with_file.replace("[card]", "[]"))[0].starts_with("widened"),
        "a missing licence file hides no gain"
    );
}

#[test]
fn a_route_that_becomes_read_only_widens_read_only_tokens() {
    assert_eq!(
        changes(&MAP.replace("read_only: true, sql", "sql"), MAP)[0],
        "widened POST /search: a read-only token may now call it [\"boris\"]"
    );
}

#[test]
fn other_edits_are_reported_as_review_narrowed_or_not_at_all() {
    for (before, after, expected) in [
        (
            "SELECT 1",
            "SELECT 2",
            &["review POST /search: its handler has changed []"][..],
        ),
        (
            "maximum: 10",
            "maximum: 20",
            &["review GET /orders/{id}: the argument `size` takes more, by its `maximum` []"],
        ),
        (
            "payroll: { groups: [BOSSES]",
            "payroll: { groups: [BOSSES, EMPTY]",
            &["review GET /orders/payroll: opened to `EMPTY`, which has no members []"],
        ),
        (
            "payroll: { groups: [BOSSES]",
            "payroll: { groups: [BOSSES], profile: admin",
            &["narrowed GET /orders/payroll: lost [\"boris\"]"],
        ),
        (
            "hide: [card]",
            "hide: [iban, CARD]",
            &["narrowed reading Catalog.Customers: `iban` is now hidden [\"anna\",\"boris\"]"],
        ),
        (
            "x.db",
            "'${SECRET:-hunter2}'",
            &["review source db: its address or credentials have changed []"],
        ),
        ("SELECT 1", "'SELECT /* one */   1;'", &[]),
        ("[1, 2]", "[2, 1], description: How big", &[]),
        ("drafts/{id}", "drafts/{number}", &[]),
    ] {
        assert_eq!(changes(MAP, &MAP.replacen(before, after, 1)), expected);
    }
}

#[test]
fn fail_on_decides_the_exit_status() {
    let new = MAP.replace("users:", "users:\n  '@all|`<b>': { groups: [SALES] }");
    let project = Project::new(&new)
        .with("old.yaml", MAP)
        .with("broken.yaml", "version: 2");
    let run = |old, flags: &[&str]| project.run(&[&["diff", old, "routes.yaml"], flags].concat());
    let flags = [
        &[][..],
        &["--fail-on", "breaking"],
        &["--fail-on", "widened"],
        &["--fail-on", "breaking,widened"],
    ];
    assert_eq!(
        flags.map(|flags| run("old.yaml", flags).status),
        [0, 0, 1, 1]
    );
    assert_eq!(run("broken.yaml", &[]).status, 1);
    assert_eq!(run("routes.yaml", &[]).stdout, "No change of meaning.\n");
}

#[test]
fn markdown_keeps_names_as_text() {
    let new = MAP.replace("users:", "users:\n  '@all|`<b>': { groups: [SALES] }");
    let project = Project::new(&new).with("old.yaml", MAP);
    let run = |old, flags: &[&str]| project.run(&[&["diff", old, "routes.yaml"], flags].concat());
    let markdown = run("old.yaml", &["--format", "markdown"]).stdout;
    assert!(
        markdown.contains("### Widened\n\n| What | Change | Who |\n|---|---|---|\n| `user @all\\|'<b>` | added |  |\n"),
        "{markdown}"
    );
}

#[test]
fn fail_on_review_stops_only_what_a_person_must_judge() {
    let status = |before, after, kinds| {
        let project = Project::new(&MAP.replacen(before, after, 1)).with("old.yaml", MAP);
        project
            .run(&["diff", "old.yaml", "routes.yaml", "--fail-on", kinds])
            .status
    };
    assert_eq!(status("SELECT 1", "SELECT 2", "review"), 1);
    assert_eq!(status("SELECT 1", "SELECT 2", "widened,breaking"), 0);
    assert_eq!(
        status("hide: [card]", "hide: [card, iban]", "widened,review"),
        0
    );
}

#[test]
fn rights_reports_who_may_call_what_and_why() {
    let shop = tea_shop();
    let text = shop.run(&["rights"]).stdout;
    for part in [
        "GET /customers (tool my_customers, reads, only where `region` is `caller.region`)\n  + agent: in SALES\n  + owner: in SALES\nGET",
        "POST /orders (tool place_order, writes, only where `region` is `caller.region`)\n  - agent: read-only\n",
        "GET /metrics (reads)\n  + owner: in OWNERS, with the profile admin\n",
        "GET /prices.csv (reads)\n  + anyone: it is public\n",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(
        shop.run(&["rights", "--format", "markdown"])
            .stdout
            .contains("| `GET /customers` | `my_customers` | reads | `agent` (in SALES)<br>`owner` (in SALES) |")
    );
    for user in ["agent", "visitor"] {
        let rights = shop
            .run(&["rights", "--as", user, "--format", "json"])
            .json();
        let allowed = rights["rights"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|line| line["allowed"][0]["caller"] == user && !line["tool"].is_null());
        let listed = shop.run(&["tools", "--as", user, "--json"]).json();
        assert_eq!(
            allowed.map(|line| &line["tool"]).collect::<Vec<_>>(),
            listed["tools"]
                .as_array()
                .unwrap()
                .iter()
                .map(|tool| &tool["name"])
                .collect::<Vec<_>>()
        );
    }
    let data = Project::new(MAP)
        .run(&["rights", "--as", "anna", "--format", "json"])
        .json();
    let customers = data["rights"]
        .as_array()
        .unwrap()
        .iter()
        .find(|line| line["name"] == "reading Catalog.Customers")
        .unwrap();
    assert_eq!(
        customers["limits"],
        json!(["only where `region` is `caller.region`", "without `card`"])
    );
}
