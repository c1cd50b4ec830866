//! Answers that are kept. Each snapshot has its own, so a reload empties it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use dashmap::DashMap;

use crate::call::Reply;
use crate::plan::Digest;

const CAPACITY_BYTES: usize = 64 << 20;
/// What an entry costs beyond its body.
const ENTRY_OVERHEAD_BYTES: usize = 400;

#[derive(Default)]
pub struct Cache {
    entries: DashMap<Digest, CachedReply>,
    size: AtomicUsize,
}

pub struct CachedReply {
    pub reply: Reply,
    /// Of its source, before the read began. It is good only while that stays the same.
    pub generation: String,
    pub expires: Instant,
}

impl Cache {
    pub fn get(&self, key: &Digest, generation: &str) -> Option<Reply> {
        let entry = self.entries.get(key)?;
        (entry.generation == generation && entry.expires > Instant::now())
            .then(|| entry.reply.clone())
    }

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

    /// Drops what has expired, and any others until half is free. The keys are digests, so which others is chance.
    fn make_room(&self) {
        let now = Instant::now();
        self.entries.retain(|_, entry| {
            let stays = entry.expires > now && self.size() <= CAPACITY_BYTES / 2;
            self.size
                .fetch_sub(if stays { 0 } else { entry.size() }, Relaxed);
            stays
        });
    }
}

impl CachedReply {
    fn size(&self) -> usize {
        ENTRY_OVERHEAD_BYTES + self.reply.body.len()
    }
}
