//! The three kinds of client: one that registers (RFC 7591), one whose id is the address of its
//! metadata document, and the console.

use std::time::Duration;

use serde_json::json;
use tokio::sync::Semaphore;
use url::Url;

use super::client_metadata::{ClientMetadata, invalid};
use super::error::{ClientError, Error};
use super::{Body, MAX_REQUEST_BYTES, Response};
use crate::auth::Grants;
use crate::call::Failure;
use crate::plan::CONSOLE_CLIENT_ID;
use crate::sources::http::public;
use crate::store::{CLIENT_SECRET_PREFIX, Client, Grant, micros, now, random_text, stored_digest};

pub const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];
const KEEP_UNUSED: Duration = Duration::from_secs(24 * 60 * 60);
/// A client keeps its id, and signs in with it again after its grant has ended.
const KEEP_AFTER_GRANT: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const MAX_ID_LENGTH: usize = 500;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_DOCUMENT_AGE: Duration = Duration::from_secs(5 * 60);
const MAX_DOCUMENT_AGE: Duration = Duration::from_secs(60 * 60);

/// Strangers choose the servers that documents are fetched from, and may choose slow ones.
static FETCHES: Semaphore = Semaphore::const_new(32);

pub async fn register(grants: Grants<'_>, body: &[u8]) -> Result<Response, Error> {
    let mut metadata = ClientMetadata::parse(body)?;
    let method = metadata.token_endpoint_auth_method.take();
    let method = method.as_deref().unwrap_or("client_secret_basic");
    if !AUTH_METHODS.contains(&method) {
        let problem =
            "`token_endpoint_auth_method` must be none, client_secret_basic or client_secret_post";
        return Err(invalid(problem).into());
    }
    let mut client = metadata.into_client(random_text::<16>())?;
    let grant_types: &[&str] = match client.can_refresh {
        true => &["authorization_code", "refresh_token"],
        false => &["authorization_code"],
    };
    let mut answer = json!({
        "client_id": client.id,
        "client_id_issued_at": now() / 1_000_000,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "grant_types": grant_types,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if method != "none" {
        let secret = format!("{CLIENT_SECRET_PREFIX}{}", random_text::<32>());
        client.secret = Some(stored_digest(&secret));
        answer["client_secret"] = secret.into();
        answer["client_secret_expires_at"] = 0.into();
    }
    let expires = now() + micros(KEEP_UNUSED);
    grants.store.save_client(&client, expires).await?;
    Ok(Response::new(201, Body::Json(answer)))
}

/// Returns the client that a person is asked about.
pub async fn find(grants: Grants<'_>, id: &str) -> Result<Client, Error> {
    if id == CONSOLE_CLIENT_ID {
        return console(grants).ok_or(Error::UnknownClient);
    }
    if !grants.server.accepts_client_documents && !is_registered(id) {
        let problem = "this gateway reads no metadata documents, so the client must register";
        return Err(ClientError::invalid_request(problem).into());
    }
    match stored(grants, id).await? {
        Some(client) => Ok(client),
        None => fetch(grants, &document_url(id).ok_or(Error::UnknownClient)?).await,
    }
}

pub async fn stored(grants: Grants<'_>, id: &str) -> Result<Option<Client>, Failure> {
    // PostgreSQL refuses a text with a NUL, and that would be reported as an outage.
    if id.contains('\0') {
        return Ok(None);
    }
    grants.store.client(id).await
}

/// Whether the id is one that only a registration gives.
pub fn is_registered(id: &str) -> bool {
    id != CONSOLE_CLIENT_ID && document_url(id).is_none()
}

/// Makes sure that the client's registration outlives the grant.
pub async fn keep_for(grants: Grants<'_>, grant: &Grant) -> Result<(), Failure> {
    if !is_registered(&grant.client_id) {
        return Ok(());
    }
    let until = grant.expires + micros(KEEP_AFTER_GRANT);
    grants.store.keep_client(&grant.client_id, until).await
}

/// Returns the address of a client's document. It must have a path, and be written in its normal
/// form, so that what a person is shown is what was fetched.
pub fn document_url(id: &str) -> Option<Url> {
    Url::parse(id).ok().filter(|url| {
        url.as_str() == id
            && id.len() <= MAX_ID_LENGTH
            && url.scheme() == "https"
            && url.path() != "/"
            && url.fragment().is_none()
            && !url.authority().contains('@')
    })
}

async fn fetch(grants: Grants<'_>, url: &Url) -> Result<Client, Error> {
    let _turn = FETCHES.try_acquire().map_err(|_| Failure::Overloaded)?;
    let document = public::fetch(url, MAX_REQUEST_BYTES, FETCH_TIMEOUT).await;
    let document = document.map_err(Error::NoDocument)?;
    let client = of_document(url, &document.body)?;
    let age = document.max_age.unwrap_or(DEFAULT_DOCUMENT_AGE);
    if !age.is_zero() {
        let expires = now() + micros(age.min(MAX_DOCUMENT_AGE));
        // Without the copy, the document is fetched again.
        let _ = grants.store.save_client(&client, expires).await;
    }
    Ok(client)
}

fn of_document(url: &Url, json: &[u8]) -> Result<Client, Error> {
    let metadata = ClientMetadata::parse(json)?;
    if metadata.client_id.as_deref() != Some(url.as_str()) {
        return Err(invalid("the document's `client_id` is not its own address").into());
    }
    if !metadata.can_be_public() {
        return Err(invalid("the document must allow the authentication method none").into());
    }
    Ok(metadata.into_client(url.to_string())?)
}

/// Without a provider, the console takes the password itself.
fn console(grants: Grants) -> Option<Client> {
    let Grants { server, plan, .. } = grants;
    let console = plan
        .served_console()
        .filter(|_| server.provider.is_some())?;
    Some(Client {
        id: CONSOLE_CLIENT_ID.into(),
        name: "routegate console".into(),
        redirect_uris: vec![server.url_of(&format!("{}{}", plan.base_path, console.path))],
        secret: None,
        can_refresh: false,
    })
}

// A gateway fetches no document from loopback, so these rules cannot be reached through a socket.
#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const ID: &str = "https://app.example/client.json";

    fn accepts(members: Value) -> bool {
        let mut document =
            json!({ "client_id": ID, "redirect_uris": ["https://app.example/back"] });
        for (name, value) in members.as_object().unwrap() {
            document[name] = value.clone();
        }
        of_document(&document_url(ID).unwrap(), document.to_string().as_bytes()).is_ok()
    }

    #[test]
    fn a_document_describes_only_the_client_at_its_own_address() {
        let ids = [
            json!(ID),
            json!("https://other.example/client.json"),
            json!(null),
        ];
        assert_eq!(
            ids.map(|id| accepts(json!({ "client_id": id }))),
            [true, false, false]
        );
    }

    #[test]
    fn a_document_must_let_its_client_be_public() {
        let prefers_a_key = |others: &[&str]| {
            accepts(json!({
                "token_endpoint_auth_method": "private_key_jwt",
                "token_endpoint_auth_methods_supported": others,
            }))
        };
        assert_eq!(
            [prefers_a_key(&["none"]), prefers_a_key(&[])],
            [true, false]
        );
    }

    #[test]
    fn a_document_is_checked_like_a_registration() {
        assert!(!accepts(json!({ "client_name": "<b>Bank</b>" })));
        assert!(!accepts(
            json!({ "redirect_uris": ["javascript:alert(1)"] })
        ));
    }
}
