//! What a provider has said about a person.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::auth::claims::proof_of_address;

pub type Claims = Map<String, Value>;

const MAX_CLAIMS_BYTES: usize = 64 << 10;
/// These describe one token, and not the person.
const TOKEN_CLAIMS: [&str; 12] = [
    "at_hash", "aud", "azp", "c_hash", "exp", "iat", "jti", "nbf", "nonce", "rt_hash", "s_hash",
    "sid",
];

/// This is stored with a grant, so its JSON is part of the state's format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub(super) issuer: String,
    pub(super) client_id: String,
    pub(super) claims: PersonClaims,
    pub(super) refresh_token: Option<String>,
}

/// No claim is in both parts. They are kept apart because a renewal may bring no ID token, and a
/// claim that has left the userinfo must not come back from the old one.
#[derive(Clone, Serialize, Deserialize)]
pub struct PersonClaims {
    pub id_token: Claims,
    userinfo: Claims,
}

impl PersonClaims {
    /// The userinfo wins where both have a claim. The error is for the log.
    pub fn new(mut id_token: Claims, userinfo: Option<Claims>) -> Result<Self, String> {
        if let Some(userinfo) = &userinfo
            && userinfo.get("sub") != id_token.get("sub")
        {
            return Err("the userinfo has another `sub` than the ID token".into());
        }
        let mut userinfo = userinfo.unwrap_or_default();
        userinfo.retain(|name, _| name != "sub" && name != "iss");
        for claims in [&mut id_token, &mut userinfo] {
            claims.retain(|name, value| !value.is_null() && !TOKEN_CLAIMS.contains(&name.as_str()));
        }
        // One document's word that an address is verified says nothing about the other's address.
        let addresses: Vec<_> = (id_token.keys().chain(userinfo.keys()))
            .filter_map(|name| Some((name.clone(), proof_of_address(name)?)))
            .collect();
        for (address, verified) in &addresses {
            // Some providers sign `true`, and send the string "true" in the userinfo.
            let has_better_flag = (userinfo.get(verified))
                .is_some_and(|flag| flag != "true" || !id_token.contains_key(verified));
            let says_more = userinfo
                .get(address)
                .is_some_and(|value| id_token.get(address) != Some(value) || has_better_flag);
            let unused = if says_more {
                &mut id_token
            } else {
                &mut userinfo
            };
            unused.swap_remove(address);
            unused.swap_remove(verified);
        }
        id_token.retain(|name, _| !userinfo.contains_key(name));
        let claims = Self { id_token, userinfo };
        if Value::Object(claims.merged()).to_string().len() > MAX_CLAIMS_BYTES {
            return Err(format!(
                "the person's claims are larger than {MAX_CLAIMS_BYTES} bytes"
            ));
        }
        Ok(claims)
    }

    pub fn merged(&self) -> Claims {
        let mut claims = self.id_token.clone();
        claims.extend(self.userinfo.clone());
        claims
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Person, PersonClaims};

    fn merged(id_token: &Value, userinfo: &Value) -> Value {
        let claims = |value: &Value| value.as_object().cloned();
        let claims = PersonClaims::new(claims(id_token).unwrap(), claims(userinfo));
        claims.unwrap().merged().into()
    }

    #[test]
    fn an_address_and_its_verification_come_from_one_document() {
        let verified = json!({"email": "a", "email_verified": true});
        let denied = json!({"email": "a", "email_verified": false});
        let same = json!({"email": "a"});
        let other = json!({"email": "b"});
        let flag = json!({"email_verified": true});
        let as_text = json!({"email": "a", "email_verified": "true"});
        for (id_token, userinfo, expected) in [
            (&verified, &as_text, &verified),
            (&denied, &as_text, &denied),
            (&other, &as_text, &as_text),
            (&verified, &other, &other),
            (&verified, &same, &verified),
            (&verified, &denied, &denied),
            (&other, &verified, &verified),
            (&other, &flag, &other),
            (&flag, &other, &other),
        ] {
            assert_eq!(merged(id_token, userinfo), *expected);
        }
    }

    #[test]
    fn the_claims_of_one_token_are_dropped() {
        let id_token = json!({"iss": "a", "sub": "7", "nonce": "n", "exp": 1, "team": "x"});
        let userinfo = json!({"iss": "b", "sub": "7", "aud": "c", "team": null});
        let expected = json!({"iss": "a", "sub": "7", "team": "x"});
        assert_eq!(merged(&id_token, &userinfo), expected);
    }

    #[test]
    fn a_person_of_state_format_7_can_be_read() {
        let stored = r#"{"issuer":"https://id.example","client_id":"gw",
            "claims":{"id_token":{"sub":"7"},"userinfo":{"groups":["a"]}},
            "refresh_token":"r"}"#;
        let person: Person = serde_json::from_str(stored).unwrap();
        let claims = Value::from(person.claims.merged());
        assert_eq!(claims, json!({"sub": "7", "groups": ["a"]}));
        assert_eq!(person.refresh_token.as_deref(), Some("r"));
    }
}
