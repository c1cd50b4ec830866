//! Turns a description's servers into sources, and its security schemes into their credentials.

use serde_json::{Map, Value, json};
use url::Url;

use super::documents::Documents;
use super::operation::Operation;
use super::{list, members};
use crate::import::draft::Draft;
use crate::import::names;
use crate::plan::{is_same_header, service_url};

/// The sources of an imported map, one for each server URL.
pub struct Services {
    /// The value of `--url`, which replaces every server.
    url_override: Option<String>,
    /// Each server's URL, and the name of its source.
    names: Vec<(String, String)>,
    credentials: Vec<Credential>,
}

/// A header or query parameter that a source sends with every request. Its value comes from an
/// environment variable.
#[derive(Clone)]
struct Credential {
    in_query: bool,
    name: String,
    /// The text before the variable in the value, such as `Bearer `.
    prefix: String,
    variable: String,
}

impl Services {
    /// Finds the servers that the operations use, and adds a source for each to `draft`.
    pub fn new<'a>(
        documents: &Documents,
        operations: impl Iterator<Item = &'a Operation<'a>> + Clone,
        url_override: Option<String>,
        draft: &mut Draft,
    ) -> Self {
        let title = names::snake_case(&draft.project.replace('\'', " "));
        let base_name = title.split('_').find(|word| {
            word.len() > 1
                && word.starts_with(char::is_alphabetic)
                && !["the", "swagger"].contains(word)
        });
        let base_name = base_name.unwrap_or("api").to_owned();
        let mut services = Self {
            url_override,
            names: Vec::new(),
            credentials: Vec::new(),
        };
        services.add_credentials(
            documents,
            operations.clone(),
            &base_name.to_uppercase(),
            draft,
        );
        for operation in operations {
            let url = services.url_for(operation);
            if !services.names.iter().any(|(known, _)| *known == url) {
                let name = match services.names.len() {
                    0 => base_name.clone(),
                    count => format!("{base_name}_{}", count + 1),
                };
                let source = services.source(&name, &url, draft);
                draft.sources.insert(name.clone(), source);
                services.names.push((url, name));
            }
        }
        services
    }

    /// Returns the name of the source that an operation is sent to.
    pub fn name_for(&self, operation: &Operation) -> &str {
        let url = self.url_for(operation);
        self.names
            .iter()
            .find(|(known, _)| *known == url)
            .map_or("", |(_, name)| name)
    }

    /// Returns whether the source itself sends this header or query parameter.
    pub fn supplies(&self, location: &str, name: &str) -> bool {
        self.credentials.iter().any(|credential| {
            credential.location() == location && is_same_header(&credential.name, name)
        })
    }

    /// Adds a credential for each security scheme. If two schemes use the same header, the one that
    /// more operations accept gets it.
    fn add_credentials<'a>(
        &mut self,
        documents: &Documents,
        operations: impl Iterator<Item = &'a Operation<'a>> + Clone,
        base_name: &str,
        draft: &mut Draft,
    ) {
        let root = documents.root();
        let count_uses = |name: &str| {
            let accepts = |operation: &&Operation| {
                list(operation.inherited("security"))
                    .iter()
                    .any(|requirement| requirement.get(name).is_some())
            };
            operations.clone().filter(accepts).count()
        };
        let schemes = members(&root["securityDefinitions"])
            .chain(members(&root["components"]["securitySchemes"]));
        let mut schemes: Vec<_> = schemes
            .map(|(name, scheme)| (name.as_str(), scheme))
            .collect();
        schemes.sort_by_cached_key(|(name, _)| std::cmp::Reverse(count_uses(name)));
        // Some descriptions have no scheme, and list the header among an operation's parameters.
        let authorization_scheme =
            json!({ "type": "apiKey", "in": "header", "name": "Authorization" });
        let is_authorization = |parameter: &Value| {
            parameter["name"]
                .as_str()
                .is_some_and(|name| is_same_header(name, "authorization"))
        };
        let lists_authorization = |operation: &Operation| {
            let parameters = operation.parameters().unwrap_or_default();
            parameters.into_iter().any(is_authorization)
        };
        if operations.clone().any(lists_authorization) {
            schemes.push(("Authorization", &authorization_scheme));
        }

        if schemes.is_empty() {
            draft.note(
                "the description names no credential; \
                 if the API needs one, add it to the source's `headers`",
            );
        }
        for (name, scheme) in schemes {
            let scheme_name = names::snake_case(name).to_uppercase();
            let variable = if scheme_name.starts_with(base_name) {
                scheme_name
            } else {
                format!("{base_name}_{scheme_name}")
            };
            let scheme = documents.resolved(scheme).ok();
            match scheme.and_then(|scheme| Credential::from_scheme(scheme, variable)) {
                Some(new) if !self.supplies(new.location(), &new.name) => {
                    let form = if new.prefix == "Basic " {
                        ", as Base64 of `name:password`"
                    } else {
                        ""
                    };
                    draft.note(&format!(
                        "the map reads the credential `{name}` from {}{form}",
                        new.variable
                    ));
                    self.credentials.push(new);
                }
                Some(other) => draft.note(&format!(
                    "the credential `{name}` is left out: another one is sent as `{}`",
                    other.name
                )),
                None => draft.note(&format!(
                    "the credential `{name}` is left out: \
                     it is not a fixed header or query parameter"
                )),
            }
        }
    }

    fn url_for(&self, operation: &Operation) -> String {
        let root = operation.documents.root();
        if let Some(url) = &self.url_override {
            return url.clone();
        }
        if root.get("swagger").is_some() {
            let schemes = list(operation.inherited("schemes"));
            let scheme = if schemes.contains(&json!("http")) && !schemes.contains(&json!("https")) {
                "http"
            } else {
                "https"
            };
            let host = root["host"]
                .as_str()
                .map(|host| format!("{scheme}://{host}"))
                .unwrap_or_default();
            let base_path = root["basePath"].as_str().unwrap_or_default();
            return format!("{host}/{}", base_path.trim_matches('/'));
        }
        let server = list(operation.inherited("servers"))
            .first()
            .unwrap_or(&root["servers"][0]);
        let mut url = server["url"].as_str().unwrap_or_default().to_owned();
        for (name, variable) in members(&server["variables"]) {
            let default = match &variable["default"] {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            url = url.replace(&format!("{{{name}}}"), &default);
        }
        match url.strip_prefix("//") {
            Some(rest) => format!("https://{rest}"),
            None => url,
        }
    }

    /// Builds a source's entry in the map.
    fn source(&self, name: &str, url: &str, draft: &mut Draft) -> Value {
        // Parsing encodes `{`, so a description cannot refer to an environment variable of the
        // machine that serves the map.
        let mut address = match service_url(url) {
            Ok(parsed) if !url.contains('{') => parsed.as_str().trim_end_matches('/').to_owned(),
            _ => {
                let variable = format!("{}_URL", name.to_uppercase());
                draft.note(&format!(
                    "the description does not say where the API is: \
                     set {variable}, or import with `--url`"
                ));
                let path = Url::parse("http://localhost")
                    .and_then(|base| base.join(url))
                    .map(|url| url.path().to_owned());
                format!(
                    "${{{variable}:-http://localhost{}}}",
                    path.unwrap_or_default().trim_end_matches('/')
                )
            }
        };
        let mut headers = Map::new();
        for credential in &self.credentials {
            let value = format!("{}${{{}:-}}", credential.prefix, credential.variable);
            if credential.in_query {
                let separator = if address.contains('?') { '&' } else { '?' };
                let name = crate::call::url_encoded(&credential.name);
                address += &format!("{separator}{name}={value}");
            } else {
                headers.insert(credential.name.clone(), value.into());
            }
        }
        if headers.is_empty() {
            json!({ "http": address })
        } else {
            json!({ "http": address, "headers": headers })
        }
    }
}

