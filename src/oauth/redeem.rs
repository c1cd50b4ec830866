//! Exchanges an authorization code for a grant, once.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::error::{ClientError, Error};
use super::parameters::Parameters;
use super::revoke::{self, Reason};
use super::sign_in::{ClientRequest, SignIn, Step};
use super::{clients, journal};
use crate::auth::Grants;
use crate::call::Failure;
use crate::pipeline::Context;
use crate::plan::{CONSOLE_CLIENT_ID, digest};
use crate::store::{Grant, GrantTokens, Redemption, micros, now, random_text};

/// The console gets one token for a working day, and cannot refresh it.
const CONSOLE_LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
const MAX_GRANTS_OF_ONE_CALLER: usize = 100;
const UNKNOWN_CODE: &str = "the code is unknown, expired or spent";

pub async fn exchange(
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
    // The client must get its tokens now, and the next sign-in tries again.
    let _ = end_surplus_grants(cx, grants, &grant.caller).await;
    Ok((grant, tokens))
}

/// If the person has too many grants, ends those that were unused for the longest time.
async fn end_surplus_grants(
    cx: &Context<'_>,
    grants: Grants<'_>,
    name: &str,
) -> Result<(), Failure> {
    let mut all = grants.store.grants(Some(name)).await?;
    all.sort_by_key(|grant| Reverse(grant.last_used.unwrap_or(grant.created)));
    for grant in all.iter().skip(MAX_GRANTS_OF_ONE_CALLER) {
        revoke::end(cx, grants, grant, Reason::TooMany).await?;
    }
    Ok(())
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
) -> Result<Error, Failure> {
    let grant = grants.store.grant_of_code(redemption).await?;
    Ok(match grant.filter(|grant| grant.client_id == client_id) {
        Some(grant) => revoke::refuse(cx, grants, &grant, Reason::CodeReused).await,
        None => ClientError::invalid_grant(UNKNOWN_CODE).into(),
    })
}

/// Checks that the grant gives something today, and names its caller in the log.
pub async fn check_caller(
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
