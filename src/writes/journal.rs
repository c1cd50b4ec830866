//! Buffers journal records so that they are stored in batches.
//!
//! The buffer holds the records of reads and refusals. It also holds the outcomes of writes that
//! ended while the store was unavailable.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::call::Failure;
use crate::sources::sql::RowBatch;
use crate::store::{Record, Settlement, Store};

/// When the buffer is larger than this, new records are counted and dropped. New results for
/// idempotency keys are dropped too, so those keys stay in use.
const MAX_PENDING_BYTES: usize = 32 << 20;
/// A batch is small enough that a write, which uses the same store, never waits long for it.
const MAX_BATCH_ROWS: usize = 4096;

/// The journal records and the results for idempotency keys that are not stored yet.
#[derive(Default)]
pub struct JournalBuffer {
    pending: Mutex<PendingRecords>,
    flushing: tokio::sync::Mutex<()>,
    pub dropped: AtomicU64,
}

#[derive(Default)]
struct PendingRecords {
    batches: VecDeque<RowBatch>,
    /// Each of these replaces the record that was stored when its write began.
    outcomes: Vec<Record>,
    keys: Vec<Settlement>,
    size: usize,
}

impl JournalBuffer {
    pub fn push(&self, record: Record) {
        let pending = &mut *self.pending.lock();
        if pending.size > MAX_PENDING_BYTES {
            self.dropped.fetch_add(1, Relaxed);
        } else if record.replaces_another() {
            pending.size += record.size();
            pending.outcomes.push(record);
        } else {
            let batch = match pending.batches.back_mut() {
                Some(batch) if batch.rows() < MAX_BATCH_ROWS => batch,
                _ => pending.batches.push_back_mut(Record::empty_batch()),
            };
            pending.size -= batch.size();
            record.add_to(batch);
            pending.size += batch.size();
        }
    }

    /// Buffers the result of a write for its idempotency key.
    pub fn push_key(&self, key: Settlement) {
        let mut pending = self.pending.lock();
        if pending.size <= MAX_PENDING_BYTES {
            pending.size += key.size();
            pending.keys.push(key);
        }
    }

    /// Returns the number of buffered records.
    pub fn pending_records(&self) -> usize {
        let pending = self.pending.lock();
        pending.outcomes.len() + pending.batches.iter().map(RowBatch::rows).sum::<usize>()
    }

    /// Stores everything in the buffer. What the store does not accept stays in the buffer.
    pub async fn flush(&self, store: &Store) -> Result<(), Failure> {
        let _one_flush_at_a_time = self.flushing.lock().await;
        let mut taken = self.pending.lock().take_for_flush();
        let taken_size = taken.size;
        let stored = taken.store(store).await;
        self.pending.lock().put_back(taken, taken_size);
        stored
    }
}

impl PendingRecords {
    /// Stores the contents in batches, and removes each batch once it is stored.
    async fn store(&mut self, store: &Store) -> Result<(), Failure> {
        while !self.outcomes.is_empty() || !self.keys.is_empty() {
            let outcomes = self.outcomes.len().min(MAX_BATCH_ROWS);
            let keys = self.keys.len().min(MAX_BATCH_ROWS);
            store
                .save_outcomes(&self.outcomes[..outcomes], &self.keys[..keys])
                .await?;
            for record in self.outcomes.drain(..outcomes) {
                self.size -= record.size();
            }
            for key in self.keys.drain(..keys) {
                self.size -= key.size();
            }
        }
        while let Some(batch) = self.batches.pop_front().map(Arc::new) {
            if let Err(failure) = store.add_records(batch.clone()).await {
                self.batches.push_front(Arc::unwrap_or_clone(batch));
                return Err(failure);
            }
            self.size -= batch.size();
        }
        Ok(())
    }

    /// Takes the contents out. They still count towards `size` until `put_back` is called.
    fn take_for_flush(&mut self) -> Self {
        let taken = std::mem::take(self);
        self.size = taken.size;
        taken
    }

    /// Puts what a flush did not store in front of what was added during the flush. `taken_size` is
    /// the size that the flush started with.
    fn put_back(&mut self, unstored: Self, taken_size: usize) {
        let added_since = std::mem::replace(self, unstored);
        self.batches.extend(added_since.batches);
        self.outcomes.extend(added_since.outcomes);
        self.keys.extend(added_since.keys);
        self.size += added_since.size - taken_size;
    }
}
