//! Remembers the callers of access tokens.
//!
//! The store has a mark that changes with each revocation. A replica reads only that mark twice a
//! second, however many tokens are in use, and forgets all callers when it has changed.
//!
//! A reload keeps the grants that were read. Each snapshot works out their callers for itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use dashmap::DashMap;

use super::recent::Recent;
use crate::call::Failure;
use crate::plan::{Caller, Digest};
use crate::store::{Grant, Store, now};

const MAX_TOKENS: usize = 10_000;

#[derive(Default)]
pub struct GrantCache(Recent<Arc<Callers>>);

/// The callers that were found while the store had one mark.
pub struct Callers {
    mark: Option<String>,
    by_digest: DashMap<Digest, Entry>,
}

pub struct Entry {
    pub grant: Arc<Grant>,
    /// The time until which the entry may be used.
    pub until: i64,
    pub caller: Arc<Caller>,
    /// The only snapshot in which `caller` holds.
    pub revision: Revision,
}

/// Tells the snapshots of one process apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(u64);

impl Revision {
    pub fn next() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(COUNT.fetch_add(1, Relaxed))
    }
}

impl GrantCache {
    /// Returns the token's caller, if that needs no read of the store.
    pub fn get(&self, token: &Digest, revision: Revision, arrived: Instant) -> Option<Arc<Caller>> {
        self.0.get(arrived)?.value.get(token, revision)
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
    pub fn get(&self, token: &Digest, revision: Revision) -> Option<Arc<Caller>> {
        let entry = self.by_digest.get(token)?;
        (entry.revision == revision && now() < entry.until).then(|| entry.caller.clone())
    }

    /// Returns the token's grant as any snapshot has read it, and the time until which it holds.
    pub fn grant(&self, token: &Digest) -> Option<(Arc<Grant>, i64)> {
        let entry = self.by_digest.get(token)?;
        (now() < entry.until).then(|| (entry.grant.clone(), entry.until))
    }

    pub fn insert(&self, token: Digest, entry: Entry) {
        if self.by_digest.len() >= MAX_TOKENS && !self.by_digest.contains_key(&token) {
            self.by_digest.clear();
        }
        self.by_digest.insert(token, entry);
    }
}
