//! Asks a person who has signed in whether the client may act for them, and takes the answer.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use serde_json::json;

use super::error::Error;
use super::parameters::Parameters;
use super::sign_in::{SignIn, Signer, Step};
use super::{Response, pages};
use crate::auth::Grants;
use crate::call::Failure;
use crate::plan::{CONSOLE_CLIENT_ID, WRITE_SCOPE};

pub async fn ask(
    grants: Grants<'_>,
    handle: &str,
    mut sign_in: SignIn,
    signer: Signer,
) -> Result<Response, Error> {
    let plan = grants.plan;
    let caller = grants.person(&signer.name, &signer.identity).await?;
    // The console is the gateway's own page, and its code can go nowhere else.
    if sign_in.request.client_id == CONSOLE_CLIENT_ID {
        let address = match caller.filter(|caller| plan.admits_to_console(caller)) {
            Some(_) => sign_in.allow(grants, handle, signer, false).await?,
            None => sign_in.request.reply_to.denied(grants.server),
        };
        return Ok(Response::redirect(address));
    }
    let Some(caller) = caller.filter(|caller| plan.may_connect_clients(&caller.rights)) else {
        return Err(Error::NoAccess {
            name: signer.name,
            back: sign_in.request.reply_to.denied(grants.server),
        });
    };
    let proof = proof(grants, handle, &signer).await?;
    sign_in.await_consent(grants, handle, signer).await?;
    Ok(pages::consent(
        plan,
        handle,
        &proof,
        &sign_in.request,
        &caller,
    ))
}

pub async fn decide(
    grants: Grants<'_>,
    parameters: &Parameters,
    cookies: &str,
) -> Result<Response, Error> {
    let field = |name| parameters.get(name).unwrap_or_default();
    let handle = field("sign_in");
    let sign_in = SignIn::resume(grants, handle, cookies).await?;
    let (Step::Consent(signer) | Step::Redemption { signer, .. }) = &sign_in.step else {
        return Err(Error::NoSignIn);
    };
    let expected = proof(grants, handle, signer).await?;
    verify_slices_are_equal(expected.as_bytes(), field("proof").as_bytes())
        .map_err(|_| Error::NoSignIn)?;
    if field("decision") != "allow" {
        grants.store.remove_sign_in(handle).await?;
        return Ok(Response::redirect(
            sign_in.request.reply_to.denied(grants.server),
        ));
    }
    let may_write = sign_in.request.may_write && field("access") == WRITE_SCOPE;
    let signer = signer.clone();
    let address = sign_in.allow(grants, handle, signer, !may_write).await?;
    Ok(Response::redirect(address))
}

/// Only the consent page that this person was shown has this value. The handle is not enough,
/// because it exists before anyone has signed in, and the provider sees it.
async fn proof(grants: Grants<'_>, handle: &str, signer: &Signer) -> Result<String, Failure> {
    let key = grants.store.key().await?;
    Ok(hex::encode(
        key.derive("consent", &json!([handle, signer.name])),
    ))
}
