//! Exchanges a refresh token for new tokens, once.
//!
//! A client whose token expires during parallel calls sends one refresh for each. So the answer to
//! a refresh is held for a moment, and each copy that arrives before it leaves gets it too. After
//! that the client has its new token, and whoever sends the old one ends the grant.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::sleep;

use super::error::{ClientError, Error};
use super::redeem::check_caller;
use super::revoke::{self, Reason};
use crate::auth::{Grants, Identity};
use crate::call::Failure;
use crate::pipeline::Context;
use crate::runtime::Snapshot;
use crate::store::{Grant, GrantRow, GrantTokens, micros, now};

const HOLD: Duration = Duration::from_millis(500);
/// Only one request asks the provider, which may rotate its own token. This outlasts its timeouts.
const LEASE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A grant ends if its client has not refreshed for this long after its access token expired.
const MAX_IDLE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

enum Attempt {
    Made,
    /// Another request has the lease.
    Busy,
    EndedByProvider,
}

pub async fn exchange(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    client_id: &str,
    token: &str,
) -> Result<(Grant, GrantTokens), Error> {
    let arrived = now();
    loop {
        let found = grants.store.grant_of_refresh_token(token).await?;
        let row = found.filter(|row| row.grant.client_id == client_id).ok_or(
            ClientError::invalid_grant("the refresh token is unknown, or its grant has ended"),
        )?;
        if !row.has_refresh_token(token) {
            return answer(cx, grants, row, token, arrived).await;
        }
        if row.access_expires + micros(MAX_IDLE) < now() {
            return Err(revoke::refuse(cx, grants, &row.grant, Reason::Idle).await);
        }
        if arrived + micros(LEASE) < now() {
            return Err(Failure::Overloaded.into());
        }
        check_caller(cx, grants, &row.grant).await?;
        match attempt(cx.snapshot, &row.grant, token).await? {
            Attempt::Made => {}
            Attempt::Busy => sleep(POLL_INTERVAL).await,
            Attempt::EndedByProvider => {
                return Err(revoke::refuse(cx, grants, &row.grant, Reason::EndedByProvider).await);
            }
        }
    }
}

/// Answers a request whose token is spent, by this request or by another.
async fn answer(
    cx: &Context<'_>,
    grants: Grants<'_>,
    row: GrantRow,
    token: &str,
    arrived: i64,
) -> Result<(Grant, GrantTokens), Error> {
    let tokens = grants.store.tokens_after(&row, token).await?;
    let Some(tokens) = tokens.filter(|_| arrived < row.answered) else {
        return Err(revoke::refuse(cx, grants, &row.grant, Reason::RefreshTokenReused).await);
    };
    let rest = u64::try_from(row.answered - now()).unwrap_or_default();
    sleep(Duration::from_micros(rest).min(HOLD)).await;
    Ok((row.grant, tokens))
}

/// Goes on if the client leaves, because the provider may already have spent its own token.
async fn attempt(snapshot: &Arc<Snapshot>, grant: &Grant, token: &str) -> Result<Attempt, Failure> {
    let (client, _while_waiting) = oneshot::channel::<()>();
    let (own, id, token) = (snapshot.clone(), grant.id.clone(), token.to_owned());
    let task = snapshot.state.detach(async move {
        let grants = own.grants().ok_or(Failure::NoRoute)?;
        let Grants { server, store, .. } = grants;
        if !store.lease_refresh(&id, &token, LEASE).await? {
            return Ok(Attempt::Busy);
        }
        // The last holder of the lease may have stored another identity.
        let Some(mut grant) = store.grant(&id).await? else {
            return Ok(Attempt::Busy);
        };
        let is_vouched_for = ask_provider(grants, &mut grant).await;
        if matches!(is_vouched_for, Ok(true)) && !client.is_closed() {
            let answered = now() + micros(HOLD);
            let expires = grants
                .end_of(&grant)
                .min(answered + micros(server.token_lifetime));
            store
                .complete_refresh(&grant, &token, answered, expires)
                .await?;
        } else {
            store.release_refresh(&grant, &token).await?;
        }
        Ok(match is_vouched_for? {
            true => Attempt::Made,
            false => Attempt::EndedByProvider,
        })
    });
    task.await.map_err(Failure::internal)?
}

/// Gives the grant what the provider says about its person today. The grant must be stored even
/// after a failure, because it may have the provider's next token.
async fn ask_provider(grants: Grants<'_>, grant: &mut Grant) -> Result<bool, Failure> {
    let (Some(provider), Some(Identity::Provider(mut person))) =
        (&grants.server.provider, grants.identity(grant).await?)
    else {
        return Ok(true);
    };
    let is_renewed = provider.renew(&mut person).await;
    let identity = Identity::Provider(person);
    grants.set_identity(grant, &identity).await?;
    Ok(is_renewed? && grants.person(&grant.caller, &identity).await?.is_some())
}
