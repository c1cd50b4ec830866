//! Tests that `diff` follows a caller's name, groups and attributes to wherever a route uses them.

use super::edit::Map;
use super::edit::Verdict::{Narrowed, Nothing, Review, Widened};

pub const JWT: &str =
    "auth: { jwt: { issuer: a, audience: b, jwks_url: 'https://id.example/keys' } }\nsources:";

/// These are the ways to write `caller.NAME`. Each has the text before a use, the value itself, and
/// the text after the use.
const SPELLINGS: [[&str; 3]; 13] = [
    ["", "caller.NAME", ""],
    ["", "caller['NAME']", ""],
    ["", "(caller | attr('NAME'))", ""],
    ["{% set me = caller %}", "me.NAME", ""],
    ["{% set me = caller %}{% set own = me['NAME'] %}", "own", ""],
    ["{% with me = caller %}", "me.NAME", "{% endwith %}"],
    ["{% for me in [caller] %}", "me.NAME", "{% endfor %}"],
    [
        "{% macro show(me) %}",
        "me.NAME",
        "{% endmacro %}{{ show(caller) }}",
    ],
    [
        "{% macro show(me=none) %}",
        "me.NAME",
        "{% endmacro %}{{ show(me=caller) }}",
    ],
    ["{% set key = 'NAME' %}", "caller[key]", ""],
    ["{% set box = namespace(me=caller) %}", "box.me.NAME", ""],
    [
        "{% for me in [caller, caller] %}",
        "me.NAME",
        "{% endfor %}",
    ],
    ["{% filter upper %}", "caller.NAME", "{% endfilter %}"],
];

/// Returns `usage` once for each spelling of `caller.NAME`. In `usage`, that value is written as
/// `VALUE`.
fn in_each_spelling(name: &str, usage: &str) -> impl Iterator<Item = String> {
    SPELLINGS.iter().map(move |[start, value, end]| {
        format!("{start}{}{end}", usage.replace("VALUE", value)).replace("NAME", name)
    })
}

pub fn responding_with(template: &str) -> Map {
    Map::route("GET /a", &format!("respond: {{ text: \"{template}\" }}"))
}

pub fn sending(template: &str) -> Map {
    Map::route(
        "GET /a",
        &format!("http: {{ query: {{ region: \"{template}\" }} }}"),
    )
}

/// Returns one map for each location in a route that can have a template, with this template there.
fn in_each_location(template: &str) -> Vec<Map> {
    let inline = [
        "respond: { json: { a: [\"TEXT\"] } }",
        "http: { headers: { X-A: \"TEXT\" } }",
        "http: { body: { a: { b: \"TEXT\" } } }",
        "http: { form: true, body: { a: \"TEXT\" } }",
        "type: mcp, mcp: { code: a, description: d }, respond: { content: [{ text: \"TEXT\" }] }",
        "type: mcp, mcp: { code: a, description: d, confirm: \"TEXT\" }, respond: { text: a }",
    ];
    let mut maps: Vec<_> = inline
        .iter()
        .map(|keys| Map::route("POST /a", &keys.replace("TEXT", template)))
        .collect();
    for outer in [
        "{% include 'b.j2' %}",
        "{% extends 'b.j2' %}",
        "{% import 'b.j2' as b %}{{ b }}",
    ] {
        let map = Map::route("GET /a", "respond: { template: a.j2 }");
        maps.push(
            map.with("templates/a.j2", outer)
                .with("templates/b.j2", template),
        );
    }
    for kind in ["functions", "procedures"] {
        let export = format!("{{ description: d, respond: {{ text: \"{template}\" }} }}");
        maps.push(Map::objects(
            &format!("{kind}: {{ Pay.List: {export} }}"),
            "",
        ));
    }
    maps
}

