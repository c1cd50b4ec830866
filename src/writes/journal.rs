//! What waits to be stored together: the records of reads and refusals, and the ends of writes that
//! the store was not there for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::call::Failure;
use crate::sources::sql::RowBatch;
use crate::store::{Record, Settlement, Store};

/// Past this many bytes, records are counted and dropped, and keys stay taken.
const MAX_PENDING_BYTES: usize = 32 << 20;
/// Small enough that a write, which shares the store, never waits long for one.
const MAX_BATCH_ROWS: usize = 4096;

#[derive(Default)]
pub struct JournalBuffer {
    pending: Mutex<PendingRecords>,
    flushing: tokio::sync::Mutex<()>,
    pub dropped: AtomicU64,
}

#[derive(Default)]
struct PendingRecords {
    batches: VecDeque<RowBatch>,
    /// These replace the records that their writes began with.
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

    pub fn push_key(&self, key: Settlement) {
        let mut pending = self.pending.lock();
        if pending.size <= MAX_PENDING_BYTES {
            pending.size += key.size();
            pending.keys.push(key);
        }
    }

    pub fn waiting(&self) -> usize {
        let pending = self.pending.lock();
        pending.outcomes.len() + pending.batches.iter().map(RowBatch::rows).sum::<usize>()
    }

    /// What the store does not take goes on waiting.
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
    /// Leaves what has not been stored.
    async fn store(&mut self, store: &Store) -> Result<(), Failure> {
        while !self.outcomes.is_empty() || !self.keys.is_empty() {
            let [outcomes, keys] =
                [self.outcomes.len(), self.keys.len()].map(|all| all.min(MAX_BATCH_ROWS));
            store
                .conclude(&self.outcomes[..outcomes], &self.keys[..keys])
                .await?;
            self.size -= self
                .outcomes
                .drain(..outcomes)
                .map(|record| record.size())
                .sum::<usize>();
            self.size -= self.keys.drain(..keys).map(|key| key.size()).sum::<usize>();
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

    /// What is lent still counts towards the size.
    fn take_for_flush(&mut self) -> Self {
        let size = self.size;
        std::mem::replace(
            self,
            Self {
                size,
                ..Self::default()
            },
        )
    }

    /// `left` is what remains of `lent` bytes.
    fn put_back(&mut self, unstored: Self, taken_size: usize) {
        let added_since = std::mem::replace(self, unstored);
        self.batches.extend(added_since.batches);
        self.outcomes.extend(added_since.outcomes);
        self.keys.extend(added_since.keys);
        self.size += added_since.size - taken_size;
    }
}
