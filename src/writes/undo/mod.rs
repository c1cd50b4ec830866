//! The rules and the report of undo. `handlers::undo` finds the writes and goes through them.
//!
//! A write with versions is undone as a new version, on any
//! [`UndoStore`](crate::objects::store::UndoStore). A preview does the same work, and then the
//! handler does not commit it.
//!
//! - `versioned` undoes one such write, as a `step`.
//! - `rights` and `later_changes` decide whether a step may run.
//! - `revert` writes a step, and `read_back` checks what it has left.
//! - `resume` lets a long preview go on in a new transaction.
//! - `journalled` describes the writes that only the journal knows of, and `unsettled` those whose
//!   answers were lost.
//! - `report` joins the rows into the response.

pub mod journalled;
mod later_changes;
mod read_back;
pub mod report;
mod resume;
mod revert;
mod rights;
mod step;
mod unsettled;
mod versioned;

pub use versioned::Undo;
