//! Tests `errors` and `response` in `lint`, `diff` and `test`.

use crate::support::Project;

const MAP: &str = r#"version: 1
groups: { SALES: {} }
users: { sam: { groups: [SALES], attrs: { region: north } } }
sources:
  up:
    http: https://up.example
    errors:
      - { when: response.status == 403, code: FORBIDDEN, message: "{{ result.fault.text }}" }
routes:
  GET /deal:
    groups: [SALES]
    http:
      errors:
        - { when: result.region is defined and result.region != caller.region, code: NOT_FOUND }
  GET /deals: { groups: [SALES], http: {}, respond: { json: "{{ response.links }}" } }
"#;

fn diff_after(before: &str, after: &str) -> String {
    let project = Project::new(&MAP.replace(before, after)).with("old.yaml", MAP);
    project.run(&["diff", "old.yaml", "routes.yaml"]).stdout
}

#[test]
fn lint_points_at_each_mistake_in_a_rule() {
    let cases = [
        (
            "response.status == 403",
            "'{{ result.error }}'",
            "template-syntax",
            8,
        ),
        ("response.status == 403", "a) or (b", "template-syntax", 8),
        (
            "response.status == 403",
            "respons.status",
            "unknown-template-name",
            8,
        ),
        (
            "response.status == 403",
            "result | lenght",
            "unknown-template-name",
            8,
        ),
        ("result.fault.text", "args.id", "unknown-template-name", 8),
        ("code: FORBIDDEN", "code: UNAUTHORIZED", "invalid-value", 8),
        ("code: FORBIDDEN, ", "", "missing-key", 8),
        (
            "caller.region",
            "caller.regoin",
            "unknown-template-name",
            14,
        ),
    ];
    for (before, after, rule, line) in cases {
        let found: Vec<_> = Project::new(&MAP.replace(before, after))
            .diagnostics()
            .iter()
            .map(|found| format!("{} {}", found["rule"], found["line"]))
            .collect();
        assert_eq!(found, [format!("\"{rule}\" {line}")], "{after}");
    }
}

#[test]
fn diff_reports_a_changed_rule_of_a_source() {
    let report = diff_after("FORBIDDEN", "CONFLICT");
    assert!(report.contains("`errors`"), "{report}");
}

#[test]
fn diff_reports_a_changed_rule_of_a_route() {
    let report = diff_after("NOT_FOUND", "CONFLICT");
    assert!(report.contains("handler"), "{report}");
}

#[test]
fn diff_finds_a_widening_when_a_rule_no_longer_tests_the_caller() {
    let report = diff_after("caller.region", "result.region");
    let widening = "Widened\n  GET /deal: a condition on `caller.region` no longer";
    assert!(report.starts_with(widening), "{report}");
}

#[test]
fn a_mock_gives_a_status_headers_and_xml() {
    let tests = r#"
upstream:
  GET /deal: { status: 403, xml: "<fault><text>Archived</text></fault>" }
  GET /deals: { headers: { Link: ["</2>; rel=next", "</9>; rel=last"] } }
tests:
  refused: { as: sam, call: GET /deal, expect: FORBIDDEN, contains: Archived }
  linked: { as: sam, call: GET /deals, result: { next: /2, last: /9 } }
"#;
    let run = Project::new(MAP)
        .with("routes.test.yaml", tests)
        .run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}
