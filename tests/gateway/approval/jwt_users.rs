//! Requests and decisions of a user of the map who comes with a JWT.

use serde_json::json;

use super::{MAP, NO_ROWS, Shop, ask, decide, edited};
use crate::jwt::{AUDIENCE, Key};
use crate::support::{Client, Engine, Mock};

fn open() -> (Shop, Key) {
    let key = Key::new("a");
    let jwt = format!(
        "issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json, user_claim: name"
    );
    let map = format!("{MAP}auth: {{ jwt: {{ {jwt} }} }}\n");
    let shop = Shop::new(Engine::Sqlite, &map, Mock::always_ok(), |project| {
        project.with("keys.json", key.key_set())
    });
    (shop, key)
}

fn by_jwt(shop: &Shop, key: &Key, name: &str) -> Client {
    shop.user(&key.sign(json!({ "name": name, "groups": ["CLERKS"], "store": 7 })))
}

#[test]
fn a_request_runs_with_the_users_attributes_or_else_with_the_claims() {
    let (shop, key) = open();
    for (name, asker) in [("bob", "bob"), ("zoe", "jwt:zoe")] {
        let id = ask(&by_jwt(&shop, &key, name), 50);
        assert_eq!(shop.approve(&id)["user"], asker);
    }
    let stores = shop.database.rows("SELECT store FROM refunds ORDER BY 1");
    assert_eq!(stores, ["2", "7"]);
}

#[test]
fn a_request_fails_if_todays_map_would_not_take_its_token_for_the_user() {
    let (shop, key) = open();
    let map = shop.server.read("routes.yaml");
    for (old, new) in [
        ("user_claim: name", "user_claim: login"),
        ("user_claim: name", "user_claim: name, scopes: [mcp]"),
        ("user_claim: name", "user_claim: name, read_only: true"),
        ("  bob:", "  robert:"),
        ("CLERKS], token: bob", "OWNERS], token: bob"),
    ] {
        let id = ask(&by_jwt(&shop, &key, "bob"), 50);
        shop.server.reload_map(&edited(&map, old, new));
        assert_eq!(shop.approve(&id)["status"], "failed", "{new}");
        shop.server.reload_map(&map);
    }
    assert_eq!(shop.refunds(), NO_ROWS);
}

#[test]
fn an_approvers_jwt_decides_nothing() {
    let (shop, key) = open();
    let id = shop.ask(50);
    let max = by_jwt(&shop, &key, "max");
    for decision in ["approve", "reject"] {
        decide(&max, &id, decision).fails(403, "FORBIDDEN");
        max.post(&format!("/console/api/{decision}"), json!({ "id": id }))
            .fails(403, "FORBIDDEN");
    }
    max.post("/console/api/preview", json!({ "id": id }))
        .fails(403, "FORBIDDEN");
    assert_eq!(shop.request("max", &id)["status"], "pending");
}
