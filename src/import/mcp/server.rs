//! A server to import, as a command line or a client's file describes it.

use std::path::PathBuf;

pub struct Server {
    /// If there is none, the address suggests one.
    pub name: Option<String>,
    /// The error says why the description cannot be used.
    pub address: Result<Address, String>,
    /// The folder that relative paths start from.
    pub folder: PathBuf,
    /// The tools that the client's user has switched off.
    pub disabled_tools: Vec<String>,
    /// The keys of the description that mean nothing to the import.
    pub unread_keys: Vec<String>,
}

/// Each text may have secrets, and a client's references such as `${env:NAME}`.
pub enum Address {
    Command {
        words: Vec<String>,
        env: Vec<(String, String)>,
        cwd: Option<String>,
    },
    Url {
        url: String,
        headers: Vec<(String, String)>,
    },
}

impl Server {
    pub fn new(name: Option<String>, address: Result<Address, String>) -> Self {
        Self {
            name,
            address,
            folder: std::env::current_dir().unwrap_or_default(),
            disabled_tools: Vec::new(),
            unread_keys: Vec::new(),
        }
    }
}

impl Address {
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        let (texts, named) = match self {
            Self::Command { words, env, .. } => (words.as_slice(), env),
            Self::Url { url, headers } => (std::slice::from_ref(url), headers),
        };
        texts.iter().chain(named.iter().map(|(_, value)| value))
    }
}
