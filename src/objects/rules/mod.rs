//! What a caller may see and write, and in which form.

pub mod hiding;
pub mod input;
pub mod lines;
pub mod scope;
pub mod value;
