//! `auth.jwt`: the gateway as an OAuth resource server.

mod keys;

pub use keys::{Keys, KeysLocation};

use std::sync::Arc;

use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Map, Value, json};
use url::Url;

use super::AuthState;
use crate::call::Failure;
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Caller, Jwt, KeySet, Plan, Setting, is_loopback, service_url};
use crate::sources::{Binding, variable};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may run ahead, in seconds. Expiry gets no such grace.
const CLOCK_SKEW: u64 = 5;

pub struct Issuer {
    name: String,
    audience: String,
    groups_claim: String,
    keys: Arc<Keys>,
}

impl Issuer {
    pub fn bind(jwt: &Jwt, state: &AuthState, report: &mut Report) -> Option<Self> {
        let mut binding = Binding {
            name: "auth.jwt",
            report,
        };
        let mut text = |setting: &Spanned<Setting>| {
            let text = binding.expanded(setting, setting.expand(variable))?;
            binding.usable(
                setting.span,
                Some(text)
                    .filter(|text| !text.is_empty())
                    .ok_or("this is empty".into()),
            )
        };
        let (name, audience, keys_at) =
            (text(&jwt.issuer), text(&jwt.audience), text(&jwt.keys_at)?);
        let groups_claim = jwt
            .groups_claim
            .as_ref()
            .map_or(Some("groups".into()), text)?;
        let location = match &jwt.keys {
            KeySet::File(folder) => KeysLocation::File(folder.join(keys_at)),
            KeySet::Url => {
                let is_safe = service_url(&keys_at)
                    .is_ok_and(|url| url.scheme() == "https" || is_loopback(url.authority()));
                let url = is_safe
                    .then_some(keys_at)
                    .ok_or("`jwks_url` must be an https URL, or one on loopback".into());
                KeysLocation::Url(binding.usable(jwt.keys_at.span, url)?)
            }
        };
        Some(Self {
            name: name?,
            audience: audience?,
            groups_claim,
            keys: state.keys(location),
        })
    }

    /// Nothing for a token that is not this issuer's, for this gateway, and good now.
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
        (
            validation.validate_nbf,
            validation.leeway,
            validation.reject_tokens_expiring_in_less_than,
        ) = (true, CLOCK_SKEW, CLOCK_SKEW);
        let keys = self.keys.matching(&header).await?;
        let verified = keys.iter().find_map(|key| {
            jsonwebtoken::decode::<Map<String, Value>>(token, key, &validation).ok()
        });
        Ok(verified.and_then(|token| self.caller_from_claims(token.claims, plan)))
    }

    fn caller_from_claims(&self, mut claims: Map<String, Value>, plan: &Plan) -> Option<Caller> {
        claims.retain(|_, value| !value.is_null());
        let subject = claims
            .get("sub")?
            .as_str()
            .filter(|subject| !subject.is_empty())?;
        let nested_groups = || {
            let (first, rest) = self.groups_claim.split_once('.')?;
            rest.split('.')
                .try_fold(claims.get(first)?, |value, key| value.get(key))
        };
        let names: Vec<_> = match claims.get(&self.groups_claim).or_else(nested_groups) {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            Some(Value::String(names)) => names.split(' ').collect(),
            _ => Vec::new(),
        };
        plan.token_holder(&format!("jwt:{subject}"), names.into_iter(), claims.clone())
    }

    /// Where a challenge sends a client, if the audience is a URL to build that from.
    pub fn metadata_url(&self) -> Option<Url> {
        let mut url = service_url(&self.audience).ok()?;
        url.set_path(&format!(
            "{METADATA_PATH}{}",
            url.path().trim_end_matches('/')
        ));
        Some(url)
    }

    /// The protected resource's metadata (RFC 9728), if this is one of its paths.
    pub fn metadata_at(&self, path: &str) -> Option<Value> {
        let rest = path.strip_prefix(METADATA_PATH)?.trim_end_matches('/');
        let is_metadata_path = rest.is_empty()
            || self
                .metadata_url()
                .is_some_and(|url| url.path() == path.trim_end_matches('/'));
        is_metadata_path.then(|| json!({ "resource": self.audience, "authorization_servers": [self.name], "bearer_methods_supported": ["header"] }))
    }
}
