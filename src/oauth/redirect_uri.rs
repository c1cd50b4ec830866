//! The addresses that a client may have its codes sent to.

use url::Url;

use crate::plan::{is_loopback, is_secure};

const MAX_LENGTH: usize = 1000;
/// A browser handles these schemes itself, or hands them to a program that sends them on.
const REFUSED_SCHEMES: [&str; 14] = [
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "ftp",
    "intent",
    "javascript",
    "mailto",
    "sms",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];
/// A scheme that begins with one of these opens a web address in a browser.
const BROWSER_PREFIXES: [&str; 10] = [
    "android-app",
    "brave",
    "firefox",
    "googlechrome",
    "microsoft-edge",
    "opera-",
    "touch-http",
    "vivaldi",
    "web+",
    "x-safari",
];

/// Where a redirect address leads, in terms that a person can judge.
pub enum Destination {
    Site(String),
    /// Any program on the person's computer can listen there.
    Program(String),
}

/// Accepts HTTPS, HTTP on loopback, and an application's own scheme (RFC 8252).
pub fn is_acceptable(text: &str) -> bool {
    let is_plain = text.len() <= MAX_LENGTH && text.bytes().all(|byte| byte.is_ascii_graphic());
    let Some(url) = Url::parse(text).ok().filter(|_| is_plain) else {
        return false;
    };
    let has_user = !url.username().is_empty() || url.password().is_some();
    let is_safe_scheme = match url.scheme() {
        "http" | "https" => is_secure(&url),
        scheme => {
            !REFUSED_SCHEMES.contains(&scheme)
                && !BROWSER_PREFIXES
                    .iter()
                    .any(|prefix| scheme.starts_with(prefix))
        }
    };
    is_safe_scheme && !has_user && url.fragment().is_none()
}

/// The texts must be equal. Only a port on loopback may differ, because a program on the person's
/// computer takes whichever port is free (RFC 9700, 4.1.3).
pub fn matches(registered: &str, requested: &str) -> bool {
    registered == requested
        || (is_acceptable(requested)
            && around_port(registered).is_some_and(|parts| Some(parts) == around_port(requested)))
}

/// Returns the host of an HTTP address on loopback, and what follows its port.
fn around_port(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("http://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    is_loopback(host).then_some((host, path))
}

impl Destination {
    /// A host is shown in ASCII, so that letters of another alphabet cannot imitate a known name.
    pub fn of(text: &str) -> Self {
        match Url::parse(text) {
            Ok(url) if !url.is_special() => Self::Program(format!("{}:", url.scheme())),
            Ok(url) if is_loopback(url.authority()) => Self::Program(url.authority().into()),
            Ok(url) => Self::Site(url.authority().into()),
            Err(_) => Self::Program(text.into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Site(name) | Self::Program(name) => name,
        }
    }
}
