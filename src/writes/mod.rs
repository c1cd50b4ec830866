//! The journal's buffer, and undo.

mod journal;
mod refusals;
pub mod rows;
pub mod stamps;
pub mod undo;

pub use journal::JournalBuffer;
