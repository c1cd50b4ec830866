//! Verifies JWTs as `auth.jwt` configures it, which makes the gateway an OAuth resource server.

#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod keys;
mod signature;
mod token;

pub use keys::KeysCache;
pub use token::claims_of_accepted;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};

use self::keys::{IssuerKeys, KeysLocation};
use self::token::SignedToken;
use super::claims::{ClaimRules, text};
use crate::call::{Failure, TokenProblem, items};
use crate::diagnostic::Report;
use crate::plan::{Caller, CredentialKind, IssuerKind, Jwt, KeySet, Plan, is_secure, service_url};
use crate::sources::{Binding, Environment};

/// How far the issuer's clock may run ahead, in seconds. An expired token gets no extra time.
const CLOCK_SKEW: u64 = 5;
/// A refusal names only the first of a token's audiences.
const MAX_SHOWN_VALUES: usize = 3;

type Claims = Map<String, Value>;

/// The authorization server whose JWTs the gateway accepts.
pub struct Issuer {
    pub(super) name: String,
    pub(super) audience: String,
    /// A token must have all of these.
    pub(super) scopes: Vec<String>,
    read_only: bool,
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
        let rules = ClaimRules::bind(&jwt.claims, IssuerKind::Jwt, &mut binding);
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
            scopes: jwt.scopes.clone(),
            read_only: jwt.read_only,
            rules: rules?,
            keys: keys_cache.get(location),
        })
    }

    /// Returns the token's caller. It fails unless this issuer signed the token for this gateway,
    /// and the token is valid now.
    pub async fn caller(&self, token: &[u8], plan: &Plan) -> Result<Caller, Failure> {
        let token = SignedToken::parse(token)?;
        let claims = token.verify(&self.keys.matching(&token).await?)?;
        check_lifetime(&claims, Timestamp::now())?;
        Ok(self.caller_from_claims(claims, plan)?)
    }

    /// Returns the caller of a token that was verified earlier, and may have expired since. Returns
    /// `None` if today's map would refuse the token for another reason.
    pub fn caller_from_stored(&self, claims: &Claims, plan: &Plan) -> Option<Caller> {
        self.caller_from_claims(claims.clone(), plan).ok()
    }

    fn caller_from_claims(&self, claims: Claims, plan: &Plan) -> Result<Caller, TokenProblem> {
        check_names(&claims, "iss", &self.name, TokenProblem::Issuer)?;
        check_names(&claims, "aud", &self.audience, TokenProblem::Audience)?;
        let no_subject = || TokenProblem::UnusableClaim("sub");
        let subject = claims.get("sub").and_then(text).ok_or_else(no_subject)?;
        if let Some(missing) = self.scopes.iter().find(|scope| !has_scope(&claims, scope)) {
            return Err(TokenProblem::Scope {
                subject: TokenProblem::shown(subject),
                missing: missing.clone(),
            });
        }
        let client = ["client_id", "azp"]
            .iter()
            .find_map(|name| text(claims.get(*name)?));
        let client = client.map(str::to_owned);
        let mut caller = self.rules.caller(claims, plan).ok_or_else(no_subject)?;
        caller.rights.read_only |= self.read_only;
        caller.credential = CredentialKind::Jwt { client };
        Ok(caller)
    }
}

fn check_lifetime(claims: &Claims, now: Timestamp) -> Result<(), TokenProblem> {
    let now = now.as_second().unsigned_abs();
    let time = |name| match claims.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(value) => match value.as_f64() {
            Some(seconds @ 0.0..) => Ok(Some(seconds.round() as u64)),
            _ => Err(TokenProblem::UnusableClaim(name)),
        },
    };
    let end = time("exp")?.ok_or(TokenProblem::UnusableClaim("exp"))?;
    if end < now {
        return Err(TokenProblem::Expired { seconds: now - end });
    }
    match time("nbf")? {
        Some(start) if start > now + CLOCK_SKEW => Err(TokenProblem::NotYetValid {
            seconds: start - now,
        }),
        _ => Ok(()),
    }
}

/// Checks that the claim is the wanted text, or a list that has it.
fn check_names(
    claims: &Claims,
    claim: &'static str,
    wanted: &str,
    mismatch: fn(String) -> TokenProblem,
) -> Result<(), TokenProblem> {
    let values = claims.get(claim).map_or(&[][..], items);
    let names: Option<Vec<_>> = values.iter().map(Value::as_str).collect();
    match names {
        Some(names) if names.contains(&wanted) => Ok(()),
        Some(names) if !names.is_empty() => {
            let first = names.into_iter().take(MAX_SHOWN_VALUES);
            let shown: Vec<_> = first.map(TokenProblem::shown).collect();
            Err(mismatch(shown.join(", ")))
        }
        _ => Err(TokenProblem::UnusableClaim(claim)),
    }
}

/// RFC 9068 puts the scopes in `scope`, and several providers put them in `scp`.
fn has_scope(claims: &Claims, scope: &str) -> bool {
    let values = ["scope", "scp"].map(|claim| claims.get(claim));
    values.into_iter().flatten().any(|value| match value {
        Value::String(names) => names.split(' ').any(|name| name == scope),
        Value::Array(names) => names.iter().any(|name| name == scope),
        _ => false,
    })
}
