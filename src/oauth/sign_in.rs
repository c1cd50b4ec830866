//! A sign-in, from a client's request up to its authorization code.
//!
//! It is stored under a random handle, which its pages carry. A cookie ties it to the browser that
//! began it, so a handle that leaks, or that a stranger sends as a link, is of no use.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::error::Error;
use crate::auth::{AuthorizationServer, Challenge, Grants, Identity};
use crate::store::{micros, now, random_text, stored_digest};

const LIFETIME: Duration = Duration::from_secs(15 * 60);
const CODE_LIFETIME: Duration = Duration::from_secs(5 * 60);

#[derive(Serialize, Deserialize)]
pub struct SignIn {
    /// The digest of the browser's cookie.
    browser: String,
    ends: i64,
    pub request: ClientRequest,
    pub step: Step,
}

/// What the client has asked for.
#[derive(Serialize, Deserialize)]
pub struct ClientRequest {
    pub client_id: String,
    pub client_name: String,
    pub can_refresh: bool,
    pub reply_to: ReplyAddress,
    pub resource: String,
    pub code_challenge: String,
    pub may_write: bool,
}

/// Where the answer to a client's request goes.
#[derive(Serialize, Deserialize)]
pub struct ReplyAddress {
    pub redirect_uri: String,
    pub state: Option<String>,
}

/// What the sign-in waits for.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Password,
    Provider(Challenge),
    Consent(Signer),
    /// The client's request for tokens.
    Redemption {
        signer: Signer,
        read_only: bool,
    },
}

/// The person who has signed in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signer {
    pub name: String,
    pub identity: Identity,
}

/// The cookie that tells one browser from another. It says nothing about who has signed in.
pub struct BrowserCookie(String);

impl SignIn {
    pub async fn begin(
        grants: Grants<'_>,
        handle: &str,
        browser: &BrowserCookie,
        request: ClientRequest,
        step: Step,
    ) -> Result<Self, Error> {
        let sign_in = Self {
            browser: stored_digest(&browser.0),
            ends: now() + micros(LIFETIME),
            request,
            step,
        };
        let store = grants.store;
        store.add_sign_in(handle, &sign_in, sign_in.ends).await?;
        Ok(sign_in)
    }

    /// Returns the sign-in, if this browser began it at this gateway and it has not ended.
    pub async fn resume(grants: Grants<'_>, handle: &str, cookies: &str) -> Result<Self, Error> {
        let browser = BrowserCookie::find(grants.server, cookies).ok_or(Error::NoSignIn)?;
        let found = grants.store.sign_in::<Self>(handle).await?;
        let is_valid = |sign_in: &Self| {
            sign_in.browser == stored_digest(&browser.0)
                && sign_in.request.resource == grants.server.resource
                && now() < sign_in.ends
        };
        found.filter(is_valid).ok_or(Error::NoSignIn)
    }

    pub async fn await_consent(
        &mut self,
        grants: Grants<'_>,
        handle: &str,
        signer: Signer,
    ) -> Result<(), Error> {
        self.step = Step::Consent(signer);
        self.save(grants, handle, None, self.ends).await
    }

    /// Returns the address that gives the client its code. A double click comes here twice, and the
    /// browser follows only the second answer, so a new code replaces one that is not yet spent.
    pub async fn allow(
        mut self,
        grants: Grants<'_>,
        handle: &str,
        signer: Signer,
        read_only: bool,
    ) -> Result<String, Error> {
        let code = random_text::<32>();
        self.step = Step::Redemption { signer, read_only };
        let expires = now() + micros(CODE_LIFETIME);
        self.save(grants, handle, Some(&code), expires).await?;
        Ok(self.request.reply_to.with(grants.server, "code", &code))
    }

    async fn save(
        &self,
        grants: Grants<'_>,
        handle: &str,
        code: Option<&str>,
        expires: i64,
    ) -> Result<(), Error> {
        let is_saved = grants.store.update_sign_in(handle, self, code, expires);
        is_saved.await?.then_some(()).ok_or(Error::NoSignIn)
    }
}

impl ReplyAddress {
    /// Returns the address with this answer. `iss` lets a client of several servers see which one
    /// has answered (RFC 9207).
    pub fn with(&self, server: &AuthorizationServer, name: &str, value: &str) -> String {
        let state = self.state.as_deref().map(|state| ("state", state));
        let answer = [(name, value), ("iss", &server.issuer)];
        let url = Url::parse_with_params(&self.redirect_uri, answer.into_iter().chain(state));
        url.map(String::from).unwrap_or_default()
    }

    pub fn denied(&self, server: &AuthorizationServer) -> String {
        self.with(server, "error", "access_denied")
    }
}

impl BrowserCookie {
    /// A browser keeps its cookie, so that sign-ins in two tabs do not disturb each other.
    pub fn find_or_new(server: &AuthorizationServer, cookies: &str) -> Self {
        Self::find(server, cookies).unwrap_or_else(|| Self(random_text::<32>()))
    }

    fn find(server: &AuthorizationServer, cookies: &str) -> Option<Self> {
        let (name, _) = Self::name_and_flag(server);
        let mut pairs = cookies
            .split(';')
            .filter_map(|pair| pair.trim().split_once('='));
        let (_, value) = pairs.find(|(found, _)| *found == name)?;
        hex::decode_to_slice(value, &mut [0; 32]).ok()?;
        Some(Self(value.into()))
    }

    /// `Lax` lets the cookie come along when the provider sends the person back.
    pub fn to_header(&self, server: &AuthorizationServer) -> String {
        let (name, flag) = Self::name_and_flag(server);
        let seconds = LIFETIME.as_secs();
        format!(
            "{name}={}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{flag}",
            self.0
        )
    }

    /// The prefix keeps a neighbouring host from setting the cookie. It needs HTTPS.
    fn name_and_flag(server: &AuthorizationServer) -> (&'static str, &'static str) {
        if server.issuer.starts_with("https:") {
            ("__Host-routegate-sign-in", "; Secure")
        } else {
            ("routegate-sign-in", "")
        }
    }
}
