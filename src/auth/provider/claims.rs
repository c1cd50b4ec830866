//! Reads a person's claims from an ID token and from the userinfo endpoint.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use openidconnect::core::{
    CoreIdToken, CoreIdTokenClaims, CoreIdTokenVerifier, CoreJwsSigningAlgorithm as Algorithm,
};
use openidconnect::{ClaimsVerificationError, Nonce, NonceVerifier, SignatureVerificationError};
use serde_json::{Value, json};

use super::discovery::Discovery;
use super::person::Claims;
use super::{Provider, ProviderError, http};
use crate::call::{abridged, items};

const HEADER: usize = 0;
const PAYLOAD: usize = 1;
/// How far the provider's clock may run ahead, in seconds.
const CLOCK_SKEW: i64 = 60;
/// With HMAC, whoever has the client secret could sign for any person.
const ALGORITHMS: [Algorithm; 9] = [
    Algorithm::RsaSsaPkcs1V15Sha256,
    Algorithm::RsaSsaPkcs1V15Sha384,
    Algorithm::RsaSsaPkcs1V15Sha512,
    Algorithm::RsaSsaPssSha256,
    Algorithm::RsaSsaPssSha384,
    Algorithm::RsaSsaPssSha512,
    Algorithm::EcdsaP256Sha256,
    Algorithm::EcdsaP384Sha384,
    Algorithm::EdDsa,
];

impl Provider {
    /// Verifies the token, and returns its claims as they were sent. Only the token of a renewal
    /// needs no nonce.
    pub(super) async fn id_token_claims(
        &self,
        discovery: &Discovery,
        text: &str,
        nonce: Option<&Nonce>,
    ) -> Result<Claims, ProviderError> {
        use SignatureVerificationError::{CryptoError, NoMatchingKey};

        let refused = |reason: &str| {
            let reason = abridged(reason, 300);
            ProviderError::Refused(format!("the ID token is not valid: {reason}"))
        };
        let token = &text.parse().map_err(|_| refused(&why_unreadable(text)))?;
        let mut verified = self.verify(discovery, token, nonce);
        // A provider may also replace a key without giving it a new id.
        if let Err(ClaimsVerificationError::SignatureVerification(NoMatchingKey | CryptoError(_))) =
            verified
        {
            verified = self.verify(&*self.discovery.read_again().await?, token, nonce);
        }
        verified.map_err(|error| match error {
            ClaimsVerificationError::SignatureVerification(cause) => refused(&cause.to_string()),
            _ => refused(&error.to_string()),
        })?;
        let claims = json_part(text, PAYLOAD).ok_or_else(|| refused("its claims are not JSON"))?;
        self.check_other_claims(&claims).map_err(refused)?;
        Ok(claims)
    }

    /// Checks the signature, `iss`, `aud`, `exp` and `nonce`.
    fn verify(
        &self,
        discovery: &Discovery,
        token: &CoreIdToken,
        nonce: Option<&Nonce>,
    ) -> Result<(), ClaimsVerificationError> {
        let verifier = CoreIdTokenVerifier::new_public_client(
            self.client_id.clone(),
            self.issuer.clone(),
            discovery.keys.clone(),
        )
        .set_allowed_algs(ALGORITHMS)
        // `azp` decides about a token that has other audiences too.
        .set_other_audience_verifier_fn(|_| true);
        let check_nonce = |sent: Option<&Nonce>| nonce.map_or(Ok(()), |nonce| nonce.verify(sent));
        token.claims(&verifier, check_nonce).map(drop)
    }

    /// Checks what `openidconnect` leaves to its user.
    fn check_other_claims(&self, claims: &Claims) -> Result<(), &'static str> {
        let claim = |name: &str| claims.get(name).unwrap_or(&Value::Null);
        let is_ours = |client: &Value| client == self.client_id.as_str();
        let is_for_us = match claim("azp") {
            Value::Null => items(claim("aud")).iter().all(is_ours),
            party => is_ours(party),
        };
        if !is_for_us {
            return Err("it names another client, and its `azp` is not `client_id`");
        }
        if claim("sub").as_str().is_none_or(str::is_empty) {
            return Err("its `sub` is empty");
        }
        let latest = (Timestamp::now().as_second() + CLOCK_SKEW) as f64;
        if claim("nbf").as_f64().is_some_and(|start| start > latest) {
            return Err("its `nbf` is in the future");
        }
        Ok(())
    }
}

/// Returns `None` if the provider has no userinfo endpoint.
pub async fn userinfo(
    discovery: &Discovery,
    access_token: &str,
) -> Result<Option<Claims>, ProviderError> {
    let Some(url) = &discovery.userinfo_endpoint else {
        return Ok(None);
    };
    let answer = http::get("the userinfo endpoint", url, Some(access_token)).await?;
    let claims = serde_json::from_slice(&answer.body).ok();
    let problem = match claims {
        _ if !answer.status.is_success() => format!("answered {}", answer.status.as_u16()),
        Some(claims) => return Ok(Some(claims)),
        None => "gave no JSON object; turn off signed userinfo for this client".into(),
    };
    Err(ProviderError::Refused(format!(
        "the userinfo endpoint {problem}"
    )))
}

/// The types of `openidconnect` would turn `"true"` into `true`, and drop the claims that they do
/// not know.
fn json_part(token: &str, index: usize) -> Option<Claims> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(index)?);
    serde_json::from_slice(&json.ok()?).ok()
}

/// Names the part of a token that `openidconnect` cannot parse. Its own error would quote the
/// claim's value, and not its name.
fn why_unreadable(token: &str) -> String {
    let (Some(header), Some(claims)) = (json_part(token, HEADER), json_part(token, PAYLOAD)) else {
        return "it is encrypted, or is not a JWT".into();
    };
    if let Some(Value::String(name)) = header.get("alg")
        && !ALGORITHMS.iter().any(|known| json!(known) == *name)
    {
        return format!("its algorithm `{name}` is not supported");
    }
    let required = json!({ "iss": "https://id.example", "sub": "a", "exp": 0, "iat": 0 });
    let mut names = required.as_object().into_iter().flat_map(Claims::keys);
    if let Some(name) = names.find(|name| !claims.contains_key(*name)) {
        return format!("its claim `{name}` is missing");
    }
    for (name, value) in claims {
        let mut sample = required.clone();
        sample[&name] = value;
        if serde_json::from_value::<CoreIdTokenClaims>(sample).is_err() {
            return format!(
                "its claim `{name}` does not have the type that OpenID Connect defines"
            );
        }
    }
    "its header or signature is malformed, or it has a claim twice".into()
}
