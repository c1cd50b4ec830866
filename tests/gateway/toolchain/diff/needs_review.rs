//! Tests edits that `diff` cannot prove harmless.

use super::edit::Map;
use super::edit::Verdict::{Narrowed, Nothing, Review, Widened};
use crate::support::own_file;

const TOOL: &str = "type: mcp, mcp: { code: a, description: d }, sql: { query: SELECT 1 }";

#[test]
fn each_setting_behind_the_routes_needs_review() {
    let map = Map::new("").edited(
        "read_only: false",
        "read_only: false, instructions: Ask first",
    );
    for (before, after) in [
        ("Ask first", "Never ask"),
        ("Ask first", "Ask first, server_name: other"),
        ("version: 1", "version: 1\nproject: { name: other }"),
        ("version: 1", "version: 1\nproject: { language: ru }"),
        ("version: 1", "version: 1\njournal: { enabled: false }"),
        ("version: 1", "version: 1\nstate: { redis: '${REDIS}' }"),
    ] {
        map.assert_edit(before, after, Review);
    }
    map.assert_edit("Ask first", "Ask   first", Nothing);
    let licensed = map.edited("Ask first", "Ask first, license: { file: a/key }");
    licensed.assert_edit("a/key", "b/key", Review);
}

#[test]
fn a_sources_init_script_is_compared_by_its_words() {
    let map = Map::new("")
        .edited("a.db", "a.db, init: a.sql")
        .with("a.sql", "CREATE VIEW v AS SELECT 1");
    map.assert_edit("SELECT 1", "SELECT 2", Review);
    map.assert_diff(
        &map.edited("SELECT 1", "SELECT 2")
            .edited("db: {", "shop: {"),
        Review,
    );
    map.assert_edit("SELECT 1", "-- One row.\n  SELECT 1", Nothing);
}

#[test]
fn a_sources_connections_are_compared_with_their_default() {
    Map::new("").assert_edit("a.db", "a.db, connections: 4", Review);
    Map::new("").assert_edit("a.db", "a.db, connections: 16", Nothing);
}

#[test]
fn read_only_jwts_are_compared_even_if_no_route_writes() {
    let map = Map::new(
        "auth: { jwt: { issuer: a, audience: b, jwks_url: 'https://id.example/keys', read_only: true } }",
    );
    let map = map.edited(
        "auth:",
        "routes: { GET /console: { enabled: false } }\nauth:",
    );
    let writing = map.edited("read_only: true", "read_only: false");
    map.assert_diff(&writing, Review);
    writing.assert_diff(&map, Narrowed);
    map.assert_edit("jwks_url", "jwks_file", Widened);
}

#[test]
fn a_wider_check_of_a_filled_or_asked_value_needs_review() {
    let filled = Map::route(
        "GET /a",
        "params: { job: { from: caller.role, enum: [clerk] } }, respond: { text: a }",
    );
    filled.assert_edit("[clerk]", "[clerk, intern]", Review);
    let asked = Map::route(
        "POST /a",
        "type: mcp, mcp: { code: a, description: d, confirm: [{ message: Sum, ask: [sum] }] }, \
         params: { sum: { type: integer, maximum: 10 } }, sql: { query: 'SELECT :sum' }",
    );
    asked.assert_edit("maximum: 10", "maximum: 1000", Review);
    asked.assert_edit("maximum: 10", "maximum: 10, description: In cents", Nothing);
}

#[test]
fn an_output_schema_that_allows_more_needs_review() {
    let map = Map::route("GET /a", TOOL).edited(
        "description: d",
        "description: d, output: { maxProperties: 1 }",
    );
    map.assert_edit("maxProperties: 1", "maxProperties: 2", Review);
    map.assert_edit(", output: { maxProperties: 1 }", "", Review);
    map.assert_edit(
        "maxProperties: 1",
        "maxProperties: 1, required: [rows]",
        Nothing,
    );
}

