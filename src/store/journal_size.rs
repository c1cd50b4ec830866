//! Keeps the journal within `journal.max_size`.
//!
//! When the latest records pass that size, the oldest of the lowest rank are deleted. This depends
//! only on the order of the records, so each is measured once, and replicas agree.

use std::collections::VecDeque;
use std::time::Instant;

use serde::Deserialize;
use serde_json::json;

use super::eviction::{self, RANK, RANKS};
use super::journal::RECORD_BYTES;
use super::{Pruning, Store};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The journal is measured and deleted in this many parts.
const PARTS: u64 = 256;
/// A rank keeps this many parts, so that a full journal still shows the latest anonymous calls.
const MIN_PARTS: u64 = 16;
const MEASURED_AT_ONCE: usize = 5000;

/// What one process has measured of the journal.
pub struct JournalSize {
    pub max_bytes: u64,
    ranks: [Rank; RANKS],
    /// The number of the last record that is measured.
    measured: i64,
}

#[derive(Default)]
struct Rank {
    /// The latest records, in parts, the oldest first.
    parts: VecDeque<Part>,
    /// The sum of the parts.
    bytes: u64,
    /// This is set once a record is too old.
    pruning: Option<Pruning>,
}

#[derive(Deserialize)]
struct Part {
    /// The number of its last record.
    seq: i64,
    bytes: u64,
    record_rank: usize,
}

impl JournalSize {
    pub fn new(max_bytes: u64) -> Self {
        Self {
            max_bytes,
            ranks: Default::default(),
            measured: i64::MIN,
        }
    }

    /// Returns how many records have been deleted since this was last asked.
    pub fn take_deleted(&mut self) -> u64 {
        let prunings = self.ranks.iter_mut().flat_map(|rank| &mut rank.pruning);
        prunings
            .map(|pruning| std::mem::take(&mut pruning.pruned))
            .sum()
    }

    pub async fn enforce(&mut self, store: &Store) -> Result<(), Failure> {
        // Most journals are far smaller, and are never measured.
        let used = InternalQuery::new(store.dialect.journal_bytes_query(), []);
        if store.number(used).await?.unwrap_or(0) as u64 <= self.max_bytes {
            return Ok(());
        }
        store.backfill().await?;
        self.measure(store).await?;
        for rank in &mut self.ranks {
            if let Some(pruning) = &mut rank.pruning {
                pruning.run(&store.database()).await?;
            }
        }
        Ok(())
    }

    /// Measures the records that are stored now, and no more, so that it ends under any load.
    async fn measure(&mut self, store: &Store) -> Result<(), Failure> {
        let text = format!(
            "SELECT seq, {RECORD_BYTES} AS bytes, {RANK} AS record_rank FROM routegate_journal \
             WHERE seq > ? ORDER BY seq LIMIT {MEASURED_AT_ONCE}"
        );
        let end = store.last_seq().await?;
        while self.measured < end {
            let started = Instant::now();
            let query = InternalQuery::new(&text, [json!(self.measured)]);
            let records: Vec<Part> = store.scan(query).await?;
            if records.is_empty() {
                break;
            }
            for record in records {
                self.add(record);
            }
            tokio::time::sleep(started.elapsed()).await;
        }
        Ok(())
    }

    fn add(&mut self, record: Part) {
        self.measured = record.seq;
        let part_bytes = self.max_bytes / PARTS;
        let rank = &mut self.ranks[record.record_rank];
        rank.bytes += record.bytes;
        match rank.parts.back_mut() {
            Some(part) if part.bytes < part_bytes => {
                part.seq = record.seq;
                part.bytes += record.bytes;
            }
            _ => rank.parts.push_back(record),
        }
        let can_shrink = |rank: &&mut Rank| rank.bytes > part_bytes * MIN_PARTS;
        while self.ranks.iter().map(|rank| rank.bytes).sum::<u64>() > self.max_bytes
            && let Some(rank) = self.ranks.iter_mut().find(can_shrink)
            && let Some(oldest) = rank.parts.pop_front()
        {
            rank.bytes -= oldest.bytes;
            let start = || eviction::of_rank(oldest.record_rank);
            rank.pruning.get_or_insert_with(start).end_at(oldest.seq);
        }
    }
}
