//! The log and the journal say why a JWT was refused.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{Key, now, serve};

fn with_header(token: &str, header: Value) -> String {
    let (_, rest) = token.split_once('.').unwrap();
    let header = BASE64_URL_SAFE_NO_PAD.encode(header.to_string());
    format!("{header}.{rest}")
}

#[test]
fn the_log_and_the_journal_name_the_check_and_the_caller_is_not_told() {
    let (server, key) = serve("");
    let valid = key.sign(json!({}));
    let changed = [
        (json!({ "exp": now() - 60 }), "it expired (`exp`)"),
        (json!({ "exp": "never" }), "the claim `exp` is missing"),
        (json!({ "exp": -1 }), "the claim `exp` is missing"),
        (json!({ "nbf": now() + 600 }), "not valid (`nbf`)"),
        (json!({ "nbf": "now" }), "the claim `nbf` is missing"),
        (json!({ "aud": ["a", "b"] }), "(`aud`) `a`, `b` is not"),
        (json!({ "aud": null }), "the claim `aud` is missing"),
        (
            json!({ "iss": "https://id.example/" }),
            "(`iss`) `https://id.example/` is not `auth.jwt.issuer`",
        ),
        (json!({ "sub": 7 }), "the claim `sub` is missing"),
    ];
    let forged = [
        ("mistyped-secret".into(), "neither a user's token nor"),
        (format!("{valid}.a.b"), "neither a user's token nor"),
        (Key::new("one").sign(json!({})), "signature does not match"),
        (
            Key::new("two").sign(json!({})),
            "no ES256 key with the `kid` `two`",
        ),
        (
            with_header(&valid, json!({ "alg": "HS256" })),
            "(`alg`) `HS256` is not accepted",
        ),
        (
            with_header(&valid, json!({ "alg": "ES256", "crit": ["x"] })),
            "needs an extension",
        ),
    ];
    let signed = changed.map(|(claims, cause)| (key.sign(claims), cause));
    let cases: Vec<_> = signed.into_iter().chain(forged).collect();
    let mut ids = Vec::new();
    for (token, _) in &cases {
        let refused = server.bearer(token).get("/me");
        let message = refused.fails(401, "UNAUTHORIZED");
        assert_eq!(message, "The token is not valid.");
        ids.push(refused.header("x-request-id").unwrap().to_owned());
    }
    let journal = server.wait_for_journal(cases.len());
    server.wait_for_log(ids.last().unwrap());
    let log = server.log();
    for ((token, cause), id) in cases.iter().zip(&ids) {
        let line = log.lines().find(|line| line.contains(id)).unwrap();
        let record = journal.iter().find(|record| record["id"] == *id).unwrap();
        for text in [line.split_once("cause=").unwrap().1, &record.to_string()] {
            assert!(text.contains(cause), "{text}");
            assert!(
                token
                    .split('.')
                    .all(|part| part.len() < 9 || !text.contains(part))
            );
        }
    }
}

#[test]
fn a_value_that_is_long_or_not_plain_is_not_repeated() {
    let (server, key) = serve("");
    let values = ["a\n2027 id=1".into(), "<b>".into(), "a".repeat(121)];
    for value in &values {
        let token = key.sign(json!({ "iss": value }));
        server.bearer(&token).get("/me").fails(401, "UNAUTHORIZED");
    }
    for record in server.wait_for_journal(values.len()) {
        assert_eq!(
            record["comment"],
            "The token was refused: its issuer (`iss`) … is not `auth.jwt.issuer`."
        );
    }
}

#[test]
fn the_journal_names_a_missing_scope_in_the_maps_language() {
    let (server, key) = serve("scopes: [mcp]");
    server.reload_map(&(server.read("routes.yaml") + "\nproject: { language: ru }"));
    server.bearer(&key.sign(json!({}))).get("/me");
    assert_eq!(
        server.wait_for_journal(1)[0]["comment"],
        "Токен отклонён: субъекту `anna` не выдана область доступа `mcp`."
    );
}
