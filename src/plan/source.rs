//! The databases and HTTP services that routes use. The variables in their addresses are expanded
//! only when a plan is served.

use std::path::PathBuf;

use url::Url;

use super::Setting;
use crate::diagnostic::{Span, Spanned};
use crate::dialect::Engine;

/// The number of connections to a database whose source names none.
pub const DEFAULT_CONNECTIONS: usize = 16;

/// One source of a plan, by its index in `databases` or in `services`.
#[derive(Clone, Copy, Debug)]
pub enum SourceId {
    Database(usize),
    Service(usize),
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
    /// The maximum number of connections, if there is one.
    pub connections: Option<usize>,
}

/// Parses the URL of an HTTP service. The error never repeats the text, which may contain a key.
pub fn service_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.fragment().is_none() => Ok(url),
        _ => Err("it is not a URL such as https://host/v1"),
    }
}
