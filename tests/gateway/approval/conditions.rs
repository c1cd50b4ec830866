//! Tests which calls `approve.when` lets through.

use serde_json::{Value, json};

use crate::support::Project;

const WAITS: u16 = 202;
const RUNS: u16 = 200;

/// Checks the status that each condition gives to a call with its arguments.
fn check(cases: &[(&str, Value, u16)]) {
    let mut map = String::from(
        "version: 1\ngroups: { A: {} }\nusers: { ann: { groups: [A], token: ann } }\nroutes:\n",
    );
    for (index, (when, ..)) in cases.iter().enumerate() {
        let route = json!({
            "groups": ["A"],
            "params": { "x": {}, "five": { "type": "integer", "default": 5 } },
            "approve": { "by": ["A"], "when": when },
            "respond": { "text": "ran" },
        });
        map += &format!("  POST /{index}: {route}\n");
    }
    let server = Project::new(&map).serve();
    let ann = server.bearer("ann");
    let mut wrong = Vec::new();
    for (index, (when, arguments, expected)) in cases.iter().enumerate() {
        if ann.post(&format!("/{index}"), arguments.clone()).status != *expected {
            wrong.push(format!("{when} with {arguments}"));
        }
    }
    assert_eq!(wrong, super::NO_ROWS);
}

#[test]
fn any_comparison_of_an_absent_argument_needs_approval() {
    let conditions = [
        "args.x > 20",
        "20 < args.x",
        "not (args.x < 20)",
        "args.x == 'all'",
        "not (args.x != 'all')",
        "args.x in ['all']",
        "not (args.x not in ['all'])",
        "'all' in args.x",
        "'all' in [args.x]",
        "1 < args.x < 9",
        "args.x.total > 20",
        "args.x['total'] == 20",
        "args.x | int > 20",
        "args.x | length > 20",
        "args.x | lower == 'all'",
        "args.x ~ '' == 'all'",
        "args.x * 2 > 20",
        "[args.x, 1] | max > 20",
        "args.x is gt(20)",
        "args.x is eq('all')",
        "args.x is true",
        "args.misspelt > 20",
    ];
    check(&conditions.map(|when| (when, json!({}), WAITS)));
}

#[test]
fn a_condition_may_say_what_an_absent_argument_means() {
    let conditions = [
        "args.x is not none and args.x > 20",
        "args.x is defined and args.x > 20",
        "args.x != none and args.x > 20",
        "args.x.total is defined",
        "args.x | default(0) > 20",
        "args.x.total | default(0) > 20",
        "(args.x or 0) > 20",
        "args.x",
        "args.five > 20",
    ];
    check(&conditions.map(|when| (when, json!({}), RUNS)));
    check(&["args.x is none", "args.x == none", "not args.x"].map(|when| (when, json!({}), WAITS)));
}

#[test]
fn values_of_different_kinds_are_never_put_in_order() {
    let lines = json!({ "x": [{ "qty": 1 }, {}] });
    check(&[
        ("args.x < 20", json!({ "x": "5" }), WAITS),
        ("args.x > 20", json!({ "x": true }), WAITS),
        ("args.x < 20", json!({ "x": [1] }), WAITS),
        (
            "args.x | selectattr('qty', 'gt', 5) | list",
            lines.clone(),
            WAITS,
        ),
        ("args.x | map(attribute='qty') | sum > 5", lines, WAITS),
    ]);
}

#[test]
fn values_of_different_kinds_are_never_taken_for_unequal() {
    let cases = [
        ("args.x == 2", json!("2")),
        ("args.x == 2", json!({ "id": 2 })),
        ("not (args.x != 2)", json!("2")),
        ("args.x == true", json!("true")),
        ("args.x == false", json!(1)),
        ("args.x in [1, 2]", json!("2")),
        ("args.x in {'2': 1}", json!(2)),
        ("args.x in 'abc'", json!(2)),
        ("2 in args.x", json!([1, "2"])),
        ("args.x == [2]", json!(["2"])),
        ("args.x == {'a': 2}", json!({ "a": "2" })),
        ("args.x | select('eq', 2) | list", json!(["2"])),
    ];
    check(&cases.map(|(when, x)| (when, json!({ "x": x }), WAITS)));
}

#[test]
fn a_condition_on_present_values_means_what_it_says() {
    let cases = [
        ("args.x > 20", json!(20), json!(20.5)),
        ("args.x >= 20", json!(19), json!(20)),
        ("-args.x <= -20", json!(19), json!(20)),
        ("1 < args.x < 9", json!(9), json!(8)),
        ("args.x < '2026-02'", json!("2026-03"), json!("2026-01")),
        ("args.x == \"it's\"", json!("its"), json!("it's")),
        ("args.x not in ('a', 'b')", json!("b"), json!("c")),
        ("args.x in {'a': 1}", json!("b"), json!("a")),
        (
            "args.x[1:] == 'b' or args.x[::2] == 'xz'",
            json!("ba"),
            json!("xyz"),
        ),
        ("(args.x + 1) * 2 // 3 % 5 == 2 ** 1", json!(1), json!(2)),
        ("(30 if args.x else 10) > 20", json!(false), json!(true)),
        ("args.x is startingwith('a')", json!("ba"), json!("ab")),
        ("args.x is in range(3)", json!(3), json!(2)),
        (
            "args.x | map(attribute='n') | sum > 2",
            json!([{ "n": 2 }]),
            json!([{ "n": 3 }]),
        ),
        ("args.x != caller.name", json!("ann"), json!("bob")),
    ];
    let both = |(when, runs, waits)| {
        [
            (when, json!({ "x": runs }), RUNS),
            (when, json!({ "x": waits }), WAITS),
        ]
    };
    check(&cases.map(both).concat());
}
