//! Verifies JWTs as `auth.jwt` configures it, which makes the gateway an OAuth resource server.

mod keys;

pub use keys::KeysCache;

use std::sync::Arc;

use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Map, Value, json};
use url::Url;

use self::keys::{IssuerKeys, KeysLocation};
use super::ClaimRules;
use crate::call::{Failure, items};
use crate::diagnostic::Report;
use crate::plan::{Caller, CredentialKind, Jwt, KeySet, Plan, is_secure, service_url};
use crate::sources::{Binding, Environment};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may run ahead, in seconds. An expired token gets no extra time.
const CLOCK_SKEW: u64 = 5;

/// The authorization server whose JWTs the gateway accepts.
pub struct Issuer {
    name: String,
    audience: String,
    rules: ClaimRules,
    keys: Arc<IssuerKeys>,
}

impl Issuer {
    /// Expands the settings' variables. Returns `None`, and reports why, if a setting is unusable.
    pub fn bind(
        jwt: &Jwt,
        keys_cache: &KeysCache,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Option<Self> {
        let mut binding = Binding {
            name: "auth.jwt",
            environment,
            report,
        };
        // These are unwrapped last, so that problems in the other settings are reported too.
        let name = binding.expand_non_empty(&jwt.issuer);
        let audience = binding.expand_non_empty(&jwt.audience);
        let rules = ClaimRules::bind(&jwt.claims, &mut binding);
        let keys_location = binding.expand_non_empty(&jwt.keys_location)?;
        let location = match &jwt.keys {
            KeySet::File(folder) => KeysLocation::File(folder.join(keys_location)),
            KeySet::Url => {
                let is_safe = service_url(&keys_location).is_ok_and(|url| is_secure(&url));
                let url = if is_safe {
                    Ok(keys_location)
                } else {
                    Err("`jwks_url` must be an https URL, or one on loopback".into())
                };
                KeysLocation::Url(binding.usable(jwt.keys_location.span, url)?)
            }
        };
        Some(Self {
            name: name?,
            audience: audience?,
            rules: rules?,
            keys: keys_cache.get(location),
        })
    }

    /// Returns the token's caller. Returns `None` unless this issuer signed the token for this
    /// gateway and the token is valid now.
    pub async fn caller(&self, token: &[u8], plan: &Plan) -> Result<Option<Caller>, Failure> {
        let header = jsonwebtoken::decode_header(token)
            .ok()
            .filter(|header| header.alg.family() != AlgorithmFamily::Hmac);
        let Some(header) = header else {
            return Ok(None);
        };
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.name]);
        validation.set_audience(&[&self.audience]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW;
        validation.reject_tokens_expiring_in_less_than = CLOCK_SKEW;
        let keys = self.keys.matching(&header).await?;
        let verified = keys.iter().find_map(|key| {
            jsonwebtoken::decode::<Map<String, Value>>(token, key, &validation).ok()
        });
        Ok(verified.and_then(|token| self.caller_from_claims(token.claims, plan)))
    }

    /// Returns the caller of a token that was verified earlier, and may have expired since. Returns
    /// `None` if the map now has another issuer or audience.
    pub fn caller_from_stored(&self, claims: &Map<String, Value>, plan: &Plan) -> Option<Caller> {
        let names = |claim: &str, wanted: &str| {
            claims
                .get(claim)
                .is_some_and(|values| items(values).iter().any(|value| value == wanted))
        };
        let is_ours = names("iss", &self.name) && names("aud", &self.audience);
        self.caller_from_claims(claims.clone(), plan)
            .filter(|_| is_ours)
    }

    fn caller_from_claims(&self, claims: Map<String, Value>, plan: &Plan) -> Option<Caller> {
        let mut caller = self.rules.caller(claims, plan)?;
        caller.rights.read_only |= plan.jwt.as_ref()?.read_only;
        caller.credential = CredentialKind::Jwt { client: None };
        Some(caller)
    }

    /// Returns the URL that a `WWW-Authenticate` challenge sends a client to. It is built from the
    /// audience, so it is `None` if the audience is not a URL.
    pub fn metadata_url(&self) -> Option<Url> {
        let mut url = service_url(&self.audience).ok()?;
        url.set_path(&format!(
            "{METADATA_PATH}{}",
            url.path().trim_end_matches('/')
        ));
        Some(url)
    }

    /// Returns the protected resource metadata (RFC 9728), if it is served at `path`.
    pub fn metadata_at(&self, path: &str) -> Option<Value> {
        let rest = path.strip_prefix(METADATA_PATH)?.trim_end_matches('/');
        let is_metadata_path = rest.is_empty()
            || self
                .metadata_url()
                .is_some_and(|url| url.path() == path.trim_end_matches('/'));
        is_metadata_path.then(|| {
            json!({
                "resource": self.audience,
                "authorization_servers": [self.name],
                "bearer_methods_supported": ["header"],
            })
        })
    }
}
