//! Checks `diff --fail-on widened` against the responses of a real server, under each of two
//! generated maps.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::{Project, Server};

const PAIRS: usize = 50;
const GENES: usize = 60;
const USERS: [&str; 3] = ["u0", "u1", "u2"];
const ROUTES: [(&str, &str); 4] = [
    ("GET", "/a/{id}"),
    ("GET", "/a/1"),
    ("POST", "/b"),
    ("POST", "/c"),
];
const TABLES: &str = "CREATE TABLE t (id INTEGER PRIMARY KEY, region TEXT, card TEXT); INSERT INTO t VALUES (1, 'EU', 'card-1'), (2, 'US', 'card-2');";

/// Each gene picks one of a few values for one key.
fn map(genes: &[u8]) -> Value {
    let mut genes = genes.iter();
    let mut pick = |options: Value| {
        options[usize::from(*genes.next().unwrap()) % options.as_array().unwrap().len()].clone()
    };
    let groups = || json!([["A"], ["B"], ["A", "B"], ["AUTHENTICATED"]]);
    let mut map = json!({
        "version": 1,
        "api": { "service_routes": pick(json!([true, true, false])) },
        "mcp": { "enabled": pick(json!([true, true, true, false])), "read_only": pick(json!([true, false])), "license": { "active": pick(json!([true, true, true, false])) } },
        "groups": { "A": { "profiles": pick(json!([["user"], ["admin"], []])) }, "B": { "profiles": pick(json!([[], ["user"]])) } },
        "sources": { "db": { "sqlite": "data.db", "init": "data.sql" } },
        "data": { "read": pick(groups()), "write": pick(groups()), "objects": { "Catalog.T": { "table": "t", "hide": pick(json!([["card"], []])) } } },
    });
    if pick(json!([true, false])) == true {
        map["data"]["objects"]["Catalog.T"]["scope"] = json!({ "region": "caller.region" });
    }
    for user in USERS {
        let groups = pick(json!([
            ["A", "NATIVE_MCP_CLIENT"],
            ["B", "NATIVE_MCP_CLIENT"],
            ["A", "B"],
            ["NATIVE_MCP_CLIENT"]
        ]));
        let attrs = pick(json!([{ "region": "EU" }, { "region": "US" }, {}]));
        map["users"][user] = json!({ "token": user, "groups": groups, "read_only": pick(json!([false, false, true])), "attrs": attrs });
    }
    for (index, (method, path)) in ROUTES.into_iter().enumerate() {
        let mut route = pick(
            json!([{ "groups": ["A"] }, { "groups": ["B"] }, { "profile": "user" }, { "groups": ["B"], "profile": "user" }, { "public": true }]),
        );
        route["type"] = pick(json!(["mcp", "api"]));
        route["enabled"] = pick(json!([true, true, true, false]));
        route["mcp"] = json!({ "code": format!("tool{index}{}", pick(json!([0, 0, 0, 1]))), "description": "Rows" });
        route["sql"] = json!({ "query": "SELECT id FROM t" });
        if pick(json!([true, false])) == true && route["public"].is_null() {
            route["params"] = json!({ "region": { "from": "caller.region" } });
            route["sql"]["query"] = "SELECT id FROM t WHERE region = :region".into();
        }
        if pick(json!([false, false, true])) == true {
            route["read_only"] = true.into();
        }
        map["routes"][format!("{method} {path}")] = route;
    }
    map
}

