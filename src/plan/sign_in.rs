//! The `auth` section: whose JWTs the gateway accepts, and how people sign in to its own
//! authorization server.

use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::{Method, Setting, is_loopback, service_url};
use crate::diagnostic::Spanned;

/// The scopes that a grant can have.
pub const READ_SCOPE: &str = "read";
pub const WRITE_SCOPE: &str = "write";

/// The settings for checking JWTs.
#[derive(Clone)]
pub struct Jwt {
    pub issuer: Spanned<Setting>,
    pub audience: Spanned<Setting>,
    /// The URL under which clients know the gateway. The default is `audience`.
    pub resource: Option<Spanned<Setting>>,
    /// A token must have all of these.
    pub scopes: Vec<String>,
    pub keys: KeySet,
    /// The URL or the path of the key set.
    pub keys_location: Spanned<Setting>,
    pub claims: ClaimMapping,
    pub read_only: bool,
}

/// Where the issuer's keys are read from.
#[derive(Clone)]
pub enum KeySet {
    Url,
    /// The keys are in a file, whose path is relative to this folder.
    File(PathBuf),
}

/// How an issuer's claims become a caller.
#[derive(Clone)]
pub struct ClaimMapping {
    pub user_claim: Option<Spanned<Setting>>,
    pub groups_claim: Option<Spanned<Setting>>,
    /// The map's groups for each of the issuer's names. If this is set, no other name counts.
    pub groups: Option<Vec<(String, Vec<Spanned<String>>)>>,
}

/// The settings of the gateway as an authorization server.
#[derive(Clone)]
pub struct SignIn {
    /// The gateway's public address.
    pub url: Spanned<Setting>,
    /// How long an access token lasts.
    pub token_lifetime: Duration,
    /// How long a client keeps its access after a person has allowed it.
    pub grant_lifetime: Duration,
    /// How long a spent refresh token still gets the answer that it got first.
    pub refresh_grace: Duration,
    /// Whether a client may name its metadata document in place of registering.
    pub client_documents: bool,
    pub provider: Option<Provider>,
}

/// The OpenID Connect provider at which people sign in.
#[derive(Clone)]
pub struct Provider {
    pub issuer: Spanned<Setting>,
    pub client_id: Spanned<Setting>,
    pub client_secret: Option<Spanned<Setting>>,
    pub scopes: Option<Vec<String>>,
    /// More parameters of the authorization request, sorted by name.
    pub params: Vec<(String, Spanned<Setting>)>,
    pub claims: ClaimMapping,
}

/// One of the paths of the authorization server. They are outside `api.base_path`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OAuthEndpoint {
    Metadata,
    Register,
    Authorize,
    Password,
    Callback,
    Consent,
    Token,
    Revoke,
}

impl OAuthEndpoint {
    pub const ALL: [Self; 8] = [
        Self::Metadata,
        Self::Register,
        Self::Authorize,
        Self::Password,
        Self::Callback,
        Self::Consent,
        Self::Token,
        Self::Revoke,
    ];

    pub fn path(self) -> &'static str {
        match self {
            Self::Metadata => "/.well-known/oauth-authorization-server",
            Self::Register => "/oauth/register",
            Self::Authorize => "/oauth/authorize",
            Self::Password => "/oauth/sign-in",
            Self::Callback => "/oauth/callback",
            Self::Consent => "/oauth/consent",
            Self::Token => "/oauth/token",
            Self::Revoke => "/oauth/revoke",
        }
    }

    pub fn method(self) -> Method {
        match self {
            Self::Metadata | Self::Authorize | Self::Callback => Method::Get,
            Self::Register | Self::Password | Self::Consent | Self::Token | Self::Revoke => {
                Method::Post
            }
        }
    }

    /// Whether a person's browser goes there. A client calls the others.
    pub fn is_page(self) -> bool {
        matches!(
            self,
            Self::Authorize | Self::Password | Self::Callback | Self::Consent
        )
    }
}

/// Splits a claim's name or path into its namespace, the objects around it, and last its own name.
/// So `https://app.example/email` and `profile.email` both end with `email`.
pub fn claim_parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', ':', '.'])
}

/// Anyone can type an address at a provider, so it counts only if `NAME_verified` beside it is true.
pub fn is_address_claim(path: &str) -> bool {
    matches!(
        claim_parts(path).next_back(),
        Some("email" | "phone_number")
    )
}

/// Whether nobody on the network can read or change what is sent to this URL.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url.authority()))
}

/// Parses the address of an authorization server (RFC 8414).
pub fn issuer_url(text: &str) -> Result<Url, &'static str> {
    let url = service_url(text)?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err("it must have no user name and no query");
    }
    if !is_secure(&url) {
        return Err("it must be an https URL, or one on loopback");
    }
    Ok(url)
}
