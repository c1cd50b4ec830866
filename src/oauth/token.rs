//! The token endpoint, which exchanges a code or a refresh token for new tokens.

use serde_json::json;

use super::error::{ClientError, Error};
use super::parameters::Parameters;
use super::{Body, Response, client_auth, redeem, refresh};
use crate::auth::Grants;
use crate::pipeline::Context;
use crate::plan::{READ_SCOPE, WRITE_SCOPE};
use crate::store::now;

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
        "refresh_token" => {
            let token = parameters.require("refresh_token", "`refresh_token` is missing")?;
            refresh::exchange(cx, grants, &client_id, token).await?
        }
        _ => redeem::exchange(cx, grants, &client_id, parameters).await?,
    };
    let mut answer = json!({
        "access_token": tokens.access,
        "token_type": "Bearer",
        "expires_in": (tokens.access_expires - now() + 500_000).max(1_000_000) / 1_000_000,
        "scope": if grant.is_read_only() { READ_SCOPE.into() } else { format!("{READ_SCOPE} {WRITE_SCOPE}") },
    });
    if let Some(refresh) = tokens.refresh {
        answer["refresh_token"] = refresh.into();
    }
    Ok(Response::new(200, Body::Json(answer)))
}
