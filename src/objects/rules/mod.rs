//! What a caller may see and write, and in which form. The rules are the same for every store.
//!
//! Everything here is pure: it reads the model and values, and never a store. The groups that an
//! object requires are in the plan, and the pipeline checks them before a tool runs.

pub mod canonical;
pub mod hiding;
pub mod input;
pub mod line_changes;
mod line_numbers;
pub mod presentation;
pub mod scope;
pub mod value;
pub mod writable;
