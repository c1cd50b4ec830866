//! How the gateway gets access tokens for an HTTP service.

use super::{Method, Setting, may_be_credential_name};
use crate::diagnostic::Spanned;

/// A source's `oauth` section.
#[derive(Clone, PartialEq)]
pub struct OAuth {
    pub token_url: Spanned<Setting>,
    /// The method of the token request, which is GET or POST.
    pub method: Method,
    pub client_id: Spanned<Setting>,
    pub client_secret: Option<Spanned<Setting>>,
    pub client_auth: ClientAuth,
    /// Without one, the grant is that of client credentials.
    pub refresh_token: Option<Spanned<Setting>>,
    pub scopes: Vec<String>,
    /// More fields of the token request, sorted by name.
    pub params: Vec<(String, Spanned<Setting>)>,
    /// The query parameter that carries the access token, in place of `Authorization`.
    pub query_param: Option<String>,
}

impl OAuth {
    /// The settings whose values are secret.
    pub fn credentials(&self) -> impl Iterator<Item = &Spanned<Setting>> {
        let params = self.params.iter();
        let params = params.filter(|(name, _)| may_be_credential_name(name));
        let own = self.client_secret.iter().chain(&self.refresh_token);
        own.chain(params.map(|(_, value)| value))
    }
}

/// Where a token request has the client's id and secret.
#[derive(Clone, Copy, PartialEq)]
pub enum ClientAuth {
    Basic,
    /// Among the other fields. Those of a GET are in its query.
    Body,
}
