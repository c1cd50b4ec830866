//! The token endpoint, which exchanges a code or a refresh token for new tokens.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;

use super::error::{ClientError, Error};
use super::parameters::Parameters;
use super::revoke::{self, Reason};
use super::sign_in::{ClientRequest, SignIn, Step};
use super::{Body, Response, client_auth, clients, journal};
use crate::auth::{Grants, Identity, READ, WRITE};
use crate::pipeline::Context;
use crate::plan::{CONSOLE_CLIENT_ID, digest};
use crate::store::{Grant, GrantTokens, Redemption, micros, now, random_text};

/// The console gets one token for a working day, and cannot refresh it.
const CONSOLE_LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
const UNKNOWN_CODE: &str = "the code is unknown, expired or spent";

pub async fn serve(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    parameters: &Parameters,
) -> Result<Response, Error> {
    let grant_type = parameters.require("grant_type", "send a form with `grant_type`")?;
    if !matches!(grant_type, "authorization_code" | "refresh_token") {
        let problem = "`grant_type` must be authorization_code or refresh_token";
        return Err(ClientError::new("unsupported_grant_type", problem).into());
    }
    let client_id = client_auth::authenticate(cx, grants, parameters).await?;
    parameters.check_resource(grants.server)?;
    let (grant, tokens) = match grant_type {
        "refresh_token" => refresh(cx, grants, &client_id, parameters).await?,
        _ => redeem(cx, grants, &client_id, parameters).await?,
    };
    let mut answer = json!({
        "access_token": tokens.access,
        "token_type": "Bearer",
        "expires_in": (tokens.access_expires - now() + 500_000).max(1_000_000) / 1_000_000,
        "scope": if grant.is_read_only() { READ.into() } else { format!("{READ} {WRITE}") },
    });
    if let Some(refresh) = tokens.refresh {
        answer["refresh_token"] = refresh.into();
    }
    Ok(Response::new(200, Body::Json(answer)))
}

async fn redeem(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    client_id: &str,
    parameters: &Parameters,
) -> Result<(Grant, GrantTokens), Error> {
    let Grants { server, store, .. } = grants;
    let redemption = Redemption {
        code: parameters.require("code", "`code` is missing")?,
        verifier: parameters.get("code_verifier").unwrap_or_default(),
    };
    let Some(SignIn {
        request,
        step: Step::Redemption { signer, read_only },
        ..
    }) = store.sign_in_with_code(redemption.code).await?
    else {
        return Err(refuse_spent_code(cx, grants, client_id, &redemption).await?);
    };
    check_redemption(&request, client_id, &redemption, parameters)?;

    let (token_lifetime, lifetime) = match request.can_refresh {
        _ if client_id == CONSOLE_CLIENT_ID => (CONSOLE_LIFETIME, CONSOLE_LIFETIME),
        true => (server.token_lifetime, server.grant_lifetime),
        false => (server.token_lifetime, server.token_lifetime),
    };
    let created = now();
    let mut grant = Grant {
        id: random_text::<6>(),
        caller: signer.name,
        client_id: request.client_id,
        client_name: request.client_name,
        redirect_uri: request.reply_to.redirect_uri,
        resource: request.resource,
        read_only: read_only.into(),
        created,
        expires: created + micros(lifetime.min(server.grant_lifetime)),
        last_used: None,
        identity: String::new(),
    };
    grants.set_identity(&mut grant, &signer.identity).await?;
    check_caller(cx, grants, &grant).await?;
    clients::keep_for(grants, &grant).await?;
    let expires = grant.expires.min(created + micros(token_lifetime));
    let tokens = GrantTokens::first(expires, request.can_refresh);
    let record = journal::new_grant(cx, &grant);
    if !store
        .add_grant(&grant, &redemption, &tokens, record)
        .await?
    {
        return Err(refuse_spent_code(cx, grants, client_id, &redemption).await?);
    }
    Ok((grant, tokens))
}

/// Checks that whoever brings the code is the one who asked for it.
fn check_redemption(
    request: &ClientRequest,
    client_id: &str,
    redemption: &Redemption,
    parameters: &Parameters,
) -> Result<(), ClientError> {
    let verifier = redemption.verifier;
    let problem = if request.client_id != client_id {
        UNKNOWN_CODE
    } else if !(43..=128).contains(&verifier.len())
        || BASE64_URL_SAFE_NO_PAD.encode(digest(verifier)) != request.code_challenge
    {
        "`code_verifier` is wrong or missing"
    } else if parameters
        .get("redirect_uri")
        .is_some_and(|uri| uri != request.reply_to.redirect_uri)
    {
        "`redirect_uri` is not the one that the code was sent to"
    } else {
        return Ok(());
    };
    Err(ClientError::invalid_grant(problem))
}

/// If two requests could both spend a code, one of them is a thief's, so its grant ends.
async fn refuse_spent_code(
    cx: &Context<'_>,
    grants: Grants<'_>,
    client_id: &str,
    redemption: &Redemption<'_>,
) -> Result<Error, Error> {
    let grant = grants.store.grant_of_code(redemption).await?;
    if let Some(grant) = grant.filter(|grant| grant.client_id == client_id) {
        revoke::end(cx, grants, &grant, Reason::CodeReused).await?;
    }
    Ok(ClientError::invalid_grant(UNKNOWN_CODE).into())
}

async fn refresh(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    client_id: &str,
    parameters: &Parameters,
) -> Result<(Grant, GrantTokens), Error> {
    let token = parameters.require("refresh_token", "`refresh_token` is missing")?;
    let found = grants.store.grant_of_refresh_token(token).await?;
    let (mut grant, is_current) = found
        .filter(|(grant, _)| grant.client_id == client_id)
        .ok_or(ClientError::invalid_grant(
            "the refresh token is unknown, or its grant has ended",
        ))?;
    if is_current {
        check_caller(cx, grants, &grant).await?;
        ask_provider(cx, grants, &mut grant).await?;
        let expires = now() + micros(grants.server.token_lifetime);
        let tokens = GrantTokens::after(token, expires.min(grants.end_of(&grant)));
        if grants.store.rotate_tokens(&grant, token, &tokens).await? {
            return Ok((grant, tokens));
        }
    }
    // Either the client or a thief has used this token before, and nobody can tell which.
    revoke::end(cx, grants, &grant, Reason::RefreshTokenReused).await?;
    Err(
        ClientError::invalid_grant("the refresh token was used before, so its grant has ended")
            .into(),
    )
}

/// Gives the grant what the provider says about its person today, or ends it.
async fn ask_provider(
    cx: &Context<'_>,
    grants: Grants<'_>,
    grant: &mut Grant,
) -> Result<(), Error> {
    let (Some(provider), Some(Identity::Provider(mut person))) =
        (&grants.server.provider, grants.identity(grant).await?)
    else {
        return Ok(());
    };
    let has_access = provider.renew(&mut person).await?;
    let identity = Identity::Provider(person);
    if has_access && grants.person(&grant.caller, &identity).await?.is_some() {
        return Ok(grants.set_identity(grant, &identity).await?);
    }
    revoke::end(cx, grants, grant, Reason::EndedByProvider).await?;
    Err(ClientError::invalid_grant("the identity provider no longer vouches for the person").into())
}

async fn check_caller(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    grant: &Grant,
) -> Result<(), Error> {
    let caller = grants
        .caller(grant)
        .await?
        .ok_or(ClientError::invalid_grant(
            "the grant has expired, or the person must sign in again",
        ))?;
    cx.record.caller = Some(Arc::new(caller));
    Ok(())
}
