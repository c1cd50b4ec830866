//! The journal's buffer, and undo.

mod journal;
mod undo;

pub use journal::JournalBuffer;
