//! Buffers journal records so that they are stored in batches.
//!
//! The buffer holds the records of reads and refusals. It also holds the outcomes of writes that
//! ended while the store was unavailable.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::refusals::{Refusals, is_countable};
use crate::call::Failure;
use crate::sources::sql::RowBatch;
use crate::store::{BatchNumber, Record, Settlement, Store, Storing, now};

/// When the buffer is larger than this, new records of reads are dropped. New results for
/// idempotency keys are dropped too, so those keys stay in use.
const MAX_PENDING_BYTES: usize = 32 << 20;
/// A batch is small enough that a write, which uses the same store, never waits long for it.
const MAX_BATCH_ROWS: usize = 4096;
const MAX_BATCH_BYTES: usize = 2 << 20;
/// Each of these needs statements of its own.
const MAX_BATCH_OUTCOMES: usize = 256;

/// The journal records and the results for idempotency keys that are not stored yet.
#[derive(Default)]
pub struct JournalBuffer {
    pending: Mutex<PendingRecords>,
    refusals: Mutex<Refusals>,
    flushing: tokio::sync::Mutex<()>,
    has_stored: AtomicBool,
    pub dropped: AtomicU64,
}

#[derive(Default)]
struct PendingRecords {
    /// The batch that was sent last, if the store has not confirmed it. It must be sent again as it
    /// is, before any other.
    unconfirmed: Option<(BatchNumber, Arc<RowBatch>)>,
    batches: VecDeque<RowBatch>,
    /// Each of these replaces the record that was stored when its write began.
    outcomes: Vec<Record>,
    keys: Vec<Settlement>,
    size: usize,
}

impl JournalBuffer {
    /// Buffers the record of a call, or counts it if it is one of many refusals.
    pub fn push(&self, record: Record) {
        if let Some(record) = self.count_refusal(record) {
            self.push_as_it_is(record);
        }
    }

    /// Counts a record if it is one of many refusals. Returns what must still be stored.
    pub fn count_refusal(&self, record: Record) -> Option<Record> {
        if !is_countable(&record) {
            return Some(record);
        }
        let has_room = self.pending.lock().size <= MAX_PENDING_BYTES;
        if !self.refusals.lock().count(&record, now(), has_room) {
            return Some(record);
        }
        (record.storing == Storing::Replace).then(|| record.into_removal())
    }

    /// Buffers a record that [`Self::count_refusal`] has returned.
    pub fn push_as_it_is(&self, record: Record) {
        let pending = &mut *self.pending.lock();
        if pending.size > MAX_PENDING_BYTES {
            let is_lost = record.storing != Storing::Remove;
            self.dropped.fetch_add(is_lost.into(), Relaxed);
        } else if record.storing != Storing::Insert {
            pending.size += record.size();
            pending.outcomes.push(record);
        } else {
            let batch = match pending.batches.back_mut() {
                Some(batch) if batch.rows() < MAX_BATCH_ROWS && batch.size() < MAX_BATCH_BYTES => {
                    batch
                }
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
        let counts = self.refusals.lock().unstored_records();
        let pending = self.pending.lock();
        let unconfirmed = pending.unconfirmed.iter().map(|(_, batch)| &**batch);
        let batches = pending.batches.iter().chain(unconfirmed);
        counts + pending.outcomes.len() + batches.map(RowBatch::rows).sum::<usize>()
    }

    /// Returns whether a flush has had records to store since this was last asked.
    pub fn take_has_stored(&self) -> bool {
        self.has_stored.swap(false, Relaxed)
    }

    /// Stores everything in the buffer. What the store does not accept stays in the buffer.
    pub async fn flush(&self, store: &Store) -> Result<(), Failure> {
        let _one_flush_at_a_time = self.flushing.lock().await;
        let mut taken = self.pending.lock().take_for_flush();
        let taken_size = taken.size;
        let stored = taken.store(store).await;
        self.pending.lock().put_back(taken, taken_size);
        self.has_stored.fetch_or(taken_size > 0, Relaxed);
        stored?;
        self.store_counts(store).await
    }

    async fn store_counts(&self, store: &Store) -> Result<(), Failure> {
        let (numbers, records) = self.refusals.lock().unstored();
        let batches = records.chunks(MAX_BATCH_OUTCOMES);
        for (numbers, records) in numbers.chunks(MAX_BATCH_OUTCOMES).zip(batches) {
            store.save_buffered(records, &[]).await?;
            self.refusals.lock().mark_stored(numbers, records);
        }
        Ok(())
    }
}

impl PendingRecords {
    /// Stores the contents in batches, and removes each batch once it is stored.
    async fn store(&mut self, store: &Store) -> Result<(), Failure> {
        self.store_unconfirmed(store).await?;
        while !self.outcomes.is_empty() || !self.keys.is_empty() {
            let outcomes = self.outcomes.len().min(MAX_BATCH_OUTCOMES);
            let keys = self.keys.len().min(MAX_BATCH_OUTCOMES);
            store
                .save_buffered(&self.outcomes[..outcomes], &self.keys[..keys])
                .await?;
            for record in self.outcomes.drain(..outcomes) {
                self.size -= record.size();
            }
            for key in self.keys.drain(..keys) {
                self.size -= key.size();
            }
        }
        while let Some(batch) = self.batches.pop_front() {
            self.unconfirmed = Some((store.next_batch_number(), Arc::new(batch)));
            self.store_unconfirmed(store).await?;
        }
        Ok(())
    }

    async fn store_unconfirmed(&mut self, store: &Store) -> Result<(), Failure> {
        if let Some((number, batch)) = &self.unconfirmed {
            store.add_records(*number, batch.clone()).await?;
            self.size -= batch.size();
            self.unconfirmed = None;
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