#[test]
fn a_changed_destructive_hint_needs_review() {
    let map = Map::route("POST /a", TOOL);
    map.assert_edit(
        "description: d",
        "description: d, destructive: false",
        Review,
    );
    map.assert_edit(
        "description: d",
        "description: other, title: Other",
        Nothing,
    );
}

#[test]
fn a_keyword_that_loosens_another_needs_review() {
    let map = Map::route(
        "POST /a",
        "params: { row: { type: object, additionalProperties: false } }, http: {}",
    );
    map.assert_edit(
        "additionalProperties",
        "patternProperties: { '^a': { type: string } }, additionalProperties",
        Review,
    );
    map.assert_edit(
        "additionalProperties",
        "maxProperties: 1, additionalProperties",
        Nothing,
    );
}

#[test]
fn the_same_handler_over_other_arguments_needs_review() {
    let map = Map::route("GET /a/{shop}/{id}", "sql: { query: 'SELECT :shop, :id' }");
    map.assert_edit("{shop}/{id}", "{id}/{shop}", Review);
    let map = Map::route(
        "POST /a",
        "params: { id: integer }, http: { body: '{{ args }}' }",
    );
    map.assert_edit(
        "id: integer",
        "id: integer, admin: { type: boolean, required: true }",
        Review,
    );
}

#[test]
fn a_function_is_compared_whatever_the_case_of_its_name() {
    let map = Map::objects(
        "functions: { Pay.List: { description: d, sql: { query: SELECT 1 } } }",
        "",
    );
    let renamed = map.edited("Pay.List", "pay.list");
    map.assert_diff(&renamed.edited("SELECT 1", "SELECT 2"), Review);
    map.assert_diff(&renamed, Nothing);
}

#[test]
fn a_path_or_uri_that_falls_to_another_route_needs_review() {
    let map = Map::new(
        "routes:
  GET /docs/secret: { type: mcp, groups: [STAFF], respond: { text: no }, mcp: { kind: resource, code: a, description: d, uri: 'doc://secret' } }
  GET /docs/{name}: { type: mcp, groups: [STAFF], respond: { text: '{{ args.name }}' }, mcp: { kind: resource, code: b, description: d, uri: 'doc://{name}' } }",
    );
    let unpublished = ", mcp: { kind: resource, code: a, description: d, uri: 'doc://secret' }";
    map.assert_edit(unpublished, "", Review);
    map.edited("doc://{name}", "page://{name}")
        .assert_edit(unpublished, "", Nothing);
    let plain = map.edited(unpublished, "");
    plain.assert_edit(
        "GET /docs/secret: {",
        "GET /docs/secret: { enabled: false,",
        Review,
    );
    plain.assert_edit(
        "GET /docs/{name}: {",
        "GET /docs/{name}: { enabled: false,",
        Nothing,
    );
}

#[test]
fn a_comment_that_mysql_runs_is_part_of_the_statement() {
    let map = Map::route(
        "GET /a",
        "sql: { query: 'SELECT a FROM t WHERE a = 1 /* none */' }",
    );
    let map = map.edited("sqlite: a.db", "mysql: '${DB}'");
    for comment in ["/*! OR 1 */", "/*!50000 OR 1 */", "/*M! OR 1 */"] {
        map.edited("/* none */", "/* none */ LIMIT 5")
            .assert_edit("/* none */", comment, Review);
    }
    map.edited("/* none */", "/*!50000 AND b */ LIMIT 5")
        .assert_edit("50000", "99999", Review);
    map.assert_edit("/* none */", "/* other */", Nothing);
}

/// The compiler suggests `..` when a pattern lacks a new field, and that field would then never be
/// compared.
#[test]
fn the_comparisons_name_every_field_of_a_plan() {
    for file in [
        "plan/route/fingerprint",
        "plan/route/operation/http",
        "plan/route/operation/sql",
        "review/arguments",
        "review/fingerprints",
        "review/interface",
        "review/objects",
        "review/settings",
        "review/sources",
        "review/users",
    ] {
        let text = own_file(&format!("src/{file}.rs")).replace(char::is_whitespace, "");
        assert_eq!(text.matches("..}").count(), 0, "{file}.rs");
    }
}
