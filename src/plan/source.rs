//! The databases and HTTP services that routes use. The variables in their addresses are expanded
//! only when a plan is served.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use super::{ErrorRule, OAuth, Rate, Setting};
use crate::diagnostic::{Span, Spanned};
use crate::dialect::Engine;

/// The number of connections to a database whose source names none.
pub const DEFAULT_CONNECTIONS: usize = 16;

/// One source of a plan, by its index in `databases`, `services` or `servers`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceId {
    Database(usize),
    Service(usize),
    Server(usize),
}

/// A source that is a database.
pub struct Database {
    pub name: String,
    pub span: Span,
    pub engine: Engine,
    /// The folder that the paths in `address` are relative to.
    pub folder: PathBuf,
    /// A file or a connection URL.
    pub address: Spanned<Setting>,
    /// The script that creates a missing SQLite file.
    pub init: Option<Spanned<String>>,
    /// The maximum number of connections. SQLite has one more, for writing.
    pub connections: usize,
}

/// A source that is an HTTP service.
pub struct Service {
    pub name: String,
    pub url: Spanned<Setting>,
    pub headers: Vec<(String, Spanned<Setting>)>,
    /// These two are sent by Basic authentication.
    pub user: Option<Spanned<Setting>>,
    pub password: Option<Spanned<Setting>>,
    /// The name in each `${secret:NAME}` of the settings, sorted. A caller needs them all.
    pub secrets: Vec<String>,
    pub oauth: Option<OAuth>,
    /// The maximum number of connections, if there is one.
    pub connections: Option<usize>,
    pub errors: Arc<[ErrorRule]>,
    /// The most requests that the service may get, from all callers and replicas together.
    pub rate: Option<Rate>,
    /// How many times a read is repeated after a failure that may pass.
    pub retry: u32,
    pub redirects: Redirects,
    pub proxy: Option<Spanned<Setting>>,
    pub is_odata: bool,
    /// The saved copy of an OData service's metadata.
    pub metadata: Option<Spanned<Bytes>>,
}

/// Which of a service's redirects are followed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Redirects {
    None,
    /// Those that only add or drop a slash at the end of the path.
    #[default]
    Slash,
    SameOrigin,
}

/// Parses the URL of an HTTP service. The error never repeats the text, which may contain a key.
pub fn service_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.fragment().is_none() => Ok(url),
        _ => Err("it is not a URL such as https://host/v1"),
    }
}

/// Parses the URL of a proxy. An empty text means that there is none. The error never repeats the
/// text, which may contain a password.
pub fn proxy_url(text: &str) -> Result<Option<Url>, &'static str> {
    let url = match text.trim() {
        "" => return Ok(None),
        text if text.contains("://") => service_url(text),
        // Environment variables often name a proxy without a scheme.
        text => service_url(&format!("http://{text}")),
    };
    url.ok()
        .filter(|url| url.path() == "/" && url.query().is_none())
        .map(Some)
        .ok_or("its proxy is not a URL such as http://user:password@host:3128")
}
