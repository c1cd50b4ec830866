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
const LARGEST_BACKLOG: usize = 32 << 20;
/// Small enough that a write, which shares the store, never waits long for one.
const LARGEST_BATCH: usize = 4096;

#[derive(Default)]
pub struct JournalBuffer {
    backlog: Mutex<Backlog>,
    flushing: tokio::sync::Mutex<()>,
    pub dropped: AtomicU64,
}

#[derive(Default)]
struct Backlog {
    batches: VecDeque<RowBatch>,
    /// These replace the records that their writes began with.
    outcomes: Vec<Record>,
    keys: Vec<Settlement>,
    size: usize,
}

impl JournalBuffer {
    pub fn push(&self, record: Record) {
        let backlog = &mut *self.backlog.lock();
        if backlog.size > LARGEST_BACKLOG {
            self.dropped.fetch_add(1, Relaxed);
        } else if record.replaces_another() {
            backlog.size += record.size();
            backlog.outcomes.push(record);
        } else {
            let batch = match backlog.batches.back_mut() {
                Some(batch) if batch.rows() < LARGEST_BATCH => batch,
                _ => backlog.batches.push_back_mut(Record::empty_batch()),
            };
            backlog.size -= batch.size();
            record.add_to(batch);
            backlog.size += batch.size();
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
        let backlog = self.backlog.lock();
        backlog.outcomes.len() + backlog.batches.iter().map(RowBatch::rows).sum::<usize>()
    }

    /// What the store does not take goes on waiting.
    pub async fn flush(&self, store: &Store) -> Result<(), Failure> {
        let _turn = self.flushing.lock().await;
        let mut taken = self.backlog.lock().lend();
        let lent = taken.size;
        let stored = taken.store(store).await;
        self.backlog.lock().take_back(taken, lent);
        stored
    }
}

impl Backlog {
    /// Leaves what has not been stored.
    async fn store(&mut self, store: &Store) -> Result<(), Failure> {
        while !self.outcomes.is_empty() || !self.keys.is_empty() {
            let [outcomes, keys] =
                [self.outcomes.len(), self.keys.len()].map(|all| all.min(LARGEST_BATCH));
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
    fn lend(&mut self) -> Self {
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
    fn take_back(&mut self, left: Self, lent: usize) {
        let later = std::mem::replace(self, left);
        self.batches.extend(later.batches);
        self.outcomes.extend(later.outcomes);
        self.keys.extend(later.keys);
        self.size += later.size - lent;
    }
}
