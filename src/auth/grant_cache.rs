//! Remembers the callers of access tokens.
//!
//! The store has a mark that changes with each revocation. A replica reads only that mark twice a
//! second, however many tokens are in use, and forgets all callers when it has changed.

use std::sync::Arc;
use std::time::Instant;

use dashmap::DashMap;

use super::recent::Recent;
use crate::call::Failure;
use crate::plan::{Caller, Digest};
use crate::store::{Store, now};

const MAX_TOKENS: usize = 10_000;

#[derive(Default)]
pub struct GrantCache(Recent<Arc<Callers>>);

/// The callers that were found while the store had one mark.
pub struct Callers {
    mark: Option<String>,
    /// Each has the time until which it may be used.
    by_digest: DashMap<Digest, (Arc<Caller>, i64)>,
}

impl GrantCache {
    /// Returns the token's caller, if that needs no read of the store.
    pub fn get(&self, token: &Digest, arrived: Instant) -> Option<Arc<Caller>> {
        self.0.get(arrived)?.value.get(token)
    }

    /// A grant must be read after this, so that a revocation in between changes the mark.
    pub async fn callers(&self, store: &Store, arrived: Instant) -> Result<Arc<Callers>, Failure> {
        let copy = self.0.get_or_read(
            arrived,
            |_| true,
            |last| async {
                let mark = store.revocation_mark().await?;
                Ok(match last {
                    Some(last) if last.value.mark == mark => last.value.clone(),
                    _ => Arc::new(Callers {
                        mark,
                        by_digest: DashMap::new(),
                    }),
                })
            },
        );
        Ok(copy.await?.value.clone())
    }

    pub async fn invalidate(&self) {
        self.0.invalidate().await;
    }
}

impl Callers {
    pub fn get(&self, token: &Digest) -> Option<Arc<Caller>> {
        let (caller, until) = &*self.by_digest.get(token)?;
        (now() < *until).then(|| caller.clone())
    }

    pub fn insert(&self, token: Digest, caller: Arc<Caller>, until: i64) {
        if self.by_digest.len() >= MAX_TOKENS {
            self.by_digest.clear();
        }
        self.by_digest.insert(token, (caller, until));
    }
}
