//! The steps of a sign-in at the provider, and its renewal.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openidconnect::core::{self, CoreAuthenticationFlow, CoreErrorResponseType};
use openidconnect::url::form_urlencoded::byte_serialize;
use openidconnect::{
    AuthUrl, AuthorizationCode, CsrfToken, EmptyAdditionalClaims, EndpointNotSet, EndpointSet,
    JsonWebKeySet, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RefreshToken,
    RequestTokenError, Scope, StandardErrorResponse, TokenUrl,
};

use super::claims::userinfo;
use super::discovery::Discovery;
use super::http::{Outage, post_form};
use super::person::PersonClaims;
use super::tokens::Tokens;
use super::{Challenge, Person, Provider, ProviderError, unavailable};
use crate::call::{Failure, abridged, redacted};

/// The scope that asks for a refresh token.
const OFFLINE_ACCESS: &str = "offline_access";
const MAX_REASON_BYTES: usize = 300;

/// `CoreClient`, but with the gateway's own type for the token endpoint's answer.
type Client<HasEndpoint = EndpointSet> = openidconnect::Client<
    EmptyAdditionalClaims,
    core::CoreAuthDisplay,
    core::CoreGenderClaim,
    core::CoreJweContentEncryptionAlgorithm,
    core::CoreJsonWebKey,
    core::CoreAuthPrompt,
    StandardErrorResponse<CoreErrorResponseType>,
    Tokens,
    core::CoreTokenIntrospectionResponse,
    core::CoreRevocableToken,
    core::CoreRevocationErrorResponse,
    HasEndpoint,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasEndpoint,
    EndpointNotSet,
>;

type TokenError = RequestTokenError<Outage, StandardErrorResponse<CoreErrorResponseType>>;

