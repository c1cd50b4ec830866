//! Undoes one user's writes, the latest first, each as a new version.
//!
//! It works on any [`UndoStore`](crate::objects::store::UndoStore). A preview does the same work,
//! and then the handler does not commit it.
//!
//! - `versioned` goes through the writes that have versions, one `step` for each.
//! - `rights` and `later_changes` decide whether a step may run.
//! - `revert` writes a step, and `read_back` checks what it has left.
//! - `unversioned` lists the writes that only the journal knows of, and `unsettled` those whose
//!   answers were lost.
//! - `report` joins the lists into the response.

mod later_changes;
mod read_back;
mod report;
mod revert;
mod rights;
mod step;
mod unsettled;
mod unversioned;
mod versioned;

pub use report::UndoReport;
pub use unversioned::list_unversioned_writes;
pub use versioned::Undo;