#[test]
fn joining_a_group_that_a_template_tests_or_sends_is_widened() {
    let test = "{% if 'HR' in VALUE %}salaries{% endif %}";
    let tested = in_each_spelling("groups", test).map(|template| responding_with(&template));
    let sent = in_each_spelling("groups", "{{ VALUE }}")
        .chain(["{{ caller | tojson }}".into(), "{{ debug() }}".into()]);
    let elsewhere = in_each_location(&test.replace("VALUE", "caller.groups"));
    for map in tested
        .chain(sent.map(|template| sending(&template)))
        .chain(elsewhere)
    {
        map.assert_edit("[STAFF, NATIVE", "[STAFF, HR, NATIVE", Widened);
    }
}

#[test]
fn joining_a_group_that_no_template_looks_for_is_no_change() {
    for template in [
        "{% if 'HR' in caller.groups %}salaries{% endif %}",
        "{{ caller.region }}",
    ] {
        responding_with(template).assert_edit("[STAFF, NATIVE", "[STAFF, IT, NATIVE", Nothing);
    }
}

#[test]
fn leaving_a_group_is_widened_where_that_opens_a_branch() {
    for (template, expected) in [
        (
            "{% if 'HR' not in caller.groups %}bonus{% endif %}",
            Widened,
        ),
        (
            "{% if 'HR' in caller.groups %}no{% else %}bonus{% endif %}",
            Widened,
        ),
        ("{% if 'HR' in caller.groups %}salaries{% endif %}", Review),
        ("You are in {{ caller.groups | join(', ') }}", Review),
    ] {
        let map = responding_with(template);
        map.edited("[STAFF, NATIVE", "[STAFF, HR, NATIVE")
            .assert_diff(&map, expected);
    }
}

#[test]
fn declaring_a_tested_group_is_widened_for_a_jwt() {
    let map = responding_with("{% if 'PAY' in caller.groups %}salaries{% endif %}");
    map.assert_edit("IT: {}", "IT: {}, PAY: {}", Nothing);
    let map = map.edited("sources:", JWT);
    map.assert_edit("IT: {}", "IT: {}, PAY: {}", Widened);
    map.assert_edit("IT: {}", "IT: {}, OTHER: {}", Nothing);
}

#[test]
fn changing_an_attribute_that_a_template_tests_is_widened() {
    let test = "{% if VALUE == 'manager' %}salaries{% endif %}";
    let others = [
        "{% if caller.attrs.role != 'clerk' %}salaries{% endif %}",
        "{{ 'salaries' if caller.attrs['role'] in ['manager'] }}",
        "{{ {'manager': 'salaries', 'clerk': ''}[caller.role] }}",
        "{% set role %}{{ caller.role }}{% endset %}{% if role == 'manager' %}salaries{% endif %}",
        "{% for key, own in caller.attrs | items if own == 'manager' %}salaries{% endfor %}",
    ];
    let mut maps = in_each_location(&test.replace("VALUE", "caller.role"));
    maps.extend(
        in_each_spelling("role", test)
            .chain(others.map(String::from))
            .map(|template| responding_with(&template)),
    );
    for value in ["args.job", "args['job']"] {
        maps.push(responding_with(&test.replace("VALUE", value)).edited(
            "respond:",
            "params: { job: { from: caller.role } }, respond:",
        ));
    }
    let module = Map::route("GET /a", "respond: { template: a.j2 }")
        .with(
            "templates/a.j2",
            "{% import 'b.j2' as b %}{% if b.me.role == 'manager' %}salaries{% endif %}",
        )
        .with("templates/b.j2", "{% set me = caller %}");
    for map in maps.into_iter().chain([module]) {
        map.assert_edit("role: clerk", "role: manager", Widened);
    }
}

#[test]
fn changing_an_attribute_that_decides_nothing_needs_review() {
    for template in [
        "{% if caller.role == 'manager' %}salaries{% endif %}",
        "You are a {{ caller.role | upper }}",
        "{% set me = caller %}{% if me.region == 'south' %}sun{% endif %}",
        "{% macro show(me) %}{{ me.region }}{% endmacro %}{{ show(caller) }}",
    ] {
        responding_with(template).assert_edit("role: clerk", "role: intern", Review);
    }
}

