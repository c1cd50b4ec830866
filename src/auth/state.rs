//! The parts of authentication that outlive a reload.

use std::sync::{Arc, Weak};

use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::jwt::{IssuerKeys, KeysLocation};
use crate::store::random_text;

/// What every snapshot shares for authentication.
pub struct AuthState {
    /// Checking an Argon2 hash takes a core and 19 MiB, so only one check runs at a time.
    pub(super) hashing_lock: Arc<Semaphore>,
    /// Each user's temporary token. `None` unless the server runs with `--dev`.
    dev_tokens: Option<DashMap<String, String>>,
    issuer_keys: Mutex<Weak<IssuerKeys>>,
}

impl AuthState {
    pub fn new(dev: bool) -> Self {
        Self {
            hashing_lock: Arc::new(Semaphore::new(1)),
            dev_tokens: dev.then(DashMap::new),
            issuer_keys: Mutex::default(),
        }
    }

    /// Returns the user's token under `serve --dev`. It is the same for as long as the process
    /// runs.
    pub fn dev_token(&self, user: &str) -> Option<String> {
        let tokens = self.dev_tokens.as_ref()?;
        let new_token = || format!("dev_{}", random_text::<16>());
        Some(tokens.entry(user.into()).or_insert_with(new_token).clone())
    }

    /// Returns the issuer's keys. They are kept across a reload that leaves their location the
    /// same.
    pub(super) fn keys(&self, location: KeysLocation) -> Arc<IssuerKeys> {
        let mut current = self.issuer_keys.lock();
        let keys = current
            .upgrade()
            .filter(|keys| keys.location == location)
            .unwrap_or_else(|| Arc::new(IssuerKeys::new(location)));
        *current = Arc::downgrade(&keys);
        keys
    }
}
