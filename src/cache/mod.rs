//! The cache of responses. Each snapshot has its own cache, so a reload empties it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use dashmap::DashMap;

use crate::call::{Forwarded, Reply};
use crate::plan::Digest;

const CAPACITY_BYTES: usize = 64 << 20;
/// The memory that an entry uses in addition to its body.
const ENTRY_OVERHEAD_BYTES: usize = 400;

/// Cached responses, by the digest of their call.
#[derive(Default)]
pub struct Cache {
    entries: DashMap<Digest, CachedReply>,
    size: AtomicUsize,
}

/// A cached response, with what decides whether it is still valid.
pub struct CachedReply {
    pub reply: Reply,
    /// Identifies the source's count of writes before the read began. The entry is valid only while
    /// that count is unchanged.
    pub generation: String,
    pub expires: Instant,
}

impl Cache {
    /// Returns `None` if the entry is missing, has expired or is from another generation.
    pub fn get(&self, key: &Digest, generation: &str) -> Option<Reply> {
        let entry = self.entries.get(key)?;
        (entry.generation == generation && entry.expires > Instant::now())
            .then(|| entry.reply.clone())
    }

    /// Stores the entry, unless it is larger than an eighth of the cache.
    pub fn put(&self, key: Digest, entry: CachedReply) {
        if entry.size() > CAPACITY_BYTES / 8 {
            return;
        }
        if self.size.fetch_add(entry.size(), Relaxed) > CAPACITY_BYTES {
            self.make_room();
        }
        if let Some(replaced) = self.entries.insert(key, entry) {
            self.size.fetch_sub(replaced.size(), Relaxed);
        }
    }

    pub fn size(&self) -> usize {
        self.size.load(Relaxed)
    }

    /// Drops entries until half of the cache is free, and also all expired entries. The keys are
    /// digests, so the choice of entries is random.
    fn make_room(&self) {
        let now = Instant::now();
        self.entries.retain(|_, entry| {
            let stays = entry.expires > now && self.size() <= CAPACITY_BYTES / 2;
            if !stays {
                self.size.fetch_sub(entry.size(), Relaxed);
            }
            stays
        });
    }
}

impl CachedReply {
    fn size(&self) -> usize {
        let forwarded = self.reply.forwarded.as_deref();
        ENTRY_OVERHEAD_BYTES + self.reply.body.len() + forwarded.map_or(0, Forwarded::size)
    }
}
