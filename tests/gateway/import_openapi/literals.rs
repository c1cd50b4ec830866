//! Tests the values in `enum`, `const` and `default`.

use serde_json::{Value, json};

use super::{imported_map, project_with_description};
use crate::support::Project;

/// Returns the schemas that a client is shown for the query parameters `p0`, `p1` and so on.
fn published(project: &Project) -> Value {
    imported_map(project, &[]);
    project.run(&["tools", "--json"]).json()["tools"][0]["inputSchema"]["properties"].take()
}

fn check(keyword: &str, cases: &[(&str, Value)]) {
    let parameter = |(index, (schema, _)): (usize, &(&str, Value))| {
        format!("        - {{ name: p{index}, in: query, schema: {schema} }}\n")
    };
    let parameters: String = cases.iter().enumerate().map(parameter).collect();
    let schemas = published(&project_with_description(&format!(
        "x-text: {{ type: string }}\npaths:\n  /a:\n    get:\n      parameters:\n{parameters}"
    )));
    for (index, (schema, expected)) in cases.iter().enumerate() {
        assert_eq!(schemas[format!("p{index}")][keyword], *expected, "{schema}");
    }
}

#[test]
fn a_repeated_value_is_published_once() {
    check(
        "enum",
        &[
            ("{ type: string, enum: [a, b, a] }", json!(["a", "b"])),
            ("{ type: string, enum: [1, '1'] }", json!(["1"])),
            ("{ type: number, enum: [1, 1.0, 1.5] }", json!([1, 1.5])),
            (
                "{ oneOf: [{ enum: [a, b] }, { const: a }] }",
                json!(["a", "b"]),
            ),
        ],
    );
}

#[test]
fn text_is_published_as_it_was_written() {
    let words = [
        "1.9",
        "1.10",
        "010",
        "1e3",
        "yes",
        "True",
        "0x1F",
        "+1",
        "12345678901234567890123",
    ];
    check(
        "enum",
        &[
            (
                &format!("{{ type: string, enum: [{}] }}", words.join(", ")),
                json!(words),
            ),
            (
                "{ type: [string, 'null'], enum: [1.10, null] }",
                json!(["1.10"]),
            ),
            ("{ type: string, const: 1.10 }", json!(["1.10"])),
            (
                "{ allOf: [{ $ref: '#/x-text' }], enum: [1.10] }",
                json!(["1.10"]),
            ),
            (
                "{ type: string, oneOf: [{ const: 1.1 }, { const: 1.10 }] }",
                json!(["1.1", "1.10"]),
            ),
        ],
    );
}

#[test]
fn numbers_and_flags_are_published_as_their_type() {
    check(
        "enum",
        &[
            (
                "{ type: integer, enum: [010, 1e3, '7'] }",
                json!([10, 1000, 7]),
            ),
            ("{ type: boolean, enum: [yes] }", json!([true])),
            (
                "{ type: [string, integer], enum: [1, '1'] }",
                json!([1, "1"]),
            ),
        ],
    );
}

#[test]
fn a_default_is_described_as_its_type() {
    check(
        "description",
        &[
            (
                "{ type: string, default: 1.10 }",
                json!("Default: \"1.10\""),
            ),
            ("{ type: integer, default: 1e3 }", json!("Default: 1000")),
            (
                "{ type: array, items: { type: string }, default: [1.10] }",
                json!("Default: [\"1.10\"]"),
            ),
            (
                "{ properties: { v: { type: string } }, default: { v: 1.10 } }",
                json!("Default: {\"v\":\"1.10\"}"),
            ),
        ],
    );
}

#[test]
fn a_json_description_keeps_its_spelling_too() {
    let description = r#"{ "openapi": "3.1.0", "paths": { "/a": { "get": { "parameters": [
        { "name": "v", "in": "query", "schema": { "type": "string", "enum": [1.9, 1.10, 1e3] } }
    ] } } } }"#;
    let schemas = published(&Project::empty().with("api.yaml", description));
    assert_eq!(schemas["v"]["enum"], json!(["1.9", "1.10", "1e3"]));
}

#[test]
fn a_servers_variable_keeps_its_spelling() {
    let project = project_with_description(
        "
servers: [{ url: 'https://shop.example/{version}', variables: { version: { default: 1.10 } } }]
paths: { /a: { get: {} } }",
    );
    let map = imported_map(&project, &[]);
    assert_eq!(map["sources"]["shop"]["http"], "https://shop.example/1.10");
}
