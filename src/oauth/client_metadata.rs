//! Checks what a client says about itself, in a registration or in its own document (RFC 7591).

use serde::Deserialize;

use super::error::ClientError;
use super::redirect_uri::{self, Destination};
use crate::store::Client;

const MAX_REDIRECT_URIS: usize = 10;
const MAX_NAME_LENGTH: usize = 100;

/// The members that the gateway uses. Logos and links are ignored, so a page never loads them.
#[derive(Deserialize)]
pub struct ClientMetadata {
    pub client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    grant_types: Option<Vec<String>>,
    response_types: Option<Vec<String>>,
    pub token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

pub fn invalid(description: &'static str) -> ClientError {
    ClientError::new("invalid_client_metadata", description)
}

impl ClientMetadata {
    pub fn parse(json: &[u8]) -> Result<Self, ClientError> {
        serde_json::from_str(&encoding_rs::UTF_8.decode(json).0)
            .map_err(|_| invalid("the metadata is not a JSON object with the types of RFC 7591"))
    }

    /// Whether the client can do without credentials, even if it would prefer to use some.
    pub fn can_be_public(&self) -> bool {
        let mut others = self.token_endpoint_auth_methods_supported.iter().flatten();
        let preferred = self.token_endpoint_auth_method.as_deref();
        preferred.is_none_or(|method| method == "none") || others.any(|method| method == "none")
    }

    /// Returns a public client with this id.
    pub fn into_client(self, id: String) -> Result<Client, ClientError> {
        let redirect_uris = self.redirect_uris.unwrap_or_default();
        if !(1..=MAX_REDIRECT_URIS).contains(&redirect_uris.len())
            || !redirect_uris
                .iter()
                .all(|uri| redirect_uri::is_acceptable(uri))
        {
            return Err(ClientError::new(
                "invalid_redirect_uri",
                "give 1 to 10 `redirect_uris` of up to 1000 characters, each with https, with http \
                 on loopback or with an application's own scheme, and with no user or fragment",
            ));
        }
        let allows = |list: &Option<Vec<String>>, wanted: &str| {
            list.as_ref()
                .is_none_or(|list| list.iter().any(|item| item == wanted))
        };
        if !allows(&self.grant_types, "authorization_code") || !allows(&self.response_types, "code")
        {
            return Err(invalid("only the authorization code flow is supported"));
        }
        let name = match self.client_name.as_deref().map(str::trim) {
            None | Some("") => {
                let destination = Destination::of(&redirect_uris[0]);
                destination.name().chars().take(MAX_NAME_LENGTH).collect()
            }
            Some(name) if is_plain_name(name) => name.into(),
            Some(_) => {
                return Err(invalid(
                    "`client_name` must be plain text of up to 100 characters, with no markup",
                ));
            }
        };
        Ok(Client {
            id,
            name,
            redirect_uris,
            secret: None,
            can_refresh: allows(&self.grant_types, "refresh_token"),
        })
    }
}

/// The name is shown to people in pages, logs and terminals. It may have no markup, and no
/// character that hides or reorders the text around it.
fn is_plain_name(name: &str) -> bool {
    // These are Unicode's default ignorable characters, its line breaks and the blank Braille cell.
    // The two that choose the style of an emoji are left out.
    let is_invisible = |letter| {
        matches!(
            letter,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
                | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0d}'
                | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fff8}' | '\u{1bca0}'..='\u{1bca3}'
                | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}'
        )
    };
    name.chars().count() <= MAX_NAME_LENGTH
        && !name.contains(['<', '>'])
        && !name.contains(char::is_control)
        && !name.contains(is_invisible)
}
