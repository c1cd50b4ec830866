//! Turns the flows of an OAuth security scheme into a source's `oauth`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use url::Url;

use super::list;
use super::operation::Operation;
use crate::plan::service_url;

/// The names of a grant's variables, after its prefix.
const VARIABLES: [&str; 4] = ["CLIENT_ID", "CLIENT_SECRET", "REFRESH_TOKEN", "TOKEN_URL"];

/// How a source gets its tokens with no person who signs in for each one.
///
/// It is one grant even if the scheme has both, because a refresh must not ask for a client's scopes.
pub struct Grant {
    /// The start of the variables' names.
    prefix: String,
    token_url: String,
    uses_refresh_token: bool,
    scopes: BTreeSet<String>,
}

impl Grant {
    /// Returns `None` if the scheme has no flow that the gateway can use.
    pub fn of(name: &str, scheme: &Value, prefix: &str, operations: &[&Operation]) -> Option<Self> {
        // A scheme of Swagger 2.0 is its own flow.
        let flow = |name: &str, swagger_name: &str| match scheme["flow"] == swagger_name {
            true => scheme,
            false => &scheme["flows"][name],
        };
        let client = flow("clientCredentials", "application");
        let code = flow("authorizationCode", "accessCode");
        let client_url = client["tokenUrl"].as_str().filter(|url| !url.is_empty());
        let refresh_url = ["refreshUrl", "tokenUrl"]
            .iter()
            .find_map(|key| code[key].as_str().filter(|url| !url.is_empty()));
        let token_url = client_url.or(refresh_url)?;
        // A refresh token has the scopes that the person granted, so only a client asks for any.
        let scopes = match client_url {
            Some(_) => needed_scopes(name, &client["scopes"], operations),
            None => BTreeSet::new(),
        };
        Some(Self {
            prefix: prefix.into(),
            token_url: token_url.into(),
            uses_refresh_token: client_url.is_none(),
            scopes,
        })
    }

    /// Renames the variables if another credential has one of them. Setting that credential would
    /// otherwise switch the grant on.
    pub fn avoid_variables(&mut self, is_taken: impl Fn(&str) -> bool) {
        while VARIABLES
            .iter()
            .any(|name| is_taken(&format!("{}_{name}", self.prefix)))
        {
            self.prefix += "_OAUTH";
        }
    }

    /// Returns the section for the source at `server`. It is off while its variables are empty.
    pub fn section(&self, server: &str) -> Value {
        let variable = |name: &str| format!("${{{}_{name}:-}}", self.prefix);
        let mut section = json!({
            "token_url": self.address(server),
            "client_id": variable("CLIENT_ID"),
            "client_secret": variable("CLIENT_SECRET"),
        });
        if self.uses_refresh_token {
            section["refresh_token"] = variable("REFRESH_TOKEN").into();
        }
        if !self.scopes.is_empty() {
            section["scopes"] = json!(self.scopes);
        }
        section
    }

    /// Says which variables switch it on, and where their values are sent.
    pub fn note(&self, server: &str) -> String {
        let prefix = &self.prefix;
        let mut variables = format!("{prefix}_CLIENT_ID and {prefix}_CLIENT_SECRET");
        if self.uses_refresh_token {
            variables = format!("{prefix}_REFRESH_TOKEN, {variables}");
        }
        format!(
            "to have the gateway get its own tokens from {}, set {variables}",
            self.address(server)
        )
    }

    /// Returns the token URL, which may be relative to the server. If that leaves it unknown, it
    /// comes from a variable.
    fn address(&self, server: &str) -> String {
        let joined = Url::parse(&self.token_url).or_else(|_| {
            Url::parse(&format!("{}/", server.trim_end_matches('/')))?.join(&self.token_url)
        });
        match joined.as_ref().map(Url::as_str) {
            // A description must not refer to a variable of the machine that serves the map.
            Ok(url)
                if !self.token_url.contains('{')
                    && !url.contains('{')
                    && service_url(url).is_ok() =>
            {
                url.into()
            }
            _ => format!("${{{}_TOKEN_URL:-http://localhost/token}}", self.prefix),
        }
    }
}

/// Returns the scopes that the operations need, and that the flow can grant.
fn needed_scopes(scheme: &str, offered: &Value, operations: &[&Operation]) -> BTreeSet<String> {
    let offers_any = offered.as_object().is_some_and(|scopes| !scopes.is_empty());
    let requirements = operations
        .iter()
        .flat_map(|operation| list(operation.inherited("security")));
    requirements
        .flat_map(|requirement| list(&requirement[scheme]))
        .filter_map(Value::as_str)
        .filter(|scope| !offers_any || offered.get(scope).is_some())
        .filter(|scope| !scope.is_empty() && !scope.contains('$'))
        .map(str::to_owned)
        .collect()
}
