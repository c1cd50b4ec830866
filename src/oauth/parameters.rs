//! The parameters of a query or a form, as OAuth reads them (RFC 6749, 3.1).

use std::collections::HashMap;

use url::{Url, form_urlencoded};

use super::error::ClientError;
use crate::auth::AuthorizationServer;

/// RFC 8707 lets a request have this parameter more than once.
const RESOURCE: &str = "resource";

pub struct Parameters {
    values: HashMap<String, String>,
    resources: Vec<String>,
}

impl Parameters {
    /// An empty parameter counts as missing.
    pub fn parse(text: &[u8]) -> Result<Self, ClientError> {
        let mut values = HashMap::new();
        let mut resources = Vec::new();
        let pairs = form_urlencoded::parse(text).into_owned();
        for (name, value) in pairs.filter(|(_, value)| !value.is_empty()) {
            if name == RESOURCE {
                resources.push(value);
            } else if values.insert(name, value).is_some() {
                return Err(ClientError::invalid_request("a parameter is repeated"));
            }
        }
        Ok(Self { values, resources })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// `problem` describes the error if the parameter is missing.
    pub fn require(&self, name: &str, problem: &'static str) -> Result<&str, ClientError> {
        self.get(name).ok_or(ClientError::invalid_request(problem))
    }

    /// Checks that the client wants a token for this gateway and for nothing else. It may name the
    /// MCP endpoint, with any choice of toolset, or the gateway as a whole.
    pub fn check_resource(&self, server: &AuthorizationServer) -> Result<(), ClientError> {
        let canonical = |text: &str| {
            let mut url = Url::parse(text).ok()?;
            url.set_query(None);
            Some(url.as_str().trim_end_matches('/').to_owned())
        };
        let ours = [&server.resource, &server.issuer].map(|url| canonical(url));
        let is_ours = |text: &String| canonical(text).is_some_and(|url| ours.contains(&Some(url)));
        if self.resources.iter().all(is_ours) {
            return Ok(());
        }
        Err(ClientError::new(
            "invalid_target",
            "`resource` is not this gateway's MCP endpoint",
        ))
    }
}
