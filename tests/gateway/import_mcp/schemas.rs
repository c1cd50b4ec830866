//! What becomes of a tool's schemas.

use serde_json::{Map, Value, json};

use super::{Import, reading, reading_with};
use crate::servers::mock::MockServer;

fn server_with(input: Value) -> MockServer {
    MockServer::stdio(json!({ "tools": [reading_with("echo", input), reading("other")] }))
}

fn params(input: Value) -> Value {
    let mock = server_with(input);
    let import = Import::of(&mock);
    import.has_no_drift();
    import.map()["routes"]["POST /docs/echo"]["params"].take()
}

#[test]
fn older_drafts_become_2020_12() {
    let input = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": { "Id": { "type": "integer", "minimum": 0, "exclusiveMinimum": true } },
        "properties": {
            "id": { "$ref": "#/definitions/Id", "description": "Which" },
            "pair": { "type": "array", "items": [{ "type": "string" }], "additionalItems": false },
            "card": { "dependencies": { "number": ["cvv"] }, "additionalProperties": true },
            "note": { "type": "string", "nullable": true, "x-mcp-header": "Note" },
            "list": { "type": "array" },
        },
    });
    assert_eq!(
        params(input),
        json!({
            "id": { "type": "integer", "exclusiveMinimum": 0, "description": "Which" },
            "pair": { "type": "array", "prefixItems": [{ "type": "string" }], "items": false },
            "card": { "dependentRequired": { "number": ["cvv"] }, "additionalProperties": true },
            "note": { "type": ["string", "null"] },
            "list": { "type": "array", "items": {} },
        })
    );
}

#[test]
fn the_arguments_of_a_union_are_optional() {
    let branch =
        |name: &str| json!({ "properties": { name: { "type": "string" } }, "required": [name] });
    let input = json!({ "allOf": [branch("a")], "oneOf": [branch("b"), branch("c")] });
    assert_eq!(
        params(input),
        json!({
            "a": { "type": "string", "required": true },
            "b": { "type": "string" },
            "c": { "type": "string" },
        })
    );
}

#[test]
fn a_recursive_schema_is_checked_at_every_depth() {
    let node = json!({ "$ref": "#/$defs/Node" });
    let fields = json!({ "id": { "type": "integer" }, "kids": { "type": "array", "items": node } });
    let mock = server_with(json!({
        "$defs": { "Node": { "type": "object", "properties": fields, "required": ["id"] } },
        "properties": { "tree": node },
        "required": ["tree"],
    }));
    let import = Import::of(&mock);
    import.has_no_drift();
    let (_server, agent) = import.serve();
    let deep = |leaf: Value| json!({ "id": 1, "kids": [{ "id": 2, "kids": [leaf] }] });
    let statuses = [deep(json!({ "id": 3 })), deep(json!({})), json!({})]
        .map(|tree| agent.post("/docs/echo", json!({ "tree": tree })).status);
    assert_eq!(statuses, [200, 400, 400]);
}

#[test]
fn an_odd_argument_is_sent_under_its_own_name() {
    let names = ["a b", "a_b", "<<", "x-id", "$filter", "имя"];
    let properties = Value::from_iter(names.map(|name| (name, json!({ "type": "integer" }))));
    let mock = server_with(json!({ "properties": properties }));
    let import = Import::of(&mock);
    import.has_no_drift();
    let (_server, agent) = import.serve();
    let sent =
        json!({ "argument_a_b": 0, "a_b": 1, "argument_": 2, "x-id": 3, "filter": 4, "imia": 5 });
    assert_eq!(
        agent.call("docs_echo", sent).json(),
        Value::from_iter(names.into_iter().zip(0..))
    );
}

#[test]
fn only_a_default_that_fits_is_sent() {
    let mock = server_with(json!({ "properties": {
        "size": { "type": "integer", "default": 5 },
        "page": { "type": "integer", "minimum": 1, "default": 0 },
        "name": { "type": "string", "default": 7 },
        "note": { "type": "string", "default": null },
    } }));
    let import = Import::of(&mock);
    import.has_no_drift();
    assert!(
        import
            .run
            .stdout
            .contains("# Note: `page`: its default does not fit")
    );
    let (_server, agent) = import.serve();
    assert_eq!(
        agent.call("docs_echo", json!({})).json(),
        json!({ "size": 5 })
    );
}

#[test]
fn a_wrong_keyword_is_left_out_and_the_others_stay() {
    let input = json!({ "properties": {
        "a": { "type": "string", "pattern": "(", "maxLength": 3, "required": true },
        "b": { "type": "text", "$ref": "https://example.com/schema", "title": "B" },
    } });
    assert_eq!(
        params(input),
        json!({ "a": { "type": "string", "maxLength": 3 }, "b": { "title": "B" } })
    );
}

