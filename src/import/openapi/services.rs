//! Turns a description's servers into sources.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use url::Url;

use super::credentials::Credentials;
use super::documents::Documents;
use super::operation::Operation;
use super::{list, members};
use crate::import::draft::Draft;
use crate::import::names;
use crate::plan::service_url;

const MAX_NAME_LENGTH: usize = 64;

/// The sources of an imported map, one for each server URL.
pub struct Services {
    /// The name of the source for the description's own server.
    base_name: String,
    base_url: String,
    /// Whether `--url` has replaced every server.
    has_one_server: bool,
    pub credentials: Credentials,
}

impl Services {
    /// Finds the servers that the operations use, and adds a source for each to `draft`.
    pub fn new(
        documents: &Documents,
        operations: &[&Operation],
        url_override: Option<&str>,
        draft: &mut Draft,
    ) -> Self {
        let title = names::snake_case(&draft.project.replace('\'', " "));
        let base_name = title.split('_').find(|word| {
            word.len() > 1
                && word.starts_with(char::is_alphabetic)
                && !["the", "swagger"].contains(word)
        });
        let base_name = base_name.unwrap_or("api").to_owned();
        let root = documents.root();
        let services = Self {
            credentials: Credentials::new(documents, operations, &base_name.to_uppercase(), draft),
            base_url: url_override.map_or_else(
                || server_url(documents, &root["servers"], &root["schemes"]),
                str::to_owned,
            ),
            has_one_server: url_override.is_some(),
            base_name,
        };
        let named = |operation: &&Operation| {
            let url = services.url_for(operation);
            (services.name_of(&url), url)
        };
        for (name, url) in operations.iter().map(named).collect::<BTreeSet<_>>() {
            let mut source = services.credentials.source(address(&name, &url, draft));
            if let Some(grant) = &services.credentials.oauth {
                source["oauth"] = grant.section(&url);
                draft.note(&grant.note(&url));
            }
            draft.sources.insert(name, source);
        }
        services
    }

    /// Returns the name of the source that an operation is sent to.
    pub fn name_for(&self, operation: &Operation) -> String {
        self.name_of(&self.url_for(operation))
    }

    /// A name depends on nothing but the URL, so another operation's server cannot change it.
    fn name_of(&self, url: &str) -> String {
        if url.trim_end_matches('/') == self.base_url.trim_end_matches('/') {
            return self.base_name.clone();
        }
        let place = url.rsplit("://").next().unwrap_or_default();
        let word = place.split(['.', ':', '/']).find(|word| !word.is_empty());
        let name = names::snake_case(&format!("{} {}", self.base_name, word.unwrap_or_default()));
        names::with_hash_suffix(&name, url.trim_end_matches('/'), MAX_NAME_LENGTH)
    }

    fn url_for(&self, operation: &Operation) -> String {
        if self.has_one_server {
            return self.base_url.clone();
        }
        let [servers, schemes] = ["servers", "schemes"].map(|key| operation.inherited(key));
        server_url(operation.documents, servers, schemes)
    }
}

/// Returns the first of `servers`. In Swagger 2.0 only the `schemes` can differ between operations.
fn server_url(documents: &Documents, servers: &Value, schemes: &Value) -> String {
    let root = documents.root();
    if root.get("swagger").is_some() {
        let schemes = list(schemes);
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
    let server = list(servers).first().unwrap_or(&root["servers"][0]);
    let mut url = server["url"].as_str().unwrap_or_default().to_owned();
    for (name, variable) in members(&server["variables"]) {
        let default = documents.spellings.of(&variable["default"]);
        url = url.replace(&format!("{{{name}}}"), &default);
    }
    match url.strip_prefix("//") {
        Some(rest) => format!("https://{rest}"),
        None => url,
    }
}

/// Returns a source's URL as the map has it.
fn address(name: &str, url: &str, draft: &mut Draft) -> String {
    // Parsing encodes `{`, so a description cannot refer to an environment variable of the machine
    // that serves the map.
    if let Ok(parsed) = service_url(url)
        && !url.contains('{')
    {
        return parsed.as_str().trim_end_matches('/').to_owned();
    }
    let variable = format!("{}_URL", name.to_uppercase());
    draft.note(&format!(
        "the description does not say where the API is: set {variable}, or import with `--url`"
    ));
    let path = Url::parse("http://localhost")
        .and_then(|base| base.join(url))
        .map(|url| url.path().to_owned());
    format!(
        "${{{variable}:-http://localhost{}}}",
        path.unwrap_or_default().trim_end_matches('/')
    )
}
