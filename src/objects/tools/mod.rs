//! What each business-data tool does.

pub mod history;
pub mod metadata;
pub mod objects;
pub mod registers;
pub mod restore;
