//! Finds out who the person is, from a password or from the provider's answer.

use super::error::Error;
use super::parameters::Parameters;
use super::sign_in::{SignIn, Signer, Step};
use super::{Response, consent, journal, pages};
use crate::auth::{Grants, Identity, ProviderError};
use crate::call::{Failure, abridged};
use crate::observe::push_value;
use crate::pipeline::{Context, check_password};

const MAX_LOGGED_NAME_BYTES: usize = 300;

pub async fn by_password(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    parameters: &Parameters,
    cookies: &str,
) -> Result<Response, Error> {
    // A provider may ask for a second factor, and a password must not be a way around it.
    if grants.server.provider.is_some() {
        return Err(Error::NoSignIn);
    }
    let field = |name| parameters.get(name).unwrap_or_default();
    let (handle, name) = (field("sign_in"), field("username").trim());
    let sign_in = SignIn::resume(grants, handle, cookies).await?;
    match check_password(cx, name, field("password")).await {
        Ok(caller) => cx.record.caller = Some(caller),
        Err(failure) => {
            cx.record.fail(&failure);
            if let Failure::Unauthorized(_) = failure {
                journal::refused_sign_in(
                    cx,
                    &sign_in.request,
                    failure.message(grants.plan.project.language),
                );
            }
            let attempt = Some((name, &failure));
            return Ok(pages::password(
                grants.plan,
                handle,
                &sign_in.request,
                attempt,
            ));
        }
    }
    let fingerprint = grants.accounts.password_fingerprint(name).await?;
    let signer = Signer {
        name: name.into(),
        identity: Identity::Password(fingerprint.ok_or(Error::NoSignIn)?),
    };
    consent::ask(grants, handle, sign_in, signer).await
}

/// The provider returns the sign-in's handle as `state`.
pub async fn by_provider(
    cx: &mut Context<'_>,
    grants: Grants<'_>,
    parameters: &Parameters,
    cookies: &str,
) -> Result<Response, Error> {
    let provider = grants.server.provider.as_ref().ok_or(Error::NoSignIn)?;
    let handle = parameters.get("state").unwrap_or_default();
    let sign_in = SignIn::resume(grants, handle, cookies).await?;
    let Step::Provider(challenge) = &sign_in.step else {
        return Err(Error::NoSignIn);
    };
    let person = match (parameters.get("code"), parameters.get("error")) {
        (Some(code), None) => {
            provider
                .finish(challenge.clone(), code, parameters.get("iss"))
                .await
        }
        (_, error) => Err(ProviderError::Refused(format!(
            "the provider has sent no code, and the error `{:.100}`",
            error.unwrap_or_default()
        ))),
    };
    let identified = person.and_then(|person| match provider.caller(&person, grants.plan) {
        Some(caller) => Ok((caller, person)),
        None => Err(ProviderError::Refused("the claims name nobody".into())),
    });
    let (caller, person) = match identified {
        Ok(identified) => identified,
        Err(ProviderError::Unavailable(failure)) => return Err(failure.into()),
        Err(ProviderError::Refused(cause)) => {
            grants.store.remove_sign_in(handle).await?;
            journal::refused_sign_in(cx, &sign_in.request, cause.clone());
            let back = sign_in.request.reply_to.denied(grants.server);
            return Err(Error::NotVouchedFor { cause, back });
        }
    };
    let name = caller.name.clone().unwrap_or_default();
    for remark in provider.remarks(&person, grants.plan) {
        let mut notice = String::from("sign-in of ");
        push_value(&mut notice, &abridged(&name, MAX_LOGGED_NAME_BYTES));
        cx.snapshot.state.log.notice(&format!("{notice}: {remark}"));
    }
    let signer = Signer {
        name,
        identity: Identity::Provider(person),
    };
    cx.record.caller = Some(caller.into());
    consent::ask(grants, handle, sign_in, signer).await
}