#[test]
fn references_that_multiply_are_not_written_out() {
    let level = |number: usize| {
        let next = json!({ "$ref": format!("#/$defs/L{}", number + 1) });
        (
            format!("L{number}"),
            json!({ "properties": { "a": next, "b": next } }),
        )
    };
    let mut levels: Map<_, _> = (0..40).map(level).collect();
    levels.insert("L40".into(), json!({ "type": "string" }));
    let input = json!({ "$defs": levels, "properties": { "a": { "$ref": "#/$defs/L0" } } });
    assert_eq!(params(input)["a"]["$defs"].as_object().unwrap().len(), 41);
}

#[test]
fn bad_tools_do_not_lose_the_others() {
    let deep = (0..40).fold(json!({}), |inner, _| json!({ "items": inner }));
    let ring = json!({ "$ref": "#/properties/a", "default": 1 });
    let tools = json!([
        reading_with("deep", json!({ "properties": { "a": deep } })),
        reading_with("text", json!("a schema")),
        reading("{{ name }}"),
        { "description": "No name" },
        7,
        reading("good"),
        reading("good"),
        reading("twin"),
        { "name": "twin" },
        reading_with("ring", json!({ "properties": { "a": ring } })),
    ]);
    let mock = MockServer::stdio(json!({ "tools": tools }));
    let import = Import::of(&mock);
    assert_eq!(import.codes(), ["docs_good", "docs_ring"]);
    import.says("skipped the tool `deep` of `docs`: `a`: its schema has more than 24 levels");
    import.says("skipped the tool `twin` of `docs`: the server lists it twice");
    import.has_no_drift();
}

/// Checks that a fresh import has no drift, and that the server gets exactly these arguments.
#[track_caller]
fn assert_sent(input: Value, arguments: Value) {
    let mock = server_with(input);
    let import = Import::of(&mock);
    import.has_no_drift();
    let (_server, agent) = import.serve();
    assert_eq!(
        agent.post("/docs/echo", arguments.clone()).json(),
        arguments
    );
}

#[test]
fn an_inexact_format_is_left_to_the_server() {
    let text = |format| json!({ "type": "string", "format": format });
    let input = json!({ "properties": {
        "when": { "type": "string", "format": "date-time", "description": "Start" },
        "link": { "type": "array", "items": text("uri") },
        "either": { "oneOf": [text("date"), text("time")] },
        "other": { "not": text("uuid") },
    } });
    assert_eq!(
        params(input.clone())["when"],
        json!({ "type": "string", "description": "Start (format: date-time)" })
    );
    let arguments = json!({
        "when": "2026-01-01T10:00:00", "link": ["https://a.example/Москва"],
        "either": "10:00:00", "other": "a",
    });
    assert_sent(input, arguments);
}

#[test]
fn no_default_is_sent_where_a_rule_joins_the_arguments() {
    let force = json!({ "type": "boolean", "default": true });
    let input = json!({
        "properties": { "size": { "default": 5 } },
        "anyOf": [{ "properties": { "force": force } }, { "required": ["kind"] }],
    });
    assert_eq!(
        params(input.clone())["force"]["description"],
        "(default: true)"
    );
    assert_sent(input, json!({ "kind": "b" }));
}

#[test]
fn a_conditional_schema_is_not_enforced() {
    let input = json!({
        "if": { "properties": { "kind": { "const": "a" } } },
        "then": { "properties": { "value": { "type": "integer" } } },
        "dependentSchemas": { "card": { "properties": { "code": { "type": "integer" } } } },
    });
    assert_sent(
        input,
        json!({ "kind": "b", "value": "text", "code": "text" }),
    );
}

#[test]
fn a_pattern_an_exact_format_and_a_format_in_a_test_stay_as_written() {
    let properties = json!({
        "word": { "type": "string", "pattern": "^[\\w-]+$" },
        "id": { "type": "string", "format": "uuid" },
        "list": { "contains": { "format": "email" }, "maxContains": 1 },
        "pair": { "if": { "format": "email" }, "then": { "maxLength": 9 } },
    });
    assert_eq!(params(json!({ "properties": properties })), properties);
}

#[test]
fn a_choice_of_a_recursive_schema_with_a_format_stays_clear() {
    let node = json!({ "$ref": "#/$defs/N" });
    let input = json!({
        "properties": { "a": { "properties": { "x": node } } },
        "$defs": { "N": { "properties": {
            "id": { "format": "email" },
            "next": { "oneOf": [node, { "properties": { "id": { "const": "me" } } }] },
        } } },
    });
    assert_sent(input, json!({ "a": { "x": { "next": { "id": "me" } } } }));
}

#[test]
fn a_rule_that_is_not_enforced_is_described() {
    let params = params(json!({
        "properties": { "a": { "$ref": "#/$defs/D", "description": "When" }, "b": { "type": "string" } },
        "if": { "properties": { "a": { "const": "x" } } },
        "then": { "properties": { "b": { "maxLength": 3 } } },
        "$defs": { "D": { "format": "date-time" } },
    }));
    assert_eq!(
        [&params["a"]["description"], &params["b"]["description"]],
        [
            "When (format: date-time)",
            r#"(in some cases: {"maxLength":3})"#
        ]
    );
}