#[test]
fn a_template_too_deep_to_follow_depends_on_everything() {
    let sum = |terms| {
        responding_with(&format!(
            "{{{{ caller.shops[0]{} }}}}",
            " + 1".repeat(terms)
        ))
    };
    sum(120).assert_edit("role: clerk", "role: intern", Widened);
    sum(5).assert_edit("role: clerk", "role: intern", Review);
}

#[test]
fn removing_an_optional_attribute_is_widened() {
    let others = [
        "{{ caller.region if caller.region is defined else 'all' }}",
        "{% if 'region' in caller.attrs %}{{ caller.region }}{% else %}all{% endif %}",
        "{{ caller.attrs | tojson }}",
    ];
    for template in
        in_each_spelling("region", "{{ VALUE | default('all') }}").chain(others.map(String::from))
    {
        let report = sending(&template).assert_edit("region: north, ", "", Widened);
        assert!(!report.contains("rows lost"), "{report}");
    }
    sending("in {{ caller.region }}").assert_edit("region: north, ", "", Review);
}

#[test]
fn giving_a_default_for_an_attribute_is_widened() {
    sending("in {{ caller.region }}").assert_edit(
        "caller.region",
        "caller.region | default('all')",
        Widened,
    );
    sending("in {{ caller.region }}").assert_edit("caller.region", "caller.region | upper", Review);
}

#[test]
fn a_shorter_list_is_widened_where_it_may_filter_less() {
    let sql = |condition| {
        let query = format!("sql: {{ query: 'SELECT 1 FROM t WHERE shop {condition} (:shops)' }}");
        Map::route(
            "GET /a",
            &format!("params: {{ shops: {{ from: caller.shops }} }}, {query}"),
        )
    };
    let on_postgres = |map: Map| map.edited("sqlite: a.db", "postgres: '${DB}'");
    for (map, shorter, expected) in [
        (sending("in({{ caller.shops | join(',') }})"), "[]", Widened),
        (sending("{{ caller.shops | join(',') }}"), "[1]", Review),
        (sending("{{ caller.shops[0] }}"), "[2]", Widened),
        (sql("NOT IN"), "[1]", Widened),
        (on_postgres(sql("NOT IN")), "[1]", Widened),
        (sql("IN"), "[]", Review),
        (on_postgres(sql("IN")), "[1]", Review),
    ] {
        map.assert_edit("[1, 2]", shorter, expected);
    }
}

#[test]
fn an_emptied_list_is_a_loss_only_if_the_call_is_refused() {
    let from = |location| {
        Map::route(
            "POST /a",
            &format!("params: {{ shops: {{ from: caller.shops, in: {location} }} }}, http: {{}}"),
        )
    };
    let report = from("query").assert_edit("[1, 2]", "[]", Review);
    assert!(
        report.contains("lost (now without a usable value of the attribute shops)"),
        "{report}"
    );
    from("body").assert_edit("[1, 2]", "[]", Widened);
}

#[test]
fn dropping_a_callers_value_from_a_request_is_widened() {
    for name in ["region", "name", "groups"] {
        for template in in_each_spelling(name, "{{ VALUE }}") {
            sending(&template).assert_diff(&sending("all"), Widened);
        }
    }
    for (before, after) in [
        ("{{ caller.attrs['region'] }}", "all"),
        ("{{ caller | tojson }}", "all"),
        (
            "{% set r = caller.region %}{{ r }}",
            "{% set r = caller.region %}all",
        ),
        ("{{ caller.region }}", "{{ caller[args.key] }}"),
        ("{{ caller.region }}", "{{ args.key or caller.region }}"),
    ] {
        sending(before)
            .edited("http: {", "params: { key: string }, http: {")
            .assert_edit(before, after, Widened);
    }
}

