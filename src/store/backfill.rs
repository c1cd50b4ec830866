//! Gives the records of formats 1 and 2 their write's outcome, once.
//!
//! A journal may have millions of records, so this works in batches, starting from the latest. Any
//! replica can continue where another stopped. Readers of the journal wait for all batches, and a
//! write on SQLite waits for one.

use serde::Deserialize;
use serde_json::json;

use super::Store;
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The entry of `routegate_meta` that stores the `seq` of the latest record that has no outcome
/// yet.
const PROGRESS: &str = "backfill";
const BATCH_SIZE: i64 = 10_000;

/// The texts are the ones that the earlier formats stored, even if today's messages differ. A
/// record with no arguments ended before its handler ran. A failure that may have followed a write
/// is unknown.
const OUTCOMES: &str = "
UPDATE routegate_journal SET write_outcome = CASE
  WHEN writes = 0 OR arguments IS NULL THEN 'not_made'
  WHEN outcome = 'ok' AND comment = 'a repeat, given the first answer' THEN 'replayed'
  WHEN outcome = 'ok' AND comment = 'a preview' AND route = 'POST /data/undo' THEN 'not_made'
  WHEN outcome = 'ok' THEN 'made'
  WHEN comment LIKE '%The change itself was made: do not repeat it.'
    OR comment LIKE '%Само изменение выполнено: не повторяйте его.' THEN 'made'
  WHEN comment LIKE '%The change may have been made: check before you repeat it.'
    OR comment LIKE '%Изменение могло быть выполнено: проверьте это, прежде чем повторять его.' THEN 'unknown'
  WHEN level = 'warning' THEN 'not_made'
  ELSE 'unknown'
END
WHERE seq > ? AND seq <= ? AND (writes = 1 OR comment = 'a dry run')";

#[derive(Deserialize)]
struct Row {
    seq: Option<i64>,
}

impl Store {
    pub async fn backfill(&self) -> Result<(), Failure> {
        let all = async || {
            while let Some(progress) = self.meta(PROGRESS).await? {
                self.backfill_batch(progress.parse().map_err(Self::unavailable)?, &progress)
                    .await?;
            }
            Ok(())
        };
        self.backfilled.get_or_try_init(all).await.copied()
    }

    async fn backfill_batch(&self, last: i64, progress: &str) -> Result<(), Failure> {
        let before = last.saturating_sub(BATCH_SIZE);
        let query = InternalQuery::new(
            "SELECT max(seq) AS seq FROM routegate_journal WHERE seq <= ?",
            [json!(before)],
        );
        let next = self.select::<Row>(query).await?.pop();
        let advance = match next.and_then(|row| row.seq) {
            Some(next) => InternalQuery::new(
                "UPDATE routegate_meta SET value = ? WHERE name = ? AND value = ?",
                [json!(next.to_string()), json!(PROGRESS), json!(progress)],
            ),
            None => InternalQuery::new(
                "DELETE FROM routegate_meta WHERE name = ? AND value = ?",
                [json!(PROGRESS), json!(progress)],
            ),
        };
        let outcomes = InternalQuery::new(OUTCOMES, [json!(before), json!(last)]);
        // If another replica has done this batch, the first statement finds no row and the second
        // does not run.
        self.change(vec![advance.must_affect(), outcomes])
            .await
            .map(drop)
    }
}
