//! Records how an asker signed in, and finds who that credential is today.

use std::sync::Arc;

use crate::auth::claims_of_accepted;
use crate::call::{ApprovalError, Failure};
use crate::pipeline::{Context, authenticate};
use crate::plan::{Caller, CredentialKind, Digest};
use crate::runtime::Snapshot;
use crate::store::{Credential, Request, TOKEN_PREFIX, stored_digest};

pub fn of(cx: &Context, caller: &Caller) -> Credential {
    if let CredentialKind::Grant { id, .. } | CredentialKind::Console { grant: id } =
        &caller.credential
    {
        return Credential::Grant(id.clone());
    }
    let Some(header) = cx.authorization else {
        return if caller.is_operator {
            Credential::Operator
        } else {
            Credential::User
        };
    };
    let Some(token) = authenticate::bearer_token(header) else {
        return Credential::Password;
    };
    let token_digest = stored_digest(token);
    if cx.snapshot.accounts.by_token(token).is_some() {
        let name = caller.name.as_deref().unwrap_or_default();
        return match cx.snapshot.state.auth.dev_token(name) {
            Some(temporary) if temporary.as_bytes() == token => Credential::User,
            _ => Credential::MapToken(token_digest),
        };
    }
    if token.starts_with(TOKEN_PREFIX.as_bytes()) {
        Credential::StoredToken(token_digest)
    } else {
        // The caller's attributes are not the claims if the caller is a user.
        Credential::Jwt(claims_of_accepted(token).unwrap_or_default())
    }
}

/// Returns the asker with the rights that the credential gives under today's map.
pub async fn caller(
    snapshot: &Snapshot,
    asker: &str,
    credential: &Credential,
) -> Result<Arc<Caller>, Failure> {
    let plan = &snapshot.plan;
    let user = plan.user(asker);
    let caller = match credential {
        Credential::Operator => Some(plan.operator.clone()),
        Credential::User => user.map(|user| user.caller.clone()),
        Credential::Password => {
            let user = user.filter(|_| snapshot.accounts.has_password(asker));
            user.map(|user| user.caller.clone())
        }
        Credential::MapToken(text) => {
            let mut bytes = Digest::default();
            hex::decode_to_slice(text, &mut bytes).map_err(Failure::internal)?;
            snapshot.accounts.by_token_digest(&bytes)
        }
        Credential::StoredToken(text) => {
            // The copy in memory may not know yet that another replica has revoked the token.
            let tokens = snapshot.state.store().tokens_with_digests(&[text]).await?;
            let token = tokens.iter().find(|token| !token.has_expired());
            token.and_then(|token| authenticate::owner_of(token, plan))
        }
        Credential::Grant(id) => match (snapshot.grants(), snapshot.state.store().grant(id).await?)
        {
            (Some(grants), Some(grant)) => grants.caller(&grant).await?.map(Arc::new),
            _ => None,
        },
        Credential::Jwt(claims) => {
            let issuer = snapshot.issuer.as_ref();
            issuer
                .and_then(|issuer| issuer.caller_from_stored(claims, plan))
                .map(Arc::new)
        }
    };
    let caller = caller.filter(|caller| caller.name.as_deref() == Some(asker));
    caller.ok_or(ApprovalError::Revoked.into())
}

/// Whether the map declares a credential or a secret that the request needs, and this process has
/// no value for it. A command with fewer variables than the server must not take that for a
/// revocation.
pub fn lacks_asker_settings(snapshot: &Snapshot, request: &Request) -> bool {
    let plan = &snapshot.plan;
    let (Some(user), Some(call)) = (plan.user(&request.asker), &request.call) else {
        return false;
    };
    let lacks_credential = match call.credential {
        Credential::MapToken(_) => user.token.is_some() && !snapshot.accounts.has_token(&user.name),
        Credential::Password | Credential::Grant(_) => {
            user.password.is_some() && !snapshot.accounts.has_password(&user.name)
        }
        _ => false,
    };
    let route = plan.guarded_route(&request.route).into_iter();
    let mut unmet = route.flat_map(|route| route.requirements.unmet(&user.caller.rights));
    let is_declared = |secret| user.secrets.iter().any(|(name, _)| name == secret);
    lacks_credential || unmet.any(|requirement| requirement.secret().is_some_and(is_declared))
}
