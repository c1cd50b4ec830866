//! The HTTP proxy through which a service is reached.

use http::{HeaderValue, Uri};
use url::Position;

use super::credentials::take_credentials;
use crate::plan::proxy_url;

pub struct Proxy {
    /// The scheme, host and port.
    pub(super) address: Uri,
    /// The value of `Proxy-Authorization`.
    pub(super) authorization: Option<HeaderValue>,
    /// The values to redact when the proxy repeats a request in an error.
    pub(super) secrets: Vec<String>,
}

impl Proxy {
    /// Returns `None` for an empty text. The error never repeats the text.
    pub fn new(text: &str) -> Result<Option<Self>, String> {
        let Some(mut url) = proxy_url(text)? else {
            return Ok(None);
        };
        let mut secrets = Vec::new();
        let basic = take_credentials(&mut url, &mut secrets);
        let address = url[..Position::AfterPort].parse();
        Ok(Some(Self {
            address: address.map_err(|_| "the host of its proxy is not valid")?,
            authorization: basic.and_then(|value| value.parse().ok()),
            secrets,
        }))
    }
}
