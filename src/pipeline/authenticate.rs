//! Finds out which caller a request's credentials belong to.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Context;
use crate::call::{Failure, SignInProblem};
use crate::plan::{Caller, Deadline, Plan, Route};
use crate::runtime::Snapshot;
use crate::store::{ACCESS_TOKEN_PREFIX, TOKEN_PREFIX, Token};

const PROBE_TOKEN_TIMEOUT: Duration = Duration::from_millis(500);

/// A request with no credentials has the anonymous caller. Wrong credentials fail, even on a public
/// route. They must be meant for the route that they are first shown to, such as the MCP endpoint
/// or the console, and then hold for the calls that the request makes through it.
pub async fn caller(cx: &mut Context<'_>, route: &Route) -> Result<Arc<Caller>, Failure> {
    let caller = match (&cx.record.caller, cx.authorization) {
        (Some(known), _) => return Ok(known.clone()),
        (None, None) => cx.snapshot.plan.anonymous.clone(),
        (None, Some(header)) => match bearer_token(header) {
            Some(token) if let Some(caller) = cx.snapshot.accounts.by_token(token) => caller,
            Some(token) => Box::pin(by_issued_token(cx.snapshot, token))
                .await?
                .ok_or(Failure::Unauthorized(SignInProblem::WrongToken))?,
            None => Box::pin(by_password(cx, header)).await?,
        },
    };
    cx.record.caller = Some(caller.clone());
    cx.snapshot.plan.check_credential(route, &caller)?;
    Ok(caller)
}

/// The credentials of a probe only add details, so one that cannot be checked counts as none. The
/// log and the journal still show a wrong one.
pub async fn caller_of_probe(cx: &mut Context<'_>, route: &Route) -> Arc<Caller> {
    // A token may need the very store that hangs. A password does not, and takes its own time.
    let patience = match cx.authorization.and_then(bearer_token) {
        Some(_) => PROBE_TOKEN_TIMEOUT,
        None => cx.snapshot.plan.limits.timeout,
    };
    match Deadline::after(patience).bound(caller(cx, route)).await {
        Ok(caller) => return caller,
        Err(failure) if failure.status() < 500 => cx.record.end_with_code(failure.code()),
        Err(_) => {}
    }
    cx.snapshot.plan.anonymous.clone()
}

pub fn bearer_token(header: &[u8]) -> Option<&[u8]> {
    credentials(header, "bearer ")
}

pub fn is_basic(header: &[u8]) -> bool {
    credentials(header, "basic ").is_some()
}

/// Finds the caller of a token that `routegate token create`, a sign-in or the JWT issuer made.
async fn by_issued_token(
    snapshot: &Snapshot,
    token: &[u8],
) -> Result<Option<Arc<Caller>>, Failure> {
    let Snapshot {
        plan,
        state,
        issuer,
        ..
    } = snapshot;
    if token.starts_with(ACCESS_TOKEN_PREFIX.as_bytes()) {
        return match snapshot.grants() {
            Some(grants) => grants.by_access_token(token).await,
            None => Ok(None),
        };
    }
    if !token.starts_with(TOKEN_PREFIX.as_bytes()) {
        let Some(issuer) = issuer else {
            return Ok(None);
        };
        return Ok(Some(issuer.caller(token, plan).await?.into()));
    }
    let Some(stored) = state.stored_tokens.find(token, state.store()).await? else {
        return Ok(None);
    };
    Ok(owner_of(&stored, plan))
}

/// Returns the user of a stored token, with the rights that the token gives.
pub fn owner_of(stored: &Token, plan: &Plan) -> Option<Arc<Caller>> {
    let mut caller = plan.user(&stored.caller).map(|user| user.caller.clone());
    if let Some(caller) = &mut caller
        && stored.is_read_only()
    {
        Arc::make_mut(caller).rights.read_only = true;
    }
    caller
}

async fn by_password(cx: &Context<'_>, header: &[u8]) -> Result<Arc<Caller>, Failure> {
    let (name, password) =
        basic_credentials(header).ok_or(Failure::Unauthorized(SignInProblem::Malformed))?;
    check_password(cx, &name, &password).await
}

/// Returns the name and the password in an `Authorization` header.
pub fn basic_credentials(header: &[u8]) -> Option<(String, String)> {
    let decoded = BASE64_STANDARD
        .decode(credentials(header, "basic ")?)
        .ok()?;
    let (name, password) = str::from_utf8(&decoded).ok()?.split_once(':')?;
    Some((name.into(), password.into()))
}

/// Returns the user with this password. A wrong one counts against the request's address.
pub async fn check_password(
    cx: &Context<'_>,
    name: &str,
    password: &str,
) -> Result<Arc<Caller>, Failure> {
    let attempt = cx
        .snapshot
        .state
        .password_throttle
        .begin(name, password, cx.record.address)?;
    let caller = cx.snapshot.accounts.by_password(name, password).await?;
    let caller = caller.ok_or(Failure::Unauthorized(SignInProblem::WrongPassword))?;
    attempt.mark_correct();
    Ok(caller)
}

fn credentials<'a>(header: &'a [u8], scheme: &str) -> Option<&'a [u8]> {
    let (given, rest) = header.split_at_checked(scheme.len())?;
    given
        .eq_ignore_ascii_case(scheme.as_bytes())
        .then(|| rest.trim_ascii())
}
