//! The systems behind the routes. Their addresses hold variables until a plan is served.

use std::path::PathBuf;

use url::Url;

use super::Setting;
use crate::diagnostic::{Span, Spanned};
use crate::dialect::Engine;

/// One source of a plan, by its index in `databases` or in `services`.
#[derive(Clone, Copy, Debug)]
pub enum SourceId {
    Database(usize),
    Service(usize),
}

pub struct Database {
    pub name: String,
    pub span: Span,
    pub engine: Engine,
    /// What the paths in `address` are relative to.
    pub folder: PathBuf,
    /// A file or a connection URL.
    pub address: Spanned<Setting>,
    /// The script that creates a missing SQLite file.
    pub init: Option<Spanned<String>>,
}

pub struct Service {
    pub name: String,
    pub url: Spanned<Setting>,
    pub headers: Vec<(String, Spanned<Setting>)>,
}

/// The error never repeats the text, which may hold a key.
pub fn service_url(text: &str) -> Result<Url, &'static str> {
    Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.fragment().is_none())
        .ok_or("it is not a URL such as https://host/v1")
}

/// Whether a header or query parameter with this name is likely to carry a secret.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "cookie", "pass", "sig"]
        .iter()
        .any(|word| name.contains(word))
}