impl Provider {
    /// Returns the URL to send the browser to, and what `finish` needs when it comes back.
    pub async fn start(&self, state: &str) -> Result<(String, Challenge), Failure> {
        let discovery = self.discovery.get().await?;
        let client = self.client(&discovery);
        let state = CsrfToken::new(state.into());
        let (code_challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let mut request = client
            .authorize_url(flow, || state, Nonce::new_random)
            .add_scopes(self.scopes(&discovery))
            .set_pkce_challenge(code_challenge);
        // Without this prompt, OpenID Connect tells a provider to ignore `offline_access`.
        if self.renews() && self.param("prompt").is_none() {
            request = request.add_prompt(core::CoreAuthPrompt::Consent);
        }
        for (name, value) in self.params.iter().filter(|(_, value)| !value.is_empty()) {
            request = request.add_extra_param(name, value);
        }
        let (url, _, nonce) = request.url();
        let challenge = Challenge {
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
        };
        Ok((url.into(), challenge))
    }

    /// Redeems the code of an authorization response. `iss` is that response's parameter.
    pub async fn finish(
        &self,
        challenge: Challenge,
        code: &str,
        iss: Option<&str>,
    ) -> Result<Person, ProviderError> {
        let refused = |reason: &str| ProviderError::Refused(reason.into());
        let discovery = self.discovery.get().await?;
        match iss {
            Some(iss) if iss != *self.issuer => {
                return Err(refused("the response has the `iss` of another provider"));
            }
            None if discovery.sends_issuer => {
                return Err(refused("the response has no `iss`, which is promised"));
            }
            _ => {}
        }
        let tokens = self
            .client(&discovery)
            .exchange_code(AuthorizationCode::new(code.into()))
            .set_pkce_verifier(PkceCodeVerifier::new(challenge.verifier.clone()))
            .request_async(&post_form)
            .await
            .map_err(|error| self.explain(error, &[code, &challenge.verifier]))?;
        let id_token = tokens.id_token.as_deref();
        let id_token = id_token.ok_or_else(|| refused("the token endpoint gave no ID token"))?;
        let nonce = Nonce::new(challenge.nonce);
        let id_claims = self.id_token_claims(&discovery, id_token, Some(&nonce));
        let id_claims = id_claims.await?;
        let userinfo = userinfo(&discovery, tokens.access_token().secret()).await?;
        let refresh_token = tokens.refresh_token().filter(|_| self.renews());
        Ok(Person {
            issuer: self.issuer.to_string(),
            client_id: self.client_id.to_string(),
            claims: PersonClaims::new(id_claims, userinfo).map_err(ProviderError::Refused)?,
            refresh_token: refresh_token.map(|token| token.secret().clone()),
        })
    }

    /// Asks the provider again, if the person has a refresh token. Returns `false` if the provider
    /// has ended their access. Store `person` even after a failure, because the old refresh token
    /// may be spent.
    pub async fn renew(&self, person: &mut Person) -> Result<bool, Failure> {
        // One provider must never get the refresh token of another.
        if !self.has_signed_in(person) {
            return Ok(false);
        }
        let Some(sent) = person.refresh_token.clone() else {
            return Ok(true);
        };
        let discovery = self.discovery.get().await?;
        let answer = self
            .client(&discovery)
            .exchange_refresh_token(&RefreshToken::new(sent.clone()))
            .request_async(&post_form)
            .await;
        let tokens = match answer {
            Ok(tokens) => tokens,
            Err(RequestTokenError::ServerResponse(response))
                if *response.error() == CoreErrorResponseType::InvalidGrant =>
            {
                return Ok(false);
            }
            Err(error) => return Err(self.explain(error, &[&sent]).into_failure()),
        };
        if let Some(rotated) = tokens.refresh_token() {
            person.refresh_token = Some(rotated.secret().clone());
        }
        let claims = self.renewed_claims(&discovery, &tokens, person).await;
        person.claims = claims.map_err(ProviderError::into_failure)?;
        Ok(true)
    }

    async fn renewed_claims(
        &self,
        discovery: &Discovery,
        tokens: &Tokens,
        person: &Person,
    ) -> Result<PersonClaims, ProviderError> {
        let old_claims = &person.claims.id_token;
        let id_claims = match &tokens.id_token {
            Some(token) => self.id_token_claims(discovery, token, None).await?,
            None => old_claims.clone(),
        };
        if id_claims.get("sub") != old_claims.get("sub") {
            let reason = "the new ID token has another `sub`";
            return Err(ProviderError::Refused(reason.into()));
        }
        let userinfo = userinfo(discovery, tokens.access_token().secret()).await?;
        PersonClaims::new(id_claims, userinfo).map_err(ProviderError::Refused)
    }

    /// The client needs no keys, because `id_token_claims` makes its own verifier.
    fn client(&self, discovery: &Discovery) -> Client {
        let keys = JsonWebKeySet::default();
        let client =
            Client::<EndpointNotSet>::new(self.client_id.clone(), self.issuer.clone(), keys)
                .set_auth_uri(AuthUrl::from_url(discovery.authorization_endpoint.clone()))
                .set_token_uri(TokenUrl::from_url(discovery.token_endpoint.clone()))
                .set_redirect_uri(self.callback.clone())
                .set_auth_type(discovery.client_authentication.clone());
        match &self.client_secret {
            Some(secret) => client.set_client_secret(secret.clone()),
            None => client,
        }
    }

    /// Returns the scopes besides `openid`, which the client adds.
    fn scopes(&self, discovery: &Discovery) -> Vec<Scope> {
        let names = match &self.scopes {
            Some(names) => names.iter().map(String::as_str).collect(),
            None if discovery.has_groups_scope => vec!["email", "profile", "groups"],
            None => vec!["email", "profile"],
        };
        let names = names.into_iter().filter(|name| *name != "openid");
        names.map(|name| Scope::new(name.into())).collect()
    }

    /// Whether the map asks for a refresh token, in OpenID Connect's way or in Google's.
    pub(super) fn renews(&self) -> bool {
        let mut scopes = self.scopes.iter().flatten();
        scopes.any(|scope| scope == OFFLINE_ACCESS) || self.param("access_type") == Some("offline")
    }

    fn param(&self, wanted: &str) -> Option<&str> {
        let found = self.params.iter().find(|(name, _)| name == wanted);
        found.map(|(_, value)| value.as_str())
    }

    /// Quotes only the fields of an error, because the rest of an answer could hold tokens. `sent`
    /// has the secrets of this one request.
    fn explain(&self, error: TokenError, sent: &[&str]) -> ProviderError {
        let reason = match error {
            RequestTokenError::Request(outage) => return outage.into(),
            RequestTokenError::ServerResponse(response) => response.to_string(),
            RequestTokenError::Parse(error, _) if error.path().iter().next().is_none() => {
                "its answer is not a JSON object with `access_token` or `error`".into()
            }
            RequestTokenError::Parse(error, _) => {
                format!("its answer cannot be read at `{}`", error.path())
            }
            RequestTokenError::Other(reason) => reason,
        };
        let mut secrets: Vec<_> = sent.iter().map(|&secret| secret.to_owned()).collect();
        if let Some(secret) = &self.client_secret {
            let pair = [&*self.client_id, secret.secret()]
                .map(|part| byte_serialize(part.as_bytes()).collect::<String>());
            let basic = BASE64_STANDARD.encode(pair.join(":"));
            secrets.extend([secret.secret().clone(), basic]);
        }
        let reason = redacted(&abridged(&reason, MAX_REASON_BYTES), &secrets);
        ProviderError::Refused(format!("the token endpoint gave no tokens: {reason}"))
    }
}

impl ProviderError {
    /// An answer that cannot be used does not say that a person's access has ended. The cause may
    /// be a wrong client secret, so the grant stays.
    fn into_failure(self) -> Failure {
        match self {
            Self::Refused(cause) => unavailable(cause),
            Self::Unavailable(failure) => failure,
        }
    }
}