impl Credential {
    fn location(&self) -> &'static str {
        if self.in_query { "query" } else { "header" }
    }

    /// Returns `None` for a scheme that is not a fixed header or query parameter.
    fn from_scheme(scheme: &Value, variable: String) -> Option<Self> {
        let lowercase = |key: &str| {
            scheme[key]
                .as_str()
                .unwrap_or_default()
                .to_ascii_lowercase()
        };
        let name_in_request = scheme["name"].as_str().unwrap_or_default();
        let is_valid_header = crate::map::is_header_name(name_in_request);
        let (name, prefix) = match (
            lowercase("type").as_str(),
            lowercase("in").as_str(),
            lowercase("scheme").as_str(),
        ) {
            ("apikey", "header", _) if is_valid_header => (name_in_request, String::new()),
            ("apikey", "query", _) if !name_in_request.is_empty() => {
                (name_in_request, String::new())
            }
            ("apikey", "cookie", _) if is_valid_header => ("Cookie", format!("{name_in_request}=")),
            ("basic", ..) | ("http", _, "basic") => ("Authorization", "Basic ".into()),
            ("oauth2" | "openidconnect", ..) | ("http", _, "bearer") => {
                ("Authorization", "Bearer ".into())
            }
            _ => return None,
        };
        Some(Self {
            in_query: name == name_in_request && lowercase("in") == "query",
            name: name.into(),
            prefix,
            variable,
        })
    }
}
