//! Exchanges a refresh token for new tokens, once.
//!
//! A client whose token expires during parallel calls sends one refresh for each. So the answer to
//! a refresh is held for a moment, and each copy that arrives before it leaves gets it too. After
//! that, whoever sends the old token ends the grant. A copy can also cross the answer on its way,
//! and only the map's `refresh_grace` forgives that.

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
/// Only one request asks the provider, which may rotate its own token. This is twice the timeout
/// of that request.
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
    let mut was_unspent = false;
    loop {
        let found = grants.store.grant_of_refresh_token(token).await?;
        let row = found.filter(|row| row.grant.client_id == client_id).ok_or(
            ClientError::invalid_grant("the refresh token is unknown, or its grant has ended"),
        )?;
        let is_in_grace = arrived < row.answered + micros(grants.server.refresh_grace);
        if !row.has_refresh_token(token) {
            let next = grants.store.successor(token, row.answered).await?;
            if row.has_refresh_token(&next) && (was_unspent || is_in_grace) {
                return Ok(answer(grants, row, next).await?);
            }
            return Err(revoke::refuse(cx, grants, &row.grant, Reason::RefreshTokenReused).await);
        }
        // Another rotation would cut off the copies of the last one that are still on their way.
        if is_in_grace && now() < row.access_expires {
            return Ok(answer(grants, row, token.into()).await?);
        }
        was_unspent = true;
        if row.access_expires + micros(MAX_IDLE) < now() {
            return Err(revoke::refuse(cx, grants, &row.grant, Reason::Idle).await);
        }
        if arrived + micros(LEASE) < now() {
            return Err(Failure::Overloaded.into());
        }
        check_caller(cx, grants, &row.grant).await?;
        let attempt = match grants.identity(&row.grant).await? {
            Some(Identity::Provider(_)) => {
                spend_with_provider(cx.snapshot, &row.grant, token).await?
            }
            _ => spend(grants, &row.grant, token)
                .await
                .map(|()| Attempt::Made)?,
        };
        match attempt {
            Attempt::Made => {}
            Attempt::Busy => sleep(POLL_INTERVAL).await,
            Attempt::EndedByProvider => {
                return Err(revoke::refuse(cx, grants, &row.grant, Reason::EndedByProvider).await);
            }
        }
    }
}

/// Returns the tokens of the grant's last refresh, once the time for its answer has come.
async fn answer(
    grants: Grants<'_>,
    row: GrantRow,
    refresh: String,
) -> Result<(Grant, GrantTokens), Failure> {
    let tokens = GrantTokens {
        access: grants.store.access_token_beside(&refresh).await?,
        access_expires: row.access_expires,
        refresh: Some(refresh),
    };
    let rest = u64::try_from(row.answered - now()).unwrap_or_default();
    sleep(Duration::from_micros(rest).min(HOLD)).await;
    Ok((row.grant, tokens))
}

/// Replaces the token, unless another request has done so.
async fn spend(grants: Grants<'_>, grant: &Grant, token: &str) -> Result<(), Failure> {
    let answered = now() + micros(HOLD);
    let expires = grants
        .end_of(grant)
        .min(answered + micros(grants.server.token_lifetime));
    grants
        .store
        .complete_refresh(grant, token, answered, expires)
        .await
}

/// Goes on if the client leaves, because the provider may already have spent its own token.
async fn spend_with_provider(
    snapshot: &Arc<Snapshot>,
    grant: &Grant,
    token: &str,
) -> Result<Attempt, Failure> {
    let (client, _while_waiting) = oneshot::channel::<()>();
    let (own, id, token) = (snapshot.clone(), grant.id.clone(), token.to_owned());
    let task = snapshot.state.detach(async move {
        let grants = own.grants().ok_or(Failure::NoRoute)?;
        let store = grants.store;
        if !store.lease_refresh(&id, &token, LEASE).await? {
            return Ok(Attempt::Busy);
        }
        // The last holder of the lease may have stored another identity.
        let Some(mut grant) = store.grant(&id).await? else {
            return Ok(Attempt::Busy);
        };
        let is_vouched_for = ask_provider(grants, &mut grant).await;
        let save = || async {
            match is_vouched_for {
                Ok(true) if !client.is_closed() => spend(grants, &grant, &token).await,
                _ => store.release_refresh(&grant, &token).await,
            }
        };
        // Giving up would lose the provider's token, and leave the lease to run out.
        if save().await.is_err() {
            sleep(HOLD).await;
            save().await?;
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
