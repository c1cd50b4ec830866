//! Counts the rows that a job changes, and checks them against `must_affect` and `max_affected`.

use crate::call::Failure;
use crate::plan::{Sql, Statement};

#[derive(Default)]
pub struct AffectedRows {
    /// The number of rows that the latest statement changed.
    pub last: u64,
    total: u64,
    /// The number of changed rows for each statement that may write.
    pub each: Vec<u64>,
}

impl AffectedRows {
    /// Returns whether [`Self::add`] can fail for this statement.
    pub fn guards(statement: &Statement, sql: &Sql) -> bool {
        let has_limit = statement.max_affected.or(sql.max_affected).is_some();
        statement.must_affect || (has_limit && !statement.only_queries)
    }

    pub fn add(&mut self, affected: u64, statement: &Statement, sql: &Sql) -> Result<(), Failure> {
        self.last = affected;
        self.total += affected;
        if !statement.only_queries {
            self.each.push(affected);
        }
        if statement.must_affect && affected == 0 {
            return Err(Failure::NothingChanged);
        }
        for (count, limit) in [
            (affected, statement.max_affected),
            (self.total, sql.max_affected),
        ] {
            if let Some(limit) = limit.filter(|limit| count > *limit) {
                return Err(Failure::TooManyAffected { limit });
            }
        }
        Ok(())
    }
}
