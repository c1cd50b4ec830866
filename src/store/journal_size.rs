//! Keeps the journal within `journal.max_size`.
//!
//! A record of a read or a refusal is deleted once that many bytes of records have followed it.
//! This depends only on later records, so each record is measured once, and replicas agree.

use std::collections::VecDeque;
use std::time::Instant;

use serde::Deserialize;
use serde_json::json;

use super::journal::RECORD_BYTES;
use super::{Pruning, Store};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The journal is measured and deleted in this many parts.
const PARTS: u64 = 256;
const MEASURED_AT_ONCE: usize = 5000;

/// What one process has measured of the journal.
pub struct JournalSize {
    pub max_bytes: u64,
    /// The latest records, in parts, the oldest first.
    parts: VecDeque<Part>,
    /// The sum of the parts.
    bytes: u64,
    /// The number of the last record that is measured.
    measured: i64,
    /// This is set once a record is too old.
    pruning: Option<Pruning>,
}

#[derive(Deserialize)]
struct Part {
    /// The number of its last record.
    seq: i64,
    bytes: u64,
}

/// Deletes the records that undo never needs, the oldest first: those of reads, and those of writes
/// that were refused or rolled back.
pub(super) fn expendable_records() -> Pruning {
    let is_expendable = "writes = 0 OR (write_outcome = 'not_made' AND level <> 'info')";
    Pruning::matching("routegate_journal", "seq", is_expendable, [])
}

impl JournalSize {
    pub fn new(max_bytes: u64) -> Self {
        Self {
            max_bytes,
            parts: VecDeque::new(),
            bytes: 0,
            measured: i64::MIN,
            pruning: None,
        }
    }

    /// Returns how many records have been deleted since this was last asked.
    pub fn take_deleted(&mut self) -> u64 {
        let pruning = self.pruning.as_mut();
        pruning.map_or(0, |pruning| std::mem::take(&mut pruning.pruned))
    }

    pub async fn enforce(&mut self, store: &Store) -> Result<(), Failure> {
        // Most journals are far smaller, and are never measured.
        let used = InternalQuery::new(store.dialect.journal_bytes_query(), []);
        if store.number(used).await?.unwrap_or(0) as u64 <= self.max_bytes {
            return Ok(());
        }
        store.backfill().await?;
        self.measure(store).await?;
        match &mut self.pruning {
            Some(pruning) => pruning.run(&store.database()).await,
            None => Ok(()),
        }
    }

    /// Measures the records that are stored now, and no more, so that it ends under any load.
    async fn measure(&mut self, store: &Store) -> Result<(), Failure> {
        let text = format!(
            "SELECT seq, {RECORD_BYTES} AS bytes FROM routegate_journal \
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
        self.bytes += record.bytes;
        match self.parts.back_mut() {
            Some(part) if part.bytes < self.max_bytes / PARTS => {
                part.seq = record.seq;
                part.bytes += record.bytes;
            }
            _ => self.parts.push_back(record),
        }
        while self.bytes > self.max_bytes
            && let Some(oldest) = self.parts.pop_front()
        {
            self.bytes -= oldest.bytes;
            let pruning = self.pruning.get_or_insert_with(expendable_records);
            pruning.end_at(oldest.seq);
        }
    }
}
