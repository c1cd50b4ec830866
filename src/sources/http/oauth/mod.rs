//! Sends a service's requests with an OAuth access token, and gets a new token when a call needs
//! one.
//!
//! `grant` keeps the token that the calls of one process share. `renewal` replaces it, under a
//! `lease` that all replicas respect, with what the token `endpoint` issues.

mod backoff;
mod endpoint;
mod grant;
mod lease;
mod refusal;
mod renewal;
mod settings;

use std::sync::Arc;

use http::StatusCode;
use http::header::AUTHORIZATION;
use percent_encoding::percent_decode_str;
use url::form_urlencoded::byte_serialize;

use self::grant::Grant;
pub use self::grant::Grants;
pub use self::lease::{GrantRecord, GrantStore};
use self::renewal::Renewer;
pub use self::settings::Settings;
use super::access_token::AccessToken;
use super::{Answer, Request, Service, Terms};
use crate::call::Failure;
use crate::plan::{Deadline, Digest, digest};

/// The `oauth` of one service.
pub struct OAuth {
    /// Is the same only for equal settings.
    pub(super) fingerprint: Digest,
    query_param: Option<String>,
    secrets: Vec<String>,
    grant: Arc<Grant>,
    renewer: Arc<Renewer>,
}

impl Service {
    /// Sends nothing yet. Services that differ in their callers' secrets share no token.
    pub fn with_oauth(mut self, settings: &Settings, grants: &Grants) -> Result<Self, String> {
        if settings.query_param.is_none() && self.headers.contains_key(AUTHORIZATION) {
            return Err(
                "`oauth` needs `Authorization` for its token, but that header, or a user and a password, \
                 has a value too"
                    .into(),
            );
        }
        let identity = self.secrets_id.as_ref().map_or(&[][..], |id| id);
        let renewer = Renewer::new(settings, identity, grants.store())?;
        let grant_id = settings.fingerprint(identity);
        let sent_as = settings.query_param.as_deref().unwrap_or_default();
        self.oauth = Some(Box::new(OAuth {
            fingerprint: digest([&grant_id, sent_as.as_bytes()].concat()),
            query_param: settings.query_param.clone(),
            secrets: settings.secrets(),
            grant: grants.get(grant_id),
            renewer: Arc::new(renewer),
        }));
        Ok(self)
    }
}

impl OAuth {
    /// Sends the request, and sends it once more if the service refused its token.
    pub(super) async fn send(
        &self,
        service: &Service,
        request: &Request,
        terms: Terms<'_>,
    ) -> Result<Answer, Failure> {
        let answer = service.send_once(request, terms).await?;
        let Some(token) = &answer.token else {
            return Ok(answer);
        };
        if answer.status != StatusCode::UNAUTHORIZED {
            return Ok(answer);
        }
        let will_be_replaced = self.grant.refuse(token);
        if !will_be_replaced || (terms.writes && !refusal::blames_the_token(&answer)) {
            return Ok(answer);
        }
        let mut sent_again = service.send_once(request, terms).await;
        match &mut sent_again {
            Ok(answer) if answer.status != StatusCode::UNAUTHORIZED => {
                self.grant.note_that_renewal_helped()
            }
            Err(Failure::NoAccessToken { was_refused, .. }) => *was_refused = true,
            _ => {}
        }
        sent_again
    }

    /// Returns the token to send the request with, unless it has credentials of its own.
    pub(super) async fn token_for(
        &self,
        request: &Request,
        deadline: Deadline,
    ) -> Result<Option<Arc<AccessToken>>, Failure> {
        if self.has_own_credentials(request) {
            return Ok(None);
        }
        let token = self.grant.token(&self.renewer, deadline).await;
        token.map(Some).map_err(|cause| Failure::NoAccessToken {
            source: self.renewer.source.clone(),
            was_refused: false,
            cause,
        })
    }

    /// Shows where the request would have its token, for a dry run.
    pub(super) fn with_placeholder(&self, request: &Request) -> Request {
        if self.has_own_credentials(request) {
            return request.clone();
        }
        self.with_token(request, "***")
    }

    /// Removes each parameter that has the name of the token. Neither an argument nor a URL that the
    /// service gives may bring another token.
    pub(super) fn remove_token(&self, request: &mut Request) {
        if let Some(name) = &self.query_param {
            let pairs = request.query.split('&');
            let others = pairs.filter(|pair| !pair.is_empty() && !is_named(pair, name));
            request.query = others.collect::<Vec<_>>().join("&");
        }
    }

    /// The values to redact: the configured secrets, and the tokens that calls have lately sent.
    pub(super) fn secrets(&self) -> Vec<String> {
        [self.secrets.clone(), self.grant.recent_tokens()].concat()
    }

    /// A route's own `Authorization` replaces the token, as it replaces a source's header.
    fn has_own_credentials(&self, request: &Request) -> bool {
        let mut names = request.headers.iter().map(|(name, _)| name);
        self.query_param.is_none() && names.any(|name| AUTHORIZATION == name.as_str())
    }

    pub(super) fn with_token(&self, request: &Request, token: &str) -> Request {
        let mut request = request.clone();
        match &self.query_param {
            Some(name) => {
                self.remove_token(&mut request);
                let separator = if request.query.is_empty() { "" } else { "&" };
                request.query.extend([separator, name, "="]);
                request.query.extend(byte_serialize(token.as_bytes()));
            }
            None => {
                let header = (AUTHORIZATION.to_string(), format!("Bearer {token}"));
                request.headers.push(header);
            }
        }
        request
    }
}

/// Some servers ignore the case of a name, and read `name[…]` as a part of `name`.
fn is_named(pair: &str, name: &str) -> bool {
    let decoded = percent_decode_str(pair).decode_utf8_lossy();
    let key = decoded.split(['=', '[']).next().unwrap_or_default();
    key.trim().eq_ignore_ascii_case(name)
}
