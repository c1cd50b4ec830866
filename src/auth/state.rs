//! The parts of authentication that outlive a reload.

use std::sync::Arc;

use dashmap::DashMap;

use super::grant_cache::GrantCache;
use super::jwt::KeysCache;
use super::passwords::Passwords;
use super::provider::LatestDiscovery;
use crate::store::random_text;

/// What every snapshot shares for authentication.
pub struct AuthState {
    pub(super) passwords: Arc<Passwords>,
    pub(super) grants: Arc<GrantCache>,
    pub(super) discovery: LatestDiscovery,
    /// Each user's temporary token. `None` unless the server runs with `--dev`.
    dev_tokens: Option<DashMap<String, String>>,
    pub issuer_keys: KeysCache,
}

impl AuthState {
    pub fn new(dev: bool) -> Self {
        Self {
            passwords: Arc::default(),
            grants: Arc::default(),
            discovery: LatestDiscovery::default(),
            dev_tokens: dev.then(DashMap::new),
            issuer_keys: KeysCache::default(),
        }
    }

    /// Returns the user's token under `serve --dev`. It is the same for as long as the process
    /// runs.
    pub fn dev_token(&self, user: &str) -> Option<String> {
        let tokens = self.dev_tokens.as_ref()?;
        let new_token = || format!("dev_{}", random_text::<16>());
        Some(tokens.entry(user.into()).or_insert_with(new_token).clone())
    }
}
