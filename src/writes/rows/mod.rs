//! `undo: { tables }`: records the rows that a call changes, and takes one recorded call back.
//!
//! The records are in the source's own database, and are written in the call's own transaction.
//!
//! - `recording` runs around a call, and `calls` reads and prunes what it has stored.
//! - `changes` works out from a record what became of each row. It is pure.
//! - `take_back` decides whether a call can be undone. `restore` finds an order for the rows in
//!   `work`, `writer` writes each, and `referrers` keeps foreign keys from touching any other row.
//! - `side_effects` notices what triggers write during an undo, and `rewrites` remembers it.
//!   `other_rows` skips the call if that harms a row of someone else, and `vetoes` if it keeps a
//!   column from going back.
//! - `progress` and `repeat` let a long preview go on in a new transaction.
//! - `session` and `table` are the SQL that all of them use.

mod calls;
mod changes;
mod check;
mod other_rows;
mod outcome;
mod progress;
mod recording;
mod referrers;
mod repeat;
mod restore;
mod rewrites;
mod session;
mod side_effects;
mod table;
mod take_back;
mod vetoes;
mod work;
mod writer;

pub use calls::{RecordedCall, prune};
pub use check::lint;
pub use outcome::{ChangedRow, SkipReason, TakenBack};
pub use recording::Recording;

use self::outcome::Stop;
use self::progress::Progress;
use self::session::{Schema, Session};
use super::stamps::Stamps;
use crate::call::Failure;
use crate::dialect::RecordingDialect;
use crate::plan::Deadline;
use crate::sources::sql::{Database, Role, Transaction};

/// Finds and undoes the recorded calls of one database. It caches the database's schema, so use one
/// only for a short time.
pub struct RowUndo {
    dialect: &'static dyn RecordingDialect,
    role: Role,
    deadline: Deadline,
    schema: Schema,
    progress: Progress,
}

impl RowUndo {
    /// `role` is that of the transaction. A reader can find calls, and cannot take them back.
    /// Returns `None` if the engine records no rows.
    pub fn new(database: &Database, role: Role, deadline: Deadline) -> Option<Self> {
        Some(Self {
            dialect: database.dialect().recording()?,
            role,
            deadline,
            schema: Schema::default(),
            progress: Progress::default(),
        })
    }

    /// Returns the call with this id, even if it is undone already.
    pub async fn find(
        &mut self,
        transaction: &mut Transaction,
        id: &str,
    ) -> Result<Option<RecordedCall>, Failure> {
        calls::find(&mut self.session(transaction), id).await
    }

    /// Returns the user's calls since this time, undone or not, the latest first.
    pub async fn list(
        &mut self,
        transaction: &mut Transaction,
        user: &str,
        since: i64,
    ) -> Result<Vec<RecordedCall>, Failure> {
        calls::list(&mut self.session(transaction), user, since).await
    }

    /// Takes the call back whole, or skips it and leaves the transaction as it was. After a
    /// failure, the transaction must be dropped.
    pub async fn take_back(
        &mut self,
        transaction: &mut Transaction,
        call: &RecordedCall,
        stamps: &Stamps,
    ) -> Result<TakenBack, Failure> {
        let mut progress = std::mem::take(&mut self.progress);
        let session = &mut self.session(transaction);
        // This future is large, and its callers' futures are nested deeply.
        let taken_back = Box::pin(take_back::run(session, call, stamps, &mut progress)).await;
        self.progress = progress;
        taken_back
    }

    /// Returns how many different rows the calls that were taken back have changed.
    pub fn restored_count(&self) -> usize {
        self.progress.row_count()
    }

    /// Restores those rows again in another transaction, with no check of later changes. So that
    /// transaction must never be committed. Returns false if the database refuses.
    pub async fn repeat(&mut self, transaction: &mut Transaction) -> Result<bool, Failure> {
        let progress = std::mem::take(&mut self.progress);
        let repeated = Box::pin(repeat::run(&mut self.session(transaction), &progress)).await;
        self.progress = progress;
        match repeated {
            Ok(()) => Ok(true),
            Err(Stop::Skip(_)) => Ok(false),
            Err(Stop::Fail(failure)) => Err(failure),
        }
    }

    fn session<'a>(&'a mut self, transaction: &'a mut Transaction) -> Session<'a> {
        Session {
            transaction,
            dialect: self.dialect,
            role: self.role,
            deadline: self.deadline,
            schema: &mut self.schema,
        }
    }
}
