//! Tests `diff` on edits of the arguments that a caller sends.

use super::edit::Map;
use super::edit::Verdict::{Nothing, Review};

fn route_with_argument(schema: &str) -> Map {
    Map::route(
        "POST /a",
        &format!("params: {{ v: {schema} }}, respond: {{ text: '{{{{ args.v }}}}' }}"),
    )
}

fn document() -> Map {
    Map::route(
        "GET /d/{kind}/{name}",
        "type: mcp, mcp: { code: d, description: d }, params: { kind: { enum: [public] }, name: string }, \
         sql: { query: 'SELECT :kind, :name' }",
    )
}

#[test]
fn swapped_placeholders_of_a_tool_need_review() {
    let map = document();
    map.assert_diff(
        &map.edited("{kind}/{name}", "{name}/{kind}")
            .edited(":kind, :name", ":name, :kind"),
        Review,
    );
}

#[test]
fn a_renamed_placeholder_is_compared_with_its_old_schema() {
    let map = document();
    let renamed = map.edited("kind", "sort");
    map.assert_diff(&renamed.edited("[public]", "[public, secret]"), Review);
    map.assert_diff(&renamed, Nothing);
}

#[test]
fn a_narrower_schema_that_converts_differently_needs_review() {
    for (before, after, expected) in [
        ("{ description: d }", "integer", Review),
        ("{ description: d }", "boolean", Review),
        ("{ type: [string, integer] }", "integer", Review),
        ("{ enum: [0, 1, '1'] }", "{ enum: [0, 1] }", Review),
        ("number", "integer", Review),
        ("string", "{ type: string, format: date }", Review),
        ("{ type: array }", "{ type: array, items: integer }", Review),
        (
            "{ type: object }",
            "{ type: object, properties: { a: boolean } }",
            Review,
        ),
        ("{ description: d }", "string", Nothing),
        ("integer", "{ type: integer, maximum: 1 }", Nothing),
    ] {
        route_with_argument(before).assert_diff(&route_with_argument(after), expected);
    }
}

#[test]
fn an_argument_that_moves_to_the_body_needs_review() {
    route_with_argument("{ in: query }").assert_edit("in: query", "in: body", Review);
}

#[test]
fn a_schema_that_refers_to_itself_is_compared() {
    let map = route_with_argument(
        "{ type: object, maxProperties: 2, properties: { next: { $ref: '#' } } }",
    );
    map.assert_edit("maxProperties: 2", "maxProperties: 1", Nothing);
}

#[test]
fn a_schema_that_takes_more_needs_review() {
    let all_of = "{ type: integer, allOf: [{ minimum: 1 }, { maximum: 100 }] }";
    let pointing = "{ anyOf: [{ maxLength: 1 }, { maxLength: 9 }], $ref: '#/anyOf/0' }";
    for (schema, before, after, expected) in [
        (all_of, "maximum: 100", "minimum: 1", Review),
        (
            all_of,
            "{ minimum: 1 }, { maximum: 100 }",
            "{ maximum: 100 }, { minimum: 1 }",
            Nothing,
        ),
        (all_of, "maximum: 100", "maximum: 10", Nothing),
        (
            "{ type: object, properties: { a: { type: [boolean, 'null'], const: null } } }",
            ", const: null",
            "",
            Review,
        ),
        (
            "{ type: [array, string], enum: [a, b] }",
            "enum: [a, b]",
            "const: [a, b]",
            Review,
        ),
        (
            "{ type: integer, maximum: 9007199254740992 }",
            "740992",
            "740993",
            Review,
        ),
        (
            pointing,
            "{ maxLength: 1 }, { maxLength: 9 }",
            "{ maxLength: 9 }, { maxLength: 1 }",
            Review,
        ),
    ] {
        route_with_argument(schema).assert_edit(before, after, expected);
    }
}

#[test]
fn removing_an_argument_that_guards_the_call_needs_review() {
    let map = Map::route(
        "POST /a",
        "params: { pin: { const: x1, required: true } }, respond: { text: a }",
    );
    let without = Map::route("POST /a", "respond: { text: a }");
    map.assert_diff(&without, Review);
    map.edited("required: true", "required: false")
        .assert_diff(&without, Nothing);
}
