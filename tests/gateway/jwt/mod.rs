//! Tests tokens from an OAuth issuer.

mod algorithms;
mod claims;
mod discovery;
mod refusals;
mod users;

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::support::{Mock, Project, Server, eventually, probe_with_official_clients, respond};

pub const AUDIENCE: &str = "https://gw.example/api/mcp";

pub struct Key(&'static str, EcdsaKeyPair);

impl Key {
    pub fn new(id: &'static str) -> Self {
        Self(
            id,
            EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap(),
        )
    }

    pub fn key_set(&self) -> String {
        let [x, y] = [1..33, 33..65]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(&self.1.public_key().as_ref()[part]));
        let shared =
            json!({ "kty": "oct", "kid": "shared", "k": BASE64_URL_SAFE_NO_PAD.encode([7; 32]) });
        json!({ "keys": [{ "kty": "new" }, shared, { "kty": "EC", "crv": "P-256", "kid": self.0, "x": x, "y": y }] })
            .to_string()
    }

    pub fn sign(&self, changes: Value) -> String {
        self.sign_exactly(&claims(changes))
    }

    pub fn sign_exactly(&self, claims: &Value) -> String {
        let header = Header {
            kid: Some(self.0.into()),
            ..Header::new(Algorithm::ES256)
        };
        let key = EncodingKey::from_ec_der(self.1.to_pkcs8v1().unwrap().as_ref());
        jsonwebtoken::encode(&header, claims, &key).unwrap()
    }
}

fn now() -> u64 {
    jsonwebtoken::get_current_timestamp()
}

/// Returns valid claims with these changes. A null removes a claim.
fn claims(changes: Value) -> Value {
    let groups = ["NATIVE_MCP_CLIENT", "SALES", "unheard of"];
    let claims = json!({ "iss": "https://id.example", "aud": AUDIENCE, "sub": "anna", "exp": now() + 600, "groups": groups, "region": "EU" });
    changed(claims, &changes)
}

/// Returns the object with these members added or replaced. A null removes a member.
pub fn changed(mut object: Value, changes: &Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

fn project(keys: &str) -> Project {
    Project::new(&format!(
        "
version: 1
mcp: {{ enabled: true, read_only: false }}
auth: {{ jwt: {{ issuer: 'https://id.example', audience: '{AUDIENCE}', read_only: true, {keys} }} }}
groups: {{ SALES: {{}}, OPS: {{ profiles: admin }} }}
users: {{ anna: {{ groups: OPS }}, eva@shop.example: {{ groups: SALES, attrs: {{ region: US }} }} }}
routes:
  GET /me: {{ groups: SALES, params: {{ region: {{ from: caller.region }} }}, respond: {{ text: '{{{{ caller.name }}}} {{{{ args.region }}}}' }} }}
  GET /who: {{ groups: AUTHENTICATED, respond: {{ json: '{{{{ caller }}}}' }} }}
  POST /me: {{ groups: SALES, respond: {{ text: x }} }}"
    ))
}

/// Serves the map with these further settings of `auth.jwt`.
fn serve(settings: &str) -> (Server, Key) {
    let key = Key::new("one");
    let project = project(&format!("jwks_file: keys.json, {settings}"));
    (project.with("keys.json", key.key_set()).serve(), key)
}

fn serve_with_issuer(key: &Key) -> (Server, Mock, Arc<Mutex<String>>) {
    let published = Arc::new(Mutex::new(key.key_set()));
    let key_set = published.clone();
    let issuer = Mock::new(move |_, socket| respond(socket, 200, "", &*key_set.lock().unwrap()));
    (
        project(&format!("jwks_url: 'http://{}/keys'", issuer.address)).serve(),
        issuer,
        published,
    )
}

#[test]
fn only_a_valid_token_of_this_issuer_is_accepted() {
    let key = Key::new("one");
    let server = project("jwks_file: keys.json")
        .with("keys.json", key.key_set())
        .serve();
    let anna = server.bearer(&key.sign(json!({ "name": "root" })));
    assert_eq!(anna.get("/me").text, "jwt:anna EU");
    anna.post("/me", json!({})).fails(403, "READ_ONLY");
    anna.get("/metrics").fails(403, "FORBIDDEN");
    server
        .bearer(&key.sign(json!({ "region": null })))
        .get("/me")
        .fails(403, "FORBIDDEN");
    assert_eq!(
        server
            .bearer(&key.sign(json!({ "groups": "OPS SALES", "aud": ["x", AUDIENCE] })))
            .get("/metrics")
            .status,
        200
    );

    let changed = [
        json!({ "exp": now() - 2 }),
        json!({ "exp": null }),
        json!({ "nbf": now() + 30 }),
        json!({ "iss": "https://other.example" }),
        json!({ "iss": null }),
        json!({ "aud": "https://other.example" }),
        json!({ "aud": [] }),
        json!({ "aud": null }),
        json!({ "sub": null }),
    ];
    let part = |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    let unsigned = format!(
        "{}.{}.",
        part(json!({ "alg": "none", "kid": "one" })),
        part(claims(json!({})))
    );
    let symmetric = |id: &str, secret: &[u8]| {
        let header = Header {
            kid: Some(id.into()),
            ..Header::new(Algorithm::HS256)
        };
        jsonwebtoken::encode(
            &header,
            &claims(json!({})),
            &EncodingKey::from_secret(secret).unwrap(),
        )
        .unwrap()
    };
    let forged = [
        unsigned,
        Key::new("one").sign(json!({})),
        symmetric("one", key.1.public_key().as_ref()),
        symmetric("shared", &[7; 32]),
    ];
    for token in changed
        .map(|changes| key.sign(changes))
        .into_iter()
        .chain(forged)
    {
        let refused = server.bearer(&token).get("/me");
        refused.fails(401, "UNAUTHORIZED");
        assert!(
            refused
                .header("www-authenticate")
                .unwrap()
                .ends_with("error=\"invalid_token\"")
        );
    }
}

#[test]
fn a_rotated_key_replaces_the_old_one() {
    let old = Key::new("old");
    let new = Key::new("new");
    let (server, issuer, published) = serve_with_issuer(&old);
    let status = |key: &Key| server.bearer(&key.sign(json!({}))).get("/me").status;
    assert_eq!([status(&old), status(&old)], [200, 200]);
    assert_eq!(issuer.take().len(), 1);
    *published.lock().unwrap() = new.key_set();
    assert_eq!([status(&new), status(&old)], [200, 401]);
    drop(issuer);
    server
        .reload(|project| project.write("routes.yaml", project.read("routes.yaml") + "\n# edited"));
    assert_eq!(status(&new), 200);
    eventually("the issuer to be missed", || {
        (status(&old) == 503).then_some(())
    });
}

#[test]
fn a_key_set_url_must_use_https() {
    let plain =
        project("jwks_url: 'http://id.example/keys'").run(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(plain.stderr.contains("must be an https URL"));
}

#[test]
#[ignore = "needs the official MCP clients"]
fn the_official_clients_connect_with_an_issuers_token() {
    let key = Key::new("one");
    let (server, _issuer, _) = serve_with_issuer(&key);
    probe_with_official_clients(&server, &key.sign(json!({})), "project_info", &json!({}), 2);
}