#[test]
fn a_value_that_moves_to_another_field_is_widened() {
    let map = Map::route(
        "POST /a",
        "http: { body: { filter: { region: '{{ caller.region }}' }, note: '{{ caller.region }}' } }",
    );
    map.assert_edit("region: '{{ caller.region }}'", "region: all", Widened);
    sending("{{ caller.region }}").assert_edit("query:", "headers:", Widened);
}

#[test]
fn another_spelling_of_the_same_value_only_needs_review() {
    for other in ["caller['region']", "caller.attrs.region"] {
        sending("in {{ caller.region }}").assert_edit("caller.region", other, Review);
    }
}

#[test]
fn dropping_a_condition_from_a_response_is_widened() {
    let guarded = responding_with("{% if 'HR' in caller.groups %}salaries{% endif %}");
    guarded.assert_diff(&responding_with("salaries"), Widened);
    guarded.assert_edit("'HR' in", "'STAFF' in", Widened);
    guarded.assert_edit("salaries", "wages", Review);
    responding_with("Hello, {{ caller.name }}").assert_diff(&responding_with("Hello"), Review);
}

const CLOSE: &str = "'UPDATE orders SET closed = 1 WHERE id = :id AND region = :region'";
const LOG: &str = "'INSERT INTO log (region) VALUES (:region)'";

fn sql_route_keys(statements: &[&str]) -> String {
    format!(
        "params: {{ id: integer, region: {{ from: caller.region }} }}, sql: {{ query: [{}] }}",
        statements.join(", ")
    )
}

#[test]
fn a_from_argument_that_leaves_one_statement_is_widened() {
    let procedure = format!(
        "procedures: {{ Orders.Close: {{ description: d, {} }} }}",
        sql_route_keys(&[CLOSE, LOG])
    );
    let twice = "'UPDATE orders SET closed_in = :region WHERE id = :id AND region = :region'";
    let tested = "'UPDATE orders SET closed = 1 WHERE :region IS NOT NULL AND id = :id AND region = :region'";
    let routes = [&[CLOSE, LOG][..], &[LOG, CLOSE], &[twice], &[tested]]
        .map(|all| Map::route("POST /a", &sql_route_keys(all)));
    for map in routes.into_iter().chain([Map::objects(&procedure, "")]) {
        map.assert_edit(" AND region = :region", "", Widened);
    }
    let map = Map::route("POST /a", &sql_route_keys(&[CLOSE, LOG]));
    map.assert_edit(
        "id = :id AND region = :region",
        "id = :region AND region = :id",
        Widened,
    );
    let reordered =
        Map::route("POST /a", &sql_route_keys(&[LOG, CLOSE])).edited(" AND region = :region", "");
    map.assert_diff(&reordered, Widened);
}

#[test]
fn statements_that_keep_their_from_argument_only_need_review() {
    let map = Map::route("POST /a", &sql_route_keys(&[CLOSE, LOG]));
    for statements in [
        &[LOG, CLOSE][..],
        &[CLOSE],
        &["'DELETE FROM drafts'", CLOSE, LOG],
    ] {
        map.assert_diff(&Map::route("POST /a", &sql_route_keys(statements)), Review);
    }
    map.assert_edit("closed = 1", "closed = 2", Review);
}

#[test]
fn a_new_from_argument_in_a_statement_is_narrowed() {
    let pinned = Map::route("POST /a", &sql_route_keys(&[CLOSE, LOG]));
    let report = pinned
        .edited(" AND region = :region", "")
        .assert_diff(&pinned, Review);
    assert!(
        report.contains("now only where `region` is `caller.region` in statement 1"),
        "{report}"
    );
    let scoped = Map::objects(
        "",
        "Catalog.C: { table: c, scope: { region: caller.region } }",
    );
    scoped
        .edited(", scope: { region: caller.region }", "")
        .assert_diff(&scoped, Narrowed);
}

