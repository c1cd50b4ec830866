//! The journal's buffer, and undo.

mod journal;

pub use journal::JournalBuffer;
