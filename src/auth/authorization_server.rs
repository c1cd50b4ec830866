//! The gateway's own authorization server, as `auth.sign_in` configures it.

use std::sync::Arc;
use std::time::Duration;

use super::AuthState;
use super::grant_cache::{GrantCache, Revision};
use super::provider::Provider;
use crate::diagnostic::Report;
use crate::plan::{OAuthEndpoint, Plan, SignIn, issuer_url};
use crate::sources::{Binding, Environment};

pub struct AuthorizationServer {
    /// The gateway's public address, with no slash at its end.
    pub issuer: String,
    /// The path of that address.
    path: String,
    /// The public address of the MCP endpoint. Every grant is for this resource.
    pub resource: String,
    pub token_lifetime: Duration,
    pub grant_lifetime: Duration,
    pub refresh_grace: Duration,
    pub accepts_client_documents: bool,
    /// If this is set, people sign in there, and not with a password.
    pub provider: Option<Provider>,
    pub(super) grants: Arc<GrantCache>,
    pub(super) revision: Revision,
}

impl AuthorizationServer {
    /// Expands the settings' variables. Returns `None`, and reports why, if a setting is unusable.
    pub fn bind(
        sign_in: &SignIn,
        plan: &Plan,
        state: &AuthState,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Option<Self> {
        let mut binding = Binding {
            name: "auth.sign_in",
            environment,
            report,
        };
        let url = issuer_url(&binding.expand_non_empty(&sign_in.url)?);
        let url = binding.usable(sign_in.url.span, url.map_err(String::from))?;
        let issuer = url.as_str().trim_end_matches('/').to_owned();
        let endpoint = plan.endpoint.map_or("", |id| &plan.route(id).path);
        let callback = format!("{issuer}{}", OAuthEndpoint::Callback.path());
        let provider = match &sign_in.provider {
            Some(provider) => Some(Provider::bind(
                provider,
                &callback,
                &state.discovery,
                &mut binding,
            )?),
            None => None,
        };
        Some(Self {
            resource: format!("{issuer}{}{endpoint}", plan.base_path),
            issuer,
            path: url.path().trim_end_matches('/').into(),
            token_lifetime: sign_in.token_lifetime,
            grant_lifetime: sign_in.grant_lifetime,
            refresh_grace: sign_in.refresh_grace,
            accepts_client_documents: sign_in.client_documents,
            provider,
            grants: state.grants.clone(),
            revision: Revision::next(),
        })
    }

    /// Returns the public address of one of the gateway's paths.
    pub fn url_of(&self, path: &str) -> String {
        format!("{}{path}", self.issuer)
    }

    /// RFC 8414 puts the metadata of an issuer that has a path at that path, below the well-known
    /// one.
    pub fn endpoint_at(&self, path: &str) -> Option<OAuthEndpoint> {
        OAuthEndpoint::ALL
            .into_iter()
            .find(|endpoint| match path.strip_prefix(endpoint.path()) {
                Some("") => true,
                Some(rest) => *endpoint == OAuthEndpoint::Metadata && rest == self.path,
                None => false,
            })
    }

    /// Makes a grant that this replica has revoked stop working here at once.
    pub async fn forget_grants(&self) {
        self.grants.invalidate().await;
    }
}
