//! The parts of authentication that outlive a reload.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::sync::Semaphore;

use super::jwt::KeysCache;
use crate::store::random_text;

/// What every snapshot shares for authentication.
pub struct AuthState {
    /// Checking an Argon2 hash takes a core and 19 MiB, so only one check runs at a time.
    pub(super) hashing_lock: Arc<Semaphore>,
    /// Each user's temporary token. `None` unless the server runs with `--dev`.
    dev_tokens: Option<DashMap<String, String>>,
    pub issuer_keys: KeysCache,
}

impl AuthState {
    pub fn new(dev: bool) -> Self {
        Self {
            hashing_lock: Arc::new(Semaphore::new(1)),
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