/// Returns every call that succeeds, and each row and hidden value that it shows.
fn abilities(server: &Server, map: &Value, turn: usize) -> BTreeSet<String> {
    server.reload_map(&format!("{map}\n# {turn}"));
    let object = |id| json!({ "name": "Catalog.T", "id": id });
    let change = |id| json!({ "name": "Catalog.T", "id": id, "data": {} });
    let mut calls = vec![
        ("/data/getObject", object(1)),
        ("/data/getObject", object(2)),
        ("/data/putObject", change(1)),
        ("/data/putObject", change(2)),
    ];
    calls.extend(["/b", "/c"].map(|path| (path, json!({}))));
    calls.extend(
        ["/a/1", "/a/2", "/metrics", "/up", "/openapi.json"].map(|path| (path, Value::Null)),
    );
    let mut able = BTreeSet::new();
    for (name, client) in USERS
        .map(|user| (user, server.bearer(user)))
        .into_iter()
        .chain([("anyone", server.anonymous())])
    {
        for (path, body) in &calls {
            let response = if body.is_null() {
                client.get(path)
            } else {
                client.post(path, body.clone())
            };
            let shown = ["", "{\"id\":1}", "{\"id\":2}", "card-"]
                .into_iter()
                .filter(|part| response.status == 200 && response.text.contains(part));
            able.extend(shown.map(|part| format!("{name} {path} {body} {part}")));
        }
        if client.rpc("ping", json!({})).status == 200 {
            able.extend(
                client
                    .tool_names()
                    .iter()
                    .map(|tool| format!("{name} {tool}")),
            );
        }
    }
    able
}

fn diff(project: &Project, old: &Value, new: &str) -> (i32, String) {
    project.write("old.yaml", old.to_string());
    project.write("new.yaml", new);
    let run = project.run(&[
        "diff",
        "old.yaml",
        "new.yaml",
        "--fail-on",
        "widened,breaking",
    ]);
    assert_eq!(run.stderr, "");
    (
        project
            .run(&["diff", "old.yaml", "new.yaml", "--fail-on", "widened"])
            .status,
        run.stdout,
    )
}

#[test]
fn whenever_a_server_grants_more_the_diff_fails() {
    let server = Project::new("version: 1").with("data.sql", TABLES).serve();
    let mut runner = TestRunner::deterministic();
    let files = Project::empty().with("data.sql", TABLES);
    let pair = (
        prop::collection::vec(0..60_u8, GENES),
        prop::collection::vec((0..42_usize, 1..4_u8), 2..5),
    );
    let mut widened = 0;
    let mut passed = 0;
    for turn in 0..PAIRS {
        let (genes, edits) = pair.new_tree(&mut runner).unwrap().current();
        let mut edited = genes.clone();
        for (gene, step) in edits {
            edited[gene] += step;
        }
        let maps = [map(&genes), map(&edited)];
        let able = [0, 1].map(|side| abilities(&server, &maps[side], turn * 2 + side));
        for (old, new) in [(0, 1), (1, 0)] {
            let (status, report) = diff(&files, &maps[old], &maps[new].to_string());
            let gained: Vec<_> = able[new].difference(&able[old]).collect();
            assert!(
                gained.is_empty() || status == 1,
                "{gained:?}\n{}\n{}\n{report}",
                maps[old],
                maps[new]
            );
            widened += usize::from(!gained.is_empty());
            passed += usize::from(status == 0);
        }
    }
    assert!(widened > PAIRS / 2, "{widened} widened, {passed} passed");
    assert!(passed > PAIRS / 2, "{widened} widened, {passed} passed");
}

#[test]
fn reordering_rewording_and_moving_routes_change_nothing() {
    fn reversed(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().rev().map(reversed).collect(),
            Value::Object(members) => members
                .iter()
                .rev()
                .map(|(key, member)| (key, reversed(member)))
                .collect(),
            other => other.clone(),
        }
    }
    let mut runner = TestRunner::deterministic();
    let files = Project::empty().with("data.sql", TABLES);
    for _ in 0..20 {
        let old = map(&prop::collection::vec(0..60_u8, GENES)
            .new_tree(&mut runner)
            .unwrap()
            .current());
        let mut new = reversed(&old);
        let moved = json!({ "routes": new["routes"].take(), "users": new["users"].take() });
        files.write(
            "parts/moved.yaml",
            serde_yaml::to_string(&moved)
                .unwrap()
                .replace("Rows", "Other words")
                .replace("id FROM", "id   FROM"),
        );
        new["include"] = json!("parts/*.yaml");
        assert_eq!(
            diff(&files, &old, &serde_yaml::to_string(&new).unwrap()),
            (0, "No change of meaning.\n".into())
        );
    }
}
