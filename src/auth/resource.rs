//! The gateway as a protected resource (RFC 9728): what it tells a client that needs a token.

use serde_json::{Value, json};
use url::Url;

use super::{AuthorizationServer, Issuer};
use crate::diagnostic::Report;
use crate::plan::{Jwt, Plan, READ_SCOPE, WRITE_SCOPE, resource_url, service_url};
use crate::sources::{Binding, Environment};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub struct ProtectedResource {
    metadata: Value,
    /// This is `None` if the resource's identifier is not a URL.
    metadata_url: Option<Url>,
    /// The scopes that a JWT needs, separated by spaces.
    required_scopes: String,
}

impl ProtectedResource {
    /// Returns `None` if the map has no authorization server, or if a setting is unusable.
    pub fn bind(
        plan: &Plan,
        issuer: Option<&Issuer>,
        sign_in: Option<&AuthorizationServer>,
        environment: &mut Environment,
        report: &mut Report,
    ) -> Option<Self> {
        let mut binding = Binding {
            name: "auth.jwt",
            environment,
            report,
        };
        let own = sign_in.map(|server| server.resource.as_str());
        let identifier = match plan.jwt.as_ref().zip(issuer) {
            Some((jwt, issuer)) => identifier(jwt, &issuer.audience, own, &mut binding)?,
            None => own?.into(),
        };
        // Clients take the first server.
        let own_server = sign_in.map(|server| &server.issuer);
        let servers: Vec<_> = (own_server.into_iter())
            .chain(issuer.map(|issuer| &issuer.name))
            .collect();
        let required = issuer.map_or(&[][..], |issuer| &issuer.scopes);
        let mut scopes = sign_in.map_or_else(Vec::new, |_| vec![READ_SCOPE, WRITE_SCOPE]);
        for scope in required {
            if !scopes.contains(&scope.as_str()) {
                scopes.push(scope);
            }
        }
        let mut metadata = json!({
            "resource": identifier,
            "authorization_servers": servers,
            "bearer_methods_supported": ["header"],
        });
        if !scopes.is_empty() {
            metadata["scopes_supported"] = scopes.into();
        }
        Some(Self {
            metadata,
            metadata_url: metadata_url(&identifier),
            required_scopes: required.join(" "),
        })
    }

    /// Returns the metadata, if it is served at `path`.
    pub fn metadata_at(&self, path: &str) -> Option<&Value> {
        let rest = path.strip_prefix(METADATA_PATH)?.trim_end_matches('/');
        let is_own_path = |url: &Url| url.path() == path.trim_end_matches('/');
        (rest.is_empty() || self.metadata_url.as_ref().is_some_and(is_own_path))
            .then_some(&self.metadata)
    }

    /// Returns the parameters that each `Bearer` challenge has (RFC 6750).
    pub fn challenge_parameters(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let url = self.metadata_url.as_ref().map(Url::as_str);
        let scopes = Some(self.required_scopes.as_str()).filter(|scopes| !scopes.is_empty());
        [("resource_metadata", url), ("scope", scopes)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }
}

/// Chooses the identifier for a map with `auth.jwt`. `own` is the resource of `auth.sign_in`.
fn identifier(
    jwt: &Jwt,
    audience: &str,
    own: Option<&str>,
    binding: &mut Binding,
) -> Option<String> {
    let Some(setting) = &jwt.resource else {
        if own.is_none() {
            jwt.check_audience_as_resource(audience, binding.report);
        }
        return Some(own.unwrap_or(audience).into());
    };
    let text = binding.expand_non_empty(setting)?;
    let written = binding.usable(setting.span, resource_url(&text).map_err(Into::into))?;
    if let Some(own) = own.filter(|own| *own != written) {
        let message = format!("with `auth.sign_in`, clients are told that the resource is `{own}`");
        binding
            .report
            .warning("unusable-resource", setting.span, message)
            .hint("remove `resource`, or make it agree with `sign_in.url`");
    }
    Some(own.unwrap_or(written).into())
}

fn metadata_url(identifier: &str) -> Option<Url> {
    let mut url = service_url(identifier).ok()?;
    let path = format!("{METADATA_PATH}{}", url.path().trim_end_matches('/'));
    url.set_path(&path);
    Some(url)
}
