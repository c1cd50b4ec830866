//! The codes and the URIs that an import gives.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Import, entry, reading};
use crate::servers::mock::MockServer;
use crate::support::Project;

fn with_tools(names: &[&str]) -> MockServer {
    MockServer::stdio(json!({ "tools": Value::from_iter(names.iter().map(|it| reading(it))) }))
}

#[test]
fn two_servers_with_a_tool_of_one_name_each_get_their_own_calls() {
    let [first, second] = [(); 2].map(|()| with_tools(&["search"]));
    let servers = json!({ "a": entry(&first), "b": entry(&second) });
    let (_server, agent) = Import::of_file(Project::empty(), servers).serve();
    assert_eq!(agent.tool_names(), ["a_search", "b_search"]);
    agent.call("b_search", json!({}));
    assert_eq!([first.calls().len(), second.calls().len()], [0, 1]);
}

#[test]
fn adding_a_server_renames_nothing() {
    let [first, second] = [with_tools(&["b_c"]), with_tools(&["c"])];
    let servers = json!({ "a": entry(&first), "a_b": entry(&second) });
    let codes = Import::of_file(Project::empty(), servers).codes();
    assert_eq!((&*codes[0], codes.len()), ("a_b_c", 2));
}

#[test]
fn any_name_gets_a_portable_code_whatever_the_order() {
    let long = ["x".repeat(100), "x".repeat(101)];
    let mut names = vec![
        "a.b",
        "a_b",
        "a b",
        "поиск",
        "../..",
        "{id}",
        &long[0],
        &long[1],
    ];
    let import = Import::of(&with_tools(&names));
    let codes = import.codes();
    let is_portable = |code: &&String| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        code.starts_with("docs_") && code.len() <= 64 && code.chars().all(is_allowed)
    };
    let portable: HashSet<_> = codes.iter().filter(is_portable).collect();
    assert_eq!(portable.len(), names.len());
    assert_eq!(codes[1], "docs_a_b");

    names.reverse();
    let reversed = Import::of(&with_tools(&names)).codes();
    assert_eq!(Vec::from_iter(reversed.into_iter().rev()), codes);
}

#[test]
fn any_name_of_a_server_becomes_that_of_a_source() {
    let mock = with_tools(&["get"]);
    let names = ["x-feed", "mcp", "My Notes", "1c", "@scope/pkg"];
    let servers = Value::from_iter(names.map(|name| (name, entry(&mock))));
    assert_eq!(
        Import::of_file(Project::empty(), servers).codes(),
        [
            "x_feed_get",
            "mcp_get",
            "My_Notes_get",
            "server_1c_get",
            "scope_pkg_get"
        ]
    );
}

#[test]
fn uris_that_clash_get_the_name_of_their_source_and_lead_back() {
    let resources = |uris: &[&str]| Value::from_iter(uris.iter().map(|uri| json!({ "uri": uri })));
    let first = MockServer::stdio(json!({ "resources": resources(&["file:///a", "own://a"]) }));
    let second = MockServer::stdio(json!({
        "resources": resources(&["https://example.com/a?b=c"]),
        "resourceTemplates": [{ "name": "file", "uriTemplate": "file:///{+path}" }],
    }));
    let servers = json!({ "a": entry(&first), "my_b": entry(&second) });
    let import = Import::of_file(Project::empty(), servers);
    import.has_no_drift();
    let (_server, agent) = import.serve();
    for (published, mock, own) in [
        ("own://a", &first, "own://a"),
        ("a+file:///a", &first, "file:///a"),
        ("my.b+file:///a", &second, "file:///a"),
        (
            "my.b+https://example.com/a%3Fb=c",
            &second,
            "https://example.com/a?b=c",
        ),
    ] {
        let read = agent.rpc("resources/read", json!({ "uri": published }));
        assert_eq!(
            read.json()["result"]["contents"][0]["text"],
            own,
            "{read:?}"
        );
        let asked = mock.entries("resources/read").pop().unwrap();
        assert_eq!(asked["message"]["params"]["uri"], own);
    }
}
