//! How the claims of a JWT give the caller's groups.

use serde_json::{Value, json};

use super::{Key, project, serve};
use crate::support::Server;

/// Returns the caller's groups, apart from the one that every caller has.
fn groups(server: &Server, key: &Key, claims: Value) -> Vec<String> {
    let caller = server.bearer(&key.sign(claims)).get("/who").json();
    let mut groups: Vec<String> = serde_json::from_value(caller["groups"].clone()).unwrap();
    groups.retain(|group| group != "AUTHENTICATED");
    groups.sort();
    groups
}

#[test]
fn a_path_reaches_through_names_with_dots() {
    for (path, claims) in [
        (
            "https://app.example/claims.groups",
            json!({ "https://app.example/claims": { "groups": ["OPS"] } }),
        ),
        (
            "resource_access.gw.example.roles",
            json!({ "resource_access": { "gw": { "example": {} }, "gw.example": { "roles": ["OPS"] } } }),
        ),
        ("a.b.c.d.e", json!({ "a.b": { "c": { "d.e": "OPS" } } })),
        ("a..b.", json!({ "a.": { "b.": ["OPS"] } })),
    ] {
        let (server, key) = serve(&format!("groups_claim: '{path}'"));
        assert_eq!(groups(&server, &key, claims), ["OPS"], "{path}");
    }
}

#[test]
fn the_whole_name_wins_and_then_the_shortest() {
    let (server, key) = serve("groups_claim: a.b.c");
    for claims in [
        json!({ "a": { "b": { "c": "SALES" } }, "a.b.c": "OPS" }),
        json!({ "a.b": { "c": "SALES" }, "a": { "b.c": "OPS" } }),
        json!({ "a": { "b.c": "SALES", "b": { "c": "OPS" } } }),
        json!({ "a": { "b": { "c": null } }, "a.b": { "c": "OPS" } }),
    ] {
        assert_eq!(groups(&server, &key, claims.clone()), ["OPS"], "{claims}");
    }
}

#[test]
fn a_long_path_with_many_readings_is_followed_to_its_end() {
    let (server, key) = serve(&format!("groups_claim: {}x", "a.".repeat(100)));
    let nest = |inner, _| json!({ "a": { "a": {} }, "a.a": inner });
    let claims = (0..50).fold(json!({ "x": "OPS" }), nest);
    assert_eq!(groups(&server, &key, claims), ["OPS"]);
}

#[test]
fn with_groups_only_the_listed_names_count() {
    let (server, key) = serve("groups: { Support Team: [NATIVE_MCP_CLIENT, SALES], Team: OPS }");
    let support = ["NATIVE_MCP_CLIENT", "SALES"];
    for (claim, expected) in [
        (json!(["Support Team", "OPS"]), &support[..]),
        (json!("Support Team"), &support),
        (json!("Team"), &["OPS"]),
        (json!("Former Team"), &[]),
        (json!(["support team", "SALES", 7]), &[]),
    ] {
        let found = groups(&server, &key, json!({ "groups": claim }));
        assert_eq!(found, expected, "{claim}");
    }
}

#[test]
fn a_claim_of_scopes_is_split_even_with_groups() {
    for claim in ["scope", "scp"] {
        let (server, key) = serve(&format!("groups_claim: {claim}, groups: {{ ops: OPS }}"));
        assert_eq!(
            groups(&server, &key, json!({ claim: "openid ops" })),
            ["OPS"]
        );
    }
}

#[test]
fn an_empty_mapping_gives_no_group() {
    let (server, key) = serve("groups: {}");
    assert_eq!(groups(&server, &key, json!({})), [""; 0]);
}

#[test]
fn a_mapping_to_an_unknown_group_is_an_error() {
    let found = project("jwks_file: keys.json, groups: { staff: SALE }").diagnostics();
    assert!(found.iter().any(|found| found["rule"] == "unknown-group"));
}
