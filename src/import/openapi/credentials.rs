//! Turns a description's security schemes and required cookies into what its sources send. Every
//! value comes from an environment variable.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::documents::Documents;
use super::oauth::Grant;
use super::operation::Operation;
use super::{list, members};
use crate::call::url_encoded;
use crate::import::draft::Draft;
use crate::import::names;
use crate::map::is_header_name;
use crate::plan::is_same_header;

/// What the sources of an imported map send to identify themselves.
#[derive(Default)]
pub struct Credentials {
    fixed: Vec<Credential>,
    pub oauth: Option<Grant>,
}

/// A value that a source sends with every request.
struct Credential {
    /// `header`, `query` or `cookie`.
    location: &'static str,
    name: String,
    /// The text before the variable in the value, such as `Bearer `.
    prefix: &'static str,
    variable: String,
}

impl Credentials {
    /// Reads each security scheme. If two schemes use the same header, the one that more operations
    /// accept gets it.
    pub fn new(
        documents: &Documents,
        operations: &[&Operation],
        base_name: &str,
        draft: &mut Draft,
    ) -> Self {
        let root = documents.root();
        let count_uses = |name: &str| {
            let accepts = |operation: &&&Operation| {
                list(operation.inherited("security"))
                    .iter()
                    .any(|requirement| requirement.get(name).is_some())
            };
            operations.iter().filter(accepts).count()
        };
        let mut schemes: Vec<_> = members(&root["securityDefinitions"])
            .chain(members(&root["components"]["securitySchemes"]))
            .map(|(name, scheme)| {
                (
                    name.clone(),
                    documents.resolved(scheme).unwrap_or(&Value::Null),
                )
            })
            .collect();
        schemes.sort_by_cached_key(|(name, _)| std::cmp::Reverse(count_uses(name)));

        let mut credentials = Self::default();
        for (name, scheme) in &schemes {
            if credentials.oauth.is_none() {
                credentials.oauth = Grant::of(name, scheme, base_name, operations);
            }
            credentials.add(name, scheme, base_name, draft);
        }
        let implied = implied_schemes(operations);
        if schemes.is_empty() && implied.is_empty() {
            draft.note(
                "the description names no credential; \
                 if the API needs one, add it to the source's `headers`",
            );
        }
        for (location, name) in implied {
            if !credentials.supplies(location, name) {
                let scheme = json!({ "type": "apiKey", "in": location, "name": name });
                let label = match location {
                    "cookie" => format!("cookie {name}"),
                    _ => name.into(),
                };
                credentials.add(&label, &scheme, base_name, draft);
            }
        }
        let Self { fixed, oauth } = &mut credentials;
        if let Some(grant) = oauth {
            grant.avoid_variables(|name| fixed.iter().any(|other| other.variable == name));
        }
        credentials
    }

    /// Returns whether a source itself sends this header, query parameter or cookie.
    pub fn supplies(&self, location: &str, name: &str) -> bool {
        self.fixed.iter().any(|credential| {
            credential.location == location
                && match location {
                    "cookie" => credential.name == name,
                    _ => is_same_header(&credential.name, name),
                }
        })
    }

    /// Returns the entry of a source at this address.
    pub fn source(&self, mut address: String) -> Value {
        let mut headers = Map::new();
        let mut cookies = Vec::new();
        for credential in &self.fixed {
            let name = &credential.name;
            let value = format!("{}${{{}:-}}", credential.prefix, credential.variable);
            match credential.location {
                "query" => {
                    let separator = if address.contains('?') { '&' } else { '?' };
                    address += &format!("{separator}{}={value}", url_encoded(name));
                }
                "cookie" => cookies.push(format!("{name}={value}")),
                _ if is_same_header(name, "cookie") => cookies.push(value),
                _ => drop(headers.insert(name.clone(), value.into())),
            }
        }
        if !cookies.is_empty() {
            headers.insert("Cookie".into(), cookies.join("; ").into());
        }
        let mut source = json!({ "http": address });
        if !headers.is_empty() {
            source["headers"] = headers.into();
        }
        source
    }

    fn add(&mut self, name: &str, scheme: &Value, base_name: &str, draft: &mut Draft) {
        let scheme_name = names::snake_case(name).to_uppercase();
        let variable = if scheme_name.starts_with(base_name) {
            scheme_name
        } else {
            format!("{base_name}_{scheme_name}")
        };
        match Credential::from_scheme(scheme, variable) {
            Some(new) if !self.supplies(new.location, &new.name) => {
                let form = if new.prefix == "Basic " {
                    ", as Base64 of `name:password`"
                } else {
                    ""
                };
                draft.note(&format!(
                    "the map reads the credential `{name}` from {}{form}",
                    new.variable
                ));
                self.fixed.push(new);
            }
            Some(other) => draft.note(&format!(
                "the credential `{name}` has no variable: another one is sent as `{}`",
                other.name
            )),
            None => draft.note(&format!(
                "the credential `{name}` is left out: \
                 it is not a fixed header or query parameter"
            )),
        }
    }
}

/// Returns the location and name of each credential that the operations list as a parameter. No
/// argument may set these.
fn implied_schemes<'a>(operations: &[&Operation<'a>]) -> BTreeSet<(&'static str, &'a str)> {
    let implied = |parameter: &'a Value| {
        let name = parameter["name"].as_str()?;
        let is_required = parameter["required"] == true;
        match parameter["in"].as_str()? {
            "header" if is_same_header(name, "authorization") => Some(("header", "Authorization")),
            "header" if is_required && is_same_header(name, "cookie") => Some(("header", "Cookie")),
            "cookie" if is_required => Some(("cookie", name)),
            _ => None,
        }
    };
    operations
        .iter()
        .flat_map(|operation| operation.parameters().unwrap_or_default())
        .filter_map(implied)
        .collect()
}

impl Credential {
    /// Returns `None` for a scheme that is not a fixed header, query parameter or cookie.
    fn from_scheme(scheme: &Value, variable: String) -> Option<Self> {
        let lowercase = |key: &str| {
            scheme[key]
                .as_str()
                .unwrap_or_default()
                .to_ascii_lowercase()
        };
        let name = scheme["name"].as_str().unwrap_or_default();
        let (location, name, prefix) = match (
            lowercase("type").as_str(),
            lowercase("in").as_str(),
            lowercase("scheme").as_str(),
        ) {
            ("apikey", "header", _) if is_header_name(name) => ("header", name, ""),
            ("apikey", "query", _) if !name.is_empty() => ("query", name, ""),
            ("apikey", "cookie", _) if is_header_name(name) => ("cookie", name, ""),
            ("basic", ..) | ("http", _, "basic") => ("header", "Authorization", "Basic "),
            ("oauth2" | "openidconnect", ..) | ("http", _, "bearer") => {
                ("header", "Authorization", "Bearer ")
            }
            _ => return None,
        };
        Some(Self {
            location,
            name: name.into(),
            prefix,
            variable,
        })
    }
}
