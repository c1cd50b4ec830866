//! Records that wait to be stored together: reads, refusals, and outcomes that the store was not there for.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::call::Failure;
use crate::store::{Record, Store};

/// Past this many bytes, records are counted and dropped.
const LARGEST_BACKLOG: usize = 32 << 20;
/// Small enough that a write, which shares the store, never waits long for one.
const LARGEST_BATCH: usize = 2048;

#[derive(Default)]
pub struct Journal {
    /// With their size.
    backlog: Mutex<(Vec<Record>, usize)>,
    flushing: tokio::sync::Mutex<()>,
    pub dropped: AtomicU64,
}

impl Journal {
    pub fn push(&self, record: Record) {
        let (records, size) = &mut *self.backlog.lock();
        if *size > LARGEST_BACKLOG {
            self.dropped.fetch_add(1, Relaxed);
        } else {
            *size += record.size();
            records.push(record);
        }
    }

    pub fn waiting(&self) -> usize {
        self.backlog.lock().0.len()
    }

    /// What the store does not take goes on waiting.
    pub async fn flush(&self, store: &Store) -> Result<(), Failure> {
        let _turn = self.flushing.lock().await;
        let (mut records, _) = std::mem::take(&mut *self.backlog.lock());
        for start in (0..records.len()).step_by(LARGEST_BATCH) {
            if let Err(failure) = store.append(&records[start..records.len().min(start + LARGEST_BATCH)]).await {
                records.drain(start..).for_each(|record| self.push(record));
                return Err(failure);
            }
        }
        Ok(())
    }
}
