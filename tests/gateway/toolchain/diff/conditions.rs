//! Tests `diff` on edits of the conditions around a caller's values, in templates and in SQL.

use super::caller_values::{JWT, responding_with, sending};
use super::edit::Map;
use super::edit::Verdict::{Nothing, Review, Widened};

fn guarded(condition: &str) -> Map {
    responding_with(&format!("{{% if {condition} %}}salaries{{% endif %}}"))
        .edited("role: clerk", "role: clerk, level: 2")
}

#[test]
fn a_sent_value_that_moves_into_a_branch_is_widened() {
    let branch = "{% if args.all %}all{% else %}{{ caller.region }}{% endif %}";
    let with_all = |map: Map| map.edited("http: {", "params: { all: boolean }, http: {");
    for template in [
        branch,
        "{% for each in args.all %}{{ caller.region }}{% endfor %}",
    ] {
        with_all(sending("{{ caller.region }}")).assert_diff(&with_all(sending(template)), Widened);
    }
    let including =
        with_all(sending("{% include 'b.j2' %}")).with("templates/b.j2", "{{ caller.region }}");
    including.assert_edit(
        "{% include 'b.j2' %}",
        "{% if not args.all %}{% include 'b.j2' %}{% endif %}",
        Widened,
    );
    with_all(sending(branch)).assert_edit("%}all{%", "%}any{%", Review);
    with_all(sending("in {{ caller.region }}")).assert_edit(
        "in {{",
        "{% if args.all %}in{% endif %}{{",
        Review,
    );
}

#[test]
fn a_condition_that_lets_someone_else_in_is_widened() {
    for (before, after, expected) in [
        (
            "caller.role in ['manager']",
            "caller.role in ['manager', 'clerk']",
            Widened,
        ),
        (
            "caller.role in ['manager']",
            "caller.role in ['manager', 'owner']",
            Review,
        ),
        ("caller.level > 3", "caller.level > 1", Widened),
        ("caller.level > 2", "caller.level >= 2", Widened),
        ("3 < caller.level", "1 < caller.level", Widened),
        ("caller.level > 1", "caller.level > 3", Review),
        (
            "caller.role is startingwith('m')",
            "caller.role is startingwith('c')",
            Widened,
        ),
        (
            "caller.role | upper == 'BOSS'",
            "caller.role | upper == 'CLERK'",
            Widened,
        ),
        (
            "caller.role | upper == 'BOSS'",
            "caller['role'] | upper == 'BOSS'",
            Review,
        ),
    ] {
        guarded(before).assert_diff(&guarded(after), expected);
    }
    let from = guarded("args.job == 'boss'").edited(
        "respond:",
        "params: { job: { from: caller.role } }, respond:",
    );
    from.assert_edit("'boss'", "'clerk'", Widened);
    guarded("caller.role == 'boss'")
        .edited("{% endif", "{% else %}no{% endif")
        .assert_edit("==", "!=", Widened);
}

#[test]
fn a_value_that_stays_on_its_side_of_a_bound_only_needs_review() {
    guarded("caller.level > 3").assert_edit("level: 2", "level: 3", Review);
    guarded("caller.level > 3").assert_edit("level: 2", "level: 4", Widened);
}

#[test]
fn a_group_that_is_renamed_everywhere_is_widened_only_for_a_jwt() {
    let map = guarded("'HR' in caller.groups").edited("[STAFF, NATIVE", "[STAFF, HR, NATIVE");
    map.assert_edit("HR", "PEOPLE", Review);
    map.edited("sources:", JWT)
        .assert_edit("'HR' in", "'IT' in", Widened);
}

#[test]
fn a_branch_of_a_request_that_closes_is_widened() {
    let template = "year eq 1{% if caller.role == 'clerk' %} and public eq true{% endif %}";
    sending(template).assert_edit("role: clerk", "role: manager", Widened);
    responding_with(template).assert_edit("role: clerk", "role: manager", Review);
}

#[test]
fn a_long_chain_of_conditions_is_followed() {
    let arms: String = (0..110)
        .map(|arm| format!("{{% elif caller.role == 'r{arm}' %}}x"))
        .collect();
    let map = responding_with(&format!(
        "{{% if caller.role == 'a' %}}x{arms}{{% endif %}}"
    ));
    map.assert_edit("region: north", "region: south", Review);
    map.assert_edit("role: clerk", "role: r109", Widened);
}

#[test]
fn a_greeting_and_a_conversion_only_need_review() {
    responding_with("Hello {{ caller.title | default('you') }}")
        .assert_diff(&responding_with("Hello"), Review);
    sending("{{ caller.region }}").assert_edit("caller.region", "caller.region | int", Review);
}

#[test]
fn a_visible_change_of_group_order_needs_review_for_a_jwt() {
    for (map, expected) in [
        (guarded("caller.groups | last == 'IT'"), Review),
        (responding_with("{{ caller.groups[1] }}"), Review),
        (sending("{{ caller.groups | join(',') }}"), Review),
        (guarded("'IT' in caller.groups"), Nothing),
    ] {
        map.edited("sources:", JWT)
            .assert_edit("HR: {}, IT: {}", "IT: {}, HR: {}", expected);
    }
}

#[test]
fn groups_are_reported_as_changed_only_if_they_are() {
    let map = Map::route("GET /me", "respond: { json: '{{ caller }}' }");
    assert!(
        !map.assert_edit("role: clerk", "role: intern", Review)
            .contains("caller.groups")
    );
    assert!(
        map.assert_edit("[STAFF, NATIVE", "[STAFF, HR, NATIVE", Review)
            .contains("caller.groups")
    );
}

#[test]
fn a_shorter_list_is_a_loss_only_where_that_is_certain() {
    for (condition, expected, is_loss) in [
        ("NOT (shop IN (:s))", Widened, false),
        ("NOT shop IN (:s)", Widened, false),
        ("not (a = 1 AND (shop IN (:s)))", Widened, false),
        (
            "NOT EXISTS (SELECT 1 FROM u WHERE a = 1 AND shop IN (:s))",
            Widened,
            false,
        ),
        (
            "id NOT IN (SELECT id FROM u WHERE shop IN (:s))",
            Widened,
            false,
        ),
        (
            "a = 1 EXCEPT SELECT 1 FROM t WHERE shop IN (:s)",
            Widened,
            false,
        ),
        ("(shop IN (:s)) = false", Review, false),
        ("shop IN (:s) IS FALSE", Review, false),
        (
            "CASE WHEN shop IN (:s) THEN false ELSE true END",
            Review,
            false,
        ),
        ("NOT gone AND shop IN (:s) ORDER BY 1", Review, true),
        ("a <> 'NOT (' AND /* NOT */ shop IN (:s)", Review, true),
    ] {
        let query = format!("sql: {{ query: \"SELECT 1 FROM t WHERE {condition}\" }}");
        let map = Map::route(
            "GET /a",
            &format!("params: {{ s: {{ from: caller.shops }} }}, {query}"),
        );
        for map in [map.edited("sqlite: a.db", "postgres: '${DB}'"), map] {
            assert_eq!(
                map.assert_edit("[1, 2]", "[1]", expected)
                    .contains("rows lost"),
                is_loss,
                "{condition}"
            );
        }
    }
    assert!(
        !sending("{{ caller.shops | join(',') }}")
            .assert_edit("[1, 2]", "[1]", Review)
            .contains("rows lost")
    );
}
