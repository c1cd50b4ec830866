//! Who is calling.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Context;
use crate::call::{Failure, SignInProblem};
use crate::plan::Caller;
use crate::runtime::Snapshot;

/// No credentials make the anonymous caller; wrong ones fail, even on a public route.
pub async fn caller(cx: &mut Context<'_>) -> Result<Arc<Caller>, Failure> {
    let caller = match (&cx.entry.caller, cx.authorization) {
        (Some(known), _) => return Ok(known.clone()),
        (None, Some(header)) => sign_in(cx.snapshot, header).await.map_err(Failure::Unauthorized)?,
        (None, None) => cx.snapshot.plan.anonymous.clone(),
    };
    Ok(cx.entry.caller.insert(caller).clone())
}

pub fn is_basic(header: &[u8]) -> bool {
    credentials(header, "basic ").is_some()
}

async fn sign_in(snapshot: &Snapshot, header: &[u8]) -> Result<Arc<Caller>, SignInProblem> {
    if let Some(token) = credentials(header, "bearer ") {
        return snapshot.accounts.by_token(token).ok_or(SignInProblem::WrongToken);
    }
    let decoded = credentials(header, "basic ").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    let pair = decoded.as_deref().and_then(|bytes| str::from_utf8(bytes).ok()?.split_once(':'));
    let (name, password) = pair.ok_or(SignInProblem::Malformed)?;
    snapshot.accounts.by_password(name, password).await.ok_or(SignInProblem::WrongPassword)
}

fn credentials<'a>(header: &'a [u8], scheme: &str) -> Option<&'a [u8]> {
    let (given, rest) = header.split_at_checked(scheme.len())?;
    given.eq_ignore_ascii_case(scheme.as_bytes()).then(|| rest.trim_ascii())
}
