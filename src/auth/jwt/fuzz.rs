//! The part of the fuzz target `sign_in` that reads JWTs, keys and claims.

use std::sync::Arc;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use super::signature::PublicKey;
use super::token::SignedToken;
use crate::auth::claim_path;

/// Checks that only a token with the key's own signature and algorithm is accepted. The input is
/// tried as a token, as a key, and as a header, claims and a claim's path with `|` between them.
pub fn token(input: &[u8]) -> bool {
    let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let own = json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(pair.public_key()) });
    let key = Arc::new(PublicKey::from_jwk(&own).unwrap());
    let accept = |token: &[u8], key: &Arc<PublicKey>| {
        let token = SignedToken::parse(token).ok()?;
        let keys = Vec::from_iter(token.may_be_signed_by(key).then_some(key));
        token.verify(&keys).ok()
    };
    let sign = |header: &[u8], claims: &[u8]| {
        let message = format!("{}.{}", BASE64.encode(header), BASE64.encode(claims));
        format!("{message}.{}", BASE64.encode(pair.sign(message.as_bytes())))
    };
    assert_eq!(accept(input, &key), None);

    if let Ok(jwk) = serde_json::from_slice::<Value>(input)
        && let Some(other) = PublicKey::from_jwk(&jwk)
    {
        // The token is valid, so only the check of its signature can refuse it.
        let token = sign(br#"{"alg":"EdDSA"}"#, b"{}");
        assert!(accept(token.as_bytes(), &key).is_some());
        if accept(token.as_bytes(), &Arc::new(other)).is_some() {
            assert_eq!(jwk["x"], own["x"]);
        }
        return true;
    }

    let [header, claims, path] = Vec::from_iter(input.splitn(3, |byte| *byte == b'|'))[..] else {
        return SignedToken::parse(input).is_ok();
    };
    let token = sign(header, claims);
    let Some(mut accepted) = accept(token.as_bytes(), &key) else {
        return false;
    };
    if let Ok(Value::Object(header)) = serde_json::from_slice(header) {
        assert!(header["alg"] == "EdDSA" || header["alg"] == "Ed25519");
    }
    assert_eq!(serde_json::from_slice(claims).ok(), Some(accepted.clone()));
    let path = String::from_utf8_lossy(path);
    let found = claim_path::find(&accepted, &path).map(|claim| claim.value.clone());
    assert_eq!(claim_path::remove(&mut accepted, &path), found);
    true
}
