//! Lists, creates and revokes stored tokens from the console, as `routegate token` does.

use serde_json::{Value, json};

use super::catalogue::named_user;
use crate::call::{Failure, Problem, Reply};
use crate::handlers::{Call, Effect, HandlerOutput};
use crate::plan::parse_duration;
use crate::store::Token;

pub async fn list(call: &Call<'_>) -> Result<Value, Failure> {
    let tokens = call.snapshot.state.store().tokens().await?;
    Ok(json!({ "tokens": tokens.iter().map(Token::to_json).collect::<Value>() }))
}

pub async fn create(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    // An admin's agent could otherwise make itself a token that approves requests and never ends.
    // Outsiders keep this right, because maps from before `user_claim` may rely on it.
    let is_user = |name| call.snapshot.plan.user(name).is_some();
    if call.caller.is_client() && call.caller.name.as_deref().is_some_and(is_user) {
        return Err(Failure::Forbidden);
    }
    let invalid_lifetime = || {
        Failure::invalid(
            "expires",
            Problem::Format("a time with a unit, such as 30d".into()),
        )
    };
    let lifetime = call
        .text("expires")
        .map(|text| parse_duration(text).ok_or_else(invalid_lifetime))
        .transpose()?;
    let user = named_user(call)?;
    let read_only = *call.argument("read_only") == true;
    let store = call.snapshot.state.store();
    let (id, token) = store
        .create_token(&user.name, lifetime, read_only, |_| None)
        .await?;
    Ok(token_changed(json!({ "id": id, "token": token }), &id))
}

pub async fn revoke(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let id = call.text("id").unwrap_or_default();
    let existed = call.snapshot.state.store().revoke_token(id, None).await?;
    call.snapshot.state.stored_tokens.invalidate().await;
    if existed {
        Ok(token_changed(json!({ "id": id }), id))
    } else {
        Err(Failure::NothingChanged)
    }
}

/// Returns the result of a call that has created or revoked the token `id`.
fn token_changed(body: Value, id: &str) -> HandlerOutput {
    HandlerOutput {
        cursors: None,
        reply: Reply {
            summary: Some(format!("token {id}")),
            ..Reply::json(body.to_string())
        },
        effect: Effect::Permanent,
    }
}
