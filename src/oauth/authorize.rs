//! The authorization endpoint, which checks a client's request and begins a sign-in.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::error::{ClientError, Error};
use super::parameters::Parameters;
use super::sign_in::{BrowserCookie, ClientRequest, ReplyAddress, SignIn, Step};
use super::{Response, clients, pages, redirect_uri};
use crate::auth::{AuthorizationServer, Grants};
use crate::plan::{READ_SCOPE, WRITE_SCOPE};
use crate::store::{Client, random_text};

const MAX_STATE_BYTES: usize = 4000;

pub async fn serve(
    grants: Grants<'_>,
    parameters: &Parameters,
    cookies: &str,
) -> Result<Response, Error> {
    let server = grants.server;
    let id = parameters.require("client_id", "`client_id` is missing")?;
    let client = clients::find(grants, id).await?;
    let reply_to = reply_address(&client, parameters)?;
    let code_challenge = check(server, parameters).map_err(|error| {
        let back = reply_to.with(server, "error", error.code);
        Error::Request(error, back)
    })?;
    // Clients also ask for scopes of other servers, such as `openid`. Those are ignored.
    let scopes = parameters.get("scope").unwrap_or_default();
    let asks_for = |scope| scopes.split(' ').any(|asked| asked == scope);
    let request = ClientRequest {
        client_id: client.id,
        client_name: client.name,
        can_refresh: client.can_refresh,
        reply_to,
        resource: server.resource.clone(),
        code_challenge: code_challenge.into(),
        may_write: asks_for(WRITE_SCOPE) || !asks_for(READ_SCOPE),
    };

    let handle = random_text::<32>();
    let (response, step) = match &server.provider {
        Some(provider) => {
            let (address, challenge) = provider.start(&handle).await?;
            (Response::redirect(address), Step::Provider(challenge))
        }
        None => {
            let page = pages::password(grants.plan, &handle, &request, None);
            (page, Step::Password)
        }
    };
    let browser = BrowserCookie::find_or_new(server, cookies);
    SignIn::begin(grants, &handle, &browser, request, step).await?;
    Ok(Response {
        cookie: Some(browser.to_header(server)),
        ..response
    })
}

fn reply_address(client: &Client, parameters: &Parameters) -> Result<ReplyAddress, Error> {
    let is_registered = |asked| {
        let mut all = client.redirect_uris.iter();
        all.any(|registered| redirect_uri::matches(registered, asked))
    };
    let redirect_uri = match (parameters.get("redirect_uri"), &client.redirect_uris[..]) {
        (Some(asked), _) if is_registered(asked) => asked,
        (None, [only]) => only,
        _ => return Err(Error::UnknownRedirect),
    };
    let state = parameters.get("state");
    if state.is_some_and(|state| state.len() > MAX_STATE_BYTES || state.contains(char::is_control))
    {
        let problem = "`state` must be text of up to 4000 bytes";
        return Err(ClientError::invalid_request(problem).into());
    }
    Ok(ReplyAddress {
        redirect_uri: redirect_uri.into(),
        state: state.map(String::from),
    })
}

/// Checks the rest of the request, and returns its PKCE challenge.
fn check<'a>(
    server: &AuthorizationServer,
    parameters: &'a Parameters,
) -> Result<&'a str, ClientError> {
    if parameters.require("response_type", "`response_type` is missing")? != "code" {
        return Err(ClientError::new(
            "unsupported_response_type",
            "`response_type` must be code",
        ));
    }
    if parameters
        .get("response_mode")
        .is_some_and(|mode| mode != "query")
    {
        return Err(ClientError::invalid_request(
            "`response_mode` must be query",
        ));
    }
    parameters.check_resource(server)?;
    let is_digest = |text: &&str| {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text);
        bytes.is_ok_and(|bytes| bytes.len() == 32)
    };
    let challenge = parameters.get("code_challenge").filter(is_digest);
    challenge
        .filter(|_| parameters.get("code_challenge_method") == Some("S256"))
        .ok_or(ClientError::invalid_request(
            "PKCE is required: send `code_challenge` with `code_challenge_method` S256",
        ))
}
