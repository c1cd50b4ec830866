//! What waits to be stored together: the records of reads and refusals, and the ends of writes that
//! the store was not there for.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::call::Failure;
use crate::store::{Record, Settlement, Store};

/// Past this many bytes, records are counted and dropped, and keys stay taken.
const LARGEST_BACKLOG: usize = 32 << 20;
/// Small enough that a write, which shares the store, never waits long for one.
const LARGEST_BATCH: usize = 2048;

#[derive(Default)]
pub struct Journal {
    backlog: Mutex<Backlog>,
    flushing: tokio::sync::Mutex<()>,
    pub dropped: AtomicU64,
}

#[derive(Default)]
struct Backlog {
    records: Vec<Record>,
    keys: Vec<Settlement>,
    size: usize,
}

impl Journal {
    pub fn push(&self, record: Record) {
        let mut backlog = self.backlog.lock();
        if backlog.size > LARGEST_BACKLOG {
            self.dropped.fetch_add(1, Relaxed);
        } else {
            backlog.size += record.size();
            backlog.records.push(record);
        }
    }

    pub fn push_key(&self, key: Settlement) {
        let mut backlog = self.backlog.lock();
        if backlog.size <= LARGEST_BACKLOG {
            backlog.size += key.size();
            backlog.keys.push(key);
        }
    }

    pub fn waiting(&self) -> usize {
        self.backlog.lock().records.len()
    }

    /// What the store does not take goes on waiting.
    pub async fn flush(&self, store: &Store) -> Result<(), Failure> {
        let _turn = self.flushing.lock().await;
        let Backlog { mut records, mut keys, .. } = std::mem::take(&mut *self.backlog.lock());
        for start in (0..records.len().max(keys.len())).step_by(LARGEST_BATCH) {
            if let Err(failure) = store.conclude(batch(&records, start), batch(&keys, start)).await {
                keys.drain(start.min(keys.len())..).for_each(|key| self.push_key(key));
                records.drain(start.min(records.len())..).for_each(|record| self.push(record));
                return Err(failure);
            }
        }
        Ok(())
    }
}

fn batch<T>(all: &[T], start: usize) -> &[T] {
    &all[start.min(all.len())..all.len().min(start + LARGEST_BATCH)]
}
