//! Remembers the callers of the access tokens that were used a moment ago.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::stored_tokens::MAX_COPY_AGE;
use crate::call::Failure;
use crate::plan::{Caller, Digest};
use crate::store::{Store, now};

const MAX_TOKENS: usize = 4096;
/// Made-up tokens must not take all of the state's connections from the journal.
const MAX_LOOKUPS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(5);

pub struct GrantCache {
    by_digest: DashMap<Digest, Found>,
    lookups: Semaphore,
}

pub struct Found {
    /// When the store was asked.
    pub requested_at: Instant,
    pub expires: i64,
    pub caller: Arc<Caller>,
}

impl Default for GrantCache {
    fn default() -> Self {
        Self {
            by_digest: DashMap::new(),
            lookups: Semaphore::new(MAX_LOOKUPS),
        }
    }
}

impl GrantCache {
    pub fn get(&self, token: &Digest, arrived: Instant) -> Option<Arc<Caller>> {
        let found = self.by_digest.get(token)?;
        let is_fresh = arrived < found.requested_at + MAX_COPY_AGE && now() < found.expires;
        is_fresh.then(|| found.caller.clone())
    }

    /// Waits for a turn to ask the store about a token.
    pub async fn turn(&self) -> Result<SemaphorePermit<'_>, Failure> {
        let turn = tokio::time::timeout(MAX_WAIT, self.lookups.acquire()).await;
        turn.map_err(|_| Store::unavailable("too many tokens wait to be checked"))?
            .map_err(Failure::internal)
    }

    pub fn insert(&self, token: Digest, found: Found) {
        if self.by_digest.len() >= MAX_TOKENS {
            self.clear();
        }
        self.by_digest.insert(token, found);
    }

    pub fn clear(&self) {
        self.by_digest.clear();
    }
}
