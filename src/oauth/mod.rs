//! The gateway as an OAuth authorization server.
//!
//! A client registers, or names its metadata document. It sends a person to `authorize`, who signs
//! in and gives `consent`. The client then exchanges its code at `token`.

mod authorize;
mod client_auth;
mod client_metadata;
mod clients;
mod consent;
mod error;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod identify;
mod journal;
mod metadata;
mod pages;
mod parameters;
mod redeem;
mod redirect_uri;
mod refresh;
mod revoke;
mod sign_in;
mod token;

pub use pages::CONTENT_SECURITY_POLICY;

use std::time::Duration;

use serde_json::Value;

use self::error::Error;
use self::parameters::Parameters;
use crate::auth::Grants;
use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::{OAuthEndpoint, Rate, caller_key};

/// The most bytes in a request's query or body, and in a client's metadata document.
pub const MAX_REQUEST_BYTES: usize = 16 << 10;
/// How often one address may make the gateway store or fetch something without signing in.
const RATE_OF_ONE_ADDRESS: Rate = Rate {
    calls: 300,
    per: Duration::from_secs(60),
};

/// The parts of an HTTP request that the endpoints read.
pub struct Request<'a> {
    /// The query of a GET, or the body of a POST.
    pub content: &'a [u8],
    /// All of the `Cookie` headers, as one.
    pub cookies: &'a str,
    /// False if a page of another origin sent the request.
    pub is_same_origin: bool,
}

pub struct Response {
    pub status: u16,
    pub body: Body,
    /// The value of a `Set-Cookie` header.
    pub cookie: Option<String>,
}

pub enum Body {
    Json(Value),
    Page(String),
    /// The address that the browser goes to next.
    Redirect(String),
}

impl Response {
    fn new(status: u16, body: Body) -> Self {
        Self {
            status,
            body,
            cookie: None,
        }
    }

    /// After a 307, the browser would send the form with its password to the new address too.
    fn redirect(address: String) -> Self {
        Self::new(303, Body::Redirect(address))
    }
}

pub async fn serve(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    endpoint: OAuthEndpoint,
    request: Result<Request<'_>, Failure>,
) -> Response {
    let result = match request {
        Ok(request) => dispatch(cx, grants, endpoint, &request).await,
        Err(failure) => Err(failure.into()),
    };
    result.unwrap_or_else(|error| {
        error.record(&mut cx.record);
        if endpoint.is_page() {
            pages::error(grants.plan, &error)
        } else {
            error.to_json()
        }
    })
}

async fn dispatch(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    endpoint: OAuthEndpoint,
    request: &Request<'_>,
) -> Result<Response, Error> {
    if matches!(endpoint, OAuthEndpoint::Register | OAuthEndpoint::Authorize) {
        let counter = format!("sign-in {}", caller_key(None, cx.record.address));
        cx.snapshot
            .state
            .counters
            .charge_rate(counter, RATE_OF_ONE_ADDRESS)?;
    }
    if matches!(endpoint, OAuthEndpoint::Password | OAuthEndpoint::Consent)
        && !request.is_same_origin
    {
        return Err(Failure::ForeignOrigin.into());
    }
    let parameters = || Parameters::parse(request.content);
    let cookies = request.cookies;
    match endpoint {
        OAuthEndpoint::Metadata => Ok(metadata::serve(grants.server)),
        OAuthEndpoint::Register => clients::register(grants, request.content).await,
        OAuthEndpoint::Authorize => authorize::serve(grants, &parameters()?, cookies).await,
        OAuthEndpoint::Password => identify::by_password(cx, grants, &parameters()?, cookies).await,
        OAuthEndpoint::Callback => identify::by_provider(cx, grants, &parameters()?, cookies).await,
        OAuthEndpoint::Consent => consent::decide(grants, &parameters()?, cookies).await,
        OAuthEndpoint::Token => token::serve(cx, grants, &parameters()?).await,
        OAuthEndpoint::Revoke => revoke::serve(cx, grants, &parameters()?).await,
    }
}
