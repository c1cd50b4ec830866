//! Works out a service's URL and headers from its settings, and which of their parts are secret.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::call::url_encoded;
use crate::plan::{Expanded, may_be_credential_name, service_url};

/// Masking shorter values would only garble the text.
pub const MIN_SECRET_LENGTH: usize = 4;
/// A webhook keeps its key in its path.
const MIN_PATH_SECRET_LENGTH: usize = 20;

/// The settings of a service that can hold a caller's secret.
pub struct Settings<'a> {
    pub url: Expanded,
    pub headers: Vec<(&'a str, Expanded)>,
    pub user: Expanded,
    pub password: Expanded,
    /// Further values that requests carry, and that must be redacted too.
    pub other_secrets: Vec<String>,
}

/// What each request to a service starts from.
pub(super) struct Credentials {
    pub url: Url,
    pub headers: HeaderMap,
    /// The values to redact when the service repeats its request in an error.
    pub secrets: Vec<String>,
}

impl Settings<'_> {
    /// Returns the settings of a service that has only an address.
    pub fn of_url(url: Expanded) -> Self {
        Self {
            url,
            headers: Vec::new(),
            user: Expanded::default(),
            password: Expanded::default(),
            other_secrets: Vec::new(),
        }
    }

    pub fn with_secrets(&self, values: &HashMap<String, String>) -> Self {
        let headers = self.headers.iter();
        Self {
            url: self.url.with_secrets(values),
            headers: headers
                .map(|(name, value)| (*name, value.with_secrets(values)))
                .collect(),
            user: self.user.with_secrets(values),
            password: self.password.with_secrets(values),
            other_secrets: self.other_secrets.clone(),
        }
    }
}

impl Credentials {
    /// The error never contains a value, because the value may be a secret.
    pub fn new(
        settings: &Settings,
        proxy_secrets: impl Iterator<Item = String>,
    ) -> Result<Self, String> {
        let mut credentials = Self::of_url(&settings.url)?;
        for (name, value) in &settings.headers {
            credentials.add_header(name, value)?;
        }
        credentials.add_user(&settings.user, &settings.password)?;
        let secrets = &mut credentials.secrets;
        secrets.extend(settings.other_secrets.iter().cloned().chain(proxy_secrets));
        secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH);
        secrets.sort_unstable();
        secrets.dedup();
        Ok(credentials)
    }

    fn of_url(setting: &Expanded) -> Result<Self, String> {
        setting.check_secrets_in_url()?;
        let text = setting.url();
        let mut url = service_url(&text)?;
        // If `?key=${KEY:-}` has no key, the parameter is left out, as an empty header is.
        let pairs: Vec<_> = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.ends_with('=') || pair.matches('=').count() > 1)
            .collect();
        let pairs = pairs.join("&");
        url.set_query(Some(pairs.as_str()).filter(|query| !query.is_empty()));

        // A variable after the host is often an API key, whatever its name is.
        let tail = text.splitn(4, ['/', '?']).nth(3).unwrap_or_default();
        let is_in_tail = |value: &&str| tail.contains(value) || tail.contains(&*url_encoded(value));
        let values = setting.values().filter(is_in_tail);
        // A service may name only one segment of a secret such as `17/abc123`.
        let segments = setting.secrets().flat_map(|secret| secret.split('/'));
        let secrets = values.chain(setting.secrets()).chain(segments);
        let mut secrets: Vec<_> = secrets.map(str::to_owned).collect();
        secrets.extend(
            url.query_pairs()
                .filter(|(key, _)| may_be_credential_name(key))
                .map(|(_, value)| value.into()),
        );
        secrets.extend(
            url.path()
                .split('/')
                .filter(|segment| segment.len() >= MIN_PATH_SECRET_LENGTH)
                .map(str::to_owned),
        );
        Ok(Self {
            url,
            headers: HeaderMap::new(),
            secrets,
        })
    }

    fn add_header(&mut self, name: &str, value: &Expanded) -> Result<(), String> {
        // If all variables of a header are empty, as in `Bearer ${KEY:-}` with no key, it is not
        // sent. It would fail the calls that need no credential.
        if value.values().next().is_some() && value.values().all(str::is_empty) {
            return Ok(());
        }
        let text = value.text();
        let credential = text
            .split_whitespace()
            .last()
            .filter(|_| may_be_credential_name(name));
        let secrets = value.values().map(str::trim).chain(credential);
        self.secrets.extend(secrets.map(str::to_owned));
        let (name, value) = header(name, text.trim())?;
        self.headers.append(name, value);
        Ok(())
    }

    /// Sends the user and password by Basic authentication. They may also stand in the URL.
    fn add_user(&mut self, user: &Expanded, password: &Expanded) -> Result<(), String> {
        let (name, key) = (user.text(), password.text());
        let is_written = !name.is_empty() || !key.is_empty();
        if name.contains(':') {
            return Err("`user` holds `:`, which ends the name in Basic authentication".into());
        }
        if [&name, &key]
            .iter()
            .any(|part| part.contains(char::is_control))
        {
            return Err("`user` or `password` holds a line break or a control character".into());
        }
        let authorization = match take_credentials(&mut self.url, &mut self.secrets) {
            Some(_) if is_written => {
                return Err("its URL has a user or password, and so do its keys".into());
            }
            Some(from_url) => from_url,
            None if is_written => basic(name.as_bytes(), key.as_bytes(), &mut self.secrets),
            None => return Ok(()),
        };
        let (name, value) = header(AUTHORIZATION.as_str(), &authorization)?;
        self.headers.entry(name).or_insert(value);
        self.secrets
            .extend(user.secrets().chain(password.values()).map(str::to_owned));
        Ok(())
    }
}

/// Removes the user and password from a URL, and returns them as the value of `Authorization`.
pub(super) fn take_credentials(url: &mut Url, secrets: &mut Vec<String>) -> Option<String> {
    if !url.authority().contains('@') {
        return None;
    }
    let [user, password] = [url.username(), url.password().unwrap_or_default()]
        .map(|part| percent_decode_str(part).collect::<Vec<_>>());
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(basic(&user, &password, secrets))
}

fn basic(user: &[u8], password: &[u8], secrets: &mut Vec<String>) -> String {
    let encoded = BASE64_STANDARD.encode([user, password].join(&b':'));
    // Some services take their key as the user's name, with no password.
    let key = if password.is_empty() { user } else { password };
    secrets.extend([encoded.clone(), String::from_utf8_lossy(key).into()]);
    format!("Basic {encoded}")
}

pub(super) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    match (name.parse(), HeaderValue::from_bytes(value.as_bytes())) {
        (Ok(name), Ok(value)) => Ok((name, value)),
        _ => Err(format!(
            "the header `{name}` holds a line break or a control character"
        )),
    }
}
