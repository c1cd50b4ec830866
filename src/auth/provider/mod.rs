//! Signs a person in at the company's identity provider, by OpenID Connect's authorization code
//! flow.
//!
//! Nothing about a sign-in is kept here. The caller stores the `Challenge` and the `Person`, and
//! checks `state`.

mod claims;
mod discovery;
mod http;
mod person;
mod sign_in;
mod tokens;

use std::sync::Arc;

use openidconnect::{ClientId, ClientSecret, IssuerUrl, RedirectUrl};
use serde::{Deserialize, Serialize};

use self::discovery::DiscoveryCache;
pub use self::discovery::LatestDiscovery;
use self::http::Outage;
pub use self::person::Person;
use super::claims::ClaimRules;
use crate::call::Failure;
use crate::plan::{self, Caller, IssuerKind, Plan, issuer_url};
use crate::sources::Binding;

const SOURCE_NAME: &str = "auth.sign_in.provider";

pub struct Provider {
    issuer: IssuerUrl,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,
    callback: RedirectUrl,
    scopes: Option<Vec<String>>,
    /// An empty value is not sent, but still replaces the gateway's own.
    params: Vec<(String, String)>,
    rules: ClaimRules,
    discovery: Arc<DiscoveryCache>,
}

/// The secrets that tie the provider's answer to one sign-in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Challenge {
    nonce: String,
    verifier: String,
}

pub enum ProviderError {
    /// The text is for the log, and has no secret.
    Refused(String),
    Unavailable(Failure),
}

impl Provider {
    /// Expands the settings' variables. Returns `None`, and reports why, if a setting is unusable.
    /// The provider is not contacted, so the gateway starts even while it is down.
    pub fn bind(
        provider: &plan::Provider,
        callback: &str,
        discovery: &LatestDiscovery,
        binding: &mut Binding,
    ) -> Option<Self> {
        let issuer = binding.expand_non_empty(&provider.issuer).and_then(|text| {
            // The text is kept as it is written, because issuers are compared letter by letter.
            let issuer = issuer_url(&text).map_err(String::from);
            let issuer =
                issuer.and_then(|_| IssuerUrl::new(text).map_err(|error| error.to_string()));
            binding.usable(provider.issuer.span, issuer)
        });
        let client_id = binding.expand_non_empty(&provider.client_id);
        let client_secret = match &provider.client_secret {
            Some(secret) => binding.expand(secret).map(|text| text.text()),
            None => Some(String::new()),
        };
        let callback = RedirectUrl::new(callback.into()).map_err(|error| error.to_string());
        let callback = binding.usable(provider.issuer.span, callback);
        let rules = ClaimRules::bind(&provider.claims, IssuerKind::Provider, binding);
        let params: Vec<_> = (provider.params.iter())
            .map(|(name, value)| Some((name.clone(), binding.expand(value)?.text().trim().into())))
            .collect();
        let issuer = issuer?;
        Some(Self {
            discovery: discovery.of(&issuer),
            issuer,
            client_id: ClientId::new(client_id?),
            client_secret: Some(client_secret?)
                .filter(|secret| !secret.is_empty())
                .map(ClientSecret::new),
            callback: callback?,
            scopes: provider.scopes.clone(),
            params: params.into_iter().collect::<Option<_>>()?,
            rules: rules?,
        })
    }

    /// Returns who the person is under this plan. Returns `None` if they signed in with another
    /// issuer or client id, where the same `sub` may be someone else.
    pub fn caller(&self, person: &Person, plan: &Plan) -> Option<Caller> {
        if !self.has_signed_in(person) {
            return None;
        }
        self.rules.caller(person.claims.merged(), plan)
    }

    /// Returns what an operator may want to know about a sign-in. It has no claim's value.
    pub fn remarks(&self, person: &Person, plan: &Plan) -> Vec<String> {
        let mut remarks = self.rules.mismatches(&person.claims.merged(), plan);
        if self.renews() && person.refresh_token.is_none() {
            let remark = "the provider gave no refresh token, so it will not be asked about this person again";
            remarks.push(remark.into());
        }
        remarks
    }

    fn has_signed_in(&self, person: &Person) -> bool {
        person.issuer == *self.issuer && person.client_id == *self.client_id
    }
}

fn unavailable(cause: String) -> Failure {
    Failure::SourceUnavailable {
        source: SOURCE_NAME.into(),
        cause,
    }
}

impl From<Outage> for Failure {
    fn from(Outage(cause): Outage) -> Self {
        unavailable(cause)
    }
}

impl From<Outage> for ProviderError {
    fn from(outage: Outage) -> Self {
        Self::Unavailable(outage.into())
    }
}
