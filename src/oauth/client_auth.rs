//! Finds out which client calls the token endpoint or the revocation endpoint (RFC 6749, 2.3).

use super::clients;
use super::error::{ClientError, Error};
use super::parameters::Parameters;
use crate::auth::Grants;
use crate::pipeline::{Context, basic_credentials};
use crate::store::stored_digest;

/// Returns the client's id. A client with a secret may send it in either way. The ids and secrets
/// that the gateway makes have no character that Basic would need to escape.
pub async fn authenticate(
    cx: &Context<'_>,
    grants: Grants<'_>,
    parameters: &Parameters,
) -> Result<String, Error> {
    let refusal = |description| Error::from(ClientError::new("invalid_client", description));
    let basic = cx.authorization.and_then(basic_credentials);
    let in_body = (parameters.get("client_id"), parameters.get("client_secret"));
    let (id, secret) = match (&basic, in_body) {
        (Some((id, secret)), (named, None)) if named.is_none_or(|named| named == id) => {
            (id.as_str(), Some(secret.as_str()))
        }
        (Some(_), _) => {
            let problem = "the client is named or authenticated in two ways";
            return Err(ClientError::invalid_request(problem).into());
        }
        (None, (Some(id), secret)) => (id, secret),
        (None, (None, _)) => return Err(refusal("`client_id` is missing")),
    };
    if clients::is_registered(id) {
        let client = clients::stored(grants, id).await?;
        let client = client.ok_or_else(|| refusal("the client is not registered"))?;
        if client.secret.is_some() && client.secret != secret.map(stored_digest) {
            return Err(refusal("the client's secret is wrong or missing"));
        }
    }
    Ok(id.into())
}
