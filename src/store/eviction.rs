//! Says which of the journal's records are deleted before their time, and in which order.

use super::Pruning;

/// The number of ranks. The records of rank 0 go first.
pub(super) const RANKS: usize = 3;

/// The SQL expression for a record's rank. Anonymous callers have the lowest. Exports of the journal
/// have the highest, and so do calls that were held for approval, from which undo finds the call
/// that ran.
pub(super) const RANK: &str = "CASE WHEN caller IS NULL THEN 0 \
    WHEN outcome = 'PENDING' OR (outcome = 'ok' \
      AND (route LIKE 'POST %/api/journal' OR route LIKE 'POST %/api/journal_csv')) THEN 2 \
    ELSE 1 END";

/// Deletes the records of one rank whose calls wrote nothing, the oldest first.
pub(super) fn of_rank(rank: usize) -> Pruning {
    let condition =
        format!("(writes = 0 OR write_outcome IN ('not_made', 'replayed')) AND {RANK} = {rank}");
    Pruning::matching("routegate_journal", "seq", condition, [])
}
