//! Lists and revokes the grants of connected clients from the console.

use serde_json::{Value, json};

use crate::call::{Failure, Reply};
use crate::handlers::{Call, Effect, HandlerOutput};
use crate::plan::{Caller, CredentialKind};
use crate::store::Grant;

pub async fn list(call: &Call<'_>) -> Result<Value, Failure> {
    let caller = call.caller;
    let store = call.snapshot.state.store();
    let sees_all = caller.rights.can_see_all_events();
    let grants = store.grants(owner(caller, sees_all)?).await?;
    let revocable = revocable_owner(call);
    let present = |grant: &Grant| {
        let mut json = grant.to_json();
        json["can_revoke"] = revocable
            .as_ref()
            .is_ok_and(|user| user.is_none_or(|user| user == grant.caller))
            .into();
        json["is_console"] = grant.is_console().into();
        json["is_current"] =
            matches!(&caller.credential, CredentialKind::Console { grant: own } if *own == grant.id)
                .into();
        json
    };
    Ok(json!({ "grants": grants.iter().rev().map(present).collect::<Value>() }))
}

/// Another user's grant gets the same answer as one that does not exist.
pub async fn revoke(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let id = call.text("id").unwrap_or_default();
    let owner = revocable_owner(call)?;
    let store = call.snapshot.state.store();
    let grants = store.grants(owner).await?;
    let grant = grants.iter().find(|grant| grant.id == id);
    let grant = grant.ok_or(Failure::NothingChanged)?;
    let revoked = store.revoke_grant(id, owner, None).await;
    if let Some(server) = &call.snapshot.sign_in {
        server.forget_grants().await;
    }
    if !revoked? {
        return Err(Failure::NothingChanged);
    }
    Ok(HandlerOutput {
        cursors: None,
        reply: Reply {
            summary: Some(grant.description()),
            ..Reply::json(json!({ "id": id }).to_string())
        },
        effect: Effect::Permanent,
    })
}

/// A read-only user can still take back what they have allowed, but nothing of others. A token that
/// was made read-only, as for an agent, takes back nothing.
fn revocable_owner<'a>(call: &Call<'a>) -> Result<Option<&'a str>, Failure> {
    let (caller, rights) = (call.caller, &call.caller.rights);
    let user = caller
        .name
        .as_deref()
        .and_then(|name| call.snapshot.plan.user(name));
    if rights.read_only && !user.is_some_and(|user| user.caller.rights.read_only) {
        return Err(Failure::ReadOnly);
    }
    owner(caller, rights.can_see_all_events() && !rights.read_only)
}

/// Returns the user to whose grants the caller is limited, or `None` for everyone's.
fn owner(caller: &Caller, reaches_all: bool) -> Result<Option<&str>, Failure> {
    let name = caller.name.as_deref().ok_or(Failure::Forbidden)?;
    Ok((!reaches_all).then_some(name))
}
