//! Keeps a batch of records from being stored twice.
//!
//! A server may commit a batch although its answer is lost. So each batch moves the receipt of its
//! process forward in the same transaction, and a repeat that finds the receipt moved stores
//! nothing. The receipt's row lock also makes the repeat wait for a commit that is still under way.
//! A file always tells whether it has committed, so it needs no receipts.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::json;

use super::{Pruning, Store, micros, now};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The start of the names of the receipts in `routegate_meta`. The number is the format.
const PREFIX: &str = "receipt:1:";
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The number of a batch. It is a time, and it grows with each batch of a process.
#[derive(Clone, Copy)]
pub struct BatchNumber(i64);

impl Store {
    /// A batch must be stored before the next one gets its number.
    pub fn next_batch_number(&self) -> BatchNumber {
        let number = now().max(self.last_batch.load(Relaxed) + 1);
        self.last_batch.store(number, Relaxed);
        BatchNumber(number)
    }

    /// The statement that ends its transaction if this batch has been stored.
    pub(super) fn receipt(&self, BatchNumber(number): BatchNumber) -> Option<InternalQuery> {
        let upsert = "INSERT INTO routegate_meta (name, value) VALUES (?, ?) \
            ON CONFLICT (name) DO UPDATE SET value = excluded.value \
            WHERE routegate_meta.value < excluded.value";
        self.file.is_none().then(|| {
            let name = format!("{PREFIX}{}", self.process);
            InternalQuery::new(upsert, [json!(name), json!(sortable(number))]).must_affect()
        })
    }

    pub async fn prune_receipts(&self) -> Result<(), Failure> {
        let oldest = sortable(now() - micros(LIFETIME));
        let values = [json!(format!("{PREFIX}%")), json!(oldest)];
        let is_old = "name LIKE ? AND value < ?";
        self.prune(Pruning::matching("routegate_meta", "name", is_old, values))
            .await
    }
}

fn sortable(number: i64) -> String {
    format!("{number:020}")
}
