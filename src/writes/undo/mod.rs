//! Undoes one user's writes, the latest first, each as a new version.

pub mod later_changes;
pub mod read_back;
pub mod revert;
pub mod versioned;
