//! The revocation endpoint (RFC 7009), and the other ways in which a request ends a grant.

use serde_json::json;

use super::error::Error;
use super::parameters::Parameters;
use super::{Body, Response, client_auth, journal};
use crate::auth::Grants;
use crate::call::{Failure, Language, phrase};
use crate::pipeline::Context;
use crate::store::{Grant, REFRESH_TOKEN_PREFIX};

#[derive(Clone, Copy)]
pub enum Reason {
    AskedByClient,
    CodeReused,
    RefreshTokenReused,
    EndedByProvider,
    Idle,
    TooMany,
}

/// Either token ends the whole grant. The answer does not tell whether there was one.
pub async fn serve(
    cx: &Context<'_>,
    grants: Grants<'_>,
    parameters: &Parameters,
) -> Result<Response, Error> {
    let client_id = client_auth::authenticate(cx, grants, parameters).await?;
    let token = parameters.require("token", "`token` is missing")?;
    let grant = if token.starts_with(REFRESH_TOKEN_PREFIX) {
        let found = grants.store.grant_of_refresh_token(token).await?;
        found.map(|row| row.grant)
    } else {
        let found = grants.store.grant_of_access_token(token.as_bytes()).await?;
        found.map(|(grant, _)| grant)
    };
    if let Some(grant) = grant.filter(|grant| grant.client_id == client_id) {
        end(cx, grants, &grant, Reason::AskedByClient).await?;
    }
    Ok(Response::new(200, Body::Json(json!({}))))
}

/// Ends the grant, and returns the error for the request that has ended it.
pub async fn refuse(cx: &Context<'_>, grants: Grants<'_>, grant: &Grant, reason: Reason) -> Error {
    match end(cx, grants, grant, reason).await {
        Ok(()) => Error::GrantEnded(reason.message(Language::English)),
        Err(failure) => failure.into(),
    }
}

pub async fn end(
    cx: &Context<'_>,
    grants: Grants<'_>,
    grant: &Grant,
    reason: Reason,
) -> Result<(), Failure> {
    let comment = reason.message(grants.plan.project.language);
    let record = journal::ended_grant(cx, grant, comment, reason.is_alarming());
    grants.store.revoke_grant(&grant.id, None, record).await?;
    grants.server.forget_grants().await;
    Ok(())
}

impl Reason {
    fn is_alarming(self) -> bool {
        !matches!(self, Self::AskedByClient | Self::Idle)
    }

    fn message(self, language: Language) -> String {
        match self {
            Self::AskedByClient => phrase!(
                language,
                "The client has given up its access.",
                "Клиент сам отказался от доступа."
            ),
            Self::CodeReused => phrase!(
                language,
                "The authorization code was used twice, so it may have been stolen.",
                "Код авторизации использован дважды, поэтому он мог быть украден."
            ),
            Self::RefreshTokenReused => phrase!(
                language,
                "A refresh token was used twice, so it may have been stolen.",
                "Токен обновления использован дважды, поэтому он мог быть украден."
            ),
            Self::Idle => phrase!(
                language,
                "The client has not used its access for too long.",
                "Клиент слишком долго не пользовался доступом."
            ),
            Self::TooMany => phrase!(
                language,
                "The person has too many grants, and this one was unused for the longest time.",
                "У человека слишком много разрешений, а этим не пользовались дольше всех."
            ),
            Self::EndedByProvider => phrase!(
                language,
                "The identity provider no longer vouches for the person.",
                "Провайдер входа больше не подтверждает этого человека."
            ),
        }
    }
}
