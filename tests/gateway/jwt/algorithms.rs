//! The signature algorithms, and the keys that each may use.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{
    self as aws, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair, RsaEncoding,
    RsaKeyPair, RsaPublicKeyComponents,
};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{claims, project};
use crate::support::Server;

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn serve(keys: &[Value]) -> Server {
    let key_set = json!({ "keys": keys }).to_string();
    let project = project("jwks_file: keys.json");
    project.with("keys.json", key_set).serve()
}

fn status(server: &Server, algorithm: &str, sign: impl Fn(&[u8]) -> Vec<u8>) -> u16 {
    let [header, payload] =
        [json!({ "alg": algorithm }), claims(json!({}))].map(|part| encode(part.to_string()));
    let message = format!("{header}.{payload}");
    let token = format!("{message}.{}", encode(sign(message.as_bytes())));
    server.bearer(&token).get("/me").status
}

fn ecdsa(key: &EcdsaKeyPair) -> impl Fn(&[u8]) -> Vec<u8> {
    |message| (key.sign(&SystemRandom::new(), message).unwrap().as_ref()).to_vec()
}

fn coordinates(key: &EcdsaKeyPair) -> (&[u8], &[u8]) {
    let point = &key.public_key().as_ref()[1..];
    point.split_at(point.len() / 2)
}

fn ec_jwk(curve: &str, (x, y): (&[u8], &[u8])) -> Value {
    json!({ "kty": "EC", "crv": curve, "x": encode(x), "y": encode(y) })
}

#[test]
fn each_curve_signs_under_its_own_algorithm_only() {
    let curves: [(_, _, &EcdsaSigningAlgorithm); 4] = [
        ("ES256", "P-256", &aws::ECDSA_P256_SHA256_FIXED_SIGNING),
        ("ES384", "P-384", &aws::ECDSA_P384_SHA384_FIXED_SIGNING),
        ("ES512", "P-521", &aws::ECDSA_P521_SHA512_FIXED_SIGNING),
        (
            "ES256K",
            "secp256k1",
            &aws::ECDSA_P256K1_SHA256_FIXED_SIGNING,
        ),
    ];
    let generate = |signing| EcdsaKeyPair::generate(signing).unwrap();
    let keys = curves.map(|(name, curve, signing)| (name, curve, signing, generate(signing)));
    let jwks = (keys.each_ref()).map(|(_, curve, _, key)| ec_jwk(curve, coordinates(key)));
    let server = serve(&jwks);
    for (own, _, signing, key) in &keys {
        assert_eq!(status(&server, own, ecdsa(&generate(signing))), 401);
        for (claimed, ..) in curves {
            let expected = if claimed == *own { 200 } else { 401 };
            assert_eq!(status(&server, claimed, ecdsa(key)), expected, "{own}");
        }
    }
}

#[test]
fn a_coordinate_may_lack_its_leading_zero() {
    let generate = || EcdsaKeyPair::generate(&aws::ECDSA_P521_SHA512_FIXED_SIGNING).unwrap();
    let key = std::iter::repeat_with(generate)
        .find(|key| coordinates(key).0[0] == 0)
        .unwrap();
    let (x, y) = coordinates(&key);
    let server = serve(&[ec_jwk("P-521", (&x[1..], y))]);
    assert_eq!(status(&server, "ES512", ecdsa(&key)), 200);
}

#[test]
fn ed25519_has_two_names_in_a_token_and_in_a_key() {
    let names = ["EdDSA", "Ed25519"];
    let generate = || Ed25519KeyPair::generate().unwrap();
    let keys = names.map(|name| (name, generate()));
    let server = serve(&keys.each_ref().map(|(name, key)| {
        json!({ "kty": "OKP", "crv": "Ed25519", "alg": name, "x": encode(key.public_key()) })
    }));
    let status = |name, key: &Ed25519KeyPair| {
        status(&server, name, |message| key.sign(message).as_ref().to_vec())
    };
    for name in names {
        let statuses = [&keys[0].1, &keys[1].1, &generate()].map(|key| status(name, key));
        assert_eq!(statuses, [200, 200, 401], "{name}");
    }
}

#[test]
fn an_rsa_key_checks_what_its_alg_and_use_allow() {
    let paddings: [(_, &dyn RsaEncoding); 6] = [
        ("RS256", &aws::RSA_PKCS1_SHA256),
        ("RS384", &aws::RSA_PKCS1_SHA384),
        ("RS512", &aws::RSA_PKCS1_SHA512),
        ("PS256", &aws::RSA_PSS_SHA256),
        ("PS384", &aws::RSA_PSS_SHA384),
        ("PS512", &aws::RSA_PSS_SHA512),
    ];
    let key = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
    let RsaPublicKeyComponents::<Vec<u8>> { n, e } = key.public_key().into();
    let with_sign_byte = encode([&[0], &n[..]].concat());
    for (member, value, expected) in [
        ("use", "sig", [200; 6]),
        ("n", &with_sign_byte, [200; 6]),
        ("alg", "PS256", [401, 401, 401, 200, 401, 401]),
        ("use", "enc", [401; 6]),
    ] {
        let mut jwk = json!({ "kty": "RSA", "n": encode(&n), "e": encode(&e) });
        jwk[member] = value.into();
        // A token that fits no key would wait for the keys to be read again.
        let other = json!({ "kty": "RSA", "n": encode([255; 256]), "e": encode(&e) });
        let server = serve(&[other, jwk]);
        let statuses = paddings.map(|(name, padding)| {
            status(&server, name, |message| {
                let mut signature = vec![0; key.public_modulus_len()];
                key.sign(padding, &SystemRandom::new(), message, &mut signature)
                    .unwrap();
                signature
            })
        });
        assert_eq!(statuses, expected, "{member}");
    }
}