fn refund_route(confirm: &str, params: &str, handler: &str) -> Map {
    let mcp = format!("type: mcp, mcp: {{ code: refund, description: d, confirm: {confirm} }}");
    Map::route(
        "POST /a",
        &format!("{mcp}, params: {{ id: integer, {params} }}, {handler}"),
    )
}

const ASK: &str = "[{ message: 'How much?', ask: [amount] }]";
const REFUND: &str = "sql: { query: 'INSERT INTO refunds (id, total) VALUES (:id, :amount)' }";

#[test]
fn an_asked_value_that_the_agent_can_now_give_is_widened() {
    for handler in [
        REFUND,
        "http: {}",
        "http: { body: { total: '{{ args.amount }}' } }",
        "respond: { text: '{{ args.amount }}' }",
    ] {
        let map = refund_route(ASK, "amount: integer", handler);
        map.assert_diff(
            &map.edited(ASK, "'Refund?'").edited("amount", "cents"),
            Widened,
        );
    }
    let map = refund_route(ASK, "amount: integer", REFUND);
    map.assert_edit(":id, :amount", ":amount, :id", Widened);
    map.assert_diff(
        &map.edited("amount: integer", "amount: integer, cents: integer")
            .edited(":amount", ":cents + 0"),
        Widened,
    );
    map.assert_diff(
        &refund_route("'Refund?'", "", REFUND).edited(":amount", ":id * 100"),
        Widened,
    );
}

#[test]
fn an_asked_value_that_stays_with_the_person_needs_review() {
    let map = refund_route(ASK, "amount: integer", REFUND);
    map.assert_edit("amount", "cents", Review);
    map.assert_edit("id: integer,", "id: integer, note: string,", Review);
    map.assert_diff(
        &refund_route("'Refund?'", "", REFUND).edited(":amount", "100"),
        Review,
    );
}

fn text_route(text: &str) -> Map {
    Map::route("GET /a", &format!("respond: {{ text: \"{text}\" }}"))
}

#[test]
fn a_changed_condition_is_not_mistaken_for_its_neighbour() {
    let part =
        |role: &str, text: &str| format!("{{% if caller.role == '{role}' %}}{text}{{% endif %}}");
    let salaries = part("manager", "salaries");
    text_route(&salaries).assert_diff(
        &text_route(&(part("boss", "Hi") + &part("clerk", "salaries"))),
        Widened,
    );
    let after = part("intern", "menu") + &part("clerk", "salaries");
    text_route(&(part("clerk", "menu") + &salaries)).assert_diff(&text_route(&after), Widened);
}

#[test]
fn closing_a_branch_that_hides_other_text_is_widened() {
    for template in [
        "{% set show = true %}{% if caller.role == 'clerk' %}{% set show = false %}{% endif %}{% if show %}pay{% endif %}",
        "{% for part in ['menu', 'pay'] %}{{ part }}{% if caller.role == 'clerk' %}{% break %}{% endif %}{% endfor %}",
    ] {
        text_route(template).assert_edit("role: clerk", "role: manager", Widened);
    }
}

#[test]
fn a_new_branch_that_keeps_conditions_and_values_needs_review() {
    text_route("{% if caller.region is defined %}Yours{% endif %}").assert_edit(
        "{% endif",
        "{% else %}None{% endif",
        Review,
    );
    let region = "{{ caller.region }}";
    sending(&format!(
        "{{% if project.name %}}{region}{{% else %}}{region}!{{% endif %}}"
    ))
    .assert_edit(
        "{% else",
        &format!("{{% elif project.language %}}{region}?{{% else"),
        Review,
    );
}

#[test]
fn a_new_condition_in_a_response_is_not_reported_as_a_loss() {
    let map = text_route("{% if caller.region == 'hq' %}secret{% endif %}");
    let report = map.assert_edit(
        "{% endif",
        "{% elif caller.region == 'north' %}secret{% endif",
        Review,
    );
    assert!(report.contains("\"narrowed\":0"), "{report}");
}
