//! With `user_claim`, the holder of a JWT can be a user of the map.

use serde_json::{Value, json};

use super::{AUDIENCE, Key, serve};
use crate::support::{Mock, Project, Server, eventually};

const EVA: &str = "eva@shop.example";

fn who(server: &Server, key: &Key, claims: Value) -> Value {
    server.bearer(&key.sign(claims)).get("/who").json()
}

#[test]
fn a_user_has_only_the_groups_and_attributes_that_the_map_gives() {
    let (server, key) = serve("user_claim: email");
    let claims = json!({ "email": EVA, "email_verified": true, "groups": ["OPS"], "depot": 1 });
    let caller = who(&server, &key, claims);
    assert_eq!(caller["name"], EVA);
    assert_eq!(caller["groups"], json!(["SALES", "AUTHENTICATED"]));
    assert_eq!(caller["attrs"], json!({ "region": "US" }));
}

#[test]
fn only_the_exact_name_is_the_user() {
    let (server, key) = serve("user_claim: login");
    for (login, name) in [
        (json!("anna"), "anna"),
        (json!("Anna"), "jwt:Anna"),
        (json!("anna "), "jwt:anna "),
        (json!("local"), "jwt:local"),
        (json!(["anna"]), "jwt:sub:42"),
        (json!("sub:7"), "jwt:sub:42"),
        (json!("42"), "jwt:42"),
        (json!(""), "jwt:sub:42"),
        (Value::Null, "jwt:sub:42"),
    ] {
        let caller = who(&server, &key, json!({ "sub": "42", "login": login }));
        assert_eq!(caller["name"], name);
    }
}

#[test]
fn a_subject_does_not_stand_in_for_a_missing_claim() {
    let (server, key) = serve("user_claim: login");
    let caller = who(&server, &key, json!({ "sub": "anna" }));
    assert_eq!(caller["name"], "jwt:sub:anna");
}

#[test]
fn an_address_that_is_not_verified_is_neither_a_name_nor_an_attribute() {
    for claim in ["email", "phone_number", "https://app.example/email"] {
        let (server, key) = serve(&format!("user_claim: '{claim}'"));
        let caller = |verified: Value| {
            let claims = json!({ claim: EVA, format!("{claim}_verified"): verified });
            who(&server, &key, claims)
        };
        assert_eq!(caller(json!(true))["name"], EVA);
        for verified in [json!(false), json!("true"), json!(1), Value::Null] {
            let caller = caller(verified);
            assert_eq!(caller["name"], "jwt:sub:anna", "{claim}");
            assert_eq!(caller["attrs"].get(claim), None, "{claim}");
        }
    }
}

#[test]
fn a_nested_address_is_verified_by_the_flag_beside_it() {
    let (server, key) = serve("user_claim: ext.profile.email");
    let caller = |verified: bool| {
        let profile = json!({ "email": EVA, "email_verified": verified });
        let claims = json!({ "ext": { "profile": profile }, "email_verified": true });
        who(&server, &key, claims)
    };
    assert_eq!(caller(true)["name"], EVA);
    let unverified = caller(false);
    assert_eq!(unverified["name"], "jwt:sub:anna");
    let rest = json!({ "profile": { "email_verified": false } });
    assert_eq!(unverified["attrs"]["ext"], rest);
}

#[test]
fn a_subject_that_is_the_user_claim_is_the_name_as_it_is() {
    let (server, key) = serve("user_claim: sub");
    for subject in ["42", "sub:42"] {
        let caller = who(&server, &key, json!({ "sub": subject }));
        assert_eq!(caller["name"], format!("jwt:{subject}"));
    }
}

#[test]
fn read_only_applies_to_a_user_who_comes_by_jwt() {
    let (server, key) = serve("user_claim: sub");
    let eva = server.bearer(&key.sign(json!({ "sub": EVA })));
    eva.post("/me", json!({})).fails(403, "READ_ONLY");
}

/// Serves a map whose user `anna` has a token of her own too.
fn serve_user(settings: &str, rest: &str) -> (Server, Key) {
    let key = Key::new("one");
    let project = Project::new(&format!(
        "
version: 1
auth: {{ jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', jwks_file: keys.json, user_claim: sub }} }}
users: {{ anna: {{ token: own, {settings} }} }}
{rest}"
    ));
    (project.with("keys.json", key.key_set()).serve(), key)
}

#[test]
fn a_user_has_one_rate_limit_for_all_credentials() {
    let (server, key) = serve_user(
        "limits: { rate: 1/h }",
        "routes: { GET /x: { groups: AUTHENTICATED, respond: { text: x } } }",
    );
    let statuses = ["own", &key.sign(json!({}))].map(|token| server.bearer(token).get("/x").status);
    assert_eq!(statuses, [200, 429]);
}

#[test]
fn a_user_who_comes_by_jwt_has_the_users_secrets() {
    let service = Mock::always_ok();
    let (server, key) = serve_user(
        "secrets: { key: of-anna }",
        &format!(
            "
sources: {{ up: {{ http: 'http://{}', headers: {{ X-Key: '${{secret:key}}' }} }} }}
routes: {{ GET /x: {{ groups: AUTHENTICATED, http: {{ path: /x }} }} }}",
            service.address
        ),
    );
    let status = |sub| {
        server
            .bearer(&key.sign(json!({ "sub": sub })))
            .get("/x")
            .status
    };
    assert_eq!([status("anna"), status("boris")], [200, 403]);
    assert_eq!(service.take_one().header("x-key"), Some("of-anna"));
}

#[test]
fn a_user_has_one_set_of_idempotency_keys_for_all_credentials() {
    let service = Mock::always_ok();
    let (server, key) = serve_user(
        "attrs: { depot: 1 }",
        &format!(
            "
sources: {{ up: {{ http: 'http://{}' }} }}
routes: {{ POST /x: {{ groups: AUTHENTICATED, params: {{ depot: {{ from: caller.depot }} }}, http: {{ path: /x }} }} }}",
            service.address
        ),
    );
    for token in ["own", &key.sign(json!({ "depot": 2 }))] {
        let client = server.bearer(token).header("Idempotency-Key", "k");
        assert_eq!(client.post("/x", json!({})).status, 200);
    }
    assert_eq!(service.take().len(), 1);
}

#[test]
fn the_journal_names_the_client_from_client_id_or_else_azp() {
    let (server, key) = serve("user_claim: sub");
    for (claims, client) in [
        (
            json!({ "client_id": "agent", "azp": "other" }),
            json!("agent"),
        ),
        (json!({ "client_id": 7, "azp": "other" }), json!("other")),
        (json!({}), Value::Null),
    ] {
        let response = server.bearer(&key.sign(claims)).get("/who");
        let id = response.header("x-request-id").unwrap();
        let record = eventually("the call's record", || {
            let mut records = server.journal(&[]).into_iter();
            records.find(|record| record["id"] == id)
        });
        assert_eq!(record["client"], client);
    }
}
